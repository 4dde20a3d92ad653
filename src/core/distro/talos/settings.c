/* A person's value for a Talos machine is checked against the machine and the cluster. */
#include <ctype.h>

#include "base/ip.h"
#include "base/str.h"
#include "base/url.h"
#include "core/distro/talos/block.h"
#include "core/distro/talos/questions.h"

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static const char *
check_fingerprint(const struct talos_setup *setup, struct setting *setting)
{
	if (str_eq_nocase(setting->value, "none"))
		return "only the window can do without a fingerprint";
	if (strspn(setting->value, ALPHANUMERIC "+/") != 43 || !str_eq(setting->value + 43, "="))
		return "a fingerprint is the 44 characters on the machine's console, of which the last is =";
	return NULL;
}

/* Returns what else has the address, in a text such as "the gateway", or NULL. */
static const char *
holder_of(const struct talos_setup *setup, const char *address)
{
	const struct context *context = setup->context;
	const struct machine *twin = machine_taken_over(context, setup->machine);
	const struct api *api = feed_one(context_feed(context, SOURCE_API));

	if (twin && ip_equals(address, twin->target.address) &&
	    ip_equals(address, setup->machine->target.address))
		return NULL;
	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		if (ip_is_among(address, &node->addresses))
			return pool_printf(context->pool, "the address of the Node %s", node->meta.name);
	}
	if (ip_equals(address, setup->vip))
		return "the VIP";
	if (ip_equals(address, setup->gateway) || ip_equals(address, setup->machine->target.spec->gateway))
		return "the gateway";
	for (size_t i = 0; setup->files && i < setup->files->nodes.len; i++) {
		const struct talos_node *node = &setup->files->nodes.at[i];

		if (ip_equals(address, node->vip))
			return "the VIP";
		if (node != setup->block && talos_node_has_address(node, address))
			return pool_printf(context->pool, "the address of %s in the talconfig",
			                   node->hostname);
	}
	if (api && ip_equals(address, url_host(context->pool, api->home)))
		return "the address of the Kubernetes API";
	EACH (server, &context->servers) {
		const struct host *host = talos_host(context, server);

		if (host && !machine_equals(server, setup->machine) && ip_is_among(address, &host->addresses))
			return pool_printf(context->pool, "an address of %s", server->target.name);
	}
	EACH_WINDOW_MACHINE (other, context) {
		if (ip_equals(address, url_host(context->pool, other->target.spec->bmc.url)))
			return pool_printf(context->pool, "the BMC of %s", other->target.name);
		if (!machine_equals(other, setup->machine) && other->state->expect.node != EXPECT_NO &&
		    ip_equals(address, other->target.address))
			return pool_printf(context->pool, "the address of %s", other->target.name);
	}
	return NULL;
}

static const char *
check_address(const struct talos_setup *setup, struct setting *setting)
{
	static const char *const no_hosts[] = { "0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3",
		                                "::/64",     "fe80::/10",   "ff00::/8" };
	struct pool *pool = setup->context->pool;
	/* The console shows an address with its prefix length. */
	const char *address =
		ip_parse(setting->value).size || (strchr(setting->value, '/') && ip_is_range(setting->value))
			? ip_canonical(pool, setting->value)
			: NULL;

	if (!address)
		return pool_printf(pool, "'%.60s' is not an IP address, such as 192.0.2.114", setting->value);
	for (size_t i = 0; i < COUNT(no_hosts); i++) {
		if (ip_in_range(address, no_hosts[i]))
			return pool_printf(pool, "%s is in %s, where no other machine can be reached",
			                   address, no_hosts[i]);
	}
	if (!feed_fresh(context_feed(setup->context, SOURCE_NODES), setup->context->now_ms))
		return "the Nodes cannot be read, so the address may be one of theirs";

	const char *holder = holder_of(setup, address);

	setting->value = address;
	return holder ? pool_printf(pool, "%s is %s", address, holder) : NULL;
}

/* Before the boot, a value is taken on trust as the window's is, and host-identity judges it later. */
static const char *
check_disk(const struct talos_setup *setup, struct setting *setting)
{
	struct pool *pool = setup->context->pool;
	struct pair term = { str_starts(setting->value, "/dev/") ? "path" : "serial", setting->value };

	if (!setup->host)
		return NULL;

	struct disk_match match = talos_match_disks(setup->host->talos, &(struct pairs){ &term, 1 }, NULL);
	const struct talos_disk *disk = match.first;
	size_t count = match.count;

	if (count != 1)
		return pool_printf(pool, "%s of %s %s the %s %s", count ? "several disks" : "no disk",
		                   setup->machine->target.name, count ? "have" : "has", term.key, term.value);
	if (disk->readonly || disk->cdrom)
		return pool_printf(pool, "%s is read-only", disk->path);
	setting->value = talos_lasting_name(setup->host->talos, disk);
	setting->meaning = talos_disk_choice(pool, disk);
	return NULL;
}

