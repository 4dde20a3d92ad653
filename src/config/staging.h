/* This module reads what a window says about preparing its new machines. */
#pragma once

#include "config/yaml.h"
#include "core/spec/window.h"

/* Reads the key `images` into a struct window. */
yaml_reader staging_read_images;

/* Returns the name of the window that stages this window. */
const char *staging_name(struct window *window);
/*
 * Changes a loaded window into its staging window, in which each replacement has the steps of the runbook
 * rke2-stage or talos-stage. Each replacement must have a new machine with an address and power.
 */
int staging_derive(struct window *window, struct err *err);
