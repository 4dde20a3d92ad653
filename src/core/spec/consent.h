/* This is what a person must do to confirm an action. */
#pragma once

#include "core/spec/sizes.h"

enum confirmation {
	CONFIRM_KEY,    /* The person presses y. */
	CONFIRM_NAME,   /* The person types the node's name. */
	CONFIRM_REASON, /* The person types any text. */
	CONFIRM_VALUE,  /* The person types an answer, or the number of a choice. */
};

/* Each consent must be given by itself. `--yes` gives none of them. */
enum consent {
	CONSENT_EMPTYDIR = 1,
	CONSENT_UNMANAGED = 2,
	CONSENT_NO_RETURN = 4,
	CONSENT_ATTEST = 8,  /* It vouches for a power state that nothing can read. */
	CONSENT_REPEAT = 16, /* It allows sending again what may have happened. */
	CONSENT_LOCAL_DATA = 32,
	CONSENT_FINGERPRINT = 64, /* It vouches for a machine's certificate. No flag gives it. */
	CONSENT_UNVERIFIED = 128, /* It accepts a config that pitwall could not copy or evaluate in full. */
	CONSENT_LAST = CONSENT_UNVERIFIED,
};

/* The journal has these names for the consents, by their bits. */
extern const char *const consent_names[8];

struct consent_box {
	enum consent consent;
	char text[LINE_SIZE]; /* It is a text such as "Delete the emptyDir data of 2 pods". */
};
