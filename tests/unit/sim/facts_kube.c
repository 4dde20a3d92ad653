/* The cluster's Kubernetes objects, as a watch would deliver them. */
#include "core/facts/labels.h"
#include "tests/unit/sim/cluster.h"

/* Every object here begins as a pod does. */
static void *
add_object(struct source_answer *answer, size_t size, const char *space, const char *name)
{
	struct pod *object = fact_alloc(size);
	struct pool *pool = &object->fact.pool;

	object->meta.space = space;
	object->meta.name = pool_str(pool, name);
	object->fact.key = space ? pool_printf(pool, "%s/%s", space, name) : object->meta.name;
	*vec_add(&answer->facts) = &object->fact;
	return object;
}

static void
add_taint(struct node *node, bool present, const char *key, const char *effect)
{
	if (present)
		*list_add(&node->fact.pool, &node->taints) = (struct taint){ key, "", effect };
}

static void
list_node(const struct fake_cluster *cluster, int m, struct source_answer *answer)
{
	const struct fake_machine *machine = &cluster->machines[m];
	const struct fake_node *fake = &cluster->nodes[m];
	struct node *node = add_object(answer, sizeof(*node), NULL, machine->name);
	struct pool *pool = &node->fact.pool;

	node->meta.uid = pool_printf(pool, "node-%d", fake->uid);
	node->meta.deleting = fake->deleting;
	node->machine_id = pool_printf(pool, "machine-%d", m);
	node->system_uuid = pool_printf(pool, "bios-%d", m);
	node->boot_id = pool_printf(pool, "boot-%d-%d", m, fake->boot);
	node->version = "v1.33.4+rke2r1";
	node->kernel = fake->patched ? "6.8.0-51-generic" : "6.8.0-45-generic";
	node->ready = fake->ready;
	node->ready_changed_ms = fake->ready_ms;
	node->cordoned = fake->cordon;
	names_add(pool, &node->addresses, machine->address);
	*list_add(pool, &node->allocatable) = (struct amount){ "pods", 110000 };
	node->os = cluster->talos ? "Talos (v1.12.6)" : NULL;
	if (machine->roles & ROLE_ETCD && !cluster->talos) {
		pairs_add(pool, &node->meta.labels, "node-role.kubernetes.io/etcd", "true");
		pairs_add(pool, &node->annotations, "etcd.rke2.cattle.io/node-name",
		          pool_printf(pool, "%s-%08x", machine->name, m));
	}
	if (machine->roles & ROLE_CONTROL_PLANE)
		pairs_add(pool, &node->meta.labels, "node-role.kubernetes.io/control-plane", "true");
	if (machine->has_agent)
		rancher_label_node(cluster, m, node);
	pairs_add(pool, &node->meta.labels, "kubernetes.io/hostname", machine->name);
	if (fake->excluded)
		pairs_add(pool, &node->meta.labels, EXCLUDE_LABEL, "true");
	if (fake->labelled)
		pairs_add(pool, &node->meta.labels, "pool", "blue");
	add_taint(node, fake->tainted, "spare", "PreferNoSchedule");
	add_taint(node, fake->retiring, TAINT_RETIRING, "PreferNoSchedule");
	add_taint(node, fake->out_of_service, TAINT_OUT_OF_SERVICE, "NoExecute");
}

static void
list_csi_node(const struct fake_cluster *cluster, int m, struct source_answer *answer)
{
	struct csi_node *csi = add_object(answer, sizeof(*csi), NULL, cluster->machines[m].name);

	if (cluster->nodes[m].csi)
		names_add(&csi->fact.pool, &csi->drivers, "csi.example.com");
}

static const char *
trouble_of(const struct fake_pod *pod)
{
	if (pod->ready)
		return NULL;
	if (pod->running)
		return "CrashLoopBackOff";
	return pod->at == NOWHERE ? "Unschedulable"
	       : pod->pull_fails  ? "ImagePullBackOff"
	                          : "ContainerCreating";
}

