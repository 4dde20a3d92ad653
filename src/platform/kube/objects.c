/* The parts that objects have in common, and every kind but the pod. */
#include "platform/kube/objects.h"

#include "base/units.h"

const char *
object_text(struct pool *pool, const char *text)
{
	static const char *const common[] = {
		"DaemonSet",
		"NoExecute",
		"NoSchedule",
		"ReplicaSet",
		"app",
		"app.kubernetes.io/component",
		"app.kubernetes.io/instance",
		"app.kubernetes.io/managed-by",
		"app.kubernetes.io/name",
		"app.kubernetes.io/version",
		"controller-revision-hash",
		"cpu",
		"kubernetes.io/hostname",
		"kubernetes.io/os",
		"memory",
		"node.kubernetes.io/not-ready",
		"node.kubernetes.io/unreachable",
		"pod-template-hash",
	};

	if (!text || !*text)
		return NULL;
	for (size_t i = 0; i < COUNT(common); i++) {
		if (*text == *common[i] && strcmp(text, common[i]) == 0)
			return common[i];
	}
	return pool_str(pool, text);
}

/* For text that the core may take for granted. */
static const char *
text_or_empty(struct pool *pool, const char *text)
{
	return str_or(object_text(pool, text), "");
}

int64_t
object_time(const Time *time)
{
	return time && time->seconds > 0 && time->seconds < INT64_MAX / 2000
	               ? SECONDS(time->seconds) + time->nanos / 1000000
	               : 0;
}

int64_t
object_milli(const Amount *amount)
{
	int64_t milli;

	return units_parse_quantity(str_or(OR_EMPTY(amount->quantity)->text, ""), &milli) ? milli : 0;
}

struct names
object_names(struct pool *pool, char *const *texts, size_t count)
{
	struct names names;

	list_make(pool, &names, count);
	for (size_t i = 0; i < count; i++)
		names.at[i] = text_or_empty(pool, texts[i]);
	return names;
}

struct pairs
object_pairs(struct pool *pool, Label *const *labels, size_t count)
{
	struct pairs pairs;

	list_make(pool, &pairs, count);
	for (size_t i = 0; i < count; i++)
		pairs.at[i] = (struct pair){ text_or_empty(pool, labels[i]->key),
			                     text_or_empty(pool, labels[i]->value) };
	return pairs;
}

static void
add_requirement(struct pool *pool, struct selector *selector, const Requirement *from, bool on_name)
{
	static const char *const matches[] = {
		[MATCH_IN] = "In",         [MATCH_NOT_IN] = "NotIn",
		[MATCH_EXISTS] = "Exists", [MATCH_ABSENT] = "DoesNotExist",
		[MATCH_GREATER] = "Gt",    [MATCH_LESS] = "Lt",
	};
	struct requirement *requirement = list_add(pool, selector);

	/* An operator that we do not know stays "in" no values, and so matches nothing. */
	*requirement = (struct requirement){ text_or_empty(pool, from->key), MATCH_IN, on_name };
	for (size_t i = 0; i < COUNT(matches); i++) {
		if (str_eq(from->match, matches[i])) {
			requirement->match = (enum match)i;
			requirement->values = object_names(pool, from->values, from->n_values);
		}
	}
}

struct selector
object_selector(struct pool *pool, const Selector *from)
{
	struct selector selector = { .given = from };

	if (!from)
		return selector;
	EACH_OF (label, from, labels) {
		Requirement in = { .key = label->key, .match = "In", .n_values = 1, .values = &label->value };

		add_requirement(pool, &selector, &in, false);
	}
	EACH_OF (expression, from, expressions)
		add_requirement(pool, &selector, expression, false);
	return selector;
}

struct terms
object_node_terms(struct pool *pool, const NodeAffinity *affinity)
{
	struct terms terms = { 0 };

	if (!affinity || !affinity->required)
		return terms;
	EACH_OF (from, affinity->required, terms) {
		struct selector *term = list_add(pool, &terms);

		EACH_OF (expression, from, expressions)
			add_requirement(pool, term, expression, false);
		EACH_OF (field, from, fields)
			add_requirement(pool, term, field, true);
		term->given = term->len; /* unlike a label selector, an empty term matches nothing */
	}
	return terms;
}

