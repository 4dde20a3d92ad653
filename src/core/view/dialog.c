#include "core/view/dialog.h"

#include "base/str.h"
#include "base/text.h"
#include "core/control/state.h"
#include "core/view/panes.h"

void
proposal_show(struct core *core, struct view_proposal *out)
{
	if (core->proposal.kind == PROPOSAL_NONE)
		return;

	const struct offer *offer = proposal_offer(core);
	const struct preview *preview = &offer->preview;

	out->id = offer->id;
	out->confirmation = offer->confirmation;
	out->resumes = core->proposal.kind == PROPOSAL_RESUME;
	out->awaits_gate = offer->blocker;
	out->patience_ms = offer->blocker ? MIN(offer->blocker->left_ms, SECONDS(10)) : offer->patience_ms;
	str_set(out->title, "%s", offer->title);
	str_set(out->refusal, "%s", str_or(offer->refusal, ""));
	if (offer->machine) {
		str_set(out->node, "%s", offer->machine->target.name);
		str_set(out->address, "%s", str_or(offer->machine->target.address, ""));
	}
	text_clean(out->title);
	text_clean(out->refusal);
	text_clean(out->address);
	for (; out->line_count < MIN(preview->lines.len, COUNT(out->lines)); out->line_count++)
		out->lines[out->line_count] = preview->lines.at[out->line_count];
	if (preview->lines.len > COUNT(out->lines))
		str_set(out->lines[out->line_count - 1].text, "  and %zu more",
		        preview->lines.len - out->line_count + 1);
	for (; out->consent_count < MIN(preview->consents.len, COUNT(out->consents)); out->consent_count++)
		out->consents[out->consent_count] = preview->consents.at[out->consent_count];
	EACH (result, &offer->results) {
		if (out->gate_count < COUNT(out->gates) && result->state != STATE_SKIP)
			result_show(result, core->now_ms, &out->gates[out->gate_count++]);
	}
}
