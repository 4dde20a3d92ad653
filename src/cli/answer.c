#include "cli/answer.h"

#include "base/str.h"
#include "base/text.h"
#include "core/plan.h"

/* A command's first action waits little for its gates; a later one may be waiting on the one before. */
#define FIRST_PATIENCE_MS SECONDS(20)
#define LATER_PATIENCE_MS SECONDS(30)

/* A staging's journal takes no `set`. */
struct line
answer_instructions(const struct drive *drive)
{
	const struct view_question *question = &drive->view.banner.question;
	const char *node = drive->view.successor.name;
	struct line how = { 0 };
	struct buf key = { 0 };

	buf_shell_word(&key, question->key);
	str_set(how.text, "give %s '%s' in the window", node, question->window_key);
	if (!drive->cli->window.staging)
		str_append(how.text, ", or use `pitwall do WINDOW set %s %s VALUE`", node, key.at);
	buf_fini(&key);
	return how;
}

static void
decline(struct drive *drive, const char *why)
{
	struct request cancel = { .kind = REQUEST_CANCEL };
	struct view_proposal proposal = drive->view.proposal;
	char refusal[LINE_SIZE + TEXT_SIZE];
	struct err ignored;

	str_set(cancel.text, "%s", why);
	engine_request(drive->cli->engine, &cancel, &ignored);
	core_view(engine_core(drive->cli->engine), &drive->view);
	for (size_t i = 0; i < proposal.gate_count; i++) {
		const struct view_gate *gate = &proposal.gates[i];

		if (!state_is_go(gate->state) && !strstr(cancel.text, gate->reason))
			cli_fail(EXIT_NO_GO, "%s %s %s: %s", state_names[gate->state], gate->name, gate->node,
			         gate->reason);
	}
	str_set(refusal, "%s: %s", proposal.title, cancel.text);
	drive_refuse(drive, refusal);
}

static void
print_proposal(const struct view_proposal *proposal, const char *cluster)
{
	fflush(stdout);
	fprintf(stderr, "\n%s  (cluster %s%s%s)\n", proposal->title, cluster, *proposal->address ? ", " : "",
	        proposal->address);
	for (size_t i = 0; i < proposal->line_count; i++)
		fprintf(stderr, "  %s\n", proposal->lines[i].text);
	for (size_t i = 0; i < proposal->choice_count; i++)
		fprintf(stderr, "  %2zu  %s\n", i + 1, proposal->choices[i].text);
	for (size_t i = 0; i < proposal->gate_count; i++) {
		const struct view_gate *gate = &proposal->gates[i];

		if (gate->state != STATE_PASS)
			fprintf(stderr, "  %s %s %s: %s\n", state_names[gate->state], gate->name, gate->node,
			        gate->reason);
	}
}

const char *
drive_flag_for(const struct drive *drive, enum consent consent, bool *given)
{
	const struct flags *flags = &drive->cli->flags;
	const struct {
		enum consent consent;
		const char *flag;
		bool given;
	} rows[] = {
		{ CONSENT_EMPTYDIR, "--delete-emptydir-data", flags->delete_emptydir_data },
		{ CONSENT_LOCAL_DATA, "--delete-local-data", flags->delete_local_data },
		{ CONSENT_UNMANAGED, "--force", flags->force },
		{ CONSENT_NO_RETURN, "--irreversible", flags->irreversible },
		{ CONSENT_ATTEST, "--attest NODE", str_eq(flags->attest, drive->view.proposal.node) },
		{ CONSENT_FINGERPRINT, "'fingerprint' in the window, or from the verb set", false },
		{ CONSENT_UNVERIFIED, "--unverified", flags->unverified },
		{ CONSENT_REPEAT, "--repeat", flags->repeat },
	};
	size_t i = 0;

	while (i + 1 < COUNT(rows) && rows[i].consent != consent)
		i++;
	*given = rows[i].given;
	return rows[i].flag;
}

/* With --yes no dialog is shown, so the log gets what the step's gates warn of. */
static void
add_warnings(struct drive *drive)
{
	const struct view_proposal *proposal = &drive->view.proposal;
	char line[TEXT_SIZE];

	for (size_t i = 0; i < proposal->gate_count; i++) {
		const struct view_gate *gate = &proposal->gates[i];

		str_set(line, "warn %s%s%s: %s", gate->name, *gate->node ? " " : "", gate->node,
		        gate->reason);
		if (gate->state == STATE_WARN)
			drive_add_line(drive, drive->view.now_ms, line);
	}
}

