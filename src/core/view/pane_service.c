/* Whether the node serves: its unit, its Ready condition, its cordon and its DaemonSets. */
#include "base/str.h"
#include "core/view/panes.h"

static const char *
unit_name(const struct machine *machine, const struct host *host)
{
	return str_or(host ? host->service.name : NULL,
	              machine->progress->replacement->distro->unit_name(machine->target.roles));
}

static const char *
unit_state(const struct pane_content *content, const struct service *unit)
{
	return phrase(content, "%s (%s), %s", str_or(unit->state, "unknown"),
	              str_or(unit->substate, "unknown"), unit->enabled ? "enabled" : "disabled");
}

static const char *
ready_condition(const struct pane_content *content, const struct node *node)
{
	return phrase(content, "%s%s", node->ready == ANSWER_YES ? "Ready" : "NotReady",
	              content_since(content, node->ready_changed_ms));
}

/* A rollback lifts only this window's cordon, so it matters whose it is. */
static const char *
cordoner(const struct pane_content *content, const struct node *node)
{
	const struct hold *hold = run_hold(content->context->run, node->meta.name, EFFECT_CORDON);

	return hold && str_eq(hold->uid, node->meta.uid) ? "by this window" : "by someone else";
}

static bool
is_daemon(const struct pod *pod)
{
	return str_eq(pod->meta.owner_kind, "DaemonSet");
}

static void
overview_of_daemons(struct pane_content *content)
{
	const struct feed *pods = content_feed(content, SOURCE_PODS, NULL);
	int ready = 0, total = 0;

	if (!pods)
		return;
	EACH_FACT (struct pod, pod, machine_node_facts(content->machine, pods)) {
		total += is_daemon(pod);
		ready += is_daemon(pod) && pod->ready;
	}
	if (total)
		lines_add(&content->lines, ready < total ? TONE_WARN : TONE_PLAIN, "%d/%d DaemonSets ready",
		          ready, total);
}

static void
summarise(struct pane_content *content, const struct host *host, const struct node *node)
{
	const char *status = machine_status(content->context, content->machine);

	content->unknown = !host && machine_power(content->context, content->machine) != ANSWER_NO &&
	                   feed_trouble(content->context, SOURCE_NODES, NULL);
	if (!host)
		content->summary = status;
	else if (!str_eq(host->service.state, "active"))
		content->summary = phrase(content, "%s %s  %s", unit_name(content->machine, host),
		                          str_or(host->service.state, "unknown"), status);
	else if (node && node->ready == ANSWER_YES && node->cordoned)
		content->summary = phrase(content, "%s  cordoned", unit_name(content->machine, host));
	else
		content->summary = phrase(content, "%s  %s", unit_name(content->machine, host), status);
}

static void
overview(struct pane_content *content)
{
	const struct node *node = content_node(content);
	struct lines *lines = &content->lines;

	if (node && node->cordoned)
		lines_add(lines, TONE_WARN, "cordoned %s", cordoner(content, node));
	if (node && node->pressures.len)
		lines_add(lines, TONE_WARN, "%s", content_list(content, &node->pressures));

	const struct host *host = content_host(content);

	summarise(content, host, node);
	distro_overview(content, PANE_SERVICE);
	/* Its Node and its pods read as Ready for a while yet. */
	if (machine_power(content->context, content->machine) == ANSWER_NO)
		return;
	if (host)
		lines_add(lines, TONE_PLAIN, "%s", unit_state(content, &host->service));
	if (node)
		lines_add(lines, node->ready == ANSWER_YES ? TONE_PLAIN : TONE_WARN, "%s",
		          ready_condition(content, node));
	if (host && host->service.restarts) {
		lines_add(lines, TONE_WARN, "%d restart%s of the unit", host->service.restarts,
		          str_plural(host->service.restarts));
	}
	if (node)
		overview_of_daemons(content);
}

static void
write_unit(struct pane_content *content)
{
	lines_heading(&content->lines, "Unit");

	const struct host *host = content_fact(content, SOURCE_HOST);

	if (!host)
		return;
	content_field(content, unit_name(content->machine, host), unit_state(content, &host->service));
	content_field(content, "restarts", phrase(content, "%d", host->service.restarts));
	content_field(content, "server", pairs_get(&host->config, "server"));
	content_field(content, "token", host->has_token ? "present" : "none");
	content_field(content, "etcd data", host->has_etcd_data ? "present" : NULL);
	lines_heading(&content->lines, "Log of %s", unit_name(content->machine, host));
	lines_log(&content->lines, &host->service.log);
}

static void
write_node(struct pane_content *content)
{
	const struct node *node = content->machine->node;

	lines_heading(&content->lines, "Node");
	if (!content_feed(content, SOURCE_NODES, NULL))
		return;
	content_field(content, "status", machine_status(content->context, content->machine));
	if (!node)
		return;
	content_field(content, "condition", ready_condition(content, node));
	content_field(content, "message", node->ready_message);
	content_field(content, "cordoned", node->cordoned ? cordoner(content, node) : "no");
	content_field(content, "pressure", content_list(content, &node->pressures));
	EACH (taint, &node->taints) {
		content_field(content, "taint",
		              phrase(content, "%s%s%s:%s", str_or(taint->key, ""),
		                     str_empty(taint->value) ? "" : "=", str_or(taint->value, ""),
		                     str_or(taint->effect, "")));
	}
}

static void
write_daemons(struct pane_content *content)
{
	lines_heading(&content->lines, "DaemonSet and static pods");

	const struct feed *pods = content_feed(content, SOURCE_PODS, NULL);
	size_t before = content->lines.total;

	if (!pods)
		return;
	EACH_FACT (struct pod, pod, machine_node_facts(content->machine, pods)) {
		if (!is_daemon(pod) && !pod->mirror)
			continue;
		lines_add(&content->lines, pod->ready ? TONE_PLAIN : TONE_WARN, "  %s  %s", pod->fact.key,
		          pod->ready ? "ready" : pod_trouble(content, pod));
		content_involve(content, "Pod", pod->fact.key);
	}
	if (content->lines.total == before)
		lines_add(&content->lines, TONE_DIM, "  none");
}

static void
facts(struct pane_content *content)
{
	write_node(content);
	distro_facts(content, PANE_SERVICE);
	write_daemons(content);
	if (machine_uses_ssh(content->machine) &&
	    machine_power(content->context, content->machine) != ANSWER_NO)
		write_unit(content);
	content_involve(content, "Node", content->machine->target.name);
}

static void
commands(struct pane_content *content)
{
	const struct machine *machine = content->machine;

	content_kubectl(content, WORDS("describe", "node", machine->target.name));
	content_kubectl(content, WORDS("get", "daemonsets", "-A"));
	distro_commands(content, PANE_SERVICE);
	if (machine_uses_ssh(machine)) {
		const char *unit = unit_name(machine, machine_fact(content->context, machine, SOURCE_HOST));

		content_ssh(content, machine, WORDS("systemctl", "status", unit));
		content_ssh(content, machine, WORDS("sudo", "journalctl", "-u", unit, "-n", "100"));
	}
}

const struct pane_writer pane_service = { .overview = overview, .facts = facts, .commands = commands };
