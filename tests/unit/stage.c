#include <inttypes.h>

#include "base/str.h"
#include "core/cluster/workloads.h"
#include "tests/unit/stage.h"

#define LONG_AGO_MS AGO(MINUTES(24 * 60))
#define MEMBER_NAME "etcd.rke2.cattle.io/node-name"

/* IDs that neither a signed integer nor a double can hold. */
#define FIRST_MEMBER_ID UINT64_C(0xf00000000000a001)

struct feed *
stage_feed(struct stage *stage, enum source source, const char *subject)
{
	struct feed *feed = store_open(&stage->store, source, subject);

	if (feed->state == FEED_LOADING)
		store_seen(&stage->store, feed, STAGE_NOW_MS);
	return feed;
}

void *
stage_get(struct stage *stage, enum source source, const char *subject, const char *key)
{
	return (void *)feed_get(store_feed(&stage->store, source, subject), key);
}

void
stage_delete(struct stage *stage, enum source source, const char *key)
{
	store_delete(&stage->store, stage_feed(stage, source, NULL), key);
}

void
stage_fail(struct stage *stage, enum source source, const char *subject, enum feed_state state,
           const char *why)
{
	store_fail(&stage->store, stage_feed(stage, source, subject), state, STAGE_NOW_MS, why);
}

void
stage_forbid(struct stage *stage, enum source source, const char *subject, const char *why)
{
	store_forbid(&stage->store, stage_feed(stage, source, subject), STAGE_NOW_MS, why);
}

void
stage_stale(struct stage *stage, enum source source, const char *subject)
{
	stage_feed(stage, source, subject)->seen_ms = AGO(MINUTES(2));
}

void
stage_set(struct stage *stage, struct pairs *pairs, const char *key, const char *value)
{
	pairs_set(&stage->pool, pairs, key, value);
}

void
stage_add_name(struct stage *stage, struct names *names, const char *name)
{
	names_add(&stage->pool, names, name);
}

static void *
put(struct stage *stage, enum source source, const char *subject, void *fact)
{
	store_put_take(&stage->store, stage_feed(stage, source, subject), fact);
	return fact;
}

static void
name_object(struct stage *stage, struct fact *fact, struct meta *meta, const char *key)
{
	const char *slash = strchr(key, '/');

	fact->key = key;
	meta->space = slash ? pool_strn(&stage->pool, key, (size_t)(slash - key)) : NULL;
	meta->name = slash ? slash + 1 : key;
	meta->uid = pool_printf(&stage->pool, "uid-%s", key);
	meta->created_ms = LONG_AGO_MS;
}

static const char *
machine_id_of(struct stage *stage, const char *machine)
{
	return pool_printf(&stage->pool, "%016" PRIx64, str_hash(0, machine));
}

static const char *
uuid_of(struct stage *stage, const char *machine)
{
	return pool_printf(&stage->pool, "42010203-0405-0607-0809-%.12s", machine_id_of(stage, machine));
}

struct node *
stage_add_node(struct stage *stage, const char *name, const char *machine, const char *address,
               unsigned roles)
{
	struct node *node = fact_new(struct node);

	name_object(stage, &node->fact, &node->meta, name);
	node->meta.uid = pool_printf(&stage->pool, "uid-%s", machine);
	node->machine_id = machine_id_of(stage, machine);
	node->system_uuid = uuid_of(stage, machine);
	node->provider_id = pool_printf(&stage->pool, "vsphere://%s", node->system_uuid);
	node->version = STAGE_VERSION;
	node->ready = ANSWER_YES;
	node->ready_changed_ms = LONG_AGO_MS;
	stage_add_name(stage, &node->addresses, address);
	stage_set(stage, &node->meta.labels, "kubernetes.io/hostname", name);
	if (roles & ROLE_ETCD)
		stage_set(stage, &node->meta.labels, "node-role.kubernetes.io/etcd", "true");
	if (roles & ROLE_CONTROL_PLANE)
		stage_set(stage, &node->meta.labels, "node-role.kubernetes.io/control-plane", "true");
	return put(stage, SOURCE_NODES, NULL, node);
}

