/* This module makes remote text fit for a terminal, a journal or a report. It is safe on any thread. */
#pragma once

#include "base/mem.h"

/*
 * From now on text_clean masks this value, which is copied. Values under 6 bytes would mask plain words,
 * and a short lower-case one is left where it is only part of a longer name.
 */
void text_hide(const char *secret);

/*
 * Cleans the text in place, and never lengthens it. It masks hidden values, RKE2 tokens and PEM private keys.
 * Line ends and tabs become spaces. Other controls, bidirectional overrides and invalid UTF-8 become '?'.
 */
char *text_clean(char *text);
/* Both return a cleaned copy, or NULL for NULL. text_copy returns NULL for "" too. */
char *text_cleaned(struct pool *pool, const char *text);
char *text_copy(struct pool *pool, const char *text);

/* Decodes one character and returns its length in bytes, or 0 where the UTF-8 is invalid. */
size_t text_decode(const char *text, uint32_t *code);
