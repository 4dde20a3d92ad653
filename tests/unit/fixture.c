#include <inttypes.h>

#include "base/str.h"
#include "core/cluster/workloads.h"
#include "tests/unit/fixture.h"

#define LONG_AGO_MS AGO(MINUTES(24 * 60))
#define MEMBER_NAME "etcd.rke2.cattle.io/node-name"

/* IDs that neither a signed integer nor a double can hold. */
#define FIRST_MEMBER_ID UINT64_C(0xf00000000000a001)

struct feed *
fixture_feed(struct fixture *fixture, enum source source, const char *subject)
{
	struct feed *feed = store_open(&fixture->store, source, subject);

	if (feed->state == FEED_LOADING)
		store_seen(&fixture->store, feed, FIXTURE_NOW_MS);
	return feed;
}

void *
fixture_get(struct fixture *fixture, enum source source, const char *subject, const char *key)
{
	return (void *)feed_get(store_feed(&fixture->store, source, subject), key);
}

void
fixture_delete(struct fixture *fixture, enum source source, const char *key)
{
	store_delete(&fixture->store, fixture_feed(fixture, source, NULL), key);
}

void
fixture_fail(struct fixture *fixture, enum source source, const char *subject, enum feed_state state,
             const char *why)
{
	store_fail(&fixture->store, fixture_feed(fixture, source, subject), state, FIXTURE_NOW_MS, why);
}

void
fixture_forbid(struct fixture *fixture, enum source source, const char *subject, const char *why)
{
	store_forbid(&fixture->store, fixture_feed(fixture, source, subject), FIXTURE_NOW_MS, why);
}

void
fixture_stale(struct fixture *fixture, enum source source, const char *subject)
{
	fixture_feed(fixture, source, subject)->seen_ms = AGO(MINUTES(2));
}

void
fixture_set(struct fixture *fixture, struct pairs *pairs, const char *key, const char *value)
{
	pairs_set(&fixture->pool, pairs, key, value);
}

void
fixture_add_name(struct fixture *fixture, struct names *names, const char *name)
{
	names_add(&fixture->pool, names, name);
}

static void *
put(struct fixture *fixture, enum source source, const char *subject, void *fact)
{
	store_put_take(&fixture->store, fixture_feed(fixture, source, subject), fact);
	return fact;
}

static void
name_object(struct fixture *fixture, struct fact *fact, struct meta *meta, const char *key)
{
	const char *slash = strchr(key, '/');

	fact->key = key;
	meta->space = slash ? pool_strn(&fixture->pool, key, (size_t)(slash - key)) : NULL;
	meta->name = slash ? slash + 1 : key;
	meta->uid = pool_printf(&fixture->pool, "uid-%s", key);
	meta->created_ms = LONG_AGO_MS;
}

static const char *
machine_id_of(struct fixture *fixture, const char *machine)
{
	return pool_printf(&fixture->pool, "%016" PRIx64, str_hash(0, machine));
}

static const char *
uuid_of(struct fixture *fixture, const char *machine)
{
	return pool_printf(&fixture->pool, "42010203-0405-0607-0809-%.12s", machine_id_of(fixture, machine));
}

struct node *
fixture_add_node(struct fixture *fixture, const char *name, const char *machine, const char *address,
                 unsigned roles)
{
	struct node *node = fact_new(struct node);

	name_object(fixture, &node->fact, &node->meta, name);
	node->meta.uid = pool_printf(&fixture->pool, "uid-%s", machine);
	node->machine_id = machine_id_of(fixture, machine);
	node->system_uuid = uuid_of(fixture, machine);
	node->provider_id = pool_printf(&fixture->pool, "vsphere://%s", node->system_uuid);
	node->version = FIXTURE_VERSION;
	node->ready = ANSWER_YES;
	node->ready_changed_ms = LONG_AGO_MS;
	fixture_add_name(fixture, &node->addresses, address);
	fixture_set(fixture, &node->meta.labels, "kubernetes.io/hostname", name);
	if (roles & ROLE_ETCD)
		fixture_set(fixture, &node->meta.labels, "node-role.kubernetes.io/etcd", "true");
	if (roles & ROLE_CONTROL_PLANE)
		fixture_set(fixture, &node->meta.labels, "node-role.kubernetes.io/control-plane", "true");
	return put(fixture, SOURCE_NODES, NULL, node);
}

