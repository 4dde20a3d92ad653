/* The names and addresses with which a planned VM would boot. */

#include "base/ip.h"
#include "config/encoding.h"
#include "config/yaml.h"
#include "platform/terraform/change.h"

static void
add_name(struct pool *pool, struct drift_birth *birth, const char *name)
{
	if (!str_empty(name))
		names_add(pool, &birth->names, name);
}

static void
add_address(struct pool *pool, struct drift_birth *birth, const char *text)
{
	const char *address = ip_canonical(pool, text);

	if (address)
		names_add(pool, &birth->addresses, address);
}

/* cloud-init's network configuration, of either version. Resolvers have an "address" too. */
static void
scan_network(struct pool *pool, struct drift_birth *birth, const struct yaml *node, bool wanted)
{
	if (str_eq(node->key, "nameservers") || str_eq(yaml_get_text(node, "type"), "nameserver"))
		return;
	wanted = wanted || str_eq(node->key, "address") || str_eq(node->key, "addresses");
	if (wanted)
		add_address(pool, birth, str_or(node->text, node->key));
	EACH (item, &node->items)
		scan_network(pool, birth, item, wanted);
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
read_guestinfo(struct pool *pool, struct drift_birth *birth, json_t *extra)
{
	struct pool scratch = { 0 };
	const struct yaml *meta = decode(&scratch, terraform_text(extra, "guestinfo.metadata"),
	                                 terraform_text(extra, "guestinfo.metadata.encoding"));
	const struct yaml *user = decode(&scratch, terraform_text(extra, "guestinfo.userdata"),
	                                 terraform_text(extra, "guestinfo.userdata.encoding"));
	const struct yaml *network = yaml_get(meta, "network");

	add_name(pool, birth, yaml_get_text(meta, "local-hostname"));
	add_name(pool, birth, yaml_get_text(meta, "hostname"));
	add_name(pool, birth, yaml_get_text(user, "hostname"));
	if (network && network->text)
		network = decode(&scratch, network->text, yaml_get_text(meta, "network.encoding"));
	if (network)
		scan_network(pool, birth, network, false);
	pool_fini(&scratch);
}

static json_t *
block(json_t *object, const char *key)
{
	return json_array_get(json_object_get(object, key), 0);
}

void
vm_create(struct change *change)
{
	struct pool *pool = change->pool;
	struct drift_birth *birth = list_add(pool, &change->drift->births);
	json_t *vm = change->delta.after, *customize = block(block(vm, "clone"), "customize"), *nic;
	size_t i;

	birth->address = change->address;
	birth->machine = change->machine;
	add_name(pool, birth, terraform_text(vm, "name"));
	add_name(pool, birth, terraform_text(block(customize, "linux_options"), "host_name"));
	add_name(pool, birth, terraform_text(block(customize, "windows_options"), "computer_name"));
	add_name(pool, birth, terraform_text(json_object_get(block(vm, "vapp"), "properties"), "hostname"));
	json_array_foreach (json_object_get(customize, "network_interface"), i, nic) {
		add_address(pool, birth, terraform_text(nic, "ipv4_address"));
		add_address(pool, birth, terraform_text(nic, "ipv6_address"));
	}
	read_guestinfo(pool, birth, json_object_get(vm, "extra_config"));
}
