/* These tell which of a machine's disks a selector means, as Talos decides it. */
#pragma once

#include "core/facts/facts.h"

struct disk_match {
	const struct talos_disk *first; /* Talos takes this one. It may be read-only. */
	size_t count;
	bool unknown; /* The selector cannot be evaluated, so the other members prove nothing. */
};

/* `system` is NULL for the install's selector. A volume's has it as `system_disk`, and skips read-only disks.
 */
struct disk_match talos_match_disks(const struct talos_host *host, const struct pairs *selector,
                                    const struct talos_disk *system);
/* Returns the disk that Talos is installed on, or NULL. */
const struct talos_disk *talos_system_disk(const struct talos_host *host);
/* Returns a name that outlasts a reboot, if the disk has one: its serial, else its WWID, else its path. */
const char *talos_disk_id(const struct talos_disk *disk);
/* Returns a text such as "/dev/sda, 238.4 GiB, LAB SSD, serial S1". */
const char *talos_disk_text(struct pool *pool, const struct talos_disk *disk);
/* Returns a text such as "/dev/sda S1, /dev/sdb S2". */
const char *talos_disks_text(struct pool *pool, const struct talos_host *host);
/* Returns a text such as "serial S1, type ssd". */
const char *talos_selector_text(struct pool *pool, const struct pairs *selector);
