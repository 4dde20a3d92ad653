/* The evidence behind the cluster strip: the API server in use, and the Lease. */
#include "core/cluster/content.h"
#include "core/cluster/inventory.h"
#include "core/control/criteria.h"
#include "core/gates/probes.h"

static void
write_api(struct sheet *sheet)
{
	const struct api *api = feed_one(context_feed(sheet->context, SOURCE_API));

	lines_heading(&sheet->lines, "API server");
	if (!sheet_feed(sheet, SOURCE_API, NULL)) {
		sheet_field(sheet, "last used", api ? api->server : NULL);
		return;
	}
	if (!api)
		return;
	sheet_field(sheet, "in use", api->server);
	if (api->failed_over)
		lines_add(&sheet->lines, TONE_WARN,
		          "  this is not the kubeconfig's server, which stopped answering");
	sheet_field(sheet, "ready", api->ready ? "yes" : "no");
	sheet_field(sheet, "failing", api->failing);
	sheet_field(sheet, "latency", phrase(sheet, "%lld ms", (long long)api->latency_ms));
	sheet_field(sheet, "version", api->version);
	sheet_field(sheet, "cluster UID", api->cluster_uid);
}

static void
write_lease(struct sheet *sheet)
{
	lines_heading(&sheet->lines, "Lease kube-system/pitwall");

	const struct feed *feed = sheet_feed(sheet, SOURCE_LEASE, NULL);
	const struct lease *lease = feed && feed->state == FEED_LIVE ? feed_one(feed) : NULL;

	if (!feed)
		return;
	if (lease && lease->holder) {
		bool ours = str_eq(lease->holder, sheet->context->run->holder);

		sheet_field(sheet, "held by",
		            phrase(sheet, "%s (%s)", ours ? "this window" : "another window", lease->holder));
		sheet_field(sheet, "operator", lease->operator_name);
		if (lease->lapsed)
			lines_add(&sheet->lines, TONE_WARN, "  its holder has stopped renewing it");
	} else {
		sheet_field(sheet, "held by", "nobody");
	}
	sheet_field(sheet, "replacement", lease ? lease->replacement : NULL);
}

/* A finished replacement's as they were journalled, and the open one's as they stand. */
static void
write_criteria(struct sheet *sheet, const struct progress *progress)
{
	bool live = progress == sheet->context->progress && progress->state == PROGRESS_OPEN;
	struct pairs criteria = live ? criteria_of(sheet->context) : progress->criteria;

	if (criteria.len)
		lines_heading(&sheet->lines, "Finish criteria for %s",
		              replacement_name(progress->replacement));
	EACH (criterion, &criteria) {
		bool open = criterion_is_open(criterion);

		lines_add(&sheet->lines, open ? TONE_WARN : TONE_PLAIN, "  [%c] %s: %s", open ? ' ' : 'x',
		          criterion->key, criterion_detail(criterion));
	}
}

static void
write_probes(struct sheet *sheet)
{
	const struct context *context = sheet->context;

	if (context->window->probes.len)
		lines_heading(&sheet->lines, "Probes, one mark a sample: X failed");
	EACH (probe, &context->window->probes) {
		struct line line = probe_line(context, probe, 2 * PROBE_GLANCE);

		lines_add(&sheet->lines, line.tone, "  %s", line.text);
		lines_add(&sheet->lines, TONE_DIM, "    %s%s%s", probe->url,
		          probe->node ? " on the node " : "", str_or(probe->node, ""));
		EACH (outage, &context->run->outages) {
			if (str_eq(outage->probe, probe->name))
				lines_add(&sheet->lines, TONE_WARN, "    down for %s, until %s ago",
				          units_duration(outage->until_ms - outage->from_ms).text,
				          units_duration(context->now_ms - outage->until_ms).text);
		}
	}
}

static void
facts(struct sheet *sheet)
{
	write_probes(sheet);
	write_api(sheet);
	write_lease(sheet);
	EACH (progress, &sheet->context->run->replacements)
		write_criteria(sheet, progress);
	EACH (machine, &sheet->context->machines)
		sheet_involve(sheet, "Node", machine->target.name);
}

static void
commands(struct sheet *sheet)
{
	sheet_kubectl(sheet, WORDS("get", "--raw", "/readyz?verbose"));
	sheet_kubectl(sheet, WORDS("get", "nodes", "-o", "wide"));
	sheet_kubectl(sheet, WORDS("-n", "kube-system", "get", "lease", "pitwall", "-o", "yaml"));
	if (feed_all(store_feed(sheet->context->store, SOURCE_RESOURCES, UPGRADE_PLANS)).len)
		sheet_kubectl(sheet, WORDS("get", "plans.upgrade.cattle.io", "-A"));
}

const struct pane_writer pane_cluster = { .facts = facts, .commands = commands };
