/* Nodes, the pods on them, and what those take. */
#include "core/forecast/world.h"

#include "base/str.h"
#include "core/cluster/pods.h"

/* Small enough for the sum over any cluster to fit. */
#define AMOUNT_MOST (INT64_C(1) << 45)

static int
compare_key(const void *key, const void *fact)
{
	return strcmp(key, (*(struct fact *const *)fact)->key);
}

/* -1 if it is not there. */
static ptrdiff_t
index_of(const struct world *world, enum source source, const char *key)
{
	struct facts all = feed_all(context_feed(world->context, source));
	struct fact **found = key && all.len ? (struct fact **)bsearch(key, (void *)all.at, all.len,
	                                                               sizeof(*all.at), compare_key)
	                                     : NULL;

	return found ? found - all.at : -1;
}

int64_t
amounts_get(const struct amounts *amounts, const char *name)
{
	EACH (amount, amounts) {
		if (str_eq(amount->name, name))
			return amount->milli;
	}
	return -1;
}

struct site *
world_add_site(struct world *world, const struct node *node)
{
	struct site *site = &world->sites.at[world->sites.len];

	*site = (struct site){
		.node = node,
		.index = world->sites.len++,
		.cordoned = node->cordoned,
		.doubtful = node->ready != ANSWER_YES || !node->allocatable.len,
	};
	EACH (taint, &node->taints) {
		if (!str_eq(taint->effect, "PreferNoSchedule") &&
		    !str_eq(taint->key, "node.kubernetes.io/unschedulable"))
			*list_add(&world->pool, &site->taints) = *taint;
	}
	return site;
}

void
world_begin(struct world *world, const struct context *context, size_t futures)
{
	struct facts nodes = feed_all(context_feed(context, SOURCE_NODES));
	const struct feed *csi_nodes = context_feed(context, SOURCE_CSI_NODES);

	*world = (struct world){ .context = context,
		                 .resources = { { "pods" }, { "cpu" } },
		                 .resource_count = 2 };
	world->sites.at = pool_alloc(&world->pool, (nodes.len + futures) * sizeof(struct site));
	EACH_FACT (struct node, node, nodes) {
		struct site *site = world_add_site(world, node);

		site->present = true;
		site->csi = feed_get(csi_nodes, node->meta.name);
	}
}

struct site *
world_site(const struct world *world, const struct node *node)
{
	ptrdiff_t index = node ? index_of(world, SOURCE_NODES, node->meta.name) : -1;

	return index < 0 ? NULL : &world->sites.at[index];
}

struct tenant *
world_tenant(const struct world *world, const struct pod *pod)
{
	return &world->tenants.at[index_of(world, SOURCE_PODS, pod->fact.key)];
}

static struct tenant *
add_tenant(struct world *world, const struct pod *pod)
{
	struct tenant *tenant = &world->tenants.at[world->tenants.len++];

	tenant->pod = pod;
	if (pod_is_finished(pod))
		return tenant;
	world->lowest_priority = MIN(world->lowest_priority, pod->priority);
	EACH (term, &pod->placement.anti_affinity)
		*list_add(&world->pool, &world->grudges) =
			(struct grudge){ tenant, term, selector_signature(&term->pods) };
	if (pod->placement.host_ports.len)
		*list_add(&world->pool, &world->listeners) = tenant;
	return tenant;
}

static void
add_resident(struct world *world, struct stock *stock, const struct pod *pod)
{
	*list_add(&world->pool, &stock->residents) = pod;
	pod_need(world, pod, &stock->settled);
	if (pod->meta.deleting)
		pod_need(world, pod, &stock->ebbing);
}

void
world_populate(struct world *world)
{
	struct facts pods = feed_all(context_feed(world->context, SOURCE_PODS));
	struct facts budgets = feed_all(context_feed(world->context, SOURCE_BUDGETS));
	size_t count = pods.len;

	world->budget_signatures = pool_alloc(&world->pool, budgets.len * sizeof(uint64_t));
	for (size_t i = 0; i < budgets.len; i++)
		world->budget_signatures[i] =
			selector_signature(&((const struct budget *)budgets.at[i])->pods);
	EACH (site, &world->sites)
		count += site->daemons.len;
	world->tenants.at = pool_alloc(&world->pool, count * sizeof(struct tenant));
	EACH_FACT (struct pod, pod, pods) {
		struct tenant *tenant = add_tenant(world, pod);

		/* One that is Pending now competes for whatever room the window makes. */
		if (!pod->fact.node && pod_is_live(pod)) {
			struct trip *trip = trip_of(world, tenant);

			trip->displaced = trip->homeless = true;
			*list_add(&world->pool, &world->trips) = trip;
		}
	}
	EACH (site, &world->sites) {
		EACH (daemon, &site->daemons) {
			struct tenant *tenant = add_tenant(world, *daemon);

			tenant->site = site;
			tenant->imagined = true;
			add_resident(world, site_stock(world, site), *daemon);
		}
	}
}

