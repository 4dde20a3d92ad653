/*
 * These run the simulator under a window that the test writes, and script what the simulator does not model:
 * the canary's Jobs, a Talos certificate and the probe of an address. The program needs $(scripted_ldflags).
 */
#pragma once

#include "config/config.h"
#include "core/gates/resources.h"
#include "tests/unit/sim/expect.h"

#define OLD(name, more) "old: {name: " name ", vm: /dc/vm/" name more "}"
#define NEW(name, host, more) "new: {name: " name ", vm: /dc/vm/new-" name ", ip: 192.0.2." host more "}"
#define ONE(runbook, machines) "replacements: [{runbook: " runbook ", " machines "}]\n"
#define PAIR OLD("worker-1", "") ", " NEW("worker-3", "23", "")
#define WORKER ONE("rke2-worker", PAIR)
#define TAKEOVER ONE("rke2-takeover", OLD("worker-1", "") ", " NEW("worker-1", "21", ""))
#define DEAD_SERVER ONE("rke2-server", OLD("server-1", ", dead: true") ", " NEW("server-7", "17", ""))
#define TALOS(runbook, machines) "talos: {talconfig: /dev/null}\n" ONE(runbook, machines)
#define PIN "0123456789012345678901234567890123456789012="
#define RUNBOOK "summary: Ours.\nplatform: rke2\nstop-on: [api-ready]\nsteps:\n"
#define JOIN "- {do: power-on, node: new}\n- {do: join, node: new}\n"
#define LEAVE "- {do: cordon, node: old}\n- {do: drain, node: old}\n"

struct site {
	const char *dead_network; /* The canary fails on this node, or with "" on every node. */
	const char *refusal;      /* Every Job is refused with these words. */
	const char *fingerprint, *applied_to;
	void (*amend)(const struct subscription *subscription, struct source_answer *answer);
	bool has_dns, no_image, filtered, no_route;
	struct fake_job {
		char key[48];
		struct pairs values;
		bool exists;
	} jobs[32];
	size_t job_count;
	struct pool pool;
};

extern struct site site;
extern struct window window; /* `begin` has loaded this window. */

void load(struct window *into, const char *text);
/* Three servers and two workers, under this window. `steps` are those of the runbook ./own.yaml. */
struct sim *begin(const char *text, const char *steps);
/* Returns the latest record of this type about this action. There must be one. */
const struct record *recorded(const struct sim *sim, enum record_type type, const char *action);
/* All that the next step's dialog says. */
const char *dialog(struct sim *sim);
int scripted_set_up(void **state);
int scripted_tear_down(void **state);
