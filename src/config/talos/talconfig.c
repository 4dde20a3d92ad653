#include "config/talos/talconfig.h"

#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "config/values.h"
#include "core/facts/identifiers.h"

#define NAME_LETTERS VALUE_UPPER "abcdefghijklmnopqrstuvwxyz0123456789_"

static const char *
read_text(struct pool *pool, const char *path, struct err *err)
{
	struct buf bytes = { 0 };
	const char *text =
		file_read(path, YAML_MAX_BYTES, &bytes, err) ? NULL : pool_str(pool, buf_text(&bytes));

	buf_fini(&bytes);
	return text;
}

/* A default, as in ${name:-word}, serves an unset or empty variable. */
static const char *
value_of(struct pool *pool, const struct pairs *variables, const char *expression)
{
	size_t len = strspn(expression, NAME_LETTERS);
	const char *name = pool_strn(pool, expression, len), *rest = expression + len;
	const char *value = str_or(pairs_get(variables, name), getenv(name));

	rest += *rest == ':';
	if (!*rest)
		return str_or(value, NULL);
	return *rest == '-' || *rest == '=' ? str_or(value, rest + 1) : NULL;
}

/* `text` starts with a dollar sign. Returns NULL where that starts no variable. */
static const char *
expression_at(struct pool *pool, const char *text, size_t *len)
{
	bool braced = text[1] == '{';
	const char *start = text + 1 + braced;
	size_t inner = braced ? strcspn(start, "}\n") : strspn(start, NAME_LETTERS);
	bool valid = inner && (!braced || start[inner] == '}');

	*len = valid ? inner + (braced ? 3 : 1) : text[1] == '$' ? 2 : 1;
	return valid ? pool_strn(pool, start, inner) : NULL;
}

const char *
talconfig_variable(const struct talconfig *config, const char *text, size_t *len)
{
	const char *expression = expression_at(config->pool, text, len);
	const char *value = expression ? value_of(config->pool, &config->variables, expression) : "$";

	return value && !strpbrk(value, "\r\n") && !strstr(value, "$(") ? value : NULL;
}

/* Lines keep their numbers. Unless it `resolves`, each variable is only put in a form that is safe in YAML.
 */
static const char *
substitute(const struct talconfig *config, const char *text, bool resolves)
{
	struct buf out = { 0 };
	size_t len;

	for (const char *dollar; (dollar = strchr(text, '$')); text = dollar + len) {
		const char *expression = expression_at(config->pool, dollar, &len);
		const char *value = resolves ? talconfig_variable(config, dollar, &len) : NULL;

		buf_add(&out, text, (size_t)(dollar - text));
		if (value)
			buf_puts(&out, value);
		else if (expression)
			buf_printf(&out, "$(%s)", expression);
		else
			buf_add(&out, dollar, len);
	}
	buf_puts(&out, text);
	text = pool_str(config->pool, buf_text(&out));
	buf_fini(&out);
	return text;
}

const char *
talconfig_unknown(const struct talconfig *config, const char *value)
{
	for (const char *at = str_or(value, ""); (at = strstr(at, "$(")); at++) {
		const char *name = pool_strn(config->pool, at + 2, strspn(at + 2, NAME_LETTERS));

		/* A shell's $(command) is not one. */
		if (*name && (strstr(config->text, pool_printf(config->pool, "${%s", name)) ||
		              strstr(config->text, pool_printf(config->pool, "$%s", name))))
			return name;
	}
	return NULL;
}

const char *
talconfig_as_written(const struct talconfig *config, const char *value)
{
	const struct pair *longest = NULL;
	char *text = pool_str(config->pool, value), *open = text;

	for (char *close; (open = strstr(open, "$(")) && (close = strchr(open, ')'));) {
		open[1] = '{';
		*close = '}';
	}
	EACH (variable, &config->used) {
		size_t len = strlen(text);

		/* The variable may hold an address together with its length. */
		if (str_starts(variable->value, text) && variable->value[len] == '/' &&
		    !strstr(config->text, text))
			return variable->key;
		if (strstr(text, variable->value) &&
		    (!longest || strlen(variable->value) > strlen(longest->value)))
			longest = variable;
	}
	if (!longest || strstr(config->text, text))
		return text;

	const char *at = strstr(text, longest->value);

	return pool_printf(config->pool, "%.*s%s%s", (int)(at - text), text, longest->key,
	                   at + strlen(longest->value));
}

const char *
talconfig_read_file(const struct talconfig *config, const char *path)
{
	struct stat status;

	if (*path != '/')
		path = pool_printf(config->pool, "%s/%s", config->root->file->directory, path);

	const char *text = stat(path, &status) == 0 && S_ISREG(status.st_mode)
	                           ? read_text(config->pool, path, &(struct err){ 0 })
	                           : NULL;

	return text ? substitute(config, text, true) : NULL;
}

