#include "engine/self.h"

#include <libgen.h>
#include <pwd.h>
#include <unistd.h>
#include <uv.h>

#include "base/file.h"
#include "base/str.h"
#include "core/spec/process_id.h"

const char *
self_operator(struct pool *pool)
{
	const struct passwd *user = getpwuid(getuid());
	const char *name = str_or(getuid() ? NULL : getenv("SUDO_USER"), user ? user->pw_name : "unknown");
	char host[64] = "";

	gethostname(host, sizeof(host) - 1);
	return pool_printf(pool, "%s@%s", name, host);
}

const char *
self_random(struct pool *pool)
{
	uint64_t random = 0;

	uv_random(NULL, NULL, &random, sizeof(random), 0, NULL);
	return pool_printf(pool, "%016llx", (unsigned long long)random);
}

const char *
self_process_id(struct pool *pool, const char *journal)
{
	char host[256] = "", *directory = realpath(dirname(pool_str(pool, journal)), NULL);
	struct buf machine = { 0 };

	gethostname(host, sizeof(host) - 1);
	file_read("/etc/machine-id", 256, &machine, &(struct err){ 0 });

	uint64_t copy = str_hash(str_hash(str_hash(0, host), buf_text(&machine)), str_or(directory, journal));

	free(directory);
	buf_fini(&machine);
	return process_id_write(pool,
	                        (struct process_id){ pool_printf(pool, "%016llx", (unsigned long long)copy),
	                                             self_random(pool) });
}
