/* The node's place in etcd. All of it comes through the hosts, so it outlives the Kubernetes API. */
#include <inttypes.h>

#include "core/show/sheet.h"

#define TLS "/var/lib/rancher/rke2/server/tls/etcd/"
#define CREDENTIALS                                                                                          \
	"--cacert", TLS "server-ca.crt", "--cert", TLS "server-client.crt", "--key", TLS "server-client.key"

static const char not_read[] = "etcd is read only in a window on RKE2 or Talos";

static bool
is_read(const struct scene *scene)
{
	EACH (replacement, &scene->window->replacements) {
		if (replacement->rke2 || replacement->talos)
			return true;
	}
	return false;
}

static bool
anyone_answers(const struct scene *scene)
{
	EACH (server, &scene->servers) {
		if (party_fact(scene, server, SOURCE_ETCD))
			return true;
	}
	return false;
}

/* Why nobody answers, going by the server that was heard from last. */
static const char *
silence(const struct scene *scene)
{
	const char *subject = NULL;
	int64_t latest_ms = -1;

	EACH (server, &scene->servers) {
		int64_t seen_ms = store_feed(scene->store, SOURCE_ETCD, server->target.id)->seen_ms;

		if (seen_ms > latest_ms) {
			latest_ms = seen_ms;
			subject = server->target.id;
		}
	}
	if (!subject)
		return str_or(feed_doubt(scene, SOURCE_NODES, NULL), "unknown: no node has the etcd role");
	return str_or(feed_doubt(scene, SOURCE_ETCD, subject), "unknown: no member answers");
}

static const char *
seat_role(const struct seat *seat)
{
	return seat->member->learner ? "learner" : seat->leader && seat->report ? "leader" : "voter";
}

static const char *
margin(const struct sheet *sheet)
{
	const struct council *council = &sheet->scene->council;
	int spare = council_spare(council->voters, council->healthy_voters);

	if (!council->quorum)
		return phrase(sheet, "no quorum: it takes %d of %d voters", council->voters / 2 + 1,
		              council->voters);
	return council_spare_text(sheet->scene->pool, spare);
}

static void
write_rescue(struct sheet *sheet, const char *indent)
{
	const struct scene *scene = sheet->scene;

	EACH (seat, &scene->council.seats) {
		const struct party *party = seat->party;

		if (seat->report || seat->member->learner || (party && !party_could_vote_again(party)))
			continue;

		enum answer on = party ? party_power(scene, party) : ANSWER_UNKNOWN;

		if (on == ANSWER_NO)
			lines_add(&sheet->lines, TONE_BAD, "%spower on %s", indent,
			          seat_name(sheet->scene, seat));
		else if (on == ANSWER_YES)
			lines_add(&sheet->lines, TONE_BAD, "%s%s is on, but silent", indent,
			          seat_name(sheet->scene, seat));
		else if (anyone_answers(scene))
			lines_add(&sheet->lines, TONE_BAD, "%spower on %s if it is off", indent,
			          seat_name(sheet->scene, seat));
	}
}

static void
glance_at_seat(struct sheet *sheet, const struct seat *seat)
{
	const struct etcd *report = seat->report;

	lines_add(&sheet->lines, TONE_PLAIN, "ID %016" PRIx64, seat->member->id);
	if (report) {
		lines_add(&sheet->lines, TONE_PLAIN, "lag %" PRIu64 "  %s  %s", seat->lag,
		          units_bytes(report->size_bytes).text, str_or(report->version, ""));
	}
}

static void
glance(struct sheet *sheet)
{
	const struct council *council = &sheet->scene->council;
	const struct seat *own = council_seat(council, sheet->party);
	struct lines *lines = &sheet->lines;

	if (!is_read(sheet->scene)) {
		sheet->summary = sheet->party->target.roles == ROLE_WORKER ? "not a member" : "not read";
		lines_add(lines, TONE_DIM, "%s", not_read);
		return;
	}
	if (!council->quorum)
		write_rescue(sheet, "");
	if (!anyone_answers(sheet->scene) || !council->seats.len) {
		sheet->summary = silence(sheet->scene);
		sheet->unknown = true;
		return;
	}
	sheet->summary =
		phrase(sheet, "%s%s  %d/%d voters", council->quorum ? "" : "no quorum  ",
	               own ? seat_role(own) : "not a member", council->healthy_voters, council->voters);
	if (own && own->report && own->report->alarms.len)
		lines_add(lines, TONE_BAD, "alarm %s", sheet_list(sheet, &own->report->alarms));
	if (council->ambiguity)
		lines_add(lines, TONE_BAD, "ambiguous: %s", council->ambiguity);
	lines_add(lines,
	          council->quorum && council_spare(council->voters, council->healthy_voters) > 0 ? TONE_PLAIN
	                                                                                         : TONE_WARN,
	          "%s", margin(sheet));
	if (own)
		glance_at_seat(sheet, own);
	EACH (seat, &council->seats) {
		if (!seat->healthy && council->quorum)
			lines_add(lines, TONE_WARN, "%s %s", seat_name(sheet->scene, seat),
			          str_or(seat->trouble, "is unhealthy"));
	}
}

