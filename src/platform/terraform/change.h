/* A change is one resource's entry in a plan. This header is private to its folder. */
#pragma once

#include "base/index.h"
#include "platform/terraform/plan.h"

/* A delta is a value on both sides of a change, with the plan's marks for it. Any part may be NULL. */
struct delta {
	json_t *before, *after, *unknown, *before_sensitive, *after_sensitive;
};

struct change {
	struct drift *drift;
	struct pool *pool; /* The pool is the drift's. */
	const char *address, *machine;
	struct delta delta;
	size_t first; /* The change's findings start at this index. */
};

/* A mark on a value holds for all that is inside it. */
struct delta delta_member(struct delta delta, const char *key);
struct delta delta_item(struct delta delta, size_t before, size_t after);
/* A provider does not tell null from an empty or zero value, so neither does this. */
bool delta_differs(struct delta delta);
bool delta_is_sensitive(struct delta delta);

/* Adds a finding, unless its key repeats. The text must be constant or in the change's pool. */
void change_note(struct change *change, struct drift_finding finding);

/* These functions audit a vsphere_virtual_machine. `outside` is the VM's entry of resource_drift, if any. */
void vm_update(struct change *change, struct delta outside);
/* `path` is one of the plan's replace_paths. */
void vm_replace(struct change *change, json_t *path);
/* `change` is an entry of resource_drift, and `planned` is the planned change of the same VM. */
void vm_changed_outside(struct change *change, struct delta planned);
void vm_create(struct change *change);

/* These VMs would exist after applying. Zeroed, the list is empty, and pool_fini ends it. */
struct planned_vms {
	struct pool pool;
	LIST(struct guest) guests;
	struct index by_key; /* It finds the guests by each of their addresses and short names. */
};

void planned_vms_add(struct planned_vms *planned_vms, const struct change *change, const char *action);
/* Notes each VM to be created that has the name or the address of another. */
void planned_vms_note_collisions(struct planned_vms *planned_vms);
