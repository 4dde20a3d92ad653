/* Pods: where one may run, what it asks for, and why it is not ready. */
#include "core/facts/labels.h"
#include "platform/kube/objects.h"

/* The arithmetic runs one resource at a time, so that only the results take room in the fact. */
struct sum {
	const char *name;
	const PodStatus *status;
	bool infeasible; /* a resize in place that will never be granted */
};

/* -1 where it is not named. */
static int64_t
find_amount(Amount *const *amounts, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (str_eq(amounts[i]->name, name))
			return MAX(object_milli(amounts[i]), 0);
	}
	return -1;
}

static int64_t
plus(int64_t a, int64_t b)
{
	return a > INT64_MAX - b ? INT64_MAX : a + b;
}

static bool
is_sidecar(const Container *container)
{
	return str_eq(container->restart_policy, "Always");
}

static int64_t
container_request(const struct sum *sum, const Container *container, ContainerStatus *const *statuses,
                  size_t count)
{
	const Resources *resources = OR_EMPTY(container->resources);
	int64_t milli = find_amount(resources->requests, resources->n_requests, sum->name);

	/* A template is not defaulted yet: its pods will request their limits. */
	if (milli < 0)
		milli = find_amount(resources->limits, resources->n_limits, sum->name);
	for (size_t i = 0; i < count; i++) {
		const ContainerStatus *status = statuses[i];

		if (status->resources && str_eq(status->name, container->name)) {
			int64_t allocated = find_amount(status->allocated, status->n_allocated, sum->name);
			int64_t actual = find_amount(status->resources->requests,
			                             status->resources->n_requests, sum->name);

			milli = MAX(sum->infeasible ? 0 : milli, MAX(allocated, actual));
		}
	}
	return MAX(milli, 0);
}

static int64_t
pod_request(const struct sum *sum, const PodSpec *spec)
{
	const PodStatus *status = sum->status;
	const Resources *whole = OR_EMPTY(spec->resources);
	int64_t running = 0, starting = 0;

	EACH_OF (container, spec, init_containers) {
		bool stays = is_sidecar(container);
		int64_t milli = plus(running, container_request(sum, container, status->init_containers,
		                                                stays ? status->n_init_containers : 0));

		starting = MAX(starting, milli);
		running = stays ? milli : running;
	}
	EACH_OF (container, spec, containers)
		running = plus(running,
		               container_request(sum, container, status->containers, status->n_containers));

	int64_t stated = find_amount(whole->requests, whole->n_requests, sum->name);
	int64_t overhead = find_amount(spec->overhead, spec->n_overhead, sum->name);

	return plus(stated >= 0 ? stated : MAX(running, starting), MAX(overhead, 0));
}

static void
add_requests(struct pool *pool, struct amounts *requests, struct sum sum, const PodSpec *spec,
             const Resources *named)
{
	for (size_t i = 0; named && i < named->n_requests + named->n_limits; i++) {
		bool known = false;

		sum.name = (i < named->n_requests ? named->requests[i] : named->limits[i - named->n_requests])
		                   ->name;
		EACH (request, requests)
			known |= str_eq(request->name, sum.name);
		if (!known && !str_empty(sum.name))
			*list_add(pool, requests) =
				(struct amount){ object_text(pool, sum.name), pod_request(&sum, spec) };
	}
}

static const Condition *
find_condition(const PodStatus *status, const char *type)
{
	static const Condition none;

	EACH_OF (condition, status, conditions) {
		if (str_eq(condition->type, type))
			return condition;
	}
	return &none;
}

static void
add_host_ports(struct pool *pool, struct scheduling *scheduling, const Container *container)
{
	EACH_OF (port, container, ports) {
		if (port->host_port)
			*list_add(pool, &scheduling->host_ports) = (struct host_port){
				object_text(pool, port->host_ip),
				object_text(pool, str_or(port->protocol, "TCP")),
				port->host_port,
			};
	}
}

static void
read_containers(struct pool *pool, struct scheduling *scheduling, const PodSpec *spec,
                const PodStatus *status)
{
	struct sum sum = {
		.status = status,
		.infeasible = str_eq(status->resize, "Infeasible") ||
		              str_eq(find_condition(status, "PodResizePending")->reason, "Infeasible"),
	};

	EACH_OF (container, spec, containers) {
		add_requests(pool, &scheduling->requests, sum, spec, container->resources);
		add_host_ports(pool, scheduling, container);
	}
	EACH_OF (container, spec, init_containers) {
		add_requests(pool, &scheduling->requests, sum, spec, container->resources);
		if (is_sidecar(container))
			add_host_ports(pool, scheduling, container);
	}
	add_requests(pool, &scheduling->requests, sum, spec, spec->resources);
	add_requests(pool, &scheduling->requests, sum, spec,
	             &(Resources){ .requests = spec->overhead, .n_requests = spec->n_overhead });
}

