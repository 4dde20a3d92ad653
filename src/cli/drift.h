/* Reading Terraform's JSON, which `init` shares with `drift`. */
#pragma once

#include "platform/terraform/plan.h"

/* From a file, or from standard input for "-". NULL on failure; the error then names the input. */
json_t *cli_read_terraform(const char *path, const char *remedy, struct err *err);
const char *cli_input_name(const char *path);
