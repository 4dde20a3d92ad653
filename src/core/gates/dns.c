/* The cluster's DNS Service. The canary proves that a pod on the new node can use it. */
#include "base/str.h"
#include "core/cluster/workloads.h"
#include "core/gates/gates.h"
#include "core/gates/resources.h"

static bool
dns_was_moved(const struct context *context)
{
	EACH_FACT (struct pod, pod, feed_all(context_feed(context, SOURCE_PODS))) {
		if (!pod->ready && str_eq(pairs_get(&pod->meta.labels, "k8s-app"), "kube-dns") &&
		    pod_was_moved(context, pod))
			return true;
	}
	return false;
}

static enum verdict
check(const struct context *context, const struct machine *unused, struct reason *why)
{
	struct findings findings = { why };
	const struct feed *slices = resources_optional(&findings, context, DNS_SLICES, "coredns");
	const struct node *old = context->old ? context->old->node : NULL;
	struct names seen = { 0 };
	int ready = 0, on_old = 0;

	if (!slices)
		return findings_end(&findings, SKIPPED, "no Service is labelled k8s-app=kube-dns");
	EACH_FACT (struct resource, slice, feed_all(slices)) {
		for (int i = 0;; i++) {
#define PART(name) resource_text(slice, pool_printf(context->pool, "endpoints.%d." name, i))
			/* With two address families a pod is listed twice. */
			const char *who = str_or(PART("targetRef.name"), PART("addresses.0"));

			if (!*who)
				break;
			if (names_has(&seen, who))
				continue;
			names_add(context->pool, &seen, who);
			if (str_eq(PART("conditions.ready"), "false"))
				continue;
			ready++;
			on_old += old && str_eq(PART("nodeName"), old->meta.name);
#undef PART
		}
	}
	if (!ready)
		return because(why, unless_old_is_dead(context, dns_was_moved(context) ? SETTLING : UNMET),
		               "the DNS Service has no ready endpoint");
	if (ready == on_old)
		return because(why, DOUBTFUL, "DNS runs only on %s", old->meta.name);
	return because(why, MET, "DNS has %d of %zu endpoints ready", ready, seen.len);
}

static void
subscribe_sources(const struct context *context, struct subscriber *subscriber)
{
	subscribe(subscriber, SOURCE_RESOURCES, DNS_SLICES);
}

const struct gate gate_dns = {
	.name = "dns",
	.help = "The cluster's DNS Service has a ready endpoint.",
	.advice = "`kubectl -n kube-system get pods -l k8s-app=kube-dns` shows why no pod is ready.",
	.pane = PANE_SERVICE,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(2),
	.check = check,
	.subscribe = subscribe_sources,
};
