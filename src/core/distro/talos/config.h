/* A new machine's config: where it comes from, what it would install, and whether it fits. */
#pragma once

#include "core/distro/talos/setup.h"
#include "core/gates/findings.h"

/* The subject changes whenever the config must be made anew, so that no feed holds an outdated one. */
const char *talos_config_subject(const struct context *context, const struct machine *machine);
void talos_subscribe_config(const struct context *context, const struct machine *machine,
                            struct subscriber *subscriber);
/* Tells whether a render that is still to come will replace the machine's config. */
bool talos_awaits_render(const struct context *context, const struct machine *machine);
/* Returns the fact while it is fresh and no render is awaited, whether or not it holds a config. */
const struct machine_config *talos_config_fact(const struct context *context, const struct machine *machine);
/* Tells whether the machine's command gets placeholders for its MAC or its disk. */
bool talos_config_is_trial(const struct context *context, const struct machine *machine);

/* This is what the machine will run once its config is applied. What cannot be told is NULL. */
struct talos_outcome {
	const char *node; /* It is the name of its Node. */
	const char *version, *schematic;
	const char *as_booted; /* It says why the machine goes on running what it has booted, if it does. */
};

/* The setup has its `config` for these. The machine's hardware is judged only if it answers. */
struct talos_outcome talos_outcome(const struct talos_setup *setup);

struct config_review {
	const struct talos_setup *setup;
	struct findings *findings;
	struct names unverified; /* Each is a clause about something that only a person can vouch for. */
};

/* Adds the config's faults and warnings to the findings. Returns what is sure to need a person's consent. */
struct names talos_review_config(struct findings *findings, const struct talos_setup *setup);
/* These serve talos_review_config. */
void review_unverified(struct config_review *review, const char *format, ...) PRINTF(2, 3);
void review_network(struct config_review *review);
void review_install(struct config_review *review);
/* Tells whether the machine keeps the DHCP lease that it has in maintenance mode. */
bool review_keeps_lease(const struct config_review *review);
