/* The names and addresses with which a planned VM would boot, and who else in the plan has them. */
#include <fnmatch.h>

#include "base/encoding.h"
#include "base/ip.h"
#include "config/yaml.h"
#include "core/facts/identifiers.h"
#include "platform/json.h"
#include "platform/terraform/change.h"

/* One side of a VM's change. It borrows from the plan's document. */
struct guest {
	struct change change;
	const char *name, *folder, *domain;
	struct names hosts, addresses;
	struct names keys;       /* Two guests can collide only if they share one of these. */
	const char *action_text; /* what the plan does to it, in words */
	bool is_created;
};

/* Many machines may have "localhost", or a template that cloud-init fills in. */
static void
add_name(struct pool *pool, struct guest *guest, const char *name)
{
	if (!str_empty(name) && !strpbrk(name, "{$") && !host_names_match(name, "localhost"))
		names_add(pool, &guest->hosts, name);
}

/* Unspecified, loopback and link-local addresses are no one machine's either. */
static void
add_address(struct pool *pool, struct guest *guest, const char *text)
{
	const char *address = ip_canonical(pool, text);

	if (address && fnmatch("@(0.0.0.0|127.*|169.254.*|::|::1|fe80:*)", address, FNM_EXTMATCH) != 0)
		names_add(pool, &guest->addresses, address);
}

/* cloud-init's network configuration, of either version. Resolvers have an "address" too. */
static void
scan_network(struct pool *pool, struct guest *guest, const struct yaml *node, bool in_address)
{
	if (str_eq(node->key, "nameservers") || str_eq(yaml_get_text(node, "type"), "nameserver"))
		return;
	in_address = in_address || str_eq(node->key, "address") || str_eq(node->key, "addresses");
	if (in_address)
		add_address(pool, guest, str_or(node->text, node->key));
	EACH (item, &node->items)
		scan_network(pool, guest, item, in_address);
}

/* NULL for what is absent, compressed or no YAML. */
static const struct yaml *
decode(struct pool *scratch, const char *text, const char *encoding)
{
	size_t len = text ? strlen(text) : 0;
	struct err ignored;

	if (!len || len > YAML_MAX_BYTES)
		return NULL;
	if (str_eq(encoding, "base64") || str_eq(encoding, "b64"))
		text = encoding_unbase64(scratch, text);
	return text ? yaml_parse(scratch, "/metadata", text, strlen(text), YAML_LENIENT, &ignored) : NULL;
}

static void
read_guestinfo(struct pool *pool, struct guest *guest, json_t *extra)
{
	struct pool scratch = { 0 };
	const struct yaml *meta = decode(&scratch, json_text_at(extra, "guestinfo.metadata"),
	                                 json_text_at(extra, "guestinfo.metadata.encoding"));
	const struct yaml *user = decode(&scratch, json_text_at(extra, "guestinfo.userdata"),
	                                 json_text_at(extra, "guestinfo.userdata.encoding"));
	const struct yaml *network = yaml_get(meta, "network");

	add_name(pool, guest, yaml_get_text(meta, "local-hostname"));
	add_name(pool, guest, yaml_get_text(meta, "hostname"));
	add_name(pool, guest, yaml_get_text(user, "hostname"));
	if (network && network->text)
		network = decode(&scratch, network->text, yaml_get_text(meta, "network.encoding"));
	if (network)
		scan_network(pool, guest, network, false);
	pool_fini(&scratch);
}

static json_t *
block(json_t *object, const char *key)
{
	return json_array_get(json_object_get(object, key), 0);
}

static struct guest
guest_of(struct pool *pool, json_t *vm)
{
	json_t *customize = block(block(vm, "clone"), "customize"), *nic;
	struct guest guest = { .name = json_text_at(vm, "name"),
		               .folder = str_or(json_text_at(vm, "folder"), ""),
		               .domain = json_text_at(block(customize, "linux_options"), "domain") };
	size_t i;

	add_name(pool, &guest, json_text_at(block(customize, "linux_options"), "host_name"));
	add_name(pool, &guest, json_text_at(block(customize, "windows_options"), "computer_name"));
	add_name(pool, &guest, json_text_at(json_object_get(block(vm, "vapp"), "properties"), "hostname"));
	json_array_foreach (json_object_get(customize, "network_interface"), i, nic) {
		add_address(pool, &guest, json_text_at(nic, "ipv4_address"));
		add_address(pool, &guest, json_text_at(nic, "ipv6_address"));
	}
	read_guestinfo(pool, &guest, json_object_get(vm, "extra_config"));
	return guest;
}

void
vm_create(struct change *change)
{
	struct pool *pool = change->pool;
	struct guest guest = guest_of(pool, change->delta.after);

	if (!str_empty(guest.name))
		names_add(pool, &guest.hosts, guest.name);
	*list_add(pool, &change->drift->creations) =
		(struct drift_creation){ change->address, change->machine, guest.hosts, guest.addresses };
}

static struct guest *
add_guest(struct planned_vms *planned_vms, const struct change *change, json_t *vm, const char *action_text)
{
	struct guest *guest = list_add(&planned_vms->pool, &planned_vms->guests);

	*guest = guest_of(&planned_vms->pool, vm);
	guest->change = *change;
	guest->action_text = action_text;
	return guest;
}

