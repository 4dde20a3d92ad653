/* What Terraform and OpenTofu print as JSON. No error quotes the input, which holds secrets in the clear. */
#pragma once

#include <jansson.h>

#include "base/err.h"
#include "base/str.h"
#include "core/facts/drift.h"
#include "net/child.h"

enum {
	TERRAFORM_MAX_BYTES = 256 << 20,
};

/* `remedy` is the command that prints what is wanted. NULL on failure. Safe on any thread. */
json_t *terraform_parse(const struct buf *bytes, const char *remedy, struct err *err);

#define PLAN_REMEDY "terraform plan -out=tfplan && terraform show -json tfplan"

/* A new fact from a plan. NULL for anything else, and for a plan that failed. */
struct drift *plan_read(json_t *document, struct err *err);
/* Why a plan command failed, or NULL if it did not. */
const char *terraform_complaint(struct pool *pool, const struct child_result *result);
