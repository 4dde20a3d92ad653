/* The `old` and `successor` of a replacement. */
#pragma once

#include "config/yaml.h"

yaml_reader machine_read_old; /* struct machine_spec */
yaml_reader machine_read_new; /* struct machine_spec */
