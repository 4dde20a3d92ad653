#include "base/str.h"
#include "base/units.h"
#include "config/alertmanager.h"
#include "config/config.h"
#include "config/flatten.h"
#include "config/machine.h"
#include "config/replacement.h"
#include "config/runbook.h"
#include "config/site.h"
#include "config/staging.h"
#include "config/talos/talos.h"
#include "config/values.h"
#include "core/facts/drift.h"

#define AT(member) offsetof(struct window, member)

static int
add_server(const struct yaml *node, void *out, struct err *err)
{
	return value_url(node, list_add(node->file->pool, (struct names *)out), err);
}

static int
read_servers(const struct yaml *node, void *out, struct err *err)
{
	return yaml_each(node, add_server, out, err);
}

static int
read_user(const struct yaml *node, void *out, struct err *err)
{
	const char **user = out;

	if (yaml_text(node, user, err) < 0)
		return -1;
	/* It may become an argument of ssh. */
	if (**user == '-' || strpbrk(*user, " \t\r\n:"))
		return yaml_fail(node, err, "'user' must be a login name");
	return 0;
}

static int
read_port(const struct yaml *node, void *out, struct err *err)
{
	int *port = out;

	if (yaml_int(node, port, err) < 0 || *port < 1 || *port > UINT16_MAX)
		return yaml_fail(node, err, "'port' must be a number from 1 to %d", UINT16_MAX);
	return 0;
}

static int
read_time(const struct yaml *node, void *out, struct err *err)
{
	const char *text = NULL;

	if (yaml_text(node, &text, err) < 0)
		return -1;
	if (units_parse_time(text, out))
		return 0;
	return yaml_fail(node, err, "'%s' is not a time with its zone, such as 2026-06-14T04:00:00+02:00",
	                 text);
}

static int
read_vsphere_insecure(const struct yaml *node, void *out, struct err *err)
{
	struct window *window = out;
	int status = yaml_bool(node, &window->vsphere.insecure, err);

	window->vsphere.verifies = !window->vsphere.insecure;
	return status;
}

static int
read_negated(const struct yaml *node, void *out, struct err *err)
{
	bool *flag = out;

	if (yaml_bool(node, flag, err) < 0)
		return -1;
	*flag = !*flag;
	return 0;
}

static int
read_others(const struct yaml *node, void *out, struct err *err)
{
	static const char *const words[] = {
		[OTHERS_STAY] = "stay",
		[OTHERS_CORDONED] = "cordon",
		[OTHERS_AVOIDED] = "avoid",
		NULL,
	};
	int index = yaml_choice(node, "choice", words, err);

	if (index < 0)
		return -1;
	*(enum cordon_others *)out = index;
	return 0;
}

static int
read_surge(const struct yaml *node, void *out, struct err *err)
{
	static const char *const words[] = {
		[SURGE_AUTO] = "auto", [SURGE_ALL] = "all", [SURGE_NEVER] = "never", NULL
	};
	int index = yaml_choice(node, "choice", words, err);

	if (index < 0)
		return -1;
	*(enum surge *)out = index;
	return 0;
}

static int
add_critical(const struct yaml *node, void *out, struct err *err)
{
	const char *text;

	if (yaml_text(node, &text, err) < 0)
		return -1;

	size_t len = strcspn(text, "/");

	if (!value_is_word(pool_strn(node->file->pool, text, len), "-", 63) ||
	    (text[len] && !value_is_word(text + len + 1, "-.", 253)) || strpbrk(text, VALUE_UPPER))
		return yaml_fail(node, err, "'%.80s' must be NAMESPACE or NAMESPACE/NAME, in lower case",
		                 text);
	names_add(node->file->pool, out, text);
	return 0;
}

static int
read_critical(const struct yaml *node, void *out, struct err *err)
{
	return yaml_each(node, add_critical, out, err);
}

static int
read_timeouts(const struct yaml *node, void *out, struct err *err)
{
	struct window *window = out;
	struct names known = { 0 };

	if (yaml_expect(node, YAML_MAP, err) < 0)
		return -1;
	runbook_gate_names(&window->pool, &known);
	runbook_action_names(&window->pool, &known);
	EACH (gate, &window->gates)
		names_add(&window->pool, &known, (*gate)->name);
	EACH (item, &node->items) {
		struct timeout *timeout = list_add(&window->pool, &window->timeouts);

		timeout->name = item->key;
		if (!names_has(&known, item->key))
			return yaml_unknown(item, "gate or action", item->key, &known, err);
		if (yaml_duration(item, &timeout->ms, err) < 0)
			return -1;
	}
	return 0;
}

static const struct yaml_field cluster_fields[] = {
	{ "context", yaml_text, AT(context) },
	{ "kubeconfig", yaml_path, AT(kubeconfig) },
	{ "servers", read_servers, AT(servers) },
	{ 0 },
};

static const struct yaml_field ssh_fields[] = {
	{ "user", read_user, AT(ssh.user) },
	{ "port", read_port, AT(ssh.port) },
	{ "config", yaml_path, AT(ssh.config) },
	{ "identity-file", yaml_path, AT(ssh.identity_file) },
	{ "known-hosts", yaml_path, AT(ssh.known_hosts) },
	{ 0 },
};

static const struct yaml_field vsphere_fields[] = {
	{ "url", value_endpoint, AT(vsphere.url) },
	{ "username", yaml_text, AT(vsphere.username) },
	{ "password", value_secret, AT(vsphere.password) },
	{ "ca-file", yaml_path, AT(vsphere.ca_file) },
	{ "insecure", read_vsphere_insecure },
	{ 0 },
};

