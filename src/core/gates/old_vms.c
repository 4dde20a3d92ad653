#include "base/str.h"
#include "core/gates/parties.h"

static const char *
prefix(const struct scene *scene, const struct party *party)
{
	return pool_printf(scene->pool, "vm/%s/", party->target.name);
}

static struct pairs
describe(const struct scene *scene, const struct power *power)
{
	struct pairs fields = pairs_copy(scene->pool, &power->shape);

	if (power->on != ANSWER_UNKNOWN)
		pairs_add(scene->pool, &fields, "power", power->on == ANSWER_YES ? "on" : "off");
	pairs_add(scene->pool, &fields, "boot", power->booted);
	return fields;
}

static void
baseline(const struct scene *scene, struct pairs *notes)
{
	EACH (party, &scene->machines) {
		const struct power *power =
			party_is_old(party) ? party_fact(scene, party, SOURCE_POWER) : NULL;
		struct pairs fields = power ? describe(scene, power) : (struct pairs){ 0 };

		EACH (field, &fields) {
			const char *key = pool_printf(scene->pool, "%s%s", prefix(scene, party), field->key);

			pairs_add(scene->pool, notes, key, field->value);
		}
	}
}

static void
compare(struct tally *tally, const struct scene *scene, const struct party *party, const struct power *power)
{
	const char *name = party->target.name, *start = prefix(scene, party);
	bool power_is_free = party->state->power_touched || party_is_dead(party) ||
	                     party->state->expect.power != EXPECT_YES;
	struct pairs fields = describe(scene, power);

	EACH (note, &scene->run->baseline) {
		if (!str_starts(note->key, start))
			continue;

		const char *field = note->key + strlen(start), *now = pairs_get(&fields, field);
		bool of_boot = str_eq(field, "boot"), of_power = str_eq(field, "power");

		if (str_eq(str_or(now, ""), note->value) || ((of_boot || of_power) && power_is_free))
			continue;
		if (of_power && !now)
			tally_add(tally, UNMET, "%s is %s", name, str_or(power->state, "neither on nor off"));
		else if (!of_boot)
			tally_add(tally, BROKEN, "%s %s changed: %s -> %s", name, field,
			          str_or(note->value, "none"), str_or(now, "none"));
		else if (now && power->on == ANSWER_YES)
			tally_add(tally, BROKEN, "%s was restarted", name);
	}
}

/* Its owner may destroy a retired VM. All that matters is that it does not run. */
static const struct power *
read_retired(struct tally *tally, const struct scene *scene, const struct party *party)
{
	enum feed_state state = store_feed(scene->store, SOURCE_POWER, party->target.id)->state;

	if (state != FEED_IMPOSTOR)
		tally_need(tally, scene, SOURCE_POWER, party->target.id,
		           state == FEED_FAILED ? DOUBTFUL : UNKNOWN);
	return party_fact(scene, party, SOURCE_POWER);
}

static enum verdict
check(const struct scene *scene, const struct party *unused, struct reason *why)
{
	struct tally tally = { why };
	size_t count = 0;

	EACH (party, &scene->machines) {
		bool off = party->state->expect.power == EXPECT_NO;
		bool retired = off && party->state->expect.node == EXPECT_NO;
		bool released = !off && course_is_final(party->progress->course);

		if (!party_is_old(party) || !party_has_power(party) || released)
			continue;
		count++;

		const struct power *power =
			retired ? read_retired(&tally, scene, party) : party_need_power(&tally, scene, party);

		if (power && off && power->on == ANSWER_YES)
			tally_add(&tally, BROKEN, "%s runs again after its power-off", party->target.name);
		if (power && !retired)
			compare(&tally, scene, party, power);
	}
	if (!count)
		return because(why, SKIPPED, "no old VM to watch");
	return tally_end(&tally, MET, "%zu VM%s %s", count, str_plural(count),
	                 scene->run->has_baseline ? "unchanged" : "found");
}

const struct gate gate_old_vms = {
	.name = "old-vms",
	.help = "Old VMs keep their shape, boot and power, and retired ones stay off.",
	.pane = PANE_CLUSTER,
	.scope = ON_CLUSTER,
	.timeout_ms = MINUTES(5),
	.check = check,
	.baseline = baseline,
};
