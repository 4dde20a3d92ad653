#include "base/ip.h"

#include <arpa/inet.h>

#include "base/str.h"

const char *
ip_canonical(struct pool *pool, const char *text)
{
	char bare[INET6_ADDRSTRLEN + 1];
	struct in6_addr bytes;

	text = str_or(text, "");
	str_set(bare, "%.*s", (int)strcspn(text, "/%"), text);

	int family = strchr(bare, ':') ? AF_INET6 : AF_INET;

	if (inet_pton(family, bare, &bytes) != 1)
		return NULL;
	return pool_str(pool, inet_ntop(family, &bytes, bare, sizeof(bare)));
}

char *
ip_of_url(struct pool *pool, const char *url)
{
	if (!url)
		return NULL;

	const char *scheme = strstr(url, "://"), *host = scheme ? scheme + strlen("://") : url;
	bool bracketed = *host == '[';

	return pool_strn(pool, host + bracketed, strcspn(host + bracketed, bracketed ? "]" : ":/"));
}

const char *
url_host(struct pool *pool, const char *url)
{
	const char *start = strstr(str_or(url, ""), "://");

	if (!start)
		return "";
	start += strlen("://");

	bool bracketed = *start == '[';

	return pool_strn(pool, start + bracketed, strcspn(start + bracketed, bracketed ? "]" : ":/"));
}