static void
send_answer(struct drive *drive)
{
	struct err err;
	bool resumes = drive->view.proposal.resumes;

	/* If the facts moved on since the view was taken, the next view asks again. */
	if (engine_request(drive->cli->engine, &drive->answer, &err) == 0) {
		drive->resumed |= resumes;
		drive->confirmed += !resumes;
		if (drive->cli->flags.yes)
			add_warnings(drive);
	} else if (!drive->cli->flags.yes) {
		cli_fail(EXIT_NO_GO, "%s", err.text);
	}
	drive->answer.id = 0;
}

static bool
refuse_missing_consents(struct drive *drive)
{
	const struct view_proposal *proposal = &drive->view.proposal;
	char why[TEXT_SIZE] = "";

	for (size_t i = 0; i < proposal->consent_count; i++) {
		const struct consent_box *box = &proposal->consents[i];
		bool given;
		const char *flag = drive_flag_for(drive, box->consent, &given);

		drive->answer.consents |= given ? box->consent : 0;
		if (!given && (drive->cli->flags.yes || box->consent == CONSENT_NO_RETURN))
			str_append(why, "%s\"%s\" needs %s", *why ? "; " : "", box->text, flag);
		else if (box->consent == CONSENT_NO_RETURN && drive->cli->flags.yes &&
		         core_consent_ahead(engine_core(drive->cli->engine), false, CONSENT_FINGERPRINT)
		                 .successor)
			str_append(why, "%sthe apply that follows needs 'fingerprint' in the window",
			           *why ? "; " : "");
	}
	if (*why) {
		print_proposal(proposal, drive->view.cluster);
		decline(drive, why);
	}
	return *why;
}

/* Asks for each consent that no flag gave, and then for the confirmation itself. */
static void
ask_next(struct drive *drive)
{
	const struct view_proposal *proposal = &drive->view.proposal;
	uv_loop_t *loop = &drive->cli->loop;

	while (drive->consent_at < proposal->consent_count &&
	       drive->answer.consents & proposal->consents[drive->consent_at].consent)
		drive->consent_at++;
	if (drive->consent_at < proposal->consent_count)
		prompt_ask(&drive->prompt, loop, "%s? [y/N] ", proposal->consents[drive->consent_at].text);
	else if (proposal->confirmation == CONFIRM_NAME)
		prompt_ask(&drive->prompt, loop, "Type %s to go ahead: ", proposal->node);
	else if (proposal->confirmation == CONFIRM_REASON && !*drive->answer.text)
		prompt_ask(&drive->prompt, loop, "Reason: ");
	else
		prompt_ask(&drive->prompt, loop, "Go ahead? [y/N] ");
}

static void
withdraw_proposal(struct drive *drive)
{
	struct err ignored;

	prompt_withdraw(&drive->prompt);
	engine_request(drive->cli->engine, &(struct request){ .kind = REQUEST_CANCEL }, &ignored);
	drive->answer.id = 0;
}

/* No waiting clears an open question, so this does not go through a `refused` that sits out a pause. */
static void
refuse_question(struct drive *drive)
{
	const struct view_proposal *proposal = &drive->view.proposal;
	char why[4 * LINE_SIZE];

	str_set(why, "%s It was not answered: %s", proposal->title, answer_instructions(drive).text);
	/* The window may have given an answer that does not fit, and only its gate says so. */
	for (size_t i = 0; i < proposal->gate_count; i++) {
		if (proposal->gates[i].state == STATE_FAIL)
			str_append(why, "; %s: %s", proposal->gates[i].name, proposal->gates[i].reason);
	}
	withdraw_proposal(drive);
	if (drive->cli->window.staging)
		drive_refuse(drive, why);
	else
		drive_end(drive, "refused", "%s", why);
}

static void
ask_value(struct drive *drive)
{
	prompt_ask(&drive->prompt, &drive->cli->loop,
	           "%s%s: ", drive->view.proposal.choice_count ? "Number" : "Answer",
	           drive->view.banner.question.may_settle && !drive->asked_in_stop ? ", or wait" : "");
}

