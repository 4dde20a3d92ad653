#include "platform/power/redfish/schema.h"

#include "base/str.h"
#include "base/url.h"
#include "platform/json.h"

#define SERIAL "serial:"

const char *
schema_origin(struct pool *pool, const char *url)
{
	const char *host = url_skip_scheme(url);

	return pool_printf(pool, "%s%.*s", host == url ? "https://" : "",
	                   (int)(host - url) + (int)strcspn(host, "/?#"), url);
}

const char *
schema_path(const char *link)
{
	if (str_starts(link, "https://") || str_starts(link, "http://"))
		link = strchr(strstr(link, "//") + 2, '/');
	return str_starts(link, "/") ? link : NULL;
}

const char *
schema_link(const json_t *object)
{
	return schema_path(json_text_at(object, "@odata.id"));
}

/* Some BMCs end their paths with a slash, and some people do. */
static bool
path_names(const char *path, const char *id)
{
	size_t path_len = strlen(path) - str_ends(path, "/"), len = strlen(id) - str_ends(id, "/");

	if (len > path_len || strncmp(path + path_len - len, id, len) != 0)
		return false;
	return len == path_len || path[path_len - len - 1] == '/';
}

const char *
schema_choose_system(const json_t *page, const char *id, struct err *err)
{
	const json_t *members = json_object_get(page, "Members"), *member;
	bool alone = json_array_size(members) == 1 && !json_object_get(page, "Members@odata.nextLink");
	size_t i;

	if (!json_array_size(members))
		err_format(err, "the BMC lists no system");
	else if (id)
		err_format(err, "the BMC has no system %s, but", id);
	else
		err_format(err, "the BMC has several systems, so give 'bmc.system':");
	json_array_foreach (members, i, member) {
		const char *path = schema_link(member);

		if (path && (id ? path_names(path, id) : alone))
			return path;
		str_append(err->text, " %s", str_or(path, "?"));
	}
	return NULL;
}

/* Boards leave the factory with these, and so they tell no two machines apart. */
static const char *
identifier(const json_t *system, const char *key)
{
	static const char *const placeholders[] = {
		"03000200-0400-0500-0006-000700080009",
		"00020003-0004-0005-0006-000700080009",
		"0123456789",
		"Default string",
		"N/A",
		"Not Specified",
		"System Serial Number",
		"To Be Filled By O.E.M.",
	};
	const char *text = str_or(json_text_at(system, key), "");

	for (size_t i = 0; i < COUNT(placeholders); i++) {
		if (str_eq_nocase(text, placeholders[i]))
			return NULL;
	}
	return text[strspn(text, "0fF-. ")] ? text : NULL;
}

struct power *
schema_power(const json_t *system)
{
	struct power *power = fact_new(struct power);
	struct pool *pool = &power->fact.pool;
	const char *serial = identifier(system, "SerialNumber");

	power->state = pool_str(pool, json_text_at(system, "PowerState"));
	if (str_eq(power->state, "On") || str_eq(power->state, "Off"))
		power->on = str_eq(power->state, "On") ? ANSWER_YES : ANSWER_NO;
	power->uuid = power->bios_uuid = pool_str(pool, identifier(system, "UUID"));
	if (!power->uuid && serial)
		power->uuid = pool_printf(pool, SERIAL "%s", serial);
	return power;
}

enum answer
schema_has_pin(const json_t *system, const char *pin)
{
	bool by_serial = str_starts(pin, SERIAL);
	const char *own = identifier(system, by_serial ? "SerialNumber" : "UUID");

	if (!own)
		return ANSWER_UNKNOWN;
	return str_eq_nocase(own, by_serial ? pin + strlen(SERIAL) : pin) ? ANSWER_YES : ANSWER_NO;
}

const json_t *
schema_reset_action(const json_t *system)
{
	return json_object_get(json_object_get(system, "Actions"), "#ComputerSystem.Reset");
}

const char *
schema_reset_type(enum effect_kind kind, const json_t *action, const json_t *info)
{
	/* The button only asks the operating system, so it cannot stand in for cutting the power. */
	static const char *const preferred[EFFECT_COUNT][4] = {
		[EFFECT_POWER_ON] = { "On", "ForceOn", REDFISH_BUTTON },
		[EFFECT_SHUTDOWN] = { "GracefulShutdown", REDFISH_BUTTON },
		[EFFECT_POWER_OFF] = { "ForceOff" },
	};
	const json_t *allowed = json_object_get(action, "ResetType@Redfish.AllowableValues"), *item;
	size_t i;

	json_array_foreach (json_object_get(info, "Parameters"), i, item) {
		if (!allowed && str_eq(json_text_at(item, "Name"), "ResetType"))
			allowed = json_object_get(item, "AllowableValues");
	}
	if (!json_array_size(allowed))
		return preferred[kind][0];
	for (const char *const *type = preferred[kind]; *type; type++) {
		json_array_foreach (allowed, i, item) {
			if (str_eq(json_string_value(item), *type))
				return *type;
		}
	}
	return NULL;
}

bool
schema_complaint(long status, const json_t *body, struct err *err)
{
	const json_t *error = json_object_get(body, "error");
	const json_t *infos = json_object_get(error, "@Message.ExtendedInfo");
	const json_t *info = json_is_array(infos) ? json_array_get(infos, 0) : infos;
	const char *id = str_or(json_text_at(info, "MessageId"), json_text_at(error, "code"));
	const char *message = info ? json_text_at(info, "Message") : json_text_at(error, "message");

	err_format(err, "HTTP %ld", status);
	if (id)
		str_append(err->text, " %s", id);
	if (message)
		str_append(err->text, ": %s", message);
	return status == 409 || status == 429 || status == 503 || str_ends(id, "SYS518") ||
	       str_ends(id, "InvalidOperationForSystemState");
}
