#include "core/spec/gate.h"

#include "base/str.h"
#include "base/text.h"

enum verdict
because(struct reason *why, enum verdict verdict, const char *format, ...)
{
	char text[4 * LINE_SIZE];
	va_list args;

	va_start(args, format);
	str_vformat(text, sizeof(text), format, args);
	va_end(args);
	str_set(why->text, "%s", text_clean(text));
	return verdict;
}
