/* A runbook that names no distribution gets this one, which knows only the Kubernetes API and the power. */
#pragma once

#include "core/spec/distro.h"

extern const struct distro distro_generic;
