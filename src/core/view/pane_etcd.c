/* The node's place in etcd. All of it comes through the hosts, so it outlives the Kubernetes API. */
#include <inttypes.h>

#include "core/cluster/content.h"

#define TLS "/var/lib/rancher/rke2/server/tls/etcd/"
#define CREDENTIALS                                                                                          \
	"--cacert", TLS "server-ca.crt", "--cert", TLS "server-client.crt", "--key", TLS "server-client.key"

static const char not_read[] = "etcd is read only in a window on RKE2 or Talos";

static bool
is_read(const struct context *context)
{
	EACH (replacement, &context->window->replacements) {
		if (replacement->rke2 || replacement->talos)
			return true;
	}
	return false;
}

static bool
anyone_answers(const struct context *context)
{
	EACH (server, &context->servers) {
		if (machine_fact(context, server, SOURCE_ETCD))
			return true;
	}
	return false;
}

/* Why nobody answers, going by the server that was heard from last. */
static const char *
silence(const struct context *context)
{
	const char *subject = NULL;
	int64_t latest_ms = -1;

	EACH (server, &context->servers) {
		int64_t seen_ms = store_feed(context->store, SOURCE_ETCD, server->target.id)->seen_ms;

		if (seen_ms > latest_ms) {
			latest_ms = seen_ms;
			subject = server->target.id;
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
margin(const struct sheet *sheet)
{
	const struct etcd_cluster *etcd = &sheet->context->etcd;
	int spare = etcd_spare(etcd->voters, etcd->healthy_voters);

	if (!etcd->quorum)
		return phrase(sheet, "no quorum: it takes %d of %d voters", etcd->voters / 2 + 1,
		              etcd->voters);
	return etcd_spare_text(sheet->context->pool, spare);
}

static void
write_rescue(struct sheet *sheet, const char *indent)
{
	const struct context *context = sheet->context;

	EACH (status, &context->etcd.members) {
		const struct machine *machine = status->machine;

		if (status->report || status->member->learner ||
		    (machine && !machine_could_vote_again(machine)))
			continue;

		enum answer on = machine ? machine_power(context, machine) : ANSWER_UNKNOWN;

		if (on == ANSWER_NO)
			lines_add(&sheet->lines, TONE_BAD, "%spower on %s", indent,
			          member_name(sheet->context, status));
		else if (on == ANSWER_YES)
			lines_add(&sheet->lines, TONE_BAD, "%s%s is on, but silent", indent,
			          member_name(sheet->context, status));
		else if (anyone_answers(context))
			lines_add(&sheet->lines, TONE_BAD, "%spower on %s if it is off", indent,
			          member_name(sheet->context, status));
	}
}

static void
glance_at_member(struct sheet *sheet, const struct member_status *status)
{
	const struct etcd_report *report = status->report;

	lines_add(&sheet->lines, TONE_PLAIN, "ID %016" PRIx64, status->member->id);
	if (report) {
		lines_add(&sheet->lines, TONE_PLAIN, "lag %" PRIu64 "  %s  %s", status->lag,
		          units_bytes(report->size_bytes).text, str_or(report->version, ""));
	}
}

static void
glance(struct sheet *sheet)
{
	const struct etcd_cluster *etcd = &sheet->context->etcd;
	const struct member_status *own = etcd_member_of(etcd, sheet->machine);
	struct lines *lines = &sheet->lines;

	if (!is_read(sheet->context)) {
		sheet->summary = sheet->machine->target.roles == ROLE_WORKER ? "not a member" : "not read";
		lines_add(lines, TONE_DIM, "%s", not_read);
		return;
	}
	if (!etcd->quorum)
		write_rescue(sheet, "");
	if (!anyone_answers(sheet->context) || !etcd->members.len) {
		sheet->summary = silence(sheet->context);
		sheet->unknown = true;
		return;
	}
	sheet->summary = phrase(sheet, "%s%s  %d/%d voters", etcd->quorum ? "" : "no quorum  ",
	                        own ? member_role(own) : "not a member", etcd->healthy_voters, etcd->voters);
	if (own && own->report && own->report->alarms.len)
		lines_add(lines, TONE_BAD, "alarm %s", sheet_list(sheet, &own->report->alarms));
	if (etcd->ambiguity)
		lines_add(lines, TONE_BAD, "ambiguous: %s", etcd->ambiguity);
	lines_add(lines,
	          etcd->quorum && etcd_spare(etcd->voters, etcd->healthy_voters) > 0 ? TONE_PLAIN : TONE_WARN,
	          "%s", margin(sheet));
	if (own)
		glance_at_member(sheet, own);
	EACH (status, &etcd->members) {
		if (!status->healthy && etcd->quorum)
			lines_add(lines, TONE_WARN, "%s %s", member_name(sheet->context, status),
			          str_or(status->trouble, "is unhealthy"));
	}
}

static void
write_member(struct sheet *sheet, const struct member_status *status, int width)
{
	const struct etcd_report *report = status->report;
	const char *live = "";

	if (report) {
		live = phrase(sheet, "  %5" PRIu64 "  %9s  %s", status->lag,
		              units_bytes(report->size_bytes).text, str_or(report->version, ""));
	}
	lines_add(&sheet->lines, status->healthy ? TONE_PLAIN : TONE_WARN, "  %-*s  %016" PRIx64 "  %-7s%s",
	          width, member_name(sheet->context, status), status->member->id, member_role(status), live);
	if (status->trouble && !(report && report->alarms.len))
		lines_add(&sheet->lines, TONE_WARN, "    %s", status->trouble);
	if (!report)
		return;
	EACH (alarm, &report->alarms)
		lines_add(&sheet->lines, TONE_BAD, "    alarm %s", *alarm);
	EACH (error, &report->errors)
		lines_add(&sheet->lines, TONE_BAD, "    %s", *error);
}

static void
write_members(struct sheet *sheet)
{
	const struct context *context = sheet->context;
	int width = (int)strlen("NODE");

	EACH (status, &context->etcd.members)
		width = MAX(width, (int)strlen(member_name(sheet->context, status)));
	lines_heading(&sheet->lines, "Members%s", anyone_answers(context) ? "" : ", as last seen");
	lines_add(&sheet->lines, TONE_DIM, "  %-*s  %-16s  %-7s  %5s  %9s  VERSION", width, "NODE", "ID",
	          "ROLE", "LAG", "SIZE");
	EACH (status, &context->etcd.members)
		write_member(sheet, status, width);
}

static void
facts(struct sheet *sheet)
{
	const struct context *context = sheet->context;
	const struct etcd_cluster *etcd = &context->etcd;

	lines_heading(&sheet->lines, "Quorum");
	if (!is_read(context)) {
		lines_add(&sheet->lines, TONE_DIM, "  %s", not_read);
		return;
	}
	if (anyone_answers(context) && etcd->members.len) {
		lines_add(&sheet->lines, etcd->quorum ? TONE_PLAIN : TONE_BAD, "  %d/%d voters healthy, %s",
		          etcd->healthy_voters, etcd->voters, margin(sheet));
	} else {
		lines_add(&sheet->lines, TONE_WARN, "  %s", silence(context));
	}
	if (etcd->ambiguity)
		lines_add(&sheet->lines, TONE_BAD, "  ambiguous: %s", etcd->ambiguity);
	if (!etcd->quorum)
		write_rescue(sheet, "  ");
	if (context->run->snapshot) {
		lines_add(&sheet->lines, TONE_PLAIN, "  snapshot taken %s ago: %s",
		          units_duration(context->now_ms - context->run->snapshot_ms).text,
		          context->run->snapshot);
	}
	if (etcd->members.len)
		write_members(sheet);
	EACH (server, &context->servers) {
		sheet_involve(sheet, "Node", server->target.name);
		sheet_involve(sheet, "Pod", phrase(sheet, "kube-system/etcd-%s", server->target.name));
	}
}

/* The node's own member if that answers, else any that does, else any server. */
static const struct machine *
server_to_ask(const struct sheet *sheet)
{
	const struct machine *best = sheet->context->servers.at;

	EACH (status, &sheet->context->etcd.members) {
		if (status->report && status->machine && !status->member->learner) {
			best = status->machine;
			if (str_eq(best->target.id, sheet->machine->target.id))
				break;
		}
	}
	return best;
}

static void
commands(struct sheet *sheet)
{
	const struct machine *server = server_to_ask(sheet);

	if (!server) {
		sheet_kubectl(sheet, WORDS("get", "--raw", "/readyz/etcd"));
		return;
	}
	if (window_is_talos(sheet->context->window)) {
		sheet_talosctl(sheet, server, WORDS("etcd", "members"));
		sheet_talosctl(sheet, server, WORDS("etcd", "status"));
		return;
	}

	const char *pod = phrase(sheet, "etcd-%s", server->target.name);

	// NOLINTBEGIN(bugprone-suspicious-missing-comma)
	sheet_kubectl(sheet, WORDS("-n", "kube-system", "exec", pod, "--", "etcdctl", CREDENTIALS, "endpoint",
	                           "status", "--cluster", "-w", "table"));
	sheet_ssh(sheet, server, WORDS("sudo", "curl", "-sS", CREDENTIALS, "https://127.0.0.1:2382/health"));
	// NOLINTEND(bugprone-suspicious-missing-comma)
}

const struct pane_writer pane_etcd = {
	.glance = glance, .facts = facts, .commands = commands, .facts_lead = true
};
