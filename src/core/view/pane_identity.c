/* Which machine this is: from its host, or from its Node where no host is read. */
#include "core/cluster/content.h"
#include "core/cluster/images.h"
#include "core/cluster/machine.h"
#include "core/facts/labels.h"

static const char *const clock_names[] = {
	[ANSWER_UNKNOWN] = "sync unknown",
	[ANSWER_NO] = "not synchronised",
	[ANSWER_YES] = "synchronised",
};

/* "Ubuntu 24.04.1 LTS" becomes "Ubuntu 24.04", which leaves room for the version beside it. */
static const char *
short_os(const struct sheet *sheet, const char *os)
{
	const char *end = os + strcspn(os, "0123456789");

	end += strspn(end, "0123456789");
	if (*end == '.')
		end += 1 + strspn(end + 1, "0123456789");
	return phrase(sheet, "%.*s%s", (int)(end - os), os, memchr(os, '(', (size_t)(end - os)) ? ")" : "");
}

static const char *
host_size(const struct sheet *sheet, const struct host *host)
{
	return phrase(sheet, "%d CPU%s  %s", host->cpus, str_plural(host->cpus),
	              units_bytes(host->memory_bytes).text);
}

static const char *
node_size(const struct sheet *sheet, const struct node *node)
{
	int64_t cpu_milli = 0, memory_milli = 0;

	EACH (amount, &node->allocatable) {
		if (str_eq(amount->name, "cpu"))
			cpu_milli = amount->milli;
		if (str_eq(amount->name, "memory"))
			memory_milli = amount->milli;
	}
	if (!cpu_milli && !memory_milli)
		return NULL;
	return phrase(sheet, "%g CPU  %s", (double)cpu_milli / 1000, units_bytes(memory_milli / 1000).text);
}

static void
glance_at_power(struct sheet *sheet)
{
	const struct power *power =
		machine_has_power(sheet->machine) ? sheet_fact(sheet, SOURCE_POWER) : NULL;
	enum answer on = machine_power(sheet->context, sheet->machine);

	if (on != ANSWER_UNKNOWN)
		lines_add(&sheet->lines, TONE_PLAIN, "power %s", on == ANSWER_YES ? "on" : "off");
	else if (power)
		lines_add(&sheet->lines, TONE_WARN, "power %s", str_or(power->state, "unknown"));
	if (power && power->question)
		lines_add(&sheet->lines, TONE_BAD, "the VM asks: %s", power->question);
}

static void
summarise(struct sheet *sheet, const char *os, const char *version)
{
	sheet->summary = short_os(sheet, str_or(os, "OS not reported"));
	if (version)
		sheet->summary = phrase(sheet, "%s  %s", sheet->summary, version);
}

/* The bar runs from the join until the last image is pulled. */
static void
glance_at_images(struct sheet *sheet)
{
	if (!images_apply(sheet->context, sheet->machine) ||
	    !machine_fact(sheet->context, sheet->machine, SOURCE_IMAGES))
		return;

	struct images images = images_survey(sheet->context, sheet->machine);
	bool ahead = machine_awaits_join(sheet->machine);
	int done = 0;

	EACH (image, &images)
		done += ahead ? image->place >= IMAGE_STAGED : !image_is_due(image);
	if (ahead || done == (int)images.len) {
		lines_add(&sheet->lines, TONE_PLAIN, "images %d/%zu %s", done, images.len,
		          ahead ? "staged" : "in containerd");
		return;
	}
	sheet->done = done;
	sheet->total = (int)images.len;
	sheet->summary = phrase(sheet, "%d/%d images", done, sheet->total);
}

