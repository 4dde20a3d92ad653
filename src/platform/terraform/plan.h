/* This module reads the JSON of Terraform and OpenTofu. No error quotes the input, which holds secrets. */
#pragma once

#include <jansson.h>

#include "base/err.h"
#include "base/str.h"
#include "core/facts/drift.h"
#include "net/child.h"

enum {
	TERRAFORM_MAX_BYTES = 256 << 20,
};

/*
 * Decodes `bytes` in place, and parses them. `remedy` is the command that prints the right input. Failure
 * gives NULL. This is safe on any thread.
 */
json_t *terraform_parse(struct buf *bytes, const char *remedy, struct err *err);

#define PLAN_REMEDY "terraform plan -out=tfplan && terraform show -json tfplan"

/* Returns a new fact from a plan. Any other document, and a plan that failed, gives NULL. */
struct drift *plan_read(json_t *document, struct err *err);
/* Returns why a plan command failed, or NULL if it did not. */
const char *terraform_complaint(struct pool *pool, const struct child_result *result);
