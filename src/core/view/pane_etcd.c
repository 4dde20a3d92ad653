/* The node's place in etcd. All of it comes through the hosts, so it outlives the Kubernetes API. */
#include <inttypes.h>

#include "base/str.h"
#include "core/view/panes.h"

static const char not_read[] = "etcd is read only in a window on RKE2 or Talos";

static bool
anyone_answers(const struct context *context)
{
	EACH (server, &context->servers) {
		if (machine_fact(context, server, SOURCE_ETCD))
			return true;
	}
	return false;
}

/* Returns why nobody answers, going by the server that was heard from last. */
static const char *
silence(const struct context *context)
{
	const char *subject = NULL;
	int64_t latest_ms = -1;

	EACH (server, &context->servers) {
		int64_t seen_ms = machine_feed(context, server, SOURCE_ETCD)->seen_ms;

		if (seen_ms > latest_ms) {
			latest_ms = seen_ms;
			subject = server->target.id.text;
		}
	}
	if (!subject)
		return str_or(feed_trouble(context, SOURCE_NODES, NULL),
		              "unknown: no node has the etcd role");
	return str_or(feed_trouble(context, SOURCE_ETCD, subject), "unknown: no member answers");
}

static const char *
member_role(const struct member_status *status)
{
	return status->member->learner ? "learner" : status->leader && status->report ? "leader" : "voter";
}

static const char *
margin(const struct pane_content *content)
{
	const struct etcd_cluster *etcd = &content->context->etcd;
	int spare = etcd_spare(etcd->voters, etcd->healthy_voters);

	if (!etcd->quorum)
		return phrase(content, "no quorum: it takes %d of %d voters", etcd->voters / 2 + 1,
		              etcd->voters);
	return etcd_spare_text(content->context->pool, spare);
}

static void
write_rescue(struct pane_content *content, const char *indent)
{
	const struct context *context = content->context;

	EACH (status, &context->etcd.members) {
		const struct machine *machine = status->machine;

		if (status->report || status->member->learner ||
		    (machine && !machine_could_vote_again(machine)))
			continue;

		enum answer on = machine ? machine_power(context, machine) : ANSWER_UNKNOWN;

		if (on == ANSWER_NO)
			lines_add(&content->lines, TONE_BAD, "%spower on %s", indent,
			          member_name(content->context, status));
		else if (on == ANSWER_YES)
			lines_add(&content->lines, TONE_BAD, "%s%s is on, but silent", indent,
			          member_name(content->context, status));
		else if (anyone_answers(context))
			lines_add(&content->lines, TONE_BAD, "%spower on %s if it is off", indent,
			          member_name(content->context, status));
	}
}

static void
overview_of_member(struct pane_content *content, const struct member_status *status)
{
	const struct etcd_report *report = status->report;

	lines_add(&content->lines, TONE_PLAIN, "ID %016" PRIx64, status->member->id);
	if (report) {
		lines_add(&content->lines, TONE_PLAIN, "lag %" PRIu64 "  %s  %s", status->lag,
		          units_bytes(report->size_bytes).text, str_or(report->version, ""));
	}
}

static void
overview(struct pane_content *content)
{
	const struct etcd_cluster *etcd = &content->context->etcd;
	const struct member_status *own = etcd_member_of(etcd, content->machine);
	struct lines *lines = &content->lines;

	if (!window_distro(content->context->window)) {
		content->summary =
			content->machine->target.roles == ROLE_WORKER ? "not a member" : "not read";
		lines_add(lines, TONE_DIM, "%s", not_read);
		return;
	}
	if (!etcd->quorum)
		write_rescue(content, "");
	if (!anyone_answers(content->context) || !etcd->members.len) {
		content->summary = silence(content->context);
		content->unknown = true;
		return;
	}
	content->summary =
		phrase(content, "%s%s  %d/%d voters", etcd->quorum ? "" : "no quorum  ",
	               own ? member_role(own) : "not a member", etcd->healthy_voters, etcd->voters);
	if (own && own->report && own->report->alarms.len)
		lines_add(lines, TONE_BAD, "alarm %s", content_list(content, &own->report->alarms));
	if (etcd->ambiguity)
		lines_add(lines, TONE_BAD, "ambiguous: %s", etcd->ambiguity);
	lines_add(lines,
	          etcd->quorum && etcd_spare(etcd->voters, etcd->healthy_voters) > 0 ? TONE_PLAIN : TONE_WARN,
	          "%s", margin(content));
	if (own)
		overview_of_member(content, own);
	EACH (status, &etcd->members) {
		if (!status->healthy && etcd->quorum)
			lines_add(lines, TONE_WARN, "%s %s", member_name(content->context, status),
			          str_or(status->trouble, "is unhealthy"));
	}
}