static const struct yaml_field rke2_fields[] = {
	{ "server", value_url, AT(rke2.server) },
	{ "token", value_secret, AT(rke2.token) },
	{ "config", value_config, AT(rke2.config) },
	{ 0 },
};

static const struct yaml_field rancher_fields[] = {
	{ "url", value_url, AT(rancher.url) },
	{ "cluster", yaml_text, AT(rancher.cluster) },
	{ "ca-file", yaml_path, AT(rancher.ca_file) },
	{ "token", value_secret, AT(rancher.token) },
	{ "registration", value_secret, AT(rancher.registration) },
	{ 0 },
};

static int
read_terraform(const struct yaml *node, void *out, struct err *err)
{
	static const struct yaml_field fields[] = {
		{ "plan", yaml_path, AT(terraform.plan) },
		{ "command", yaml_text, AT(terraform.command) },
		{ "every", yaml_duration, AT(terraform.every_ms) },
		{ 0 },
	};
	const struct window *window = out;

	if (yaml_read(node, fields, out, err) < 0)
		return -1;
	if (!window->terraform.plan == !window->terraform.command)
		return yaml_fail(node, err, "'terraform' needs either 'plan' or 'command'");
	if (window->terraform.every_ms > (window->terraform.command ? DRIFT_REST_MS : 0))
		return yaml_fail(yaml_get(node, "every"), err,
		                 "'every' goes with 'command', and is at most %s",
		                 units_duration(DRIFT_REST_MS).text);
	return 0;
}

static const struct yaml_field snapshot_fields[] = {
	{ "directory", yaml_path, AT(snapshot.directory) },
	{ "max-age", yaml_duration, AT(snapshot.max_age_ms) },
	{ 0 },
};

static const struct yaml_field drain_fields[] = {
	{ "delete-emptydir-data", yaml_bool, AT(drain.delete_emptydir_data) },
	{ "delete-local-data", yaml_bool, AT(drain.delete_local_data) },
	{ "force", yaml_bool, AT(drain.force) },
	{ "wait-for-jobs", yaml_bool, AT(drain.wait_for_jobs) },
	{ "evacuate", read_negated, AT(drain.leaves_replicas) },
	{ "others", read_others, AT(drain.others) },
	{ "surge", read_surge, AT(drain.surge) },
	{ "load-balancers", yaml_duration, AT(drain.balancers_ms) },
	{ 0 },
};

static const struct yaml_field reboot_fields[] = {
	{ "command", yaml_text, AT(reboot.command) },
	{ "os", yaml_text, AT(reboot.os) },
	{ "kernel", yaml_text, AT(reboot.kernel) },
	{ "version", machine_read_version, AT(reboot.version) },
	{ "only-if-needed", yaml_bool, AT(reboot.only_if_needed) },
	{ 0 },
};

static int
read_talos(const struct yaml *node, void *out, struct err *err)
{
	((struct window *)out)->talos.given = true;
	return yaml_read(node, talos_window_fields, out, err);
}

struct draft {
	struct window window; /* first, so that AT serves here too */
	const struct yaml *hooks, *replacements;
};

static const struct yaml_field window_fields[] = {
	{ "name", value_name, AT(name), .required = true },
	{ "cluster", .fields = cluster_fields },
	{ "ssh", .fields = ssh_fields },
	{ "vsphere", .fields = vsphere_fields },
	{ "rke2", .fields = rke2_fields },
	{ "talos", read_talos },
	{ "rancher", .fields = rancher_fields },
	{ "terraform", read_terraform },
	{ "snapshot", .fields = snapshot_fields },
	{ "drain", .fields = drain_fields },
	{ "reboot", .fields = reboot_fields },
	{ "pace", yaml_duration, AT(pace_ms) },
	{ "rest", yaml_duration, AT(rest_ms) },
	{ "ticket", yaml_text, AT(ticket) },
	{ "ends", read_time, AT(ends_ms) },
	{ "webhook", value_secret, AT(webhook) },
	{ "images", staging_read_images },
	{ "critical", read_critical, AT(critical) },
	{ "probes", site_read_probes },
	{ "canary", site_read_canary },
	{ "netbox", site_read_netbox },
	{ "alertmanager", alertmanager_read, AT(alertmanager) },
	{ "gates", site_read_gates },
	{ "timeouts", read_timeouts },
	{ "hooks", yaml_node, offsetof(struct draft, hooks) },
	{ "replacements", yaml_node, offsetof(struct draft, replacements), .required = true },
	{ 0 },
};

void
window_init(struct window *window)
{
	*window = (struct window){ .snapshot.max_age_ms = MINUTES(60),
		                   .canary = { .on = true, .space = "default", .port = 443 } };
}

int
window_load(struct window *window, const char *path, struct err *err)
{
	return window_parse(window, path, NULL, err);
}

int
window_parse(struct window *window, const char *path, const struct buf *text, struct err *err)
{
	struct draft draft = { 0 };
	struct window *loaded = &draft.window;

	window_init(window);
	window_init(loaded);

	const struct yaml *root =
		text ? yaml_parse(&loaded->pool, path, text->at, text->len, YAML_STRICT, err)
		     : yaml_load(&loaded->pool, path, YAML_STRICT, err);

	if (!root || yaml_read(root, window_fields, &draft, err) < 0 ||
	    replacements_read(loaded, draft.replacements, draft.hooks, err) < 0) {
		window_fini(loaded);
		return -1;
	}
	flatten(&loaded->values, "", root);
	loaded->directory = root->file->directory;
	loaded->path = pool_printf(&loaded->pool, "%s/%s", loaded->directory, basename(path));
	loaded->digest = replacements_digest(loaded);
	*window = *loaded;
	return 0;
}

void
window_fini(struct window *window)
{
	pool_fini(&window->pool);
	window_init(window);
}
