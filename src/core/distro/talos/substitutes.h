/* What a machine's block has in place of its model's MACs, disks and further addresses. */
#pragma once

#include "core/distro/talos/setup.h"
#include "core/spec/question.h"

struct substitutes {
	const struct talos_setup *setup;
	const struct talos_node *model; /* It is the machine's own block, if it has one. */
	bool succeeds;                  /* The model is its predecessor's block. */
	const char *old_address;        /* The machine's address replaces this one, if it is set. */

	/* These are for talconfig_declare. What is not known yet has a placeholder. */
	struct pairs values;
	struct question question; /* It is the first that is open. Without one, its key is NULL. */
	const char *fault;        /* It says what is wrong with an answer, or with a patch file. */
	struct names likely;      /* Once the machine is on, a person may be asked about these. */
	struct names foreign;     /* The machine is on, and lacks these MACs and disks of the model's. */
	struct names edits;       /* These stand in patch files, which a person must then edit. */
};

/* Fills in the results. The first four members are set. */
void substitutes_find(struct substitutes *substitutes);

/* These are in numbering.c. */

/* Returns the address that the peers' numbering gives the machine for one of its model's, or NULL. */
const char *numbering_next(const struct substitutes *substitutes, const struct talos_identifier *address);
/* Returns the block that has the address, other than the machine's own, or NULL. */
const struct talos_node *numbering_holder(const struct talos_setup *setup, const char *address);
