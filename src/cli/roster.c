#include "cli/roster.h"

#include "base/str.h"
#include "base/units.h"
#include "engine/feeds.h"
#include "platform/kube/login.h"

enum {
	PATIENCE_MS = SECONDS(20),
};

static int64_t
now_ms(void *loop)
{
	uv_timeval64_t now;

	uv_gettimeofday(&now);
	return SECONDS(now.tv_sec) + now.tv_usec / 1000;
}

static void
on_notice(void *loop, const char *text)
{
}

static void
on_late(uv_timer_t *timer)
{
	uv_stop(timer->loop);
}

int
roster_take(struct cli *cli, struct store *store, struct err *err)
{
	if (kubeconfig_load(&cli->kubeconfig, cli->flags.kubeconfig, cli->flags.context, err))
		return ROSTER_NO_CLUSTER;
	if (kube_login(&cli->kubeconfig, err))
		return ROSTER_UNREAD;

	struct store live = { 0 };
	struct platform_env env = {
		.loop = &cli->loop,
		.store = &live,
		.window = &cli->window,
		.kubeconfig = &cli->kubeconfig,
		.now_ms = now_ms,
		.notice = on_notice,
	};
	struct want list[] = { { .source = SOURCE_API, .subject = "" },
		               { .source = SOURCE_NODES, .subject = "" } };
	uv_timer_t timer;
	int failed = 0;

	uv_loop_init(&cli->loop);
	uv_timer_init(&cli->loop, &timer);
	uv_timer_start(&timer, on_late, PATIENCE_MS, 0);

	struct feeds *feeds = feeds_open(&env);
	struct feed *nodes = store_open(&live, SOURCE_NODES, NULL);

	feeds_sync(feeds, &(struct wants){ .list = { list, COUNT(list) } }, true);
	while (nodes->state == FEED_LOADING && uv_is_active((uv_handle_t *)&timer))
		uv_run(&cli->loop, UV_RUN_ONCE);
	if (nodes->state == FEED_LIVE)
		store_move(store, nodes);
	else
		failed = err_set(err, "cannot list the nodes of %s: %s", cli->kubeconfig.context,
		                 str_or(nodes->error, "no answer"));
	feeds_close(feeds);
	uv_close((uv_handle_t *)&timer, NULL);
	uv_run(&cli->loop, UV_RUN_DEFAULT);
	uv_loop_close(&cli->loop);
	store_fini(&live);
	return failed ? ROSTER_UNREAD : 0;
}
