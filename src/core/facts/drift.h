/* Drift is what applying a Terraform plan would do. Its text is not cleaned, and holds no sensitive value. */
#pragma once

#include "base/units.h"
#include "core/facts/store.h"

/* A plan command may run this long, and may rest this long between two runs. */
#define DRIFT_RUN_MS MINUTES(10)
#define DRIFT_REST_MS MINUTES(10)

enum drift_level {
	DRIFT_CLEAN,
	DRIFT_REVIEW,       /* The change is not known to harm a running VM. */
	DRIFT_DO_NOT_APPLY, /* It reboots, moves, rewires, replaces or destroys a VM or a disk. */
};

extern const char *const drift_level_names[DRIFT_DO_NOT_APPLY + 1];

struct drift_finding {
	const char *address;
	const char *attribute; /* It is NULL for the resource as a whole. */
	const char *key;       /* It names the finding in a later plan too, where a list may have shifted. */
	const char *machine;   /* It names the VM that the finding is about, if the plan tells. */
	const char *kind, *effect;
	const char *before, *after; /* They are NULL where they must not be shown. */
	enum drift_level level;
	bool updates_vm; /* Applying updates the VM, which may boot a VM that is off. */
	bool state_only; /* Apart from such a boot, the VM stays as it is. */
	bool routine;    /* vSphere or a backup tool makes such a difference in its daily work. */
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
	struct names netbox, vsphere; /* They list the distinct actions on each provider's resources. */
	struct names destroys;        /* It lists the resources that would be destroyed or replaced. */
	struct drift_findings findings;
	LIST(struct drift_creation) creations;
};

/* Returns the plan's findings, and one for each creation that has the name or address of one of the nodes. */
struct drift_findings drift_against(const struct drift *drift, struct facts nodes, struct pool *pool);
enum drift_level drift_verdict(const struct drift_findings *findings);
