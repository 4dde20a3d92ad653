/* Whether the node serves: its unit, its Ready condition, its cordon and its DaemonSets. */
#include "core/cluster/content.h"
#include "core/cluster/machine.h"
#include "core/distro/rke2/references.h"

static const char *
unit_name(const struct machine *machine, const struct host *host)
{
	return str_or(host ? host->service.name : NULL,
	              machine->target.roles & ROLE_SERVER ? "rke2-server" : "rke2-agent");
}

static const char *
unit_state(const struct sheet *sheet, const struct service *unit)
{
	return phrase(sheet, "%s (%s), %s", str_or(unit->state, "unknown"), str_or(unit->substate, "unknown"),
	              unit->enabled ? "enabled" : "disabled");
}

static const char *
readiness(const struct sheet *sheet, const struct node *node)
{
	return phrase(sheet, "%s%s", node->ready == ANSWER_YES ? "Ready" : "NotReady",
	              sheet_since(sheet, node->ready_changed_ms));
}

/* A rollback lifts only this window's cordon, so it matters whose it is. */
static const char *
cordoner(const struct sheet *sheet, const struct node *node)
{
	const struct hold *hold = run_hold(sheet->context->run, node->meta.name, EFFECT_CORDON);

	return hold && str_eq(hold->uid, node->meta.uid) ? "by this window" : "by someone else";
}

static bool
is_daemon(const struct pod *pod)
{
	return str_eq(pod->meta.owner_kind, "DaemonSet");
}

static void
glance_at_daemons(struct sheet *sheet)
{
	const struct feed *pods = sheet_feed(sheet, SOURCE_PODS, NULL);
	int ready = 0, total = 0;

	if (!pods)
		return;
	EACH_FACT (struct pod, pod, machine_share(sheet->machine, pods)) {
		total += is_daemon(pod);
		ready += is_daemon(pod) && pod->ready;
	}
	if (total)
		lines_add(&sheet->lines, ready < total ? TONE_WARN : TONE_PLAIN, "%d/%d DaemonSets ready",
		          ready, total);
}

static void
summarise(struct sheet *sheet, const struct host *host, const struct node *node)
{
	const char *status = machine_status(sheet->context, sheet->machine);

	sheet->unknown = !host && machine_power(sheet->context, sheet->machine) != ANSWER_NO &&
	                 feed_trouble(sheet->context, SOURCE_NODES, NULL);
	if (!host)
		sheet->summary = status;
	else if (!str_eq(host->service.state, "active"))
		sheet->summary = phrase(sheet, "%s %s  %s", unit_name(sheet->machine, host),
		                        str_or(host->service.state, "unknown"), status);
	else if (node && node->ready == ANSWER_YES && node->cordoned)
		sheet->summary = phrase(sheet, "%s  cordoned", unit_name(sheet->machine, host));
	else
		sheet->summary = phrase(sheet, "%s  %s", unit_name(sheet->machine, host), status);
}

static void
glance(struct sheet *sheet)
{
	const struct node *node = sheet_node(sheet);
	struct lines *lines = &sheet->lines;

	if (node && node->cordoned)
		lines_add(lines, TONE_WARN, "cordoned %s", cordoner(sheet, node));
	if (node && node->pressures.len)
		lines_add(lines, TONE_WARN, "%s", sheet_list(sheet, &node->pressures));

	const struct host *host = sheet_host(sheet);

	summarise(sheet, host, node);
	talos_glance_at_services(sheet);
	/* Its Node and its pods read as Ready for a while yet. */
	if (machine_power(sheet->context, sheet->machine) == ANSWER_NO)
		return;
	if (host)
		lines_add(lines, TONE_PLAIN, "%s", unit_state(sheet, &host->service));
	if (node)
		lines_add(lines, node->ready == ANSWER_YES ? TONE_PLAIN : TONE_WARN, "%s",
		          readiness(sheet, node));
	if (host && host->service.restarts) {
		lines_add(lines, TONE_WARN, "%d restart%s of the unit", host->service.restarts,
		          str_plural(host->service.restarts));
	}
	if (node)
		glance_at_daemons(sheet);
}

