/*
 * A platform turns wants into facts and sends effects. It owns polling, login and reconnection, and
 * never sequences changes.
 */
#pragma once

#include <uv.h>

#include "base/err.h"
#include "core/spec/subscription.h"

/* Outlives every platform. No callback may be made from inside `subscribe` or `send`. */
struct platform_env {
	uv_loop_t *loop;
	struct store *store; /* the engine notices writes by itself */
	const struct window *window;
	const struct kubeconfig *kubeconfig;
	const char *state_directory; /* this cluster's; may not exist yet */
	void *engine;
	/* Milliseconds since 1970, but immune to a stepped clock. */
	int64_t (*now_ms)(void *engine);
	/* Exactly once for each effect sent, also when closing. */
	void (*outcome)(void *engine, uint64_t effect_id, enum outcome outcome, const char *text);
	/* A line for the event log: a failover, a fallback to the system's ssh. */
	void (*notice)(void *engine, const char *text);
};

/* The first member of whatever a platform keeps for one want. */
struct source_reader {
	/* The want's target, values or since_ms changed. A later since_ms asks for a read at once. */
	void (*update)(struct source_reader *reader, const struct subscription *subscription);
	/* Frees it, now or later. Its feed must not be touched again. */
	void (*cancel)(struct source_reader *reader);
};

/* Wants and effects are borrowed for the call. */
struct platform {
	/* Starts nothing remote. */
	void *(*open)(const struct platform_env *env);
	/* NULL if the want is another platform's. */
	struct source_reader *(*subscribe)(void *self, const struct subscription *subscription,
	                                   struct feed *feed);
	/* False if the effect is another platform's. NULL where it only reads. */
	bool (*send)(void *self, const struct effect *effect);
	/* After every subscription is cancelled. Frees it once the loop has run dry, which must be prompt. */
	void (*close)(void *self);
};

extern const struct platform platform_kube;  /* the Kubernetes API, and the Lease */
extern const struct platform platform_rke2;  /* hosts and their etcd members, over SSH */
extern const struct platform platform_talos; /* the same in a window on Talos, and the talconfig */
extern const struct platform platform_power;
extern const struct platform platform_site;
extern const struct platform platform_terraform;
extern const struct platform platform_rancher;
extern const struct platform platform_probes, platform_netbox, platform_webhook;