static void
write_member(struct pane_content *content, const struct member_status *status, int width)
{
	const struct etcd_report *report = status->report;
	const char *live = "";

	if (report) {
		live = phrase(content, "  %5" PRIu64 "  %9s  %s", status->lag,
		              units_bytes(report->size_bytes).text, str_or(report->version, ""));
	}
	lines_add(&content->lines, status->healthy ? TONE_PLAIN : TONE_WARN, "  %-*s  %016" PRIx64 "  %-7s%s",
	          width, member_name(content->context, status), status->member->id, member_role(status),
	          live);
	if (status->trouble && !(report && report->alarms.len))
		lines_add(&content->lines, TONE_WARN, "    %s", status->trouble);
	if (!report)
		return;
	EACH (alarm, &report->alarms)
		lines_add(&content->lines, TONE_BAD, "    alarm %s", *alarm);
	EACH (error, &report->errors)
		lines_add(&content->lines, TONE_BAD, "    %s", *error);
}

static void
write_members(struct pane_content *content)
{
	const struct context *context = content->context;
	int width = (int)strlen("NODE");

	EACH (status, &context->etcd.members)
		width = MAX(width, (int)strlen(member_name(content->context, status)));
	lines_heading(&content->lines, "Members%s", anyone_answers(context) ? "" : ", as last seen");
	lines_add(&content->lines, TONE_DIM, "  %-*s  %-16s  %-7s  %5s  %9s  VERSION", width, "NODE", "ID",
	          "ROLE", "LAG", "SIZE");
	EACH (status, &context->etcd.members)
		write_member(content, status, width);
}

static void
facts(struct pane_content *content)
{
	const struct context *context = content->context;
	const struct etcd_cluster *etcd = &context->etcd;

	lines_heading(&content->lines, "Quorum");
	if (!window_distro(context->window)) {
		lines_add(&content->lines, TONE_DIM, "  %s", not_read);
		return;
	}
	if (anyone_answers(context) && etcd->members.len) {
		lines_add(&content->lines, etcd->quorum ? TONE_PLAIN : TONE_BAD, "  %d/%d voters healthy, %s",
		          etcd->healthy_voters, etcd->voters, margin(content));
	} else {
		lines_add(&content->lines, TONE_WARN, "  %s", silence(context));
	}
	if (etcd->ambiguity)
		lines_add(&content->lines, TONE_BAD, "  ambiguous: %s", etcd->ambiguity);
	if (!etcd->quorum)
		write_rescue(content, "  ");
	if (context->run->snapshot) {
		lines_add(&content->lines, TONE_PLAIN, "  snapshot taken %s ago: %s",
		          units_duration(context->now_ms - context->run->snapshot_ms).text,
		          context->run->snapshot);
	}
	if (etcd->members.len)
		write_members(content);
	EACH (server, &context->servers) {
		content_involve(content, "Node", server->target.name);
		content_involve(content, "Pod", phrase(content, "kube-system/etcd-%s", server->target.name));
	}
}

/* The node's own member if that answers, else any that does, else any server. */
static const struct machine *
server_to_ask(const struct pane_content *content)
{
	const struct machine *best = content->context->servers.at;

	EACH (status, &content->context->etcd.members) {
		if (status->report && status->machine && !status->member->learner) {
			best = status->machine;
			if (machine_equals(best, content->machine))
				break;
		}
	}
	return best;
}

static void
commands(struct pane_content *content)
{
	const struct machine *server = server_to_ask(content);

	if (!server || !content->context->distro->etcd_commands) {
		content_kubectl(content, WORDS("get", "--raw", "/readyz/etcd"));
		return;
	}
	content->context->distro->etcd_commands(content, server);
}

const struct pane_writer pane_etcd = {
	.overview = overview, .facts = facts, .commands = commands, .facts_lead = true
};