static void
own(struct fact *fact, struct meta *meta, const char *kind, const struct workload *owner)
{
	fact->owner = owner->meta.uid;
	meta->owner_kind = kind;
	meta->owner_name = owner->meta.name;
}

struct workload *
fixture_add_workload(struct fixture *fixture, const char *name, int desired)
{
	struct workload *workload = fact_new(struct workload);
	const char *key = strchr(name, '/') + 1;

	name_object(fixture, &workload->fact, &workload->meta, key);
	workload->desired = workload->ready = desired;
	workload->current = true;
	if (!str_starts(name, "Deployment/"))
		return put(fixture, str_starts(name, "DaemonSet/") ? SOURCE_DAEMONSETS : SOURCE_STATEFULSETS,
		           NULL, workload);

	struct workload *set = fact_new(struct workload);

	name_object(fixture, &set->fact, &set->meta, pool_printf(&fixture->pool, "%s-rs", key));
	own(&set->fact, &set->meta, "Deployment", workload);
	put(fixture, SOURCE_REPLICASETS, NULL, set);
	return put(fixture, SOURCE_DEPLOYMENTS, NULL, workload);
}

struct pod *
fixture_add_pod(struct fixture *fixture, const char *key, const char *node, const char *workload)
{
	struct pod *pod = fact_new(struct pod);

	name_object(fixture, &pod->fact, &pod->meta, key);
	pod->fact.node = node;
	pod->phase = node ? PHASE_RUNNING : PHASE_PENDING;
	pod->ready = node;
	pod->ready_changed_ms = LONG_AGO_MS;
	if (str_starts(workload, "Deployment/"))
		workload = pool_printf(&fixture->pool, "ReplicaSet%s-rs", strchr(workload, '/'));
	if (workload)
		own(&pod->fact, &pod->meta, pool_strn(&fixture->pool, workload, strcspn(workload, "/")),
		    workload_find(&(struct context){ .store = &fixture->store }, workload));
	return put(fixture, SOURCE_PODS, NULL, pod);
}

struct pod *
fixture_add_job(struct fixture *fixture, struct pod *pod, int retries)
{
	struct batch_job *job = fact_new(struct batch_job);

	name_object(fixture, &job->fact, &job->meta,
	            pool_printf(&fixture->pool, "%s/%s", pod->meta.space, pod->meta.owner_name));
	job->retries = retries;
	pod->meta.owner_kind = "Job";
	put(fixture, SOURCE_JOBS, NULL, job);
	return pod;
}

struct pod *
fixture_unready(struct pod *pod, const char *trouble, int64_t for_ms)
{
	pod->ready = false;
	pod->trouble = trouble;
	pod->ready_changed_ms = AGO(for_ms);
	if (str_eq(trouble, "ContainerCreating"))
		pod->phase = PHASE_PENDING;
	return pod;
}

struct claim *
fixture_add_claim(struct fixture *fixture, struct pod *pod, const char *volume)
{
	struct claim *claim = fact_new(struct claim);

	name_object(fixture, &claim->fact, &claim->meta,
	            pool_printf(&fixture->pool, "%s/data-%s", pod->meta.space, pod->meta.name));
	claim->phase = "Bound";
	claim->volume = volume;
	fixture_add_name(fixture, &pod->claims, claim->meta.name);
	return put(fixture, SOURCE_CLAIMS, NULL, claim);
}

struct attachment *
fixture_add_attachment(struct fixture *fixture, const char *volume, const char *node)
{
	struct attachment *attachment = fact_new(struct attachment);

	name_object(fixture, &attachment->fact, &attachment->meta,
	            pool_printf(&fixture->pool, "%s@%s", volume, node));
	attachment->fact.node = node;
	attachment->driver = FIXTURE_DRIVER;
	attachment->volume = volume;
	attachment->attached = true;
	return put(fixture, SOURCE_ATTACHMENTS, NULL, attachment);
}

