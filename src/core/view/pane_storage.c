/* The node's CSI drivers, what is attached to it, and the claims of its pods. */
#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/gates/observations.h"
#include "core/gates/resources.h"
#include "core/view/panes.h"

/* Operators know a volume by its claim. */
static const char *
attachment_name(const struct pane_content *content, const struct attachment *attachment)
{
	const struct volume *volume =
		feed_get(context_feed(content->context, SOURCE_VOLUMES), attachment->volume);

	return str_or(volume ? volume->claim : NULL, str_or(attachment->volume, attachment->fact.key));
}

static const char *
attachment_state(const struct attachment *attachment)
{
	return attachment->meta.deleting ? "detaching" : attachment->attached ? "attached" : "attaching";
}

static enum tone
attachment_tone(const struct attachment *attachment)
{
	if (attachment->error)
		return TONE_BAD;
	return attachment->attached && !attachment->meta.deleting ? TONE_PLAIN : TONE_WARN;
}

/* Finds the keys of the claims that its pods use. If those are unknown, it writes why and returns false. */
static bool
find_claims(struct pane_content *content, struct names *keys)
{
	const struct feed *pods = content_feed(content, SOURCE_PODS, NULL);

	if (!pods || !content_feed(content, SOURCE_CLAIMS, NULL))
		return false;
	EACH_FACT (struct pod, pod, machine_node_facts(content->machine, pods)) {
		if (pod_is_finished(pod) || !pod->claims.len)
			continue;
		content_involve(content, "Pod", pod->fact.key);
		EACH (name, &pod->claims) {
			const char *key = phrase(content, "%s/%s", pod->meta.space, *name);

			if (!names_has(keys, key))
				names_add(content->context->pool, keys, key);
		}
	}
	return true;
}

static const char *
claim_phase(const struct claim *claim)
{
	return claim ? str_or(claim->phase, "Pending") : "missing";
}

static enum tone
claim_tone(const struct claim *claim)
{
	return str_eq(claim_phase(claim), "Bound") ? TONE_PLAIN : TONE_WARN;
}

static void
overview_of_claims(struct pane_content *content, const struct names *keys, enum tone tone)
{
	EACH (key, keys) {
		const struct claim *claim = feed_get(context_feed(content->context, SOURCE_CLAIMS), *key);

		if (claim_tone(claim) == tone)
			lines_add(&content->lines, tone, "%s  %s", *key, claim_phase(claim));
	}
}

static void
overview(struct pane_content *content)
{
	const struct feed *csi_nodes = content_need(content, SOURCE_CSI_NODES);
	const struct feed *attachments = content_need(content, SOURCE_ATTACHMENTS);

	if (!content_need(content, SOURCE_NODES) || !csi_nodes || !attachments)
		return;

	struct facts own = machine_node_facts(content->machine, attachments);
	struct names drivers = node_csi_drivers(content->context, content->machine->node), claims = { 0 };
	size_t attached = 0;

	if (!content->machine->node && !own.len) {
		content->summary = machine_status(content->context, content->machine);
		return;
	}
	EACH_FACT (struct attachment, attachment, own) {
		attached += attachment->attached;
		if (attachment_tone(attachment) == TONE_PLAIN)
			continue;
		lines_add(&content->lines, attachment_tone(attachment), "%s  %s%s%s",
		          attachment_name(content, attachment), attachment_state(attachment),
		          attachment->error ? ": " : "", str_or(attachment->error, ""));
	}
	content->summary =
		phrase(content, "%zu attached  %zu driver%s", attached, drivers.len, str_plural(drivers.len));
	find_claims(content, &claims);
	overview_of_claims(content, &claims, TONE_WARN);
	EACH (driver, &drivers)
		lines_add(&content->lines, TONE_PLAIN, "driver %s", *driver);
	overview_of_claims(content, &claims, TONE_PLAIN);
}

static void
write_drivers(struct pane_content *content)
{
	const struct machine *old = content->context->old;

	lines_heading(&content->lines, "CSI drivers");

	const struct feed *csi_nodes = content_feed(content, SOURCE_CSI_NODES, NULL);

	if (!csi_nodes)
		return;

	struct names own = node_csi_drivers(content->context, content->machine->node);

	content_field(content, "registered", content_list(content, &own));
	if (content->machine->side == SIDE_NEW && old && old->node) {
		struct names wanted = node_csi_drivers(content->context, old->node);

		content_field(content, "on the old", content_list(content, &wanted));
	}
}

static void
write_attachments(struct pane_content *content)
{
	lines_heading(&content->lines, "Attachments");

	const struct feed *attachments = content_feed(content, SOURCE_ATTACHMENTS, NULL);

	if (!attachments)
		return;
	EACH_FACT (struct attachment, attachment, machine_node_facts(content->machine, attachments)) {
		lines_add(&content->lines, attachment_tone(attachment), "  %s  %s  volume %s  driver %s",
		          attachment_name(content, attachment), attachment_state(attachment),
		          str_or(attachment->volume, "inline"), str_or(attachment->driver, "unknown"));
		if (attachment->error)
			lines_add(&content->lines, TONE_BAD, "    %s", attachment->error);
		content_involve(content, "PersistentVolume", attachment->volume);
	}
	if (!machine_node_facts(content->machine, attachments).len)
		lines_add(&content->lines, TONE_DIM, "  none");
}

static void
write_claims(struct pane_content *content)
{
	struct names keys = { 0 };

	lines_heading(&content->lines, "Claims of its pods");
	if (find_claims(content, &keys) && !keys.len)
		lines_add(&content->lines, TONE_DIM, "  none");
	EACH (key, &keys) {
		const struct claim *claim = feed_get(context_feed(content->context, SOURCE_CLAIMS), *key);

		lines_add(&content->lines, claim_tone(claim), "  %s  %s", *key, claim_phase(claim));
		if (claim) {
			lines_add(&content->lines, TONE_DIM, "    volume %s  class %s  %s",
			          str_or(claim->volume, "none"), str_or(claim->storage_class, "none"),
			          content_list(content, &claim->access_modes));
		}
		content_involve(content, "PersistentVolumeClaim", *key);
	}
}

static void
write_pinned(struct pane_content *content)
{
	const struct node *node = content_node(content);
	struct names pinned = node ? redundancy_pinned(content->context, node) : (struct names){ 0 };

	if (pinned.len)
		lines_heading(&content->lines, "Data that ends with this node");
	EACH (data, &pinned)
		lines_add(&content->lines, TONE_WARN, "  %s", *data);
}

static void
facts(struct pane_content *content)
{
	write_drivers(content);
	write_attachments(content);
	write_claims(content);
	write_pinned(content);
}

static void
commands(struct pane_content *content)
{
	content_kubectl(content, WORDS("describe", "csinode", content->machine->target.name));
	content_kubectl(content, WORDS("get", "volumeattachments"));
	content_kubectl(content, WORDS("get", "pvc", "-A"));
	if (feed_all(store_feed(content->context->store, SOURCE_RESOURCES, LONGHORN_VOLUMES)).len)
		content_kubectl(
			content,
			WORDS("get", "nodes.longhorn.io,volumes.longhorn.io,replicas.longhorn.io", "-A"));
	if (feed_all(store_feed(content->context->store, SOURCE_RESOURCES, CEPH_CLUSTERS)).len)
		content_kubectl(content, WORDS("get", "cephclusters", "-A"));
}

const struct pane_writer pane_storage = { .overview = overview, .facts = facts, .commands = commands };
