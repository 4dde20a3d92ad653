/* This part of the HTTP client decides where a libcurl handle connects, and whom it trusts. */
#pragma once

#include <curl/curl.h>

#include "net/http.h"

/* libcurl borrows these lists until its handle is gone. */
struct http_lists {
	struct curl_slist *headers, *connect_to;
};

/* Sets the URL, proxy and TLS options. Returns NULL, or why the request cannot be made. */
const char *http_route(CURL *easy, const struct http_request *request, struct http_lists *lists);
/* Returns whether the connected peer's certificate has this thumbprint. */
bool http_peer_matches(CURL *easy, const char *thumbprint);
/* Returns the SHA-256 of the connected peer's certificate as "AA:BB:...", or NULL if there is none. */
const char *http_peer_thumbprint(CURL *easy, struct pool *pool);
/* Returns whether a list in the form of $NO_PROXY names this host, by domain, address or network. */
bool http_host_listed(const char *host, const char *list);
/* Returns the SHA-256 of the connected server's public key in base64, or NULL if there is none. */
const char *http_peer_key(CURL *easy, struct pool *pool);
