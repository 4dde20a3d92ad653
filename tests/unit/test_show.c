/* What the panes, the node list and the evidence say about a hand-built cluster. */
#include "tests/unit/show_fixture.h"

static void
the_worst_gate_takes_the_summary(void **state)
{
	static const enum state rising[] = { STATE_WARN, STATE_WAIT, STATE_UNKNOWN, STATE_FAIL };

	add_result("a", PANE_SERVICE, OLD, STATE_SKIP, "skipped");
	add_result("b", PANE_SERVICE, NEW, STATE_FAIL, "another node's");
	assert_has(pane(OLD, PANE_SERVICE), "skip: rke2-agent  Ready\n");
	add_result("c", PANE_SERVICE, OLD, STATE_PASS, "passed");
	assert_has(pane(OLD, PANE_SERVICE), "pass: rke2-agent  Ready\n");
	for (size_t i = 0; i < COUNT(rising); i++) {
		add_result("d", PANE_SERVICE, OLD, rising[i], text("reason %zu", i));
		assert_has(pane(OLD, PANE_SERVICE), text("%s: reason %zu\n", state_names[rising[i]], i));
	}
	assert_has(pane(OLD, PANE_SERVICE), "d: reason 2\nrke2-agent  Ready\n");
}

static void
a_cluster_gate_shows_where_its_fault_is(void **state)
{
	static const struct {
		const char *node;
		bool on_old, on_new, everywhere;
	} cases[] = {
		{ NULL, .everywhere = true },
		{ "server-2", .everywhere = true },
		{ "worker-1", .on_old = true },
		{ "worker-4", .on_new = true },
	};
	struct reason *why = add_result("pods-healthy", PANE_PODS, NULL, STATE_FAIL, "dns is down");

	/* Another node's pods are left to the strip, but etcd is every node's concern. */
	for (size_t i = 0; i < COUNT(cases); i++) {
		why->node = cases[i].node;
		assert_int_equal(str_starts(pane(OLD, PANE_PODS), "fail: dns is down"), cases[i].on_old);
		assert_int_equal(str_starts(pane(NEW, PANE_PODS), "fail: dns is down"), cases[i].on_new);
	}
	why = add_result("etcd-health", PANE_ETCD, NULL, STATE_FAIL, "no leader");
	for (size_t i = 0; i < COUNT(cases); i++) {
		why->node = cases[i].node;
		assert_int_equal(str_starts(pane(OLD, PANE_ETCD), "fail: no leader"),
		                 cases[i].on_old || cases[i].everywhere);
		assert_int_equal(str_starts(pane(NEW, PANE_ETCD), "fail: no leader"),
		                 cases[i].on_new || cases[i].everywhere);
	}
}

static void
identity_comes_from_the_host_or_else_the_node(void **state)
{
	assert_has(pane(OLD, PANE_IDENTITY), ": Ubuntu 24.04  v1.33.4\nhostname worker-1\n");
	assert_has(pane(OLD, PANE_IDENTITY), "power on\n");
	assert_has(pane("node/server-1", PANE_IDENTITY), ": Ubuntu 20.04  v1.33.4\nhostname server-1\n");
	lose(SOURCE_HOST, OLD);
	assert_has(pane(OLD, PANE_IDENTITY),
	           ": Ubuntu 20.04  v1.33.4\nunknown: cannot read the host: refused\n");
}

static void
a_cordon_says_whose_it_is(void **state)
{
	old_node()->cordoned = true;
	assert_has(pane(OLD, PANE_SERVICE), ": rke2-agent  cordoned\ncordoned by someone else\n");
	*vec_add(&fixture.run.holds) =
		(struct hold){ .node = "worker-1", .uid = "worker-1", .kind = EFFECT_CORDON };
	assert_has(pane(OLD, PANE_SERVICE), "cordoned by this window\n");
	assert_string_equal(view(OLD)->status, "Ready, cordoned");
}

