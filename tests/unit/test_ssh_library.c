/* The libssh2 transport against a scripted server, for replies and moments that a real one will not give. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <openssl/crypto.h>
#include <unistd.h>

#include "base/err.h"
#include "net/ssh/link.h"
#include "tests/unit/loopback.h"

enum {
	KEX_ECDH_INIT = 30,
};

#define BYTES(text) text, sizeof(text) - 1
#define GREETING "SSH-2.0-scripted\r\n"
#define BYTES_32 "0123456789abcdef0123456789abcdef"
#define ED25519 "\0\0\0\013ssh-ed25519"

/* KEX_ECDH_REPLY: a host key, the server's half of the exchange, a signature, and padding. */
static const char reply[] = "\0\0\0\274\010\037"
			    "\0\0\0\063" ED25519 "\0\0\0\040" BYTES_32 "\0\0\0\040" BYTES_32
			    "\0\0\0\123" ED25519 "\0\0\0\100" BYTES_32 BYTES_32 "padding.";

static int blocks; /* that OpenSSL holds */

static void *
counted_realloc(void *block, size_t size, const char *file, int line)
{
	blocks += !block;
	return realloc(block, MAX(size, 1));
}

static void *
counted_malloc(size_t size, const char *file, int line)
{
	return counted_realloc(NULL, size, file, line);
}

static void
counted_free(void *block, const char *file, int line)
{
	blocks -= block != NULL;
	free(block);
}

/* The client shares this thread, so it gets its turns while the server waits. */
static void
await(int fd, void *bytes, size_t len)
{
	while (recv(fd, bytes, len, MSG_PEEK | MSG_DONTWAIT) != (ssize_t)len)
		uv_run(uv_default_loop(), UV_RUN_NOWAIT);
	assert_int_equal(read(fd, bytes, len), len);
}

static size_t
await_packet(int fd, unsigned char packet[static 4096])
{
	await(fd, packet, 4);

	size_t len = (size_t)packet[2] << 8 | packet[3];

	assert_in_range(len, 2, 4092);
	await(fd, packet + 4, len);
	return 4 + len;
}

/* These stand in for ssh.c. */
static struct err cause;

void
ssh_link_failed(struct ssh_link *link, enum ssh_failure failure, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!*cause.text)
		str_vformat(cause.text, sizeof(cause.text), format, args);
	va_end(args);
}

void
ssh_link_ready(struct ssh_link *link, const char *host_key)
{
	fail_msg("a scripted server was trusted");
}

bool
ssh_call_output(struct ssh_call *base, bool is_stderr, const char *bytes, size_t len)
{
	abort();
}

void
ssh_call_ended(struct ssh_call *base, const char *error)
{
	abort();
}

void
ssh_call_refused(struct ssh_call *base)
{
	abort();
}

static void *connection;
static int peer;

/* Connects, and reads the client's greeting. */
static void
begin(void)
{
	static struct pair values[] = {
		{ "kexalgorithms", "curve25519-sha256" },
		{ "ciphers", "aes128-ctr" },
		{ "macs", "hmac-sha2-256" },
	};
	static struct ssh_settings settings = { .hostname = "127.0.0.1",
		                                .values = { values, COUNT(values) } };
	int listener = loopback_listen(&settings.port);

	alarm(60);
	cause = (struct err){ 0 };
	assert_int_equal(fcntl(listener, F_SETFL, O_NONBLOCK), 0);
	connection = ssh_library.open(uv_default_loop(), NULL, &settings);
	while ((peer = accept(listener, NULL, NULL)) < 0)
		uv_run(uv_default_loop(), UV_RUN_NOWAIT);
	close(listener);
	assert_int_equal(setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)), 0);
	for (char byte = 0; byte != '\n';)
		await(peer, &byte, 1);
}

static void
end(void)
{
	ssh_library.close(connection);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	close(peer);
}

/* The client gets a turn before each byte, so that it reads every word in pieces. */
static void
trickle(const char *bytes, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		uv_run(uv_default_loop(), UV_RUN_NOWAIT);
		assert_int_equal(write(peer, bytes + i, 1), 1);
	}
}

/* Greets the client, and sends KEXINIT with these key exchanges. */
static void
offer(const char *exchanges)
{
	const char *lists[] = { exchanges,       "ssh-ed25519", "aes128-ctr", "aes128-ctr", "hmac-sha2-256",
		                "hmac-sha2-256", "none",        "none",       "",           "" };
	char packet[256] = "\0\0\0\374\0\024a cookie of 16 B";
	size_t len = 22;

	for (size_t i = 0; i < COUNT(lists); i++) {
		packet[len + 3] = (char)strlen(lists[i]);
		len = (size_t)(stpcpy(packet + len + 4, lists[i]) - packet);
	}
	/* A flag and a reserved number follow, and the rest is padding. */
	packet[4] = (char)(sizeof(packet) - len - 5);
	trickle(BYTES(GREETING));
	trickle(packet, sizeof(packet));
}

static void
await_exchange(void)
{
	unsigned char packet[4096] = { 0 };

	offer("curve25519-sha256,ext-info-s,kex-strict-s-v00@openssh.com");
	await_packet(peer, packet);
	await_packet(peer, packet);
	assert_int_equal(packet[5], KEX_ECDH_INIT);
}

static void
close_with_the_reply_unread(void)
{
	begin();
	await_exchange();
	assert_int_equal(write(peer, BYTES(reply)), sizeof(reply) - 1);
	end();
}

static void
expect_failure(const char *words)
{
	RUN_UNTIL(*cause.text);
	if (!strstr(cause.text, words))
		fail_msg("'%s' lacks '%s'", cause.text, words);
	end();
}

static void
a_server_that_offers_a_clients_extension_is_left(void **state)
{
	begin();
	offer("curve25519-sha256,ext-info-c");
	expect_failure("it offers ext-info-c");
	begin();
	offer("kex-strict-c-v00@openssh.com,curve25519-sha256");
	expect_failure("it offers kex-strict-c-v00@openssh.com");
}

static void
a_reply_that_is_not_ssh_ends_the_connection(void **state)
{
	static const struct {
		const char *bytes;
		size_t len;
	} replies[] = {
		{ BYTES("") },
		{ BYTES("\r\n") },
		{ BYTES("HTTP/1.1 400 Bad Request\r\n\r\n") },
		{ BYTES("Exceeded MaxStartups\r\n") },
		{ BYTES(GREETING "Protocol mismatch.\n") },
		{ BYTES(GREETING "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0") },
		{ BYTES(GREETING "\0\0\0\014\012\024padding...") }, /* KEXINIT without its lists */
		{ BYTES(GREETING "\0\0\0\014\012\001padding...") }, /* DISCONNECT without its reason */
	};

	for (size_t i = 0; i < COUNT(replies); i++) {
		begin();
		trickle(replies[i].bytes, replies[i].len);
		shutdown(peer, SHUT_WR);
		expect_failure("");
	}
}

static void
closing_as_the_host_key_arrives_leaks_nothing(void **state)
{
	close_with_the_reply_unread(); /* fills OpenSSL's caches */

	int before = blocks;

	close_with_the_reply_unread();
	assert_int_equal(blocks, before);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(closing_as_the_host_key_arrives_leaks_nothing),
		cmocka_unit_test(a_server_that_offers_a_clients_extension_is_left),
		cmocka_unit_test(a_reply_that_is_not_ssh_ends_the_connection),
	};

	if (!CRYPTO_set_mem_functions(counted_malloc, counted_realloc, counted_free))
		return 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