static void
own(struct fact *fact, struct meta *meta, const char *kind, const struct workload *owner)
{
	fact->owner = owner->meta.uid;
	meta->owner_kind = kind;
	meta->owner_name = owner->meta.name;
}

struct workload *
stage_add_workload(struct stage *stage, const char *name, int desired)
{
	struct workload *workload = fact_new(struct workload);
	const char *key = strchr(name, '/') + 1;

	name_object(stage, &workload->fact, &workload->meta, key);
	workload->desired = workload->ready = desired;
	workload->current = true;
	if (!str_starts(name, "Deployment/"))
		return put(stage, str_starts(name, "DaemonSet/") ? SOURCE_DAEMONSETS : SOURCE_STATEFULSETS,
		           NULL, workload);

	struct workload *set = fact_new(struct workload);

	name_object(stage, &set->fact, &set->meta, pool_printf(&stage->pool, "%s-rs", key));
	own(&set->fact, &set->meta, "Deployment", workload);
	put(stage, SOURCE_REPLICASETS, NULL, set);
	return put(stage, SOURCE_DEPLOYMENTS, NULL, workload);
}

struct pod *
stage_add_pod(struct stage *stage, const char *key, const char *node, const char *workload)
{
	struct pod *pod = fact_new(struct pod);

	name_object(stage, &pod->fact, &pod->meta, key);
	pod->fact.node = node;
	pod->phase = node ? PHASE_RUNNING : PHASE_PENDING;
	pod->ready = node;
	pod->ready_changed_ms = LONG_AGO_MS;
	if (str_starts(workload, "Deployment/"))
		workload = pool_printf(&stage->pool, "ReplicaSet%s-rs", strchr(workload, '/'));
	if (workload)
		own(&pod->fact, &pod->meta, pool_strn(&stage->pool, workload, strcspn(workload, "/")),
		    workload_find(&(struct context){ .store = &stage->store }, workload));
	return put(stage, SOURCE_PODS, NULL, pod);
}

struct pod *
stage_add_job(struct stage *stage, struct pod *pod, int retries)
{
	struct batch_job *job = fact_new(struct batch_job);

	name_object(stage, &job->fact, &job->meta,
	            pool_printf(&stage->pool, "%s/%s", pod->meta.space, pod->meta.owner_name));
	job->retries = retries;
	pod->meta.owner_kind = "Job";
	put(stage, SOURCE_JOBS, NULL, job);
	return pod;
}

struct pod *
stage_unready(struct pod *pod, const char *trouble, int64_t for_ms)
{
	pod->ready = false;
	pod->trouble = trouble;
	pod->ready_changed_ms = AGO(for_ms);
	if (str_eq(trouble, "ContainerCreating"))
		pod->phase = PHASE_PENDING;
	return pod;
}

struct claim *
stage_add_claim(struct stage *stage, struct pod *pod, const char *volume)
{
	struct claim *claim = fact_new(struct claim);

	name_object(stage, &claim->fact, &claim->meta,
	            pool_printf(&stage->pool, "%s/data-%s", pod->meta.space, pod->meta.name));
	claim->phase = "Bound";
	claim->volume = volume;
	stage_add_name(stage, &pod->claims, claim->meta.name);
	return put(stage, SOURCE_CLAIMS, NULL, claim);
}

struct attachment *
stage_add_attachment(struct stage *stage, const char *volume, const char *node)
{
	struct attachment *attachment = fact_new(struct attachment);

	name_object(stage, &attachment->fact, &attachment->meta,
	            pool_printf(&stage->pool, "%s@%s", volume, node));
	attachment->fact.node = node;
	attachment->driver = STAGE_DRIVER;
	attachment->volume = volume;
	attachment->attached = true;
	return put(stage, SOURCE_ATTACHMENTS, NULL, attachment);
}

