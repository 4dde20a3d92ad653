#include "core/staging.h"

#include "base/str.h"
#include "core/gates/parties.h"
#include "core/state.h"

static enum verdict
check_parked(const struct scene *scene, const struct party *party, struct reason *why)
{
	const struct party *twin = party_taken_over(scene, party);
	const char *address = party->target.address;
	struct tally tally = { why };

	if (party->state->expect.power != EXPECT_NO)
		return because(why, MET, "powered on to be staged");

	const struct power *power = party_has_power(party) ? party_need_power(&tally, scene, party) : NULL;

	if (power && power->on != ANSWER_NO)
		return because(why, BROKEN, "it is not powered off, and is left as it is");
	if (twin && party_power(scene, twin) != ANSWER_NO && str_eq(twin->target.address, address))
		return because(why, BROKEN, "it takes over %s, which the old %s still holds", address,
		               twin->target.name);

	const struct feed *feed = tally_need(&tally, scene, SOURCE_ADDRESS, address, UNKNOWN);
	const struct reply *reply = feed ? feed_one(feed) : NULL;

	/* The answer may be its own, from just before it was powered off. */
	if (reply && reply->ok)
		tally_add(&tally, UNMET, "its address %s is live", address);
	return tally_end(&tally, MET, "powered off, and %s is silent", address);
}

const struct gate gate_parked = {
	.name = "parked",
	.help = "The machine is off, and nothing answers at its address.",
	.pane = PANE_IDENTITY,
	.scope = ON_NEW,
	.timeout_ms = MINUTES(1),
	.vital = true,
	.check = check_parked,
};

static void
close_as(struct core *core, const struct progress *progress, enum course course, const char *why)
{
	struct record record = core_record(core, RECORD_CLOSE, progress, NULL);

	record_set(&record, "result", course_names[course]);
	record_set(&record, "by", core->options.operator_name);
	record_set(&record, "reason", why);
	record_set(&record, "new", progress->replacement->new.name);
	record_set(&record, "staging", why ? "given up" : "due again");
	core_commit(core, &record);
}

void
staging_restart(struct core *core)
{
	bool begun = false;

	EACH (progress, &core->run.replacements)
		begun |= progress->course != COURSE_AHEAD;
	/* All or none, since those that are deferred come after the others. */
	for (size_t i = 0; begun && i < core->run.replacements.len; i++)
		close_as(core, &core->run.replacements.at[i], COURSE_DEFERRED, NULL);
}

void
staging_set_aside(struct core *core, const char *why)
{
	close_as(core, run_current(&core->run), COURSE_ABANDONED, why);
}

bool
staging_images(struct core *core, struct images *images)
{
	core_look(core);

	const struct scene *scene = core_scene(core, core_focus(core));

	if (!images_apply(scene, scene->new) ||
	    !(party_is_talos(scene->new) || party_fact(scene, scene->new, SOURCE_IMAGES)))
		return false;
	*images = images_survey(scene, scene->new);
	return true;
}
