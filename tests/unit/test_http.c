#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <unistd.h>

#include "net/http_route.h"
#include "tests/unit/loopback.h"

static struct loopback server;
static struct http *http;
static int requests;
static char last_request[1024];

struct result {
	int calls;
	long status;
	bool sent, cancelled, untrusted;
	char error[256], body[64], flavour[16];
	struct http_call *call;
};

static void
handle(struct peer *peer, const char *request)
{
	requests++;
	str_set(last_request, "%s", request);
	if (strstr(request, " /drop "))
		peer_close(peer);
	else if (strstr(request, " /stream "))
		peer_write(peer, "HTTP/1.1 200 OK\r\n\r\nfirst");
	else if (strstr(request, " /missing "))
		peer_reply(peer, "404 Not Found", "no");
	else if (!strstr(request, " /hang "))
		peer_reply(peer, "200 OK\r\nX-Flavour:  mint ", "hello");
}

static void
on_done(void *arg, const struct http_reply *reply)
{
	struct result *result = arg;

	*result = (struct result){ result->calls + 1, reply->status, reply->sent, reply->cancelled,
		                   reply->untrusted };
	str_set(result->error, "%s", str_or(reply->error, ""));
	str_set(result->body, "%s", buf_text(&reply->body));
	str_set(result->flavour, "%s", str_or(pairs_get(&reply->headers, "x-flavour"), ""));
}

static void
start(struct result *result, const char *path, struct http_request request)
{
	char url[128];

	str_set(url, "%s%s", server.url, path);
	request.url = request.url ? request.url : url;
	request.done = on_done;
	request.arg = result;
	*result = (struct result){ 0 };
	result->call = http_start(http, &request);
	assert_int_equal(result->calls, 0);
}

static struct result
fetch(const char *path, struct http_request request)
{
	struct result result;

	start(&result, path, request);
	RUN_UNTIL(result.calls);
	return result;
}

static int
set_up(void **state)
{
	requests = 0;
	loopback_start(&server, handle);
	http = http_new(uv_default_loop());
	return 0;
}

static int
tear_down(void **state)
{
	if (http)
		http_close(http);
	loopback_stop(&server);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	return uv_loop_close(uv_default_loop());
}

static void
carries_a_request_and_its_reply(void **state)
{
	const char *header = "X-Mine: 1";
	struct result result = fetch(
		"/", (struct http_request){ "PUT", .headers = { &header, 1 }, .body = "abc", .body_len = 3 });

	assert_string_equal(result.error, "");
	assert_int_equal(result.status, 200);
	assert_string_equal(result.body, "hello");
	assert_string_equal(result.flavour, "mint");
	assert_true(str_starts(last_request, "PUT / ") && strstr(last_request, "X-Mine: 1\r\n"));
	assert_true(str_ends(last_request, "\r\n\r\nabc"));
}

static void
never_resends_a_change(void **state)
{
	fetch("/", (struct http_request){ 0 });

	struct result result = fetch("/drop", (struct http_request){ "POST", .once = true });

	assert_true(*result.error && result.sent);
	assert_int_equal(requests, 2);

	/* The hazard is real: without `once`, it arrives twice. */
	fetch("/", (struct http_request){ 0 });
	fetch("/drop", (struct http_request){ "POST" });
	assert_int_equal(requests, 5);
}

static void
knows_what_was_never_sent(void **state)
{
	const char *header = "X-Mine: 1\r\nX-Other: 2";
	struct loopback closed;

	loopback_start(&closed, handle);
	loopback_stop(&closed);

	const struct http_request cases[] = { { .url = closed.url },
		                              { .url = "not a URL" },
		                              { .headers = { &header, 1 } } };

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct result result = fetch("/", cases[i]);

		assert_true(*result.error && !result.sent);
	}
	assert_int_equal(requests, 0);
}

static void
times_out(void **state)
{
	struct result result = fetch("/hang", (struct http_request){ .timeout_ms = 100 });

	assert_true(*result.error && !result.cancelled && !result.status);
}

static bool
cancel_from_within(void *arg, const char *bytes, size_t len)
{
	http_cancel(((struct result *)arg)->call);
	return true;
}

static void
streams_only_success(void **state)
{
	struct result result;

	start(&result, "/stream", (struct http_request){ .chunk = cancel_from_within });
	RUN_UNTIL(result.calls);
	assert_true(result.cancelled && result.status == 200 && !*result.body);
	assert_string_equal(fetch("/missing", (struct http_request){ .chunk = cancel_from_within }).body,
	                    "no");
}

static void
reset_and_close_end_each_call_once(void **state)
{
	struct result hung, later;

	start(&hung, "/hang", (struct http_request){ 0 });
	RUN_UNTIL(requests);
	http_reset(http, "silent");
	assert_int_equal(fetch("/", (struct http_request){ 0 }).status, 200);
	assert_string_equal(hung.error, "silent");
	start(&later, "/hang", (struct http_request){ 0 });
	http_close(http);
	http = NULL;
	RUN_UNTIL(later.calls);
	assert_true(later.cancelled && !later.sent && hung.calls == 1);
}

static void
sends_nothing_to_an_untrusted_server(void **state)
{
	struct identity right = identity_make("api.test"), wrong = identity_make("api.test");
	const struct {
		struct http_tls tls;
		bool trusted;
	} cases[] = {
		{ { .ca_pem = right.certificate_pem, .server_name = "api.test" }, true },
		{ { .ca_pem = right.certificate_pem, .server_name = "other.test" }, false },
		{ { .ca_pem = right.certificate_pem }, false },
		{ { .ca_pem = wrong.certificate_pem, .server_name = "api.test" }, false },
		{ { .server_name = "api.test" }, false },
		{ { .thumbprint = right.thumbprint }, true },
		{ { .thumbprint = wrong.thumbprint }, false },
		{ { .thumbprint = "" }, false },
		{ { .insecure = true }, true },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct tls_server secure;

		tls_server_start(&secure, &right);

		struct result result =
			fetch("", (struct http_request){ .url = secure.url, .tls = cases[i].tls });

		http_reset(http, "");
		uv_run(uv_default_loop(), UV_RUN_NOWAIT);
		tls_server_join(&secure);
		assert_int_equal(result.status, cases[i].trusted ? 204 : 0);
		assert_int_equal(result.sent, cases[i].trusted);
		assert_int_equal(result.untrusted, !cases[i].trusted);
		assert_int_equal(strstr(secure.request, "Host: 127.0.0.1:") != NULL, cases[i].trusted);
	}
}

static void
uses_a_proxy_where_told(void **state)
{
	fetch("", (struct http_request){ .url = "http://far.test/x", .proxy = server.url });
	assert_true(str_starts(last_request, "GET http://far.test/x "));
	assert_true(http_host_listed("a.corp.test", "other, .corp.test"));
	assert_true(http_host_listed("corp.test", "*.corp.test"));
	assert_false(http_host_listed("notcorp.test", "corp.test"));
	assert_true(http_host_listed("192.0.2.77", "192.0.2.64/27"));
	assert_false(http_host_listed("192.0.2.97", "192.0.2.64/27,2.97,::/0"));
	assert_true(http_host_listed("2001:db8::1", "2001:db8::/32"));
	assert_false(http_host_listed("corp.test", NULL));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(carries_a_request_and_its_reply),
		TEST(never_resends_a_change),
		TEST(knows_what_was_never_sent),
		TEST(times_out),
		TEST(streams_only_success),
		TEST(reset_and_close_end_each_call_once),
		TEST(sends_nothing_to_an_untrusted_server),
		TEST(uses_a_proxy_where_told),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