struct resource *
stage_add_resource(struct stage *stage, enum source source, const char *subject, const char *name,
                   const char *const *fields)
{
	struct resource *resource = fact_new(struct resource);

	name_object(stage, &resource->fact, &resource->meta, name);
	for (; fields && *fields; fields += 2)
		stage_set(stage, &resource->fields, fields[0], fields[1]);
	return put(stage, source, subject, resource);
}

/* A Node with all that runs on every node. */
struct node *
stage_register_node(struct stage *stage, const char *name, const char *machine, const char *address,
                    unsigned roles)
{
	struct csi_node *csi = fact_new(struct csi_node);

	name_object(stage, &csi->fact, &csi->meta, name);
	stage_add_name(stage, &csi->drivers, STAGE_DRIVER);
	put(stage, SOURCE_CSI_NODES, NULL, csi);
	stage_add_pod(stage, pool_printf(&stage->pool, "kube-system/canal-%s", name), name,
	              "DaemonSet/kube-system/canal");
	return stage_add_node(stage, name, machine, address, roles);
}

struct host *
stage_add_host(struct stage *stage, const char *id, const char *machine, const char *address, unsigned roles)
{
	struct host *host = fact_new(struct host);

	host->hostname = strchr(id, '/') + 1;
	host->os = "Ubuntu 24.04.1 LTS";
	host->kernel = "6.8.0-45-generic";
	host->machine_id = machine_id_of(stage, machine);
	host->uuid = uuid_of(stage, machine);
	host->gateway = "10.0.0.1";
	host->cpus = 4;
	host->memory_bytes = INT64_C(7800) << 20;
	host->sudo = host->has_token = true;
	host->time_synced = ANSWER_YES;
	host->cloud_init = "done";
	host->version = STAGE_VERSION;
	host->service = (struct service){ roles & ROLE_SERVER ? "rke2-server" : "rke2-agent", "active",
		                          "running", true };
	host->token_ca = "ca";
	host->cluster_ca = roles & ROLE_SERVER ? "ca" : NULL;
	stage_add_name(stage, &host->addresses, address);
	stage_add_name(stage, &host->resolvers, "10.0.0.2");
	stage_add_name(stage, &host->mounts, "/");
	return put(stage, SOURCE_HOST, id, host);
}

void
stage_add_power(struct stage *stage, const char *id, const char *machine, bool on)
{
	struct power *power = fact_new(struct power);

	power->on = on ? ANSWER_YES : ANSWER_NO;
	power->uuid = power->bios_uuid = uuid_of(stage, machine);
	power->disk_uuids = ANSWER_YES;
	power->booted = on ? "first" : NULL;
	stage_add_name(stage, &power->macs, pool_printf(&stage->pool, "mac-%s", machine));
	stage_set(stage, &power->shape, "cpus", "4");
	put(stage, SOURCE_POWER, id, power);
}

/* Gives every report a copy of its own, so that a test can make one differ. */
void
stage_publish_members(struct stage *stage)
{
	stage->raft_index += 100000;
	EACH (feed, &stage->store.feeds) {
		struct etcd_report *report =
			(*feed)->source == SOURCE_ETCD ? (struct etcd_report *)feed_one(*feed) : NULL;

		if (!report || (*feed)->state != FEED_LIVE)
			continue;
		report->raft_index = report->applied_index = stage->raft_index;
		report->members.at = NULL;
		report->members.len = 0;
		EACH (member, &stage->members)
			*list_add(&stage->pool, &report->members) = *member;
	}
}

uint64_t
stage_add_member(struct stage *stage, const char *name, const char *address, bool learner)
{
	uint64_t id =
		stage->members.len ? stage->members.at[stage->members.len - 1].id + 16 : FIRST_MEMBER_ID;

	*list_add(&stage->pool, &stage->members) = (struct member){ id, name, address, learner };
	stage_publish_members(stage);
	return id;
}

