/* The Kubernetes platform against replies that a real server gives only rarely. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <unistd.h>

#include "config/kubeconfig.h"
#include "platform/platform.h"
#include "tests/unit/loopback.h"

#define THINGS "/apis/x.test/v1/things"
#define THING(name, version) "{\"metadata\": {\"name\": \"" name "\", \"resourceVersion\": \"" version "\"}}"
#define PAGE(items, more)                                                                                    \
	"{\"metadata\": {\"resourceVersion\": \"5\", \"continue\": \"" more "\"}, \"items\": [" items "]}"
#define EVENT(type, object) "{\"type\": \"" type "\", \"object\": " object "}\n"
#define DENIAL "{\"message\": \"admission webhook \\\"x\\\" denied the request: later\"}"
#define CAUSE(reason)                                                                                        \
	"{\"details\": {\"causes\": [{\"reason\": \"" reason "\", \"message\": \"budget db\"}]}}"
#define LEASE(holder, notes)                                                                                 \
	"{\"metadata\": {\"resourceVersion\": \"1\", \"annotations\": {" notes "}},"                         \
	" \"spec\": {\"holderIdentity\": \"" holder "\", \"leaseDurationSeconds\": 15}}"
#define UNANSWERED "" /* With this status, the connection stays open and silent. */
#define EXPECT(...) expect((const struct exchange[]){ __VA_ARGS__, { 0 } })

/* Without a status, `body` begins a stream that stays open; without either, the connection is cut. */
struct exchange {
	const char *asked, *status, *body;
};

static struct loopback server;
static struct store store;
static struct window window;
static struct kubeconfig config;
static void *kube;
static struct source_reader *subscriptions[SOURCE_COUNT];
static const struct exchange *script;
static const char *cluster_uid, *readiness;
static struct peer *stream;
static int64_t skipped_ms;
static enum outcome outcome;
static char outcome_text[256];

static void
handle(struct peer *peer, const char *request)
{
	char body[128];

	if (str_starts(request, "GET /api/v1/namespaces/kube-system ")) {
		str_set(body, "{\"metadata\": {\"uid\": \"%s\"}}", cluster_uid);
		peer_reply(peer, "200 OK", body);
	} else if (str_starts(request, "GET /readyz ") || str_starts(request, "GET /version ")) {
		peer_reply(peer, *readiness ? "500 Error" : "200 OK", readiness);
	} else if (!script->asked || !strstr(request, script->asked)) {
		fail_msg("expected %s, not %s", str_or(script->asked, "nothing"), request);
	} else if (script->status) {
		if (*script->status)
			peer_reply(peer, script->status, script->body);
		script++;
	} else if (script->body) {
		peer_write(stream = peer, "HTTP/1.1 200 OK\r\n\r\n");
		peer_write(peer, script++->body);
	} else {
		peer_close(peer);
		script++;
	}
}

static void
expect(const struct exchange *exchanges)
{
	static const struct exchange silence;

	script = exchanges;
	RUN_UNTIL(!script->asked);
	script = &silence;
}

static int64_t
now_ms(void *engine)
{
	return (int64_t)(uv_hrtime() / 1000000) + skipped_ms;
}

static void
on_outcome(void *engine, uint64_t id, enum outcome result, const char *text)
{
	assert_int_equal(outcome, OUTCOME_PENDING);
	outcome = result;
	str_set(outcome_text, "%s", text);
}

static const struct feed *
watch_source(enum source source, const char *subject, struct pairs values)
{
	struct subscription subscription = { source, subject, .values = values, .since_ms = now_ms(NULL) };
	struct feed *feed = store_open(&store, source, subject);

	if (subscriptions[source])
		subscriptions[source]->update(subscriptions[source], &subscription);
	else
		subscriptions[source] = platform_kube.subscribe(kube, &subscription, feed);
	return feed;
}

static int
set_up(void **state)
{
	static struct platform_env env = { NULL,    &store,           &window,
		                           &config, .now_ms = now_ms, .outcome = on_outcome };

	loopback_start(&server, handle);
	config.server = server.url;
	env.loop = uv_default_loop();
	cluster_uid = "ours";
	readiness = "";
	kube = platform_kube.open(&env);

	const struct feed *api = watch_source(SOURCE_API, NULL, (struct pairs){ 0 });

	RUN_UNTIL(api->state == FEED_LIVE);
	return 0;
}

