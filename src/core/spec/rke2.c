#include "core/spec/rke2.h"

#include "base/str.h"

bool
same_setting(const char *a, const char *b)
{
	size_t len = strcspn(a, "+[");

	return len == strcspn(b, "+[") && strncmp(a, b, len) == 0;
}

bool
join_states(const struct pairs *settings, const char *key)
{
	EACH (setting, settings) {
		if (same_setting(setting->key, key))
			return true;
	}
	return false;
}

static bool
replaces(const struct pairs *settings, const char *key)
{
	EACH (setting, settings) {
		if (same_setting(setting->key, key) && !strchr(setting->key, '+'))
			return true;
	}
	return false;
}

struct pairs
join_stated(struct pool *pool, const struct window *window, const struct machine_spec *spec)
{
	struct pairs own = spec ? spec->config : (struct pairs){ 0 }, settings = { 0 };

	/* The window's come first, so that the machine's "key+" adds to them. */
	EACH (setting, &window->rke2.config) {
		if (!replaces(&own, setting->key))
			pairs_add(pool, &settings, setting->key, setting->value);
	}
	EACH (setting, &own)
		pairs_add(pool, &settings, setting->key, setting->value);
	if (!join_states(&settings, "server"))
		pairs_add(pool, &settings, "server", window->rke2.server);
	return settings;
}