void
stage_add_report(struct stage *stage, const char *id, uint64_t member_id)
{
	struct etcd_report *report = fact_new(struct etcd_report);

	report->cluster_id = 7;
	report->member_id = member_id;
	report->leader_id = FIRST_MEMBER_ID + 16;
	report->version = "3.5.21";
	report->quorum = true;
	put(stage, SOURCE_ETCD, id, report);
	stage_publish_members(stage);
}

void
stage_member(struct stage *stage, const char *id, struct node *node, unsigned suffix)
{
	const char *name = pool_printf(&stage->pool, "%s-%08x", node->meta.name, suffix);

	stage_set(stage, &node->annotations, MEMBER_NAME, name);
	stage_add_report(stage, id, stage_add_member(stage, name, node->addresses.at[0], false));
}

void
stage_silence(struct stage *stage, const char *id)
{
	stage_fail(stage, SOURCE_ETCD, id, FEED_FAILED, "connection timed out");
}

struct stage *
stage_new(void)
{
	struct stage *stage = xcalloc(1, sizeof(*stage));
	struct api *api = fact_new(struct api);

	for (enum source source = SOURCE_API; source <= SOURCE_JOBS; source++)
		stage_feed(stage, source, NULL);
	stage_feed(stage, SOURCE_WEBHOOKS, VALIDATING_WEBHOOKS);
	stage_feed(stage, SOURCE_WEBHOOKS, MUTATING_WEBHOOKS);
	api->ready = true;
	api->version = STAGE_VERSION;
	put(stage, SOURCE_API, NULL, api);
	stage_add_workload(stage, "DaemonSet/kube-system/canal", 6);
	for (int i = 0; i < 6; i++) {
		unsigned roles = i < 3 ? ROLE_SERVER : ROLE_WORKER;
		const char *id =
			pool_printf(&stage->pool, "node/%s-%d", i < 3 ? "server" : "worker", i % 3 + 1);
		const char *name = id + strlen("node/");
		const char *address = pool_printf(&stage->pool, "10.0.0.%d%d", i / 3 + 1, i % 3 + 1);
		struct node *node = stage_register_node(stage, name, name, address, roles);

		if (roles == ROLE_SERVER) {
			stage_add_host(stage, id, name, address, roles);
			stage_member(stage, id, node, 0xa);
		}
	}
	stage_add_workload(stage, "Deployment/shop/web", 2);
	stage_add_pod(stage, "shop/web-a", "worker-1", "Deployment/shop/web");
	stage_add_pod(stage, "shop/web-b", "worker-2", "Deployment/shop/web");
	stage->window.snapshot.max_age_ms = MINUTES(60);
	run_init(&stage->run, &stage->window, &builtin_catalog);
	return stage;
}

void
stage_free(struct stage *stage)
{
	run_fini(&stage->run);
	store_fini(&stage->store);
	pool_fini(&stage->pool);
	free(stage);
}

const struct context *
stage_context(struct stage *stage)
{
	context_init(&stage->context, &stage->pool, &stage->store, &stage->window, &stage->run,
	             stage->progress ? stage->progress : &stage->run.outside, STAGE_NOW_MS);
	return &stage->context;
}

enum verdict
stage_evaluate(struct stage *stage, const struct gate *gate, const char *id)
{
	const struct context *context = stage_context(stage);

	return gate_check(gate, context, context_machine(context, target_id_parse(&stage->pool, id)),
	                  &stage->why);
}

const char *
stage_password_subject(struct stage *stage, const char *node)
{
	return pool_printf(
		&stage->window.pool,
		"/api/v1/namespaces/kube-system/secrets?fieldSelector=metadata.name%%3D%s.node-password.rke2",
		node);
}
