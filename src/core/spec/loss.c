#include "core/spec/loss.h"

const struct loss_kind loss_kinds[] = {
	{ CONSENT_EMPTYDIR, "Delete the emptyDir data of", "delete-emptydir-data",
	  offsetof(struct window, drain.delete_emptydir_data) },
	{ CONSENT_UNMANAGED, "Force the eviction of", "force", offsetof(struct window, drain.force) },
	{ CONSENT_LOCAL_DATA, "Give up the local data of", "delete-local-data",
	  offsetof(struct window, drain.delete_local_data) },
};

const struct loss_kind *
loss_kind_of(enum consent consent)
{
	for (size_t i = 0; i < COUNT(loss_kinds); i++) {
		if (loss_kinds[i].consent == consent)
			return &loss_kinds[i];
	}
	return NULL;
}

const char *
loss_flag(const struct loss *loss)
{
	return loss_kind_of(loss->consent)->flag;
}

bool
loss_is_allowed(const struct window *window, const struct loss *loss)
{
	return *(const bool *)((const char *)window + loss_kind_of(loss->consent)->offset);
}
