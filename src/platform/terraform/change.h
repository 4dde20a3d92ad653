/* One resource's entry in a plan. Private to this folder. */
#pragma once

#include "platform/terraform/plan.h"

/* A value on both sides of a change, with the plan's marks for it. Any may be NULL. */
struct delta {
	json_t *before, *after, *unknown, *before_sensitive, *after_sensitive;
};

struct change {
	struct drift *drift;
	struct pool *pool; /* the drift's */
	const char *address, *machine;
	struct delta delta;
	size_t first; /* of its findings */
};

/* A mark on a value holds for all that is inside it. */
struct delta delta_member(struct delta delta, const char *key);
struct delta delta_item(struct delta delta, size_t before, size_t after);
/* A provider does not tell null from an empty or zero value, so neither does this. */
bool delta_differs(struct delta delta);
bool delta_is_sensitive(struct delta delta);

/* Copies nothing: the text must be constant or in the change's pool. A repeated key is ignored. */
void change_note(struct change *change, struct drift_finding finding);

/* vsphere_virtual_machine. */
void vm_update(struct change *change);
/* `path` is one of the plan's replace_paths. */
void vm_replace(struct change *change, json_t *path);
/* Given an entry of resource_drift, and the same VM's planned change. */
void vm_changed_outside(struct change *change, struct delta planned);
void vm_create(struct change *change);

/* The VMs that would be there after applying. Zeroed, it is empty; pool_fini ends it. */
struct planned_vms {
	struct pool pool;
	LIST(struct guest) guests;
};

void planned_vms_add(struct planned_vms *planned_vms, const struct change *change, const char *action);
/* Notes each VM to be created that has the name or the address of another. */
void planned_vms_note_collisions(const struct planned_vms *planned_vms);