static void
write_seat(struct sheet *sheet, const struct seat *seat, int width)
{
	const struct etcd *report = seat->report;
	const char *live = "";

	if (report) {
		live = phrase(sheet, "  %5" PRIu64 "  %9s  %s", seat->lag,
		              units_bytes(report->size_bytes).text, str_or(report->version, ""));
	}
	lines_add(&sheet->lines, seat->healthy ? TONE_PLAIN : TONE_WARN, "  %-*s  %016" PRIx64 "  %-7s%s",
	          width, seat_name(sheet->scene, seat), seat->member->id, seat_role(seat), live);
	if (seat->trouble && !(report && report->alarms.len))
		lines_add(&sheet->lines, TONE_WARN, "    %s", seat->trouble);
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
	const struct scene *scene = sheet->scene;
	int width = (int)strlen("NODE");

	EACH (seat, &scene->council.seats)
		width = MAX(width, (int)strlen(seat_name(sheet->scene, seat)));
	lines_heading(&sheet->lines, "Members%s", anyone_answers(scene) ? "" : ", as last seen");
	lines_add(&sheet->lines, TONE_DIM, "  %-*s  %-16s  %-7s  %5s  %9s  VERSION", width, "NODE", "ID",
	          "ROLE", "LAG", "SIZE");
	EACH (seat, &scene->council.seats)
		write_seat(sheet, seat, width);
}

static void
facts(struct sheet *sheet)
{
	const struct scene *scene = sheet->scene;
	const struct council *council = &scene->council;

	lines_heading(&sheet->lines, "Quorum");
	if (!is_read(scene)) {
		lines_add(&sheet->lines, TONE_DIM, "  %s", not_read);
		return;
	}
	if (anyone_answers(scene) && council->seats.len) {
		lines_add(&sheet->lines, council->quorum ? TONE_PLAIN : TONE_BAD,
		          "  %d/%d voters healthy, %s", council->healthy_voters, council->voters,
		          margin(sheet));
	} else {
		lines_add(&sheet->lines, TONE_WARN, "  %s", silence(scene));
	}
	if (council->ambiguity)
		lines_add(&sheet->lines, TONE_BAD, "  ambiguous: %s", council->ambiguity);
	if (!council->quorum)
		write_rescue(sheet, "  ");
	if (scene->run->snapshot) {
		lines_add(&sheet->lines, TONE_PLAIN, "  snapshot taken %s ago: %s",
		          units_duration(scene->now_ms - scene->run->snapshot_ms).text, scene->run->snapshot);
	}
	if (council->seats.len)
		write_members(sheet);
	EACH (server, &scene->servers) {
		sheet_involve(sheet, "Node", server->target.name);
		sheet_involve(sheet, "Pod", phrase(sheet, "kube-system/etcd-%s", server->target.name));
	}
}

/* The node's own member if that answers, else any that does, else any server. */
static const struct party *
server_to_ask(const struct sheet *sheet)
{
	const struct party *best = sheet->scene->servers.at;

	EACH (seat, &sheet->scene->council.seats) {
		if (seat->report && seat->party && !seat->member->learner) {
			best = seat->party;
			if (str_eq(best->target.id, sheet->party->target.id))
				break;
		}
	}
	return best;
}

static void
commands(struct sheet *sheet)
{
	const struct party *server = server_to_ask(sheet);

	if (!server) {
		sheet_kubectl(sheet, WORDS("get", "--raw", "/readyz/etcd"));
		return;
	}
	if (window_is_talos(sheet->scene->window)) {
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
