/* Which machine replaces which node, by what runbook, and in what order. No node is retired on a guess. */
#include "base/ip.h"
#include "base/text.h"
#include "cli/init/draft.h"
#include "config/config.h"
#include "core/catalog.h"
#include "core/facts/identifiers.h"
#include "core/plan.h"

void
draft_note(struct draft *draft, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	*list_add(&draft->pool, &draft->notes) = text_clean(pool_vprintf(&draft->pool, format, args));
	va_end(args);
}

const struct feed *
draft_nodes(const struct draft *draft)
{
	return store_feed(&draft->store, SOURCE_NODES, NULL);
}

static const struct node *
node_named(const struct draft *draft, const char *name)
{
	const struct node *exact = name ? feed_get(draft_nodes(draft), name) : NULL;

	EACH_FACT (struct node, node, feed_all(draft_nodes(draft))) {
		if (!exact && host_names_match(node->meta.name, name))
			return node;
	}
	return exact;
}

/* The node that has the machine's name, or else its address. */
static const struct node *
node_like(const struct draft *draft, const struct machine_spec *machine)
{
	const struct node *named = node_named(draft, machine->name);

	EACH_FACT (struct node, node, feed_all(draft_nodes(draft))) {
		if (!named && names_has(&node->addresses, machine->ip))
			return node;
	}
	return named;
}

/* Returns 2 if a node is on what is surely the address's network, 1 if one may be, and else 0. */
static int
nearness(const struct draft *draft, const char *address)
{
	struct ip ip = ip_parse(address);
	int best = 0;

	EACH_FACT (struct node, node, feed_all(draft_nodes(draft))) {
		struct ip own = ip_parse(node->addresses.len ? node->addresses.at[0] : NULL);

		best = MAX(best, ip_in_network(ip, own, ip.size == 4 ? 24 : 64) +
		                         ip_in_network(ip, own, ip.size == 4 ? 16 : 48));
	}
	return best;
}

/* A Node's first address is its internal one, and the new machine needs one on that network. */
static void
choose_address(struct draft *draft, struct listed_machine *listed)
{
	int best = -1, equals = 0;

	if (listed->addresses.len < 2)
		return;
	EACH (address, &listed->addresses) {
		int near = nearness(draft, *address);

		equals += near == best;
		if (near > best) {
			best = near;
			equals = 0;
			listed->machine.ip = *address;
		}
	}
	if (equals)
		listed->doubt = pool_printf(
			&draft->pool,
			"%s has the addresses %s, and %s is a guess: check that it is on the nodes' network",
			listed->machine.name, names_phrase(&draft->pool, &listed->addresses, 4),
			listed->machine.ip);
}

bool
draft_runs(const struct draft *draft, const char *distro)
{
	EACH_FACT (struct node, node, feed_all(draft_nodes(draft))) {
		if (distro_find(distro)->runs_on(node))
			return true;
	}
	return false;
}

/* Talos drops the domain from a Node's name, unless its config says otherwise, which the other Nodes show. */
static const char *
talos_node_name(struct draft *draft, const char *hostname)
{
	EACH_FACT (struct node, node, feed_all(draft_nodes(draft))) {
		if (strchr(node->meta.name, '.'))
			return hostname;
	}
	return host_name_short(&draft->pool, hostname);
}

static const char *
runbook_for(const struct entry *entry)
{
	const struct replacement *replacement = &entry->replacement;

	if (!replacement->successor.name)
		return "drain";
	if (replacement->distro->access == ACCESS_TALOS)
		return !entry->node            ? "talos-add"
		       : replacement->old.dead ? "talos-replace-dead"
		                               : "talos-rename";
	if (!entry->node)
		return "rke2-capacity-proof";
	if (replacement->takeover)
		return "rke2-takeover";
	return catalog_node_roles(&builtin_catalog, entry->node) & ROLE_SERVER ? "rke2-server"
	                                                                       : "rke2-worker";
}

/* A VM is more likely named without the domain. */
const char *
draft_vm_in(struct draft *draft, const char *folder, const char *name)
{
	return pool_printf(&draft->pool, "%s%s%s", folder, str_ends(folder, "/") ? "" : "/",
	                   host_name_short(&draft->pool, name));
}

static void
find_vms(struct draft *draft, struct entry *entry, const struct listed_machine *listed)
{
	struct machine_spec *old = &entry->replacement.old, *successor = &entry->replacement.successor;
	const char *folder = draft->folder;

	if (folder && !successor->vm && !host_names_match(old->name, successor->name))
		successor->vm = draft_vm_in(draft, folder, successor->name);
	if (!entry->node)
		return;
	old->vm = listed->replaces_vm;
	EACH (other, &draft->inventory.machines) {
		if (!old->vm && !str_eq(other->machine.vm, successor->vm) &&
		    node_named(draft, other->machine.name) == entry->node &&
		    node_named(draft, other->replaces) != entry->node)
			old->vm = other->machine.vm;
	}
	if (!folder && successor->vm)
		folder = pool_strn(&draft->pool, successor->vm,
		                   (size_t)(basename(successor->vm) - successor->vm));
	if (old->vm || !folder || str_eq(draft_vm_in(draft, folder, old->name), successor->vm))
		return;
	old->vm = draft_vm_in(draft, folder, old->name);
	entry->guessed_vm = !draft->folder;
}

