/* etcd as a whole, put together from what each member says on its own host. */
#pragma once

#include "core/facts/facts.h"

struct context;
struct machine;

struct member_status {
	const struct member *member;
	const struct machine *machine;    /* NULL if no machine accounts for it */
	const struct etcd_report *report; /* its own, while fresh */
	bool healthy; /* it answers, agrees on the leader, has caught up and has no alarm */
	bool leader;
	uint64_t lag;
	const char *trouble; /* why it is not healthy */
};

struct etcd_cluster {
	/* From fresh reports; else, for display and rescue, from the last ones, with no seat healthy. */
	LIST(struct member_status) members;
	bool quorum;                /* proven now */
	bool leaderless;            /* members answer but prove no quorum, or most are powered off */
	const char *ambiguity;      /* how members, Nodes and machines disagree; NULL if they do not */
	const char *ambiguous_node; /* the node that the ambiguity is about, if it has one */
	/* When the oldest read behind it began; 0 while a join or unread Nodes may yet explain it. */
	int64_t ambiguous_ms;
	int voters, healthy_voters;
};

/* Called by context_init, once the servers are known. */
void etcd_cluster_init(struct etcd_cluster *etcd, const struct context *context);
/* NULL if it is not a member. The two machines of a takeover never share a seat. */
const struct member_status *etcd_member_of(const struct etcd_cluster *etcd, const struct machine *machine);
/* Its member's removal was sent, or a proven quorum no longer lists it: someone else has removed it. */
bool etcd_has_lost(const struct etcd_cluster *etcd, const struct machine *old);
/* `status` may be NULL. */
bool member_is_healthy_voter(const struct member_status *status);
/* How many more voters may fail without losing quorum; negative once it is lost. */
int etcd_spare(int voters, int healthy_voters);
/* "can spare 1 failure" */
const char *etcd_spare_text(struct pool *pool, int spare);
/* Its machine's name, else the member's, else its ID. */
const char *member_name(const struct context *context, const struct member_status *status);
