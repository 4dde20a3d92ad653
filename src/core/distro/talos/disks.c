#include "core/distro/talos/disks.h"

#include "base/str.h"
#include "base/units.h"
#include "core/distro/talos/cel.h"

/* ">= 1TB", "4 GiB". Talos reads G as a power of ten, and Gi as one of two. */
static bool
size_matches(int64_t bytes, const char *condition)
{
	size_t len = strspn(condition, "<>=");
	char *unit;
	double size = strtod(condition + len, &unit);

	unit += strspn(unit, " ");
	for (const char *power = "KMGTP"; *unit && strcasestr(power, (char[]){ *unit, 0 }); power++)
		size *= unit[1] == 'i' || unit[1] == 'I' ? 1024 : 1000;
	if ((double)bytes == size)
		return !len || condition[len - 1] == '=';
	return *condition == ((double)bytes < size ? '<' : '>');
}

static bool
type_matches(const struct talos_disk *disk, const char *type)
{
	if (str_eq(type, "nvme") || str_eq(type, "sd"))
		return str_eq(disk->transport, str_eq(type, "sd") ? "mmc" : "nvme");
	return str_eq(type, disk->rotational ? "hdd" : "ssd");
}

static enum answer
expression_matches(const char *expression, const struct talos_disk *disk, bool is_system)
{
	const struct cel_variable variables[] = {
		{ "system_disk", cel_bool(is_system) },
		{ "disk.dev_path", cel_text(disk->path) },
		{ "disk.size", { CEL_UINT, disk->size_bytes } },
		{ "disk.model", cel_text(disk->model) },
		{ "disk.serial", cel_text(disk->serial) },
		{ "disk.wwid", cel_text(disk->wwid) },
		{ "disk.uuid", cel_text(disk->uuid) },
		{ "disk.modalias", cel_text(disk->modalias) },
		{ "disk.bus_path", cel_text(disk->bus_path) },
		{ "disk.transport", cel_text(disk->transport) },
		{ "disk.rotational", cel_bool(disk->rotational) },
		{ "disk.readonly", cel_bool(disk->readonly) },
		{ "disk.cdrom", cel_bool(disk->cdrom) },
		{ "disk.symlinks", { CEL_LIST, .items = disk->symlinks } },
		{ 0 },
	};

	return cel_match(expression, variables);
}

static bool
term_matches(const struct pair *term, const struct talos_disk *disk)
{
	struct pair texts[] = {
		{ "serial", disk->serial }, { "wwid", disk->wwid },         { "model", disk->model },
		{ "uuid", disk->uuid },     { "modalias", disk->modalias }, { "busPath", disk->bus_path },
	};

	if (str_eq(term->key, "path"))
		return str_eq(disk->path, term->value) || names_has(&disk->symlinks, term->value);
	/* Talos adds this to every diskSelector of v1alpha1. */
	if (!disk->transport || disk->readonly || disk->cdrom)
		return false;
	if (str_eq(term->key, "size"))
		return size_matches(disk->size_bytes, term->value);
	if (str_eq(term->key, "type"))
		return type_matches(disk, term->value);
	return cel_glob(term->value, pairs_get(&(struct pairs){ texts, COUNT(texts) }, term->key));
}

/* Talos lists disks by their names, and takes the first that matches. */
static void
match_disk(struct disk_match *match, const struct pairs *selector, const struct talos_disk *disk,
           bool is_system)
{
	const char *expression = pairs_get(selector, "match");
	enum answer answer = expression ? expression_matches(expression, disk, is_system) : ANSWER_YES;

	EACH (term, selector)
		answer = expression || term_matches(term, disk) ? answer : ANSWER_NO;
	match->unknown |= answer == ANSWER_UNKNOWN;
	if (answer != ANSWER_YES || !selector->len)
		return;
	match->count++;
	if (!match->first || strcmp(disk->path, match->first->path) < 0)
		match->first = disk;
}

struct disk_match
talos_match_disks(const struct talos_host *host, const struct pairs *selector,
                  const struct talos_disk *system)
{
	struct disk_match match = { 0 };

	EACH (disk, &host->disks)
		match_disk(&match, selector, disk, disk == system);
	EACH (disk, &host->other_disks) {
		if (!system || !(disk->readonly || disk->cdrom))
			match_disk(&match, selector, disk, false);
	}
	return match;
}

const struct talos_disk *
talos_system_disk(const struct talos_host *host)
{
	EACH (disk, &host->disks) {
		if (str_eq(disk->path, host->system_disk))
			return disk;
	}
	return NULL;
}

const char *
talos_disk_id(const struct talos_disk *disk)
{
	return str_or(disk->serial, str_or(disk->wwid, disk->path));
}

const char *
talos_disk_text(struct pool *pool, const struct talos_disk *disk)
{
	return pool_printf(pool, "%s, %s, %s, serial %s", disk->path, units_bytes(disk->size_bytes).text,
	                   str_or(disk->model, "no model"), str_or(disk->serial, "unknown"));
}

const char *
talos_disks_text(struct pool *pool, const struct talos_host *host)
{
	const char *text = "";

	EACH (disk, &host->disks)
		text = pool_printf(pool, "%s%s%s %s", text, *text ? ", " : "", disk->path,
		                   str_or(disk->serial, "without a serial"));
	return str_or(text, "none");
}

const char *
talos_selector_text(struct pool *pool, const struct pairs *selector)
{
	const char *text = "";

	if (pairs_get(selector, "match"))
		return pairs_get(selector, "match");
	EACH (term, selector)
		text = pool_printf(pool, "%s%s%s %s", text, *text ? ", " : "", term->key, term->value);
	return str_or(text, "nothing");
}