struct resource *
fixture_add_resource(struct fixture *fixture, enum source source, const char *subject, const char *name,
                     const char *const *fields)
{
	struct resource *resource = fact_new(struct resource);

	name_object(fixture, &resource->fact, &resource->meta, name);
	for (; fields && *fields; fields += 2)
		fixture_set(fixture, &resource->fields, fields[0], fields[1]);
	return put(fixture, source, subject, resource);
}

/* A Node with all that runs on every node. */
struct node *
fixture_register_node(struct fixture *fixture, const char *name, const char *machine, const char *address,
                      unsigned roles)
{
	struct csi_node *csi = fact_new(struct csi_node);

	name_object(fixture, &csi->fact, &csi->meta, name);
	fixture_add_name(fixture, &csi->drivers, FIXTURE_DRIVER);
	put(fixture, SOURCE_CSI_NODES, NULL, csi);
	fixture_add_pod(fixture, pool_printf(&fixture->pool, "kube-system/canal-%s", name), name,
	                "DaemonSet/kube-system/canal");
	return fixture_add_node(fixture, name, machine, address, roles);
}

struct host *
fixture_add_host(struct fixture *fixture, const char *id, const char *machine, const char *address,
                 unsigned roles)
{
	struct host *host = fact_new(struct host);

	host->hostname = strchr(id, '/') + 1;
	host->os = "Ubuntu 24.04.1 LTS";
	host->kernel = "6.8.0-45-generic";
	host->machine_id = machine_id_of(fixture, machine);
	host->uuid = uuid_of(fixture, machine);
	host->gateway = "10.0.0.1";
	host->cpus = 4;
	host->memory_bytes = INT64_C(7800) << 20;
	host->sudo = host->has_token = true;
	host->time_synced = ANSWER_YES;
	host->cloud_init = "done";
	host->version = FIXTURE_VERSION;
	host->service = (struct service){ roles & ROLE_SERVER ? "rke2-server" : "rke2-agent", "active",
		                          "running", true };
	host->token_ca = "ca";
	host->cluster_ca = roles & ROLE_SERVER ? "ca" : NULL;
	fixture_add_name(fixture, &host->addresses, address);
	fixture_add_name(fixture, &host->resolvers, "10.0.0.2");
	fixture_add_name(fixture, &host->mounts, "/");
	return put(fixture, SOURCE_HOST, id, host);
}

void
fixture_add_power(struct fixture *fixture, const char *id, const char *machine, bool on)
{
	struct power *power = fact_new(struct power);

	power->on = on ? ANSWER_YES : ANSWER_NO;
	power->uuid = power->bios_uuid = uuid_of(fixture, machine);
	power->disk_uuids = ANSWER_YES;
	power->booted = on ? "first" : NULL;
	fixture_add_name(fixture, &power->macs, pool_printf(&fixture->pool, "mac-%s", machine));
	fixture_set(fixture, &power->shape, "cpus", "4");
	put(fixture, SOURCE_POWER, id, power);
}

/* Gives every report a copy of its own, so that a test can make one differ. */
void
fixture_publish_members(struct fixture *fixture)
{
	fixture->raft_index += 100000;
	EACH (feed, &fixture->store.feeds) {
		struct etcd_report *report =
			(*feed)->source == SOURCE_ETCD ? (struct etcd_report *)feed_one(*feed) : NULL;

		if (!report || (*feed)->state != FEED_LIVE)
			continue;
		report->raft_index = report->applied_index = fixture->raft_index;
		report->members.at = NULL;
		report->members.len = 0;
		EACH (member, &fixture->members)
			*list_add(&fixture->pool, &report->members) = *member;
	}
}

uint64_t
fixture_add_member(struct fixture *fixture, const char *name, const char *address, bool learner)
{
	uint64_t id = fixture->members.len ? fixture->members.at[fixture->members.len - 1].id + 16
	                                   : FIRST_MEMBER_ID;

	*list_add(&fixture->pool, &fixture->members) = (struct member){ id, name, address, learner };
	fixture_publish_members(fixture);
	return id;
}

