/* What only a new machine's boot reveals is asked of a person, checked and journalled. */
#include "tests/unit/sim/scripted.h"

#define ADD(more) TALOS("talos-add", NEW("worker-3", "23", more))
#define UNPINNED ", fingerprint: none"
#define OTHER_PIN "ABCDEFGHIJ012345678901234567890123456789012="

/* This is how the machine differs from the simulator's while it is in maintenance mode. */
static struct boot {
	const char *lease, *second_serial;
	bool second_disk, second_link;
	bool storage_network; /* The peers' blocks have an address there, from which no other follows. */
} boot;

static void
refuse_read(struct source_answer *answer, enum feed_state state, const char *why)
{
	fact_free(*answer->facts.at);
	answer->facts.len = 0;
	facts_fail(answer, state, why);
}

static void
amend_talconfig(struct talconfig_fact *files)
{
	struct pool *pool = &files->fact.pool;

	EACH (node, &files->nodes) {
		const char *address =
			str_eq(node->hostname, "worker-3")
				? "198.51.100.99"
				: pool_printf(pool, "198.51.100.%td", 7 * (node - files->nodes.at) + 3);

		*list_add(pool, &node->identifiers) =
			(struct talos_identifier){ TALOS_ADDRESS,   address,
			                           address,         "networkInterfaces[1].addresses[0]",
			                           .length = "/24", .link = 2 };
	}
}

static void
amend_host(const struct subscription *subscription, struct source_answer *answer)
{
	struct host *host = (struct host *)*answer->facts.at;
	struct talos_host *talos = (struct talos_host *)host->talos;
	struct pool *pool = &host->fact.pool;
	const char *pinned = pairs_get(&subscription->values, "fingerprint");

	if (!talos->maintenance)
		return;
	if (boot.lease && !str_eq(pairs_get(&subscription->values, "maintenance"), boot.lease)) {
		refuse_read(answer, FEED_FAILED, "no route to host");
		return;
	}
	if (pinned && !str_eq(pinned, site.fingerprint)) {
		refuse_read(answer, FEED_IMPOSTOR, "its certificate lacks the window's fingerprint");
		return;
	}
	if (boot.lease)
		talos->prefixes.at[0].key = pool_printf(pool, "%s/24", boot.lease);
	if (boot.second_disk)
		*list_add(pool, &talos->disks) = (struct talos_disk){ .path = "/dev/sdb",
			                                              .serial = boot.second_serial,
			                                              .model = "Big",
			                                              .transport = "sata",
			                                              .size_bytes = 4LL << 40 };
	if (boot.second_link) {
		talos->links.len = 0;
		*list_add(pool, &talos->links) =
			(struct talos_link){ .name = "eth0", .mac = host->macs.at[0], .has_carrier = true };
		*list_add(pool, &talos->links) =
			(struct talos_link){ .name = "eth1", .mac = "02:00:00:00:aa:01" };
		names_add(pool, &host->macs, "02:00:00:00:aa:01");
	}
}

static void
amend(const struct subscription *subscription, struct source_answer *answer)
{
	if (subscription->source == SOURCE_HOST)
		amend_host(subscription, answer);
	if (subscription->source == SOURCE_TALCONFIG && boot.storage_network)
		amend_talconfig((struct talconfig_fact *)*answer->facts.at);
}

/* Returns once the machine has been on for long enough to answer. */
static struct sim *
booted(const char *text, struct boot how)
{
	struct sim *sim = begin(text, NULL);

	boot = how;
	site.amend = amend;
	site.filtered = how.lease;
	expect_ok(sim_run_to(sim, "power-on"));
	expect(!*sim_view(sim)->banner.question.key);
	expect_ok(sim_start_step(sim));
	expect_ok(sim_settle(sim));
	sim_wait(sim, 30);
	return sim;
}

static const char *
setting(struct sim *sim, const char *key)
{
	return str_or(pairs_get(&core_run(sim->core)->replacements.at->successor.settings, key), "unset");
}