static const char *
qualified(struct pool *pool, const char *space, const char *name)
{
	return str_empty(space) ? text_or_empty(pool, name)
	                        : pool_printf(pool, "%s/%s", space, str_or(name, ""));
}

/* Another group's DaemonSet or StatefulSet is not Kubernetes' own, and must not pass for it. */
static const char *
owner_kind(struct pool *pool, const Owner *owner)
{
	const char *kind = str_or(owner->kind, ""), *group = str_or(owner->api_version, "apps");
	int len = (int)strcspn(group, "/");

	if (str_eq(group, "apps") || str_starts(group, "apps/") ||
	    !(str_ends(kind, "Set") || str_eq(kind, "Deployment")))
		return object_text(pool, kind);
	return pool_printf(pool, "%s.%.*s", kind, len, group);
}

struct meta
object_meta(struct fact *fact, const Meta *from)
{
	struct pool *pool = &fact->pool;
	struct meta meta = {
		.space = object_text(pool, from->space),
		.uid = object_text(pool, from->uid),
		.labels = object_pairs(pool, from->labels, from->n_labels),
		.created_ms = object_time(from->created),
		.deleting = from->deleted,
	};

	fact->key = qualified(pool, from->space, from->name);
	meta.name = fact->key + (meta.space ? strlen(meta.space) + 1 : 0);
	EACH_OF (owner, from, owners) {
		if (owner->controller) {
			fact->owner = object_text(pool, owner->uid);
			meta.owner_kind = owner_kind(pool, owner);
			meta.owner_name = object_text(pool, owner->name);
		}
	}
	return meta;
}

const char *
object_manager(const Meta *meta, const char *field)
{
	EACH_OF (entry, meta, managed) {
		const Raw *fields = entry->fields;

		if (fields && fields->raw.len &&
		    memmem(fields->raw.data, fields->raw.len, field, strlen(field)))
			return str_or(entry->manager, "");
	}
	return NULL;
}

static void
read_conditions(struct node *node, const Node__Status *status)
{
	struct pool *pool = &node->fact.pool;

	EACH_OF (condition, status, conditions) {
		const char *type = str_or(condition->type, "");
		bool holds = str_eq(condition->status, "True");

		if (str_eq(type, "Ready")) {
			node->ready = holds                                ? ANSWER_YES
			              : str_eq(condition->status, "False") ? ANSWER_NO
			                                                   : ANSWER_UNKNOWN;
			node->ready_changed_ms = object_time(condition->changed);
			node->ready_message =
				object_text(pool, str_or(condition->message, condition->reason));
		} else if (holds && (str_ends(type, "Pressure") || str_eq(type, "NetworkUnavailable") ||
		                     str_eq(type, "KernelDeadlock") || str_eq(type, "ReadonlyFilesystem"))) {
			names_add(pool, &node->pressures, type);
		}
	}
}

static void
add_addresses(struct node *node, const Node__Status *status, const char *type)
{
	EACH_OF (address, status, addresses) {
		if (str_eq(address->key, type) && !str_empty(address->value))
			names_add(&node->fact.pool, &node->addresses, address->value);
	}
}

void *
object_node(const void *message)
{
	const Node *from = message;
	const Node__Spec *spec = OR_EMPTY(from->spec);
	const Node__Status *status = OR_EMPTY(from->status);
	const NodeInfo *info = OR_EMPTY(status->info);
	struct node *node = fact_new(struct node);
	struct pool *pool = &node->fact.pool;

	node->meta = object_meta(&node->fact, from->meta);
	node->annotations = object_pairs(pool, from->meta->annotations, from->meta->n_annotations);
	EACH_OF (taint, spec, taints)
		*list_add(pool, &node->taints) =
			(struct taint){ text_or_empty(pool, taint->key), object_text(pool, taint->value),
			                text_or_empty(pool, taint->effect) };
	EACH_OF (amount, status, capacity)
		*list_add(pool, &node->capacity) =
			(struct amount){ text_or_empty(pool, amount->name), object_milli(amount) };
	EACH_OF (amount, status, allocatable)
		*list_add(pool, &node->allocatable) =
			(struct amount){ text_or_empty(pool, amount->name), object_milli(amount) };
	read_conditions(node, status);
	add_addresses(node, status, "InternalIP");
	add_addresses(node, status, "ExternalIP");
	node->cordoned = spec->unschedulable;
	node->cordoned_by = object_text(pool, object_manager(from->meta, "\"f:unschedulable\""));
	node->provider_id = object_text(pool, spec->provider_id);
	node->version = object_text(pool, info->kubelet);
	node->os = object_text(pool, info->os);
	node->kernel = object_text(pool, info->kernel);
	node->machine_id = object_text(pool, info->machine_id);
	node->system_uuid = object_text(pool, info->system_uuid);
	node->boot_id = object_text(pool, info->boot_id);
	return node;
}

