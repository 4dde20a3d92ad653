#include "tests/console/fake.h"

#include "base/str.h"
#include "base/units.h"

/* Weak, since the fuzzer links the core too. */
__attribute__((weak))
const char *const pane_names[] = { "identity", "service", "etcd", "storage", "pods", "cluster" };
__attribute__((weak))
const char *const standing_names[] = { "WATCHING", "GO",   "NO-GO",        "RUNNING", "PAUSED",
	                               "HALTED",   "STOP", "ROLLING BACK", "HELD",    "FINISHED" };

static const struct verb verbs[] = {
	{ "power-on", "Power a machine on and await its address", NULL, true },
	{ "power-off", "Shut a machine down, then cut its power", NULL, true },
	{ "cordon", "Keep new pods off a node", NULL, true },
	{ "drain", "Evict a node's pods, within their budgets", NULL, true },
	{ "delete-node", "Delete a Node whose machine is off", NULL, true },
	{ "waive", "Go on despite one gate, with a recorded reason", "GATE", true },
	{ "extend", "Give a gate or an action more time", "NAME DURATION", false },
	{ "abandon", "Close this replacement as it stands", NULL, false },
};

static const struct view running = {
	.cluster = "prod",
	.window = "june-workers",
	.runbook = "rke2-worker",
	.busy = true,
	.replacement = 1,
	.replacement_count = 3,
	.oldest_ms = 1400,
	.strip_count = 8,
	.strip = { { "api-ready", "", STATE_PASS },
	           { "probes", "", STATE_PASS },
	           { "rancher", "", STATE_PASS },
	           { "flux", "", STATE_SKIP },
	           { "controllers", "", STATE_WARN, "cluster-autoscaler may remove a cordoned node" },
	           { "old-vms", "", STATE_PASS },
	           { "terraform", "", STATE_SKIP },
	           { "netbox", "", STATE_SKIP } },
	.step_count = 10,
	.steps = { { "preflight", "", "", STEP_DONE, true, false, 900 },
	           { "power-on", "worker-4", "new", STEP_DONE, false, false, 41000 },
	           { "validate", "worker-4", "new", STEP_DONE, true, false, 3200 },
	           { "join", "worker-4", "new", STEP_DONE, false, false, 65000 },
	           { "prove", "worker-4", "new", STEP_DONE, true, false, 22000 },
	           { "cordon", "worker-1", "old", STEP_DONE, false, false, 200 },
	           { "drain", "worker-1", "old", STEP_RUNNING, false, false, 151000 },
	           { "validate", "", "", STEP_AHEAD, true },
	           { "power-off", "worker-1", "old" },
	           { "delete-node", "worker-1", "old", STEP_AHEAD, false, true } },
	.old = { "worker-1",
	         "old",
	         "192.0.2.21",
	         "Ready, cordoned",
	         { { STATE_PASS,
	             "Ubuntu 20.04, v1.33.4",
	             0,
	             0,
	             1,
	             { { TONE_PLAIN, "8 CPUs, 32 GiB, kernel 5.4.0" } } },
	           { STATE_PASS,
	             "rke2-agent active",
	             0,
	             0,
	             1,
	             { { TONE_PLAIN, "4 of 4 DaemonSets ready" } } },
	           { STATE_SKIP, "not a member" },
	           { STATE_WAIT,
	             "1 volume still attached",
	             0,
	             0,
	             1,
	             { { TONE_PLAIN, "shop/data-db-0, 20 GiB" } } },
	           { STATE_WAIT,
	             "6 pods to move",
	             14,
	             20,
	             3,
	             { { TONE_WARN, "shop/db-0 held by budget shop/db" },
	               { TONE_PLAIN, "shop/web-7d9f-x2k4p terminating" },
	               { TONE_PLAIN, "shop/web-7d9f-m8q1z queued" } } } } },
	.successor = { "worker-4",
	               "new",
	               "192.0.2.24",
	               "Ready",
	               { { STATE_PASS,
	                   "Ubuntu 24.04, v1.33.4",
	                   0,
	                   0,
	                   1,
	                   { { TONE_PLAIN, "8 CPUs, 32 GiB, kernel 6.8.0" } } },
	                 { STATE_PASS,
	                   "rke2-agent active",
	                   0,
	                   0,
	                   1,
	                   { { TONE_PLAIN, "4 of 4 DaemonSets ready" } } },
	                 { STATE_SKIP, "not a member" },
	                 { STATE_PASS, "1 driver, 2 volumes" },
	                 { STATE_WAIT,
	                   "2 pending",
	                   0,
	                   0,
	                   2,
	                   { { TONE_PLAIN, "shop/cart-0 ContainerCreating" },
	                     { TONE_PLAIN, "shop/web-7d9f-t5v7c pulling its image" } } } } },
	.banner = { STANDING_RUNNING, "draining worker-1: 14 of 20 pods moved, 12m29s left",
	            .way_back = "uncordon worker-1, then drain, power off and delete worker-4",
	            .plan_id = 41 },
	.log_count = 300,
};

