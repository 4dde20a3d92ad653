#include "cli/lookup.h"

#include "base/str.h"
#include "base/units.h"
#include "engine/clusters.h"
#include "engine/feeds.h"
#include "engine/journal.h"
#include "engine/paths.h"
#include "engine/self.h"
#include "platform/kube/login.h"

enum {
	/* Short, since a rescue must not wait for a dead API; longer where only its answer finds a journal.
	 */
	IDENTITY_MS = SECONDS(3),
	SEARCH_MS = SECONDS(10),
	NODES_MS = SECONDS(20),
};

static int64_t
now_ms(void *engine)
{
	uv_timeval64_t now;

	uv_gettimeofday(&now);
	return SECONDS(now.tv_sec) + now.tv_usec / 1000;
}

static void
on_notice(void *engine, const char *text)
{
}

static void
on_late(uv_timer_t *timer)
{
	uv_stop(timer->loop);
}

int
lookup_source(struct cli *cli, enum source source, int64_t patience_ms, struct store *store, struct err *err)
{
	uv_loop_t loop;
	uv_timer_t timer;
	struct store live = { 0 };
	struct platform_env env = {
		.loop = &loop,
		.store = &live,
		.window = &cli->window,
		.kubeconfig = &cli->kubeconfig,
		.now_ms = now_ms,
		.notice = on_notice,
	};
	struct subscription list[] = { { .source = SOURCE_API, .subject = "" },
		                       { .source = source, .subject = "" } };
	int failed = 0;

	uv_loop_init(&loop);
	uv_timer_init(&loop, &timer);
	uv_timer_start(&timer, on_late, (uint64_t)patience_ms, 0);

	struct feeds *feeds = feeds_open(&env);
	struct feed *feed = store_open(&live, source, NULL);

	feeds_sync(feeds, &(struct subscriptions){ .list = { list, COUNT(list) } }, true);
	while (feed->state == FEED_LOADING && uv_is_active((uv_handle_t *)&timer))
		uv_run(&loop, UV_RUN_ONCE);
	if (feed->state == FEED_LIVE)
		store_move(store, feed);
	else
		failed = err_set(err, "%s", str_or(feed->error, "no answer"));
	feeds_close(feeds);
	uv_close((uv_handle_t *)&timer, NULL);
	uv_run(&loop, UV_RUN_DEFAULT);
	uv_loop_close(&loop);
	store_fini(&live);
	return failed;
}

static const char *
ask_uid(struct cli *cli, int64_t patience_ms)
{
	struct store store = { 0 };

	lookup_source(cli, SOURCE_API, patience_ms, &store, &(struct err){ 0 });

	const struct api *api = feed_one(store_feed(&store, SOURCE_API, NULL));
	const char *uid = api ? pool_str(&cli->pool, api->cluster_uid) : NULL;

	store_fini(&store);
	return uid;
}

const char *
lookup_directory(struct cli *cli, enum lookup_need need, struct err *err)
{
	const char *name = cli->window.name;
	struct cluster_query query = {
		.root = paths_root(&cli->pool, cli->flags.state_dir, err),
		.kubeconfig = &cli->kubeconfig,
		/* A staging's journal lies beside its window's. */
		.window = cli->window.staging
		                  ? pool_strn(&cli->pool, name, (size_t)(strrchr(name, '.') - name))
		                  : name,
	};

	if (!query.root)
		return NULL;

	struct cluster_match guess = clusters_find(&cli->pool, &query);

	if (need >= LOOKUP_TO_WATCH || (!guess.certain && (guess.name_in_use || need == LOOKUP_TO_POST)))
		query.uid = ask_uid(cli, !guess.found && guess.name_in_use && need != LOOKUP_TO_READ
		                                 ? SEARCH_MS
		                                 : IDENTITY_MS);

	struct cluster_match match = query.uid ? clusters_find(&cli->pool, &query) : guess;
	bool writes = need == LOOKUP_TO_POST || need == LOOKUP_TO_DRIVE;

	if (match.found ? query.uid != NULL : query.uid || writes)
		clusters_remember(&query, match.directory);
	return match.directory;
}

int
lookup_journal(struct cli *cli, const char *path, const struct store *store, struct core **core,
               struct err *err)
{
	struct core_options options = { .read_only = "it only reads",
		                        .process = self_process_id(&cli->pool, path) };
	struct journal journal;

	*core = core_new(&cli->window, store, &options);
	journal_init(&journal, path);

	int status = journal_replay(&journal, *core, err);

	journal_fini(&journal);
	return status;
}

int
lookup_nodes(struct cli *cli, struct store *store, struct err *err)
{
	if (kubeconfig_load(&cli->kubeconfig, cli->flags.kubeconfig, cli->flags.context, err))
		return LOOKUP_NO_CLUSTER;
	if (kube_login(&cli->kubeconfig, err))
		return LOOKUP_UNREAD;
	if (!lookup_source(cli, SOURCE_NODES, NODES_MS, store, err))
		return 0;
	err_prepend(err, "cannot list the nodes of %s", cli->kubeconfig.context);
	return LOOKUP_UNREAD;
}
