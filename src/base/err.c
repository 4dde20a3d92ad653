#include "base/err.h"

#include "base/str.h"

void
err_format(struct err *err, const char *format, ...)
{
	struct err fresh;
	va_list args;

	va_start(args, format);
	str_vformat(fresh.text, sizeof(fresh.text), format, args);
	va_end(args);
	*err = fresh;
}

void
err_prepend(struct err *err, const char *format, ...)
{
	struct err context;
	va_list args;

	va_start(args, format);
	str_vformat(context.text, sizeof(context.text), format, args);
	va_end(args);
	err_format(err, "%s: %s", context.text, err->text);
}
