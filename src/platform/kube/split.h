/* Cuts a list or a watch into its objects as the bytes arrive, so that no list is ever held whole. */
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
	bool (*item)(void *arg, const char *bytes, size_t len); /* false: unreadable */
	void *arg;

	struct buf partial; /* of an item that is still arriving */
	struct buf rest;    /* of a list: its ListMeta, or in JSON all but its items */
	bool begun;
	uint64_t list_left; /* protobuf: bytes of the list inside its envelope */
	int depth;          /* JSON, as are those below */
	bool in_item, in_array, in_string, escaped;
};

/* False once the stream is malformed, or an item is too large or unreadable. */
bool split_feed(struct split *split, const char *bytes, size_t len);
/* Whether the stream could end here. */
bool split_whole(const struct split *split);
void split_fini(struct split *split);

/* The four bytes before every protobuf envelope, the NUL included. */
#define SPLIT_MAGIC "k8s"
