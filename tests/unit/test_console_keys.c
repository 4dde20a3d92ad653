/* What keys do, and above all what they must not. */
#include "tests/console/rig.h"

static void
assert_request(int count, enum request_kind kind)
{
	assert_int_equal(rig.fake.request_count, count);
	assert_int_equal(rig.fake.request.kind, kind);
}

static void
sequences_decode_however_they_are_split(void **state)
{
	static const struct {
		const char *bytes;
		uint32_t code; /* 0: swallowed */
	} cases[] = {
		{ "\033[A", KEY_UP },
		{ "\033OB", KEY_DOWN },
		{ "\033[1;5C", KEY_RIGHT },
		{ "\033[6~", KEY_PAGE_DOWN },
		{ "\033[Z", KEY_BACK_TAB },
		{ "\033OP", 0 },
		{ "\033[[B", 0 },
		{ "\033[I", 0 },
		{ "\033[15~", 0 },
		{ "\033B", 0 },
		{ "節", 0x7bc0 },
		{ "\xff\x80s", 's' },
		{ "\n", KEY_ENTER },
		{ "\033[\003", KEY_CTRL_C },
		{ "\033[11111111111111111111111111111111P", 0 },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		size_t len = strlen(cases[i].bytes);

		for (size_t split = 0; split < len; split++) {
			struct decoder decoder = { 0 };

			decoder_feed(&decoder, cases[i].bytes, split, 1000);
			assert_int_equal(decoder.keys.len, 0);
			decoder_feed(&decoder, cases[i].bytes + split, len - split, 1010);
			assert_int_equal(decoder.keys.len, cases[i].code != 0);
			EACH (key, &decoder.keys)
				assert_true(key->code == cases[i].code && key->origin == ORIGIN_TYPED);
			decoder_fini(&decoder);
		}
	}
}

static void
a_late_tail_is_not_an_action(void **state)
{
	rig_open("stop", 80, 24);
	rig_type("\033[B\033OP\033[I");
	assert_int_equal(rig.fake.request_count, 0);
	rig_type("\033B");
	assert_request(1, REQUEST_ROLLBACK);
}

static void
pasted_input_never_acts(void **state)
{
	char piece[1025] = "";

	rig_open("stop", 80, 24);
	rig_send("\033[200~B\033[201~", 200);
	rig_type("\033[200~BX\003qs\033[201~");
	rig_send("sBq", 200);
	assert_true(rig_shows("pasted input is ignored"));
	rig_send("BB", 200);
	rig_send(memset(piece, 'a', sizeof(piece) - 1), 200);
	rig_send("B", 5);
	assert_int_equal(rig.fake.request_count, 0);
	assert_int_equal(rig.model.pending, PENDING_NONE);
	rig_send("\033[200~never closed", 200);
	rig_send("X", 5000);
	assert_request(1, REQUEST_HALT);
}

static void
a_paste_fills_a_field_but_cannot_submit_it(void **state)
{
	rig_open("single", 80, 24);
	rig_type(":waive csi\r");
	rig_send("\033[200~X is known\n\033[201~", 200);
	rig_send(", really\r", 200);
	assert_request(1, REQUEST_VERB);
	rig_send("\r", 1);
	assert_request(2, REQUEST_CONFIRM);
	assert_string_equal(rig.fake.request.text, "X is known, really");
}

static void
keys_from_before_a_stop_or_dialog_do_nothing(void **state)
{
	rig_open("running", 80, 24);
	fake_context(&rig.fake, "stop");
	rig_type("B");
	assert_int_equal(rig.fake.request_count, 0);
	rig.fake.view.banner.plan_id = 43;
	rig_type("B");
	assert_int_equal(rig.fake.request_count, 0);
	rig_send("B", 101);
	assert_request(1, REQUEST_ROLLBACK);
	assert_int_equal(rig.fake.request.id, 43);

	fake_propose(&rig.fake, "power-off", "worker-4");
	rig_type("y");
	assert_int_equal(rig.fake.request_count, 1);
	fake_propose(&rig.fake, "power-off", "worker-1");
	rig_type("y");
	assert_int_equal(rig.fake.request_count, 1);
	fake_propose(&rig.fake, "power-off", "worker-4");
	rig_type("X");
	assert_request(2, REQUEST_HALT);
}

static void
rollback_names_the_plan_that_was_drawn(void **state)
{
	rig_open("running", 80, 24);
	rig.fake.view.banner.plan_id = 99;
	rig_type("B");
	assert_int_equal(rig.fake.request.id, 41);

	rig_open("stop", 60, 16);
	memset(rig.fake.view.banner.way_back, 'x', BANNER_PLAN_SIZE - 1);
	rig_frame();
	rig_type("B");
	assert_int_equal(rig.fake.request_count, 0);
	assert_true(rig_shows("enlarge the terminal"));
}

static void
a_held_key_does_not_confirm(void **state)
{
	rig_open("running", 80, 24);
	for (int i = 0; i < 3; i++)
		rig_send("y", 30);
	fake_propose(&rig.fake, "power-off", "worker-4");
	for (int i = 0; i < 10; i++)
		rig_send("y", 30);
	assert_int_equal(rig.fake.request_count, 0);
	rig_type("y");
	assert_request(1, REQUEST_CONFIRM);
}

