/* What a machine config installs, and on which disks. */
#include "base/str.h"
#include "core/distro/talos/config.h"

#define FUTURE_ARRAY "which may be an array that it has yet to build"

static const char *
node_name(const struct talos_setup *setup)
{
	const char *hostname = setup->config->hostname;

	if (!hostname)
		return setup->machine->target.name;
	return str_lower(pool_strn(setup->context->pool, hostname,
	                           strcspn(hostname, setup->config->registers_fqdn ? "" : ".")));
}

struct talos_outcome
talos_outcome(const struct talos_setup *setup)
{
	const struct install_config *install = &setup->config->install;
	const struct talos_host *host = setup->host ? setup->host->talos : NULL;
	struct talos_outcome outcome = { node_name(setup), .schematic = install->schematic };
	struct version version;

	if (install->version && units_parse_version(install->version, &version))
		outcome.version = install->version;
	if (host && host->system_disk)
		outcome.as_booted = "Talos is on its disk already, and skips the install";
	else if (install->unattended && !install->image)
		outcome.as_booted = "its config names no installer";
	else if (!install->reboots)
		outcome.as_booted = "its config forbids a reboot after the install";
	/* Without an image, v1alpha1 takes the stock installer of the release that has booted. */
	if (outcome.as_booted || !install->image) {
		outcome.version = host ? host->version : NULL;
		outcome.schematic = !outcome.as_booted ? STOCK_SCHEMATIC
		                    : host             ? str_or(host->schematic, STOCK_SCHEMATIC)
		                                       : NULL;
	}
	return outcome;
}

static void
review_image(struct config_review *review)
{
	const struct talos_setup *setup = review->setup;
	const struct install_config *install = &setup->config->install;
	struct talos_outcome outcome = talos_outcome(setup);
	enum answer enforces = setup->host ? setup->host->talos->secure_boot : ANSWER_UNKNOWN;

	if (install->image && !outcome.as_booted &&
	    (!outcome.version || (!outcome.schematic && setup->schematics.len)))
		review_unverified(review, "its config installs %s, whose %s pitwall cannot tell",
		                  install->image, outcome.version ? "extensions" : "version");
	if (outcome.schematic && setup->schematics.len && !names_has(&setup->schematics, outcome.schematic))
		findings_add(review->findings, BROKEN,
		             "%s%s schematic %.8s, not %.8s: fix that, or give it a 'schematic'",
		             str_or(outcome.as_booted, "its config installs"),
		             outcome.as_booted ? ", so it keeps" : "",
		             str_eq(outcome.schematic, STOCK_SCHEMATIC) ? "none" : outcome.schematic,
		             setup->schematics.at[0]);
	if (outcome.as_booted || install->secure_boot || !outcome.schematic)
		return;
	if (enforces == ANSWER_YES)
		findings_add(review->findings, BROKEN,
		             "it enforces secure boot, and its config installs an unsigned Talos");
	else if (setup->secure_boot)
		review_unverified(review,
		                  "its peers use secure boot, and its config installs an unsigned Talos");
}

static void
review_disk(struct config_review *review)
{
	const struct talos_setup *setup = review->setup;
	const struct talos_host *host = setup->host->talos;
	const struct pairs *selector = &setup->config->install.disk;
	const char *text = talos_selector_text(setup->context->pool, selector);
	struct disk_match match = talos_match_disks(host, selector, NULL);

	if (host->system_disk) {
		/* An image's disk often differs from the one in a generated config, so the window can name
		 * it. */
		if (!setup->states_disk && match.count == 1 && !match.unknown &&
		    match.first != talos_system_disk(host))
			findings_add(
				review->findings, BROKEN,
				"its config installs on %s, but Talos is on %s already and would stay there: "
				"fix that, or give it that 'disk'",
				match.first->path, host->system_disk);
	} else if (!selector->len) {
		findings_add(review->findings, BROKEN,
		             "its config names no disk to install on, and Talos is on none");
	} else if (match.unknown) {
		review_unverified(review,
		                  "its config installs on the disk with %s, which pitwall cannot evaluate",
		                  text);
	} else if (!match.first && setup->config->builds_arrays && !setup->states_disk) {
		review_unverified(review, "its config installs on the disk with %s, " FUTURE_ARRAY, text);
	} else if (!match.first) {
		findings_add(review->findings, BROKEN, "its config selects no disk by %s; it has %s", text,
		             talos_disks_text(setup->context->pool, host));
	} else if (match.first->readonly || match.first->cdrom) {
		findings_add(review->findings, BROKEN, "its config selects %s by %s, and that is read-only",
		             match.first->path, text);
	} else if (setup->disk && match.first != setup->disk) {
		findings_add(review->findings, BROKEN, "its config installs on %s, not %s", match.first->path,
		             setup->disk->path);
	} else if (str_eq(match.first->transport, "usb") && !setup->states_disk) {
		review_unverified(review, "its config installs on %s, which is on USB", match.first->path);
	}
}

static void
review_volumes(struct config_review *review)
{
	const struct talos_setup *setup = review->setup;

	EACH (volume, &setup->config->volumes) {
		struct disk_match match = talos_match_disks(setup->host->talos, &volume->disk, setup->disk);
		const char *text = talos_selector_text(setup->context->pool, &volume->disk);

		if (match.unknown)
			review_unverified(
				review,
				"its config puts %s on the disk with %s, which pitwall cannot evaluate",
				volume->name, text);
		else if (!match.count && setup->disk && setup->config->builds_arrays)
			review_unverified(review, "its config puts %s on the disk with %s, " FUTURE_ARRAY,
			                  volume->name, text);
		else if (!match.count && setup->disk)
			findings_add(review->findings, volume->is_system ? BROKEN : DOUBTFUL,
			             "its config selects no disk for %s by %s", volume->name, text);
	}
}

void
review_install(struct config_review *review)
{
	const struct talos_setup *setup = review->setup;

	review_image(review);
	/* An image with Talos on it needs no install, but only its boot can tell. */
	if (!setup->host && !setup->config->install.disk.len)
		findings_add(review->findings, DOUBTFUL,
		             "its config names no disk, so Talos must be installed already");
	/* While a person has yet to choose the disk, a command has had only a placeholder for it. */
	if (setup->host && !setup->needs_disk) {
		review_disk(review);
		review_volumes(review);
	}
}
