/* From the API server's bytes to facts. Each function returns false on bytes that it cannot read. */
#pragma once

#include "base/str.h"
#include "core/facts/store.h"

/* How the objects of one source are fetched and read. */
struct kind {
	const char *path; /* of the collection; NULL: the feed's subject */
	const struct ProtobufCMessageDescriptor
		*descriptor; /* NULL: JSON, flattened into a struct resource */
	void *(*read)(const void *message);
	bool secret; /* only names and labels may be kept */
};

enum change {
	CHANGE_PUT,
	CHANGE_DELETE,
	CHANGE_BOOKMARK,
	CHANGE_ERROR,
};

/* An item of a list, or an event of a watch. */
struct decoded {
	enum change change;
	struct fact *fact; /* the caller's; NULL for a bookmark or an error */
	char version[128];
	int code; /* of an error, as is the message */
	char message[640];
};

/* NULL if the source is not listed and watched. */
const struct kind *decode_kind(enum source source, const char *subject);

bool decode_item(const struct kind *kind, const char *bytes, size_t len, struct decoded *out);
bool decode_event(const struct kind *kind, const char *bytes, size_t len, struct decoded *out);
/* A Status in a protobuf envelope, as a refused request gets. */
bool decode_status(const char *bytes, size_t len, struct decoded *out);
/* Reads what the splitter kept of a list. `next_page` is left empty on the last page. */
bool decode_list(const struct kind *kind, const struct buf *rest, struct decoded *out, struct buf *next_page);