void
planned_vms_add(struct planned_vms *planned_vms, const struct change *change, const char *action)
{
	bool creates = str_eq(action, "create"), replaces = str_eq(action, "replace");
	json_t *before = change->delta.before, *address;
	size_t i;

	if (json_is_object(before) && !replaces && !str_eq(action, "delete")) {
		bool forgets = creates || str_eq(action, "forget");
		struct guest *guest = add_guest(planned_vms, change, before,
		                                forgets ? "forgets but does not destroy" : "keeps");

		add_address(&planned_vms->pool, guest, json_text_at(before, "default_ip_address"));
		json_array_foreach (json_object_get(before, "guest_ip_addresses"), i, address)
			add_address(&planned_vms->pool, guest, json_string_value(address));
	}
	if (creates || replaces)
		add_guest(planned_vms, change, change->delta.after, "also creates")->is_created = creates;
	else if (str_eq(action, "update"))
		add_guest(planned_vms, change, change->delta.after, "keeps");
}

static bool
has_name(const struct guest *guest, const char *name)
{
	EACH (host, &guest->hosts) {
		if (host_names_match(*host, name))
			return true;
	}
	return !guest->hosts.len && host_names_match(guest->name, name);
}

/* A VM's name stands in for a host name that the plan does not tell. */
static bool
share_name(const struct guest *a, const struct guest *b)
{
	if (!str_empty(a->domain) && !str_empty(b->domain) && !str_eq_nocase(a->domain, b->domain))
		return false;
	EACH (host, &a->hosts) {
		if (has_name(b, *host))
			return true;
	}
	return !a->hosts.len && !str_empty(a->name) && has_name(b, a->name);
}

/* Clean if they share nothing. */
static struct drift_finding
compare(const struct guest *a, const struct guest *b)
{
	EACH (address, &a->addresses) {
		if (names_has(&b->addresses, *address))
			return (struct drift_finding){ .attribute = "address", .level = DRIFT_DO_NOT_APPLY };
	}
	if (!share_name(a, b))
		return (struct drift_finding){ .level = DRIFT_CLEAN };

	/* Two clusters, each in its folder, may well name their VMs alike. */
	bool uncertain = !a->hosts.len && !b->hosts.len && !str_eq(a->folder, b->folder);

	return (struct drift_finding){ .attribute = "name",
		                       .level = uncertain ? DRIFT_REVIEW : DRIFT_DO_NOT_APPLY };
}

/* Returns the first guest that collides with the creation as badly as any does, or NULL. */
static const struct guest *
find_colliding(const struct planned_vms *planned_vms, const struct guest *creation)
{
	enum drift_level worst = DRIFT_CLEAN;
	const struct guest *colliding = NULL;

	EACH (key, &creation->keys) {
		struct positions alike = index_find(&planned_vms->by_key, *key);

		EACH (position, &alike) {
			const struct guest *other = &planned_vms->guests.at[*position];

			if (worst == DRIFT_DO_NOT_APPLY && other >= colliding)
				break;
			if (other->is_created && other >= creation)
				continue;

			enum drift_level level = compare(creation, other).level;

			if (level > worst || (colliding && level == worst && other < colliding)) {
				worst = level;
				colliding = other;
			}
		}
	}
	return colliding;
}

/* Only the worst, or a mistake in a `count` would bring a finding for each pair. */
static void
note_collision(const struct planned_vms *planned_vms, const struct guest *creation)
{
	const struct guest *colliding = find_colliding(planned_vms, creation);

	if (!colliding)
		return;

	struct change change = creation->change;
	struct drift_finding worst = compare(creation, colliding);

	change.first = change.drift->findings.len;
	worst.kind = "collision";
	worst.key = pool_printf(change.pool, "as %s", colliding->change.address);
	worst.effect =
		pool_printf(change.pool, "creates and boots a VM with the %s of %s, which the plan %s%s",
	                    worst.attribute, colliding->change.address, colliding->action_text,
	                    worst.level == DRIFT_REVIEW ? "; it tells the host name of neither" : "");
	change_note(&change, worst);
}

static void
index_guest(struct planned_vms *planned_vms, struct guest *guest)
{
	struct pool *pool = &planned_vms->pool;

	guest->keys = names_copy(pool, &guest->addresses);
	EACH (host, &guest->hosts)
		names_add(pool, &guest->keys, host_name_short(pool, *host));
	if (!guest->hosts.len && guest->name)
		names_add(pool, &guest->keys, host_name_short(pool, guest->name));
	EACH (key, &guest->keys) {
		*key = str_lower(pool_str(pool, *key));
		index_add(pool, &planned_vms->by_key, *key, (size_t)(guest - planned_vms->guests.at));
	}
}

void
planned_vms_note_collisions(struct planned_vms *planned_vms)
{
	EACH (guest, &planned_vms->guests)
		index_guest(planned_vms, guest);
	EACH (guest, &planned_vms->guests) {
		if (guest->is_created)
			note_collision(planned_vms, guest);
	}
}
