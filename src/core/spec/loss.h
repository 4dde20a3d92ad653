/* A loss is something that cannot be had back, and therefore needs consent by name. */
#pragma once

#include "core/spec/consent.h"
#include "core/spec/window.h"

struct loss_kind {
	enum consent consent;
	const char *question;
	const char *flag; /* Its key under the window's `drain` has the same name. */
	size_t offset;    /* This is where that key is in struct window. */
};

extern const struct loss_kind loss_kinds[3];
/* Returns NULL for a consent that is about no loss. */
const struct loss_kind *loss_kind_of(enum consent consent);

struct loss {
	enum consent consent;
	const char *key;  /* It sets this loss apart from every other, in the journal too. */
	const char *name; /* It names the pod or the claim, such as "shop/backups". */
	const char *text; /* It is a phrase such as "the local volume of claim shop/backups". */
};

struct losses {
	struct loss *at;
	size_t len;
};

/* Tells whether the window's file consents to this loss. */
bool loss_is_allowed(const struct window *window, const struct loss *loss);
/* Returns the flag that consents to this loss, without its dashes. */
const char *loss_flag(const struct loss *loss);
