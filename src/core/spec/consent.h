/* What a person must do to confirm an action. */
#pragma once

#include "core/spec/sizes.h"

enum confirmation {
	CONFIRM_KEY,    /* y */
	CONFIRM_NAME,   /* the node's name, typed */
	CONFIRM_REASON, /* any text */
};

/* Things that must be agreed to one by one. `--yes` gives none of them. */
enum consent {
	CONSENT_EMPTYDIR = 1,
	CONSENT_UNMANAGED = 2,
	CONSENT_NO_RETURN = 4,
	CONSENT_ATTEST = 8,  /* a power state that nothing can read */
	CONSENT_REPEAT = 16, /* send again what may have happened */
	CONSENT_LOCAL_DATA = 32,
	CONSENT_FINGERPRINT = 64, /* a certificate is the machine's own; no flag gives it */
	CONSENT_LAST = CONSENT_FINGERPRINT,
};

/* The name of each consent in the journal, by its bit. */
extern const char *const consent_names[7];

struct consent_box {
	enum consent consent;
	char text[LINE_SIZE]; /* "Delete the emptyDir data of 2 pods" */
};