static void
status_follows_a_machine_without_a_node(void **state)
{
	set_power(NEW, ANSWER_NO);
	assert_string_equal(view(NEW)->status, "powered off");
	assert_string_equal(pane(NEW, PANE_PODS), "skip: powered off\n");
	set_power(NEW, ANSWER_YES);
	assert_string_equal(view(NEW)->status, "not joined");
	fixture.progress->old.identity.node_uid = "worker-1";
	store_delete(&fixture.store, store_open(&fixture.store, SOURCE_NODES, NULL), "worker-1");
	assert_string_equal(view(OLD)->status, "deleted");
}

static void
stale_or_loading_facts_read_as_unknown(void **state)
{
	store_drop(&fixture.store, store_open(&fixture.store, SOURCE_PODS, NULL));
	assert_string_equal(pane(OLD, PANE_PODS), "unknown: unknown: still reading pods\n");
	add_pod("web", "worker-1", NULL);
	fixture.now_ms += SECONDS(40);
	assert_has(view(OLD)->status, "unknown for 40s");
	for (enum pane which = 0; which < PANE_CLUSTER; which++) {
		assert_true(str_starts(pane(OLD, which), "unknown: "));
		/* A pane that would only repeat one above it names that pane. */
		if (!strstr(pane(OLD, which), "unknown: same as "))
			assert_has(pane(OLD, which), "unknown for 40s: no news of");
		assert_has(evidence(OLD, which), "unknown for 40s");
		assert_lacks(evidence(OLD, which), "  none\n");
	}
}

static void
etcd_outlives_the_api(void **state)
{
	lose(SOURCE_NODES, NULL);
	assert_has(pane(OLD, PANE_ETCD), ": not a member  3/3 voters\ncan spare 1 failure\n");
	assert_has(pane("node/server-1", PANE_ETCD), ": leader  3/3 voters\n");
	assert_has(pane("node/server-2", PANE_ETCD), "ID 00000000000000a2\nlag 0  0 B  3.5.26\n");
	names_add(&fixture.pool, &add_report(2, true)->alarms, "NOSPACE");
	assert_has(pane("node/server-2", PANE_ETCD),
	           ": voter  2/3 voters\nalarm NOSPACE\ncan spare no failure\n");
	assert_has(evidence(OLD, PANE_ETCD), "  server-1  00000000000000a1  leader ");
}

static void
etcd_advice_only_warns(void **state)
{
	add_result("etcd-quorum", PANE_ETCD, OLD, STATE_FAIL, "no vote to spare");
	add_result("etcd-snapshot", PANE_ETCD, NULL, STATE_UNKNOWN, "none yet");
	assert_has(
		pane(OLD, PANE_ETCD),
		"warn: not a member  3/3 voters\netcd-quorum: no vote to spare\netcd-snapshot: none yet\n");
}

static void
lost_quorum_names_the_members_to_power_on(void **state)
{
	add_report(1, false);
	lose(SOURCE_ETCD, "node/server-2");
	lose(SOURCE_ETCD, "node/server-3");
	add_result("etcd-health", PANE_ETCD, NULL, STATE_FAIL, "no quorum");
	assert_has(pane(OLD, PANE_ETCD),
	           "fail: no quorum\npower on server-2 if it is off\npower on server-3 if it is off\n");
	assert_lacks(pane(OLD, PANE_ETCD), "power on server-1");
}

static void
storage_lists_attachments_drivers_and_claims(void **state)
{
	struct csi_node *csi = put(SOURCE_CSI_NODES, NULL, fact_new(struct csi_node), "worker-1", NULL);
	struct attachment *attachment =
		put(SOURCE_ATTACHMENTS, NULL, fact_new(struct attachment), "va", "worker-1");
	struct claim *claim = put(SOURCE_CLAIMS, NULL, fact_new(struct claim), "shop/data", NULL);

	names_add(&fixture.pool, &csi->drivers, "csi.example.com");
	names_add(&fixture.pool, &add_pod("db-0", "worker-1", NULL)->claims, "data");
	claim->phase = "Bound";
	attachment->volume = "pv-1";
	attachment->attached = attachment->meta.deleting = true;
	attachment->error = "busy";
	assert_string_equal(pane(OLD, PANE_STORAGE), "skip: 1 attached  1 driver\npv-1  detaching: busy\n"
	                                             "driver csi.example.com\nshop/data  Bound\n");
	assert_has(evidence(OLD, PANE_STORAGE), "  pv-1  detaching  volume pv-1");
}

