/*
 * Changes to one node's block in a talconfig. They splice its text, so every other byte is kept, and each
 * is parsed again to prove that nothing else changed its meaning. None writes a file.
 */
#pragma once

#include "config/talos/talconfig.h"

/* One run of text for another. Both are empty where nothing needs to change. */
struct splice {
	size_t at;
	const char *removed, *added;
	struct names notes; /* what is left to the operator */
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
/* Lines that start with + or -, under one that says where. A value that may be a secret is left out. */
struct names splice_diff(const struct talconfig *config, const struct splice *splice);

/* For talconfig_edit.c: a block's text, flush left, with "\n" line ends and without its dash. */
const char *scaffold_block(const struct talconfig *config, const struct pairs *values, struct names *notes);
const char *scaffold_disk(struct pool *pool, const struct pairs *disk);
/* A text in double quotes. */
const char *scaffold_quote(struct pool *pool, const char *text);
/* How a block names a patch file: "@./patches/x.yaml". */
const char *scaffold_patch(const struct talconfig *config, const char *path);
struct pairs scaffold_selector(struct pool *pool, const struct pairs *values);
bool scaffold_same(const struct yaml *a, const struct yaml *b);