static const struct view_proposal drain = {
	.confirmation = CONFIRM_NAME,
	.line_count = 8,
	.lines = { { TONE_HEADING, "Forecast: 20 pods move, 4 stay" },
	           { TONE_PLAIN, "  shop/web: 8 pods move, one at a time under budget shop/web" },
	           { TONE_PLAIN, "  shop/db-0 moves with its volume data-db-0" },
	           { TONE_WARN, "  shop/cache-0 and shop/cache-1 lose their emptyDir data" },
	           { TONE_BAD, "  default/debug has no owner and is lost" },
	           { TONE_DIM, "  4 DaemonSet pods stay" },
	           { TONE_HEADING, "The same by hand" },
	           { TONE_COMMAND,
	             "  kubectl drain worker-1 --ignore-daemonsets --delete-emptydir-data --force" } },
	.gate_count = 5,
	.gates = { { "api-ready", "", STATE_PASS },
	           { "node-ready", "worker-4", STATE_PASS },
	           { "pods-healthy", "", STATE_WARN,
	             "batch/report-29 was in CrashLoopBackOff before the window" },
	           { "csi", "worker-4", STATE_PASS },
	           { "flux", "", STATE_SKIP } },
	.consent_count = 2,
	.consents = { { CONSENT_EMPTYDIR, "Delete the emptyDir data of 2 pods" },
	              { CONSENT_UNMANAGED, "Delete 1 pod that nothing will recreate" } },
};

static const struct table_row pod_rows[] = {
	{ .cells = { { 0 },
	             { TONE_BAD, "Pending" },
	             { TONE_DIM, "none" },
	             { TONE_PLAIN, "3m" },
	             { TONE_PLAIN, "0" },
	             { TONE_PLAIN, "0/4 nodes are available: 4 Insufficient cpu." } },
	  .detail = { TONE_BAD, "0/4 nodes are available: 4 Insufficient cpu." } },
	{ .cells = { { 0 },
	             { TONE_GOOD, "Running" },
	             { TONE_PLAIN, "worker-2" },
	             { TONE_PLAIN, "12d" },
	             { TONE_PLAIN, "1" } } },
};

static const struct table_row replacement_rows[] = {
	{ .cells = { { 0 },
	             { TONE_GOOD, "finished" },
	             { TONE_PLAIN, "8m12s" },
	             { TONE_PLAIN, "9m" },
	             { 0 },
	             { TONE_GOOD, "none" } } },
	{ .cells = { { 0 },
	             { TONE_HEADING, "drain" },
	             { TONE_PLAIN, "4m03s" },
	             { TONE_PLAIN, "9m" },
	             { TONE_GOOD, "go" },
	             { TONE_GOOD, "none" } },
	  .detail = { TONE_PLAIN, "20 pods move." } },
	{ .cells = { { 0 },
	             { TONE_DIM, "not begun" },
	             { 0 },
	             { TONE_PLAIN, "11m" },
	             { TONE_WARN, "outage" },
	             { TONE_WARN, "shop/db 40s" } } },
};

static const struct line events[] = {
	{ TONE_PLAIN, "evicted shop/web-7d9f-b6n3w from worker-1" },
	{ TONE_GOOD, "shop/web-7d9f-r4j8d is ready on worker-4" },
	{ TONE_WARN,
	  "shop/db-0 is held by budget shop/db, which allows 0 disruptions until shop/db-1 is ready" },
	{ TONE_PLAIN, "volume data-cart-0 detached from worker-1" },
	{ TONE_DIM, "volumes on worker-4: wait, then pass" },
};

