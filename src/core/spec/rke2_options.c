#include "core/spec/rke2_options.h"

#include "base/str.h"

#define BY_KEY "RKE2_*"
#define OWN IF_DIFFERS_IGNORE, 0
#define CRITICAL IF_DIFFERS_JOIN_FAILS, ROLE_SERVER
#define CHARTS IF_DIFFERS_CLUSTER_CHANGES, ROLE_CONTROL_PLANE
#define SERVERS IF_DIFFERS_WARN, ROLE_SERVER
#define ANY IF_DIFFERS_WARN, 0

static const struct rke2_option options[] = {
	{ "cloud-provider-name", CHARTS, .variable = BY_KEY,
	  .effect = "the join would remove or replace the cloud provider and its CSI driver everywhere" },
	{ "cloud-provider-name", IF_LACKING_NODE_SUFFERS, 0, .variable = BY_KEY,
	  .effect = "the node would get no provider ID, and its volumes might not attach" },
	{ "cni", CHARTS, FORM_SEQUENCE, "canal", .variable = BY_KEY,
	  .effect = "the join would change the whole cluster's network" },
	{ "disable", CHARTS, FORM_SET, .effect = "the join would remove or install charts everywhere" },
	{ "disable-kube-proxy", IF_DIFFERS_CLUSTER_CHANGES, ROLE_SERVER, FORM_SWITCH,
	  .effect = "each node that starts through this server would take that value" },
	{ "ingress-controller", CHARTS, FORM_SEQUENCE, .variable = BY_KEY,
	  .effect = "the join would change the whole cluster's ingress controller" },
	{ "ingress-controller", CHARTS, .variable = "RKE_INGRESS_CONTROLLER" },
	{ "prime", CHARTS, FORM_SWITCH, .variable = BY_KEY,
	  .effect = "the join would point every chart at another registry" },
	{ "system-default-registry", CHARTS, .variable = BY_KEY,
	  .effect = "the join would point every chart at another registry" },
	{ "system-default-registry", SERVERS },

	{ "agent-token", CRITICAL, .variable = BY_KEY, .secret = true },
	{ "cluster-cidr", CRITICAL, FORM_SEQUENCE, "10.42.0.0/16" },
	{ "service-cidr", CRITICAL, FORM_SEQUENCE, "10.43.0.0/16" },
	{ "cluster-dns", CRITICAL, FORM_SEQUENCE },
	{ "cluster-domain", CRITICAL, FORM_TEXT, "cluster.local" },
	{ "disable-cloud-controller", CRITICAL, FORM_SWITCH },
	{ "egress-selector-mode", CRITICAL, FORM_TEXT, "agent" },
	{ "embedded-registry", CRITICAL, FORM_SWITCH },
	{ "enable-servicelb", CRITICAL, FORM_SWITCH, .variable = BY_KEY },
	{ "secrets-encryption-provider", CRITICAL, FORM_TEXT, "aescbc" },
	{ "supervisor-metrics", CRITICAL, FORM_SWITCH },

	{ "tls-san", IF_LACKING_NODE_SUFFERS, ROLE_CONTROL_PLANE, FORM_SET,
	  .effect = "clients that use that name would fail here" },
	{ "etcd-s3", IF_LACKING_NODE_SUFFERS, ROLE_ETCD, FORM_SWITCH,
	  .effect = "its snapshots would stay on the node" },

	{ "etcd-s3-access-key", SERVERS, .variable = "AWS_ACCESS_KEY_ID", .secret = true },
	{ "etcd-s3-secret-key", SERVERS, .variable = "AWS_SECRET_ACCESS_KEY", .secret = true },
	{ "etcd-s3-session-token", SERVERS, .variable = "AWS_SESSION_TOKEN", .secret = true },
	{ "etcd-s3-bucket", SERVERS },
	{ "etcd-s3-config-secret", SERVERS },
	{ "etcd-s3-endpoint", SERVERS },
	{ "etcd-s3-folder", SERVERS },
	{ "etcd-s3-region", SERVERS, FORM_TEXT, "us-east-1" },
	{ "etcd-snapshot-retention", SERVERS, FORM_TEXT, "5" },
	{ "etcd-snapshot-schedule-cron", SERVERS, FORM_TEXT, "0 */12 * * *" },
	{ "datastore-endpoint", SERVERS, .variable = BY_KEY, .secret = true },
	{ "audit-policy-file", SERVERS, .variable = BY_KEY },
	{ "pod-security-admission-config-file", SERVERS, .variable = BY_KEY },
	{ "service-node-port-range", SERVERS, FORM_TEXT, "30000-32767" },
	{ "write-kubeconfig-mode", SERVERS, .variable = "RKE2_KUBECONFIG_MODE" },
	{ "profile", ANY, .variable = "RKE2_CIS_PROFILE" },
	{ "data-dir", ANY, FORM_TEXT, "/var/lib/rancher/rke2", .variable = BY_KEY },
	{ "cloud-provider-config", ANY, .variable = BY_KEY },
	{ "kubelet-path", ANY, .variable = BY_KEY },
	{ "resolv-conf", ANY, .variable = BY_KEY },
	{ "selinux", ANY, FORM_SWITCH, .variable = BY_KEY },
	{ "protect-kernel-defaults", ANY, FORM_SWITCH },
	{ "node-external-ip", ANY, FORM_ADDRESS },
	{ "node-external-dns", ANY, FORM_ADDRESS },
	{ "node-internal-dns", ANY, FORM_ADDRESS },
	{ "advertise-address", SERVERS, FORM_ADDRESS },
	{ "bind-address", ANY, FORM_ADDRESS },
	{ "*-arg", ANY, FORM_SET },
	{ "*-extra-env", ANY, FORM_SET, .variable = BY_KEY },
	{ "*-extra-mount", ANY, FORM_SET, .variable = BY_KEY },
	{ "*-image", ANY, .variable = BY_KEY },

	{ "server", OWN, .variable = "RKE2_URL" },
	{ "token", OWN, .variable = BY_KEY, .secret = true },
	{ "token-file", OWN, .variable = BY_KEY },
	{ "agent-token-file", OWN, .variable = BY_KEY },
	{ "config", OWN, .variable = "RKE2_CONFIG_FILE" },
	{ "node-name", OWN, .variable = BY_KEY },
	{ "node-ip", OWN, FORM_SEQUENCE },
	{ "node-label", OWN, FORM_SET },
	{ "node-taint", OWN, FORM_SET },
	{ "cluster-init", OWN, FORM_SWITCH },
	{ "cluster-reset", OWN, FORM_SWITCH, .variable = BY_KEY },
	{ "disable-apiserver", OWN, FORM_SWITCH },
	{ "disable-controller-manager", OWN, FORM_SWITCH },
	{ "disable-etcd", OWN, FORM_SWITCH },
	{ "disable-scheduler", OWN, FORM_SWITCH },
};

