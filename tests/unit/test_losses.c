/* What cannot be had back needs consent by name, before the replacement's first change. */
#include "core/actions/consents.h"
#include "core/control/state.h"
#include "core/distro/talos/talos.h"
#include "tests/unit/drain_stage.h"
#include "tests/unit/forecast_cases.h"

/* One row: after the changes, the consents that `action` asks for on the old node, joined by "; ". */
#define ASKS(action, expected, ...)                                                                          \
	do {                                                                                                 \
		struct stage *s = given();                                                                   \
		struct pod *p = POD(s, "shop/app-0");                                                        \
                                                                                                             \
		(void)p;                                                                                     \
		__VA_ARGS__;                                                                                 \
		assert_string_equal(consents(s, action), expected);                                          \
		stage_free(s);                                                                               \
	} while (0)

static struct preview
ask(struct stage *s, const struct action *action)
{
	struct action_run action_run = { .call.action = action };
	struct preview preview = { &s->pool };
	struct action_context act = drain_context(s);

	act.run = &action_run;
	if (action->pins_pods)
		action->describe(&act, &preview);
	losses_ask(&act, &preview);
	return preview;
}

static const char *
consents(struct stage *s, const struct action *action)
{
	struct preview preview = ask(s, action);
	const char *text = "";

	EACH (consent, &preview.consents)
		text = pool_printf(&s->pool, "%s%s%s", text, *text ? "; " : "", consent->text);
	return text;
}

static struct volume *
add_volume(struct stage *s, const char *claim, const char *key, const char *value)
{
	struct volume *volume = fact_new(struct volume);

	volume->fact.key = volume->claim = claim;
	*list_add(&s->pool, &volume->node_terms) = selector_of(s, key, value);
	store_put_take(&s->store, stage_feed(s, SOURCE_VOLUMES, NULL), volume);
	return volume;
}

static void
the_first_action_asks_for_the_whole_replacement(void **state)
{
	const struct action *first = &action_power_on;

	given = replaced;
	ASKS(first, "");
	ASKS(first, "Delete the emptyDir data of shop/app-0", p->empty_dir = true);
	ASKS(first, "Force the eviction of shop/app-0", p->meta.owner_kind = NULL);
	ASKS(first, "Force the eviction of shop/app-0", p->do_not_evict = "x/y");
	ASKS(first, "Force the eviction of shop/app-0", stage_add_job(s, p, 0));
	ASKS(first, "", stage_add_job(s, p, 1));
	ASKS(first, "Force the eviction of shop/app-0 and shop/app-1",
	     stage_add_job(s, replica(s, p, "worker-1"), 1), stage_add_job(s, p, 1));
	ASKS(first, "", stage_add_job(s, p, 0), s->window.drain.wait_for_jobs = true);
	ASKS(first, "", stage_add_job(s, p, 0)->phase = PHASE_SUCCEEDED);
	ASKS(first, "", stage_add_job(s, p, 0), s->window.drain.force = true);
	ASKS(first, "Give up the local data of shop/app-0", p->host_data = true);
	ASKS(first, "Give up the local data of shop/backups",
	     add_volume(s, "shop/backups", HOSTNAME, "worker-1"));
	ASKS(first, "", add_volume(s, "shop/backups", HOSTNAME, "worker-2"));
	ASKS(first, "", add_volume(s, "shop/zonal", ZONE, "a"));
	ASKS(first, "", add_volume(s, "shop/backups", HOSTNAME, "worker-1"),
	     s->window.drain.delete_local_data = true);
}

static void
a_node_that_stays_keeps_its_local_data(void **state)
{
	given = drained;
	ASKS(&action_cordon, "", add_volume(s, "shop/backups", HOSTNAME, "worker-1"), p->host_data = true);
	ASKS(&action_delete_node, "Give up the local data of shop/backups",
	     add_volume(s, "shop/backups", HOSTNAME, "worker-1"));
}

static void
a_later_action_asks_only_for_new_names(void **state)
{
	struct stage *s = replaced();

	POD(s, "shop/app-0")->empty_dir = true;
	add_volume(s, "shop/backups", HOSTNAME, "worker-1");
	s->progress->agreed = ask(s, &action_power_on).losses;
	assert_string_not_equal(consents(s, &action_power_on), "");
	s->progress->state = PROGRESS_OPEN;
	assert_string_equal(consents(s, &action_drain), "");
	assert_string_equal(ask(s, &action_drain).lines.at[0].text, "Loses the emptyDir data of shop/app-0.");
	assert_string_equal(consents(s, &action_delete_node), "");

	add(s, APP, "worker-1")->empty_dir = true;
	add_volume(s, "shop/logs", HOSTNAME, "worker-1");
	assert_string_equal(consents(s, &action_drain), "Delete the emptyDir data of shop/app-1");
	assert_string_equal(consents(s, &action_delete_node), "Give up the local data of shop/logs");
	assert_string_equal(consents(s, &action_reset), "Give up the local data of shop/logs");
	stage_free(s);
}

static void
nothing_begins_on_facts_that_are_not_read(void **state)
{
	struct stage *s = replaced();
	struct action_run action_run = { .call.action = &action_power_on };
	struct action_context act = drain_context(s);

	act.run = &action_run;
	assert_null(losses_unread(&act));
	stage_fail(s, SOURCE_VOLUMES, NULL, FEED_FAILED, "forbidden");
	assert_string_equal(losses_unread(&act), "cannot read volumes: forbidden");
	stage_free(s);
}

static void
the_plan_names_what_a_rollback_cannot_undo(void **state)
{
	static const struct command command = { .name = "purge-cache", .run = "true" };
	struct stage *s = drained();

	POD(s, "shop/app-0")->empty_dir = true;
	*list_add(&s->pool, &FIRST->steps) =
		(struct step){ "purge-cache", SIDE_NONE, &action_command, &command };

	struct core *core = open_core(s);
	struct names named = core_plan(core).items.at[0].cannot_undo;

	assert_int_equal(named.len, 2);
	assert_string_equal(named.at[0], "the command purge-cache, which has no undo");
	assert_string_equal(named.at[1], "the emptyDir data of shop/app-0");
	core_free(core);
	stage_free(s);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_action_asks_for_the_whole_replacement),
		cmocka_unit_test(a_node_that_stays_keeps_its_local_data),
		cmocka_unit_test(a_later_action_asks_only_for_new_names),
		cmocka_unit_test(nothing_begins_on_facts_that_are_not_read),
		cmocka_unit_test(the_plan_names_what_a_rollback_cannot_undo),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
