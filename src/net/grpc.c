#include "net/grpc.h"

#include <arpa/inet.h>
#include <ctype.h>

enum {
	PREFIX = 5, /* a flag for compression, and a big-endian length */
	MESSAGE_MOST = 32 << 20,
	TIMEOUT_MOST = 99999999, /* eight digits */
};

struct call {
	struct grpc_request request; /* its callbacks only */
	struct buf pending;
};

static bool
on_chunk(void *arg, const char *bytes, size_t len)
{
	struct call *call = arg;
	struct buf *pending = &call->pending;
	size_t used = 0;

	buf_add(pending, bytes, len);
	while (pending->len - used >= PREFIX) {
		const uint8_t *frame = (const uint8_t *)pending->at + used;
		uint32_t size;

		memcpy(&size, frame + 1, sizeof(size));
		size = ntohl(size);
		if (frame[0] || size > MESSAGE_MOST)
			return false;
		if (pending->len - used - PREFIX < size)
			break;
		if (call->request.message && !call->request.message(call->request.arg, frame + PREFIX, size))
			return false;
		used += PREFIX + size;
	}
	if (used)
		buf_drop(pending, used);
	return true;
}

static const char *
percent_decode(struct pool *pool, const char *text)
{
	char *plain = pool_str(pool, text), *out = plain;

	for (; *text; text++) {
		*out++ = *text;
		if (*text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
			out[-1] = (char)strtol((char[]){ text[1], text[2], '\0' }, NULL, 16);
			text += 2;
		}
	}
	*out = '\0';
	return plain;
}

/* A refusal outranks a transport error, which often follows it. Success needs both to agree. */
static void
on_done(void *arg, const struct http_reply *http)
{
	struct call *call = arg;
	struct pool pool = { 0 };
	const char *text = pairs_get(&http->headers, "grpc-status");
	int status = text && isdigit((unsigned char)*text) ? (int)strtol(text, NULL, 10) : GRPC_NO_STATUS;
	struct grpc_reply reply = { GRPC_NO_STATUS, http->error, http->sent, http->cancelled,
		                    http->public_key };

	if (status > GRPC_OK) {
		reply.status = status;
		reply.error =
			str_or(percent_decode(&pool, str_or(pairs_get(&http->headers, "grpc-message"), "")),
		               pool_printf(&pool, "gRPC status %d", status));
	} else if (!http->error && status != GRPC_OK) {
		reply.error = pool_printf(&pool, "HTTP %ld without a gRPC status", http->status);
	} else if (!http->error && call->pending.len) {
		reply.error = "the reply ends inside a message";
	} else if (!http->error) {
		reply.status = GRPC_OK;
	}
	call->request.done(call->request.arg, &reply);
	pool_fini(&pool);
	buf_fini(&call->pending);
	free(call);
}

struct http_call *
grpc_start(struct http *http, const struct grpc_request *request)
{
	struct call *call = xcalloc(1, sizeof(*call));
	char deadline[40];
	const char *headers[] = { "content-type: application/grpc", "te: trailers", deadline,
		                  request->metadata };
	uint32_t size = htonl((uint32_t)request->body_len);
	struct buf body = { 0 }, url = { 0 };

	call->request = *request;
	/* A little early, so that a proxy has time to say that the server behind it is silent. */
	str_set(deadline, "grpc-timeout: %lldm", (long long)MIN(request->timeout_ms * 9 / 10, TIMEOUT_MOST));
	buf_add(&body, "", 1);
	buf_add(&body, &size, sizeof(size));
	if (request->body_len)
		buf_add(&body, request->body, request->body_len);
	buf_printf(&url, "https://%s/%s", request->authority, request->method);

	struct http_request post = {
		.method = "POST",
		.url = url.at,
		.proxy = "",
		.tls = request->tls,
		.headers = { headers, COUNT(headers) - !request->metadata },
		.body = body.at,
		.body_len = body.len,
		.timeout_ms = request->timeout_ms,
		.once = request->once,
		.alone = request->alone,
		.chunk = on_chunk,
		.done = on_done,
		.arg = call,
	};
	struct http_call *started = http_start(http, &post);

	buf_fini(&body);
	buf_fini(&url);
	return started;
}

static void *
take(void *pool, size_t size)
{
	return pool_alloc(pool, size);
}

static void
keep(void *pool, void *bytes)
{
}

void *
grpc_unpack(struct pool *pool, const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t len)
{
	return protobuf_c_message_unpack(type, &(ProtobufCAllocator){ take, keep, pool }, len, bytes);
}
