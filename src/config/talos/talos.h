/* These readers take the window's keys for Talos. */
#pragma once

#include "config/yaml.h"
#include "core/spec/window.h"

extern const struct yaml_field talos_window_fields[]; /* These fields belong to a struct window. */

yaml_reader talos_read_mac;           /* It gives a const char *, in lower case and with colons. */
yaml_reader talos_read_disk;          /* It gives a selector as a struct pairs. A device is its "path". */
yaml_reader talos_read_schematic;     /* It gives a const char *. */
yaml_reader talos_read_fingerprint;   /* It fills a struct machine_spec. */
yaml_reader talos_read_config_source; /* It fills a struct machine_spec. */
yaml_reader talos_read_patches;       /* It gives a struct names of absolute paths, which exist. */

/* Refuses a machine's keys that belong to another platform, and a Talos join without a config. */
int talos_check_replacement(const struct window *window, const struct replacement *replacement,
                            const struct yaml *node, struct err *err);