static struct workload *
workload_new(const Meta *meta, int desired, int ready, int64_t observed)
{
	struct workload *workload = fact_new(struct workload);

	workload->meta = object_meta(&workload->fact, meta);
	workload->desired = desired;
	workload->ready = ready;
	workload->current = observed >= meta->generation;
	return workload;
}

static int
excess(int count, int part)
{
	return part >= 0 && count > part ? count - part : 0;
}

static const char *
number_or_share(struct pool *pool, const IntOrString *value)
{
	if (!value)
		return NULL;
	return value->is_text ? object_text(pool, value->text) : pool_printf(pool, "%d", value->number);
}

void *
object_deployment(const void *message)
{
	const Deployment *from = message;
	const Deployment__Status *status = OR_EMPTY(from->status);
	const Deployment__Spec *spec = OR_EMPTY(from->spec);
	struct workload *workload = workload_new(from->meta, spec->replicas, status->ready, status->observed);

	workload->outdated = excess(status->pods, status->updated);
	workload->paused = spec->paused;
	workload->min_ready_ms = SECONDS(spec->min_ready);
	if (spec->strategy && spec->strategy->rolling)
		workload->max_surge =
			number_or_share(&workload->fact.pool, spec->strategy->rolling->max_surge);
	return workload;
}

static struct workload *
set_new(const Meta *meta, const Replicas *spec, int ready, int64_t observed)
{
	struct workload *set = workload_new(meta, spec->replicas, ready, observed);

	if (spec->pod && spec->pod->spec) {
		set->pinned_to = object_text(&set->fact.pool, spec->pod->spec->node);
		set->gated = spec->pod->spec->n_scheduling_gates;
	}
	return set;
}

void *
object_replica_set(const void *message)
{
	const ReplicaSet *from = message;
	const ReplicaSet__Status *status = OR_EMPTY(from->status);
	struct workload *set = set_new(from->meta, OR_EMPTY(from->spec), status->ready, status->observed);

	EACH_OF (condition, status, conditions) {
		if (str_eq(condition->type, "ReplicaFailure") && str_eq(condition->status, "True"))
			set->failure = object_text(&set->fact.pool, condition->message);
	}
	return set;
}

void *
object_stateful_set(const void *message)
{
	const StatefulSet *from = message;
	const StatefulSet__Status *status = OR_EMPTY(from->status);
	struct workload *set = set_new(from->meta, OR_EMPTY(from->spec), status->ready, status->observed);

	set->revision = object_text(&set->fact.pool, status->revision);
	set->ordered = !str_eq(OR_EMPTY(from->spec)->policy, "Parallel");
	return set;
}

void *
object_daemon_set(const void *message)
{
	const DaemonSet *from = message;
	const DaemonSet__Status *status = OR_EMPTY(from->status);
	const PodSpec *spec = from->spec && from->spec->pod ? from->spec->pod->spec : NULL;
	struct workload *workload =
		workload_new(from->meta, status->desired, status->ready, status->observed);

	workload->outdated = excess(status->desired, status->updated);
	if (spec) {
		object_scheduling(&workload->fact.pool, &workload->scheduling, spec, &(PodStatus){ 0 });
		workload->priority_class = object_text(&workload->fact.pool, spec->priority_class);
	}
	return workload;
}

