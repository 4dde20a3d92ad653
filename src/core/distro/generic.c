#include "core/distro/generic.h"

const struct distro distro_generic = { .name = "any" };