struct stock *
site_take_stock(struct world *world, struct site *site)
{
	site->stock = pool_alloc(&world->pool, sizeof(*site->stock));
	if (site->future)
		return site->stock;
	EACH_FACT (struct pod, pod,
	           feed_on_node(context_feed(world->context, SOURCE_PODS), site->node->meta.name)) {
		if (!pod_is_finished(pod))
			add_resident(world, site->stock, pod);
	}
	return site->stock;
}

struct site *
tenant_site(const struct world *world, struct tenant *tenant)
{
	if (tenant->trip && (tenant->trip->displaced || tenant->trip->moving))
		return NULL;
	if (!tenant->site) {
		ptrdiff_t index = index_of(world, SOURCE_NODES, tenant->pod->fact.node);

		tenant->site = index < 0 ? NULL : &world->sites.at[index];
	}
	return tenant->site;
}

static int64_t
in_units(size_t resource, int64_t milli)
{
	return MIN(resource == RESOURCE_CPU ? milli : milli / 1000 + (milli % 1000 > 0), AMOUNT_MOST);
}

int64_t
site_read_limit(struct world *world, struct site *site, size_t resource)
{
	const struct resource_kind *kind = &world->resources[resource];
	struct stock *stock = site_stock(world, site);
	int64_t milli = !kind->of_driver ? amounts_get(&site->node->allocatable, kind->name)
	                : site->csi      ? amounts_get(&site->csi->limits, kind->name)
	                                 : -1;
	bool unlimited = kind->of_driver || !site->node->allocatable.len;

	stock->limit.of[resource] = milli >= 0 ? in_units(resource, milli) : unlimited ? AMOUNT_MOST : 0;
	stock->limits_read |= 1U << resource;
	return stock->limit.of[resource];
}

/* Most names are constants that the decoder shares, so that their addresses tell them apart. */
static size_t
resource_index(struct world *world, struct resource_kind kind)
{
	EACH_RESOURCE (r, world) {
		if (world->resources[r].name == kind.name && world->resources[r].of_driver == kind.of_driver)
			return r;
	}
	EACH_RESOURCE (r, world) {
		if (world->resources[r].of_driver == kind.of_driver &&
		    str_eq(world->resources[r].name, kind.name)) {
			world->resources[r] = kind;
			return r;
		}
	}
	if (world->resource_count == RESOURCES_MOST)
		return RESOURCES_MOST;
	world->resources[world->resource_count] = kind;
	return world->resource_count++;
}

static bool
add_need(struct world *world, struct load *need, struct resource_kind kind, int64_t milli)
{
	size_t r = resource_index(world, kind);

	if (r < RESOURCES_MOST)
		need->of[r] += in_units(r, milli);
	return r < RESOURCES_MOST;
}

bool
pod_need(struct world *world, const struct pod *pod, struct load *need)
{
	bool counted = true;

	need->of[RESOURCE_PODS]++;
	EACH (request, &pod->placement.requests) {
		if (request->milli > 0)
			counted &= add_need(world, need, (struct resource_kind){ request->name },
			                    request->milli);
	}
	EACH (name, &pod->claims) {
		const struct volume *volume =
			claim_volume(world->context, pod_claim(world->context, pod, *name));

		if (volume && volume->driver)
			counted &=
				add_need(world, need, (struct resource_kind){ volume->driver, true }, 1000);
	}
	return counted;
}

struct labelled {
	const char *value;
	size_t site;
};

static int
compare_labelled(const void *a, const void *b)
{
	return strcmp(((const struct labelled *)a)->value, ((const struct labelled *)b)->value);
}

const struct topology *
world_topology(struct world *world, const char *key)
{
	EACH (known, &world->topologies) {
		if ((*known)->key == key || str_eq((*known)->key, key))
			return *known;
	}

	struct topology *topology = pool_alloc(&world->pool, sizeof(*topology));
	struct labelled *sorted = pool_alloc(&world->pool, world->sites.len * sizeof(*sorted));
	size_t count = 0;

	*list_add(&world->pool, &world->topologies) = topology;
	topology->key = key;
	topology->of_site = pool_alloc(&world->pool, world->sites.len * sizeof(int));
	EACH (site, &world->sites) {
		const char *value = key ? pairs_get(&site->node->meta.labels, key) : NULL;

		topology->of_site[site->index] = key ? -1 : (int)topology->domains++;
		if (value)
			sorted[count++] = (struct labelled){ value, site->index };
	}
	qsort(sorted, count, sizeof(*sorted), compare_labelled);
	for (size_t i = 0; i < count; i++) {
		topology->domains += !i || compare_labelled(&sorted[i - 1], &sorted[i]);
		topology->of_site[sorted[i].site] = (int)topology->domains - 1;
	}
	return topology;
}
