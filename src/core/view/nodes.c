/* The list of all nodes. Rows are formatted only for the page. */
#include "base/str.h"
#include "core/cluster/pods.h"
#include "core/view/panes.h"

/* An entry is a row that still points into the context. No text is NULL. */
struct entry {
	const char *name, *roles, *address, *version, *os, *status, *plan;
	enum state state;
	const char *pods_on; /* It names the Node, and is NULL without one. */
};

struct listing {
	const struct context *context;
	const char *filter;
	const char *trouble;     /* It says why the list of Nodes is not fresh, or is NULL. */
	const struct feed *pods; /* It is NULL unless it is fresh. */
	struct node_page *page;
};

static const char *
roles_name(unsigned roles)
{
	static const char *const names[] = {
		[ROLE_ETCD] = "etcd",
		[ROLE_CONTROL_PLANE] = "control-plane",
		[ROLE_SERVER] = "control-plane,etcd",
	};

	return roles & ROLE_SERVER ? names[roles & ROLE_SERVER] : roles ? "worker" : "";
}

static struct entry
node_entry(const struct context *context, const struct listing *listing, const struct node *node)
{
	enum state ready = node->cordoned || node->pressures.len ? STATE_WARN : STATE_PASS;

	return (struct entry){
		.name = node->meta.name,
		.roles = roles_name(node_roles(context, node)),
		.address = node->addresses.len ? node->addresses.at[0] : "",
		.version = str_or(node->version, ""),
		.os = str_or(node->os, ""),
		.status = str_or(listing->trouble, node_status(node)),
		.plan = "",
		.state = listing->trouble            ? STATE_UNKNOWN
		         : node->ready == ANSWER_YES ? ready
		                                     : STATE_FAIL,
		.pods_on = node->meta.name,
	};
}

static struct entry
machine_entry(const struct listing *listing, const struct machine *machine)
{
	const struct context *context = listing->context;
	struct entry entry = {
		.name = machine->target.name,
		.roles = roles_name(machine->target.roles),
		.address = str_or(machine->target.address, ""),
		.version = "",
		.os = "",
		.state = listing->trouble ? STATE_UNKNOWN : STATE_FAIL,
	};

	if (machine->node)
		entry = node_entry(context, listing, machine->node);
	if (machine_power(context, machine) == ANSWER_NO)
		entry.state = STATE_FAIL;
	if (entry.state == STATE_FAIL && !machine_serves(machine))
		entry.state = STATE_SKIP;
	entry.status = machine_status(context, machine);
	entry.plan = pool_printf(context->pool, "%s %td/%zu", side_name(machine->target.id.side),
	                         machine->progress->replacement - context->window->replacements.at + 1,
	                         context->window->replacements.len);
	return entry;
}

static bool
matches(const struct entry *entry, const char *filter)
{
	const char *const texts[] = {
		entry->name, entry->roles,  entry->address, entry->version,
		entry->os,   entry->status, entry->plan,
	};

	for (size_t i = 0; i < COUNT(texts); i++) {
		if (strcasestr(texts[i], filter))
			return true;
	}
	return false;
}

static void
add_entry(const struct listing *listing, struct entry entry)
{
	struct node_page *page = listing->page;

	if (!matches(&entry, listing->filter) || page->total++ < page->first || page->count == PAGE_ROWS)
		return;

	struct view_row *row = &page->rows[page->count++];

	*row = (struct view_row){ .state = entry.state };
	clean_set(row->name, "%s", entry.name);
	clean_set(row->roles, "%s", entry.roles);
	clean_set(row->address, "%s", entry.address);
	clean_set(row->version, "%s", entry.version);
	clean_set(row->os, "%s", entry.os);
	clean_set(row->status, "%s", entry.status);
	clean_set(row->plan, "%s", entry.plan);
	if (!listing->pods) {
		row->pods = row->unready = -1;
		return;
	}
	EACH_FACT (struct pod, pod, feed_on_node(listing->pods, entry.pods_on)) {
		row->pods += !pod_is_finished(pod);
		row->unready += pod_is_unready(pod);
	}
}

/* The two machines of a takeover keep the window's order, the old one first. */
static int
compare_machines(const void *a, const void *b)
{
	const struct machine *left = *(const struct machine *const *)a,
			     *right = *(const struct machine *const *)b;
	int order = strcmp(left->target.name, right->target.name);

	return order ? order : (left > right) - (left < right);
}

void
nodes_show(const struct context *context, const char *filter, size_t first, struct node_page *page)
{
	const struct listing listing = {
		.context = context,
		.filter = str_or(filter, ""),
		.trouble = feed_trouble(context, SOURCE_NODES, NULL),
		.pods = feed_trouble(context, SOURCE_PODS, NULL) ? NULL : context_feed(context, SOURCE_PODS),
		.page = page,
	};
	LIST(const struct machine *) machines = { 0 };
	size_t next = 0;

	page->total = page->count = 0;
	page->first = first;
	EACH_WINDOW_MACHINE (machine, context)
		*list_add(context->pool, &machines) = machine;
	if (machines.len)
		qsort((void *)machines.at, machines.len, sizeof(*machines.at), compare_machines);

	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		bool listed = false;

		for (; next < machines.len && strcmp(machines.at[next]->target.name, node->meta.name) <= 0;
		     next++) {
			add_entry(&listing, machine_entry(&listing, machines.at[next]));
			listed |= machines.at[next]->node == node;
		}
		if (!listed)
			add_entry(&listing, node_entry(context, &listing, node));
	}
	for (; next < machines.len; next++)
		add_entry(&listing, machine_entry(&listing, machines.at[next]));
}