static void
glance(struct sheet *sheet)
{
	const struct host *host = sheet_host(sheet);
	const struct node *node = sheet_node(sheet);
	struct lines *lines = &sheet->lines;

	if (host) {
		summarise(sheet, host->os, str_or(node ? node->version : NULL, host->version));
		lines_add(lines, TONE_PLAIN, "hostname %s", str_or(host->hostname, "unknown"));
		lines_add(lines, TONE_PLAIN, "kernel %s", str_or(host->kernel, "unknown"));
		lines_add(lines, TONE_PLAIN, "%s", host_size(sheet, host));
		lines_add(lines, host->time_synced == ANSWER_YES ? TONE_PLAIN : TONE_WARN, "clock %s",
		          clock_names[host->time_synced]);
	} else if (node) {
		const char *size = node_size(sheet, node);

		summarise(sheet, node->os, node->version);
		lines_add(lines, TONE_PLAIN, "hostname %s",
		          str_or(pairs_get(&node->meta.labels, "kubernetes.io/hostname"), node->meta.name));
		lines_add(lines, TONE_PLAIN, "kernel %s", str_or(node->kernel, "unknown"));
		if (size)
			lines_add(lines, TONE_PLAIN, "%s allocatable", size);
	} else if (machine_power(sheet->context, sheet->machine) == ANSWER_NO ||
	           (!talos_glance_at_machine(sheet) && sheet_need(sheet, SOURCE_NODES))) {
		sheet->summary = machine_status(sheet->context, sheet->machine);
	}
	glance_at_images(sheet);
	glance_at_power(sheet);
}

static void
write_host(struct sheet *sheet)
{
	lines_heading(&sheet->lines, "Host");

	const struct host *host = sheet_fact(sheet, SOURCE_HOST);

	if (!host)
		return;
	sheet_field(sheet, "hostname", host->hostname);
	sheet_field(sheet, "OS", host->os);
	sheet_field(sheet, "kernel", host->kernel);
	sheet_field(sheet, "RKE2", str_or(host->version, "not installed"));
	sheet_field(sheet, "size", host_size(sheet, host));
	sheet_field(sheet, "clock", clock_names[host->time_synced]);
	sheet_field(sheet, "addresses", sheet_list(sheet, &host->addresses));
	sheet_field(sheet, "route",
	            host->gateway ? phrase(sheet, "default via %s", host->gateway) : "no default");
	sheet_field(sheet, "resolvers", sheet_list(sheet, &host->resolvers));
	sheet_field(sheet, "mounts", sheet_list(sheet, &host->mounts));
	sheet_field(sheet, "MACs", sheet_list(sheet, &host->macs));
	sheet_field(sheet, "sudo", host->sudo ? "works" : "refused");
	if (host->cloud_init) {
		sheet_field(sheet, "cloud-init",
		            phrase(sheet, "%s%s", host->cloud_init,
		                   host->cloud_init_fresh ? ", ran afresh" : ""));
	}
	sheet_field(sheet, "machine-id", host->machine_id);
	sheet_field(sheet, "UUID", host->uuid);
	sheet_field(sheet, "host key", host->host_key);
}

static void
write_power(struct sheet *sheet)
{
	lines_heading(&sheet->lines, "Power");
	sheet_field(sheet, "VM", sheet->machine->target.spec->vm);
	sheet_field(sheet, "BMC", sheet->machine->target.spec->bmc.url);

	const struct power *power = sheet_fact(sheet, SOURCE_POWER);

	if (!power)
		return;
	sheet_field(sheet, "state", power->state);
	sheet_field(sheet, "question", power->question);
	sheet_field(sheet, "UUID", power->uuid);
	if (power->reports_addresses)
		sheet_field(sheet, "addresses", sheet_list(sheet, &power->addresses));
	EACH (part, &power->shape)
		sheet_field(sheet, part->key, part->value);
}

static void
write_node(struct sheet *sheet)
{
	const struct node *node = sheet->machine->node;

	lines_heading(&sheet->lines, "Node");
	if (!sheet_feed(sheet, SOURCE_NODES, NULL))
		return;
	sheet_field(sheet, "status", machine_status(sheet->context, sheet->machine));
	if (sheet->machine->namesake)
		lines_add(&sheet->lines, TONE_WARN,
		          "  the Node of this name is not known to be this machine's");
	if (!node)
		return;
	sheet_field(sheet, "kubelet", node->version);
	sheet_field(sheet, "OS", node->os);
	sheet_field(sheet, "kernel", node->kernel);
	sheet_field(sheet, "allocatable", node_size(sheet, node));
	sheet_field(sheet, "addresses", sheet_list(sheet, &node->addresses));
	sheet_field(sheet, "UID", node->meta.uid);
	sheet_field(sheet, "machine-id", node->machine_id);
	sheet_field(sheet, "provider", node->provider_id);
}

