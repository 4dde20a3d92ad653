/* The evidence behind the cluster strip: the API server in use, and the Lease. */
#include "base/str.h"
#include "core/cluster/inventory.h"
#include "core/control/criteria.h"
#include "core/gates/probes.h"
#include "core/view/panes.h"

static void
write_api(struct pane_content *content)
{
	const struct api *api = feed_one(context_feed(content->context, SOURCE_API));

	lines_heading(&content->lines, "API server");
	if (!content_feed(content, SOURCE_API, NULL)) {
		content_field(content, "last used", api ? api->server : NULL);
		return;
	}
	if (!api)
		return;
	content_field(content, "in use", api->server);
	if (api->failed_over)
		lines_add(&content->lines, TONE_WARN,
		          "  this is not the kubeconfig's server, which stopped answering");
	content_field(content, "ready", api->ready ? "yes" : "no");
	content_field(content, "failing", api->failing);
	content_field(content, "latency", phrase(content, "%lld ms", (long long)api->latency_ms));
	content_field(content, "version", api->version);
	content_field(content, "cluster UID", api->cluster_uid);
}

static void
write_lease(struct pane_content *content)
{
	lines_heading(&content->lines, "Lease kube-system/pitwall");

	const struct feed *feed = content_feed(content, SOURCE_LEASE, NULL);
	const struct lease *lease = feed && feed->state == FEED_LIVE ? feed_one(feed) : NULL;

	if (!feed)
		return;
	if (lease && lease->holder) {
		bool ours = str_eq(lease->holder, content->context->run->holder);

		content_field(
			content, "held by",
			phrase(content, "%s (%s)", ours ? "this window" : "another window", lease->holder));
		content_field(content, "operator", lease->operator_name);
		if (lease->lapsed)
			lines_add(&content->lines, TONE_WARN, "  its holder has stopped renewing it");
	} else {
		content_field(content, "held by", "nobody");
	}
	content_field(content, "replacement", lease ? lease->replacement : NULL);
}

/* A finished replacement's criteria are shown as journalled, and the open one's as they stand. */
static void
write_criteria(struct pane_content *content, const struct progress *progress)
{
	bool live = progress == content->context->progress && progress->state == PROGRESS_OPEN;
	struct criteria criteria = live ? criteria_of(content->context) : progress->criteria;

	if (criteria.len)
		lines_heading(&content->lines, "Finish criteria for %s",
		              replacement_name(progress->replacement));
	EACH (criterion, &criteria) {
		bool open = !criterion->done;

		lines_add(&content->lines, open ? TONE_WARN : TONE_PLAIN, "  [%c] %s: %s", open ? ' ' : 'x',
		          criterion->name, criterion->detail);
	}
}

static void
write_probes(struct pane_content *content)
{
	const struct context *context = content->context;

	if (context->window->probes.len)
		lines_heading(&content->lines, "Probes, one mark a sample: X failed");
	EACH (probe, &context->window->probes) {
		struct line line = probe_line(context, probe, 2 * PROBE_SAMPLES_SHOWN);

		lines_add(&content->lines, line.tone, "  %s", line.text);
		lines_add(&content->lines, TONE_DIM, "    %s%s%s", probe->url,
		          probe->node ? " on the node " : "", str_or(probe->node, ""));
		EACH (outage, &context->run->outages) {
			if (str_eq(outage->probe, probe->name))
				lines_add(&content->lines, TONE_WARN, "    down for %s, until %s ago",
				          units_duration(outage->until_ms - outage->from_ms).text,
				          units_duration(context->now_ms - outage->until_ms).text);
		}
	}
}

static void
facts(struct pane_content *content)
{
	write_probes(content);
	write_api(content);
	write_lease(content);
	EACH (progress, &content->context->run->replacements)
		write_criteria(content, progress);
	EACH_WINDOW_MACHINE (machine, content->context)
		content_involve(content, "Node", machine->target.name);
}

static void
commands(struct pane_content *content)
{
	content_kubectl(content, WORDS("get", "--raw", "/readyz?verbose"));
	content_kubectl(content, WORDS("get", "nodes", "-o", "wide"));
	content_kubectl(content, WORDS("-n", "kube-system", "get", "lease", "pitwall", "-o", "yaml"));
	if (feed_all(store_feed(content->context->store, SOURCE_RESOURCES, UPGRADE_PLANS)).len)
		content_kubectl(content, WORDS("get", "plans.upgrade.cattle.io", "-A"));
}

const struct pane_writer pane_cluster = { .facts = facts, .commands = commands };