/* Either the node or the machine may be NULL. */
static struct entry
entry_for(struct draft *draft, const struct node *node, const struct listed_machine *listed)
{
	struct entry entry = { .node = node, .replacement.old.name = node ? node->meta.name : NULL };
	struct replacement *replacement = &entry.replacement;

	replacement->distro = distro_find("any");
	if (listed) {
		if (listed->doubt)
			draft_note(draft, "%s", listed->doubt);
		entry.notes = listed->notes;
		replacement->successor = listed->machine;
		replacement->distro = distro_find(draft->talos ? "talos" : "rke2");
		if (draft->talos)
			replacement->successor.name = talos_node_name(draft, listed->machine.name);
		replacement->takeover = node && node_like(draft, &listed->machine) == node;
		find_vms(draft, &entry, listed);
	}
	if (replacement->takeover) {
		/* The window tells a takeover by what its two machines share. */
		if (host_names_match(node->meta.name, replacement->successor.name))
			replacement->successor.name = node->meta.name;
		else
			replacement->old.ip = replacement->successor.ip;
		replacement->old.dead = replacement->distro->access == ACCESS_TALOS;
	}
	/* Sites say "control-plane" of a server that runs etcd too. The old node knows. */
	if (node && replacement->successor.roles & catalog_node_roles(&builtin_catalog, node))
		replacement->successor.roles = 0;
	replacement->runbook = runbook_for(&entry);
	return entry;
}

/* Why the machine cannot replace the node, or be added without one; or NULL. */
static const char *
obstacle(struct draft *draft, const struct node *node, const struct machine_spec *machine)
{
	const struct node *twin = node_like(draft, machine);
	struct pool *pool = &draft->pool;

	if (!draft->talos && !draft_runs(draft, "rke2"))
		return "no node runs RKE2 or Talos";
	if (twin && twin != node)
		return pool_printf(pool, "the node %s has its name or address", twin->meta.name);
	if (!machine->ip)
		return "its address is not known";
	if (twin && draft->talos && twin->ready == ANSWER_YES)
		return "on Talos, only a dead node's name or address can be taken over";
	if (node && machine->roles &&
	    !(machine->roles & ROLE_SERVER) != !(catalog_node_roles(&builtin_catalog, node) & ROLE_SERVER))
		return pool_printf(pool, "only one of it and %s is a server", node->meta.name);
	if (!node && !draft->talos && machine->roles & ROLE_SERVER)
		return pool_printf(pool, "name the server that it replaces, as OLD=%s", machine->name);
	return NULL;
}

/* One that says which node it replaces comes before one that only has the name. */
static const struct listed_machine *
successor_of(const struct draft *draft, const struct node *node, const char *name)
{
	const struct listed_machine *named = NULL;

	EACH (listed, &draft->inventory.machines) {
		bool fits = host_names_match(listed->machine.name, name) ||
		            (listed->machine.vm && str_eq(basename(listed->machine.vm), name));

		if ((fits || !name) && node && node_named(draft, listed->replaces) == node)
			return listed;
		named = fits && !named ? listed : named;
	}
	return named;
}

/* The word is OLD, OLD=NEW, OLD=NEW@IP or NEW@IP, or else names a machine of the inventory. */
static int
add_word(struct draft *draft, const char *word, struct err *err)
{
	struct pool *pool = &draft->pool;
	char *ip = pool_str(pool, word);
	bool adds = !strchr(word, '=') && strchr(word, '@');
	const char *old = adds ? NULL : strsep(&ip, "="), *successor = strsep(&ip, "@");
	const struct node *node = node_named(draft, old);
	const struct listed_machine *listed = successor_of(draft, node, node || successor ? successor : old);
	struct listed_machine given = listed ? *listed : (struct listed_machine){ .machine.name = successor };
	struct names names = { 0 };

	EACH_FACT (struct node, each, feed_all(draft_nodes(draft)))
		names_add(pool, &names, each->meta.name);
	if (!node && !adds && (successor || !listed))
		return err_set(err, "there is no node '%s'; did you mean '%s'?", old,
		               str_nearest(old, &names));
	if (!listed && node && node->addresses.len && host_names_match(node->meta.name, successor))
		given.machine.ip = *node->addresses.at;
	if (successor && (!*successor || (!listed && !ip && !given.machine.ip)))
		return err_set(err, "%s: give the new machine's name and address, as %sNEW@IP", word,
		               adds ? "" : "OLD=");
	if (ip && !(given.machine.ip = ip_canonical(pool, ip)))
		return err_set(err, "%s: '%s' is not an IP address", word, ip);
	if (ip)
		given.doubt = NULL;

	const char *why = given.machine.name ? obstacle(draft, node, &given.machine) : NULL;

	if (why)
		return err_set(err, "cannot use %s: %s", given.machine.name, why);
	*list_add(pool, &draft->entries) = entry_for(draft, node, given.machine.name ? &given : NULL);
	return 0;
}

