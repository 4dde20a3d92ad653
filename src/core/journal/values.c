#include "core/journal/values.h"

#include "base/str.h"

#define IMAGE_PREFIX "image/"
#define PASSED_PREFIX "passed: "

const char *const action_state_names[] = {
	[ACTION_RUNNING] = "running", [ACTION_DONE] = "done", [ACTION_REFUSED] = "refused",
	[ACTION_FAILED] = "failed",   [ACTION_CUT] = "cut",
};

const char *const progress_state_names[] = {
	[PROGRESS_AHEAD] = "untouched",     [PROGRESS_OPEN] = "open",
	[PROGRESS_FINISHED] = "finished",   [PROGRESS_ROLLING_BACK] = "rolling-back",
	[PROGRESS_DEFERRED] = "deferred",   [PROGRESS_ROLLED_BACK] = "rolled-back",
	[PROGRESS_ABANDONED] = "abandoned", [PROGRESS_SKIPPED] = "skipped",
};

/* Cuts the next word from the front of `*rest`, which becomes NULL after the last. */
static const char *
next_word(char **rest)
{
	return strsep(rest, " ");
}

static int
next_number(char **rest)
{
	return (int)strtol(str_or(next_word(rest), ""), NULL, 10);
}

static const char *
unless_dash(const char *word)
{
	return str_eq(word, "-") ? NULL : word;
}

void
record_set_calls(struct record *record, const struct action_calls *calls)
{
	EACH (call, calls) {
		const char *extra = call->command ? call->command : call->fences ? "fence" : NULL;

		record_add_entry(record, FIELD_PLAN, pool_printf(&record->pool, "%td", call - calls->at + 1),
		                 pool_printf(&record->pool, "%s %s%s%s", call->action->name,
		                             str_or(call->target_id.text, "-"), extra ? " " : "",
		                             str_or(extra, "")));
	}
}

struct action_calls
record_calls(const struct record *record, const struct catalog *catalog, struct pool *pool)
{
	struct action_calls calls = { 0 };

	EACH (entry, record_map(record, FIELD_PLAN)) {
		char *rest = pool_str(pool, entry->value);
		struct action_call call = { .action = catalog->action_find(next_word(&rest)) };

		call.target_id = target_id_parse(pool, unless_dash(next_word(&rest)));
		call.command = action_does(call.action, DOES_COMMAND) ? rest : NULL;
		call.fences = rest && !call.command;
		if (call.action)
			*list_add(pool, &calls) = call;
	}
	return calls;
}

void
record_set_consents(struct record *record, unsigned consents)
{
	for (size_t bit = 0; bit < COUNT(consent_names); bit++) {
		if (consents & 1U << bit)
			record_add_entry(record, FIELD_CONSENTS, consent_names[bit], "yes");
	}
}

unsigned
record_consents(const struct record *record)
{
	unsigned consents = 0;

	for (size_t bit = 0; bit < COUNT(consent_names); bit++)
		consents |= pairs_get(record_map(record, FIELD_CONSENTS), consent_names[bit]) ? 1U << bit : 0;
	return consents;
}

const struct inventory_set inventory_sets[] = {
	[INVENTORY_NODES] = { &FIELD_NODES, "Nodes" },
	[INVENTORY_UNHEALTHY_PODS] = { &FIELD_UNHEALTHY_PODS, "Unhealthy pods" },
	[INVENTORY_CLAIMS] = { &FIELD_CLAIMS, "PersistentVolumeClaims" },
	[INVENTORY_ATTACHMENTS] = { &FIELD_ATTACHMENTS, "VolumeAttachments" },
	[INVENTORY_SYSTEM_PODS] = { &FIELD_SYSTEM_PODS, "Pods in kube-system" },
	[INVENTORY_UPGRADE_PLANS] = { &FIELD_UPGRADE_PLANS, "Upgrade Plans" },
	[INVENTORY_ETCD] = { &FIELD_ETCD, "etcd members" },
};

void
record_set_inventory_time(struct record *record, enum inventory_time when)
{
	record_set_text(record, FIELD_WHEN, when == INVENTORY_BEFORE ? "before" : "after");
}

enum inventory_time
record_inventory_time(const struct record *record)
{
	return str_eq(record_text(record, FIELD_WHEN), "before") ? INVENTORY_BEFORE : INVENTORY_AFTER;
}

bool
record_is_about_lease(const struct record *record)
{
	return strstr(str_or(record_text(record, FIELD_REASON), ""), "Lease");
}

const struct moved *
moved_find(const struct moved_list *list, const char *workload)
{
	struct positions found = index_find(&list->by_workload, workload);

	return found.len ? &list->at[found.at[0]] : NULL;
}

void
moved_add(struct pool *pool, struct moved_list *list, struct moved moved)
{
	if (moved_find(list, moved.workload))
		return;
	index_add(pool, &list->by_workload, moved.workload, list->len);
	*list_add(pool, list) = moved;
}

