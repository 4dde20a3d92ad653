/* The settings of a block that an edit writes as a whole. */
#include "base/str.h"
#include "config/talos/talconfig_revision.h"
#include "core/facts/identifiers.h"

void
setting_put(struct revision *revision, const char *key, const char *text)
{
	revision_put(revision, piece_own(revision_block(revision), key),
	             pool_printf(revision->pool, "%s: %s", key, text));
}

/* Where only the value differs, a comment on its line stays, and so do its quotes. */
void
setting_disk(struct revision *revision, const struct pairs *disk)
{
	const struct piece *block = revision_block(revision),
			   *selector = piece_own(block, "installDiskSelector");
	const struct piece *device = piece_own(block, "installDisk");
	const char *path = pairs_get(disk, "path"), *text = "installDiskSelector:";
	const struct piece *word = path ? device : piece_own(selector, disk->at[0].key);

	EACH (term, disk)
		text = pool_printf(revision->pool, "%s\n  %s: %s", text, term->key,
		                   revision_quote(revision, term->value));
	if (word && (path || (selector->items.len == 1 && disk->len == 1)))
		revise(revision, word->start, word->end,
		       revision_quote(revision, str_or(path, disk->at[0].value)));
	else
		revision_put(
			revision, selector ? selector : device,
			path ? pool_printf(revision->pool, "installDisk: %s", revision_quote(revision, path))
			     : text);

	const struct piece *other =
		piece_own(revision_block(revision), path ? "installDiskSelector" : "installDisk");

	if (other)
		revision_drop(revision, other);
	/* Talos prefers a selector to a device. */
	if (path && piece_get(revision_block(revision), "installDiskSelector"))
		setting_put(revision, "installDiskSelector", "null");
}

/* The installer is the one that talhelper would choose for an inline schematic. */
void
setting_schematic(struct revision *revision, const char *schematic)
{
	const struct talconfig *config = revision->config;
	size_t model = (size_t)(revision->model - config->nodes.at);
	const struct yaml *spec = talconfig_setting(config, model, "machineSpec");
	const struct yaml *url = talconfig_setting(config, model, "talosImageURL");
	const char *image = url ? url->text : NULL, *variable = talconfig_unknown(config, image);
	bool secure =
		image ? strstr(image, "secureboot") != NULL : talconfig_is_true(yaml_get(spec, "secureboot"));
	const struct yaml *raw_factory = yaml_get(config->raw, "imageFactory");
	const char *registry = str_or(yaml_get_text(raw_factory, "registryURL"), "factory.talos.dev");

	variable = str_or(variable, talconfig_unknown(config, yaml_get_text(spec, "secureboot")));
	if (variable)
		revision_fail(revision,
		              "the window's schematic needs the variable %s, which is unset or encrypted",
		              variable);
	if (yaml_get(raw_factory, "installerURLTmpl"))
		revision_note(revision, &revision->splice->unverified,
		              "its talosImageURL does not follow installerURLTmpl");
	setting_put(revision, "talosImageURL",
	            pool_printf(revision->pool, "%s/%s-installer%s/%s",
	                        talconfig_as_written(config, registry),
	                        talconfig_as_written(config, str_or(yaml_get_text(spec, "mode"), "metal")),
	                        secure ? "-secureboot" : "", schematic));
	if (!str_eq(revision->hostname, revision->model->hostname) &&
	    piece_own(revision_block(revision), "schematic"))
		revision_drop(revision, piece_own(revision_block(revision), "schematic"));
}

void
setting_static_link(struct revision *revision, const struct pairs *values)
{
	const char *gateway = pairs_get(values, "gateway"),
		   *mac = revision_quote(revision, pairs_get(values, "mac"));
	const char *prefix = revision_quote(revision, pairs_get(values, "prefix"));
	const char *route = gateway ? pool_printf(revision->pool, "{network: \"%s/0\", gateway: %s}",
	                                          strchr(gateway, ':') ? "::" : "0.0.0.0",
	                                          revision_quote(revision, gateway))
	                            : "";

	revision_put(revision, NULL,
	             pool_printf(revision->pool,
	                         revision_block(revision)->flow
	                                 ? "networkInterfaces: [{deviceSelector: {hardwareAddr: %s}, "
	                                   "addresses: [%s], routes: [%s]}]"
	                                 : "networkInterfaces:\n  - deviceSelector: {hardwareAddr: %s}\n    "
	                                   "addresses: [%s]\n    routes: [%s]",
	                         mac, prefix, route));
	revision_note(revision, &revision->splice->notes,
	              "%s uses DHCP. This address is static, since DHCP gave the machine another one.",
	              revision->model->hostname);
}

/* A word may come from where no change reaches, and an ipAddress may be a name or a list. */
void
setting_settle(struct revision *revision, const char *key, const char *wanted, bool may_be_name)
{
	const struct piece *piece = piece_own(revision_block(revision), key);
	const char *text =
		piece ? words_resolve(revision, outline_scalar(&revision->outline,
	                                                       piece->target ? piece->target : piece))
		      : "";
	const char *name = host_name_short(revision->pool, revision->hostname);
	size_t quotes = *text == '"' || *text == '\'';

	text = pool_strn(revision->pool, text + quotes, strlen(text) - 2 * quotes);
	if (!str_eq(text, wanted) && !(may_be_name && words_find(text, name) && !strchr(text, ',')))
		setting_put(revision, key, revision_quote(revision, wanted));
}
