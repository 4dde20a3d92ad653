/* This lists the values of a YAML tree by their paths, so that two files can be compared. */
#pragma once

#include "config/yaml.h"

/* Adds each value under `node`. `path` is that of the node, and is "" for a file's root. */
void flatten(struct pairs *values, const char *path, const struct yaml *node);
