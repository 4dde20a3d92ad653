/* The `old` and `new` of a replacement. */
#pragma once

#include "config/yaml.h"

yaml_reader machine_read_old; /* struct machine */
yaml_reader machine_read_new; /* struct machine */
