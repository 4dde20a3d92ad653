#include "net/http_route.h"

#include <openssl/ssl.h>

#include "base/encoding.h"
#include "base/ip.h"
#include "base/url.h"

static bool
entry_matches(char *entry, const char *host)
{
	struct ip ip = ip_parse(host);
	char *slash = strchr(entry, '/');

	if (str_eq(entry, "*"))
		return true;
	if (!ip.size) {
		const char *domain = entry + strspn(entry, "*.");
		size_t extra = strlen(host) - MIN(strlen(domain), strlen(host));

		return str_eq_nocase(host + extra, domain) && (!extra || host[extra - 1] == '.');
	}
	if (slash)
		*slash = '\0';
	return ip_in_network(ip, ip_parse(entry), slash ? strtoul(slash + 1, NULL, 10) : ip.size * 8);
}

bool
http_host_listed(const char *host, const char *list)
{
	char *copy = xstrdup(str_or(list, "")), *rest = copy;
	bool listed = false;

	for (char *entry; !listed && (entry = strsep(&rest, ", "));)
		listed = *entry && entry_matches(entry, host);
	free(copy);
	return listed;
}

/* libcurl would match $NO_PROXY against the name to verify, not the host to reach, so we decide. */
static void
set_proxy(CURL *easy, const char *proxy, const char *host)
{
	bool direct = !proxy && (http_host_listed(host, "localhost,127.0.0.0/8,::1") ||
	                         http_host_listed(host, str_or(getenv("NO_PROXY"), getenv("no_proxy"))));

	curl_easy_setopt(easy, CURLOPT_PROXY, proxy);
	curl_easy_setopt(easy, CURLOPT_NOPROXY, direct ? "*" : "");
	curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
}

static void
set_pem(CURL *easy, CURLoption option, const char *pem)
{
	struct curl_blob blob = { (void *)pem, pem ? strlen(pem) : 0, CURL_BLOB_COPY };

	if (pem)
		curl_easy_setopt(easy, option, &blob);
}

static void
set_tls(CURL *easy, const struct http_tls *tls)
{
	set_pem(easy, CURLOPT_CAINFO_BLOB, tls->ca_pem);
	set_pem(easy, CURLOPT_PROXY_CAINFO_BLOB, tls->ca_pem);
	set_pem(easy, CURLOPT_SSLCERT_BLOB, tls->certificate_pem);
	set_pem(easy, CURLOPT_SSLKEY_BLOB, tls->key_pem);
	/* Or OpenSSL would ask the terminal for the passphrase of an encrypted key. */
	curl_easy_setopt(easy, CURLOPT_KEYPASSWD, "");
	if (tls->ca_pem || tls->insecure || tls->thumbprint) {
		/* Or the system's roots would be trusted as well. */
		curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
		curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
	}
	if (tls->public_key) {
		char pin[80];

		str_set(pin, "sha256//%s", tls->public_key);
		curl_easy_setopt(easy, CURLOPT_PINNEDPUBLICKEY, pin);
	}
	if (tls->insecure || tls->thumbprint) {
		curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
		curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
	}
}

/* libcurl verifies the URL's host, so the name goes there and the connection is sent to the real one. */
static bool
set_server_name(struct pool *pool, CURLU *url, const char *host, const struct http_tls *tls,
                struct http_lists *lists)
{
	char *port = NULL, line[320];

	curl_url_get(url, CURLUPART_PORT, &port, 0);
	str_set(line, "::%s:", host);
	lists->connect_to = curl_slist_append(NULL, line);
	str_set(line, "Host: %s%s%s", host, port ? ":" : "", str_or(port, ""));
	if (!tls->names_host)
		lists->headers = curl_slist_append(lists->headers, line);
	curl_free(port);
	return curl_url_set(url, CURLUPART_HOST, url_bracket(pool, tls->server_name), 0) == CURLUE_OK;
}

const char *
http_route(CURL *easy, const struct http_request *request, struct http_lists *lists)
{
	CURLU *url = curl_url();
	char *host = NULL, *whole = NULL;
	const char *error = NULL;
	struct pool pool = { 0 };

	if (curl_url_set(url, CURLUPART_URL, str_or(request->url, ""), 0) ||
	    curl_url_get(url, CURLUPART_HOST, &host, 0)) {
		error = "the URL is not valid";
	} else if (request->tls.server_name && !set_server_name(&pool, url, host, &request->tls, lists)) {
		error = "the TLS server name is not valid";
	} else {
		curl_url_get(url, CURLUPART_URL, &whole, 0);
		curl_easy_setopt(easy, CURLOPT_URL, whole);
		curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
		curl_easy_setopt(easy, CURLOPT_CONNECT_TO, lists->connect_to);
		/* Only TLS can turn out to be HTTP/2, and so be worth waiting for. */
		curl_easy_setopt(easy, CURLOPT_PIPEWAIT, (long)str_starts(whole, "https:"));
		curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)request->alone);
		curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, (long)request->alone);
		/* A resumed session would stand for the certificate of an earlier connection. */
		curl_easy_setopt(easy, CURLOPT_SSL_SESSIONID_CACHE, (long)!request->alone);
		set_proxy(easy, request->proxy, url_split(&pool, host, "").host);
		set_tls(easy, &request->tls);
	}
	curl_free(host);
	curl_free(whole);
	curl_url_cleanup(url);
	pool_fini(&pool);
	return error;
}

/* The caller frees it. */
static X509 *
peer_certificate(CURL *easy)
{
	struct curl_tlssessioninfo *session = NULL;

	if (curl_easy_getinfo(easy, CURLINFO_TLS_SSL_PTR, &session) || !session->internals ||
	    session->backend != CURLSSLBACKEND_OPENSSL)
		return NULL;
	return SSL_get_peer_certificate(session->internals);
}

const char *
http_peer_key(CURL *easy, struct pool *pool)
{
	X509 *peer = peer_certificate(easy);
	unsigned char *key = NULL, digest[SHA256_DIGEST_LENGTH];
	int len = peer ? i2d_X509_PUBKEY(X509_get_X509_PUBKEY(peer), &key) : 0;
	bool read = len > 0 && SHA256(key, (size_t)len, digest);

	OPENSSL_free(key);
	X509_free(peer);
	return read ? encoding_base64_bytes(pool, digest, sizeof(digest)) : NULL;
}

const char *
http_peer_thumbprint(CURL *easy, struct pool *pool)
{
	X509 *peer = peer_certificate(easy);
	unsigned char digest[EVP_MAX_MD_SIZE];
	unsigned size = 0;
	char text[3 * EVP_MAX_MD_SIZE];
	bool read = peer && X509_digest(peer, EVP_sha256(), digest, &size) &&
	            OPENSSL_buf2hexstr_ex(text, sizeof(text), NULL, digest, size, ':');

	X509_free(peer);
	return read ? pool_str(pool, text) : NULL;
}

bool
http_peer_matches(CURL *easy, const char *thumbprint)
{
	long len = 0;
	unsigned char *expected = OPENSSL_hexstr2buf(thumbprint, &len), digest[EVP_MAX_MD_SIZE];
	X509 *peer = peer_certificate(easy);
	unsigned size = 0;
	bool same = expected && peer &&
	            X509_digest(peer, len == 20 ? EVP_sha1() : EVP_sha256(), digest, &size) && size == len &&
	            memcmp(digest, expected, size) == 0;

	X509_free(peer);
	OPENSSL_free(expected);
	return same;
}
