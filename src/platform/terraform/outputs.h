/*
 * This module finds the machines in `terraform output -json`. Its text is not cleaned, and none is sensitive.
 */
#pragma once

#include "core/spec/window.h"
#include "platform/terraform/plan.h"

#define OUTPUTS_REMEDY "terraform output -json"

struct listed_machine {
	struct machine_spec machine;
	const char *replaces, *replaces_vm, *notes;
	struct names addresses; /* The outputs give these, and `machine.ip` is one of them. */
	bool unclassed;    /* Only a map of names to addresses lists it, so it may be no worker at all. */
	const char *doubt; /* Whoever chooses among the addresses may note a doubt here. */
};

struct terraform_outputs {
	LIST(struct listed_machine) machines;
	const char *server;   /* This is the output rke2_server. */
	struct names skipped; /* These are the names of the sensitive outputs. */
};

/* Takes every output, or the bare value of one. Fails if there is no machine in it. */
int outputs_read(struct terraform_outputs *outputs, struct pool *pool, json_t *document, struct err *err);
