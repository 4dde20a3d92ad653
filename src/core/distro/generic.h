/*
 * The distribution of a runbook that names none. pitwall then knows only the Kubernetes API and the power.
 */
#pragma once

#include "core/spec/distro.h"

extern const struct distro distro_generic;
