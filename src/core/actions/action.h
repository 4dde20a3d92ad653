/* What the functions of an action are given, and the calls with which they answer. */
#pragma once

#include "core/gates/evaluator.h"
#include "core/spec/lines.h"

struct pending_effect {
	struct effect effect;
	const char *basis;
};

/* One look at a task, which may be running or only proposed. Everything lives in the context's pool. */
struct action_context {
	struct evaluator *evaluator;
	const struct context *context;
	const struct action_run *run;
	const struct machine *machine; /* NULL for an action on the cluster */
	const struct command *command; /* for the action `command` */
	int64_t since_ms; /* older facts predate the confirmation, or a change that was on its way */
	int64_t seen_ms;  /* of the oldest fact that the action reads */

	LIST(struct pending_effect) pending;
	const char *status; /* what it waits for, or why it failed */
	const char *note;   /* what the log and the report should say of it, once it is done */
	int64_t delay_ms;   /* spent on the canary's control run, and so not of the action's own time */
	struct consent_box ask;
};

/* What a confirmation shows, and what it pins. */
struct preview {
	struct pool *pool;
	LIST(struct line) lines;
	LIST(struct consent_box) consents;
	struct pairs pods, outages;
	struct moved_list workloads;
	struct pod_waves waves;
	struct pairs losses; /* Those that its consents cover: key -> text. */
	const char *pinned;  /* anything else whose change must void the confirmation */
};

/* For actions. The first two set the job's status. */
enum action_result action_wait(struct action_context *act, const char *format, ...) PRINTF(2, 3);
enum action_result action_fail(struct action_context *act, const char *format, ...) PRINTF(2, 3);
enum action_result action_ask(struct action_context *act, enum consent consent, const char *format, ...)
	PRINTF(3, 4);
int64_t action_timeout_ms(const struct action_context *act);
/* How many of the task's effects have no outcome yet. */
size_t action_in_flight(const struct action_context *act);
/* The task's latest attempt of this kind on this object, or NULL. */
const struct sent_effect *action_last_sent(const struct action_context *act, enum effect_kind kind,
                                           const char *object);
/* Adds an order, whatever came before. The target defaults to the job's, the object to the target's name. */
void action_queue(struct action_context *act, struct effect effect, const char *basis);
/*
 * For a change that the facts show to be still needed: orders it, unless it is under way or has been
 * made and is yet to show. One whose outcome was lost goes again only on facts read well after it.
 */
enum action_result action_send(struct action_context *act, struct effect effect, const char *basis);
/* The same, for a change to a Node. */
enum action_result action_send_to(struct action_context *act, enum effect_kind kind, const struct node *node,
                                  struct pairs values);
/* The job's Node. If there is none, NULL, with `*turn` done or failed by what was expected. */
const struct node *action_node(struct action_context *act, enum action_result *result);

void preview_line(struct preview *preview, enum tone tone, const char *format, ...) PRINTF(3, 4);
void preview_consent(struct preview *preview, enum consent consent, const char *format, ...) PRINTF(3, 4);
