/*
 * This is the distribution of a runbook that names none. It has no rules, actions or rows of its own, and the
 * hosts of its machines are not read.
 */
#pragma once

#include "core/spec/distro.h"

extern const struct distro distro_generic;