__attribute__((weak)) bool
verb_at(size_t index, struct verb *verb)
{
	if (index < COUNT(verbs))
		*verb = verbs[index];
	return index < COUNT(verbs);
}

void
fake_propose(struct fake *fake, const char *verb, const char *node)
{
	struct view_proposal *proposal = &fake->view.proposal;

	memset(proposal, 0, sizeof(*proposal));
	if (str_eq(verb, "drain"))
		*proposal = drain;
	if (str_eq(verb, "waive"))
		proposal->confirmation = CONFIRM_REASON;
	proposal->id = ++fake->last_id;
	str_set(proposal->title, "%s %s", verb, node);
	str_set(proposal->node, "%s", node);
	str_set(proposal->name, "%s", node);
	str_set(proposal->address, "192.0.2.21");
}

static void
ask(struct fake *fake)
{
	struct view_proposal *proposal = &fake->view.proposal;

	fake->view.busy = false;
	fake->view.banner.standing = STANDING_PAUSED;
	fake_propose(fake, "set", "worker-4");
	str_set(proposal->title, "Which disk of worker-4 should Talos overwrite?");
	proposal->confirmation = CONFIRM_VALUE;
	proposal->lines[proposal->line_count++] =
		(struct line){ TONE_PLAIN, "Talos is installed on that disk, once you confirm the apply." };
	for (; proposal->choice_count < 24; proposal->choice_count++)
		str_set(proposal->choices[proposal->choice_count].text,
		        "/dev/sd%c, 3.5 TiB, EXAMPLE SSD 3840, serial S4EV00%02zu, sata",
		        (int)('a' + proposal->choice_count), proposal->choice_count + 1);
}

static void
stop(struct view *view)
{
	view->busy = false;
	view->steps[6].state = STEP_FAILED;
	view->successor.panes[PANE_STORAGE] = (struct view_pane){
		STATE_FAIL,
		"driver csi.vsphere.vmware.com is not registered",
		.line_count = 1,
		.lines = { { TONE_BAD, "vsphere-csi-node-h7x2k CrashLoopBackOff" } },
	};
	view->banner.standing = STANDING_STOPPED;
	view->banner.plan_id = 42;
	str_set(view->banner.headline, "csi on worker-4: driver csi.vsphere.vmware.com unregistered for 2m");
	view->banner.explains = true;
	view->banner.causes[view->banner.cause_count++] =
		(struct line){ TONE_BAD, "volumes on worker-4: data-cart-0 is not attached" };
	str_set(view->banner.advice, "Read the log of the driver's node plugin on the new node.");
	str_set(view->banner.next, "resume the drain, once csi passes or is waived");
	view->overrides[view->override_count++] =
		(struct line){ TONE_PLAIN, "drain extended by 10m: slow volume" };
}

bool
fake_context(struct fake *fake, const char *name)
{
	struct view *view = &fake->view;

	*view = running;
	fake->first_node = 1;
	fake->node_count = 500;
	if (str_eq(name, "stop")) {
		stop(view);
	} else if (str_eq(name, "question")) {
		ask(fake);
	} else if (str_eq(name, "dialog") || str_eq(name, "single")) {
		view->busy = false;
		view->steps[6].state = STEP_NEXT;
		view->banner =
			(struct view_banner){ STANDING_GO, "every gate passes", .next = "drain worker-1",
			                      .way_back = "uncordon worker-1", .plan_id = 40 };
		if (str_eq(name, "dialog"))
			fake_propose(fake, "drain", "worker-1");
		else
			memset(&view->successor, 0, sizeof(view->successor));
	} else if (str_eq(name, "nodes")) {
		view->window[0] = view->runbook[0] = '\0';
		view->step_count = view->replacement = view->replacement_count = 0;
		view->old = view->successor = (struct view_node){ 0 };
		view->busy = false;
		view->read_only = true;
		view->banner = (struct view_banner){ STANDING_WATCHING, "500 nodes, 499 Ready; 15,000 pods" };
	} else {
		return str_eq(name, "running");
	}
	return true;
}

static void
get_view(void *self, struct view *view)
{
	*view = ((struct fake *)self)->view;
}

