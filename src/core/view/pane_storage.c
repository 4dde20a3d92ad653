/* The node's CSI drivers, what is attached to it, and the claims of its pods. */
#include "core/cluster/content.h"
#include "core/cluster/pods.h"
#include "core/gates/resources.h"

/* Operators know a volume by its claim. */
static const char *
attachment_name(const struct sheet *sheet, const struct attachment *attachment)
{
	const struct volume *volume =
		feed_get(context_feed(sheet->context, SOURCE_VOLUMES), attachment->volume);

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

/* The keys of the claims that its pods use. False, with a line that says why, if those are unknown. */
static bool
find_claims(struct sheet *sheet, struct names *keys)
{
	const struct feed *pods = sheet_feed(sheet, SOURCE_PODS, NULL);

	if (!pods || !sheet_feed(sheet, SOURCE_CLAIMS, NULL))
		return false;
	EACH_FACT (struct pod, pod, machine_share(sheet->machine, pods)) {
		if (pod_is_finished(pod) || !pod->claims.len)
			continue;
		sheet_involve(sheet, "Pod", pod->fact.key);
		EACH (name, &pod->claims) {
			const char *key = phrase(sheet, "%s/%s", pod->meta.space, *name);

			if (!names_has(keys, key))
				names_add(sheet->context->pool, keys, key);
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
glance_at_claims(struct sheet *sheet, const struct names *keys, enum tone tone)
{
	EACH (key, keys) {
		const struct claim *claim = feed_get(context_feed(sheet->context, SOURCE_CLAIMS), *key);

		if (claim_tone(claim) == tone)
			lines_add(&sheet->lines, tone, "%s  %s", *key, claim_phase(claim));
	}
}

static void
glance(struct sheet *sheet)
{
	const struct feed *csi_nodes = sheet_need(sheet, SOURCE_CSI_NODES);
	const struct feed *attachments = sheet_need(sheet, SOURCE_ATTACHMENTS);

	if (!sheet_need(sheet, SOURCE_NODES) || !csi_nodes || !attachments)
		return;

	struct facts own = machine_share(sheet->machine, attachments);
	struct names drivers = node_csi_drivers(sheet->context, sheet->machine->node), claims = { 0 };
	size_t attached = 0;

	if (!sheet->machine->node && !own.len) {
		sheet->summary = machine_status(sheet->context, sheet->machine);
		return;
	}
	EACH_FACT (struct attachment, attachment, own) {
		attached += attachment->attached;
		if (attachment_tone(attachment) == TONE_PLAIN)
			continue;
		lines_add(&sheet->lines, attachment_tone(attachment), "%s  %s%s%s",
		          attachment_name(sheet, attachment), attachment_state(attachment),
		          attachment->error ? ": " : "", str_or(attachment->error, ""));
	}
	sheet->summary =
		phrase(sheet, "%zu attached  %zu driver%s", attached, drivers.len, str_plural(drivers.len));
	find_claims(sheet, &claims);
	glance_at_claims(sheet, &claims, TONE_WARN);
	EACH (driver, &drivers)
		lines_add(&sheet->lines, TONE_PLAIN, "driver %s", *driver);
	glance_at_claims(sheet, &claims, TONE_PLAIN);
}

static void
write_drivers(struct sheet *sheet)
{
	const struct machine *old = sheet->context->old;

	lines_heading(&sheet->lines, "CSI drivers");

	const struct feed *csi_nodes = sheet_feed(sheet, SOURCE_CSI_NODES, NULL);

	if (!csi_nodes)
		return;

	struct names own = node_csi_drivers(sheet->context, sheet->machine->node);

	sheet_field(sheet, "registered", sheet_list(sheet, &own));
	if (sheet->machine->side == SIDE_NEW && old && old->node) {
		struct names wanted = node_csi_drivers(sheet->context, old->node);

		sheet_field(sheet, "on the old", sheet_list(sheet, &wanted));
	}
}

static void
write_attachments(struct sheet *sheet)
{
	lines_heading(&sheet->lines, "Attachments");

	const struct feed *attachments = sheet_feed(sheet, SOURCE_ATTACHMENTS, NULL);

	if (!attachments)
		return;
	EACH_FACT (struct attachment, attachment, machine_share(sheet->machine, attachments)) {
		lines_add(&sheet->lines, attachment_tone(attachment), "  %s  %s  volume %s  driver %s",
		          attachment_name(sheet, attachment), attachment_state(attachment),
		          str_or(attachment->volume, "inline"), str_or(attachment->driver, "unknown"));
		if (attachment->error)
			lines_add(&sheet->lines, TONE_BAD, "    %s", attachment->error);
		sheet_involve(sheet, "PersistentVolume", attachment->volume);
	}
	if (!machine_share(sheet->machine, attachments).len)
		lines_add(&sheet->lines, TONE_DIM, "  none");
}

static void
write_claims(struct sheet *sheet)
{
	struct names keys = { 0 };

	lines_heading(&sheet->lines, "Claims of its pods");
	if (find_claims(sheet, &keys) && !keys.len)
		lines_add(&sheet->lines, TONE_DIM, "  none");
	EACH (key, &keys) {
		const struct claim *claim = feed_get(context_feed(sheet->context, SOURCE_CLAIMS), *key);

		lines_add(&sheet->lines, claim_tone(claim), "  %s  %s", *key, claim_phase(claim));
		if (claim) {
			lines_add(&sheet->lines, TONE_DIM, "    volume %s  class %s  %s",
			          str_or(claim->volume, "none"), str_or(claim->storage_class, "none"),
			          sheet_list(sheet, &claim->access_modes));
		}
		sheet_involve(sheet, "PersistentVolumeClaim", *key);
	}
}

static void
write_pinned(struct sheet *sheet)
{
	const struct node *node = sheet_node(sheet);
	struct names pinned = node ? redundancy_pinned(sheet->context, node) : (struct names){ 0 };

	if (pinned.len)
		lines_heading(&sheet->lines, "Data that ends with this node");
	EACH (data, &pinned)
		lines_add(&sheet->lines, TONE_WARN, "  %s", *data);
}

static void
facts(struct sheet *sheet)
{
	write_drivers(sheet);
	write_attachments(sheet);
	write_claims(sheet);
	write_pinned(sheet);
}

static void
commands(struct sheet *sheet)
{
	sheet_kubectl(sheet, WORDS("describe", "csinode", sheet->machine->target.name));
	sheet_kubectl(sheet, WORDS("get", "volumeattachments"));
	sheet_kubectl(sheet, WORDS("get", "pvc", "-A"));
	if (feed_all(store_feed(sheet->context->store, SOURCE_RESOURCES, LONGHORN_VOLUMES)).len)
		sheet_kubectl(sheet, WORDS("get", "volumes.longhorn.io,replicas.longhorn.io", "-A"));
	if (feed_all(store_feed(sheet->context->store, SOURCE_RESOURCES, CEPH_CLUSTERS)).len)
		sheet_kubectl(sheet, WORDS("get", "cephclusters", "-A"));
}

const struct pane_writer pane_storage = { .glance = glance, .facts = facts, .commands = commands };
