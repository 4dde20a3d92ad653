/* What only a Talos machine's boot reveals is asked of a person, and the answer is checked. */
#pragma once

#include "core/distro/talos/setup.h"
#include "core/spec/question.h"

/* These three are the distribution's members of the same names. */
bool talos_open_question(const struct context *context, const struct machine *machine,
                         struct question *question);
const char *talos_check_setting(const struct context *context, const struct machine *machine,
                                struct setting *setting);
bool talos_lasts_one_boot(const struct pair *setting);

/* Returns the value of the setting "disk" that means this disk. */
const char *talos_lasting_name(const struct talos_host *host, const struct talos_disk *disk);
/* These two describe a disk or a link to the person who chooses it. */
const char *talos_disk_choice(struct pool *pool, const struct talos_disk *disk);
const char *talos_link_choice(struct pool *pool, const struct talos_host *host,
                              const struct talos_link *link);