static void
list_pod(const struct fake_cluster *cluster, const struct fake_pod *fake, struct source_answer *answer)
{
	static const struct release release = { "5d9c", "tonight" };
	const struct app_info *app = &apps[fake->app];
	struct pod *pod = add_object(answer, sizeof(*pod), app->space, fake->name);
	struct pool *pool = &pod->fact.pool;

	pod->meta.uid = pool_printf(pool, "pod-%d", fake->uid);
	pod->meta.owner_kind = app->kind;
	pod->meta.owner_name = pod->fact.owner = app->kind ? app->name : NULL;
	pod->meta.created_ms = fake->created_ms;
	pod->meta.deleting = fake->deleting;
	pod->fact.node = fake->at == NOWHERE ? NULL : pool_str(pool, cluster->machines[fake->at].name);
	pod->phase = fake->running ? PHASE_RUNNING : PHASE_PENDING;
	pod->ready = fake->ready;
	pod->ready_changed_ms = fake->changed_ms;
	pod->trouble = trouble_of(fake);
	pod->runs_once = fake->app == APP_MIGRATE;
	pod->do_not_evict = fake->app == APP_TRAINER ? "karpenter.sh/do-not-disrupt" : NULL;
	pod->empty_dir = fake->app == APP_SCRATCH || cluster->apps[fake->app].empty_dir;
	pairs_add(pool, &pod->meta.labels, "app", app->name);
	if (fake->released)
		pod->released = &release;
	else if (app->max_surge)
		pairs_add(pool, &pod->meta.labels, TEMPLATE_HASH_LABEL, release.hash);
	if (app->storage)
		names_add(pool, &pod->claims, app->name);
	if (app->tolerates)
		list_add(pool, &pod->scheduling.tolerations)->exists = true;
}

static void
list_workloads(const struct fake_cluster *cluster, const char *kind, struct source_answer *answer)
{
	EACH_APP (app, cluster) {
		if (!str_eq(apps[app].kind, kind))
			continue;

		struct workload *set = add_object(answer, sizeof(*set), apps[app].space, apps[app].name);

		set->meta.uid = apps[app].name;
		set->ready = pods_ready(cluster, app);
		set->desired = app == APP_CNI ? set->ready : apps[app].replicas;
		set->current = true;
		if (!apps[app].max_surge)
			continue;
		set->meta.owner_kind = "Deployment";
		set->meta.owner_name = apps[app].name;
		set->fact.owner = pool_printf(&set->fact.pool, "deployment-%s", apps[app].name);
	}
}

static void
select_app(struct pool *pool, struct selector *selector, enum app app)
{
	struct requirement *requirement = list_add(pool, selector);

	requirement->key = "app";
	names_add(pool, &requirement->values, apps[app].name);
	selector->given = true;
}

static void
list_slice(const struct fake_cluster *cluster, enum app app, struct source_answer *answer)
{
	struct endpoint_slice *slice = ADD_FACT(answer, struct endpoint_slice);
	struct pool *pool = &slice->fact.pool;

	slice->fact.key = slice->fact.owner = pool_printf(pool, "%s/%s", apps[app].space, apps[app].name);
	EACH_POD (pod, cluster) {
		if (pod->app == app && pod->ready && !pod->deleting)
			*list_add(pool, &slice->ready) = str_hash(0, pool_printf(pool, "pod-%d", pod->uid));
	}
}

static void
list_deployment(const struct fake_cluster *cluster, enum app app, enum source source,
                struct source_answer *answer)
{
	if (source == SOURCE_DEPLOYMENTS) {
		struct workload *deployment =
			add_object(answer, sizeof(*deployment), apps[app].space, apps[app].name);

		deployment->meta.uid = pool_printf(&deployment->fact.pool, "deployment-%s", apps[app].name);
		deployment->desired = apps[app].replicas;
		deployment->max_surge = apps[app].max_surge;
		deployment->current = true;
	} else if (source == SOURCE_SERVICES) {
		struct kube_service *service =
			add_object(answer, sizeof(*service), apps[app].space, apps[app].name);

		select_app(&service->fact.pool, &service->pods, app);
	} else if (source == SOURCE_SLICES) {
		list_slice(cluster, app, answer);
	}
}

static void
list_job(struct source_answer *answer)
{
	struct batch_job *job =
		add_object(answer, sizeof(*job), apps[APP_MIGRATE].space, apps[APP_MIGRATE].name);

	job->meta.uid = apps[APP_MIGRATE].name;
}

static void
list_budget(const struct fake_cluster *cluster, enum app app, int needs, struct source_answer *answer)
{
	struct budget *budget = add_object(answer, sizeof(*budget), apps[app].space, apps[app].name);
	struct pool *pool = &budget->fact.pool;

	select_app(pool, &budget->pods, app);
	budget->current = true;
	budget->min_available = pool_printf(pool, "%d", needs);
	budget->expected = apps[app].replicas;
	budget->healthy = pods_ready(cluster, app);
	budget->desired_healthy = needs;
	budget->allowed = MAX(budget->healthy - budget->desired_healthy, 0);
	budget->revision =
		pool_printf(pool, "%llx", (unsigned long long)facts_version(cluster, SOURCE_BUDGETS));
}