static void
a_drain_shows_what_moved_and_what_is_held(void **state)
{
	struct budget *budget = put(SOURCE_BUDGETS, NULL, fact_new(struct budget), "shop/db", NULL);
	struct action_run *action_run = &fixture.progress->action_run;

	budget->meta = (struct meta){ .space = "shop", .name = "db" };
	budget->pods.given = true;
	action_run->call.target_id = target_id_parse(&fixture.run.pool, OLD);
	pairs_add(&fixture.pool, &action_run->pods, "shop/db-0", add_pod("db-0", "worker-1", NULL)->meta.uid);
	pairs_add(&fixture.pool, &action_run->pods, add_pod("db-1", "server-1", NULL)->fact.key,
	          "its predecessor");
	pairs_add(&fixture.pool, &action_run->pods, "shop/gone", "gone");
	*list_add(&fixture.pool, &fixture.progress->sent_effects) =
		(struct sent_effect){ .kind = EFFECT_EVICT, .uid = "db-0", .outcome = OUTCOME_HELD };
	*list_add(&fixture.pool, &fixture.progress->sent_effects) =
		(struct sent_effect){ .kind = EFFECT_EVICT, .uid = "db-0" };

	assert_string_equal(pane(OLD, PANE_PODS),
	                    "wait: 2/3 moved\nshop/db-0  held by budget shop/db\n1 pod\n");
	assert_int_equal(view(OLD)->panes[PANE_PODS].done, 2);
	assert_int_equal(view(OLD)->panes[PANE_PODS].total, 3);
	assert_int_equal(view(NEW)->panes[PANE_PODS].total, 0);
	assert_has(evidence(OLD, PANE_PODS), "held by budget shop/db\n    the budget allows 0");
	add_result("workloads", PANE_PODS, NULL, STATE_WAIT, "web 1/2 ready")->node = "worker-1";
	assert_has(pane(OLD, PANE_PODS), "wait: 2/3 moved  web 1/2 ready\n");
	fixture.results.at[0].why.node = "worker-4";
	action_run->pods.len = 0;
	assert_has(pane(OLD, PANE_PODS), "pass: 1 pod\n");
}

static void
moved_pods_without_a_node_go_under_the_new_node(void **state)
{
	join_new();
	add_pod("stranger", NULL, "Unschedulable");

	struct pod *cart = add_pod("cart", NULL, "Unschedulable");

	cart->meta.owner_kind = "StatefulSet";
	cart->meta.owner_name = "cart";
	moved_add(&fixture.pool, &fixture.progress->moved, (struct moved){ "StatefulSet/shop/cart" });
	add_pod("job", "worker-1", "Completed")->phase = PHASE_SUCCEEDED;
	assert_string_equal(pane(OLD, PANE_PODS), "skip: 0 pods\n");
	assert_string_equal(pane(NEW, PANE_PODS), "skip: 1 pending  0 pods\nshop/cart  Unschedulable\n");
	for (int i = 0; i < 20; i++)
		add_pod(text("web-%02d", i), "worker-4", "CrashLoopBackOff");
	assert_has(pane(NEW, PANE_PODS), "shop/web-06  CrashLoopBackOff\nand 14 more\n");
}

