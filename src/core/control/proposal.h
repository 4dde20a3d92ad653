/* What is about to be confirmed. It is worked out the same way to show it and to act on it. */
#pragma once

#include "core/control/decision.h"
#include "core/control/rollback.h"
#include "core/request.h"

enum proposal_kind {
	PROPOSAL_NONE,
	PROPOSAL_CALL,
	PROPOSAL_ANSWER, /* The running action needs a person. */
	PROPOSAL_RESUME,
	PROPOSAL_ROLLBACK,
	PROPOSAL_DECISION,
	PROPOSAL_QUESTION, /* The new machine has a question, whose key is the argument. */
	PROPOSAL_SETTING,  /* The argument is "KEY VALUE". */
	PROPOSAL_APPROVAL,
	PROPOSAL_RELOAD,
};

/* A proposal holds only what was asked for. Its details are worked out afresh each time that it is shown. */
struct proposal {
	enum proposal_kind kind;
	uint64_t serial;
	struct progress *progress;
	const struct action *action;
	const struct decision *decision;
	bool of_runbook; /* The call was asked for as the next step, and not by name. */
	enum side side;  /* This and `node` give the ID of the machine, if there is one. */
	char node[NAME_SIZE], argument[LINE_SIZE];
	bool all;                   /* An approval is for the rest of the window. */
	char asks_again[LINE_SIZE]; /* It says why an approval does not cover this step, or is "". */
};

/* The details say what a proposal would do now, and what blocks it. They last as long as their context. */
struct proposal_details {
	const struct context *context;
	const char *title, *refusal;
	const struct machine *machine;
	enum confirmation confirmation;
	const char *name; /* It is the name to type, where that is not the machine's. */
	const struct approval_scope *scope;
	uint64_t scope_id; /* A change to the scope voids the confirmation. */
	struct preview preview;
	struct gate_results results;
	struct action_context act;
	struct rollback_plan rollback;
	struct question question;
	struct setting setting;
	const struct gate_result *blocker; /* This gate causes the refusal, if any does. */
	int64_t patience_ms;
	uint64_t id;
};

void proposal_open(struct core *core, enum proposal_kind kind, struct progress *progress);
/* These two set and give the machine that the proposal is about. */
void proposal_set_target(struct core *core, struct target_id id);
struct target_id proposal_target(struct core *core);
/* There must be a proposal. */
const struct proposal_details *proposal_describe(struct core *core);
/* Returns "" if nothing is proposed. */
const char *proposal_title(struct core *core);
int proposal_confirm(struct core *core, const struct request *request, struct err *err);
/* Does what is proposed, with every consent that it asks for. `typed` is the reason for a decision. */
void proposal_accept(struct core *core, const struct proposal_details *details, const char *typed,
                     const char *by);
