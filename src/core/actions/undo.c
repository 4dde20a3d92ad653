#include "core/actions/undo.h"

struct action_call *
undo_add(struct undo_plan *plan, const struct action *action, const struct machine *machine)
{
	struct action_call *call = list_add(plan->context->pool, &plan->calls);

	*call = (struct action_call){ action, machine_target_id(machine) };
	return call;
}

void
undo_note(struct undo_plan *plan, const char *format, ...)
{
	struct pool *pool = plan->context->pool;
	va_list args;

	va_start(args, format);
	const char *note = pool_vprintf(pool, format, args);

	va_end(args);
	plan->note = plan->note ? pool_printf(pool, "%s; %s", plan->note, note) : note;
}
