/* Long names and texts are kept whole, or show that they were cut. */
#include "core/control/state.h"
#include "core/view.h"
#include "tests/unit/gate_cases.h"
#include "tests/unit/plan_fixture.h"

static char *
repeated(struct pool *pool, const char *part, size_t len)
{
	char *text = pool_alloc(pool, len + 1);

	for (size_t i = 0; i < len; i++)
		text[i] = part[i % strlen(part)];
	return text;
}

static void
a_cut_shows(void **state)
{
	char text[16];

	str_set(text, "%s", "fifteen letters");
	assert_string_equal(text, "fifteen letters");
	str_append(text, "!");
	assert_string_equal(text, "fifteen lett...");
	str_set(text, "elevenbytes%s", "ééé");
	assert_string_equal(text, "elevenbytes...");
}

static void
the_longest_node_name_is_kept(void **state)
{
	static struct node_page page;
	static struct view view;
	struct fixture *f = sized_fixture();
	const char *name = repeated(&f->pool, "long.n", 253);

	fixture_add_node(f, name, "long", "10.0.0.99", ROLE_WORKER);

	struct core *core = core_new(&f->window, &f->store, &(struct core_options){ .cluster = "lab" });
	struct request request = { .kind = REQUEST_VERB, .verb = "cordon", .node = verb_node(name) };

	assert_int_equal(core_request(core, &request, FIXTURE_NOW_MS, &(struct err){ 0 }), 0);
	core_view(core, &view);
	assert_string_equal(view.proposal.node, name);
	assert_true(str_ends(view.proposal.title, name));
	core_nodes(core, "long", 0, &page);
	assert_string_equal(page.rows[0].name, name);
	core_free(core);
	fixture_free(f);
}

static void
replay(struct core *core, enum record_type type, struct text_field field, const char *value)
{
	struct record record = { .type = type, .at_ms = FIXTURE_NOW_MS };

	record_set_text(&record, FIELD_BY, "me");
	record_set_text(&record, field, value);
	core_replay(core, &record);
	pool_fini(&record.pool);
}

static void
the_log_holds_a_long_note_whole(void **state)
{
	static const char *const parts[] = { "some words ", "x", "é" };
	static struct text_page page;

	for (size_t i = 0; i < COUNT(parts); i++) {
		struct fixture *f = sized_fixture();
		struct core *core = open_core(f);
		const char *note = repeated(&f->pool, parts[i], TEXT_SIZE - 2);
		struct buf shown = { 0 };

		replay(core, RECORD_NOTE, FIELD_TEXT, note);
		core_log(core, NULL, 0, &page);
		for (size_t row = 0; row < page.count; row++)
			buf_puts(&shown, page.rows[row].text);
		assert_string_equal(shown.at, pool_printf(&f->pool, "note by me: %s", note));
		buf_fini(&shown);
		core_free(core);
		fixture_free(f);
	}
}

static void
every_override_is_counted(void **state)
{
	static struct view view;
	struct fixture *f = sized_fixture();
	struct core *core = core_new(&f->window, &f->store, &(struct core_options){ .cluster = "lab" });

	for (int i = 0; i < 11; i++)
		replay(core, RECORD_WAIVE, FIELD_GATE, "csi");
	core_view(core, &view);
	assert_int_equal(view.override_count + view.earlier_overrides, 11);
	core_free(core);
	fixture_free(f);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_shows),
		cmocka_unit_test(the_longest_node_name_is_kept),
		cmocka_unit_test(the_log_holds_a_long_note_whole),
		cmocka_unit_test(every_override_is_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
