/*
 * Outputs have no schema, so a machine is any object that has an address or a VM's path, by a usual name, or
 * any entry of a map from names to addresses.
 */
#include "platform/terraform/outputs.h"

#include "base/ip.h"
#include "core/facts/identifiers.h"

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Each row gives one of a machine's addresses: that of the first key that it has. */
static const char *const address_keys[][7] = {
	{ "ip", "ip_address", "ipv4_address", "default_ip_address", "address", "ipv4" },
	{ "private_ip", "private_ip_address", "private_ipv4", "private_ipv4_address", "internal_ip" },
	{ "public_ip", "public_ip_address", "public_ipv4", "public_ipv4_address", "external_ip" },
	{ "ipv6", "ipv6_address" },
};

struct pending {
	const char *output, *key; /* The value is in this output, under this key. Either may be NULL. */
	json_t *value;
};

static json_t *
member(json_t *object, const char *const *keys)
{
	for (; *keys; keys++) {
		json_t *value = json_object_get(object, *keys);

		if (json_string_length(value) || json_array_size(value))
			return value;
	}
	return NULL;
}

/* A list of texts is joined. */
static char *
text_of(struct pool *pool, json_t *object, const char *const *keys)
{
	json_t *value = member(object, keys), *item;
	char *text = pool_str(pool, json_string_value(value));
	size_t i;

	json_array_foreach (value, i, item) {
		if (json_is_string(item))
			text = pool_printf(pool, "%s%s%s", str_or(text, ""), text ? ", " : "",
			                   json_string_value(item));
	}
	return text;
}

/* Any other word, such as the name of a pool, leaves the roles to the old node. */
static unsigned
roles_of(char *text)
{
	static const struct {
		const char *word;
		unsigned roles;
	} words[] = {
		{ "server", ROLE_SERVER },
		{ "master", ROLE_SERVER },
		{ "etcd", ROLE_ETCD },
		{ "control-plane", ROLE_CONTROL_PLANE },
		{ "control_plane", ROLE_CONTROL_PLANE },
		{ "controlplane", ROLE_CONTROL_PLANE },
		{ "worker", ROLE_WORKER },
		{ "agent", ROLE_WORKER },
	};
	unsigned roles = 0;

	for (const char *word; (word = strsep(&text, ",+ "));) {
		for (size_t i = 0; i < COUNT(words); i++)
			roles |= str_eq_nocase(word, words[i].word) ? words[i].roles : 0;
	}
	return roles & ROLE_SERVER ? roles & ROLE_SERVER : roles;
}

static void
add_address(struct pool *pool, struct listed_machine *listed, json_t *text)
{
	const char *address = ip_canonical(pool, json_string_value(text));

	names_add_once(pool, &listed->addresses, address);
	listed->machine.ip = str_or(listed->machine.ip, address);
}

static bool
add_machine(struct terraform_outputs *outputs, struct pool *pool, const char *key, json_t *object)
{
	const char *vm = text_of(pool, object, KEYS("vm", "vm_path", "inventory_path", "path"));
	const char *name = text_of(pool, object, KEYS("node_name", "hostname", "name", "vm_name"));
	struct listed_machine found = { 0 };

	for (size_t i = 0; i < COUNT(address_keys); i++)
		add_address(pool, &found, member(object, address_keys[i]));
	vm = vm && strstr(vm, "/vm/") ? vm : NULL;
	name = str_or(name, str_or(key, vm ? basename(vm) : NULL));
	if (!name || (!vm && !found.machine.ip))
		return false;
	/* A Node's name is in lower case, whatever its host's is. */
	*list_add(pool, &outputs->machines) = (struct listed_machine){
		.machine = { .name = str_lower(pool_str(pool, name)),
		             .ip = found.machine.ip,
		             .vm = vm,
		             .roles = roles_of(text_of(pool, object, KEYS("role", "roles", "intended_role"))),
		             .os = text_of(pool, object, KEYS("os")),
		             .version = text_of(pool, object, KEYS("rke2_version")),
		             .host_key = text_of(pool, object, KEYS("host_key")) },
		.replaces = str_lower(text_of(pool, object, KEYS("replaces", "old_node"))),
		.replaces_vm = text_of(pool, object, KEYS("replaces_vm", "old_vm")),
		.notes = text_of(pool, object, KEYS("notes", "note", "maintenance_notes")),
		.addresses = found.addresses,
	};
	return true;
}