static const char *
answer(struct sim *sim, const char *text)
{
	struct request request = { .kind = REQUEST_CONFIRM };

	if (!sim_view(sim)->proposal.id)
		expect_ok(sim_propose(sim, REQUEST_NEXT, NULL, NULL, NULL));
	expect(sim_view(sim)->proposal.confirmation == CONFIRM_VALUE);
	request.id = sim_view(sim)->proposal.id;
	str_set(request.text, "%s", text);
	return sim_request(sim, &request) ? sim_refusal(sim) : NULL;
}

static const char *
set(struct sim *sim, const char *words)
{
	return sim_do(sim, "set", NULL, words);
}

static void
test_the_address_and_the_disk_are_asked_for_and_outlast_a_restart(void **state)
{
	struct sim *sim = booted(ADD(UNPINNED), (struct boot){ "192.0.2.123", "S2", true });

	expect_standing("RUNNING");
	expect_in(sim_view(sim)->banner.next,
	          "answer, or wait: Which address does the console of worker-3 show?");
	expect_ok(answer(sim, " 192.0.2.124 "));
	sim_wait(sim, 5);
	expect_in(dialog(sim), "at 192.0.2.124, the address that was given");
	expect_ok(answer(sim, "192.0.2.123/24"));
	sim_wait(sim, 5);

	expect_standing("PAUSED");
	expect_in(sim_view(sim)->banner.headline, "your answer is needed: Which disk");
	expect_in(answer(sim, "3"), "there is no choice 3: the last is 2");
	expect_in(sim_view(sim)->proposal.choices[1].text, "/dev/sdb, 4.0 TiB, Big, serial S2, sata");
	expect_in(answer(sim, "/dev/sdc"), "no disk of worker-3 has the path /dev/sdc");
	expect_in(answer(sim, " "), "an answer is needed");
	expect_ok(answer(sim, "2"));
	expect_in(setting(sim, "disk"), "S2");
	expect_ok(set(sim, "worker-3 disk /dev/sda"));

	sim_restart(sim, false);
	sim_wait(sim, 5);
	expect_in(setting(sim, "disk"), "S1");
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, "run-canary"));
	expect_in(set(sim, "worker-3 disk S2"), "apply was sent to worker-3 already");

	struct text_page *page = pool_alloc(&site.pool, sizeof(*page));

	core_log(sim->core, " set to ", 0, page);
	expect(page->total == 4);
	expect_in(page->rows[1].text, "maintenance-ip of worker-3 set to 192.0.2.123 by ");
	sim_free(sim);
}

static void
test_a_choice_has_no_timeout(void **state)
{
	struct sim *sim = booted(ADD(UNPINNED), (struct boot){ .second_serial = "S2", .second_disk = true });

	sim_wait(sim, 1800);
	expect_standing("PAUSED");
	expect_ok(answer(sim, "1"));
	expect_ok(sim_run_to(sim, NULL));
	sim_free(sim);
}

static void
test_a_machine_that_answers_late_needs_no_address(void **state)
{
	struct sim *sim = booted(ADD(UNPINNED), (struct boot){ "192.0.2.123" });

	expect_in(dialog(sim), "at 192.0.2.23, its planned address");
	boot.lease = NULL;
	sim_wait(sim, 10);
	expect(!sim_view(sim)->proposal.id);
	expect_ok(sim_run_to(sim, NULL));
	sim_free(sim);
}

static void
test_silence_still_stops_and_is_answered_during_the_stop(void **state)
{
	struct sim *sim =
		booted(ADD(UNPINNED ", maintenance-ip: 192.0.2.122"), (struct boot){ "192.0.2.123" });

	expect(!*sim_view(sim)->banner.question.key);
	sim_wait(sim, 100);
	expect_in(dialog(sim), "at 192.0.2.122");

	uint64_t id = sim_view(sim)->proposal.id;

	sim_wait(sim, 1800);
	expect_standing("STOP");
	expect(sim_view(sim)->proposal.id == id);
	expect_ok(answer(sim, "192.0.2.123"));
	sim_wait(sim, 5);
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	sim_free(sim);
}

