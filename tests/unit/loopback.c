#include "tests/unit/loopback.h"

#include <openssl/ssl.h>
#include <unistd.h>

int
loopback_listen(int *port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t len = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (bind(fd, (struct sockaddr *)&address, len) || listen(fd, 16) ||
	    getsockname(fd, (struct sockaddr *)&address, &len))
		abort();
	*port = ntohs(address.sin_port);
	return fd;
}

static int
listen_anywhere(char url[static 40], const char *scheme)
{
	int port, fd = loopback_listen(&port);

	str_format(url, 40, "%s://127.0.0.1:%d", scheme, port);
	return fd;
}

static void
on_peer_closed(uv_handle_t *handle)
{
	struct peer *peer = (struct peer *)handle;

	buf_fini(&peer->input);
	free(peer);
}

void
peer_close(struct peer *peer)
{
	vec_forget(&peer->server->peers, peer);
	uv_close((uv_handle_t *)peer, on_peer_closed);
}

void
peer_write(struct peer *peer, const char *text)
{
	uv_try_write((uv_stream_t *)peer, &(uv_buf_t){ (char *)text, strlen(text) }, 1);
}

void
peer_reply(struct peer *peer, const char *status, const char *body)
{
	struct buf reply = { 0 };

	buf_printf(&reply, "HTTP/1.1 %s\r\nContent-Length: %zu\r\n\r\n%s", status, strlen(body), body);
	peer_write(peer, reply.at);
	buf_fini(&reply);
}

static void
on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buf)
{
	static char scratch[4096];

	*buf = uv_buf_init(scratch, sizeof(scratch));
}

static void
on_read(uv_stream_t *stream, ssize_t len, const uv_buf_t *buf)
{
	struct peer *peer = (struct peer *)stream;

	if (len < 0) {
		peer_close(peer);
		return;
	}
	buf_add(&peer->input, buf->base, (size_t)len);

	const char *text = buf_text(&peer->input), *end = strstr(text, "\r\n\r\n"),
		   *size = strstr(text, "Content-Length:");

	if (end && strlen(end + 4) >= (size ? strtoul(strchr(size, ':') + 1, NULL, 10) : 0)) {
		peer->server->handle(peer, text);
		buf_fini(&peer->input);
	}
}

static void
on_connection(uv_stream_t *stream, int status)
{
	struct peer *peer = xcalloc(1, sizeof(*peer));

	peer->server = (struct loopback *)stream;
	*vec_add(&peer->server->peers) = peer;
	uv_tcp_init(stream->loop, &peer->tcp);
	uv_accept(stream, (uv_stream_t *)peer);
	uv_read_start((uv_stream_t *)peer, on_allocate, on_read);
}

void
loopback_start(struct loopback *server, void (*handle)(struct peer *peer, const char *request))
{
	*server = (struct loopback){ .handle = handle };
	uv_tcp_init(uv_default_loop(), &server->tcp);
	uv_tcp_open(&server->tcp, listen_anywhere(server->url, "http"));
	uv_listen((uv_stream_t *)server, 16, on_connection);
}

void
loopback_stop(struct loopback *server)
{
	for (size_t i = server->peers.len; i--;)
		peer_close(server->peers.at[i]);
	vec_fini(&server->peers);
	uv_close((uv_handle_t *)server, NULL);
}

struct identity
identity_make(const char *name)
{
	struct identity identity = { 0 };
	EVP_PKEY *key = EVP_EC_gen("P-256");
	X509 *certificate = X509_new();
	BIO *text = BIO_new(BIO_s_mem());
	unsigned char digest[EVP_MAX_MD_SIZE];
	unsigned size = 0;

	X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
	                           (const unsigned char *)name, -1, -1, 0);
	X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
	X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
	X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
	X509_set_pubkey(certificate, key);
	X509_sign(certificate, key, EVP_sha256());
	X509_digest(certificate, EVP_sha256(), digest, &size);
	for (unsigned i = 0; i < size; i++)
		str_append(identity.thumbprint, "%s%02X", i ? ":" : "", digest[i]);
	PEM_write_bio_X509(text, certificate);
	BIO_read(text, identity.certificate_pem, sizeof(identity.certificate_pem) - 1);
	PEM_write_bio_PrivateKey(text, key, NULL, NULL, 0, NULL, NULL);
	BIO_read(text, identity.key_pem, sizeof(identity.key_pem) - 1);
	BIO_free(text);
	X509_free(certificate);
	EVP_PKEY_free(key);
	return identity;
}

static void
serve_tls(void *arg)
{
	static const char reply[] = "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n";
	struct tls_server *server = arg;
	BIO *text = BIO_new(BIO_s_mem());
	SSL_CTX *context = SSL_CTX_new(TLS_server_method());
	SSL *ssl = SSL_new(context);
	int fd = accept(server->fd, NULL, NULL);

	BIO_puts(text, server->identity->certificate_pem);
	BIO_puts(text, server->identity->key_pem);

	X509 *certificate = PEM_read_bio_X509(text, NULL, NULL, NULL);
	EVP_PKEY *key = PEM_read_bio_PrivateKey(text, NULL, NULL, NULL);

	SSL_use_cert_and_key(ssl, certificate, key, NULL, 1);
	SSL_set_fd(ssl, fd);
	if (SSL_accept(ssl) > 0 && SSL_read(ssl, server->request, sizeof(server->request) - 1) > 0)
		SSL_write(ssl, reply, sizeof(reply) - 1);
	close(fd);
	X509_free(certificate);
	EVP_PKEY_free(key);
	SSL_free(ssl);
	SSL_CTX_free(context);
	BIO_free(text);
}

void
tls_server_start(struct tls_server *server, const struct identity *identity)
{
	*server = (struct tls_server){ identity };
	server->fd = listen_anywhere(server->url, "https");
	uv_thread_create(&server->thread, serve_tls, server);
}

void
tls_server_join(struct tls_server *server)
{
	uv_thread_join(&server->thread);
	close(server->fd);
}