void
fixture_add_report(struct fixture *fixture, const char *id, uint64_t member_id)
{
	struct etcd_report *report = fact_new(struct etcd_report);

	report->cluster_id = 7;
	report->member_id = member_id;
	report->leader_id = FIRST_MEMBER_ID + 16;
	report->version = "3.5.21";
	report->quorum = true;
	put(fixture, SOURCE_ETCD, id, report);
	fixture_publish_members(fixture);
}

void
fixture_member(struct fixture *fixture, const char *id, struct node *node, unsigned suffix)
{
	const char *name = pool_printf(&fixture->pool, "%s-%08x", node->meta.name, suffix);

	fixture_set(fixture, &node->annotations, MEMBER_NAME, name);
	fixture_add_report(fixture, id, fixture_add_member(fixture, name, node->addresses.at[0], false));
}

void
fixture_silence(struct fixture *fixture, const char *id)
{
	fixture_fail(fixture, SOURCE_ETCD, id, FEED_FAILED, "connection timed out");
}

struct fixture *
fixture_new(void)
{
	struct fixture *fixture = xcalloc(1, sizeof(*fixture));
	struct api *api = fact_new(struct api);

	for (enum source source = SOURCE_API; source <= SOURCE_POLICIES; source++)
		fixture_feed(fixture, source, NULL);
	fixture_feed(fixture, SOURCE_ADMISSION, NULL);
	fixture_feed(fixture, SOURCE_WEBHOOKS, VALIDATING_WEBHOOKS);
	fixture_feed(fixture, SOURCE_WEBHOOKS, MUTATING_WEBHOOKS);
	api->ready = true;
	api->version = FIXTURE_VERSION;
	put(fixture, SOURCE_API, NULL, api);
	fixture_add_workload(fixture, "DaemonSet/kube-system/canal", 6);
	for (int i = 0; i < 6; i++) {
		unsigned roles = i < 3 ? ROLE_SERVER : ROLE_WORKER;
		const char *id =
			pool_printf(&fixture->pool, "node/%s-%d", i < 3 ? "server" : "worker", i % 3 + 1);
		const char *name = id + strlen("node/");
		const char *address = pool_printf(&fixture->pool, "10.0.0.%d%d", i / 3 + 1, i % 3 + 1);
		struct node *node = fixture_register_node(fixture, name, name, address, roles);

		if (roles == ROLE_SERVER) {
			fixture_add_host(fixture, id, name, address, roles);
			fixture_member(fixture, id, node, 0xa);
		}
	}
	fixture_add_workload(fixture, "Deployment/shop/web", 2);
	fixture_add_pod(fixture, "shop/web-a", "worker-1", "Deployment/shop/web");
	fixture_add_pod(fixture, "shop/web-b", "worker-2", "Deployment/shop/web");
	fixture->window.snapshot.max_age_ms = MINUTES(60);
	run_init(&fixture->run, &fixture->window, &builtin_catalog);
	return fixture;
}

void
fixture_free(struct fixture *fixture)
{
	run_fini(&fixture->run);
	store_fini(&fixture->store);
	pool_fini(&fixture->pool);
	free(fixture);
}

const struct context *
fixture_context(struct fixture *fixture)
{
	context_init(&fixture->context, &fixture->pool, &fixture->store, &fixture->window, &fixture->run,
	             fixture->progress ? fixture->progress : &fixture->run.outside, FIXTURE_NOW_MS);
	return &fixture->context;
}

enum verdict
fixture_evaluate(struct fixture *fixture, const struct gate *gate, const char *id)
{
	const struct context *context = fixture_context(fixture);

	return gate_check(gate, context, context_machine(context, target_id_parse(&fixture->pool, id)),
	                  &fixture->why);
}

const char *
fixture_password_subject(struct fixture *fixture, const char *node)
{
	return pool_printf(
		&fixture->pool,
		"/api/v1/namespaces/kube-system/secrets?fieldSelector=metadata.name%%3D%s.node-password.rke2",
		node);
}