static void
test_a_halt_can_be_resumed_while_the_machine_boots(void **state)
{
	struct sim *sim = booted(ADD(UNPINNED), (struct boot){ "192.0.2.123" });

	expect_ok(sim_propose(sim, REQUEST_HALT, NULL, NULL, NULL));
	expect_ok(sim_resume(sim));
	expect_standing("RUNNING");
	sim_free(sim);
}

static void
test_a_bad_setting_is_refused_with_its_cause(void **state)
{
	static const struct pair cases[] = {
		{ "worker-3 maintenance-ip 192.0.2.21", "192.0.2.21 is the address of the Node worker-1" },
		{ "worker-3 maintenance-ip 192.0.2.1", "192.0.2.1 is the gateway" },
		{ "worker-3 maintenance-ip 192.0.2", "'192.0.2' is not an IP address" },
		{ "worker-3 maintenance-ip 192.0.2.5-192.0.2.9", "is not an IP address" },
		{ "worker-3 maintenance-ip 127.0.0.1", "is in 127.0.0.0/8" },
		{ "worker-3 maintenance-ip ::1", "is in ::/64" },
		{ "worker-3 fingerprint abc=", "a fingerprint is the 44 characters" },
		{ "worker-3 fingerprint none", "only the window can do without" },
		{ "worker-3 mac eth7", "'eth7' is not a MAC address" },
		{ "worker-3 mac 02-00-00-00-AA-02", "no link of worker-3 has the MAC 02:00:00:00:aa:02" },
		{ "worker-3 disk S9", "no disk of worker-3 has the serial S9" },
		{ "worker-3 disk S*", "several disks of worker-3 have the serial S*" },
		{ "worker-3 applied-disk S1", "has no setting 'applied-disk'" },
		{ "worker-3 disk", "usage: set NODE KEY VALUE" },
		{ "worker-1 disk S1", "worker-1 is not a new machine of this window" },
	};
	struct sim *sim =
		booted(ADD(UNPINNED ", gateway: 192.0.2.1"), (struct boot){ NULL, "S2", true, true });

	for (size_t i = 0; i < COUNT(cases); i++)
		expect_in(set(sim, cases[i].key), cases[i].value);
	expect(!core_run(sim->core)->replacements.at->successor.settings.len);
	sim_free(sim);

	sim = begin(WORKER, NULL);
	expect_in(set(sim, "worker-3 disk S1"),
	          "runbook rke2-worker takes everything about worker-3 from the window");
	sim_free(sim);
}

static void
test_a_mac_that_no_link_has_is_corrected_from_a_list(void **state)
{
	struct sim *sim =
		booted(ADD(UNPINNED ", mac: '02:00:00:00:99:99'"), (struct boot){ .second_link = true });

	expect_standing("STOP");
	expect_in(sim_view(sim)->banner.next, "answer: Which link of worker-3");
	expect_in(answer(sim, "0"), "there is no choice 0");
	expect_in(sim_view(sim)->proposal.gates[0].reason, "no link has the MAC 02:00:00:00:99:99");
	expect_in(sim_view(sim)->proposal.choices[0].text, ", carrier, 192.0.2.23/24");
	expect_in(sim_view(sim)->proposal.choices[1].text, "eth1, 02:00:00:00:aa:01, no carrier");
	expect_ok(answer(sim, "1"));
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	sim_free(sim);
}

static void
test_a_number_never_stands_for_a_disk_that_was_not_shown(void **state)
{
	struct sim *sim = booted(ADD(UNPINNED), (struct boot){ NULL, "S2", true });
	struct request request = { .kind = REQUEST_CONFIRM, .text = "2" };

	expect_in(dialog(sim), "installed on that disk");
	request.id = sim_view(sim)->proposal.id;
	boot.second_serial = "S3";
	sim_wait(sim, 10);
	expect(sim_request(sim, &request) != 0);
	expect_in(sim_refusal(sim), "has changed");
	sim_free(sim);
}

