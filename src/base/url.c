#include "base/url.h"

#include "base/str.h"

const char *
url_skip_scheme(const char *text)
{
	const char *mark = strstr(text, "://");

	return mark ? mark + strlen("://") : text;
}

struct url
url_split(struct pool *pool, const char *text, const char *host_ends)
{
	text = str_or(text, "");

	const char *start = url_skip_scheme(text);
	bool bracketed = *start == '[';
	const char *host = start + bracketed, *end = host + strcspn(host, bracketed ? "]" : host_ends);

	return (struct url){
		.scheme =
			start == text ? NULL : pool_strn(pool, text, (size_t)(start - text) - strlen("://")),
		.host = pool_strn(pool, host, (size_t)(end - host)),
		.rest = bracketed && !*end ? NULL : end + bracketed,
	};
}

const char *
url_host(struct pool *pool, const char *text)
{
	struct url url = url_split(pool, text, ":/");

	return url.scheme ? url.host : "";
}

const char *
url_bracket(struct pool *pool, const char *host)
{
	return strchr(host, ':') ? pool_printf(pool, "[%s]", host) : host;
}
