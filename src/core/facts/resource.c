#include "core/facts/resource.h"

#include "base/str.h"

const char *
resource_text(const struct resource *resource, const char *field)
{
	return str_or(pairs_get(&resource->fields, field), "");
}

int
resource_number(const struct resource *resource, const char *field)
{
	return (int)strtol(resource_text(resource, field), NULL, 10);
}
