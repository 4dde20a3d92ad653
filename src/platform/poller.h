/* This module gives the platforms that poll their repeated reads, single changes and a clean end. */
#pragma once

#include "base/str.h"
#include "platform/platform.h"

/* This is the first member of a platform that polls. */
struct pollers {
	const struct platform_env *env;
	void (*fini)(void *platform);
	VEC(struct poller *) all;
	VEC(struct operation *) operations;
	VEC(struct child *) children; /* pollers_close cancels these. */
	uv_timer_t last;              /* This handle is closed after all the others. */
	bool closing;                 /* Nothing more may be started. */
};

/*
 * Allocates a zeroed platform of `size` bytes that starts with a struct pollers. `fini` may be NULL. It
 * runs after pollers_close, once every poller and operation has ended, and the platform is then freed.
 */
void *pollers_new(const struct platform_env *env, size_t size, void (*fini)(void *platform));

struct poller_kind {
	/*
	 * Reads once, and ends that with exactly one poller_put_take, poller_replace_take or poller_fail,
	 * now or later, whether or not the subscription is cancelled meanwhile.
	 */
	void (*read)(struct poller *poller);
	/* This optional function hastens the end of a read that is no longer needed. */
	void (*abort)(struct poller *poller);
};

/* A poller reads for one subscription about every two seconds, and never twice at once. */
struct poller {
	struct source_reader reader;
	void *platform;
	const struct platform_env *env;
	struct subscription subscription; /* The subscription does not change during a read. */
	void *reading;                    /* The kind may keep the state of a read here. */
	/* If the kind sets this, it is the pause after each read, in place of the usual pace. */
	int64_t rest_ms;
	int64_t took_ms;      /* The read before this one took this long. */
	uint64_t rare_due_ms; /* The kind may note here when it next asks what it asks rarely. */

	/* The rest is private. */
	const struct poller_kind *kind;
	struct feed *feed; /* The feed is NULL once the poller is cancelled. */
	uv_timer_t timer;
	struct pool pool, next_pool;
	struct subscription next;
	int64_t began_ms;
	bool busy, again, superseded;
};

struct source_reader *poller_start(struct pollers *pollers, const struct poller_kind *kind,
                                   const struct subscription *subscription, struct feed *feed);
/* The feed is stamped with the time at which the read began. */
void poller_put_take(struct poller *poller, void *fact);
void poller_replace_take(struct poller *poller, struct facts facts);
void poller_fail(struct poller *poller, enum feed_state state, const char *format, ...) PRINTF(3, 4);

/* An operation is one effect that a platform is carrying out. */
struct operation {
	void *platform;
	const struct platform_env *env;
	struct effect effect; /* The operation has its own copy. */
	struct pool pool;
	void *state; /* Whoever starts the operation may keep state here. */

	/* The rest is private. */
	void (*run)(struct operation *op);
	uv_timer_t timer;
	bool begun;
};

/* `run` is called from the loop, and leads to exactly one operation_end, now or later. */
void operation_start(struct pollers *pollers, const struct effect *effect, void (*run)(struct operation *op));
/* Calls `run` after a pause. If the platform closes first, the operation ends as unknown. */
void operation_pause(struct operation *op, uint64_t pause_ms, void (*run)(struct operation *op));
/* Reports the outcome, and has all that the change may have touched read again. */
void operation_end(struct operation *op, enum outcome outcome, const char *format, ...) PRINTF(3, 4);
/* Returns the effect's timeout, or `otherwise_ms` where it has none. */
int64_t operation_timeout_ms(const struct operation *op, int64_t otherwise_ms);

/* Runs `work` on another thread and then `done` on the loop, for a read or an operation that is under way. */
void pollers_work(struct pollers *pollers, void (*work)(void *arg), void (*done)(void *arg), void *arg);

/*
 * Cancels the children. The platform must then cancel whatever else its pollers and operations await. The
 * platform is freed later, never in this call.
 */
void pollers_close(void *platform);

/* Returns the last line of a command's output that says anything, cleaned, or NULL. */
const char *last_line(struct pool *pool, const struct buf *output);
