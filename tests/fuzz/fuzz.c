#include "tests/fuzz/fuzz.h"

#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "tests/unit/scratch.h"

static char directory[] = "/tmp/pitwall-fuzz.XXXXXX";
static struct pool seed_pool;
struct fuzz_targets fuzz_targets;
const char *fuzz_sources;
struct err fuzz_err;

void
fuzz_die(const char *why)
{
	fprintf(stderr, "fuzz: %s\n", why);
	abort();
}

static void
clean_up(void)
{
	remove_tree(directory);
	pool_fini(&seed_pool);
}

void
fuzz_add(struct fuzz_target target)
{
	char *name = pool_str(&seed_pool, target.name);

	for (char *at = name; (at = strchr(at, '_'));)
		*at = '-';
	target.name = name;
	*list_add(&seed_pool, &fuzz_targets) = target;
}

struct fuzz_input
fuzz_read(const char *path)
{
	struct buf text = { 0 };

	if (file_read_bytes(path, 1 << 20, &text, &fuzz_err))
		fuzz_die(fuzz_err.text);

	struct fuzz_input input = { NULL, pool_strn(&seed_pool, text.at, text.len), text.len };

	buf_fini(&text);
	return input;
}

void
fuzz_prepare(void)
{
	char *program = realpath("/proc/self/exe", NULL);

	fuzz_sources = pool_printf(&seed_pool, "%s/pitwall-data/tests/fuzz", dirname(program));
	free(program);
	EACH (target, &fuzz_targets)
		target->seed = fuzz_read(pool_printf(&seed_pool, "%s/seeds/%s", fuzz_sources, target->name));
	if (!mkdtemp(directory) || chdir(directory) || setenv("HOME", directory, 1) ||
	    setenv("TMPDIR", directory, 1) || setenv("FUZZ_SECRET", "sample-secret", 1) ||
	    unsetenv("XDG_CONFIG_HOME") || atexit(clean_up))
		fuzz_die("cannot make a directory");
}

const struct fuzz_target *
fuzz_find(const char *name)
{
	EACH (target, &fuzz_targets) {
		if (str_eq(target->name, name))
			return target;
	}
	fuzz_die(pool_printf(&seed_pool, "there is no target '%s'", name));
}

struct fuzz_input
fuzz_seed(const char *name)
{
	return fuzz_find(name)->seed;
}

bool
fuzz_run(const struct fuzz_target *target, const void *bytes, size_t len)
{
	struct pool pool = { 0 };
	/* The copy is not in the pool, where a read past its end would go unnoticed. */
	char *copy = memcpy(xcalloc(len + 1, 1), bytes, len);
	bool accepted = target->run((struct fuzz_input){ &pool, copy, len });

	free(copy);
	pool_fini(&pool);
	return accepted;
}

const char *
fuzz_file(const char *name, struct fuzz_input input)
{
	/* Some file systems wait for the disk when a file is truncated. */
	unlink(name);

	FILE *file = fopen(name, "w");

	if (!file || fwrite(input.bytes, 1, input.len, file) != input.len || fclose(file))
		fuzz_die("cannot write a file");
	return name;
}

void
fuzz_expect_clean(const char *text)
{
	for (const char *at = text; at && *at;) {
		uint32_t code;
		size_t len = text_decode(at, &code);

		if (!len || code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x202e)
			fuzz_die(pool_printf(&seed_pool, "unclean byte %#x after '%.*s'", (unsigned char)*at,
			                     (int)(at - text), text));
		at += len;
	}
}
