#include "core/cluster/question.h"

#include "core/cluster/machine.h"

bool
machine_question(const struct context *context, const struct machine *machine, struct question *question)
{
	*question = (struct question){ 0 };
	if (!machine || machine->side != SIDE_NEW || !machine_awaits_join(machine) ||
	    progress_state_is_final(context->progress->state) ||
	    context->progress->state == PROGRESS_ROLLING_BACK)
		return false;

	const struct distro *distro = machine_distro(context, machine);

	return distro->open_question && distro->open_question(context, machine, question);
}

bool
machine_needs_answer(const struct context *context, const struct machine *machine)
{
	struct question question;

	return machine_question(context, machine, &question) && !question.may_settle;
}
