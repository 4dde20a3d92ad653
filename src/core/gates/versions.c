#include "core/gates/versions.h"

#include "base/str.h"
#include "core/cluster/machine.h"
#include "core/cluster/steps.h"
#include "core/facts/identifiers.h"
#include "core/gates/gates.h"

struct versions
versions_observe(const struct context *context)
{
	const struct api *api = feed_one(context_feed(context, SOURCE_API));
	struct versions versions = { .pool = context->pool };
	struct version version;
	struct skew of_release = skew_for(context, NULL);
	bool hosted = true;

	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		const struct machine *machine = context_machine_named(context, node->meta.name);
		const struct member_status *status = etcd_member_of(&context->etcd, machine);
		struct node_version member = { node->meta.name, node_roles(context, node),
			                       .dead = machine_is_dead(machine) };

		if (!node->version || !units_parse_version(node->version, &member.version))
			continue;
		if (!status || !status->report || !status->report->version ||
		    !units_parse_version(status->report->version, &member.etcd))
			member.etcd = skew_etcd_of(&of_release, member.version);
		hosted &= !(member.roles & ROLE_CONTROL_PLANE);
		*list_add(versions.pool, &versions.nodes) = member;
	}
	if (hosted && api && api->version && units_parse_version(api->version, &version))
		*list_add(versions.pool, &versions.nodes) =
			(struct node_version){ "", ROLE_CONTROL_PLANE, version };
	return versions;
}

const struct machine *
versions_subject(const struct context *context)
{
	if (context->successor)
		return context->successor;
	return context->old && context->old->target.spec->version &&
	                       replacement_reboots(context->replacement) &&
	                       !context->replacement->distro->has_own_versions
	               ? context->old
	               : NULL;
}

/* Returns that machine unless it runs its new version already. */
static const struct machine *
subject_ahead(const struct context *context)
{
	const struct machine *subject = versions_subject(context);

	if (!subject || !subject->node)
		return subject;
	return subject == context->old && !release_fits(subject->node->version, subject->target.spec->version)
	               ? subject
	               : NULL;
}

static bool
stated_version(const struct context *context, struct version *version)
{
	const char *text = versions_subject(context)->target.spec->version;

	return !context->replacement->distro->has_own_versions && text && units_parse_version(text, version);
}

static struct skew
versions_skew(const struct versions *versions, const struct context *context)
{
	struct skew skew = skew_for(context, context->successor);

	EACH (node, &versions->nodes) {
		if (node->dead)
			continue;
		if (node->roles & ROLE_CONTROL_PLANE)
			skew_add_server(&skew, node->version);
		if (node->roles & ROLE_ETCD &&
		    (!skew.oldest_etcd.major || units_compare_versions(node->etcd, skew.oldest_etcd) < 0))
			skew.oldest_etcd = node->etcd;
	}
	return skew;
}

/* The contexts that look ahead hold copies of the run's progress, so a waiver is found by its replacement. */
static bool
skew_is_waived(const struct context *context)
{
	EACH (override, &context->run->overrides) {
		if (override->type == RECORD_WAIVE && str_eq(override->name, gate_version_skew.name) &&
		    override->during && override->during->replacement == context->replacement)
			return true;
	}
	return false;
}

const char *
versions_refusal(const struct versions *versions, const struct context *context)
{
	const struct machine *subject = subject_ahead(context);
	unsigned roles = subject ? subject->target.roles : 0;
	const struct node_version *laggard = NULL;
	struct reason why = { 0 };
	struct version version;

	if (!subject)
		return NULL;
	EACH (node, &versions->nodes) {
		bool own = str_eq(node->name, context->old ? context->old->target.name : NULL);

		if (context->successor && node->dead && !own && node->roles & roles & ROLE_ETCD)
			return pool_printf(versions->pool, "etcd admits no member while %s is dead",
			                   node->name);
		if (!node->roles || node->dead)
			continue;
		if (!own && (!laggard || units_compare_versions(node->version, laggard->version) < 0))
			laggard = node;
	}
	if (!stated_version(context, &version) || skew_is_waived(context))
		return NULL;

	struct skew skew = versions_skew(versions, context);

	if (skew_check(&skew, version, machine_has_host(subject) ? roles : roles & ~ROLE_ETCD, context->old,
	               &why) == BROKEN)
		return pool_str(versions->pool, why.text);
	if (roles & ROLE_CONTROL_PLANE && laggard &&
	    version.minor - laggard->version.minor > KUBELET_MINORS_BEHIND)
		return pool_printf(versions->pool, "it leaves the kubelet of %s more than %d minors behind",
		                   laggard->name, KUBELET_MINORS_BEHIND);
	return NULL;
}

const char *
versions_warning(const struct versions *versions, const struct context *context)
{
	struct reason why = { 0 };
	struct version version;

	if (!subject_ahead(context) || !stated_version(context, &version))
		return NULL;

	struct skew skew = versions_skew(versions, context);

	return skew_check(&skew, version, subject_ahead(context)->target.roles, context->old, &why) ==
	                       DOUBTFUL
	               ? pool_str(versions->pool, why.text)
	               : NULL;
}

static void
change_in_place(struct versions *versions, const struct context *context)
{
	struct skew skew = skew_for(context, NULL);

	EACH (node, &versions->nodes) {
		if (!str_eq(node->name, context->old->target.name))
			continue;
		if (replacement_removes(context->replacement))
			node->roles = 0;
		else if (subject_ahead(context) && stated_version(context, &node->version))
			node->etcd = skew_etcd_of(&skew, node->version);
	}
}

/* A machine that states no version is taken to have the old one's. */
void
versions_replace(struct versions *versions, const struct context *context)
{
	struct node_version joiner = { 0 };

	if (!context->successor) {
		change_in_place(versions, context);
		return;
	}
	EACH (node, &versions->nodes) {
		if (node->roles && str_eq(node->name, context->old ? context->old->target.name : NULL) &&
		    !(context->successor->node && str_eq(node->name, context->successor->target.name))) {
			joiner = *node;
			node->roles = 0;
		}
	}

	struct skew skew = skew_for(context, context->successor);

	if (stated_version(context, &joiner.version))
		joiner.etcd = skew_etcd_of(&skew, joiner.version);
	if (joiner.version.major && !context->successor->node)
		*list_add(versions->pool, &versions->nodes) =
			(struct node_version){ context->successor->target.name,
			                       context->successor->target.roles, joiner.version,
			                       joiner.etcd };
}

struct skew
versions_skew_ahead(const struct context *context)
{
	struct versions versions = versions_observe(context);

	EACH_WINDOW_MACHINE (machine, context) {
		struct context earlier;

		if (!machine_is_new(machine) || !(machine->target.roles & ROLE_SERVER) ||
		    !replacement_precedes(context, machine->progress, context->progress))
			continue;
		context_derive(&earlier, context->pool, context, machine->progress);
		versions_replace(&versions, &earlier);
	}
	return versions_skew(&versions, context);
}
