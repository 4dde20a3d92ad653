/*
 * The engine carries facts and requests to the core, and the core's records and effects to the journal and
 * the platforms.
 */
#pragma once

#include <uv.h>

#include "config/kubeconfig.h"
#include "core/console.h"
#include "core/core.h"

struct engine;

enum engine_mode {
	ENGINE_OBSERVE, /* The engine reads the journal, and neither records nor changes anything. */
	ENGINE_DRIVE,   /* The engine fails to open if another process drives the window. */
	ENGINE_EITHER,  /* The engine drives if no other process does, and is a co-pilot otherwise. */
};

struct engine_options {
	const struct window *window;
	struct window *edited; /* A reload loads the file into this. With NULL, there is no reload. */
	const struct kubeconfig *kubeconfig;
	const char *state_directory; /* It is the cluster's directory. */
	enum engine_mode mode;
	bool offline; /* The engine reads no source. */
	/*
	 * It is called after each tick of the core: at most every 50 ms, and at least once a second. It may
	 * make requests.
	 */
	void (*changed)(void *arg);
	void *arg;
};

enum engine_failure {
	ENGINE_BAD_FILE = -1,
	ENGINE_TAKEN = -2,
	ENGINE_UNWRITTEN = -3,
	ENGINE_UNRECORDED = -4, /* A rescue went ahead without the journal. */
	ENGINE_LEFT_POD = -5,   /* A pod that a surge has released could not be put back. */
};

/*
 * The window and the kubeconfig must outlive the engine. Returns 0, or an engine_failure that leaves nothing
 * to free.
 */
int engine_open(struct engine **out, uv_loop_t *loop, const struct engine_options *options, struct err *err);
/* Starts nothing more, waits briefly for outcomes and the Lease's release, and lets the loop run dry. */
void engine_stop(struct engine *engine, const char *why);
/* Call this once the loop has run dry. Returns an engine_failure if the last records could not be written. */
int engine_free(struct engine *engine, struct err *err);

struct console_link engine_link(struct engine *engine);
int engine_request(struct engine *engine, const struct request *request, struct err *err);
bool engine_is_copilot(const struct engine *engine);
/* Tells whether the driver has read every halt and note that a co-pilot has sent it. */
bool engine_delivered(const struct engine *engine);
/* The caller may use the core for queries only. */
struct core *engine_core(struct engine *engine);
int64_t engine_now_ms(const struct engine *engine);
/* Tells whether a slow source is still on its first read. A rollback or a rescue must not wait for that. */
bool engine_awaits_slow(const struct engine *engine);
/* Tells whether every source but the slow ones has answered or failed, or has had long enough. */
bool engine_loaded(const struct engine *engine);
