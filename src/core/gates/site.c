/* The gates that a window declares. */
#include "core/gates/site.h"

#include "base/str.h"
#include "core/cluster/steps.h"
#include "core/facts/resource.h"
#include "core/gates/findings.h"

enum {
	CANNOT_EXECUTE = 126,
	NOT_FOUND = 127,
};

static const char *
check_subject(const struct context *context, const struct gate *gate)
{
	return pool_printf(context->pool, "gate/%s", gate->name);
}

/* One that is awaited at a hook is not run before its time. */
static bool
is_due(const struct context *context, const struct gate *gate)
{
	const struct replacement *replacement = context->replacement;

	if (!gate->rule->hook)
		return true;
	for (size_t i = context->progress->step; replacement && i < replacement->steps.len; i++) {
		const struct step *step = &replacement->steps.at[i];

		if (step->gates.len && step->gates.at[0] == gate)
			return true;
		if (step->action && step_applies(context, step))
			break;
	}
	return false;
}

static enum verdict
check_command(const struct context *context, const struct gate *gate, struct reason *why)
{
	const struct reply *reply =
		feed_one(gate_need(context, SOURCE_CHECK, check_subject(context, gate), why));

	if (!reply)
		return UNKNOWN;
	if (reply->status == CANNOT_EXECUTE || reply->status == NOT_FOUND)
		return because(why, UNKNOWN, "%s", reply->text);
	return because(why, reply->ok ? MET : UNMET, "%s", reply->text);
}

static enum verdict
check_objects(const struct context *context, const struct site_rule *rule, struct reason *why)
{
	const struct feed *feed = gate_need(context, SOURCE_RESOURCES, rule->subject, why);
	struct findings findings = { why };

	if (!feed)
		return UNKNOWN;
	if (feed->state == FEED_ABSENT)
		return because(why, BROKEN, "the cluster serves no %.*s", (int)strcspn(rule->subject, "?"),
		               rule->subject);

	struct facts objects = feed_all(feed);

	if (!objects.len)
		return because(why, UNMET, "no object matches");
	EACH_FACT (struct resource, object, objects) {
		const char *value = resource_text(object, rule->field);

		if (!str_eq(value, rule->value) && !(rule->truth && str_eq(value, rule->truth)))
			findings_add(&findings, UNMET, "%s: %s is %s, not %s", object->fact.key, rule->field,
			             str_or(value, "absent"), rule->value);
	}
	return findings_end(&findings, MET, "%zu with %s %s", objects.len, rule->field, rule->value);
}

enum verdict
site_gate_check(const struct gate *gate, const struct context *context, struct reason *why)
{
	if (!is_due(context, gate))
		return because(why, SKIPPED, "awaited at %s", gate->rule->hook);
	return gate->rule->command ? check_command(context, gate, why)
	                           : check_objects(context, gate->rule, why);
}

void
site_gate_subscribe(const struct gate *gate, const struct context *context, struct subscriber *subscriber)
{
	if (!gate->rule->command) {
		subscribe(subscriber, SOURCE_RESOURCES, gate->rule->subject);
	} else if (is_due(context, gate)) {
		struct pairs environment = command_environment(context, NULL);
		struct subscription *check =
			subscribe(subscriber, SOURCE_CHECK, check_subject(context, gate));

		check->line = gate->rule->command;
		check->every_ms = gate->rule->every_ms;
		check->values = pairs_copy(&subscriber->subscriptions->pool, &environment);
	}
}
