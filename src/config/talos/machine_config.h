/* This module reads a Talos machine config: the v1alpha1 document, and those of Talos 1.12 to 1.14 beside it.
 */
#pragma once

#include "config/yaml.h"
#include "core/facts/facts.h"

/*
 * Fills `config` from its own pool, but for `path`, `digest` and `ours`. The secrets go to text_hide, and no
 * error quotes the text. `name` is what an error calls the config.
 */
int machine_config_read(struct machine_config *config, const char *name, const char *text, struct err *err);

/* Returns the v1alpha1 document, or NULL if Talos would refuse the config. No error quotes a value. */
const struct yaml *machine_config_validate(const struct yaml *documents, struct err *err);
/* These serve machine_config.c. Each takes what it knows of a document, and leaves the rest. */
void machine_config_read_interfaces(struct machine_config *config, const struct yaml *interfaces);
void machine_config_read_link(struct machine_config *config, const struct yaml *document);
/* Returns the terms of a selector that are set. */
struct pairs machine_config_selector(struct pool *pool, const struct yaml *selector);
