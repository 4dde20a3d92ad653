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
	struct names notes; /* The notes say what is left to the operator. */
};

/*
 * Adds a block modelled on a peer's, or brings an existing one up to date. `values` holds hostname, ip,
 * prefix, mac and "disk.KEY"s, and may hold control-plane, gateway, vip, schematic, peer and "patch"es.
 */
int talconfig_declare(const struct talconfig *config, const struct pairs *values, struct splice *out,
                      struct err *err);
int talconfig_remove(const struct talconfig *config, const char *hostname, struct splice *out,
                     struct err *err);
/* Reverses a declaration, wherever its text stands by now. */
int talconfig_restore(const struct talconfig *config, const char *hostname, const struct splice *made,
                      struct splice *out, struct err *err);

const char *splice_apply(const struct talconfig *config, const struct splice *splice);
/* Returns lines that start with + or -, under a line that says where. Possible secrets are left out. */
struct names splice_diff(const struct talconfig *config, const struct splice *splice);

/* The rest serves talconfig_edit.c. A block's text is flush left, has "\n" line ends and no dash. */
const char *scaffold_block(const struct talconfig *config, const struct pairs *values, struct names *notes);
const char *scaffold_disk(struct pool *pool, const struct pairs *disk);
/* Returns the text in double quotes. */
const char *scaffold_quote(struct pool *pool, const char *text);
/* Returns how a block names a patch file, such as "@./patches/x.yaml". */
const char *scaffold_patch(const struct talconfig *config, const char *path);
struct pairs scaffold_selector(struct pool *pool, const struct pairs *values);
bool scaffold_same(const struct yaml *a, const struct yaml *b);
