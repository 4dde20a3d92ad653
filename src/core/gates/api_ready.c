#include "base/str.h"
#include "core/gates/gates.h"

static enum verdict
check(const struct context *context, const struct machine *machine, struct reason *why)
{
	const struct feed *feed = context_feed(context, SOURCE_API);
	const struct api *api = feed_one(feed);

	if (feed->state == FEED_IMPOSTOR)
		return because(why, BROKEN, "another cluster answers: %s", feed->error);
	if (!gate_need(context, SOURCE_API, NULL, why))
		return UNKNOWN;
	if (!api)
		return because(why, UNKNOWN, "the API server has not answered");
	if (!api->ready)
		return because(why, UNMET, "/readyz fails: %s", str_or(api->failing, "no cause given"));
	if (api->failed_over)
		return because(why, DOUBTFUL, "moved to %s: the kubeconfig's server does not answer",
		               api->server);
	if (api->server && strstr(api->server, "/k8s/clusters/"))
		return because(
			why, DOUBTFUL,
			"reached through Rancher's proxy, which a drain can cut: prefer a direct kubeconfig");
	return because(why, MET, "%s in %lld ms", str_or(api->version, "answered"),
	               (long long)api->latency_ms);
}

const struct gate gate_api_ready = {
	.name = "api-ready",
	.help = "The API server is ready, and belongs to the pinned cluster.",
	.advice = "`kubectl get --raw '/readyz?verbose'` names the failing check. If another cluster "
		  "answers, correct the context.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(2),
	.check = check,
};
