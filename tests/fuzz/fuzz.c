#include "tests/fuzz/fuzz.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static char directory[] = "/tmp/pitwall-fuzz.XXXXXX";
static struct pool seed_pool;
static LIST(struct fuzz_input) seeds;
static struct err refusal;

void
fuzz_die(const char *why)
{
	fprintf(stderr, "fuzz: %s\n", why);
	abort();
}

bool
fuzz_refuse(const char *why)
{
	err_format(&refusal, "%s", why);
	return false;
}

const char *
fuzz_refusal(void)
{
	return refusal.text;
}

static int
remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

static void
clean_up(void)
{
	nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	pool_fini(&seed_pool);
}

void
fuzz_prepare(const char *from)
{
	for (const struct fuzz_target *target = fuzz_targets; target->name; target++) {
		struct buf seed = { 0 };
		struct err err;

		if (file_read(pool_printf(&seed_pool, "%s/%s", from, target->name), 1 << 20, &seed, &err))
			fuzz_die(err.text);
		*list_add(&seed_pool, &seeds) =
			(struct fuzz_input){ NULL, pool_strn(&seed_pool, seed.at, seed.len), seed.len };
		buf_fini(&seed);
	}
	if (!mkdtemp(directory) || chdir(directory) || setenv("HOME", directory, 1) ||
	    setenv("TMPDIR", directory, 1) || setenv("FUZZ_SECRET", "sample-secret", 1) ||
	    unsetenv("XDG_CONFIG_HOME") || atexit(clean_up))
		fuzz_die("cannot make a directory");
}

struct fuzz_input
fuzz_seed(const char *name)
{
	size_t index = 0;

	while (!str_eq(fuzz_targets[index].name, name))
		index++;
	return seeds.at[index];
}

bool
fuzz_run(const struct fuzz_target *target, const void *bytes, size_t len)
{
	struct pool pool = { 0 };
	/* Not in the pool, where a read past its end would go unnoticed. */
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
