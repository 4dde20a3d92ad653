#include "core/cluster/rook.h"

#include "base/str.h"
#include "core/cluster/machine.h"
#include "core/cluster/workloads.h"
#include "core/facts/labels.h"

static const struct {
	const char *app;
	enum rook_part part;
} parts[] = {
	{ "rook-ceph-crashcollector", ROOK_HELPER },
	{ "rook-ceph-exporter", ROOK_HELPER },
	{ "rook-ceph-osd", ROOK_OSD },
	{ "rook-ceph-mon", ROOK_MONITOR },
};

static const char *
app_of(const struct pod *pod)
{
	return pairs_get(&pod->meta.labels, "app");
}

static const char *
host_of(const struct pod *pod)
{
	return pairs_get(&pod->scheduling.node_selector, HOSTNAME_LABEL);
}

enum rook_part
rook_part(const struct pod *pod)
{
	const char *app = host_of(pod) ? app_of(pod) : NULL;

	for (size_t i = 0; app && i < COUNT(parts); i++) {
		if (str_eq(app, parts[i].app))
			return parts[i].part;
	}
	return ROOK_NONE;
}

bool
rook_is_daemon(const struct pod *pod)
{
	return rook_part(pod) >= ROOK_OSD;
}

const char *
rook_daemon_name(const struct context *context, const struct pod *pod)
{
	const char *id = pairs_get(&pod->meta.labels, "ceph_daemon_id");

	return id ? pool_printf(context->pool, "%s.%s", rook_part(pod) == ROOK_OSD ? "osd" : "mon", id)
	          : pod->meta.name;
}

static bool
is_tied_to(const struct pod *pod, const struct node *node)
{
	return str_eq(host_of(pod), pairs_get(&node->meta.labels, HOSTNAME_LABEL));
}

/* A Node's hostname label need not be its name. */
static const struct node *
home_of(const struct context *context, const struct pod *pod)
{
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (is_tied_to(pod, node))
			return node;
	}
	return NULL;
}

/* After a takeover, the Deployments that Rook made for the old machine select the new one. */
static bool
was_made_for_predecessor(const struct context *context, const struct pod *pod, const struct node *home)
{
	const struct workload *set = pod_set(context, pod);
	const struct workload *deployment = set ? feed_get_in(context_feed(context, SOURCE_DEPLOYMENTS),
	                                                      pod->meta.space, set->meta.owner_name)
	                                        : NULL;

	return deployment && deployment->meta.created_ms < home->meta.created_ms &&
	       machine_is_new(context_machine_named(context, home->meta.name));
}

bool
rook_is_left_over(const struct context *context, const struct pod *pod)
{
	if (!rook_part(pod) || pod->ready)
		return false;

	const struct node *home = home_of(context, pod);

	return !home || was_made_for_predecessor(context, pod, home);
}

bool
rook_is_without_node(const struct context *context, const struct pod *pod)
{
	const struct node *home = rook_part(pod) && !pod->fact.node ? home_of(context, pod) : NULL;
	const struct machine *machine = home ? context_machine_named(context, home->meta.name) : NULL;

	return (machine && machine->progress && (home->cordoned || !machine_serves(machine))) ||
	       rook_is_left_over(context, pod);
}

bool
rook_has_data_on(const struct context *context, const struct pod *pod, const struct node *node)
{
	return rook_is_daemon(pod) && is_tied_to(pod, node) && !rook_is_left_over(context, pod);
}

/* Rook tries where a monitor would be scheduled with a pod that has a monitor's labels, and `mon_canary`. */
struct rook_peers
rook_peers(const struct context *context, const struct pod *daemon)
{
	struct rook_peers peers = { 0 };

	EACH_FACT (struct pod, pod, feed_in_space(context_feed(context, SOURCE_PODS), daemon->meta.space)) {
		if (!pod_is_live(pod) || !str_eq(app_of(pod), app_of(daemon)) ||
		    pairs_get(&pod->meta.labels, "mon_canary"))
			continue;

		bool elsewhere =
			!str_eq(pod->fact.node, daemon->fact.node) && !str_eq(host_of(pod), host_of(daemon));

		peers.all++;
		peers.elsewhere += elsewhere;
		peers.ready_elsewhere += elsewhere && pod_serves(context, pod);
	}
	return peers;
}

/* Rook replaces a monitor by itself once its Node is gone, but by default it removes no OSD. */
const char *
rook_follow_up(const struct context *context)
{
	struct names osds = { 0 };

	EACH_FACT (struct pod, pod, feed_all(context_feed(context, SOURCE_PODS))) {
		if (rook_part(pod) == ROOK_OSD && pod_is_live(pod) && rook_is_left_over(context, pod))
			names_add(context->pool, &osds, rook_daemon_name(context, pod));
	}
	return osds.len
	               ? pool_printf(context->pool,
	                             "once Ceph has recovered, purge %s: kubectl rook-ceph rook purge-osd ID",
	                             names_phrase(context->pool, &osds, 8))
	               : NULL;
}
