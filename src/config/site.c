#include "config/site.h"

#include "base/str.h"
#include "base/url.h"
#include "config/runbook.h"
#include "config/values.h"
#include "core/catalog.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz0123456789"

enum {
	MOST_PROBES = 32,
	PROBE_TIMEOUT_MS = SECONDS(2),
	PROBE_TIMEOUT_MOST_MS = SECONDS(10),
	GATE_EVERY_MS = SECONDS(5),
	GATE_EVERY_MOST_MS = SECONDS(30),
};

/* What follows a host: ":8080/path". 0 if that is no port. */
static int
port_in(const char *rest, int usual)
{
	if (*rest != ':')
		return usual;

	char *end;
	long port = strtol(rest + 1, &end, 10);

	return port > 0 && port <= UINT16_MAX && strchr("/?", *end) ? (int)port : 0;
}

static int
read_probe_url(const struct yaml *node, void *out, struct err *err)
{
	struct window_probe *probe = out;
	struct pool *pool = node->file->pool;

	if (value_endpoint(node, &probe->url, err) < 0)
		return -1;

	struct url url = url_split(pool, probe->url, ":/?[]");

	probe->scheme = url.scheme;
	probe->host = url.host;
	probe->rest = str_or(url.rest, "");
	probe->port = port_in(probe->rest, str_eq(probe->scheme, "https")  ? 443
	                                   : str_eq(probe->scheme, "http") ? 80
	                                                                   : 0);
	if (!*url.host || !url.rest || !probe->port || !strchr(":/?", *probe->rest) ||
	    !(str_eq(probe->scheme, "https") || str_eq(probe->scheme, "http") ||
	      str_eq(probe->scheme, "tcp")))
		return yaml_fail(node, err, "'%.80s' must be an http:// or https:// URL, or tcp://HOST:PORT",
		                 probe->url);
	return 0;
}

#define PROBE(member) offsetof(struct window_probe, member)

static int
add_probe(const struct yaml *node, void *out, struct err *err)
{
	static const struct yaml_field fields[] = {
		{ "name", value_name, PROBE(name), .required = true },
		{ "url", read_probe_url, .required = true },
		{ "node", value_node_name, PROBE(node) },
		{ "status", yaml_int, PROBE(status) },
		{ "contains", yaml_text, PROBE(contains) },
		{ "ca-file", yaml_path, PROBE(ca_file) },
		{ "insecure", yaml_bool, PROBE(insecure) },
		{ "timeout", yaml_duration, PROBE(timeout_ms) },
		{ 0 },
	};
	struct window *window = out;
	struct window_probe probe = { .timeout_ms = PROBE_TIMEOUT_MS };

	if (yaml_read(node, fields, &probe, err) < 0)
		return -1;
	if (str_eq(probe.scheme, "tcp") &&
	    (probe.status || probe.contains || probe.ca_file || probe.insecure))
		return yaml_fail(node, err,
		                 "a tcp:// probe only connects: it takes name, url, node and timeout");
	if (yaml_get(node, "status") && (probe.status < 200 || probe.status > 599))
		return yaml_fail(yaml_get(node, "status"), err, "'status' must be from 200 to 599");
	if (probe.timeout_ms > PROBE_TIMEOUT_MOST_MS)
		return yaml_fail(yaml_get(node, "timeout"), err, "a probe's 'timeout' is at most %s",
		                 units_duration(PROBE_TIMEOUT_MOST_MS).text);
	EACH (earlier, &window->probes) {
		if (str_eq(earlier->name, probe.name))
			return yaml_fail(node, err, "another probe is already named %s", probe.name);
	}
	if (window->probes.len == MOST_PROBES)
		return yaml_fail(node, err, "a window has at most %d probes", MOST_PROBES);
	*list_add(&window->pool, &window->probes) = probe;
	return 0;
}

int
site_read_probes(const struct yaml *node, void *out, struct err *err)
{
	return yaml_each(node, add_probe, out, err);
}

