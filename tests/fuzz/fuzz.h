/* Parsers, as functions of bytes. The sanitizers are the judge. */
#pragma once

#include "base/str.h"

struct store;
struct uv_loop_s;
struct subscriptions;
struct window;

#define FUZZ_NOW_MS INT64_C(1800000000000)

struct fuzz_input {
	struct pool *pool; /* ends with the round */
	const char *bytes; /* with a NUL after them */
	size_t len;
};

struct fuzz_target {
	const char *name; /* and that of its file in seeds/ */
	/* Whether the input was accepted. */
	bool (*run)(struct fuzz_input input);
	bool slow; /* it gets a third of the rounds */
};

/* The last has no name. */
extern const struct fuzz_target fuzz_targets[];

/* Reads the seeds, and moves to an empty directory that is removed at exit. */
void fuzz_prepare(const char *from);
struct fuzz_input fuzz_seed(const char *name);
bool fuzz_run(const struct fuzz_target *target, const void *bytes, size_t len);
/* Writes a file in that directory, and gives its name. */
const char *fuzz_file(const char *name, struct fuzz_input input);
/* False, and keeps the reason for when a seed is refused. */
bool fuzz_refuse(const char *why);
const char *fuzz_refusal(void);
_Noreturn void fuzz_die(const char *why);
/* Aborts unless the text is fit for a terminal. */
void fuzz_expect_clean(const char *text);

/* replies.c. What each accepts goes on to the gates and the views, beside the seeds of the others. */
bool fuzz_cluster(struct fuzz_input input);
bool fuzz_host(struct fuzz_input input);
bool fuzz_etcd(struct fuzz_input input);
bool fuzz_soap(struct fuzz_input input);
bool fuzz_journal(struct fuzz_input input);
/* The same for facts from elsewhere: `ask` may serve any of the core's wants, and the seeds serve the rest.
 */
void fuzz_judge(struct pool *pool, const struct window *window, struct store *store,
                void (*ask)(void *arg, const struct subscriptions *subscriptions), void *arg);

/* wire.c. The replies that follow come from these two scripts. */
void wire_play(struct fuzz_input first, struct fuzz_input second);
/* Runs the loop, and answers each request, until nothing more is about to happen. */
void wire_settle(struct uv_loop_s *loop);

/* clients.c. Each takes such a script, but for the last two. */
bool fuzz_kube(struct fuzz_input input);
bool fuzz_exec_plugin(struct fuzz_input input);
bool fuzz_talos(struct fuzz_input input);
bool fuzz_grpc(struct fuzz_input input);
bool fuzz_ssh(struct fuzz_input input);
bool fuzz_rancher(struct fuzz_input input);
bool fuzz_netbox(struct fuzz_input input);
bool fuzz_vcenter(struct fuzz_input input);
bool fuzz_bmc(struct fuzz_input input);
bool fuzz_site(struct fuzz_input input);
bool fuzz_api_servers(struct fuzz_input input);
bool fuzz_agent(struct fuzz_input input);

bool fuzz_typing(struct fuzz_input input);