/* talhelper reads these files as dotenv: NAME: value or NAME=value, whatever their names say. */
static void
read_variable(struct talconfig *config, char *line)
{
	line += str_starts(line, "export ") ? strlen("export ") : 0;

	size_t len = strspn(line, NAME_LETTERS);
	const char *name = pool_strn(config->pool, line, len);
	char *value = str_trim(line + len);

	if (!len || (*value != ':' && *value != '='))
		return;
	value = str_trim(value + 1);

	bool quoted = *value == '"' || *value == '\'';
	char *end = quoted ? strchr(value + 1, *value) : strstr(value, " #");

	if (end)
		*end = '\0';
	pairs_set(config->pool, &config->variables, name,
	          str_starts(value, "ENC[") ? str_or(getenv(name), pool_printf(config->pool, "$(%s)", name))
	          : *value == '\''          ? value + 1
	                                    : substitute(config, str_trim(value + quoted), true));
}

static int
read_variables(struct talconfig *config, struct err *err)
{
	static const char *const files[] = { "talenv.yaml", "talenv.sops.yaml", "talenv.yml",
		                             "talenv.sops.yml" };
	const char *directory = dirname(pool_str(config->pool, config->path));

	for (size_t i = 0; i < COUNT(files); i++) {
		const char *path = pool_printf(config->pool, "%s/%s", directory, files[i]);
		char *text =
			pool_str(config->pool, access(path, F_OK) ? "" : read_text(config->pool, path, err));

		if (!text)
			return -1;
		if (strstr(text, ":" YAML_NO_BREAK))
			return err_set(err, "%s: " YAML_NO_BREAK_ADVICE, path);
		for (char *line; (line = strsep(&text, "\r\n"));)
			read_variable(config, line);
	}
	return 0;
}

bool
talconfig_is_true(const struct yaml *node)
{
	bool value = false;

	return node && yaml_bool(node, &value, &(struct err){ 0 }) == 0 && value;
}

/* Talos prefers the selector where there are both. */
static void
read_disk(struct talos_node *node, const struct yaml *device, const struct yaml *selector)
{
	for (size_t i = 0; selector && selector->kind == YAML_MAP && i < selector->items.len; i++)
		pairs_add(selector->file->pool, &node->disk, selector->items.at[i].key,
		          selector->items.at[i].text);
	if (!node->disk.len && device)
		pairs_add(device->file->pool, &node->disk, "path", str_or(device->text, NULL));
}

/* Returns the Image Factory ID in an installer's reference, or NULL. */
static const char *
schematic_in(struct pool *pool, const char *image)
{
	const char *slash = strrchr(str_or(image, ""), '/');

	return slash && strspn(slash + 1, "0123456789abcdef") == 64 ? pool_strn(pool, slash + 1, 64) : NULL;
}

const struct yaml *
talconfig_block(const struct yaml *root, size_t index)
{
	return &yaml_get(root, "nodes")->items.at[index];
}

const struct yaml *
talconfig_setting(const struct talconfig *config, size_t index, const char *key)
{
	const struct yaml *block = talconfig_block(config->root, index), *own = yaml_get(block, key);
	const char *role = talconfig_is_true(yaml_get(block, "controlPlane")) ? "controlPlane" : "worker";

	return own ? own : yaml_get(yaml_get(config->root, role), key);
}

static int
need_text(const struct yaml *block, const char *key, const char **out, struct err *err)
{
	const struct yaml *value = yaml_get(block, key);

	if (!value)
		return yaml_fail(block, err, "a node needs '%s'", key);
	if (yaml_text(value, out, err) < 0)
		return -1;

	const char *variable = strstr(*out, "$(");

	return variable ? yaml_fail(value, err, "'%s' needs the variable %.*s, which is unset or encrypted",
	                            key, (int)strcspn(variable + 2, ")"), variable + 2)
	                : 0;
}

static int
read_node(struct talconfig *config, size_t index, struct err *err)
{
	struct pool *pool = config->pool;
	const struct yaml *block = talconfig_block(config->root, index),
			  *patches = yaml_get(block, "patches");
	const struct yaml *role = yaml_get(block, "controlPlane");
	struct talos_node node = { 0 };
	const char *ips;

	if (need_text(block, "hostname", &node.hostname, err) < 0 ||
	    need_text(block, "ipAddress", &ips, err) < 0 ||
	    (role && yaml_bool(role, &node.control_plane, err) < 0))
		return -1;
	EACH (other, &config->nodes) {
		if (str_eq(other->hostname, node.hostname))
			return yaml_fail(block, err, "a second node is named %s", node.hostname);
	}
	for (char *rest = pool_str(pool, ips), *ip; (ip = strsep(&rest, ", "));) {
		if (*ip)
			names_add(pool, &node.ips, ip);
	}
	for (size_t i = 0; patches && i < patches->items.len; i++) {
		if (str_starts(patches->items.at[i].text, "@"))
			names_add(pool, &node.patches, patches->items.at[i].text + 1);
	}

	const struct yaml *image = talconfig_setting(config, index, "talosImageURL");

	node.schematic = schematic_in(pool, image ? image->text : NULL);
	talconfig_read_identity(config, index, &node);
	read_disk(&node, talconfig_setting(config, index, "installDisk"),
	          talconfig_setting(config, index, "installDiskSelector"));
	*list_add(pool, &config->nodes) = node;
	return 0;
}