void *
object_budget(const void *message)
{
	const Budget *from = message;
	const Budget__Spec *spec = OR_EMPTY(from->spec);
	const Budget__Status *status = OR_EMPTY(from->status);
	struct budget *budget = fact_new(struct budget);
	struct pool *pool = &budget->fact.pool;

	budget->meta = object_meta(&budget->fact, from->meta);
	budget->pods = object_selector(pool, spec->pods);
	budget->min_available = number_or_share(pool, spec->min_available);
	budget->max_unavailable = number_or_share(pool, spec->max_unavailable);
	budget->always_allows_unhealthy = str_eq(spec->unhealthy_policy, "AlwaysAllow");
	budget->current = status->observed >= from->meta->generation;
	budget->allowed = status->allowed;
	budget->healthy = status->healthy;
	budget->desired_healthy = status->desired_healthy;
	budget->expected = status->expected;
	budget->revision = object_text(pool, from->meta->version);
	EACH_OF (condition, status, conditions) {
		if (str_eq(condition->reason, "SyncFailed"))
			budget->sync_error = text_or_empty(pool, condition->message);
	}
	return budget;
}

void *
object_csi_node(const void *message)
{
	const CsiNode *from = message;
	const CsiNode__Spec *spec = OR_EMPTY(from->spec);
	struct csi_node *node = fact_new(struct csi_node);

	node->meta = object_meta(&node->fact, from->meta);
	EACH_OF (driver, spec, drivers) {
		names_add(&node->fact.pool, &node->drivers, str_or(driver->text, ""));
		if (driver->limit && driver->limit->has_count)
			*list_add(&node->fact.pool, &node->limits) =
				(struct amount){ node->drivers.at[node->drivers.len - 1],
				                 (int64_t)driver->limit->count * 1000 };
	}
	return node;
}

void *
object_attachment(const void *message)
{
	const Attachment *from = message;
	const Attachment__Spec *spec = OR_EMPTY(from->spec);
	const Attachment__Status *status = OR_EMPTY(from->status);
	const Attachment__Error *error = status->detach_error ? status->detach_error : status->attach_error;
	struct attachment *attachment = fact_new(struct attachment);
	struct pool *pool = &attachment->fact.pool;

	attachment->meta = object_meta(&attachment->fact, from->meta);
	attachment->fact.node = object_text(pool, spec->node);
	attachment->driver = object_text(pool, spec->driver);
	attachment->volume = object_text(pool, OR_EMPTY(spec->volume)->text);
	attachment->attached = status->attached;
	attachment->error = error ? pool_str(pool, str_or(error->message, "no cause given")) : NULL;
	return attachment;
}

void *
object_claim(const void *message)
{
	const Claim *from = message;
	const Claim__Spec *spec = OR_EMPTY(from->spec);
	struct claim *claim = fact_new(struct claim);
	struct pool *pool = &claim->fact.pool;

	claim->meta = object_meta(&claim->fact, from->meta);
	claim->phase = object_text(pool, OR_EMPTY(from->phase)->text);
	claim->volume = object_text(pool, spec->volume);
	claim->storage_class = object_text(pool, spec->storage_class);
	claim->access_modes = object_names(pool, spec->access_modes, spec->n_access_modes);
	return claim;
}

void *
object_volume(const void *message)
{
	const Volume *from = message;
	const Volume__Spec *spec = OR_EMPTY(from->spec);
	const Volume__Source *source = OR_EMPTY(spec->source);
	struct volume *volume = fact_new(struct volume);
	struct pool *pool = &volume->fact.pool;

	volume->meta = object_meta(&volume->fact, from->meta);
	volume->driver = object_text(pool, OR_EMPTY(source->csi_driver)->text);
	volume->claim = spec->claim ? qualified(pool, spec->claim->space, spec->claim->name) : NULL;
	volume->local = source->local || source->host_path;
	volume->node_terms = object_node_terms(pool, spec->affinity);
	return volume;
}

void *
object_event(const void *message)
{
	const Event *from = message;
	const Reference *object = OR_EMPTY(from->object);
	const Event__Series *series = OR_EMPTY(from->series);
	const Time *times[] = { series->last, from->last, from->at, from->meta->created };
	struct event *event = fact_new(struct event);
	struct pool *pool = &event->fact.pool;

	event->fact.key = qualified(pool, from->meta->space, from->meta->name);
	event->kind = object_text(pool, object->kind);
	event->object = qualified(pool, object->space, object->name);
	event->reason = object_text(pool, from->reason);
	event->message = object_text(pool, from->message);
	event->count = MAX(MAX(from->count, series->count), 1);
	for (size_t i = 0; i < COUNT(times) && !event->at_ms; i++)
		event->at_ms = object_time(times[i]);
	return event;
}
