#include "core/distro/talos/questions.h"

#include "base/str.h"
#include "core/distro/talos/block.h"

/* A machine whose address is known from before this step is left to boot for this long. */
#define BOOT_MS MINUTES(2)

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
	const char *pinned = talos_fingerprint(machine);

	/* Both a wrong certificate and a wrong UUID make an impostor, and only the reason tells which. */
	if (!pinned || !feed || feed->state != FEED_IMPOSTOR || !strstr(feed->error, "fingerprint"))
		return false;
	question->text = pool_printf(setup->context->pool, "Which fingerprint does the console of %s show?",
	                             setup->machine->target.name);
	question->note =
		pool_printf(setup->context->pool,
	                    "The certificate at %s does not have the fingerprint %s. Each boot makes a "
	                    "new one. If the console still shows that one, another machine has the "
	                    "address: correct that with `set %s maintenance-ip ADDRESS`.",
	                    talos_maintenance_address(machine), pinned, setup->machine->target.name);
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
	question->text = pool_printf(context->pool, "Which address does the console of %s show?",
	                             setup->machine->target.name);
	question->note = pool_printf(context->pool,
	                             "It does not answer in maintenance mode at %s, %s. It may still be "
	                             "booting, or DHCP may have given it another address.",
	                             talos_maintenance_address(machine),
	                             given ? "the address that was given" : "its planned address");
	question->may_settle = true;
	return true;
}

/* A serial or a link by ID names the same disk after a reboot, and the kernel's name may not. */
const char *
talos_lasting_name(const struct talos_host *host, const struct talos_disk *disk)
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

const char *
talos_disk_choice(struct pool *pool, const struct talos_disk *disk)
{
	return pool_printf(pool, "%s%s%s", talos_disk_text(pool, disk), disk->transport ? ", " : "",
	                   str_or(disk->transport, ""));
}

static bool
ask_disk(const struct talos_setup *setup, struct question *question)
{
	struct pool *pool = setup->context->pool;

	if (!setup->needs_disk && !(setup->states_disk && !setup->disk && setup->host->talos->disks.len))
		return false;
	question->text =
		pool_printf(pool, "Which disk of %s should Talos overwrite?", setup->machine->target.name);
	question->note = "Talos is installed on that disk, once you confirm the apply.";
	EACH (disk, &setup->host->talos->disks)
		pairs_add(pool, &question->choices, talos_lasting_name(setup->host->talos, disk),
		          talos_disk_choice(pool, disk));
	return true;
}

const char *
talos_link_choice(struct pool *pool, const struct talos_host *host, const struct talos_link *link)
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
	question->text = pool_printf(pool, "Which link of %s is to have the address %s?",
	                             setup->machine->target.name, setup->machine->target.address);
	EACH (link, &setup->host->talos->links)
		pairs_add(pool, &question->choices, link->mac,
		          talos_link_choice(pool, setup->host->talos, link));
	return true;
}

/* The rows are in the order in which a boot reveals them. */
static const struct {
	const char *key;
	bool (*ask)(const struct talos_setup *setup, struct question *question);
} questions[] = {
	{ "fingerprint", ask_fingerprint },
	{ "maintenance-ip", ask_address },
	{ "disk", ask_disk },
	{ "mac", ask_mac },
};

bool
talos_open_question(const struct context *context, const struct machine *machine, struct question *question)
{
	struct talos_setup setup = talos_setup(context, machine);

	for (size_t i = 0; i < COUNT(questions); i++) {
		question->key = questions[i].key;
		if (questions[i].ask(&setup, question))
			return true;
	}
	if (!talos_block_question(&setup, question))
		return false;
	question->window_key = "substitute";
	return true;
}
