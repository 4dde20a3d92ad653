/*
 * Stands in for the HTTP client, child processes and TCP, so that the platforms read a script's replies and
 * nothing leaves this process. The linker takes these in place of the library's.
 *
 * A script is a row of sections, and a request gets the first whose words it contains:
 *
 *   === words of the request
 *   STATUS
 *   header: value
 *
 *   body
 *
 * A child's body is its output, with its own marker for @. These headers are not the reply's:
 *
 *   hold:  the call stays open
 *   wrap:  "message" frames the body for gRPC; "resources" makes a Talos list of its "--- ID" parts
 *   error: a line of a child's standard error
 *   log:   a line for the file that follows ssh's -E
 */
#include "net/child.h"
#include "net/dial.h"
#include "net/http.h"
#include "platform/rke2/rke2.h"
#include "platform/talos/api.pb-c.h"
#include "tests/fuzz/fuzz.h"

#define MARK "\n=== "

struct call {
	struct pool pool;
	struct http *http; /* NULL for a child */
	struct http_request request;
	struct child_request child;
	const char *words, *marker, *log;
	bool held, cancelled;
};

struct section {
	long status;
	struct pairs headers;
	struct buf body;
};

static struct buf script;
static VEC(struct call *) calls;
static int answers_left; /* a page may name itself as the next */

void
wire_play(struct fuzz_input first, struct fuzz_input second)
{
	buf_fini(&script);
	buf_puts(&script, "\n");
	buf_add(&script, first.bytes, first.len);
	buf_puts(&script, "\n");
	buf_add(&script, str_or(second.bytes, ""), second.len);
	answers_left = 300;
}

static void
add_frame(struct buf *body, const void *bytes, size_t len)
{
	buf_add(body, "", 1);
	buf_add(body, &(uint32_t){ htonl((uint32_t)len) }, sizeof(uint32_t));
	buf_add(body, bytes, len);
}

static void
add_resources(struct buf *body, struct pool *pool, char *text)
{
	for (char *next; text && str_starts(text, "--- "); text = next) {
		Talos__ResourceMeta meta = TALOS__RESOURCE_META__INIT;
		Talos__ResourceSpec spec = TALOS__RESOURCE_SPEC__INIT;
		Talos__Resource resource = { PROTOBUF_C_MESSAGE_INIT(&talos__resource__descriptor), &meta,
			                     &spec };
		Talos__Listed listed = { PROTOBUF_C_MESSAGE_INIT(&talos__listed__descriptor), &resource };

		if ((next = strstr(text, "\n--- ")))
			*next++ = '\0';
		spec.yaml = text + strlen("--- ");
		meta.id = strsep(&spec.yaml, "\n");

		uint8_t *bytes = pool_alloc(pool, talos__listed__get_packed_size(&listed));

		add_frame(body, bytes, talos__listed__pack(&listed, bytes));
	}
}

static void
read_section(struct call *call, const char *text, size_t len, struct section *section)
{
	char *rest = pool_strn(&call->pool, text, len), *end = rest + len, *line;

	section->status = (int)strtol(strsep(&rest, "\n"), NULL, 10);
	while (!str_empty(line = strsep(&rest, "\n"))) {
		const char *name = strsep(&line, ":");

		pairs_add(&call->pool, &section->headers, name, line ? str_trim(line) : NULL);
	}
	rest = rest ? rest : end;
	if (str_eq(pairs_get(&section->headers, "wrap"), "message")) {
		add_frame(&section->body, rest, (size_t)(end - rest));
	} else if (pairs_get(&section->headers, "wrap")) {
		add_resources(&section->body, &call->pool, rest);
	} else {
		for (; rest < end; rest++) {
			bool marks = *rest == '@' && call->marker &&
			             (rest[-1] == '\n' || !rest[-1] || rest[1] == ' ');

			buf_add(&section->body, marks ? call->marker : rest,
			        marks ? strlen(call->marker) : 1);
		}
	}
}

static bool
find_section(struct call *call, struct section *section)
{
	const char *end = script.at + script.len;

	for (const char *at = memmem(script.at, script.len, MARK, strlen(MARK)), *next; at; at = next) {
		const char *words = at + strlen(MARK), *text = words + strcspn(words, "\n") + 1;

		next = memmem(words, (size_t)(end - words), MARK, strlen(MARK));
		if (text < (next ? next : end) &&
		    memmem(call->words, strlen(call->words), words, (size_t)(text - 1 - words))) {
			read_section(call, text, (size_t)((next ? next : end) - text), section);
			return true;
		}
	}
	return false;
}

/* In pieces, whose size varies with the length. */
static bool
stream(struct buf *body, bool (*chunk)(void *arg, const char *bytes, size_t len), void *arg)
{
	bool taken = true;

	for (size_t at = 0, piece = 1 + body->len % 251; taken && at < body->len; at += piece)
		taken = chunk(arg, body->at + at, MIN(piece, body->len - at));
	buf_fini(body);
	return taken;
}