static struct pod_term
read_term(struct pool *pool, const PodTerm *term)
{
	return (struct pod_term){
		.pods = object_selector(pool, term->pods),
		.space_selector = object_selector(pool, term->space_selector),
		.spaces = object_names(pool, term->spaces, term->n_spaces),
		.topology_key = object_text(pool, term->topology_key),
	};
}

static struct spread
read_spread(struct pool *pool, const Spread *spread)
{
	return (struct spread){
		.pods = object_selector(pool, spread->pods),
		.match_label_keys = object_names(pool, spread->match_label_keys, spread->n_match_label_keys),
		.topology_key = object_text(pool, spread->topology_key),
		.max_skew = spread->max_skew,
		.min_domains = spread->min_domains,
		.ignores_affinity = str_eq(spread->affinity_policy, "Ignore"),
		.honours_taints = str_eq(spread->taints_policy, "Honor"),
	};
}

void
object_scheduling(struct pool *pool, struct scheduling *scheduling, const PodSpec *spec,
                  const PodStatus *status)
{
	const Affinity *affinity = OR_EMPTY(spec->affinity);
	const PodAffinity *near = OR_EMPTY(affinity->pod), *apart = OR_EMPTY(affinity->anti);

	scheduling->node_selector = object_pairs(pool, spec->node_selector, spec->n_node_selector);
	scheduling->node_terms = object_node_terms(pool, affinity->node);
	list_make(pool, &scheduling->tolerations, spec->n_tolerations);
	for (size_t i = 0; i < spec->n_tolerations; i++) {
		const Toleration *from = spec->tolerations[i];

		scheduling->tolerations.at[i] = (struct toleration){
			object_text(pool, from->key),
			object_text(pool, from->value),
			object_text(pool, from->effect),
			str_eq(from->match, "Exists"),
		};
	}
	EACH_OF (term, near, required)
		*list_add(pool, &scheduling->affinity) = read_term(pool, term);
	EACH_OF (term, apart, required)
		*list_add(pool, &scheduling->anti_affinity) = read_term(pool, term);
	EACH_OF (spread, spec, spreads) {
		if (!str_eq(spread->when_unsatisfiable, "ScheduleAnyway"))
			*list_add(pool, &scheduling->spreads) = read_spread(pool, spread);
	}
	read_containers(pool, scheduling, spec, status);
	if (!str_empty(spec->scheduler) && !str_eq(spec->scheduler, "default-scheduler"))
		scheduling->unmodelled = pool_printf(pool, "scheduler %s", spec->scheduler);
	else if (spec->n_resource_claims)
		scheduling->unmodelled = "resource claims";
	else if (spec->n_scheduling_gates)
		scheduling->unmodelled = "scheduling gates";
}

/* The first cause found is the one kept. */
static void
set_trouble(struct pod *pod, const char *trouble, const char *message)
{
	if (!pod->trouble && !str_empty(trouble)) {
		pod->trouble = object_text(&pod->fact.pool, trouble);
		pod->message = object_text(&pod->fact.pool, message);
	}
}

static void
read_container(struct pod *pod, const ContainerStatus *status, bool initial)
{
	const ContainerState *state = OR_EMPTY(status->state), *last = OR_EMPTY(status->last_state);
	const ContainerState__Ended *ended = state->ended;
	char exited[32];

	if (status->restarts > 0) {
		int64_t at_ms = object_time(OR_EMPTY(last->ended)->at);

		pod->restarts = (int)MIN((int64_t)pod->restarts + status->restarts, INT32_MAX);
		if (!ended && !initial && at_ms >= pod->restarted_ms)
			pod->crashed = object_text(&pod->fact.pool, status->name);
		pod->restarted_ms = MAX(pod->restarted_ms, at_ms);
	}
	if (pod->ready || status->ready || pod->container || (initial && ended && !ended->exit_code))
		return;
	pod->container = object_text(&pod->fact.pool, status->name);
	if (state->waiting) {
		set_trouble(pod, state->waiting->reason, state->waiting->message);
	} else if (ended) {
		str_set(exited, "exit status %d", ended->exit_code);
		set_trouble(pod, str_or(ended->reason, "Error"), str_or(ended->message, exited));
	} else if (initial && pod->phase == PHASE_PENDING) {
		set_trouble(pod, "PodInitializing", NULL);
	}
}

