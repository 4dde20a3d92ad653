/* The window's keys for Talos. */
#pragma once

#include "config/yaml.h"
#include "core/spec/window.h"

extern const struct yaml_field talos_window_fields[]; /* read into a struct window */

yaml_reader talos_read_mac;         /* const char *: in lower case, with colons */
yaml_reader talos_read_disk;        /* struct pairs: a selector; a device is its "path" */
yaml_reader talos_read_schematic;   /* const char * */
yaml_reader talos_read_fingerprint; /* struct machine_spec */
yaml_reader talos_read_patches;     /* struct names: existing files, as absolute paths */

/* Refuses a machine's keys that belong to another platform, and a Talos join without a talconfig. */
int talos_check_replacement(const struct window *window, const struct replacement *replacement,
                            const struct yaml *node, struct err *err);
