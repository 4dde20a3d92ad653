/* What a window says about preparing its new machines. */
#pragma once

#include "config/yaml.h"
#include "core/spec/window.h"

/* The key `images`, into a struct window. */
yaml_reader staging_read_images;

/* Of the window that stages this one. */
const char *staging_name(struct window *window);
/*
 * Makes a loaded window the one that stages it, in which each replacement has the steps of
 * the runbook rke2-stage or talos-stage. Each must have a new machine with an address and power.
 */
int staging_derive(struct window *window, struct err *err);