static const struct yaml *
parse(const struct talconfig *config, bool resolves, struct err *err)
{
	const char *text = substitute(config, config->text, resolves);

	return yaml_parse(config->pool, config->path, text, strlen(text), YAML_LENIENT, err);
}

static const char *
known_text(const struct yaml *root, const char *key)
{
	const char *text = yaml_get_text(root, key);

	return text && !strstr(text, "$(") ? text : NULL;
}

static void
note_variables(struct talconfig *config)
{
	size_t len;

	for (const char *at = config->text; (at = strchr(at, '$')); at += len) {
		const char *value = talconfig_variable(config, at, &len);

		if (value && !str_eq(value, "$") && config->used.len < YAML_MAX_KEYS)
			pairs_set(config->pool, &config->used, pool_strn(config->pool, at, len), value);
	}
}

int
talconfig_parse(struct talconfig *config, const char *text, struct err *err)
{
	*config = (struct talconfig){ config->pool, config->path, text, config->variables };
	if (!(config->root = parse(config, true, err)) || !(config->raw = parse(config, false, err)))
		return -1;

	const struct yaml *nodes = yaml_get(config->root, "nodes"), *raw = yaml_get(config->raw, "nodes");

	if (!nodes || !raw || nodes->kind != YAML_LIST || raw->items.len != nodes->items.len)
		return yaml_fail(nodes ? nodes : config->root, err, "a talconfig needs a list of 'nodes'");
	config->cluster = known_text(config->root, "clusterName");
	config->version = known_text(config->root, "talosVersion");
	config->kubernetes = known_text(config->root, "kubernetesVersion");
	if (!config->cluster)
		return yaml_fail(config->root, err,
		                 "'clusterName' is missing, or its variable is unset or encrypted");
	note_variables(config);
	for (size_t i = 0; i < nodes->items.len; i++) {
		if (read_node(config, i, err) < 0)
			return -1;
	}
	talconfig_compare(config);
	return 0;
}

int
talconfig_load(struct talconfig *config, struct pool *pool, const char *path, struct err *err)
{
	const char *text = read_text(pool, path, err);

	*config = (struct talconfig){ .pool = pool, .path = pool_str(pool, path) };
	return !text || read_variables(config, err) < 0 ? -1 : talconfig_parse(config, text, err);
}

int
talconfig_find(const struct talconfig *config, const char *hostname)
{
	int found = -1;

	EACH (node, &config->nodes) {
		if (str_eq(node->hostname, hostname) ||
		    (found < 0 && host_names_match(node->hostname, hostname)))
			found = (int)(node - config->nodes.at);
	}
	return found;
}

const char *
talconfig_file_name(const struct talconfig *config, size_t index)
{
	const struct talos_node *node = &config->nodes.at[index];
	const struct yaml *template = talconfig_setting(config, index, "filenameTmpl");
	const char *name = str_or(template ? template->text : NULL, "{{.ClusterName}}-{{.Hostname}}.yaml");
	struct pair fields[] = {
		{ ".ClusterName", config->cluster },
		{ ".Hostname", node->hostname },
		{ ".IPAddress", yaml_get_text(talconfig_block(config->root, index), "ipAddress") },
		{ ".Role", node->control_plane ? "controlplane" : "worker" },
	};

	for (const char *open, *close; (open = strstr(name, "{{")) && (close = strstr(open, "}}"));) {
		const char *field = str_trim(pool_strn(config->pool, open + 2, (size_t)(close - open - 2)));
		const char *value = pairs_get(&(struct pairs){ fields, COUNT(fields) }, field);

		if (!value || strstr(value, "{{"))
			break;
		name = pool_printf(config->pool, "%.*s%s%s", (int)(open - name), name, value, close + 2);
	}
	return name;
}

const char *
talconfig_rendered_path(const struct talconfig *config, const char *directory, size_t index)
{
	const char *beside = pool_printf(config->pool, "%s/clusterconfig", config->root->file->directory);

	return pool_printf(config->pool, "%s/%s", str_or(directory, beside),
	                   talconfig_file_name(config, index));
}
