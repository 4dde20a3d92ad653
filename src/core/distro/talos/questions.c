/* What only a Talos machine's boot reveals is asked of a person, and the answer is checked. */
#include <ctype.h>

#include "base/ip.h"
#include "base/str.h"
#include "base/url.h"
#include "core/distro/talos/block.h"
#include "core/distro/talos/talos.h"

/* A machine whose address is known from before this step is left to boot for this long. */
#define BOOT_MS MINUTES(2)

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static const char *
name_of(const struct talos_setup *setup)
{
	return setup->machine->target.name;
}

/* Returns the machine's feed if its latest read failed and began after the latest setting, or else NULL. */
static const struct feed *
failed_read(const struct talos_setup *setup)
{
	const struct feed *feed = machine_feed(setup->context, setup->machine, SOURCE_HOST);
	bool failed = feed->state == FEED_FAILED || feed->state == FEED_IMPOSTOR;

	return failed && feed->seen_ms >= setup->machine->state->set_ms ? feed : NULL;
}

static bool
ask_fingerprint(const struct talos_setup *setup, struct question *question)
{
	const struct machine *machine = setup->machine;
	const struct feed *feed = failed_read(setup);
	const char *pinned = talos_setting(machine, "fingerprint", machine->target.spec->talos.fingerprint);

	/* Both a wrong certificate and a wrong UUID make an impostor, and only the reason tells which. */
	if (!pinned || !feed || feed->state != FEED_IMPOSTOR || !strstr(feed->error, "fingerprint"))
		return false;
	question->text = pool_printf(setup->context->pool, "Which fingerprint does the console of %s show?",
	                             name_of(setup));
	question->note =
		pool_printf(setup->context->pool,
	                    "The certificate at %s does not have the fingerprint %s. Each boot makes a "
	                    "new one. If the console still shows that one, another machine has the "
	                    "address: correct that with `set %s maintenance-ip ADDRESS`.",
	                    talos_maintenance_address(machine), pinned, name_of(setup));
	return true;
}

static bool
ask_address(const struct talos_setup *setup, struct question *question)
{
	const struct context *context = setup->context;
	const struct machine *machine = setup->machine;
	const struct progress *progress = context->progress;
	const struct feed *feed = failed_read(setup);
	bool given = talos_setting(machine, "maintenance-ip", machine->target.spec->talos.maintenance_ip);

	if (!feed || machine->state->expect.power != EXPECT_YES ||
	    machine_power(context, machine) == ANSWER_NO)
		return false;
	if (given && !progress->stop.cause && machine->state->set_ms < progress->step_began_ms &&
	    context->now_ms < progress->step_began_ms + BOOT_MS)
		return false;
	question->text =
		pool_printf(context->pool, "Which address does the console of %s show?", name_of(setup));
	question->note = pool_printf(context->pool,
	                             "It does not answer in maintenance mode at %s, %s. It may still be "
	                             "booting, or DHCP may have given it another address.",
	                             talos_maintenance_address(machine),
	                             given ? "the address that was given" : "its planned address");
	question->may_settle = true;
	return true;
}

/* A serial or a link by ID names the same disk after a reboot, and the kernel's name may not. */
static const char *
lasting_name(const struct talos_host *host, const struct talos_disk *disk)
{
	struct pair term = { "serial", disk->serial };
	struct disk_match match =
		talos_match_disks(host, &(struct pairs){ &term, disk->serial != NULL }, NULL);

	if (match.count == 1 && match.first == disk)
		return disk->serial;
	EACH (link, &disk->symlinks) {
		if (str_starts(*link, "/dev/disk/by-id/"))
			return *link;
	}
	return disk->path;
}

static const char *
describe_disk(struct pool *pool, const struct talos_disk *disk)
{
	return pool_printf(pool, "%s%s%s", talos_disk_text(pool, disk), disk->transport ? ", " : "",
	                   str_or(disk->transport, ""));
}

static bool
ask_disk(const struct talos_setup *setup, struct question *question)
{
	struct pool *pool = setup->context->pool;

	if (!setup->host || setup->disk || !setup->host->talos->disks.len || !setup->hardware_fault)
		return false;
	if (!setup->needs_disk && !setup->selector.len)
		return false;
	question->text = pool_printf(pool, "Which disk of %s is Talos to be installed on?", name_of(setup));
	question->note = "The install overwrites that disk.";
	EACH (disk, &setup->host->talos->disks)
		pairs_add(pool, &question->choices, lasting_name(setup->host->talos, disk),
		          describe_disk(pool, disk));
	return true;
}

static const char *
describe_link(struct pool *pool, const struct talos_host *host, const struct talos_link *link)
{
	const char *text = pool_printf(pool, "%s, %s, %s", link->name, link->mac,
	                               link->has_carrier ? "carrier" : "no carrier");

	EACH (prefix, &host->prefixes) {
		if (str_eq(prefix->value, link->mac))
			text = pool_printf(pool, "%s, %s", text, prefix->key);
	}
	return text;
}