static int
take_request(void *self, const struct request *request, struct err *err)
{
	struct fake *fake = self;

	fake->request = *request;
	fake->request_count++;
	if (fake->refusal)
		return err_set(err, "%s", fake->refusal);
	if (request->kind == REQUEST_NEXT)
		fake_propose(fake, "drain", "worker-1");
	if (request->kind == REQUEST_VERB)
		fake_propose(fake, request->verb, request->node.name);
	if (request->kind == REQUEST_CONFIRM || request->kind == REQUEST_CANCEL)
		fake->view.proposal.id = 0;
	if (request->kind == REQUEST_ROLLBACK)
		fake->view.banner.standing = STANDING_ROLLING_BACK;
	if (request->kind == REQUEST_HALT) {
		fake->view.banner.standing = STANDING_HALTED;
		fake->view.busy = false;
	}
	return 0;
}

static void
get_nodes(void *self, const char *filter, size_t first, struct node_page *page)
{
	const struct fake *fake = self;

	page->first = first;
	page->total = page->count = 0;
	for (int i = fake->first_node; i < fake->first_node + fake->node_count; i++) {
		struct view_row row = { "", "worker",   "", "v1.33.4+rke2r1", "Ubuntu 20.04.6 LTS", "Ready",
			                "", STATE_PASS, 30 };

		str_set(row.name, "worker-%03d", i);
		str_set(row.address, "198.18.%d.%d", i / 250, i % 250 + 1);
		if (i == 3) {
			str_set(row.status, "NotReady");
			row.state = STATE_FAIL;
			row.unready = 26;
		}
		if (strstr(row.name, filter) && page->total++ >= first && page->count < PAGE_ROWS)
			page->rows[page->count++] = row;
	}
}

static void
get_node(void *self, const struct node_ref *node, struct view_node *view)
{
	*view = running.successor;
	view->side[0] = '\0';
	str_set(view->name, "%s", node->name);
}

static void
get_log(void *self, const char *filter, size_t first, struct text_page *page)
{
	page->first = first;
	page->total = page->count = 0;
	for (size_t i = 0; i < ((struct fake *)self)->view.log_count; i++) {
		const struct line *event = &events[i % COUNT(events)];

		if (strstr(event->text, filter) && page->total++ >= first && page->count < PAGE_ROWS) {
			page->at_ms[page->count] = SECONDS(1780362000 + i);
			page->rows[page->count++] = *event;
		}
	}
}

static void
get_evidence(void *self, const struct node_ref *node, enum pane pane, size_t first, struct text_page *page)
{
	memset(page, 0, sizeof(*page));
	page->first = first;
	page->total = drain.line_count;
	for (size_t i = first; i < drain.line_count; i++)
		page->rows[page->count++] = drain.lines[i];
}

static void
get_node_states(void *self, struct node_page *page, size_t count)
{
	((struct fake *)self)->rows_evaluated = count;
}

static void
get_table(void *self, enum table_kind table, const char *filter, struct table_page *page)
{
	const struct fake *fake = self;
	size_t room = page->count;

	page->summary = table == TABLE_PODS
	                        ? (struct line){ TONE_WARN, "1 of 300 pods is in trouble" }
	                        : (struct line){ TONE_PLAIN, "1 of 4 finished; it ends at about 02:41" };
	page->total = page->count = 0;
	for (int i = fake->first_node; i < fake->first_node + (table == TABLE_PODS ? 300 : 4); i++) {
		struct table_row row =
			table == TABLE_PODS ? pod_rows[i != 1] : replacement_rows[MIN(i - 1, 2)];

		str_set(row.key, table == TABLE_PODS ? "shop/web-7d9f-%03d" : "worker-%d", i);
		str_set(row.cells[0].text, "%s", row.key);
		if (strstr(row.key, filter) && page->total++ >= page->first && page->count < room)
			page->rows[page->count++] = row;
	}
}

static void
get_explanation(void *self, const char *pod, size_t first, struct text_page *page)
{
	*page = (struct text_page){ .total = 1, .first = first, .count = !first };
	str_set(page->rows[0].text, "the events and the log of %s", str_or(pod, "the stop"));
}

struct console_link
fake_link(struct fake *fake)
{
	return (struct console_link){ fake,    get_view,     take_request,    get_nodes, get_node,
		                      get_log, get_evidence, get_node_states, get_table, get_explanation };
}