static void
value_given(struct drive *drive, const char *line)
{
	struct err err;

	if (!line || (!*line && (!drive->view.banner.question.may_settle || drive->asked_in_stop))) {
		refuse_question(drive);
		return;
	}
	str_set(drive->answer.text, "%s", line);
	if (*line && engine_request(drive->cli->engine, &drive->answer, &err) == 0) {
		drive->answer.id = 0;
		return;
	}
	if (*line)
		cli_fail(EXIT_NO_GO, "%s", text_clean(err.text));
	ask_value(drive);
}

/* A question that may settle stays proposed, with or without a person, until it does or a stop fires. */
static void
put_question(struct drive *drive)
{
	const struct view_proposal *proposal = &drive->view.proposal;
	bool stopped = drive->view.banner.standing == STANDING_STOPPED;

	if (drive->answer.id == proposal->id) {
		if (stopped && !drive->asked_in_stop)
			withdraw_proposal(drive);
		return;
	}
	drive->answer = (struct request){ .kind = REQUEST_CONFIRM, .id = proposal->id };
	drive->asked_in_stop = stopped;
	if (!drive->attended && drive->view.banner.question.may_settle && !stopped)
		return;
	print_proposal(proposal, drive->view.cluster);
	if (drive->attended)
		ask_value(drive);
	else
		refuse_question(drive);
}

void
answer_typed(void *arg, const char *line)
{
	struct drive *drive = arg;
	const struct view_proposal *proposal = &drive->view.proposal;

	if (proposal->confirmation == CONFIRM_VALUE) {
		value_given(drive, line);
		return;
	}

	bool yes = prompt_is_yes(line);
	bool for_consent = drive->consent_at < proposal->consent_count;
	bool for_name = !for_consent && proposal->confirmation == CONFIRM_NAME;
	bool for_reason = !for_consent && proposal->confirmation == CONFIRM_REASON && !*drive->answer.text;

	if (for_name ? !str_eq(line, proposal->node) : for_reason ? str_empty(line) : !yes) {
		decline(drive, "it was not confirmed");
	} else if (for_consent) {
		drive->answer.consents |= proposal->consents[drive->consent_at].consent;
		ask_next(drive);
	} else {
		if (for_reason)
			str_set(drive->answer.text, "%s", line);
		send_answer(drive);
	}
}

static void
wait_out_refusal(struct drive *drive)
{
	const struct view_proposal *proposal = &drive->view.proposal;
	int64_t now_ms = drive->view.now_ms;
	bool later = drive->confirmed && proposal->patience_ms;

	prompt_withdraw(&drive->prompt);
	drive->answer.id = 0;
	if (proposal->patience_ms && engine_awaits_slow(drive->cli->engine))
		return;
	drive->refused_ms = drive->refused_ms ? drive->refused_ms : now_ms;

	int64_t waited_ms = now_ms - drive->refused_ms;

	if (later ? !proposal->awaits_gate && waited_ms >= LATER_PATIENCE_MS
	          : waited_ms >= MIN(proposal->patience_ms, FIRST_PATIENCE_MS))
		decline(drive, proposal->refusal);
}

void
answer_proposal(struct drive *drive)
{
	const struct view_proposal *proposal = &drive->view.proposal;
	const struct flags *flags = &drive->cli->flags;

	if (proposal->confirmation == CONFIRM_VALUE) {
		put_question(drive);
		return;
	}
	/* The question takes the proposal's place, and the goal asks for its step again afterwards. */
	if (proposal->awaits_answer && (drive->attended || !drive->view.banner.question.may_settle)) {
		drive->refused_ms = 0;
		drive_request(drive, &(struct request){ .kind = REQUEST_NEXT });
		return;
	}
	if (*proposal->refusal) {
		wait_out_refusal(drive);
		return;
	}
	drive->refused_ms = 0;
	if (drive->answer.id == proposal->id)
		return;
	prompt_withdraw(&drive->prompt);
	drive->answer = (struct request){ .kind = REQUEST_CONFIRM, .id = proposal->id };
	drive->consent_at = 0;
	str_set(drive->answer.text, "%s",
	        proposal->confirmation == CONFIRM_REASON ? str_or(flags->reason, "") : proposal->node);
	if (!drive->answer.text[strspn(drive->answer.text, " ")])
		*drive->answer.text = '\0';
	if (refuse_missing_consents(drive))
		return;
	if (!flags->yes) {
		print_proposal(proposal, drive->view.cluster);
		ask_next(drive);
	} else if (!*drive->answer.text && proposal->confirmation == CONFIRM_REASON) {
		decline(drive, "it needs --reason");
	} else {
		send_answer(drive);
	}
}
