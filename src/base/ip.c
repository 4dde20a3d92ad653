#include "base/ip.h"

#include <arpa/inet.h>

#include "base/str.h"

struct ip
ip_parse(const char *text)
{
	struct ip ip = { 0 };
	bool six = text && strchr(text, ':');

	if (text && inet_pton(six ? AF_INET6 : AF_INET, text, ip.bytes) == 1)
		ip.size = six ? 16 : 4;
	return ip;
}

bool
ip_in_network(struct ip ip, struct ip network, size_t bits)
{
	if (!ip.size || ip.size != network.size || bits > ip.size * 8)
		return false;
	return memcmp(ip.bytes, network.bytes, bits / 8) == 0 &&
	       (bits % 8 == 0 || (ip.bytes[bits / 8] ^ network.bytes[bits / 8]) >> (8 - bits % 8) == 0);
}

const char *
ip_canonical(struct pool *pool, const char *text)
{
	char bare[INET6_ADDRSTRLEN + 1];

	text = str_or(text, "");
	str_set(bare, "%.*s", (int)strcspn(text, "/%"), text);

	struct ip ip = ip_parse(bare);

	return ip.size ? pool_str(pool,
	                          inet_ntop(ip.size == 4 ? AF_INET : AF_INET6, ip.bytes, bare, sizeof(bare)))
	               : NULL;
}

/* Reads an address that may have blanks around it, and the rest of a range after it. */
static struct ip
parse_first(const char *text)
{
	char bare[64];

	text = str_or(text, "");
	str_set(bare, "%.*s", (int)strcspn(text, "/-"), text);
	return ip_parse(str_trim(bare));
}

const char *
ip_at_index(struct pool *pool, const char *network, unsigned index)
{
	const char *slash = strchr(str_or(network, ""), '/');
	struct ip ip = parse_first(network);
	char text[INET6_ADDRSTRLEN];

	if (!slash || !ip.size)
		return NULL;
	for (size_t bit = strtoul(slash + 1, NULL, 10); bit < ip.size * 8; bit++)
		ip.bytes[bit / 8] &= (unsigned char)~(0x80 >> bit % 8);
	for (size_t i = ip.size; i--; index >>= 8) {
		index += ip.bytes[i];
		ip.bytes[i] = (unsigned char)index;
	}
	return pool_str(pool, inet_ntop(ip.size == 4 ? AF_INET : AF_INET6, ip.bytes, text, sizeof(text)));
}

static bool
ordered(struct ip low, struct ip high)
{
	return low.size && low.size == high.size && memcmp(low.bytes, high.bytes, low.size) <= 0;
}

bool
ip_equals(const char *a, const char *b)
{
	struct ip ip = parse_first(a);

	return ip_in_network(ip, parse_first(b), ip.size * 8);
}

bool
ip_in_range(const char *address, const char *range)
{
	const char *mark = strpbrk(str_or(range, ""), "/-");
	struct ip ip = parse_first(address), first = parse_first(range);
	char *end;

	if (!mark)
		return false;
	if (*mark == '-')
		return !strpbrk(mark + 1, "/-") && ordered(first, ip) && ordered(ip, parse_first(mark + 1));

	unsigned long bits = strtoul(mark + 1, &end, 10);

	return end > mark + 1 && !*end && ip_in_network(ip, first, bits);
}

/* Every range holds the address that it starts with. */
bool
ip_is_range(const char *range)
{
	return ip_in_range(range, range);
}

bool
ip_is_among(const char *address, const struct names *addresses)
{
	EACH (each, addresses) {
		if (ip_equals(*each, address))
			return true;
	}
	return false;
}