static bool
ask_mac(const struct talos_setup *setup, struct question *question)
{
	struct pool *pool = setup->context->pool;
	const char *stated = talos_setting(setup->machine, "mac", setup->machine->target.spec->talos.mac);

	if (!setup->host || setup->mac || !(setup->needs_mac || stated) || !setup->host->talos->links.len)
		return false;
	question->text = pool_printf(pool, "Which link of %s is to have the address %s?", name_of(setup),
	                             setup->machine->target.address);
	EACH (link, &setup->host->talos->links)
		pairs_add(pool, &question->choices, link->mac, describe_link(pool, setup->host->talos, link));
	return true;
}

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
		if (node != setup->block &&
		    (ip_is_among(address, &node->ips) || ip_is_among(address, &node->prefixes)))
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
	EACH (other, &context->machines) {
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
		                   name_of(setup), count ? "have" : "has", term.key, term.value);
	setting->value = lasting_name(setup->host->talos, disk);
	setting->meaning = describe_disk(pool, disk);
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
			setting->meaning = describe_link(pool, setup->host->talos, link);
			return NULL;
		}
	}
	if (!mac)
		return pool_printf(pool, "'%.60s' is not a MAC address, such as 02:00:5e:10:00:04",
		                   setting->value);
	setting->value = mac;
	return setup->host ? pool_printf(pool, "no link of %s has the MAC %s", name_of(setup), mac) : NULL;
}

/* The key is a value in the block of the machine's model, and the answer must be one of the same kind. */
static const char *
check_substitute(const struct talos_setup *setup, struct setting *setting)
{
	struct pool *pool = setup->context->pool;

	if (mac_canonical(pool, setting->key))
		return check_mac(setup, setting);
	if (!ip_canonical(pool, setting->key))
		return NULL;

	const char *length = strchr(setting->value, '/'), *refusal = check_address(setup, setting);

	if (!refusal && ip_equals(setting->value, setting->key))
		return pool_printf(pool, "%s is the address of the block that is copied", setting->value);
	if (!refusal && length)
		setting->value = pool_printf(pool, "%s%s", setting->value, length);
	return refusal;
}

/* The rows are in the order in which a boot reveals them. */
static const struct {
	const char *key;
	bool (*ask)(const struct talos_setup *setup, struct question *question);
	const char *(*check)(const struct talos_setup *setup, struct setting *setting);
	bool in_config; /* The machine's config has the value. */
} keys[] = {
	{ "fingerprint", ask_fingerprint, check_fingerprint },
	{ "maintenance-ip", ask_address, check_address },
	{ "disk", ask_disk, check_disk, true },
	{ "mac", ask_mac, check_mac, true },
};

static bool
ask_substitute(const struct talos_setup *setup, struct question *question)
{
	if (!setup->files || !talos_block_question(setup, question))
		return false;
	question->window_key = "substitute";
	return true;
}

bool
talos_open_question(const struct context *context, const struct machine *machine, struct question *question)
{
	struct talos_setup setup = talos_setup(context, machine);

	for (size_t i = 0; i < COUNT(keys); i++) {
		question->key = keys[i].key;
		if (keys[i].ask(&setup, question))
			return true;
	}
	return ask_substitute(&setup, question);
}

/* Tells whether the key is one that the machine's block asks about, or has had an answer for. */
static bool
is_substitute(const struct talos_setup *setup, const char *key)
{
	struct question question = { 0 };

	return !str_starts(key, "applied-") &&
	       (pairs_get(&setup->machine->state->settings, key) ||
	        pairs_get(&setup->machine->target.spec->talos.substitutes, key) ||
	        (ask_substitute(setup, &question) && str_eq(question.key, key)));
}

const char *
talos_check_setting(const struct context *context, const struct machine *machine, struct setting *setting)
{
	struct talos_setup setup = talos_setup(context, machine);
	size_t i = 0;

	while (i < COUNT(keys) && !str_eq(keys[i].key, setting->key))
		i++;
	if (i == COUNT(keys) && !is_substitute(&setup, setting->key))
		return pool_printf(
			context->pool,
			"%s has no setting '%.60s': the keys are maintenance-ip, fingerprint, disk, mac, "
			"and any value that its block asks about",
			machine->target.name, setting->key);
	if (context->progress->files.edits && (i == COUNT(keys) || keys[i].in_config))
		setting->warning =
			"Its block is written already: run scaffold and render again before the apply.";
	return i < COUNT(keys) ? keys[i].check(&setup, setting) : check_substitute(&setup, setting);
}

/* A lease usually outlasts a reboot, and an address that does not is asked for again. */
bool
talos_lasts_one_boot(const struct pair *setting)
{
	return str_eq(setting->key, "fingerprint") ||
	       (str_eq(setting->key, "disk") && str_starts(setting->value, "/dev/") &&
	        !str_starts(setting->value, "/dev/disk/"));
}