/* Returns the usual spelling of a MAC address, or NULL for other text. */
static const char *
mac_canonical(struct pool *pool, const char *text)
{
	char *mac = str_lower(pool_str(pool, text));
	bool valid = strlen(mac) == 17;

	for (size_t i = 0; valid && mac[i]; i++) {
		valid = i % 3 == 2 ? mac[i] == ':' || mac[i] == '-' : isxdigit((unsigned char)mac[i]) != 0;
		mac[i] = (char)(i % 3 == 2 ? ':' : mac[i]);
	}
	return valid ? mac : NULL;
}

static const char *
check_mac(const struct talos_setup *setup, struct setting *setting)
{
	struct pool *pool = setup->context->pool;
	const char *mac = mac_canonical(pool, setting->value);

	for (size_t i = 0; setup->host && i < setup->host->talos->links.len; i++) {
		const struct talos_link *link = &setup->host->talos->links.at[i];

		if (str_eq_nocase(link->mac, mac) || str_eq(link->name, setting->value)) {
			setting->value = link->mac;
			setting->meaning = talos_link_choice(pool, setup->host->talos, link);
			return NULL;
		}
	}
	if (!mac)
		return pool_printf(pool, "'%.60s' is not a MAC address, such as 02:00:5e:10:00:04",
		                   setting->value);
	setting->value = mac;
	return setup->host
	               ? pool_printf(pool, "no link of %s has the MAC %s", setup->machine->target.name, mac)
	               : NULL;
}

/* Returns the value in the machine's block, or else in its model's, that the key spells. It may be NULL. */
static const struct talos_identifier *
identifier_of(const struct talos_setup *setup, const char *key)
{
	const struct talos_node *model = setup->block ? setup->block : setup->peer;

	for (size_t i = 0; model && i < model->identifiers.len; i++) {
		const struct talos_identifier *old = &model->identifiers.at[i];

		if (old->kind <= TALOS_ADDRESS && str_eq_nocase(old->written, key))
			return old;
	}
	return NULL;
}

static const char *
refuse_key(const struct talos_setup *setup, const char *key)
{
	const char *written = pairs_get(&setup->machine->state->settings, key);

	if (identifier_of(setup, written))
		return pool_printf(setup->context->pool,
		                   "its block has %s in place of %s by now, so that is the key", written,
		                   key);
	return pool_printf(
		setup->context->pool,
		"%s has no setting '%.60s': the keys are maintenance-ip, fingerprint, disk, mac, and any "
		"MAC, disk or address in the block that scaffold copies",
		setup->machine->target.name, key);
}

/* The scaffold itself judges the value, on a copy of the machine that has it. */
static const char *
check_substitute(const struct talos_setup *setup, struct setting *setting)
{
	const struct talos_identifier *old = identifier_of(setup, setting->key);
	struct pool *pool = setup->context->pool;
	struct machine_state state = *setup->machine->state;
	struct machine trial = *setup->machine;

	if (!old || str_starts(setting->key, "applied-"))
		return refuse_key(setup, setting->key);
	setting->key = old->written;
	state.settings = pairs_copy(pool, &state.settings);
	pairs_set(pool, &state.settings, setting->key, setting->value);
	trial.state = &state;

	const char *fault = talos_scaffold_lacks(setup->context, &trial);

	if (str_starts(fault, pool_printf(pool, "the substitute %s for %s ", setting->value, setting->key)))
		return fault;
	/* The old address again means that it is to stay. */
	if (old->kind != TALOS_ADDRESS || str_eq(setting->value, old->written) ||
	    ip_equals(setting->value, old->value))
		return NULL;
	return check_address(setup, &(struct setting){ setting->key, setting->value });
}

/* The last row takes any other key. */
static const struct {
	const char *key;
	const char *(*check)(const struct talos_setup *setup, struct setting *setting);
	bool in_block; /* The machine's block in the talconfig has the value. */
} keys[] = {
	{ "fingerprint", check_fingerprint }, { "maintenance-ip", check_address },
	{ "disk", check_disk, true },         { "mac", check_mac, true },
	{ NULL, check_substitute, true },
};

const char *
talos_check_setting(const struct context *context, const struct machine *machine, struct setting *setting)
{
	struct talos_setup setup = talos_setup(context, machine);
	size_t i = 0;

	while (keys[i].key && !str_eq(keys[i].key, setting->key))
		i++;
	if (context->progress->files.edits && keys[i].in_block)
		setting->warning =
			"Its block is written already: run scaffold and render again before the apply.";
	return keys[i].check(&setup, setting);
}

/* A lease usually outlasts a reboot, and an address that does not is asked for again. */
bool
talos_lasts_one_boot(const struct pair *setting)
{
	return str_eq(setting->key, "fingerprint") ||
	       (str_eq(setting->key, "disk") && str_starts(setting->value, "/dev/") &&
	        !str_starts(setting->value, "/dev/disk/"));
}
