#include "core/spec/gate.h"

#include "base/str.h"
#include "base/text.h"

enum {
	MOST_OTHERS = 7,
};

enum verdict
because(struct reason *why, enum verdict verdict, const char *format, ...)
{
	char text[4 * LINE_SIZE];
	va_list args;

	va_start(args, format);
	str_vformat(text, sizeof(text), format, args);
	va_end(args);
	str_set(why->text, "%s", text_clean(text));
	why->others = (struct names){ 0 };
	why->unlisted = 0;
	return verdict;
}

void
reason_add(struct reason *why, const char *text)
{
	if (str_eq(text, why->text) || names_has(&why->others, text))
		return;
	if (why->pool && why->others.len < MOST_OTHERS)
		names_add(why->pool, &why->others, text_cleaned(why->pool, text));
	else
		why->unlisted++;
}

const char *
reason_text(const struct reason *why, struct pool *pool)
{
	const char *text = pool_str(pool, why->text);

	EACH (other, &why->others)
		text = pool_printf(pool, "%s; also %s", text, *other);
	return why->unlisted ? pool_printf(pool, "%s; and %d more", text, why->unlisted) : text;
}
