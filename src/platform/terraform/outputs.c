/* Outputs have no schema, so a machine is any object that has an address or a VM's path, by a usual name. */
#include "platform/terraform/outputs.h"

#include "base/ip.h"

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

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

static bool
add_machine(struct terraform_outputs *outputs, struct pool *pool, const char *key, json_t *object)
{
	const char *vm = text_of(pool, object, KEYS("vm", "vm_path", "inventory_path", "path"));
	const char *ip =
		ip_canonical(pool, json_string_value(member(object, KEYS("ip", "ip_address", "ipv4_address",
	                                                                 "default_ip_address", "address"))));
	const char *name = text_of(pool, object, KEYS("node_name", "hostname", "name", "vm_name"));

	vm = vm && strstr(vm, "/vm/") ? vm : NULL;
	name = str_or(name, str_or(key, vm ? basename(vm) : NULL));
	if (!name || (!vm && !ip))
		return false;
	/* A Node's name is in lower case, whatever its host's is. */
	*list_add(pool, &outputs->machines) = (struct listed_machine){
		.machine = { .name = str_lower(pool_str(pool, name)),
		             .ip = ip,
		             .vm = vm,
		             .roles = roles_of(text_of(pool, object, KEYS("role", "roles", "intended_role"))),
		             .os = text_of(pool, object, KEYS("os")),
		             .version = text_of(pool, object, KEYS("rke2_version")),
		             .host_key = text_of(pool, object, KEYS("host_key")) },
		.replaces = str_lower(text_of(pool, object, KEYS("replaces", "old_node"))),
		.replaces_vm = text_of(pool, object, KEYS("replaces_vm", "old_vm")),
		.notes = text_of(pool, object, KEYS("notes", "note", "maintenance_notes")),
	};
	return true;
}

static void
search(struct terraform_outputs *outputs, struct pool *pool, json_t *document)
{
	struct pending {
		const char *key;
		json_t *value;
	};
	LIST(struct pending) queue = { 0 };

	*list_add(pool, &queue) = (struct pending){ NULL, document };
	for (size_t at = 0; at < queue.len; at++) {
		struct pending pending = queue.at[at];
		json_t *sensitive = json_object_get(pending.value, "sensitive"), *value;
		const char *key;
		size_t i;

		if (json_is_true(sensitive)) {
			names_add(pool, &outputs->skipped, str_or(pending.key, "-"));
		} else if (sensitive && (value = json_object_get(pending.value, "value"))) {
			*list_add(pool, &queue) = (struct pending){ NULL, value };
			if (str_eq(pending.key, "rke2_server"))
				outputs->server = pool_str(pool, json_string_value(value));
		} else if (!add_machine(outputs, pool, pending.key, pending.value)) {
			json_object_foreach (pending.value, key, value)
				*list_add(pool, &queue) = (struct pending){ key, value };
			json_array_foreach (pending.value, i, value)
				*list_add(pool, &queue) = (struct pending){ NULL, value };
		}
	}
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
	return err_set(err, "no output describes a machine, as an object with 'ip' or 'vm'%s",
	               outputs->skipped.len ? "; sensitive outputs are not read" : "");
}