static void
write_images(struct sheet *sheet)
{
	lines_heading(&sheet->lines, "Images");
	if (!sheet_fact(sheet, SOURCE_IMAGES))
		return;

	struct images images = images_survey(sheet->context, sheet->machine);

	EACH (image, &images) {
		const char *tag = !image->is_mutable    ? ""
		                  : image_is_due(image) ? "  mutable tag, to be pulled"
		                                        : "  mutable tag";

		sheet_field(sheet, image_place_names[image->place], phrase(sheet, "%s%s", image->name, tag));
		if (image->other_digest)
			lines_add(&sheet->lines, TONE_WARN, "    %.19s here, %.19s on the old node",
			          image->other_digest, image->digest);
	}
}

/* Writes what `ours` has and `theirs` lacks. */
static void
write_extras(struct sheet *sheet, const char *side, const char *kind, const struct pairs *ours,
             const struct pairs *theirs)
{
	EACH (pair, ours) {
		if (!str_eq(pair->value, pairs_get(theirs, pair->key))) {
			lines_add(&sheet->lines, TONE_WARN, "  only the %s has %s %s%s%s", side, kind,
			          pair->key, *pair->value ? "=" : "", pair->value);
		}
	}
}

static void
write_differences(struct sheet *sheet)
{
	const struct context *context = sheet->context;

	if (sheet->machine->side == SIDE_NONE || !context->old || !context->successor ||
	    !context->successor->node || feed_trouble(context, SOURCE_NODES, NULL))
		return;

	/* Once the old Node is deleted, the journal still has its labels and taints. */
	const struct node *old = context->old->node, *successor = context->successor->node;
	const struct identity *pinned = &context->old->state->identity;
	struct pairs old_labels = labels_portable(context->pool, old ? &old->meta.labels : &pinned->labels);
	struct pairs old_taints = old ? node_portable_taints(old, context->pool) : pinned->taints;
	struct pairs new_labels = labels_portable(context->pool, &successor->meta.labels);
	struct pairs new_taints = node_portable_taints(successor, context->pool);

	lines_heading(&sheet->lines, "Labels and taints, old against new");

	size_t before = sheet->lines.total;

	write_extras(sheet, "old", "label", &old_labels, &new_labels);
	write_extras(sheet, "new", "label", &new_labels, &old_labels);
	write_extras(sheet, "old", "taint", &old_taints, &new_taints);
	write_extras(sheet, "new", "taint", &new_taints, &old_taints);
	if (sheet->lines.total == before)
		lines_add(&sheet->lines, TONE_DIM, "  the same, but for those that describe the machine");
}

static void
facts(struct sheet *sheet)
{
	if (machine_has_host(sheet->machine) && machine_power(sheet->context, sheet->machine) != ANSWER_NO)
		write_host(sheet);
	talos_write_machine(sheet);
	if (machine_has_power(sheet->machine))
		write_power(sheet);
	if (images_readable(sheet->context, sheet->machine))
		write_images(sheet);
	write_node(sheet);
	write_differences(sheet);
	sheet_involve(sheet, "Node", sheet->machine->target.name);
}

static void
commands(struct sheet *sheet)
{
	const struct machine *machine = sheet->machine;
	const struct machine_spec *spec = machine->target.spec;

	sheet_kubectl(sheet, WORDS("get", "node", machine->target.name, "-o", "wide", "--show-labels"));
	if (machine_has_host(machine)) {
		sheet_ssh(sheet, machine, WORDS("hostnamectl"));
		sheet_ssh(sheet, machine, WORDS("timedatectl"));
		sheet_ssh(sheet, machine, WORDS("ip", "route"));
	}
	if (machine_is_talos(machine)) {
		sheet_talosctl(sheet, machine, WORDS("get", "disks"));
		sheet_talosctl(sheet, machine, WORDS("get", "links"));
		sheet_talosctl(sheet, machine, WORDS("get", "extensions"));
	}
	if (spec && spec->power == POWER_VSPHERE)
		sheet_run(sheet, WORDS("govc", "vm.info", "-r", spec->vm));
}

const struct pane_writer pane_identity = { .glance = glance, .facts = facts, .commands = commands };