static void
read_status(struct pod *pod, const PodStatus *status)
{
	static const char *const phases[] = {
		[PHASE_UNKNOWN] = "Unknown",     [PHASE_PENDING] = "Pending", [PHASE_RUNNING] = "Running",
		[PHASE_SUCCEEDED] = "Succeeded", [PHASE_FAILED] = "Failed",
	};
	const Condition *ready = find_condition(status, "Ready"),
			*scheduled = find_condition(status, "PodScheduled");

	for (size_t i = 0; i < COUNT(phases); i++) {
		if (str_eq(status->phase, phases[i]))
			pod->phase = (enum phase)i;
	}
	pod->ready = str_eq(ready->status, "True");
	pod->ready_changed_ms = object_time(ready->changed);
	if (!pod->ready) {
		set_trouble(pod, status->reason, status->message);
		if (str_eq(scheduled->status, "False"))
			set_trouble(pod, scheduled->reason, scheduled->message);
	}
	EACH_OF (container, status, init_containers)
		read_container(pod, container, true);
	EACH_OF (container, status, containers)
		read_container(pod, container, false);
	pod->first_container =
		status->n_containers ? object_text(&pod->fact.pool, status->containers[0]->name) : NULL;
	if (!pod->ready)
		set_trouble(pod, pod->phase == PHASE_RUNNING ? "NotReady" : phases[pod->phase],
		            ready->message);
}

static void
add_image(struct pod *pod, const Container *container, ContainerStatus *const *statuses, size_t count)
{
	struct pool *pool = &pod->fact.pool;
	struct pod_image image = { object_text(pool, container->image),
		                   .never_pulled = str_eq(container->pull_policy, "Never") };

	for (size_t i = 0; i < count; i++) {
		if (statuses[i]->image_id && str_eq(statuses[i]->name, container->name))
			image.digest = object_text(pool, strstr(statuses[i]->image_id, "sha256:"));
	}
	*list_add(pool, &pod->images) = image;
}

/* A person who puts the label back may leave the annotation, which then means nothing. */
static void
read_release(struct pod *pod, const char *annotation)
{
	struct pool *pool = &pod->fact.pool;
	char *rest = pool_str(pool, annotation);
	const char *hash = strsep(&rest, " "), *set = strsep(&rest, " "), *uid = strsep(&rest, " ");

	if (!rest || pairs_get(&pod->meta.labels, TEMPLATE_HASH_LABEL) ||
	    (pod->fact.owner && !str_eq(pod->fact.owner, uid)))
		return;

	struct release *release = pool_alloc(pool, sizeof(*release));

	*release = (struct release){ hash, rest };
	pod->released = release;
	pod->meta.owner_kind = "ReplicaSet";
	pod->meta.owner_name = set;
	pod->fact.owner = uid;
}

static void
read_annotations(struct pod *pod, const Meta *meta)
{
	static const struct pair do_not_evict[] = {
		{ "cluster-autoscaler.kubernetes.io/safe-to-evict", "false" },
		{ "karpenter.sh/do-not-disrupt", "true" },
		{ "karpenter.sh/do-not-evict", "true" },
	};

	EACH_OF (annotation, meta, annotations) {
		pod->mirror |= str_eq(annotation->key, "kubernetes.io/config.mirror");
		if (str_eq(annotation->key, RELEASE_ANNOTATION))
			read_release(pod, annotation->value);
		for (size_t i = 0; i < COUNT(do_not_evict); i++) {
			if (str_eq(annotation->key, do_not_evict[i].key) &&
			    str_eq_nocase(annotation->value, do_not_evict[i].value))
				pod->do_not_evict = do_not_evict[i].key;
		}
	}
}

void *
object_pod(const void *message)
{
	const Pod *from = message;
	const PodSpec *spec = OR_EMPTY(from->spec);
	const PodStatus *status = OR_EMPTY(from->status);
	struct pod *pod = fact_new(struct pod);
	struct pool *pool = &pod->fact.pool;

	pod->meta = object_meta(&pod->fact, from->meta);
	pod->fact.node = object_text(pool, spec->node);
	pod->priority_class = object_text(pool, spec->priority_class);
	pod->priority = spec->priority;
	object_scheduling(pool, &pod->scheduling, spec, status);
	read_status(pod, status);
	pod->has_pull_secret = spec->n_pull_secrets;
	EACH_OF (container, spec, init_containers)
		add_image(pod, container, status->init_containers, status->n_init_containers);
	EACH_OF (container, spec, containers)
		add_image(pod, container, status->containers, status->n_containers);
	read_annotations(pod, from->meta);
	pod->runs_once = !str_eq(str_or(spec->restart_policy, "Always"), "Always");
	pod->bound_by_owner = object_manager(from->meta, "\"f:nodeName\"");
	if (pod->meta.deleting && from->meta->n_finalizers)
		pod->finalizer = object_text(pool, from->meta->finalizers[0]);
	object_pod_volumes(pod, spec);
	object_pod_times(pod, spec, status);
	return pod;
}
