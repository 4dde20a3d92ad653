#include "core/control/state.h"

#include "base/text.h"
#include "core/cluster/machine.h"
#include "core/control/lease.h"
#include "core/control/reload.h"

enum {
	MOST_QUERIES = 8,
};

const struct run *
core_run(const struct core *core)
{
	return &core->run;
}

const struct progress *
core_progress(const struct core *core, const struct replacement *replacement)
{
	return &core->run.replacements.at[replacement - core->window->replacements.at];
}

void
core_refresh(struct core *core)
{
	if (!core->stale && core->revision == core->store->revision)
		return;
	pool_fini(&core->scratch);
	core->contexts.len = core->evaluator.cache.len = 0;
	core->revision = core->store->revision;
	core->stale = false;
	core->queries = 0;
}

void
core_set_time(struct core *core, int64_t now_ms)
{
	core->now_ms = MAX(core->now_ms, now_ms);
	core->stale = true;
	core_refresh(core);
}

const struct context *
core_context(struct core *core, const struct progress *progress)
{
	EACH (context, &core->contexts) {
		if ((*context)->progress == progress)
			return *context;
	}

	struct context *context = pool_alloc(&core->scratch, sizeof(*context));

	if (core->contexts.len && !core->stale && core->revision == core->store->revision)
		context_derive(context, &core->scratch, core->contexts.at[0], progress);
	else
		context_init(context, &core->scratch, core->store, core->window, &core->run, progress,
		             core->now_ms);
	*list_add(&core->scratch, &core->contexts) = context;
	return context;
}

struct progress *
core_focus(struct core *core)
{
	struct progress *current = run_current(&core->run);

	return current ? current : core->run.latest ? core->run.latest : &core->run.outside;
}

const struct context *
core_query_context(struct core *core)
{
	/* Each answer leaves scratch behind, and a held key asks for many between two ticks. */
	core->stale |= ++core->queries > MOST_QUERIES;
	core_refresh(core);
	return core_context(core, core_focus(core));
}

const struct machine *
context_resolve(const struct context *context, const struct node_ref *ref)
{
	const struct machine *machine =
		context_machine(context, target_id_make(context->pool, side_parse(ref->side), ref->name));

	if (!machine->progress)
		machine = context_machine_named(context, ref->name);
	return machine->progress || machine->node ? machine : NULL;
}

struct record
core_record(struct core *core, enum record_type type, const struct progress *progress,
            const struct machine *machine)
{
	struct record record = { .type = type, .at_ms = core->now_ms };

	if (progress && progress->replacement)
		record_set_text(&record, FIELD_REPLACEMENT, replacement_name(progress->replacement));
	if (machine) {
		record_set_text(&record, FIELD_NODE, machine->target.name);
		record_set_text(&record, FIELD_MACHINE, machine->target.id.text);
		record_set_text(&record, FIELD_TWIN, machine_twin_side(machine));
	}
	return record;
}

void
core_replay(struct core *core, const struct record *record)
{
	run_apply(&core->run, record);
	lease_replay(core, record);
	reuse_replay(core, record);
	log_record(&core->log, record);
	core->now_ms = MAX(core->now_ms, record->at_ms);
	core->stale = true;
}

static void
queue(struct core *core, struct record *record)
{
	core_replay(core, record);
	*vec_add(&core->outbox.records) = *record;
}

void
core_attach(struct core *core)
{
	if (core->attached)
		return;

	struct record attach = core_record(core, RECORD_ATTACH, NULL, NULL);

	record_set_text(&attach, FIELD_BY, core->options.operator_name);
	record_set_text(&attach, FIELD_HOLDER, lease_own_holder(core));
	record_set_text(&attach, FIELD_PROCESS, core->options.process);
	record_set_text(&attach, FIELD_CLUSTER, core->options.cluster);
	record_set_text(&attach, FIELD_WINDOW, core->window->name);
	record_set_text(&attach, FIELD_DIGEST, core->window->digest);
	record_set_text(&attach, FIELD_VERSION, core->options.version);
	reuse_record(core, &attach);

	int64_t since_ms = core->run.last_record_ms;
	bool crashed = core->run.attached;

	core->attached = true;
	queue(core, &attach);
	if (!reload_is_recorded(core, core->window)) {
		struct record window = reload_record(core, core->window);

		queue(core, &window);
	}
	downtime_attach(core, since_ms, crashed);
}

void
core_commit(struct core *core, struct record *record)
{
	core->undoes_surges |= record->type == RECORD_END || record->type == RECORD_HALT ||
	                       record->type == RECORD_ROLLBACK || record->type == RECORD_CLOSE;
	approval_note(&core->approval, record);
	core_attach(core);
	queue(core, record);
}

void
core_commit_outcome(struct core *core, const struct progress *progress, const struct sent_effect *sent,
                    enum outcome outcome, const char *text)
{
	struct record record = core_record(core, RECORD_OUTCOME, progress, NULL);

	record_set_number(&record, FIELD_ID, (int64_t)sent->id);
	record_set_text(&record, FIELD_EFFECT, effect_names[sent->kind]);
	record_set_text(&record, FIELD_OBJECT, sent->object);
	record_set_text(&record, FIELD_OUTCOME, outcome_names[outcome]);
	record_set_text(&record, FIELD_TEXT, text_cleaned(&record.pool, text));
	core_commit(core, &record);
}
