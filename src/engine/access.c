#include "engine/access.h"

#include <ctype.h>

#include "base/str.h"

#define PEM_BEGIN "-----BEGIN CERTIFICATE-----"
#define PEM_END "-----END CERTIFICATE-----"

const char *
access_suffix(struct pool *pool, uint64_t hash)
{
	return pool_printf(pool, "%08x", (unsigned)(hash >> 32));
}

static char *
without(struct pool *pool, const char *text, size_t len, const char *unwanted)
{
	char *copy = pool_strn(pool, text, len), *out = copy;

	for (const char *at = copy; *at; at++) {
		if (!strchr(unwanted, *at))
			*out++ = *at;
	}
	*out = '\0';
	return copy;
}

static json_t *
digest(const char *text)
{
	return json_sprintf("%016llx", (unsigned long long)str_hash(0, text));
}

/* The same however the text was saved: with CRLF, or blank lines at either end. */
static const char *
pem_suffix(struct pool *pool, const char *from, const char *to, const char *path)
{
	struct pool scratch = { 0 };
	const char *tidy =
		pool_printf(&scratch, "%s\n", str_trim(without(&scratch, from, (size_t)(to - from), "\r")));
	uint64_t hash = str_hash(str_hash(0, tidy), path);

	pool_fini(&scratch);
	return access_suffix(pool, hash);
}

static void
add_authorities(struct access *access, struct pool *pool, const char *saved, const char *path)
{
	const char *pem = saved + str_bom_len(saved), *last = pem + strlen(pem), *begin;
	json_t *authorities = json_object_get(access->digests, "authorities");

	access->suffix = pem_suffix(pool, pem, last, path);
	names_add(pool, &access->ca_suffixes, access->suffix);
	/* Earlier releases named the directory after the text as saved, with any byte order mark. */
	names_add(pool, &access->ca_suffixes, access_suffix(pool, str_hash(str_hash(0, pem), path)));
	names_add(pool, &access->ca_suffixes,
	          access_suffix(pool, str_hash(str_hash(0, pool_printf(pool, STR_BOM "%s", pem)), path)));
	for (const char *end = pem; (begin = strstr(end, PEM_BEGIN)) && (end = strstr(begin, PEM_END));) {
		end += strlen(PEM_END);
		json_array_append_new(authorities,
		                      digest(without(pool, begin, (size_t)(end - begin), " \t\r\n")));
		/* The bundle may have grown at either end since the directory was named. */
		names_add(pool, &access->ca_suffixes, pem_suffix(pool, begin, end, path));
		names_add(pool, &access->ca_suffixes, pem_suffix(pool, pem, end, path));
		names_add(pool, &access->ca_suffixes, pem_suffix(pool, begin, last, path));
	}
	if (!json_array_size(authorities))
		json_array_append_new(authorities, digest(access->suffix));
}

struct access
access_of(struct pool *pool, const struct kubeconfig *config)
{
	const char *host = strstr(config->server, "://");
	/* Rancher serves many clusters under one certificate, told apart by the path. */
	const char *path = host ? strchr(host + strlen("://"), '/') : NULL;
	char *name = pool_printf(pool, "%.64s", config->cluster_name);
	struct access access = {
		.digests = json_pack("{s:o, s:o, s:[]}", "server", digest(config->server), "path",
		                     digest(path), "authorities"),
		.name = name,
		.url_suffix = access_suffix(pool, str_hash(0, config->server)),
	};

	for (char *at = name; *at; at++)
		*at = isascii(*at) && (isalnum(*at) || *at == '-') ? *at : '_';
	access.suffix = access.url_suffix;
	if (config->ca_pem)
		add_authorities(&access, pool, config->ca_pem, path);
	return access;
}

static bool
agree(const json_t *a, const json_t *b, const char *key)
{
	return json_equal(json_object_get(a, key), json_object_get(b, key));
}

static size_t
count_shared(const json_t *ours, const json_t *theirs)
{
	size_t shared = 0;

	for (size_t i = 0; i < json_array_size(ours); i++) {
		bool found = false;

		for (size_t j = 0; j < json_array_size(theirs); j++)
			found |= json_equal(json_array_get(ours, i), json_array_get(theirs, j));
		shared += found;
	}
	return shared;
}

struct overlap
access_overlap(const struct access *access, const char *directory_name, const json_t *remembered)
{
	const json_t *ours = json_object_get(access->digests, "authorities");
	const char *dash = strrchr(directory_name, '-'), *suffix = dash ? dash + 1 : "";
	struct overlap overlap = {
		.name = str_starts(directory_name, access->name) &&
		        directory_name + strlen(access->name) == dash,
		.ca = names_has(&access->ca_suffixes, suffix),
		.url = str_eq(access->url_suffix, suffix),
		.no_ca = str_eq(access->url_suffix, suffix) || !json_array_size(ours),
	};

	for (size_t i = 0; i < json_array_size(remembered); i++) {
		const json_t *other = json_array_get(remembered, i),
			     *theirs = json_object_get(other, "authorities");
		size_t shared = count_shared(ours, theirs);
		bool url = agree(access->digests, other, "server");
		bool nested = shared >= MIN(json_array_size(ours), json_array_size(theirs));

		overlap.whole |= json_equal(access->digests, other);
		overlap.url |= url;
		overlap.no_ca |= url && !json_array_size(theirs);
		overlap.ca |= shared && (url || (nested && agree(access->digests, other, "path")));
	}
	return overlap;
}