const struct rke2_option *
rke2_option_at(size_t index)
{
	return index < COUNT(options) ? &options[index] : NULL;
}

static bool
has_key(const struct rke2_option *option, const char *key)
{
	return *option->key == '*' ? str_ends(key, option->key + 1) : str_eq(key, option->key);
}

const struct rke2_option *
rke2_option(const char *key, unsigned roles)
{
	static const struct rke2_option unlisted = { "*", ANY }, unused = { "*", OWN };
	const struct rke2_option *otherwise = &unlisted;

	for (const struct rke2_option *option = options; option < options + COUNT(options); option++) {
		if (has_key(option, key) && (!option->roles || option->roles & roles))
			return option;
		if (has_key(option, key))
			otherwise = &unused;
	}
	return otherwise;
}

static const char *
long_name(const char *key)
{
	static const struct pair short_names[] = {
		{ "c", "config" }, { "d", "data-dir" }, { "i", "node-ip" },
		{ "s", "server" }, { "t", "token" },
	};

	for (size_t i = 0; i < COUNT(short_names); i++) {
		if (str_eq(key, short_names[i].key))
			return short_names[i].value;
	}
	return key;
}

void
rke2_settings_apply(struct pool *pool, struct pairs *settings, const struct pairs *entries)
{
	struct names begun = { 0 };

	EACH (entry, entries) {
		const char *key = long_name(pool_strn(pool, entry->key, strcspn(entry->key, "+[")));
		bool appends = strchr(entry->key, '+') || names_has(&begun, entry->key);
		const char *before = appends ? str_or(pairs_get(settings, key), "") : "";

		if (strchr(entry->key, '['))
			names_add_once(pool, &begun, entry->key);
		pairs_set(pool, settings, key,
		          pool_printf(pool, "%s%s%s", before, *before && *entry->value ? "," : "",
		                      entry->value));
	}
}

void
rke2_settings_of_flags(struct pool *pool, struct pairs *flags, const struct names *words)
{
	for (size_t i = 0; i < words->len; i++) {
		if (*words->at[i] != '-')
			continue;

		char *value = pool_str(pool, words->at[i] + strspn(words->at[i], "-"));
		const char *key = long_name(strsep(&value, "="));
		enum option_form form = rke2_option(key, ROLE_SERVER)->form;
		bool is_list = form == FORM_SET || form == FORM_SEQUENCE;

		/* Only a list takes a value that looks like a flag, as in "--kubelet-arg --v=2". */
		if (!value && i + 1 < words->len && (is_list || *words->at[i + 1] != '-'))
			value = pool_str(pool, words->at[++i]);
		pairs_add(pool, flags, is_list ? pool_printf(pool, "%s+", key) : key, value ? value : "true");
	}
}

/* Returns the key that a variable sets, or NULL. Most keys have no variable. */
static const char *
key_of_variable(struct pool *pool, const char *variable)
{
	char *key =
		str_starts(variable, "RKE2_") ? str_lower(pool_str(pool, variable + strlen("RKE2_"))) : NULL;

	for (char *mark = key; mark && (mark = strchr(mark, '_'));)
		*mark = '-';
	for (const struct rke2_option *option = options; option < options + COUNT(options); option++) {
		if (str_eq(option->variable, variable))
			return option->key;
		if (str_eq(option->variable, BY_KEY) && has_key(option, key))
			return key;
	}
	return NULL;
}

void
rke2_settings_of_environment(struct pool *pool, struct pairs *settings, const struct pairs *environment)
{
	EACH (variable, environment) {
		const char *key = key_of_variable(pool, variable->key);

		if (key && *variable->value && str_empty(pairs_get(settings, key)))
			pairs_set(pool, settings, key, variable->value);
	}
}
