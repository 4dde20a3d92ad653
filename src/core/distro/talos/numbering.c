/* A site mostly numbers a node's further addresses after its main address, or after its name. */
#include <ctype.h>

#include "base/ip.h"
#include "base/str.h"
#include "core/distro/talos/substitutes.h"

/* An address is taken apart as its stem, such as "10.0.30.", and the number that ends it. */
struct numbered {
	const char *stem;
	long number; /* It is negative where there is none. */
};

static struct numbered
split(struct pool *pool, const char *address, int base)
{
	const char *text = str_or(ip_canonical(pool, address), ""),
		   *last = strrchr(text, strchr(text, ':') ? ':' : '.');
	char *end = NULL;
	long number = last ? strtol(last + 1, &end, strchr(text, ':') ? base : 10) : -1;

	return (struct numbered){ pool_strn(pool, text, last ? (size_t)(last + 1 - text) : 0),
		                  end && !*end ? number : -1 };
}

static long
number_in(const char *hostname)
{
	size_t end = strcspn(hostname, "."), start = end;

	while (start && end - start < 4 && isdigit((unsigned char)hostname[start - 1]))
		start--;
	return start < end ? strtol(hostname + start, NULL, 10) : -1;
}

/* An IPv6 address often repeats the decimal digits of an IPv4 one, so either base may hold. */
static const struct rule {
	bool by_name;
	int base;
} rules[] = { { false, 10 }, { false, 16 }, { true, 10 }, { true, 16 } };

static long
index_of(struct pool *pool, const struct rule *rule, const char *hostname, const char *address)
{
	return rule->by_name ? number_in(hostname) : split(pool, address, rule->base).number;
}

/* Returns the node's address with this stem, at the same place if it has one there. */
static struct numbered
counterpart(struct pool *pool, const struct talos_node *node, const struct talos_identifier *address,
            const struct rule *rule)
{
	struct numbered own = split(pool, address->value, rule->base), found = { 0 };

	EACH (other, &node->identifiers) {
		if (other->kind != TALOS_ADDRESS)
			continue;

		struct numbered each = split(pool, other->value, rule->base);

		if (str_eq(each.stem, own.stem) && (!found.stem || str_eq(other->place, address->place)))
			found = each;
	}
	return found;
}

/* One block shows a pattern only if both of its numbers are the same. Several must all show one offset. */
static const char *
by_rule(const struct substitutes *substitutes, const struct talos_identifier *address,
        const struct rule *rule)
{
	const struct talos_setup *setup = substitutes->setup;
	struct pool *pool = setup->context->pool;
	struct numbered own = split(pool, address->value, rule->base);
	long old = index_of(pool, rule, substitutes->model->hostname, substitutes->old_address);
	long new = index_of(pool, rule, setup->machine->target.name, setup->machine->target.address);
	long offset = own.number - old;
	bool confirmed = !offset;

	if (own.number < 0 || old < 0 || new < 0 || new + offset < 0)
		return NULL;
	EACH (node, &setup->files->nodes) {
		struct numbered other = counterpart(pool, node, address, rule);
		long index = index_of(pool, rule, node->hostname, node->ips.len ? *node->ips.at : NULL);

		if (node == substitutes->model || !other.stem || index < 0 ||
		    (rule->by_name && node->control_plane != substitutes->model->control_plane))
			continue;
		if (other.number - index != offset)
			return NULL;
		confirmed = true;
	}
	return confirmed ? ip_canonical(pool, pool_printf(pool,
	                                                  rule->base == 16 && strchr(own.stem, ':') ? "%s%lx"
	                                                                                            : "%s%ld",
	                                                  own.stem, new + offset))
	                 : NULL;
}

const struct talos_node *
numbering_holder(const struct talos_setup *setup, const char *address)
{
	EACH (node, &setup->files->nodes) {
		if (node != setup->block &&
		    (talos_node_has_address(node, address) || ip_equals(address, node->vip) ||
		     ip_equals(address, node->gateway)))
			return node;
	}
	return NULL;
}

/* A subnet's first and last addresses are no host's, and a DHCP server may hand out those of its range. */
static bool
is_free(const struct talos_setup *setup, const char *next, const struct talos_identifier *old)
{
	struct pool *pool = setup->context->pool;
	const char *subnet = pool_printf(pool, "%s%s", old->value, old->length);
	struct numbered own = split(pool, next, 16);
	bool alone = !*old->length || str_eq(old->length, strchr(next, ':') ? "/128" : "/32");

	EACH (range, &setup->context->window->talos.dhcp) {
		if (ip_in_range(next, *range))
			return false;
	}
	if (numbering_holder(setup, next) || ip_equals(next, setup->machine->target.address))
		return false;
	return alone || (ip_in_range(pool_printf(pool, strchr(next, ':') ? "%s%lx" : "%s%ld", own.stem,
	                                         own.number + 1),
	                             subnet) &&
	                 ip_in_range(pool_printf(pool, strchr(next, ':') ? "%s%lx" : "%s%ld", own.stem,
	                                         own.number - 1),
	                             subnet));
}

const char *
numbering_next(const struct substitutes *substitutes, const struct talos_identifier *address)
{
	for (size_t i = 0; i < COUNT(rules); i++) {
		const char *next = by_rule(substitutes, address, &rules[i]);

		if (next)
			return is_free(substitutes->setup, next, address) ? next : NULL;
	}
	return NULL;
}
