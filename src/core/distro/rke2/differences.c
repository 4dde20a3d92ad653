#include "core/distro/rke2/differences.h"

#include "base/str.h"
#include "core/distro/rke2/references.h"
#include "core/spec/rke2.h"

struct comparison {
	struct findings *findings;
	const struct context *context;
	const struct machine *machine;
	struct pool *pool;
	const struct effective *joiner, *old; /* The old host's settings may be unknown, and then NULL. */
	LIST(struct effective) peers;
	struct pairs stated;
};

/* Returns the items that the joiner would have if it had the other node's files. */
static struct names
as_joiner(const struct comparison *comparison, const struct effective *other, const char *key)
{
	struct effective node = *other;

	node.roles = comparison->joiner->roles;
	return effective_value(comparison->pool, &node, key);
}

/* The same with the window's settings on top. What still differs from this, nobody has asked for. */
static struct names
as_meant(const struct comparison *comparison, const struct effective *other, const char *key)
{
	struct effective node = *other;

	node.settings = pairs_copy(comparison->pool, &other->settings);
	rke2_settings_apply(comparison->pool, &node.settings, &comparison->stated);
	return as_joiner(comparison, &node, key);
}

static struct names
own(const struct comparison *comparison, const char *key)
{
	return effective_value(comparison->pool, comparison->joiner, key);
}

static bool
differs(const struct comparison *comparison, const char *key, struct names theirs)
{
	struct names items = own(comparison, key);
	bool ordered = rke2_option(key, comparison->joiner->roles)->form != FORM_SET;

	/* Unset, it is the controller that is deployed. */
	if (str_eq(key, "ingress-controller") && !items.len && theirs.len == 1)
		return str_eq(theirs.at[0], "none");
	for (size_t i = 0; i < items.len && items.len == theirs.len; i++) {
		if (ordered ? !str_eq(items.at[i], theirs.at[i]) : !names_has(&theirs, items.at[i]))
			return true;
	}
	return items.len != theirs.len;
}

static const char *
spell(struct pool *pool, const struct rke2_option *option, struct names items)
{
	return items.len ? names_phrase(pool, &items, 3) : option->form == FORM_SWITCH ? "false" : "unset";
}

static const char *
difference(const struct comparison *comparison, const struct rke2_option *option,
           const struct effective *peer)
{
	struct pool *pool = comparison->pool;

	if (option->secret)
		return pool_printf(pool, "%s differs from %s's", option->key, peer->name);
	return pool_printf(pool, "%s is %s; %s has %s", option->key,
	                   spell(pool, option, own(comparison, option->key)), peer->name,
	                   spell(pool, option, as_joiner(comparison, peer, option->key)));
}

/* The servers that run agree on these, so one that differs from the rest has only been edited since. */
static void
check_critical(const struct comparison *comparison, const struct rke2_option *option)
{
	const struct effective *other = NULL;

	EACH (peer, &comparison->peers) {
		if (option->secret && peer->hides_secrets)
			continue;
		if (!differs(comparison, option->key, as_joiner(comparison, peer, option->key)))
			return;
		other = other ? other : peer;
	}
	if (other)
		findings_add(comparison->findings, BROKEN,
		             "%s, so RKE2 would refuse the join: set it as there",
		             difference(comparison, option, other));
}

static void
check_cluster_wide(const struct comparison *comparison, const struct rke2_option *option)
{
	EACH (peer, &comparison->peers) {
		if (!(peer->roles & option->roles) ||
		    !differs(comparison, option->key, as_joiner(comparison, peer, option->key)))
			continue;

		bool meant = !differs(comparison, option->key, as_meant(comparison, peer, option->key));

		findings_add(comparison->findings, meant ? DOUBTFUL : BROKEN, "%s, so %s%s",
		             difference(comparison, option, peer), option->effect,
		             meant ? ", as the window states"
		                   : ": set it as there, or state it in rke2.config");
		return;
	}
}

/* A name that is on every server's certificate, and is no server's own, is the one that clients use. */
static bool
is_shared(const struct comparison *comparison, const struct rke2_option *option, const char *item)
{
	EACH (server, &comparison->context->servers) {
		if (machine_answers_to(server, item))
			return false;
	}
	EACH (peer, &comparison->peers) {
		struct names items = as_joiner(comparison, peer, option->key);

		if (peer->roles & option->roles && !names_has(&items, item))
			return false;
	}
	return true;
}

/* Returns whether the joiner lacks something that the other node has. */
static bool
check_lacking_from(const struct comparison *comparison, const struct rke2_option *option,
                   const struct effective *other)
{
	struct names items = own(comparison, option->key), meant = as_meant(comparison, other, option->key);

	EACH (item, &meant) {
		if (names_has(&items, *item) ||
		    (option->form == FORM_SET && !is_shared(comparison, option, *item)))
			continue;

		const char *lack =
			option->form == FORM_SWITCH ? "is off"
			: option->form == FORM_SET
				? pool_printf(comparison->pool, "lacks %s", *item)
				: pool_printf(comparison->pool, "is not %s",
		                              str_or(pairs_get(&other->settings, option->key), *item));

		findings_add(comparison->findings, BROKEN,
		             "%s %s, unlike %s's, so %s: set it as there, or state it in rke2.config",
		             option->key, lack, other->name, option->effect);
		return true;
	}
	return false;
}

