/* Replies of etcd's JSON gateway, which writes 64-bit numbers as strings and omits zero and false. */
#include <jansson.h>

#include "base/str.h"
#include "base/text.h"
#include "base/url.h"
#include "platform/json.h"
#include "platform/rke2/report.h"

/* Exit statuses of curl with which no request has left. */
static const long unsent[] = { 2, 3, 5, 7, 35, 58, 60, 77 };

/* Refusals, by their text: their codes are shared with failures whose outcome is open. */
static const struct {
	const char *text;
	enum outcome outcome;
} refusals[] = {
	{ "unhealthy cluster", OUTCOME_NOT_NOW },    { "not enough started members", OUTCOME_NOT_NOW },
	{ "not leader", OUTCOME_NOT_NOW },           { "too many requests", OUTCOME_NOT_NOW },
	{ "bad leader transferee", OUTCOME_FAILED }, { "not supported for learner", OUTCOME_FAILED },
	{ "permission denied", OUTCOME_FAILED },
};

static uint64_t
number_of(const json_t *object, const char *key)
{
	return strtoull(str_or(json_text_at(object, key), "0"), NULL, 10);
}

/* `line` is "CURL-STATUS REPLY". Gives the reply to a call that succeeded, else NULL and the cause. */
static json_t *
reply_of(const char *line, struct err *err)
{
	char *body;
	long status = strtol(str_or(line, "1 no reply"), &body, 10);
	json_t *reply = status ? NULL : json_loads(body, 0, NULL);

	if (json_is_object(reply) && !json_object_get(reply, "code") && !json_object_get(reply, "error"))
		return reply;
	err_format(
		err, "%s",
		str_or(json_text_at(reply, "message"), str_or(json_text_at(reply, "error"), body + !!*body)));
	json_decref(reply);
	return NULL;
}

static void
read_status(struct etcd_report *etcd, const json_t *status)
{
	struct pool *pool = &etcd->fact.pool;
	const json_t *header = json_object_get(status, "header"), *error;
	size_t i;

	etcd->cluster_id = number_of(header, "cluster_id");
	etcd->member_id = number_of(header, "member_id");
	etcd->leader_id = number_of(status, "leader");
	etcd->raft_index = number_of(status, "raftIndex");
	etcd->applied_index = number_of(status, "raftAppliedIndex");
	etcd->size_bytes = (int64_t)(number_of(status, "dbSize") & INT64_MAX);
	etcd->version = text_copy(pool, json_text_at(status, "version"));
	etcd->learner = json_is_true(json_object_get(status, "isLearner"));
	json_array_foreach (json_object_get(status, "errors"), i, error)
		names_add(pool, &etcd->errors, str_or(text_copy(pool, json_string_value(error)), "an error"));
}

static void
read_members(struct etcd_report *etcd, const json_t *reply)
{
	struct pool *pool = &etcd->fact.pool;
	const json_t *member;
	size_t i;

	json_array_foreach (json_object_get(reply, "members"), i, member) {
		const char *url = json_string_value(json_array_get(json_object_get(member, "peerURLs"), 0));

		*list_add(pool, &etcd->members) = (struct member){
			.id = number_of(member, "ID"),
			.name = text_copy(pool, json_text_at(member, "name")),
			.address = text_copy(pool, url_split(pool, url, ":/").host),
			.learner = json_is_true(json_object_get(member, "isLearner")),
		};
	}
}

/* Listing alarms goes through the raft log, so an answer proves quorum. A member list proves nothing. */
static void
read_alarms(struct etcd_report *etcd, const json_t *reply)
{
	const json_t *alarm;
	size_t i;

	etcd->quorum = reply != NULL;
	json_array_foreach (json_object_get(reply, "alarms"), i, alarm) {
		const char *name = text_copy(&etcd->fact.pool, json_text_at(alarm, "alarm"));
		uint64_t owner = number_of(alarm, "memberID");

		/* The list is the whole cluster's. The others' alarms show among the errors, by their IDs. */
		if (name && (!owner || owner == etcd->member_id) && !names_has(&etcd->alarms, name))
			names_add(&etcd->fact.pool, &etcd->alarms, name);
	}
}

enum feed_state
etcd_parse(const char *text, struct etcd_report **etcd, struct err *err)
{
	struct pool pool = { 0 };
	struct pairs report = report_parse(&pool, text);
	struct err ignored;
	json_t *status = reply_of(pairs_get(&report, "status"), err);
	json_t *members = reply_of(pairs_get(&report, "members"), &ignored);
	json_t *alarms = reply_of(pairs_get(&report, "alarms"), &ignored);
	enum feed_state state = FEED_FAILED;

	if (pairs_get(&report, "absent")) {
		err_format(err, "the host has no etcd member");
		state = FEED_ABSENT;
	} else if (!status) {
		err_prepend(err, "etcd does not answer");
	} else if (!number_of(json_object_get(status, "header"), "member_id")) {
		err_format(err, "etcd's status names no member");
	} else {
		*etcd = fact_new(struct etcd_report);
		read_status(*etcd, status);
		read_members(*etcd, members);
		read_alarms(*etcd, alarms);
		state = FEED_LIVE;
	}
	json_decref(status);
	json_decref(members);
	json_decref(alarms);
	pool_fini(&pool);
	return state;
}

enum outcome
etcd_outcome(const char *text, enum effect_kind kind, struct err *err)
{
	struct pool pool = { 0 };
	struct pairs report = report_parse(&pool, text);
	const char *line = pairs_get(&report, "reply");
	long status = strtol(str_or(line, "1"), NULL, 10);

	err->text[0] = '\0';

	json_t *reply = reply_of(line, err);
	bool gone = kind == EFFECT_REMOVE_MEMBER && strstr(err->text, "member not found");
	enum outcome outcome = reply || gone ? OUTCOME_DONE : OUTCOME_UNKNOWN;

	for (size_t i = 0; i < COUNT(unsent); i++) {
		if (status == unsent[i])
			outcome = OUTCOME_NOT_NOW;
	}
	for (size_t i = 0; status == 0 && i < COUNT(refusals); i++) {
		if (strstr(err->text, refusals[i].text))
			outcome = refusals[i].outcome;
	}
	json_decref(reply);
	pool_fini(&pool);
	return outcome;
}