static void
add_listed(struct draft *draft, const struct listed_machine *listed)
{
	const struct node *node = node_named(draft, listed->replaces);
	const struct node *twin = node_like(draft, &listed->machine);
	const char *why = listed->replaces && !node
	                          ? pool_printf(&draft->pool, "there is no node %s", listed->replaces)
	                          : obstacle(draft, node, &listed->machine);

	/* It is one of the cluster's own. */
	if (twin && !node)
		return;
	/* Two outputs may describe one machine. */
	EACH (entry, &draft->entries) {
		if ((!node || entry->node == node) &&
		    host_names_match(entry->replacement.successor.name, listed->machine.name))
			return;
	}
	if (!why && listed->unclassed)
		why = pool_printf(&draft->pool,
		                  "no output says that it is a worker; to use it, name it, as OLD=%s",
		                  listed->machine.name);
	if (why)
		draft_note(draft, "%s is left out: %s", listed->machine.name, why);
	else
		*list_add(&draft->pool, &draft->entries) = entry_for(draft, node, listed);
}

/* Asks what `pitwall plan` asks. */
static void
arrange(struct draft *draft, struct entries *entries)
{
	struct pool *pool = &draft->pool;
	struct entries arranged = { 0 };
	struct window window;

	window_init(&window);
	EACH (entry, entries)
		*list_add(pool, &window.replacements) = entry->replacement;

	struct order_check check = window_check_order(&window, &builtin_catalog, &draft->store, pool);

	EACH (name, &check.better) {
		EACH (entry, entries) {
			if (str_eq(replacement_name(&entry->replacement), *name))
				*list_add(pool, &arranged) = *entry;
		}
	}
	if (arranged.len == entries->len)
		*entries = arranged;
	EACH (finding, &check.findings) {
		if (finding->blocks && !check.better.len && entries == &draft->entries)
			draft_note(draft, "%s", finding->text);
	}
	window_fini(&window);
}

/* Drained nodes stay cordoned, so a window for them all could never finish. It gets the last one alone. */
static void
add_examples(struct draft *draft)
{
	const char *chosen = feed_all(draft_nodes(draft)).at[0]->key;

	EACH_FACT (struct node, node, feed_all(draft_nodes(draft))) {
		struct listed_machine blank = { .machine = { .name = "NAME", .ip = "ADDRESS" } };

		/* The usual successor of a dead Talos node has its name and address. */
		if (draft->talos && node->ready != ANSWER_YES && node->addresses.len)
			blank.machine =
				(struct machine_spec){ .name = node->meta.name, .ip = *node->addresses.at };
		*list_add(&draft->pool, &draft->examples) = entry_for(draft, node, &blank);
	}
	arrange(draft, &draft->examples);
	EACH (example, &draft->examples) {
		if (example->node->ready == ANSWER_YES)
			chosen = example->node->meta.name;
	}
	*list_add(&draft->pool, &draft->entries) = entry_for(draft, node_named(draft, chosen), NULL);
	draft_note(draft, "no new machine is known, so this window only drains %s", chosen);
	if (draft->talos || draft_runs(draft, "rke2"))
		return;
	EACH (example, &draft->examples)
		*example = entry_for(draft, example->node, NULL);
}

int
draft_pair(struct draft *draft, char *const *words, struct err *err)
{
	if (!feed_all(draft_nodes(draft)).len)
		return err_set(err, "the cluster has no nodes");
	EACH (listed, &draft->inventory.machines)
		choose_address(draft, listed);
	for (char *const *word = words; *word; word++) {
		if (add_word(draft, *word, err))
			return -1;
	}
	for (size_t i = 0; !*words && i < draft->inventory.machines.len; i++)
		add_listed(draft, &draft->inventory.machines.at[i]);
	if (draft->entries.len)
		arrange(draft, &draft->entries);
	else
		add_examples(draft);
	EACH (entry, &draft->entries) {
		if (draft->talos && !draft->talconfig && entry->replacement.successor.name)
			draft_note(draft,
			           "fill in the machine-config of %s, as a path or a command that prints it",
			           entry->replacement.successor.name);
	}
	return 0;
}