/* A worker takes after its old host. The servers stand in for that only if it is unknown. */
static void
check_lacking(const struct comparison *comparison, const struct rke2_option *option)
{
	if (comparison->old && (check_lacking_from(comparison, option, comparison->old) ||
	                        !(comparison->joiner->roles & ROLE_SERVER)))
		return;
	EACH (peer, &comparison->peers) {
		if ((!option->roles || peer->roles & option->roles) &&
		    check_lacking_from(comparison, option, peer))
			return;
	}
}

/* Each of the two may name itself in tls-san. */
static bool
differs_but_for_names(const struct comparison *comparison, const char *key, struct names theirs)
{
	const struct machine *old = machine_predecessor(comparison->context, comparison->machine);
	struct names items = own(comparison, key);

	EACH (item, &theirs) {
		if (!names_has(&items, *item) && !(old && machine_answers_to(old, *item)))
			return true;
	}
	EACH (item, &items) {
		if (!names_has(&theirs, *item) && !machine_answers_to(comparison->machine, *item))
			return true;
	}
	return false;
}

/* Only the keys are named, since a value such as kube-apiserver-arg's can hold a secret. */
static bool
warn_of_the_rest(const struct comparison *comparison, const struct effective *other, const char *whose)
{
	const struct pairs *sides[] = { &comparison->joiner->settings, &other->settings };
	struct names keys = { 0 };

	for (size_t i = 0; i < COUNT(sides); i++) {
		EACH (setting, sides[i]) {
			const struct rke2_option *option =
				rke2_option(setting->key, comparison->joiner->roles);
			struct names meant = as_meant(comparison, other, setting->key);

			if (option->rule != IF_DIFFERS_IGNORE && !(option->secret && other->hides_secrets) &&
			    (str_eq(setting->key, "tls-san") ? differs_but_for_names
			                                     : differs)(comparison, setting->key, meant))
				names_add_once(comparison->pool, &keys, setting->key);
		}
	}
	if (keys.len)
		findings_add(comparison->findings, DOUBTFUL, "differs from %s in %s", whose,
		             names_phrase(comparison->pool, &keys, 8));
	return keys.len;
}

/* A server is also held against its peers, unless it is set up like one of them. */
static void
warn_of_peers(const struct comparison *comparison)
{
	struct comparison trial = *comparison;
	const struct effective *first = NULL;

	trial.findings = &(struct findings){ &(struct reason){ 0 } };
	EACH (peer, &comparison->peers) {
		if (peer->roles != comparison->joiner->roles)
			continue;
		if (!warn_of_the_rest(&trial, peer, peer->name))
			return;
		first = first ? first : peer;
	}
	if (first)
		warn_of_the_rest(comparison, first, first->name);
}

/* The old server stands in where no other applies the charts, as when it is the only one and is off. */
static void
read_peers(struct comparison *comparison)
{
	const struct context *context = comparison->context;
	unsigned roles = 0;
	struct effective settings;

	EACH_FACT (struct node, node, feed_all(context_feed(context, SOURCE_NODES))) {
		const struct machine *peer = node_roles(context, node) & ROLE_SERVER
		                                     ? context_machine_named(context, node->meta.name)
		                                     : NULL;

		if (peer && machine_serves(peer) && machine_is_ready(peer) &&
		    effective_read(context, peer, &settings)) {
			*list_add(comparison->pool, &comparison->peers) = settings;
			roles |= settings.roles;
		}
	}
	if (!(comparison->joiner->roles & ~roles & ROLE_CONTROL_PLANE))
		return;
	if (comparison->old && comparison->old->roles & ROLE_CONTROL_PLANE)
		*list_add(comparison->pool, &comparison->peers) = *comparison->old;
	else
		findings_add(comparison->findings, UNKNOWN,
		             "no control-plane server's settings were read to compare with");
}

void
differences_check(struct findings *findings, const struct context *context, const struct machine *machine,
                  const struct effective *joiner)
{
	static void (*const checks[])(const struct comparison *, const struct rke2_option *) = {
		[IF_DIFFERS_JOIN_FAILS] = check_critical,
		[IF_DIFFERS_CLUSTER_CHANGES] = check_cluster_wide,
		[IF_LACKING_NODE_SUFFERS] = check_lacking,
	};
	const struct machine *old = machine_predecessor(context, machine);
	struct comparison comparison = { findings, context, machine, context->pool, joiner };
	const struct rke2_option *option;
	struct effective old_host;

	comparison.stated = join_stated(context->pool, context->window, machine->target.spec);
	if (old && effective_read(context, old, &old_host))
		comparison.old = &old_host;
	read_peers(&comparison);
	for (size_t i = 0; (option = rke2_option_at(i)); i++) {
		if (checks[option->rule] && option == rke2_option(option->key, joiner->roles))
			checks[option->rule](&comparison, option);
	}
	if (!comparison.old || !warn_of_the_rest(&comparison, comparison.old, "the old host"))
		warn_of_peers(&comparison);
}