static void
write_unit(struct sheet *sheet)
{
	lines_heading(&sheet->lines, "Unit");

	const struct host *host = sheet_fact(sheet, SOURCE_HOST);

	if (!host)
		return;
	sheet_field(sheet, unit_name(sheet->machine, host), unit_state(sheet, &host->service));
	sheet_field(sheet, "restarts", phrase(sheet, "%d", host->service.restarts));
	sheet_field(sheet, "server", pairs_get(&host->config, "server"));
	sheet_field(sheet, "token", host->has_token ? "present" : "none");
	sheet_field(sheet, "etcd data", host->has_etcd_data ? "present" : NULL);
	lines_heading(&sheet->lines, "Log of %s", unit_name(sheet->machine, host));
	lines_log(&sheet->lines, &host->service.log);
}

static void
write_node(struct sheet *sheet)
{
	const struct node *node = sheet->machine->node;

	lines_heading(&sheet->lines, "Node");
	if (!sheet_feed(sheet, SOURCE_NODES, NULL))
		return;
	sheet_field(sheet, "status", machine_status(sheet->context, sheet->machine));
	if (!node)
		return;
	sheet_field(sheet, "condition", readiness(sheet, node));
	sheet_field(sheet, "message", node->ready_message);
	sheet_field(sheet, "cordoned", node->cordoned ? cordoner(sheet, node) : "no");
	sheet_field(sheet, "pressure", sheet_list(sheet, &node->pressures));
	EACH (taint, &node->taints) {
		sheet_field(sheet, "taint",
		            phrase(sheet, "%s%s%s:%s", str_or(taint->key, ""),
		                   str_empty(taint->value) ? "" : "=", str_or(taint->value, ""),
		                   str_or(taint->effect, "")));
	}
}

static void
write_daemons(struct sheet *sheet)
{
	lines_heading(&sheet->lines, "DaemonSet and static pods");

	const struct feed *pods = sheet_feed(sheet, SOURCE_PODS, NULL);
	size_t before = sheet->lines.total;

	if (!pods)
		return;
	EACH_FACT (struct pod, pod, machine_share(sheet->machine, pods)) {
		if (!is_daemon(pod) && !pod->mirror)
			continue;
		lines_add(&sheet->lines, pod->ready ? TONE_PLAIN : TONE_WARN, "  %s  %s", pod->fact.key,
		          pod->ready ? "ready" : pod_trouble(sheet, pod));
		sheet_involve(sheet, "Pod", pod->fact.key);
	}
	if (sheet->lines.total == before)
		lines_add(&sheet->lines, TONE_DIM, "  none");
}

static void
write_references(struct sheet *sheet)
{
	struct references references = references_find(sheet->context);

	lines_heading(&sheet->lines, "Its address is named by");
	EACH (what, &references.found)
		lines_add(&sheet->lines, TONE_WARN, "  %s", *what);
	lines_add(&sheet->lines, TONE_DIM, "  %s%zu of the %zu other nodes were read",
	          references.found.len ? "" : "nothing; ", references.read, references.nodes);
}

static void
facts(struct sheet *sheet)
{
	write_node(sheet);
	if (sheet->machine == sheet->context->old && references_matter(sheet->context))
		write_references(sheet);
	talos_write_services(sheet);
	write_daemons(sheet);
	if (machine_has_host(sheet->machine) && machine_power(sheet->context, sheet->machine) != ANSWER_NO)
		write_unit(sheet);
	sheet_involve(sheet, "Node", sheet->machine->target.name);
}

static void
commands(struct sheet *sheet)
{
	const struct machine *machine = sheet->machine;
	const char *unit = unit_name(machine, machine_fact(sheet->context, machine, SOURCE_HOST));

	sheet_kubectl(sheet, WORDS("describe", "node", machine->target.name));
	sheet_kubectl(sheet, WORDS("get", "daemonsets", "-A"));
	if (machine_is_talos(machine))
		sheet_talosctl(sheet, machine,
		               machine_awaits_join(machine) ? WORDS("get", "machinestatus")
		                                            : WORDS("service"));
	if (machine_has_host(machine)) {
		sheet_ssh(sheet, machine, WORDS("systemctl", "status", unit));
		sheet_ssh(sheet, machine, WORDS("sudo", "journalctl", "-u", unit, "-n", "100"));
	}
}

const struct pane_writer pane_service = { .glance = glance, .facts = facts, .commands = commands };