static void
a_word_being_typed_does_not_confirm(void **state)
{
	rig_open("running", 80, 24);
	rig_type(":waive node-read");
	fake_propose(&rig.fake, "power-off", "worker-4");
	rig_frame();
	rig_type("y");
	assert_int_equal(rig.fake.request_count, 0);
	assert_true(rig_shows("power-off worker-4") && rig_shows(":waive node-ready"));
}

static void
a_dialog_needs_every_consent_and_cancels_by_default(void **state)
{
	rig_open("dialog", 80, 24);
	rig_type(" worker-1\r");
	assert_true(rig_shows("tick every box"));
	fake_propose(&rig.fake, "drain", "worker-1");
	rig_resize(100, 30);
	assert_true(rig_shows("confirm: worker-1") && !rig_shows("[x]"));
	rig_type(" \t \tX\177");
	assert_int_equal(rig.fake.request_count, 0);
	rig_type("\r");
	assert_request(1, REQUEST_CONFIRM);
	assert_int_equal(rig.fake.request.id, 2);
	assert_int_equal(rig.fake.request.consents, CONSENT_EMPTYDIR | CONSENT_UNMANAGED);
	assert_string_equal(rig.fake.request.text, "worker-1");
	rig_type("c\r");
	assert_request(3, REQUEST_CANCEL);
	rig_type("r");
	assert_false(rig_shows("confirm: worker-1"));
	rig_type("w\003");
	assert_request(5, REQUEST_HALT);
}

static void
nothing_is_confirmed_when_refused_or_out_of_sight(void **state)
{
	rig_open("single", 80, 24);
	rig_type("c");
	rig_resize(59, 24);
	rig_type("yBs");
	assert_true(rig_shows("too small"));
	str_set(rig.fake.view.proposal.refusal, "api-ready is unknown");
	rig_resize(80, 24);
	rig_type("y");
	assert_true(rig_shows("REFUSED  api-ready is unknown"));
	assert_request(1, REQUEST_VERB);
	rig_type("\033");
	rig.fake.refusal = "another operator holds the Lease";
	rig_type("s");
	assert_true(rig_shows("REFUSED  another operator holds the Lease"));
}

static void
the_column_follows_the_step_until_it_is_picked(void **state)
{
	rig_open("running", 80, 24);
	rig_type("Pn");
	rig.fake.view.steps[1].state = STEP_NEXT;
	rig_frame();
	rig_type("I");
	assert_string_equal(rig.fake.request.verb, "join");
	assert_string_equal(rig.fake.request.node.name, "worker-4");
	rig_type("nhP");
	assert_string_equal(rig.fake.request.verb, "power-on");
	assert_string_equal(rig.fake.request.node.side, "old");
}

static void
the_selection_follows_the_name(void **state)
{
	rig_open("nodes", 80, 24);
	rig_type("Gk");
	rig.fake.first_node = 300;
	rig_frame();
	assert_true(rig_shows("▸worker-499"));
	rig_type("c");
	assert_string_equal(rig.fake.request.node.name, "worker-499");
	rig_type("n");
	rig.fake.first_node = 500;
	rig_frame();
	rig_type("c");
	assert_request(2, REQUEST_CANCEL);
	assert_true(rig_shows("select a node"));
	rig_type("/77\rju");
	assert_string_equal(rig.fake.request.node.name, "worker-677");
}

