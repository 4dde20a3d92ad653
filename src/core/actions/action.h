/* What the functions of an action are given, and the calls with which they answer. */
#pragma once

#include "core/gates/evaluator.h"
#include "core/spec/forecast.h"
#include "core/spec/lines.h"
#include "core/spec/loss.h"

/* A pending effect is queued, and has no intent in the journal yet. */
struct pending_effect {
	struct effect effect;
	const char *basis;
};

/* An action context describes an action that is running or proposed. It lives in the context's pool. */
struct action_context {
	struct evaluator *evaluator;
	const struct context *context;
	const struct action_run *run;
	const struct machine *machine; /* It is NULL for an action on the cluster. */
	const struct command *command; /* Only the action `command` has one. */
	int64_t since_ms;              /* Older facts predate the confirmation, or a change in flight. */
	int64_t seen_ms;               /* The oldest fact that the action reads is from this time. */

	LIST(struct pending_effect) pending;
	const char *status; /* It says what the action waits for, or why it failed. */
	const char *note;   /* The log and the report say this once the action is done. */
	int64_t delay_ms;   /* The canary's control run took this, so the timeout excludes it. */
	struct consent_box ask;
};

/* A preview is what a confirmation shows, and what it pins. */
struct preview {
	struct pool *pool;
	LIST(struct line) lines;
	LIST(struct consent_box) consents;
	struct pairs pods, outages, surges, waiting;
	struct names down; /* Each line about an outage has its subject here. */
	struct drain_estimate estimate;
	struct moved_list workloads;
	struct pod_waves waves;
	struct pairs losses;   /* Its consents cover these losses: key -> text. */
	struct losses asked;   /* These are the same losses in full. */
	struct pairs settings; /* The machine keeps these once the action is confirmed. */
	struct pairs listed;   /* The action destroys these, and the report names them: key -> text. */
	const char *pinned;    /* A change to this text also voids the confirmation. */
};

/* These three set the action's status, and return the result that they are named for. */
enum action_result action_wait(struct action_context *act, const char *format, ...) PRINTF(2, 3);
enum action_result action_fail(struct action_context *act, const char *format, ...) PRINTF(2, 3);
enum action_result action_ask(struct action_context *act, enum consent consent, const char *format, ...)
	PRINTF(3, 4);

int64_t action_timeout_ms(const struct action_context *act);
/* Returns how many of the action's effects have no outcome yet. */
size_t action_in_flight(const struct action_context *act);
/* Returns the action's latest sent effect of this kind on this object, or NULL. */
const struct sent_effect *action_last_sent(const struct action_context *act, enum effect_kind kind,
                                           const char *object);
/* Queues an effect regardless. Its target defaults to the machine, and its object to the target's name. */
void action_queue(struct action_context *act, struct effect effect, const char *basis);
/*
 * Queues a change that the facts show to be still needed, unless it is in flight, or has been made and is yet
 * to show. A change whose outcome was lost goes again only on facts read well after it.
 */
enum action_result action_send(struct action_context *act, struct effect effect, const char *basis);
/* Sends a change that is harmless to repeat, and that no fact shows, until it is done. */
enum action_result action_send_until_done(struct action_context *act, struct effect effect);
/* Calls action_send with a change to a Node. */
enum action_result action_send_to(struct action_context *act, enum effect_kind kind, const struct node *node,
                                  struct pairs values);
/* Returns the machine's Node, or NULL with `*result` done or failed by whether one was expected. */
const struct node *action_node(struct action_context *act, enum action_result *result);

void preview_line(struct preview *preview, enum tone tone, const char *format, ...) PRINTF(3, 4);
void preview_consent(struct preview *preview, enum consent consent, const char *format, ...) PRINTF(3, 4);