static void
list_volume(const struct fake_cluster *cluster, enum app app, struct source_answer *answer)
{
	struct volume *volume = add_object(answer, sizeof(*volume), NULL, apps[app].name);
	struct pool *pool = &volume->fact.pool;

	volume->meta.uid = volume->claim = pool_printf(pool, "%s/%s", apps[app].space, apps[app].name);
	volume->local = apps[app].storage == STORAGE_LOCAL;
	if (!volume->local) {
		volume->driver = "csi.example.com";
		return;
	}

	struct selector *term = list_add(pool, &volume->node_terms);
	struct requirement *hostname = list_add(pool, term);

	term->given = true;
	hostname->key = "kubernetes.io/hostname";
	names_add(pool, &hostname->values, cluster->machines[cluster->apps[app].home].name);
}

/* A volume has the name of its claim. */
static void
list_storage(const struct fake_cluster *cluster, enum app app, enum source source,
             struct source_answer *answer)
{
	const struct fake_app *state = &cluster->apps[app];

	if (source == SOURCE_CLAIMS) {
		struct claim *claim = add_object(answer, sizeof(*claim), apps[app].space, apps[app].name);

		claim->meta.uid = claim->volume = apps[app].name;
		claim->phase = "Bound";
	} else if (source == SOURCE_VOLUMES) {
		list_volume(cluster, app, answer);
	} else if (source == SOURCE_ATTACHMENTS && state->volume_at != NOWHERE) {
		const char *node = cluster->machines[state->volume_at].name;
		char name[40];

		str_set(name, "%s-%s", apps[app].name, node);

		struct attachment *attachment = add_object(answer, sizeof(*attachment), NULL, name);

		attachment->fact.node = pool_str(&attachment->fact.pool, node);
		attachment->driver = "csi.example.com";
		attachment->volume = apps[app].name;
		attachment->attached = state->attached;
	}
}

void
facts_list(const struct fake_cluster *cluster, enum source source, struct source_answer *answer)
{
	static const char *const kinds[SOURCE_COUNT] = {
		[SOURCE_REPLICASETS] = "ReplicaSet",
		[SOURCE_STATEFULSETS] = "StatefulSet",
		[SOURCE_DAEMONSETS] = "DaemonSet",
	};

	EACH_MACHINE (m, cluster) {
		if (cluster->nodes[m].uid && (source == SOURCE_NODES || source == SOURCE_CSI_NODES))
			(source == SOURCE_NODES ? list_node : list_csi_node)(cluster, m, answer);
	}
	for (size_t i = 0; source == SOURCE_PODS && i < MOST_PODS; i++) {
		if (cluster->pods[i].uid)
			list_pod(cluster, &cluster->pods[i], answer);
	}
	if (source == SOURCE_BUDGETS)
		list_budget(cluster, APP_WEB, cluster->web_needs, answer);
	if (source == SOURCE_BUDGETS && cluster->apps[APP_SOLO].deployed)
		list_budget(cluster, APP_SOLO, 1, answer);
	if (source == SOURCE_JOBS && cluster->apps[APP_MIGRATE].deployed)
		list_job(answer);
	list_workloads(cluster, kinds[source], answer);
	EACH_APP (app, cluster) {
		if (apps[app].storage)
			list_storage(cluster, app, source, answer);
		if (apps[app].max_surge)
			list_deployment(cluster, app, source, answer);
	}
}

static uint64_t
mix(uint64_t hash, int64_t value)
{
	return (hash ^ (uint64_t)value) * UINT64_C(0x100000001b3);
}

uint64_t
facts_version(const struct fake_cluster *cluster, enum source source)
{
	uint64_t hash = mix(1, source == SOURCE_BUDGETS ? cluster->web_needs : 0);

	EACH_APP (app, cluster) {
		hash = mix(hash, app);
		if (source == SOURCE_ATTACHMENTS)
			hash = mix(mix(hash, cluster->apps[app].volume_at), cluster->apps[app].attached);
	}
	if (source == SOURCE_NODES || source == SOURCE_CSI_NODES) {
		EACH_MACHINE (m, cluster) {
			const struct fake_node *node = &cluster->nodes[m];
			int marks = node->deleting | node->csi << 1 | node->out_of_service << 2 |
			            node->retiring << 3 | node->labelled << 4 | node->tainted << 5 |
			            node->excluded << 6;

			hash = mix(mix(mix(hash, node->uid), node->boot), node->ready_ms);
			hash = mix(mix(hash, node->cordon), marks);
		}
	} else if (source < SOURCE_CSI_NODES || source == SOURCE_SLICES) {
		for (const struct fake_pod *pod = cluster->pods; pod < cluster->pods + MOST_PODS; pod++) {
			if (pod->uid &&
			    (source != SOURCE_BUDGETS || pod->app == APP_WEB || pod->app == APP_SOLO))
				hash = mix(mix(mix(mix(hash, pod->uid), pod->at), pod->changed_ms),
				           pod->running | pod->ready << 1 | pod->deleting << 2 |
				                   pod->pull_fails << 3 | pod->released << 4);
		}
	}
	return hash;
}
