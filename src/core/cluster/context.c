#include "core/cluster/context.h"

#include "base/str.h"
#include "core/cluster/machine.h"

void
context_init(struct context *context, struct pool *pool, const struct store *store,
             const struct window *window, const struct run *run, const struct progress *progress,
             int64_t now_ms)
{
	struct context base = {
		.pool = pool,
		.store = store,
		.window = window,
		.run = run,
		.distro = catalog_host_distro(run->catalog, window_distro(window)),
		.progress = &run->outside,
		.now_ms = now_ms,
	};

	EACH_DISTRO (each, run->catalog) {
		if (each->variant && each->variant->is_chosen(window))
			base.variant = each->variant;
	}
	context_add_table(&base);
	context_derive(context, pool, &base, progress);
}

void
context_derive(struct context *context, struct pool *pool, const struct context *base,
               const struct progress *progress)
{
	*context = *base;
	context->pool = pool;
	context->progress = progress;
	context->replacement = progress->replacement;
	context->memo = pool_alloc(pool, sizeof(*context->memo));
	context_add_machines(context);
	etcd_cluster_init(&context->etcd, context);
}

const struct feed *
context_feed(const struct context *context, enum source source)
{
	return store_feed(context->store, source, NULL);
}

const struct feed *
gate_need(const struct context *context, enum source source, const char *subject, struct reason *why)
{
	const struct feed *feed = store_feed(context->store, source, subject);

	if (feed->seen_ms && (!why->seen_ms || feed->seen_ms < why->seen_ms))
		why->seen_ms = feed->seen_ms;
	why->slow |= source_is_slow(source);
	why->loading |= feed->state == FEED_LOADING;
	if (feed_fresh(feed, context->now_ms))
		return feed;
	if (feed->state == FEED_LOADING)
		because(why, UNKNOWN, "still reading %s", source_name(source));
	else if (feed->state == FEED_FAILED || feed->state == FEED_IMPOSTOR)
		because(why, UNKNOWN, "cannot read %s: %s", source_name(source), feed->error);
	else
		because(why, UNKNOWN, "no news of %s for %s", source_name(source),
		        units_duration(context->now_ms - feed->seen_ms).text);
	return NULL;
}

bool
gate_need_all(const struct context *context, uint64_t sources, struct reason *why)
{
	for (enum source source = 0; source < SOURCE_COUNT; source++) {
		if (sources & UINT64_C(1) << source && !gate_need(context, source, NULL, why))
			return false;
	}
	return true;
}

int64_t
context_timeout_ms(const struct context *context, const char *name, int64_t default_ms)
{
	int64_t ms = default_ms;

	EACH (timeout, &context->window->timeouts) {
		if (str_eq(timeout->name, name))
			ms = timeout->ms;
	}
	EACH (override, &context->run->overrides) {
		if (override->during == context->progress && str_eq(override->name, name))
			ms += override->extra_ms;
	}
	return ms;
}

bool
context_waives(const struct context *context, const char *gate, const struct machine *machine)
{
	return context_waives_since(context, gate, machine, 0);
}

bool
context_waives_since(const struct context *context, const char *gate, const struct machine *machine,
                     uint64_t effect_id)
{
	EACH (override, &context->run->overrides) {
		if (override->type == RECORD_WAIVE && override->during == context->progress &&
		    override->after_id >= effect_id && str_eq(override->name, gate) &&
		    target_id_equals(override->target_id, machine_target_id(machine)))
			return true;
	}
	return false;
}

unsigned
node_roles(const struct context *context, const struct node *node)
{
	return catalog_node_roles(context->run->catalog, node);
}

/* After a takeover, the old Node's CSINode lingers under the same name until it is collected. */
struct names
node_csi_drivers(const struct context *context, const struct node *node)
{
	const struct csi_node *csi =
		node ? feed_get(context_feed(context, SOURCE_CSI_NODES), node->meta.name) : NULL;

	return csi && (!csi->fact.owner || str_eq(csi->fact.owner, node->meta.uid)) ? csi->drivers
	                                                                            : (struct names){ 0 };
}

/* A cordon under the bare name is from an action without a window, or from a journal older than the name. */
bool
cordon_is_anothers(const struct context *context, const struct node *node)
{
	return node->cordoned && node->cordoned_by && !str_eq(node->cordoned_by, "pitwall") &&
	       !str_eq(node->cordoned_by, window_field_manager(context->window, context->pool));
}

struct pairs
command_environment(const struct context *context, const struct machine *machine)
{
	const struct {
		const char *prefix;
		const struct machine *machine;
	} sides[] = { { "PITWALL_OLD", context->old },
		      { "PITWALL_NEW", context->successor },
		      { "PITWALL_NODE", machine } };
	struct pairs environment = { 0 };

	pairs_add(context->pool, &environment, "PITWALL_WINDOW", context->window->name);
	for (size_t i = 0; i < COUNT(sides); i++) {
		if (!sides[i].machine)
			continue;
		pairs_add(context->pool, &environment, sides[i].prefix, sides[i].machine->target.name);
		pairs_add(context->pool, &environment, pool_printf(context->pool, "%s_IP", sides[i].prefix),
		          sides[i].machine->target.address);
	}
	return environment;
}