static int
read_service(const struct yaml *node, void *out, struct err *err)
{
	struct window_canary *canary = out;
	const char *text;

	if (yaml_text(node, &text, err) < 0)
		return -1;

	size_t name = strspn(text, LOWER "-"),
	       space = text[name] == '.' ? strspn(text + name + 1, LOWER "-") : 0;
	const char *rest = space ? text + name + 1 + space : "";

	canary->port = *text != '-' && name && *rest == ':' && !strpbrk(rest, "/?") ? port_in(rest, 0) : 0;
	if (!canary->port)
		return yaml_fail(node, err, "'service' must be NAME.NAMESPACE:PORT");
	canary->service = pool_strn(node->file->pool, text, (size_t)(rest - text));
	return 0;
}

#define CANARY(member) offsetof(struct window_canary, member)

int
site_read_canary(const struct yaml *node, void *out, struct err *err)
{
	static const struct yaml_field fields[] = {
		{ "image", yaml_text, CANARY(image) },
		{ "namespace", value_node_name, CANARY(space) },
		{ "service", read_service },
		{ "storage-class", value_node_name, CANARY(storage_class) },
		{ 0 },
	};
	struct window_canary *canary = &((struct window *)out)->canary;

	return node->kind == YAML_TEXT ? yaml_bool(node, &canary->on, err)
	                               : yaml_read(node, fields, canary, err);
}

#define NETBOX(member) offsetof(struct window, netbox.member)

int
site_read_netbox(const struct yaml *node, void *out, struct err *err)
{
	static const struct yaml_field fields[] = {
		{ "url", value_url, NETBOX(url), .required = true },
		{ "token", value_secret, NETBOX(token), .required = true },
		{ "ca-file", yaml_path, NETBOX(ca_file) },
		{ "cluster-id", yaml_int, NETBOX(cluster_id) },
		{ 0 },
	};

	return yaml_read(node, fields, out, err);
}

struct gate_draft {
	struct gate gate;
	struct site_rule rule;
	const char *resource, *space, *object, *condition;
	struct pairs labels;
};

static int
read_hook(const struct yaml *node, void *out, struct err *err)
{
	int index = yaml_choice(node, "hook", runbook_hook_names, err);

	*(const char **)out = index < 0 ? NULL : runbook_hook_names[index];
	return index < 0 ? -1 : 0;
}

/* "GROUP/VERSION/PLURAL", or "v1/PLURAL", as the path of a collection. */
static int
locate_objects(const struct yaml *node, struct gate_draft *draft, struct err *err)
{
	struct pool *pool = node->file->pool;
	const char *type = draft->resource, *plural = strrchr(type, '/'), *first = strchr(type, '/');
	bool core = first == plural;

	if (!plural || !value_is_word(type, "-./", 253) || strpbrk(type, VALUE_UPPER) || strstr(type, "..") ||
	    strstr(type, "//") || (core ? !str_starts(type, "v1/") : strchr(first + 1, '/') != plural))
		return yaml_fail(
			yaml_get(node, "resource"), err,
			"'resource' must be GROUP/VERSION/PLURAL, such as apps/v1/deployments, or v1/PLURAL");

	const char *path =
		pool_printf(pool, "/%s/%.*s%s%s%s", core ? "api" : "apis", (int)(plural - type), type,
	                    draft->space ? "/namespaces/" : "", str_or(draft->space, ""), plural);

	if (draft->object)
		path = pool_printf(pool, "%s?fieldSelector=metadata.name%%3D%s", path, draft->object);
	EACH (label, &draft->labels) {
		if (!value_is_word(label->key, "-_./", 317) || !value_is_word(label->value, "-_.", 63))
			return yaml_fail(yaml_get(node, "labels"), err, "'%.80s: %.80s' is not a label",
			                 label->key, label->value);
		path = pool_printf(pool, "%s%s%s%%3D%s", path,
		                   label > draft->labels.at ? "%2C"
		                   : draft->object          ? "&labelSelector="
		                                            : "?labelSelector=",
		                   label->key, label->value);
	}
	draft->rule.subject = path;
	return 0;
}

