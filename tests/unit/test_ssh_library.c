/* The libssh2 transport against a scripted server, closed at moments that a real one passes too quickly. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <openssl/crypto.h>
#include <unistd.h>

#include "net/ssh/link.h"
#include "tests/unit/loopback.h"

enum {
	KEX_ECDH_INIT = 30,
};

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

static void
close_with_the_reply_unread(void)
{
	int port, listener = loopback_listen(&port), peer;

	assert_int_equal(fcntl(listener, F_SETFL, O_NONBLOCK), 0);

	struct pair values[] = {
		{ "kexalgorithms", "curve25519-sha256" },
		{ "ciphers", "aes128-ctr" },
		{ "macs", "hmac-sha2-256" },
	};
	struct ssh_settings settings = {
		.hostname = "127.0.0.1",
		.port = port,
		.values = { values, COUNT(values) },
	};
	void *connection = ssh_library.open(uv_default_loop(), NULL, &settings);
	unsigned char packet[4096] = { 0 };

	while ((peer = accept(listener, NULL, NULL)) < 0)
		uv_run(uv_default_loop(), UV_RUN_NOWAIT);
	assert_int_equal(setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)), 0);
	assert_true(dprintf(peer, "SSH-2.0-scripted\r\n") > 0);
	while (packet[0] != '\n')
		await(peer, packet, 1);

	/* Its own offer of algorithms is one that it must accept. */
	size_t len = await_packet(peer, packet);

	assert_int_equal(write(peer, packet, len), len);
	await_packet(peer, packet);
	assert_int_equal(packet[5], KEX_ECDH_INIT);
	assert_int_equal(write(peer, reply, sizeof(reply) - 1), sizeof(reply) - 1);
	ssh_library.close(connection);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	close(peer);
	close(listener);
}

static void
closing_as_the_host_key_arrives_leaks_nothing(void **state)
{
	alarm(60);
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
	};

	if (!CRYPTO_set_mem_functions(counted_malloc, counted_realloc, counted_free))
		return 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
