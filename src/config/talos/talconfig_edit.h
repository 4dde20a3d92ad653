/*
 * This module changes one node's block in a talconfig. It splices the text, so every other byte is kept. The
 * result is parsed again to prove that nothing else changed its meaning. No function writes a file.
 */
#pragma once

#include "config/talos/talconfig.h"

/* A splice replaces one run of text with another. Both are empty where nothing needs to change. */
struct splice {
	size_t at;
	const char *removed, *added;
	struct names notes;      /* The notes say what is left to the operator. */
	struct names unverified; /* These things of the model's could not be carried over. */
};

/*
 * Adds a copy of a model's block, or brings an existing block up to date. `values` holds "hostname" and "ip",
 * and may hold:
 *
 *   peer            the model's hostname; "succeeds" is set if the model is the machine's predecessor
 *   control-plane   set for that role
 *   old-ip          the address that "ip" replaces
 *   prefix, gateway the address with its length, and its gateway, where the model's do not fit
 *   mac             the link for a static address, where the model configures no link at all
 *   disk.KEY        the install disk's selector, where the model's does not fit
 *   substitute.OLD  what replaces an identifier, by its written form; derived.OLD is the same, with a note
 *   schematic, and any number of patch
 */
int talconfig_declare(const struct talconfig *config, const struct pairs *values, struct splice *out,
                      struct err *err);
/* An anchor that other blocks use moves to the first of them. */
int talconfig_remove(const struct talconfig *config, const char *hostname, struct splice *out,
                     struct err *err);
/* Reverses a declaration, wherever its text stands by now. */
int talconfig_restore(const struct talconfig *config, const char *hostname, const struct splice *made,
                      struct splice *out, struct err *err);

/* In these three, `rendered` is the directory of the rendered files, or NULL for talhelper's own. */

/* Declares a block, or removes the one that `values` name under "remove". It fails if the file is read-only.
 */
int talconfig_try(const struct talconfig *config, const char *rendered, const struct pairs *values,
                  struct splice *splice, struct err *err);
/* Adds a note if the node has a rendered file, which its block's removal would leave behind. */
void talconfig_note_rendered(const struct talconfig *config, const char *rendered, const char *hostname,
                             struct splice *splice);
/* `values` are as for talconfig_try, or empty. Under "retires" they may name a block to be removed later. */
struct talconfig_fact *talconfig_fact_new(const struct talconfig *config, const char *rendered,
                                          const struct pairs *values);

const char *splice_apply(const struct talconfig *config, const struct splice *splice);
/* The digest covers the text before and after the splice. */
const char *splice_digest(const struct talconfig *config, const struct splice *splice);
/* Returns lines that start with + or -, under lines that say where. Possible secrets are left out. */
struct names splice_diff(const struct talconfig *config, const struct splice *splice);
