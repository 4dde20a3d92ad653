/* What an action means for etcd's quorum. */
#pragma once

#include "core/actions/action.h"

enum vote {
	VOTE_REMOVED,
	VOTE_SILENCED, /* The machine stops voting, but stays a member. */
	VOTE_RETURNS,
	VOTE_JOINS,
	VOTE_STAYS,
};

/* Shows how many failures etcd can spare before and after, if the action's machine has the etcd role. */
void preview_votes(const struct action_context *act, struct preview *preview, enum vote change);
