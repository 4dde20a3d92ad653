/* A fuzz target gives bytes to a parser, and the sanitizers report its faults. See doc/dev/fuzzing.md. */
#pragma once

#include "base/err.h"
#include "base/str.h"

struct store;
struct uv_loop_s;
struct subscriptions;
struct window;

#define FUZZ_NOW_MS INT64_C(1800000000000)

struct fuzz_input {
	struct pool *pool; /* The pool is freed when the target returns. */
	const char *bytes; /* A NUL follows the bytes. */
	size_t len;
};

struct fuzz_target {
	const char *name;
	bool (*run)(struct fuzz_input input); /* It returns whether the input was accepted. */
	bool slow;                            /* test_fuzz gives a slow target a third of the mutations. */
	struct fuzz_input seed;
};

extern struct fuzz_targets {
	struct fuzz_target *at;
	size_t len;
} fuzz_targets;
extern const char *fuzz_sources; /* This is the path of tests/fuzz. */
extern struct err fuzz_err;      /* A target leaves here why it refused an input. */

/* Begins a target's function. The target and its file in seeds/ are named `id`, with - for each _. */
#define FUZZ_TARGET(id, ...)                                                                                 \
	static bool fuzz_##id(struct fuzz_input input);                                                      \
	__attribute__((constructor)) static void add_##id(void)                                              \
	{                                                                                                    \
		fuzz_add((struct fuzz_target){ #id, fuzz_##id, __VA_ARGS__ });                               \
	}                                                                                                    \
	static bool fuzz_##id(struct fuzz_input input)
void fuzz_add(struct fuzz_target target);

/* Reads the seeds, and moves to an empty directory that is removed at exit. */
void fuzz_prepare(void);
/* These three abort if there is no such target or file. */
const struct fuzz_target *fuzz_find(const char *name);
struct fuzz_input fuzz_seed(const char *name);
struct fuzz_input fuzz_read(const char *path);
bool fuzz_run(const struct fuzz_target *target, const void *bytes, size_t len);
/* Writes a file in the current directory, and returns its name. */
const char *fuzz_file(const char *name, struct fuzz_input input);
_Noreturn void fuzz_die(const char *why);
/* Aborts unless the text is fit for a terminal. */
void fuzz_expect_clean(const char *text);

/* Runs the gates and the views. The seeds serve each subscription that `serve` does not serve. */
void fuzz_evaluate(struct pool *pool, const struct window *window, struct store *store,
                   void (*serve)(void *arg, const struct subscriptions *subscriptions), void *arg);

/* The replies that follow come from these two scripts, whose format wire.c describes. */
void wire_play(struct fuzz_input first, struct fuzz_input second);
/* Runs the loop, and answers each request, until nothing more is about to happen. */
void wire_settle(struct uv_loop_s *loop);
