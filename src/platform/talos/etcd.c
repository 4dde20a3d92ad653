/* What one member says. Listing members and alarms goes through raft, and so proves a quorum. */
#include "base/url.h"
#include "platform/talos/talos.h"

enum {
	STATUS,
	MEMBERS,
	ALARMS,
};

static const Talos__MemberQuery own_view = { PROTOBUF_C_MESSAGE_INIT(&talos__member_query__descriptor),
	                                     true };

static const struct query queries[] = {
	[STATUS] = { MACHINE "EtcdStatus", &talos__statuses__descriptor },
	[MEMBERS] = { MACHINE "EtcdMemberList", &talos__member_lists__descriptor, &own_view.base,
	              .optional = true },
	[ALARMS] = { MACHINE "EtcdAlarmList", &talos__alarm_lists__descriptor, .optional = true },
};

static void
read_members(struct etcd_report *etcd, const Talos__MemberList *list)
{
	struct pool *pool = &etcd->fact.pool;

	for (size_t i = 0; i < list->n_members; i++) {
		const Talos__Member *member = list->members[i];

		*list_add(pool, &etcd->members) = (struct member){
			.id = member->id,
			.name = pool_str(pool, str_or(member->hostname, NULL)),
			.address =
				member->n_peer_urls ? url_split(pool, member->peer_urls[0], ":/").host : NULL,
			.learner = member->learner,
		};
	}
}

static void
read_alarms(struct etcd_report *etcd, const Talos__AlarmList *list)
{
	for (size_t i = 0; i < list->n_alarms; i++) {
		const Talos__Alarm *alarm = list->alarms[i];

		if (alarm->alarm && alarm->id == etcd->member_id)
			names_add(&etcd->fact.pool, &etcd->alarms, alarm->alarm == 1 ? "NOSPACE" : "CORRUPT");
	}
}

static void
on_answered(struct batch *batch)
{
	const Talos__Statuses *statuses = batch->responses[STATUS].reply;
	const Talos__MemberLists *members = batch->responses[MEMBERS].reply;
	const Talos__AlarmLists *alarms = batch->responses[ALARMS].reply;
	const Talos__MemberStatus *status =
		statuses && statuses->n_messages ? statuses->messages[0]->status : NULL;

	if (!status) {
		poller_fail(batch->poller, FEED_FAILED, "%s",
		            str_or(batch->error, "the reply holds no status"));
		return;
	}

	struct etcd_report *etcd = fact_new(struct etcd_report);

	etcd->member_id = status->id;
	etcd->leader_id = status->leader;
	etcd->raft_index = status->raft_index;
	etcd->applied_index = status->applied_index;
	etcd->size_bytes = status->size;
	etcd->version = pool_str(&etcd->fact.pool, status->version);
	etcd->learner = status->learner;
	for (size_t i = 0; i < status->n_errors; i++)
		names_add(&etcd->fact.pool, &etcd->errors, status->errors[i]);
	if (members && members->n_messages)
		read_members(etcd, members->messages[0]);
	if (alarms && alarms->n_messages)
		read_alarms(etcd, alarms->messages[0]);
	etcd->quorum = etcd->members.len && alarms && etcd->leader_id && !etcd->learner;
	poller_put_take(batch->poller, etcd);
}

void
talos_read_etcd(struct poller *poller)
{
	batch_start((struct batch){ poller,
	                            NULL,
	                            { poller->subscription.target.address },
	                            queries,
	                            COUNT(queries),
	                            on_answered });
}
