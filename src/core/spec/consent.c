#include "core/spec/consent.h"

const char *const consent_names[] = {
	"emptydir-data", "unmanaged-pods", "no-return",   "attested",
	"repeat",        "local-data",     "fingerprint", "unverified",
};