void
record_set_workloads(struct record *record, const struct moved_list *workloads)
{
	EACH (moved, workloads)
		record_add_entry(record, FIELD_WORKLOADS, moved->workload,
		                 pool_printf(&record->pool, "%d %s", moved->ready, str_or(moved->uid, "")));
}

struct moved_list
record_workloads(const struct record *record, struct pool *pool)
{
	struct moved_list workloads = { 0 };

	EACH (entry, record_map(record, FIELD_WORKLOADS)) {
		char *rest = pool_str(pool, entry->value);
		int ready = next_number(&rest);

		moved_add(pool, &workloads,
		          (struct moved){ pool_str(pool, entry->key), ready, str_or(rest, NULL) });
	}
	return workloads;
}

void
record_set_waves(struct record *record, const struct pod_waves *waves)
{
	struct pool *pool = &record->pool;

	EACH (wave, waves) {
		const char *owner =
			wave->owner ? pool_printf(pool, " %s %d", wave->owner, wave->owner_pods) : "";

		record_add_entry(record, FIELD_WAVES, wave->pod,
		                 pool_printf(pool, "%d%s", wave->number, owner));
	}
}

struct pod_waves
record_waves(const struct record *record, struct pool *pool)
{
	struct pod_waves waves = { 0 };

	EACH (entry, record_map(record, FIELD_WAVES)) {
		struct pod_wave *wave = list_add(pool, &waves);
		char *rest = pool_str(pool, entry->value);

		wave->pod = pool_str(pool, entry->key);
		wave->number = next_number(&rest);
		wave->owner = next_word(&rest);
		wave->owner_pods = next_number(&rest);
	}
	return waves;
}

void
record_set_criteria(struct record *record, const struct criteria *criteria)
{
	EACH (criterion, criteria)
		record_add_entry(record, FIELD_CRITERIA, criterion->name,
		                 pool_printf(&record->pool, "%s: %s", criterion->done ? "done" : "open",
		                             criterion->detail));
}

struct criteria
record_criteria(const struct record *record, struct pool *pool)
{
	struct criteria criteria = { 0 };

	EACH (entry, record_map(record, FIELD_CRITERIA)) {
		char *rest = pool_str(pool, entry->value);
		bool done = str_starts(next_word(&rest), "done");

		*list_add(pool, &criteria) =
			(struct criterion){ pool_str(pool, entry->key), done, str_or(rest, "") };
	}
	return criteria;
}

void
baseline_add_image(struct pool *pool, struct pairs *baseline, const struct noted_image *image)
{
	pairs_add(pool, baseline, pool_printf(pool, IMAGE_PREFIX "%s/%s", image->node, image->name),
	          pool_printf(pool, "%s%s%s", str_or(image->digest, "-"), image->has_secret ? " secret" : "",
	                      image->never_pulled ? " never" : ""));
}

struct noted_images
baseline_images(const struct pairs *baseline, struct pool *pool)
{
	struct noted_images images = { 0 };

	EACH (note, baseline) {
		if (!str_starts(note->key, IMAGE_PREFIX))
			continue;

		struct noted_image *image = list_add(pool, &images);
		char *name = pool_str(pool, note->key + strlen(IMAGE_PREFIX)),
		     *rest = pool_str(pool, note->value);

		image->node = strsep(&name, "/");
		image->name = name;
		image->digest = unless_dash(next_word(&rest));
		for (const char *word; (word = next_word(&rest));) {
			image->has_secret |= str_eq(word, "secret");
			image->never_pulled |= str_eq(word, "never");
		}
	}
	return images;
}

const struct canary_verdict canary_waived = { CANARY_WAIVED, "waived" };

const char *
canary_verdict_write(struct pool *pool, struct canary_verdict verdict)
{
	if (verdict.outcome == CANARY_PASSED)
		return pool_printf(pool, PASSED_PREFIX "%s", verdict.detail);
	/* A failed pod's last words must not read back as a pass or a waiver. */
	if (canary_verdict_read(verdict.detail).outcome != verdict.outcome)
		return pool_printf(pool, "failed: %s", verdict.detail);
	return verdict.detail;
}

struct canary_verdict
canary_verdict_read(const char *text)
{
	if (str_starts(text, PASSED_PREFIX))
		return (struct canary_verdict){ CANARY_PASSED, text + strlen(PASSED_PREFIX) };
	return str_eq(text, canary_waived.detail) ? canary_waived : canary_failure(text);
}

/* The journal keeps nothing but the reason, which is in the words of the kubelet, the runtime or the pod. */
struct canary_verdict
canary_failure(const char *reason)
{
	if (!reason)
		return (struct canary_verdict){ CANARY_UNDECIDED };
	if (strstr(reason, "Image") || strstr(reason, "executable") || strstr(reason, "not found"))
		return (struct canary_verdict){ CANARY_NO_IMAGE, reason };
	return (struct canary_verdict){ str_starts(reason, "cannot ") ? CANARY_UNREACHABLE : CANARY_FAILED,
		                        reason };
}
