/* This module reads and writes RKE2's configuration files and tokens. */
#pragma once

#include "base/err.h"
#include "base/str.h"

/* Adds a file's entries, for rke2_settings_apply. Lists are joined with ",". */
int settings_parse(struct pool *pool, struct pairs *entries, const char *path, const char *text,
                   struct err *err);
/* Returns a copy in which each secret is a short digest. The secrets are hidden from then on. */
struct pairs settings_redact(struct pool *pool, const struct pairs *settings);
/* Appends the YAML for these values. "key[]" is an item of a list, and "key+[]" one to append. */
void settings_write(struct buf *yaml, const struct pairs *values);

/* Hides a token, and the password in it. */
void token_hide(const char *token);
/* Hides the token and returns its digest, or NULL for none. A full token and its password share a digest. */
const char *token_digest(struct pool *pool, const char *token);
/* Returns the CA hash in a token, or NULL for a bare password. */
const char *token_ca(struct pool *pool, const char *token);
/* Returns the hash that tokens carry for this server-ca.crt. */
const char *token_hash_ca(struct pool *pool, const char *pem);