static bool
is_address_map(struct pool *pool, json_t *object)
{
	const char *key;
	json_t *value;
	bool found = false;

	for (size_t i = 0; i < COUNT(address_keys); i++) {
		if (member(object, address_keys[i]))
			return false;
	}
	/* A VM that is off has null or "" for its address. */
	json_object_foreach (object, key, value) {
		bool is_address = ip_canonical(pool, json_string_value(value));

		if (!is_address && !json_is_null(value) && !str_eq(json_string_value(value), ""))
			return false;
		found |= is_address;
	}
	return found;
}

/* An object knows more of a machine than a map does, and two maps may each give one of its addresses. */
static void
add_address_map(struct terraform_outputs *outputs, struct pool *pool, struct pending map)
{
	const char *label = pool_printf(pool, "%s %s", str_or(map.output, ""), str_or(map.key, "")), *key;
	bool of_workers = strcasestr(label, "worker") || strcasestr(label, "agent");
	json_t *value;

	json_object_foreach (map.value, key, value) {
		/* Such a key names one of a machine's addresses, and the map is that machine's. */
		bool is_kind = str_ends(key, "_ip") || str_eq(key, "private") || str_eq(key, "public");
		const char *name = is_kind ? str_or(map.key, key) : key;
		struct listed_machine *listed = NULL;

		EACH (known, &outputs->machines) {
			if (!listed && host_names_match(known->machine.name, name))
				listed = known;
		}
		if (!listed) {
			listed = list_add(pool, &outputs->machines);
			*listed = (struct listed_machine){ .machine.name = str_lower(pool_str(pool, name)),
				                           .unclassed = true };
		}
		listed->unclassed &= !of_workers;
		add_address(pool, listed, value);
	}
}

static void
search(struct terraform_outputs *outputs, struct pool *pool, json_t *document)
{
	LIST(struct pending) queue = { 0 }, maps = { 0 };

	*list_add(pool, &queue) = (struct pending){ .value = document };
	for (size_t at = 0; at < queue.len; at++) {
		struct pending pending = queue.at[at];
		json_t *sensitive = json_object_get(pending.value, "sensitive"), *value;
		const char *key;
		size_t i;

		if (json_is_true(sensitive)) {
			names_add(pool, &outputs->skipped, str_or(pending.key, "-"));
		} else if (sensitive && (value = json_object_get(pending.value, "value"))) {
			*list_add(pool, &queue) = (struct pending){ pending.key, NULL, value };
			if (str_eq(pending.key, "rke2_server"))
				outputs->server = pool_str(pool, json_string_value(value));
		} else if (is_address_map(pool, pending.value)) {
			*list_add(pool, &maps) = pending;
		} else if (!add_machine(outputs, pool, pending.key, pending.value)) {
			json_object_foreach (pending.value, key, value)
				*list_add(pool, &queue) = (struct pending){ pending.output, key, value };
			json_array_foreach (pending.value, i, value)
				*list_add(pool, &queue) = (struct pending){ pending.output, NULL, value };
		}
	}
	EACH (map, &maps)
		add_address_map(outputs, pool, *map);
}

int
outputs_read(struct terraform_outputs *outputs, struct pool *pool, json_t *document, struct err *err)
{
	/* These mark what is sensitive in other ways, which the search would not honour. */
	if (json_object_get(document, "format_version") || json_object_get(document, "lineage"))
		return err_set(err, "this is a plan or state, not outputs; run: " OUTPUTS_REMEDY);
	search(outputs, pool, document);
	if (outputs->machines.len)
		return 0;
	return err_set(err,
	               "no output describes a machine, as an object with 'ip' or 'vm' or in a map of names "
	               "to addresses%s",
	               outputs->skipped.len ? "; sensitive outputs are not read" : "");
}
