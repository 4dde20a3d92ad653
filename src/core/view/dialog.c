#include "core/view/dialog.h"

#include "base/str.h"
#include "base/text.h"
#include "core/cluster/machine.h"
#include "core/control/setting.h"
#include "core/control/state.h"
#include "core/view/panes.h"

static void
show_lines(const char *asks_again, const struct preview *preview, struct view_proposal *out)
{
	struct lines lines = { .rows = out->lines, .room = COUNT(out->lines) };

	if (*asks_again)
		lines_add(&lines, TONE_BAD, "pitwall asks again, since %s.", asks_again);
	EACH (line, &preview->lines)
		lines_add(&lines, line->tone, "%s", line->text);
	out->line_count = lines_kept(&lines);
	if (lines.total > out->line_count)
		str_set(out->lines[out->line_count - 1].text, "  and %zu more",
		        lines.total - out->line_count + 1);
}

void
proposal_show(struct core *core, struct view_proposal *out)
{
	if (core->proposal.kind == PROPOSAL_NONE)
		return;

	const struct proposal_details *details = proposal_describe(core);
	const struct preview *preview = &details->preview;

	out->id = details->id;
	out->confirmation = details->confirmation;
	out->resumes = core->proposal.kind == PROPOSAL_RESUME;
	out->awaits_gate = details->blocker;
	out->awaits_answer = details->refusal && core->proposal.kind == PROPOSAL_CALL &&
	                     machine_equals(details->blocker ? details->blocker->machine : details->machine,
	                                    details->context->successor) &&
	                     question_is_next(core, details->context, &(struct question){ 0 });
	out->patience_ms =
		details->blocker ? MIN(details->blocker->left_ms, SECONDS(10)) : details->patience_ms;
	str_set(out->title, "%s", details->title);
	str_set(out->name, "%s", str_or(details->name, ""));
	out->asks_again = *core->proposal.asks_again;
	str_set(out->refusal, "%s", str_or(details->refusal, ""));
	if (details->machine) {
		str_set(out->node, "%s", details->machine->target.name);
		str_set(out->address, "%s", str_or(details->machine->target.address, ""));
	}
	text_clean(out->title);
	text_clean(out->refusal);
	text_clean(out->address);
	show_lines(core->proposal.asks_again, preview, out);
	for (; out->consent_count < MIN(preview->consents.len, COUNT(out->consents)); out->consent_count++)
		out->consents[out->consent_count] = preview->consents.at[out->consent_count];
	for (; out->choice_count < MIN(details->question.choices.len, COUNT(out->choices));
	     out->choice_count++) {
		const struct pair *choice = &details->question.choices.at[out->choice_count];

		str_set(out->choices[out->choice_count].text, "%s", str_or(choice->value, choice->key));
		text_clean(out->choices[out->choice_count].text);
	}
	EACH (result, &details->results) {
		if (out->gate_count < COUNT(out->gates) && result->state != STATE_SKIP)
			result_show(result, core->now_ms, &out->gates[out->gate_count++]);
	}
}