static int
tear_down(void **state)
{
	for (size_t i = 0; i < SOURCE_COUNT; i++) {
		if (subscriptions[i])
			subscriptions[i]->cancel(subscriptions[i]);
		subscriptions[i] = NULL;
	}
	platform_kube.close(kube);
	loopback_stop(&server);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	store_fini(&store);
	return uv_loop_close(uv_default_loop());
}

static void
pages_resumes_and_relists(void **state)
{
	const struct feed *feed = watch_source(SOURCE_RESOURCES, THINGS, (struct pairs){ 0 });

	EXPECT({ "?limit=", "200 OK", PAGE(THING("a", "1"), "x+y") }, { "continue=x%2By", "429 Wait", "" });
	assert_true(feed->state == FEED_LOADING && !feed_all(feed).len);
	EXPECT({ "continue=x%2By", "200 OK", PAGE(THING("b", "2"), "") },
	       { "resourceVersion=5 ", NULL,
	         EVENT("ADDED", THING("c", "6")) EVENT("BOOKMARK", THING("", "7")) });
	RUN_UNTIL(feed_all(feed).len == 3 && feed->state == FEED_LIVE);

	const void *unchanged = feed_get(feed, "b");

	peer_close(stream);
	EXPECT({ "resourceVersion=7 ", NULL, EVENT("ERROR", "{\"code\": 410}") },
	       { "?limit=", "200 OK", PAGE(THING("b", "2") "," THING("d", "8"), "") },
	       { "watch=1", NULL, "" });
	assert_true(feed_all(feed).len == 2 && feed_get(feed, "d") && feed_get(feed, "b") == unchanged);
	peer_write(stream, EVENT("DELETED", THING("b", "9")));
	RUN_UNTIL(!feed_get(feed, "b"));
}

static void
a_source_fails_alone_and_recovers(void **state)
{
	const struct feed *feed = watch_source(SOURCE_RESOURCES, THINGS, (struct pairs){ 0 });

	EXPECT({ "?limit=", "403 Forbidden",
	         "{\"message\": \"things is forbidden: User \\\"ann\\\" cannot list\"}" });
	RUN_UNTIL(feed->state == FEED_FAILED);
	assert_string_equal(feed->error, "forbidden: user \"ann\" cannot list");
	assert_true(feed->forbidden);
	assert_int_equal(store_feed(&store, SOURCE_API, NULL)->state, FEED_LIVE);
	EXPECT({ "?limit=", "404 Not Found", "404 page not found" });
	RUN_UNTIL(feed->state == FEED_ABSENT);
	skipped_ms += 60000;
	EXPECT({ "?limit=", "200 OK", PAGE("", "") }, { "watch=1", NULL, "" });
	RUN_UNTIL(feed->state == FEED_LIVE);
}

static void
starts_a_watch_again_when_its_headers_are_late(void **state)
{
	const struct feed *feed = watch_source(SOURCE_RESOURCES, THINGS, (struct pairs){ 0 });
	const struct exchange late = { "resourceVersion=5 ", UNANSWERED };

	EXPECT({ "?limit=", "200 OK", PAGE(THING("a", "1"), "") }, late, late);
	assert_int_equal(feed->state, FEED_LIVE);
	EXPECT(late, late, late);
	assert_int_equal(feed->state, FEED_FAILED);
	assert_non_null(strstr(feed->error, "a proxy may be buffering"));
	skipped_ms += 4000;
	EXPECT({ "resourceVersion=5 ", NULL, EVENT("ADDED", THING("b", "6")) });
	RUN_UNTIL(feed->state == FEED_LIVE);
	assert_int_equal(feed_all(feed).len, 2);
}

static void
evict(void)
{
	outcome = OUTCOME_PENDING;
	assert_true(platform_kube.send(
		kube, &(struct effect){ .kind = EFFECT_EVICT, .object = "shop/db-0", .uid = "u" }));
	assert_int_equal(outcome, OUTCOME_PENDING);
}

