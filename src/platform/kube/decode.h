/*
 * This module turns the API server's bytes into facts. Each function returns false on bytes that it cannot
 * read.
 */
#pragma once

#include "base/str.h"
#include "core/facts/store.h"

/* A kind says how the objects of one source are fetched and read. */
struct kind {
	const char *path; /* This is the collection's path. NULL means the feed's subject. */
	/* Without a descriptor, the objects are JSON and are flattened into a struct resource. */
	const struct ProtobufCMessageDescriptor *descriptor;
	void *(*read)(const void *message);
	bool secret; /* Only names and labels may be kept. */
};

enum change {
	CHANGE_PUT,
	CHANGE_DELETE,
	CHANGE_BOOKMARK,
	CHANGE_ERROR,
};

/* This is an item of a list, or an event of a watch. */
struct decoded {
	enum change change;
	struct fact *fact; /* The caller owns the fact. It is NULL for a bookmark or an error. */
	char version[128];
	int code; /* Only an error has a code and a message. */
	char message[640];
};

/* Returns NULL if the source is not listed and watched. */
const struct kind *decode_kind(enum source source, const char *subject);

bool decode_item(const struct kind *kind, const char *bytes, size_t len, struct decoded *out);
bool decode_event(const struct kind *kind, const char *bytes, size_t len, struct decoded *out);
/* Reads a Status in a protobuf envelope, as a refused request gets it. */
bool decode_status(const char *bytes, size_t len, struct decoded *out);
/* Reads what the splitter kept of a list. `next_page` is left empty on the last page. */
bool decode_list(const struct kind *kind, const struct buf *rest, struct decoded *out, struct buf *next_page);