static void
test_an_answer_ends_with_the_boot_or_the_try_that_it_is_about(void **state)
{
	struct sim *sim = booted(ADD(""), (struct boot){ "192.0.2.123", NULL, true });

	expect_ok(answer(sim, "192.0.2.123"));
	sim_wait(sim, 5);
	expect_ok(answer(sim, "2"));
	expect_in(setting(sim, "disk"), "/dev/sdb");
	site.fingerprint = PIN;
	expect_ok(set(sim, "worker-3 fingerprint " PIN));
	sim_wait(sim, 5);
	expect_ok(sim_do(sim, "power-off", "worker-3", NULL));
	expect_in(setting(sim, "fingerprint"), "unset");
	expect_in(setting(sim, "disk"), "unset");
	expect_in(setting(sim, "maintenance-ip"), "192.0.2.123");
	expect_ok(sim_roll_back(sim));
	expect_in(setting(sim, "maintenance-ip"), "unset");
	sim_free(sim);
}

static void
test_an_outdated_fingerprint_is_corrected(void **state)
{
	struct sim *sim = booted(ADD(", fingerprint: " PIN), (struct boot){ 0 });

	expect_standing("STOP");
	expect_in(dialog(sim), "does not have the fingerprint " PIN);
	site.fingerprint = OTHER_PIN;
	sim->network.read_ms = 900;
	expect_ok(answer(sim, OTHER_PIN));
	expect_in(sim_resume(sim), "reading the machine again");
	sim_wait(sim, 5);
	expect_ok(sim_resume(sim));
	expect_ok(sim_run_to(sim, NULL));
	expect_in(site.applied_to, OTHER_PIN);
	sim_free(sim);
}

static void
test_a_value_of_the_copied_block_is_asked_for_before_the_first_change(void **state)
{
	struct sim *sim =
		begin(TALOS("talos-rename", OLD("worker-1", "") ", " NEW("worker-3", "23", UNPINNED)), NULL);

	boot = (struct boot){ .storage_network = true };
	site.amend = amend;
	sim_wait(sim, 30);
	expect_standing("NO-GO");
	expect_in(sim_view(sim)->banner.question.window_key, "substitute");
	expect_in(sim_view(sim)->banner.headline, "Which address does worker-3 have for 198.51.100.24/24");
	expect_in(answer(sim, "storage"), "the substitute storage for 198.51.100.24 is not an address");
	expect_in(answer(sim, "2001:db8::5"), "is not an address of the same family");
	expect_in(answer(sim, "192.0.2.22"), "worker-2");
	expect_ok(answer(sim, "198.51.100.99"));
	expect_in(setting(sim, "198.51.100.24"), "198.51.100.99");
	expect_ok(sim_run_to(sim, "apply"));
	expect_in(set(sim, "worker-3 198.51.100.24 198.51.100.98"),
	          "its block has 198.51.100.99 in place of");
	expect_ok(sim_propose(sim, REQUEST_VERB, "set", NULL, "worker-3 198.51.100.99 198.51.100.98"));
	expect_in(sim_view(sim)->proposal.lines[1].text, "run scaffold and render again");
	sim_free(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_address_and_the_disk_are_asked_for_and_outlast_a_restart),
		cmocka_unit_test(test_a_choice_has_no_timeout),
		cmocka_unit_test(test_a_machine_that_answers_late_needs_no_address),
		cmocka_unit_test(test_silence_still_stops_and_is_answered_during_the_stop),
		cmocka_unit_test(test_a_halt_can_be_resumed_while_the_machine_boots),
		cmocka_unit_test(test_a_bad_setting_is_refused_with_its_cause),
		cmocka_unit_test(test_a_mac_that_no_link_has_is_corrected_from_a_list),
		cmocka_unit_test(test_a_number_never_stands_for_a_disk_that_was_not_shown),
		cmocka_unit_test(test_an_answer_ends_with_the_boot_or_the_try_that_it_is_about),
		cmocka_unit_test(test_an_outdated_fingerprint_is_corrected),
		cmocka_unit_test(test_a_value_of_the_copied_block_is_asked_for_before_the_first_change),
	};

	return cmocka_run_group_tests(tests, scripted_set_up, scripted_tear_down);
}
