#include "core/control/setting.h"

#include "base/str.h"
#include "base/text.h"
#include "core/cluster/machine.h"
#include "core/cluster/question.h"
#include "core/cluster/steps.h"
#include "core/control/readiness.h"
#include "core/control/state.h"
#include "core/control/stops.h"

/* A longer number is no choice's, and may be a serial. */
enum {
	MOST_CHOICE_DIGITS = 3,
};

/* Tells whether a resume or the next action could go ahead as things stand. */
static bool
can_go_on(struct core *core, const struct context *context)
{
	if (progress_is_latched(context->progress))
		return !stop_cause(core, context);

	const struct step *step = step_next(context, !progress_is_open(context->progress));

	if (!step || !step->action)
		return false;

	struct action_context act = action_draft(core, context->progress, step_call(context, step), false);
	struct readiness readiness = action_readiness(core, &act);

	return !results_blocker(&readiness.results, false);
}

bool
question_is_next(struct core *core, const struct context *context, struct question *question)
{
	return !run_active(&core->run) && machine_question(context, context->successor, question) &&
	       !(question->may_settle && can_go_on(core, context));
}

bool
setting_ask(struct core *core, struct progress *progress)
{
	struct question question;

	if (!question_is_next(core, core_context(core, progress), &question))
		return false;
	proposal_open(core, PROPOSAL_QUESTION, progress);
	str_set(core->proposal.argument, "%s", question.key);
	return true;
}

void
setting_withdraw_settled(struct core *core)
{
	if (core->proposal.kind != PROPOSAL_QUESTION)
		return;

	const struct context *context = core_context(core, core->proposal.progress);
	struct question question;

	if (!machine_question(context, context->successor, &question) ||
	    !str_eq(question.key, core->proposal.argument))
		core->proposal.kind = PROPOSAL_NONE;
}

int
setting_propose(struct core *core, const struct request *request, struct err *err)
{
	char *rest = pool_str(&core->scratch, request->text);
	struct node_ref node = verb_node(strsep(&rest, " "));

	if (!rest || !strchr(rest, ' ') || *request->node.name)
		return err_set(err, "usage: set NODE KEY VALUE");
	if (strlen(rest) >= NAME_SIZE)
		return err_set(err, "that is too long for a key and its value");

	struct progress *progress =
		run_locate(&core->run, target_id_make(&core->scratch, SIDE_NEW, node.name));

	if (!progress || side_parse(node.side) == SIDE_OLD)
		return err_set(err, "%s%s is not a new machine of this window", *node.side ? "the old " : "",
		               node.name);
	proposal_open(core, PROPOSAL_SETTING, progress);
	str_set(core->proposal.argument, "%s", rest);
	return 0;
}

/* Returns why the machine cannot have the setting, or else completes the setting. */
static const char *
check(struct core *core, const struct context *context, struct setting *setting)
{
	const struct machine *machine = context->successor;
	const struct distro *distro = machine_distro(context, machine);

	if (!distro->check_setting)
		return pool_printf(context->pool, "runbook %s takes everything about %s from the window",
		                   context->replacement->runbook, machine->target.name);
	if (progress_state_is_final(context->progress->state))
		return pool_printf(context->pool, "its replacement is %s",
		                   progress_state_names[context->progress->state]);
	if (!machine_awaits_join(machine))
		return pool_printf(context->pool, "the %s was sent to %s already, so its settings are final",
		                   distro->join->name, machine->target.name);
	/* What was confirmed for a running action must not change under it. */
	if (run_active(&core->run) == context->progress)
		return "a step is under way: wait for it, or halt it";
	if (*core->journal_error)
		return core->journal_error;
	return distro->check_setting(context, machine, setting);
}

void
setting_describe_question(struct core *core, struct proposal_details *details)
{
	const struct context *context = details->context;
	struct question *question = &details->question;

	details->machine = context->successor;
	details->confirmation = CONFIRM_VALUE;
	if (!machine_question(context, details->machine, question))
		*question = (struct question){ core->proposal.argument, "The question is settled." };
	details->title = question->text;
	details->preview.pinned = question->key;
	if (question->note)
		preview_line(&details->preview, TONE_PLAIN, "%s", question->note);

	struct gate_results results = step_results(core, context);

	/* A gate that has failed on the machine says why the value that it has will not do. */
	EACH (result, &results) {
		if (result->verdict == BROKEN && machine_equals(result->machine, details->machine))
			results_add(&details->results, context, result);
	}
}

void
setting_describe(struct core *core, struct proposal_details *details)
{
	const struct context *context = details->context;
	struct setting *setting = &details->setting;
	char *rest = text_cleaned(context->pool, core->proposal.argument);

	setting->key = strsep(&rest, " ");
	setting->value = rest;
	details->machine = context->successor;
	details->title = pool_printf(context->pool, "set %s of %s", setting->key,
	                             machine_title(details->machine, context->pool));
	details->refusal = check(core, context, setting);
	if (details->refusal)
		return;

	const char *before = pairs_get(&details->machine->state->settings, setting->key);

	details->preview.pinned = setting->value;
	preview_line(&details->preview, TONE_PLAIN, "%s becomes %s%s%s.", setting->key, setting->value,
	             before ? ", in place of " : ", whatever the window states", str_or(before, ""));
	if (setting->meaning)
		preview_line(&details->preview, TONE_PLAIN, "That is %s.", setting->meaning);
	if (setting->warning)
		preview_line(&details->preview, TONE_WARN, "%s", setting->warning);
}

/* Returns why the text is no answer, or else fills in the setting. */
static const char *
read_answer(struct core *core, const struct proposal_details *details, const char *typed,
            struct setting *setting)
{
	struct pool *pool = details->context->pool;
	const struct pairs *choices = &details->question.choices;
	const char *text = str_trim(text_cleaned(pool, typed));
	size_t digits = strspn(text, "0123456789");

	if (!*text)
		return "an answer is needed";
	if (strlen(text) >= NAME_SIZE)
		return "that is too long for an answer";
	*setting = (struct setting){ details->question.key, text };
	if (choices->len && !text[digits] && digits <= MOST_CHOICE_DIGITS) {
		size_t number = strtoul(text, NULL, 10);

		if (!number || number > choices->len)
			return pool_printf(pool, "there is no choice %s: the last is %zu", text,
			                   choices->len);
		setting->value = choices->at[number - 1].key;
	}
	return check(core, details->context, setting);
}

int
setting_accept(struct core *core, const struct proposal_details *details, const char *typed, const char *by,
               struct err *err)
{
	struct setting setting = details->setting;
	const char *refusal = setting.key ? NULL : read_answer(core, details, typed, &setting);

	if (refusal)
		return err_set(err, "%s", refusal);

	struct record record = core_record(core, RECORD_SET, details->context->progress, details->machine);

	record_set_text(&record, FIELD_BY, by);
	record_set_text(&record, FIELD_NAME, setting.key);
	record_set_text(&record, FIELD_TEXT, setting.value);
	core_commit(core, &record);
	if (setting.warning)
		log_add(&core->log, core->now_ms, TONE_WARN, "%s", setting.warning);
	return 0;
}
