/* The few things that must be checked in a machine config, in v1alpha1 and in the documents beside it. */
#include "base/encoding.h"
#include "base/str.h"
#include "base/text.h"
#include "config/talos/talconfig.h"

static void
hide_secrets(const struct yaml *node)
{
	const char *key = str_or(node->key, "");

	if (node->text &&
	    (str_eq(key, "key") || str_ends(key, "Key") || strcasestr(key, "token") ||
	     strcasestr(key, "secret") || strcasestr(key, "pass")) &&
	    strlen(node->text) >= 12 && !strchr(node->text, ' ') && !strstr(node->text, ".io/"))
		text_hide(node->text);
	EACH (item, &node->items)
		hide_secrets(item);
}

static const char *
tag_of(struct pool *pool, const char *image)
{
	const char *name = pool_strn(pool, str_or(image, ""), strcspn(str_or(image, ""), "@"));
	const char *colon = strrchr(name, ':');

	return colon && !strchr(colon, '/') ? colon + 1 : NULL;
}

static void
read_v1alpha1(struct talconfig_rendered *out, const struct yaml *document)
{
	struct pool *pool = document->file->pool;
	const struct yaml *machine = yaml_get(document, "machine"), *install = yaml_get(machine, "install");
	const struct yaml *network = yaml_get(machine, "network");
	const char *image = yaml_get_text(install, "image");
	struct talos_node *node = &out->node;

	out->cluster = yaml_get_text(yaml_get(document, "cluster"), "clusterName");
	out->ca_pem = encoding_unbase64(pool, str_or(yaml_get_text(yaml_get(machine, "ca"), "crt"), ""));
	node->hostname = str_or(yaml_get_text(network, "hostname"), node->hostname);
	node->control_plane = str_eq(yaml_get_text(machine, "type"), "controlplane");
	node->schematic = talconfig_schematic(pool, image);
	node->version = tag_of(pool, image);
	node->kubernetes = tag_of(pool, yaml_get_text(yaml_get(machine, "kubelet"), "image"));
	talconfig_read_network(node, yaml_get(network, "interfaces"));
	talconfig_read_disk(node, yaml_get(install, "disk"), yaml_get(install, "diskSelector"));
}

/* A link is selected by an expression, such as glob("02:00:5e:*", mac(link.permanent_addr)). */
static void
read_alias(struct talos_node *node, const struct yaml *document)
{
	struct pool *pool = document->file->pool;
	char *rest = pool_str(pool, yaml_get_text(yaml_get(document, "selector"), "match"));

	if (!rest || !strstr(rest, "mac(") || strpbrk(rest, "!|"))
		return;
	for (char *word; (word = strsep(&rest, "\"'"));) {
		if (strlen(word) > 2 && word[2] == ':' && !word[strspn(word, "0123456789abcdefABCDEF:*")])
			names_add(pool, &node->macs, word);
	}
}

static int
read_document(struct talconfig_rendered *out, const struct yaml *document, struct err *err)
{
	const char *kind = yaml_get_text(document, "kind");
	const char *type = yaml_get_text(yaml_get(document, "machine"), "type");
	struct talos_node *node = &out->node;

	hide_secrets(document);
	/* The type init would bootstrap a second etcd. */
	if (type && !str_eq(type, "controlplane") && !str_eq(type, "worker"))
		return err_set(err, "%s: the machine's type must be controlplane or worker",
		               document->file->name);
	if (type)
		read_v1alpha1(out, document);
	else if (str_eq(kind, "HostnameConfig"))
		node->hostname = str_or(yaml_get_text(document, "hostname"), node->hostname);
	else if (str_eq(kind, "LinkAliasConfig"))
		read_alias(node, document);
	else if (str_eq(kind, "Layer2VIPConfig"))
		node->vip = yaml_get_text(document, "name");
	else if (str_starts(kind, "DHCPv"))
		node->dhcp = true;
	else if (kind && yaml_get(document, "addresses"))
		talconfig_read_network(node, document);
	return 0;
}

int
talconfig_read_rendered(struct talconfig_rendered *out, struct pool *pool, const char *path, const char *text,
                        struct err *err)
{
	*out = (struct talconfig_rendered){ 0 };
	while (*text) {
		const char *next = strstr(text, "\n---");
		size_t len = next ? (size_t)(next + 1 - text) : strlen(text);
		const struct yaml *document = yaml_parse(pool, path, text, len, YAML_LENIENT, err);

		if (!document)
			return err_set(err, "%s is not valid YAML", path);
		if (read_document(out, document, err) < 0)
			return -1;
		text += len;
	}
	return str_empty(out->ca_pem) ? err_set(err, "%s is not a Talos machine config", path) : 0;
}