static void
a_takeover_keeps_its_machines_apart(void **state)
{
	static struct node_page page;

	fixture.replacement.successor.name = "worker-1";
	add_pod("web", "worker-1", "CrashLoopBackOff");
	assert_string_equal(pane("new/worker-1", PANE_PODS), "skip: not joined\n");
	nodes_show(look(), "worker-1", 0, &page);
	assert_int_equal(page.count, 2);
	assert_string_equal(page.rows[0].plan, "old 1/1");
	assert_int_equal(page.rows[0].unready, 1);
	assert_string_equal(page.rows[1].plan, "new 1/1");
	assert_int_equal(page.rows[1].pods, 0);
}

static void
nodes_are_sorted_filtered_and_paged(void **state)
{
	static struct node_page page;

	for (int i = 0; i < 5000; i++)
		add_node(text("x-%04d", i), "198.51.100.1")->ready = i == 4321 ? ANSWER_NO : ANSWER_YES;
	nodes_show(look(), NULL, 3, &page);
	assert_int_equal(page.total, 5005);
	assert_int_equal(page.count, PAGE_ROWS);
	assert_string_equal(page.rows[1].name, "worker-4");
	assert_int_equal(page.rows[1].state, STATE_SKIP);
	assert_string_equal(page.rows[2].name, "x-0000");
	nodes_show(look(), "NOTREADY", 0, &page);
	assert_int_equal(page.total, 1);
	assert_string_equal(page.rows[0].name, "x-4321");
	assert_int_equal(page.rows[0].state, STATE_FAIL);
	nodes_show(look(), "", 6000, &page);
	assert_int_equal(page.count, 0);

	fixture.now_ms += SECONDS(9);
	nodes_show(look(), "", 0, &page);
	assert_int_equal(page.rows[0].state, STATE_UNKNOWN);
	assert_has(page.rows[0].status, "unknown for 9s");
	assert_int_equal(page.rows[0].pods, -1);
}

static void
add_event(const char *object, const char *message)
{
	struct event *event = put(SOURCE_EVENTS, NULL, fact_new(struct event), message, NULL);

	event->kind = "Pod";
	event->object = object;
	event->message = message;
}

static void
evidence_follows_the_blamed_pod(void **state)
{
	struct reason *why = add_result("pods-healthy", PANE_PODS, NULL, STATE_FAIL, "web crashes");

	why->pod = "shop/web";
	why->seen_ms = fixture.now_ms - SECONDS(2);
	add_pod("web", "server-1", "CrashLoopBackOff")->container = "app";
	add_event("shop/web", "back-off");
	add_event("shop/other", "unrelated");
	assert_has(evidence(OLD, PANE_PODS), "pods-healthy on the cluster: fail, read 2s ago\n    web "
	                                     "crashes\n    It passes when: Help for pods-healthy.\n    What "
	                                     "to do: Advice for pods-healthy.\n");
	assert_string_equal(fixture.log_subject, "shop/web/app");
	assert_has(evidence(OLD, PANE_PODS), "still reading the pod's log");

	struct reply *log = put(SOURCE_POD_LOG, fixture.log_subject, fact_new(struct reply), "", NULL);

	log->ok = true;
	names_add(&fixture.pool, &log->lines, "panic \033[2J");
	assert_has(evidence(OLD, PANE_PODS), "  panic ?[2J\n");
	assert_has(evidence(OLD, PANE_PODS), "back-off");
	assert_lacks(evidence(OLD, PANE_PODS), "unrelated");
	assert_has(evidence(OLD, PANE_PODS), "kubectl -n shop logs web -c app\n");
	assert_lacks(evidence(OLD, PANE_STORAGE), "pods-healthy");
	assert_null(fixture.log_subject);
}

