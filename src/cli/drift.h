/* These functions read Terraform's JSON, for both `init` and `drift`. */
#pragma once

#include "platform/terraform/plan.h"

/* Reads a file, or standard input for "-". On failure it returns NULL, and the error names the input. */
json_t *cli_read_terraform(const char *path, const char *remedy, struct err *err);
const char *cli_input_name(const char *path);
