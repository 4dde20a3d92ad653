/* A Terraform plan, as what applying it would do. Its text is not cleaned, and holds no sensitive value. */
#pragma once

#include "base/units.h"
#include "core/facts/store.h"

/* The longest that a plan command may run, and rest between two runs. */
#define DRIFT_RUN_MS MINUTES(10)
#define DRIFT_REST_MS MINUTES(10)

enum drift_level {
	DRIFT_CLEAN,
	DRIFT_REVIEW,       /* it is not known to harm a running VM */
	DRIFT_DO_NOT_APPLY, /* it reboots, moves, rewires, replaces or destroys a VM or a disk */
};

extern const char *const drift_level_names[DRIFT_DO_NOT_APPLY + 1];

struct drift_finding {
	const char *address;
	const char *attribute; /* NULL for the resource as a whole */
	const char *key;       /* names the same finding in a later plan, where a list may have shifted */
	const char *machine;   /* the name of the VM that it is about, if the plan tells */
	const char *kind, *effect;
	const char *before, *after; /* NULL where they are not for showing */
	enum drift_level level;
};

struct drift_findings {
	struct drift_finding *at;
	size_t len;
};

/* A creation is a VM that applying would create, and so boot. Its names and addresses are never shown. */
struct drift_creation {
	const char *address, *machine;
	struct names names, addresses;
};

struct drift {
	struct fact fact;
	int64_t planned_ms;
	struct names netbox, vsphere; /* the distinct actions on each provider's resources */
	struct names destroys;        /* addresses, of replacements too */
	struct drift_findings findings;
	LIST(struct drift_creation) creations;
};

/* Its findings, and one for each VM creation that has the name or the address of one of these nodes. */
struct drift_findings drift_against(const struct drift *drift, struct facts nodes, struct pool *pool);
enum drift_level drift_verdict(const struct drift_findings *findings);
