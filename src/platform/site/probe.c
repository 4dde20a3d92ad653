/* The window's probes. Each request has a connection of its own, as a new client's would. */
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "base/url.h"
#include "net/dial.h"
#include "net/http.h"
#include "platform/poller.h"

enum {
	EVERY_MS = SECONDS(1),
	REST_MS = 100,
	BODY_MOST = 1 << 20,
};

struct probes {
	struct pollers pollers;
	struct http *http;
	struct pool pool;
	struct pairs authorities; /* path -> PEM */
};

struct sample {
	struct poller *poller;
	const struct window_probe *probe;
	int64_t began_ms;
	struct dial *dial;
	struct http_call *call;
	struct buf body;
};

/* `fault` is NULL if it answered as it should. */
static void
conclude(struct sample *sample, const char *fault)
{
	struct poller *poller = sample->poller;
	const struct platform_env *env = poller->env;
	const struct samples *before = feed_one(store_feed(env->store, SOURCE_PROBE, sample->probe->name));
	struct samples *samples = fact_new(struct samples);
	const char *history = before ? before->history : "";

	samples->latency_ms = env->now_ms(env->engine) - sample->began_ms;
	samples->down_ms = !fault ? 0 : before && before->down_ms ? before->down_ms : sample->began_ms;
	samples->fault = text_cleaned(&samples->fact.pool, str_or(fault, before ? before->fault : ""));
	samples->history =
		pool_printf(&samples->fact.pool, "%s%c", history + (strlen(history) >= SAMPLES_KEPT),
	                    fault ? SAMPLE_FAILED : SAMPLE_ANSWERED);
	poller->rest_ms = MAX(EVERY_MS - samples->latency_ms, REST_MS);
	poller_put_take(poller, samples);
	buf_fini(&sample->body);
	free(sample);
}

static void
on_dialled(void *sample, int fd)
{
	if (fd >= 0)
		close(fd);
	conclude(sample, fd >= 0 ? NULL : uv_strerror(fd));
}

static bool
on_body(void *arg, const char *bytes, size_t len)
{
	struct sample *sample = arg;

	if (sample->probe->contains && sample->body.len < BODY_MOST)
		buf_add(&sample->body, bytes, len);
	return true;
}

static void
on_reply(void *arg, const struct http_reply *reply)
{
	struct sample *sample = arg;
	const struct window_probe *probe = sample->probe;
	const struct buf *body = reply->body.len ? &reply->body : &sample->body;
	char fault[200] = "";

	if (reply->error)
		str_set(fault, "%s", reply->error);
	else if (probe->status ? reply->status != probe->status : reply->status >= 400)
		str_set(fault, "HTTP %ld", reply->status);
	else if (probe->contains &&
	         !memmem(buf_text(body), body->len, probe->contains, strlen(probe->contains)))
		str_set(fault, "the reply lacks '%s'", probe->contains);
	conclude(sample, str_or(fault, NULL));
}

static int
read_authority(struct probes *probes, const char *path, struct err *err)
{
	struct buf pem = { 0 };
	int status = !path || pairs_get(&probes->authorities, path)
	                     ? 0
	                     : file_read(path, FILE_SMALL_BYTES, &pem, err);

	if (!status && pem.len)
		pairs_add(&probes->pool, &probes->authorities, path, pem.at);
	buf_fini(&pem);
	return status;
}

static void
fetch(struct probes *probes, struct sample *sample, const char *host)
{
	const struct window_probe *probe = sample->probe;
	struct pool pool = { 0 };
	const char *url = probe->url;

	/* On one node, the request still carries the service's own name. */
	if (probe->node)
		url = pool_printf(&pool, "%s://%s%s", probe->scheme, url_bracket(&pool, host), probe->rest);

	struct http_request request = {
		.url = url,
		.proxy = probe->node ? "" : NULL,
		.tls = { .ca_pem = probe->ca_file ? pairs_get(&probes->authorities, probe->ca_file) : NULL,
		         .server_name = probe->node ? probe->host : NULL,
		         .insecure = probe->insecure,
		         .names_host = true },
		.timeout_ms = probe->timeout_ms,
		.alone = true,
		.chunk = on_body,
		.done = on_reply,
		.arg = sample,
	};

	sample->call = http_start(probes->http, &request);
	pool_fini(&pool);
}

static void
read_probe(struct poller *poller)
{
	struct probes *probes = poller->platform;
	const struct platform_env *env = probes->pollers.env;
	const struct window_probe *probe = env->window->probes.at;
	struct err err;

	while (!str_eq(probe->name, poller->subscription.subject))
		probe++;
	if (read_authority(probes, probe->ca_file, &err)) {
		poller_fail(poller, FEED_FAILED, "%s", err.text);
		return;
	}

	struct sample *sample = xcalloc(1, sizeof(*sample));
	const char *host = str_or(poller->subscription.target.address, probe->host);

	*sample = (struct sample){ poller, probe, env->now_ms(env->engine) };
	poller->reading = sample;
	if (str_eq(probe->scheme, "tcp"))
		sample->dial = dial_start(env->loop, host, probe->port, (uint64_t)probe->timeout_ms,
		                          on_dialled, sample);
	else
		fetch(probes, sample, host);
}

static void
abort_probe(struct poller *poller)
{
	struct sample *sample = poller->reading;

	if (sample->call) {
		http_cancel(sample->call);
		return;
	}
	dial_cancel(sample->dial);
	conclude(sample, NULL);
}

static struct source_reader *
probes_subscribe(void *self, const struct subscription *subscription, struct feed *feed)
{
	static const struct poller_kind kind = { .read = read_probe, .abort = abort_probe };

	return subscription->source == SOURCE_PROBE ? poller_start(self, &kind, subscription, feed) : NULL;
}

static void
probes_fini(void *self)
{
	struct probes *probes = self;

	pool_fini(&probes->pool);
}

static void *
probes_open(const struct platform_env *env)
{
	struct probes *probes = pollers_new(env, sizeof(*probes), probes_fini);

	probes->http = http_new(env->loop);
	return probes;
}

static void
probes_close(void *self)
{
	struct probes *probes = self;

	pollers_close(&probes->pollers);
	http_close(probes->http);
}

const struct platform platform_probes = {
	.open = probes_open,
	.subscribe = probes_subscribe,
	.close = probes_close,
};