static void
evidence_compares_labels_and_quotes_commands(void **state)
{
	join_new();
	pairs_add(&fixture.pool, &old_node()->meta.labels, "pool", "gpu");
	pairs_add(&fixture.pool, &old_node()->meta.labels, "kubernetes.io/hostname", "worker-1");
	fixture.window.context = "my prod";
	fixture.window.ssh.user = "operator";

	const char *page = evidence(NEW, PANE_IDENTITY);

	assert_has(page, "only the old has label pool=gpu\n");
	assert_lacks(page, "kubernetes.io/hostname");
	assert_has(page, "kubectl --context 'my prod' get node worker-4");
	assert_has(page, "ssh -l operator -- 192.0.2.24 ip route\n");
	assert_has(page, "govc vm.info -r '/dc 1/vm/it'\\''s'\n");
}

static void
cluster_evidence_names_the_server_and_the_lease(void **state)
{
	struct api *api = put(SOURCE_API, NULL, fact_new(struct api), "", NULL);
	struct lease *lease = put(SOURCE_LEASE, NULL, fact_new(struct lease), "", NULL);

	api->server = "https://192.0.2.12:6443";
	lease->holder = "4f2a";
	add_result("api-ready", PANE_CLUSTER, NULL, STATE_PASS, "ready");
	add_result("workloads", PANE_PODS, NULL, STATE_WAIT, "web 1/2 ready");

	const char *page = evidence(NULL, PANE_CLUSTER);

	assert_has(page, "Gates\n  workloads on the cluster: wait\n");
	assert_has(page, "api-ready on the cluster: pass\n");
	assert_has(page, "https://192.0.2.12:6443\n");
	assert_has(page, "another window (4f2a)\n");
}

static void
lines_page_wrap_and_mask(void **state)
{
	struct line rows[4];
	struct lines lines = { .rows = rows, .room = 2, .first = 1, .wraps = true };
	struct names words = { 0 }, log = { 0 };
	char field[12];

	lines_add(&lines, TONE_PLAIN, "%*s", LINE_SIZE - 1 + 4, "tail");
	lines_heading(&lines, "off the page");
	assert_int_equal(lines.total, 4);
	assert_string_equal(joined(rows, lines_kept(&lines)), "tail\n\n");

	lines = (struct lines){ .rows = rows, .room = COUNT(rows) };
	names_add(&fixture.pool, &words, text("%0200d", 1));
	names_add(&fixture.pool, &words, text("%0200d", 2));
	lines_command(&lines, &words);
	assert_string_equal(joined(rows, lines.total), text("  %0200d \\\n  %0200d\n", 1, 2));

	lines.total = 0;
	names_add(&fixture.pool, &log, "-----BEGIN EC PRIVATE KEY-----");
	names_add(&fixture.pool, &log, "MHcCAQEE");
	names_add(&fixture.pool, &log, "-----END EC PRIVATE KEY-----");
	names_add(&fixture.pool, &log, "after");
	lines_log(&lines, &log);
	assert_string_equal(joined(rows, lines.total), "  -----BEGIN EC ******\n  after\n");

	text_hide("a-long-password");
	clean_set(field, "is %s", "a-long-password");
	assert_string_equal(field, "is ******");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(the_worst_gate_takes_the_summary),
		CASE(a_cluster_gate_shows_where_its_fault_is),
		CASE(identity_comes_from_the_host_or_else_the_node),
		CASE(a_cordon_says_whose_it_is),
		CASE(status_follows_a_machine_without_a_node),
		CASE(stale_or_loading_facts_read_as_unknown),
		CASE(etcd_outlives_the_api),
		CASE(etcd_advice_only_warns),
		CASE(lost_quorum_names_the_members_to_power_on),
		CASE(storage_lists_attachments_drivers_and_claims),
		CASE(a_drain_shows_what_moved_and_what_is_held),
		CASE(moved_pods_without_a_node_go_under_the_new_node),
		CASE(a_takeover_keeps_its_machines_apart),
		CASE(nodes_are_sorted_filtered_and_paged),
		CASE(evidence_follows_the_blamed_pod),
		CASE(evidence_compares_labels_and_quotes_commands),
		CASE(cluster_evidence_names_the_server_and_the_lease),
		CASE(lines_page_wrap_and_mask),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