static void
the_palette_completes_and_parses(void **state)
{
	static const struct {
		const char *typed, *verb, *argument, *node;
	} cases[] = {
		{ ":del\t\r", "delete-node", "", "worker-1" },
		{ ":po\tff\tworker-49\t9\r", "power-off", "", "worker-499" },
		{ ":waive csi worker-4\r", "waive", "csi", "worker-4" },
		{ ":waive csi new/worker-4\r", "waive", "csi", "worker-4" },
		{ ":extend  drain 10m\r", "extend", "drain 10m", "" },
		{ ":abandon\r", "abandon", "", "" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		rig_open("running", 80, 24);
		rig_type(cases[i].typed);
		assert_request(1, REQUEST_VERB);
		assert_string_equal(rig.fake.request.verb, cases[i].verb);
		assert_string_equal(rig.fake.request.text, cases[i].argument);
		assert_string_equal(rig.fake.request.node.name, cases[i].node);
	}
	rig_type("n:drian\r");
	assert_true(rig_shows("did you mean 'drain'?"));
	rig_type("\025waive\r");
	assert_true(rig_shows("usage: waive GATE [NODE]"));
}

static void
a_busy_console_asks_before_quitting_and_does_not_suspend(void **state)
{
	rig_open("running", 80, 24);
	rig_type("\032qq\r");
	assert_int_equal(rig.model.pending, PENDING_NONE);
	rig_type("qy");
	assert_int_equal(rig.model.pending, PENDING_QUIT);
	rig_open("stop", 80, 24);
	rig_type("\032");
	assert_int_equal(rig.model.pending, PENDING_SUSPEND);
}

static void
random_bytes_are_survived_and_a_paste_of_them_does_nothing(void **state)
{
	static const char alphabet[] = "\033\033[O0123;~\r\t\177 :/?jklhgGsBXcrPyn\xe7\xaf\x80\xff";
	unsigned seed = 1;

	for (int pasted = 0; pasted < 2; pasted++) {
		rig_open("stop", 80, 24);
		rig_send(pasted ? "\033[200~" : "", 200);
		for (int i = 0; i < 1000; i++) {
			char bytes[4] = "";

			for (int len = rand_r(&seed) % 4 ? 1 : 3; len--;)
				bytes[len] = alphabet[rand_r(&seed) % strlen(alphabet)];
			rig_send(bytes, rand_r(&seed) % 300);
		}
		assert_int_equal(rig.fake.request_count == 0, pasted);
	}
}

static void
a_choice_is_made_by_arrows_or_number_and_none_is_preselected(void **state)
{
	rig_open("question", 80, 24);
	rig_type("\r");
	assert_true(!rig.fake.request_count && rig_shows("type a choice's number first"));
	rig_send("\033[B", 300);
	rig_send("\033[B", 300);
	assert_true(rig_shows("▸ 2  /dev/sdb"));
	rig_type("4");
	assert_true(rig_shows("▸24  /dev/sdx"));
	rig_send("\033[B", 300);
	rig_send("\033[A", 300);
	rig_type("\r");
	assert_int_equal(rig.fake.request.kind, REQUEST_CONFIRM);
	assert_string_equal(rig.fake.request.text, "23");
}

static void
a_number_is_dropped_when_the_choices_change(void **state)
{
	rig_open("question", 80, 24);
	rig_type("2");
	rig.fake.view.proposal.id++;
	rig_frame();
	rig_type("\r");
	assert_int_equal(rig.fake.request_count, 0);
}

static void
the_manual_lists_exactly_the_keys(void **state)
{
	struct buf table = { 0 };
	const struct binding *binding;

	buf_puts(&table, "| Key | Does |\n|---|---|\n");
	for (size_t i = 0; (binding = binding_at(i)); i++) {
		if (binding->help)
			buf_printf(&table, "| `%s` | %s |\n", binding->label, binding->help);
	}
	buf_puts(&table, "\n");
	if (!strstr(rig_source("doc/console.md"), table.at))
		fail_msg("doc/console.md should hold:\n%s", table.at);
	buf_fini(&table);
}

static void
a_capital_s_asks_for_the_rest_and_rings_when_that_ends(void **state)
{
	rig_open("single", 80, 24);
	rig_type("S");
	assert_request(1, REQUEST_RUN);
	rig.fake.view.runs_on = true;
	rig_frame();
	assert_false(rig_shows("S run on"));
	rig.fake.view.runs_on = false;
	model_update(&rig.model);
	assert_true(rig.model.bell);
}

static void
enter_opens_the_causes_of_a_stop_and_the_selected_pod(void **state)
{
	rig_open("stop", 80, 24);
	rig_type("\r");
	assert_true(rig_shows("the log of the stop"));
	rig_type(":pods\r/-02\rj");
	assert_true(rig_shows("pods 10 matching /-02"));
	rig.fake.first_node = 21;
	rig_frame();
	rig_type("\r");
	assert_true(rig_shows("the log of shop/web-7d9f-021"));
	assert_int_equal(rig.fake.request_count, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sequences_decode_however_they_are_split),
		cmocka_unit_test(a_late_tail_is_not_an_action),
		cmocka_unit_test(pasted_input_never_acts),
		cmocka_unit_test(a_paste_fills_a_field_but_cannot_submit_it),
		cmocka_unit_test(keys_from_before_a_stop_or_dialog_do_nothing),
		cmocka_unit_test(rollback_names_the_plan_that_was_drawn),
		cmocka_unit_test(a_held_key_does_not_confirm),
		cmocka_unit_test(a_word_being_typed_does_not_confirm),
		cmocka_unit_test(a_dialog_needs_every_consent_and_cancels_by_default),
		cmocka_unit_test(nothing_is_confirmed_when_refused_or_out_of_sight),
		cmocka_unit_test(the_column_follows_the_step_until_it_is_picked),
		cmocka_unit_test(the_selection_follows_the_name),
		cmocka_unit_test(the_palette_completes_and_parses),
		cmocka_unit_test(a_busy_console_asks_before_quitting_and_does_not_suspend),
		cmocka_unit_test(random_bytes_are_survived_and_a_paste_of_them_does_nothing),
		cmocka_unit_test(a_choice_is_made_by_arrows_or_number_and_none_is_preselected),
		cmocka_unit_test(a_number_is_dropped_when_the_choices_change),
		cmocka_unit_test(a_capital_s_asks_for_the_rest_and_rings_when_that_ends),
		cmocka_unit_test(enter_opens_the_causes_of_a_stop_and_the_selected_pod),
		cmocka_unit_test(the_manual_lists_exactly_the_keys),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
