/* This module cuts a list or a watch into objects as the bytes arrive, so no list is ever held whole. */
#pragma once

#include "base/str.h"

enum split_format {
	SPLIT_PROTOBUF_LIST,
	SPLIT_PROTOBUF_WATCH,
	SPLIT_JSON_LIST,
	SPLIT_JSON_WATCH,
};

/* Set the first three members and zero the rest. */
struct split {
	enum split_format format;
	bool (*item)(void *arg, const char *bytes, size_t len); /* It returns false for an unreadable item. */
	void *arg;

	struct buf partial; /* This holds an item that is still arriving. */
	struct buf rest;    /* This holds a list's ListMeta, or in JSON all but its items. */
	bool begun;
	uint64_t list_left; /* In protobuf, this many bytes of the list are left in its envelope. */
	int depth;          /* This field and those below serve JSON. */
	bool in_item, in_array, in_string, escaped;
};

/* Returns false once the stream is malformed, or an item is too large or unreadable. */
bool split_feed(struct split *split, const char *bytes, size_t len);
/* Returns whether the stream could end here. */
bool split_whole(const struct split *split);
void split_fini(struct split *split);

/* These four bytes, the NUL included, come before every protobuf envelope. */
#define SPLIT_MAGIC "k8s"