static int
finish_condition(const struct yaml *node, struct gate_draft *draft, struct err *err)
{
	struct site_rule *rule = &draft->rule;

	if (!draft->condition == !rule->field || (rule->field && !rule->value))
		return yaml_fail(node, err, "gate %s needs either 'condition', or 'field' and 'equals'",
		                 draft->gate.name);
	rule->truth = yaml_truth(rule->value);
	if (draft->condition) {
		rule->field = pool_printf(node->file->pool, "status.conditions.%s.status", draft->condition);
		rule->value = !rule->truth                  ? str_or(rule->value, "True")
		              : str_eq(rule->truth, "true") ? "True"
		                                            : "False";
	}
	draft->gate.help = pool_printf(node->file->pool, "The site's own: %s of %s is %s.", rule->field,
	                               draft->resource, rule->value);
	return locate_objects(node, draft, err);
}

#define GATE(member) offsetof(struct gate_draft, member)
// clang-format off
#define GATE_FIELDS \
	{ "name", value_name, GATE(gate.name), .required = true }, \
	{ "at", read_hook, GATE(rule.hook) }, \
	{ "timeout", yaml_duration, GATE(gate.timeout_ms) }
// clang-format on

static int
add_gate(const struct yaml *node, void *out, struct err *err)
{
	static const struct yaml_field of_command[] = {
		GATE_FIELDS,
		{ "command", yaml_text, GATE(rule.command), .required = true },
		{ "every", yaml_duration, GATE(rule.every_ms) },
		{ 0 },
	};
	static const struct yaml_field of_objects[] = {
		GATE_FIELDS,
		{ "resource", yaml_text, GATE(resource) },
		{ "namespace", value_node_name, GATE(space) },
		{ "object", value_node_name, GATE(object) },
		{ "labels", yaml_pairs, GATE(labels) },
		{ "condition", yaml_text, GATE(condition) },
		{ "field", yaml_text, GATE(rule.field) },
		{ "equals", yaml_text, GATE(rule.value) },
		{ 0 },
	};
	struct window *window = out;
	struct gate_draft *draft = pool_alloc(&window->pool, sizeof(*draft));

	draft->rule.every_ms = GATE_EVERY_MS;
	draft->gate = (struct gate){
		.help = "The site's own: its command exits 0.",
		.advice = "This gate is declared in the window. Fix what it checks, or waive it.",
		.pane = PANE_CLUSTER,
		.timeout_ms = MINUTES(5),
		.rule = &draft->rule
	};
	if (!yaml_get(node, "command") == !yaml_get(node, "resource"))
		return yaml_fail(node, err, "a gate needs either 'command' or 'resource'");
	if (yaml_read(node, yaml_get(node, "command") ? of_command : of_objects, draft, err) < 0 ||
	    (draft->resource && finish_condition(node, draft, err) < 0))
		return -1;

	const char *name = draft->gate.name;

	if (window_gate_find(window, name) || action_find(name) || str_eq(name, "next-step"))
		return yaml_fail(node, err, "a gate or an action is already named %s", name);
	if (draft->rule.every_ms > GATE_EVERY_MOST_MS)
		return yaml_fail(yaml_get(node, "every"), err, "'every' is at most %s",
		                 units_duration(GATE_EVERY_MOST_MS).text);
	if (window->gates.len == MOST_SITE_GATES)
		return yaml_fail(node, err, "a window has at most %d gates of its own", MOST_SITE_GATES);
	*list_add(&window->pool, &window->gates) = &draft->gate;
	return 0;
}

int
site_read_gates(const struct yaml *node, void *out, struct err *err)
{
	return yaml_each(node, add_gate, out, err);
}