static void
each_reply_to_an_eviction_has_its_outcome(void **state)
{
	static const struct {
		const char *status, *body;
		enum outcome outcome;
	} cases[] = {
		{ "201 Created", "{}", OUTCOME_DONE },
		{ "404 Not Found", "{\"reason\": \"NotFound\"}", OUTCOME_DONE },
		{ "404 Not Found", "a proxy's page", OUTCOME_NOT_NOW },
		{ "409 Conflict", "{}", OUTCOME_NOT_NOW },
		{ "429 Wait\r\nRetry-After: 1", "{}", OUTCOME_NOT_NOW },
		{ "403 Forbidden", CAUSE("NamespaceTerminating"), OUTCOME_NOT_NOW },
		{ "403 Forbidden", "{}", OUTCOME_FAILED },
		{ "500 Error", "{\"message\": \"has more than one PodDisruptionBudget\"}", OUTCOME_FAILED },
		{ "403 Forbidden", DENIAL, OUTCOME_HELD },
		{ "429 Wait", DENIAL, OUTCOME_HELD },
		{ "500 Error", DENIAL, OUTCOME_HELD },
		{ "504 Timeout", "", OUTCOME_UNKNOWN },
		{ NULL, NULL, OUTCOME_UNKNOWN },
		{ "429 Wait", CAUSE("DisruptionBudget"), OUTCOME_HELD },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		evict();
		EXPECT({ "\"preconditions\":{\"uid\":\"u\"}", cases[i].status, cases[i].body });
		RUN_UNTIL(outcome);
		assert_int_equal(outcome, cases[i].outcome);
	}
	assert_string_equal(outcome_text, "budget db");
}

static void
changes_nothing_in_another_cluster(void **state)
{
	cluster_uid = "theirs";

	const struct feed *feed = watch_source(SOURCE_API, NULL, (struct pairs){ 0 });

	RUN_UNTIL(feed->state == FEED_IMPOSTOR);
	evict();
	RUN_UNTIL(outcome);
	assert_int_equal(outcome, OUTCOME_NOT_NOW);
	cluster_uid = "ours";
	readiness = "[+]ping ok\n[-]etcd failed: reason withheld\n[-]shutdown failed\n";
	RUN_UNTIL(feed->state == FEED_LIVE);
	assert_false(((const struct api *)feed_one(feed))->ready);
	assert_string_equal(((const struct api *)feed_one(feed))->failing, "etcd, shutdown");
}

static const struct lease *
lease(void)
{
	return feed_one(store_feed(&store, SOURCE_LEASE, NULL));
}

static void
takes_a_lapsed_lease_unless_it_names_a_replacement(void **state)
{
	struct pair values[] = { { "holder", "us" }, { "operator", "ann" } };

	watch_source(SOURCE_LEASE, NULL, (struct pairs){ values, 2 });
	EXPECT({ "GET ", "200 OK", LEASE("them", "") });
	RUN_UNTIL(lease());
	assert_true(!lease()->lapsed && !lease()->held_until_ms);
	skipped_ms += 15000;
	EXPECT({ "GET ", "200 OK", LEASE("them", "\"pitwall/replacement\": \"worker-1\"") });
	RUN_UNTIL(lease()->lapsed);
	skipped_ms += 2000;
	EXPECT({ "GET ", "200 OK", LEASE("them", "") }, { "\"resourceVersion\":\"1\"", "409 Conflict", "{}" },
	       { "GET ", "200 OK", LEASE("them", "") },
	       { "\"holderIdentity\":\"us\"", "200 OK", LEASE("us", "") });
	RUN_UNTIL(lease()->held_until_ms);
	assert_true(lease()->held_until_ms < now_ms(NULL) + 15000);
	values[1] = (struct pair){ "release", "" };
	watch_source(SOURCE_LEASE, NULL, (struct pairs){ values, 2 });
	EXPECT({ "GET ", "200 OK", LEASE("us", "") }, { "PUT ", "200 OK", LEASE("", "") });
	RUN_UNTIL(!lease()->holder);
	assert_int_equal(lease()->held_until_ms, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(pages_resumes_and_relists),
		TEST(a_source_fails_alone_and_recovers),
		TEST(starts_a_watch_again_when_its_headers_are_late),
		TEST(each_reply_to_an_eviction_has_its_outcome),
		TEST(changes_nothing_in_another_cluster),
		TEST(takes_a_lapsed_lease_unless_it_names_a_replacement),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
