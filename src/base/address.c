#include "base/address.h"

#include <arpa/inet.h>

#include "base/str.h"

struct address {
	unsigned char bytes[16];
	size_t size; /* 0: malformed */
};

static struct address
parse(const char *text)
{
	struct address address = { 0 };
	char bare[64];

	text = str_or(text, "");
	str_set(bare, "%.*s", (int)strcspn(text, "/-"), text);

	bool six = strchr(bare, ':');

	if (inet_pton(six ? AF_INET6 : AF_INET, str_trim(bare), address.bytes) == 1)
		address.size = six ? 16 : 4;
	return address;
}

static bool
ordered(struct address low, struct address high)
{
	return low.size && low.size == high.size && memcmp(low.bytes, high.bytes, low.size) <= 0;
}

static bool
parse_range(const char *range, struct address *first, struct address *last)
{
	const char *mark = strpbrk(str_or(range, ""), "/-");
	char *end;

	*first = *last = parse(range);
	if (!mark)
		return false;
	if (*mark == '-') {
		*last = parse(mark + 1);
		return !strpbrk(mark + 1, "/-") && ordered(*first, *last);
	}

	unsigned long length = strtoul(mark + 1, &end, 10);

	for (size_t bit = length; bit < first->size * 8; bit++) {
		first->bytes[bit / 8] &= (unsigned char)~(0x80U >> bit % 8);
		last->bytes[bit / 8] |= (unsigned char)(0x80U >> bit % 8);
	}
	return first->size && end > mark + 1 && !*end && length <= first->size * 8;
}

bool
address_equals(const char *a, const char *b)
{
	return ordered(parse(a), parse(b)) && ordered(parse(b), parse(a));
}

bool
address_is_range(const char *range)
{
	struct address first, last;

	return parse_range(range, &first, &last);
}

bool
address_in_range(const char *address, const char *range)
{
	struct address first, last;

	return parse_range(range, &first, &last) && ordered(first, parse(address)) &&
	       ordered(parse(address), last);
}