/* Both are false while the call stays open. */
static bool
answer_http(struct call *call, struct section *section, const char *error)
{
	const struct http_request *request = &call->request;

	if (section->status / 100 == 2 && request->opened)
		request->opened(request->arg);
	if (section->status / 100 == 2 && request->chunk &&
	    !stream(&section->body, request->chunk, request->arg))
		error = "the reply could not be read";
	if (!error && pairs_get(&section->headers, "hold"))
		return false;
	request->done(request->arg, &(struct http_reply){ section->status, error, true, call->cancelled,
	                                                  section->headers, section->body });
	return true;
}

static bool
answer_child(struct call *call, struct section *section, const char *error)
{
	const struct child_request *request = &call->child;
	struct buf err = { 0 }, log = { 0 };

	EACH (header, &section->headers) {
		if (str_eq(header->key, "error") || str_eq(header->key, "log"))
			buf_printf(str_eq(header->key, "log") ? &log : &err, "%s\n", header->value);
	}
	if (call->log && log.len)
		fuzz_file(call->log, (struct fuzz_input){ NULL, log.at, log.len });
	if (request->chunk && !stream(&section->body, request->chunk, request->arg))
		error = "its output could not be read";

	bool ends = error || !pairs_get(&section->headers, "hold");

	if (ends)
		request->done(request->arg,
		              &(struct child_result){ error, true, call->cancelled, (int)section->status,
		                                      section->body, err });
	buf_fini(&err);
	buf_fini(&log);
	return ends;
}

static bool
answer_one(void)
{
	for (size_t i = 0; i < calls.len; i++) {
		struct call *call = calls.at[i];
		struct section section = { 0 };

		if (call->held && !call->cancelled)
			continue;

		const char *error = call->cancelled                                      ? "cancelled"
		                    : answers_left-- > 0 && find_section(call, &section) ? NULL
		                                                                         : "no answer";

		call->held = true;
		if ((call->http ? answer_http : answer_child)(call, &section, error)) {
			vec_forget(&calls, call);
			pool_fini(&call->pool);
			free(call);
		}
		buf_fini(&section.body);
		return true;
	}
	return false;
}

/* What is due within milliseconds is awaited. The next poll is not. */
void
wire_settle(uv_loop_t *loop)
{
	for (;;) {
		bool alive = uv_run(loop, UV_RUN_NOWAIT);
		int due_ms = uv_backend_timeout(loop);

		if (answer_one())
			continue;
		if (!alive || (!loop->active_reqs.count && (due_ms < 0 || due_ms > 2)))
			return;
		if (due_ms)
			uv_sleep(1);
	}
}

static struct call *
add_call(void)
{
	return *vec_add(&calls) = xcalloc(1, sizeof(struct call));
}

struct http_call *
http_start(struct http *http, const struct http_request *request)
{
	struct call *call = add_call();
	char *body = pool_strn(&call->pool, request->body, request->body_len);

	for (size_t i = 0; i < request->body_len; i++)
		body[i] = (char)(body[i] ? body[i] : ' ');
	call->http = http;
	call->request = *request;
	call->words =
		pool_printf(&call->pool, "%s %s %s", str_or(request->method, "GET"), request->url, body);
	return (struct http_call *)call;
}

void
http_cancel(struct http_call *call)
{
	((struct call *)call)->cancelled = true;
}

struct http *
http_new(uv_loop_t *loop)
{
	static uintptr_t count;

	return (struct http *)++count;
}

void
http_reset(struct http *http, const char *why)
{
	EACH (call, &calls)
		(*call)->cancelled |= (*call)->http == http;
}

void
http_close(struct http *http)
{
	http_reset(http, "cancelled");
}

int64_t
http_took_ms(const struct http *http)
{
	return 0;
}

uint64_t
http_heard_ms(const struct http *http)
{
	return uv_now(uv_default_loop());
}

struct child *
child_start(uv_loop_t *loop, const struct child_request *request)
{
	struct call *call = add_call();
	const char *input = pool_strn(&call->pool, request->input, request->input_len);
	const char *functions = strstr(input, rke2_remote_script), *marker = strstr(input, "pitwall-");

	call->child = *request;
	call->words = functions ? functions + strlen(rke2_remote_script) : "";
	call->marker = marker ? pool_strn(&call->pool, marker, strcspn(marker, ";")) : NULL;
	for (const char *const *word = request->argv; *word; word++) {
		call->words = pool_printf(&call->pool, "%s %s", call->words, *word);
		if (str_eq(*word, "-E"))
			call->log = pool_str(&call->pool, word[1]);
	}
	return (struct child *)call;
}

void
child_cancel(struct child *child)
{
	((struct call *)child)->cancelled = true;
}

/* No connection is ever made. */
struct dial *
dial_start(uv_loop_t *loop, const char *host, int port, uint64_t timeout_ms, void (*done)(void *arg, int fd),
           void *arg)
{
	return (struct dial *)loop;
}

void
dial_cancel(struct dial *dial)
{
}
