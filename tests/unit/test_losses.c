/* What cannot be had back needs consent by name, before the replacement's first change. */
#include "core/actions/consents.h"
#include "core/control/state.h"
#include "core/distro/talos/talos.h"
#include "tests/unit/drain_fixture.h"
#include "tests/unit/forecast_cases.h"

/* One row: after the changes, the consents that `action` asks for on the old node, joined by "; ". */
#define ASKS(action, expected, ...)                                                                          \
	do {                                                                                                 \
		struct fixture *f = given();                                                                 \
		struct pod *p = POD(f, "shop/app-0");                                                        \
                                                                                                             \
		(void)p;                                                                                     \
		__VA_ARGS__;                                                                                 \
		assert_string_equal(consents(f, action), expected);                                          \
		fixture_free(f);                                                                             \
	} while (0)

static struct preview
ask(struct fixture *f, const struct action *action)
{
	struct action_run action_run = { .call.action = action };
	struct preview preview = { &f->pool };
	struct action_context act = drain_context(f);

	act.run = &action_run;
	if (action->pins_pods)
		action->describe(&act, &preview);
	losses_ask(&act, &preview);
	return preview;
}

static const char *
consents(struct fixture *f, const struct action *action)
{
	struct preview preview = ask(f, action);
	const char *text = "";

	EACH (consent, &preview.consents)
		text = pool_printf(&f->pool, "%s%s%s", text, *text ? "; " : "", consent->text);
	return text;
}

static struct volume *
add_volume(struct fixture *f, const char *claim, const char *key, const char *value)
{
	struct volume *volume = fact_new(struct volume);

	volume->fact.key = volume->claim = claim;
	*list_add(&f->pool, &volume->node_terms) = selector_of(f, key, value);
	store_put_take(&f->store, fixture_feed(f, SOURCE_VOLUMES, NULL), volume);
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
	ASKS(first, "Force the eviction of shop/app-0", fixture_add_job(f, p, 0));
	ASKS(first, "", fixture_add_job(f, p, 1));
	ASKS(first, "Force the eviction of shop/app-0 and shop/app-1",
	     fixture_add_job(f, replica(f, p, "worker-1"), 1), fixture_add_job(f, p, 1));
	ASKS(first, "", fixture_add_job(f, p, 0), f->window.drain.wait_for_jobs = true);
	ASKS(first, "", fixture_add_job(f, p, 0)->phase = PHASE_SUCCEEDED);
	ASKS(first, "", fixture_add_job(f, p, 0), f->window.drain.force = true);
	ASKS(first, "Give up the local data of shop/app-0", p->host_data = true);
	ASKS(first, "Give up the local data of shop/backups",
	     add_volume(f, "shop/backups", HOSTNAME, "worker-1"));
	ASKS(first, "", add_volume(f, "shop/backups", HOSTNAME, "worker-2"));
	ASKS(first, "", add_volume(f, "shop/zonal", ZONE, "a"));
	ASKS(first, "", add_volume(f, "shop/backups", HOSTNAME, "worker-1"),
	     f->window.drain.delete_local_data = true);
}

static void
a_node_that_stays_keeps_its_local_data(void **state)
{
	given = drained;
	ASKS(&action_cordon, "", add_volume(f, "shop/backups", HOSTNAME, "worker-1"), p->host_data = true);
	ASKS(&action_delete_node, "Give up the local data of shop/backups",
	     add_volume(f, "shop/backups", HOSTNAME, "worker-1"));
}

static void
a_later_action_asks_only_for_new_names(void **state)
{
	struct fixture *f = replaced();

	POD(f, "shop/app-0")->empty_dir = true;
	add_volume(f, "shop/backups", HOSTNAME, "worker-1");
	f->progress->agreed = ask(f, &action_power_on).losses;
	assert_string_not_equal(consents(f, &action_power_on), "");
	f->progress->state = PROGRESS_OPEN;
	assert_string_equal(consents(f, &action_drain), "");
	assert_string_equal(ask(f, &action_drain).lines.at[0].text, "Loses the emptyDir data of shop/app-0.");
	assert_string_equal(consents(f, &action_delete_node), "");

	add(f, APP, "worker-1")->empty_dir = true;
	add_volume(f, "shop/logs", HOSTNAME, "worker-1");
	assert_string_equal(consents(f, &action_drain), "Delete the emptyDir data of shop/app-1");
	assert_string_equal(consents(f, &action_delete_node), "Give up the local data of shop/logs");
	assert_string_equal(consents(f, &action_reset), "Give up the local data of shop/logs");
	fixture_free(f);
}

static void
nothing_begins_on_facts_that_are_not_read(void **state)
{
	struct fixture *f = replaced();
	struct action_run action_run = { .call.action = &action_power_on };
	struct action_context act = drain_context(f);

	act.run = &action_run;
	assert_null(losses_unread(&act));
	fixture_fail(f, SOURCE_VOLUMES, NULL, FEED_FAILED, "forbidden");
	assert_string_equal(losses_unread(&act), "cannot read volumes: forbidden");
	fixture_free(f);
}

static void
the_plan_names_what_a_rollback_cannot_undo(void **state)
{
	static const struct command command = { .name = "purge-cache", .run = "true" };
	struct fixture *f = drained();

	POD(f, "shop/app-0")->empty_dir = true;
	*list_add(&f->pool, &FIRST->steps) =
		(struct step){ "purge-cache", SIDE_NONE, &action_command, &command };

	struct core *core = open_core(f);
	struct names named = core_plan(core).items.at[0].cannot_undo;

	assert_int_equal(named.len, 2);
	assert_string_equal(named.at[0], "the command purge-cache, which has no undo");
	assert_string_equal(named.at[1], "the emptyDir data of shop/app-0");
	core_free(core);
	fixture_free(f);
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
