#include "platform/kube/split.h"

enum {
	ITEM_MOST = 16 << 20, /* etcd stores no object above 1.5 MiB unless told to */
	TAG_LIST_META = 1 << 3 | 2,
	TAG_CONTENT = 2 << 3 | 2, /* an envelope's list, and a list's item */
};

/* Each of these looks at the start of what is pending: it returns the bytes used, 0 to wait, or -1. */

static ptrdiff_t
cut_frame(struct split *split, const unsigned char *at, size_t len)
{
	if (len < 4)
		return 0;

	size_t size = (size_t)at[0] << 24 | (size_t)at[1] << 16 | (size_t)at[2] << 8 | at[3];

	if (size > ITEM_MOST)
		return -1;
	if (len < 4 + size)
		return 0;
	return split->item(split->arg, (const char *)at + 4, size) ? (ptrdiff_t)(4 + size) : -1;
}

/* Every field of an envelope and of a list is a one-byte tag, a length and that many bytes. */
static ptrdiff_t
cut_field(struct split *split, const unsigned char *at, size_t len)
{
	uint64_t size = 0;
	size_t head = 1;

	if (!split->begun) {
		if (len < sizeof(SPLIT_MAGIC))
			return 0;
		split->begun = memcmp(at, SPLIT_MAGIC, sizeof(SPLIT_MAGIC)) == 0;
		return split->begun ? (ptrdiff_t)sizeof(SPLIT_MAGIC) : -1;
	}
	do {
		if (head >= len)
			return 0;
		if (head > 8 || (at[0] & 0x87) != 2)
			return -1;
		size |= (uint64_t)(at[head] & 0x7f) << 7 * (head - 1);
	} while (at[head++] & 0x80);

	if (!split->list_left && at[0] == TAG_CONTENT) {
		split->list_left = size;
		return (ptrdiff_t)head;
	}
	if (size > ITEM_MOST || (split->list_left && head + size > split->list_left))
		return -1;
	if (len < head + size)
		return 0;
	if (split->list_left) {
		split->list_left -= head + size;
		if (at[0] == TAG_LIST_META)
			buf_add(&split->rest, at + head, size);
		if (at[0] == TAG_CONTENT && !split->item(split->arg, (const char *)at + head, size))
			return -1;
	}
	return split->rest.len > ITEM_MOST ? -1 : (ptrdiff_t)(head + size);
}

static bool
feed_protobuf(struct split *split, const char *bytes, size_t len)
{
	struct buf *partial = &split->partial;
	size_t used = 0;
	ptrdiff_t step;

	buf_add(partial, bytes, len);
	do {
		step = (split->format == SPLIT_PROTOBUF_LIST ? cut_field : cut_frame)(
			split, (const unsigned char *)partial->at + used, partial->len - used);
		used += (size_t)MAX(step, 0);
	} while (step > 0);
	buf_drop(partial, used);
	return step == 0;
}

/* Follows strings and nesting only. An item is an object at the top of a watch, or in a list's array. */
static bool
feed_json(struct split *split, const char *bytes, size_t len)
{
	bool list = split->format == SPLIT_JSON_LIST;
	int item_depth = list ? 2 : 0;
	size_t from = 0;

	for (size_t i = 0; i < len; i++) {
		char byte = bytes[i];

		if (split->in_string) {
			split->in_string = split->escaped || byte != '"';
			split->escaped = !split->escaped && byte == '\\';
		} else if (byte == '"') {
			split->in_string = true;
		} else if (byte == '{' || byte == '[') {
			if (split->depth == item_depth && (split->in_array || !list)) {
				split->in_item = true;
				from = i;
			}
			if (list && split->depth == 1 && byte == '[') {
				split->in_array = true;
				buf_puts(&split->rest, "[");
			}
			split->begun = true;
			if (++split->depth > ITEM_MOST)
				return false;
		} else if (byte == '}' || byte == ']') {
			if (--split->depth < 0)
				return false;
			split->in_array &= split->depth > 1;
			if (split->in_item && split->depth == item_depth) {
				buf_add(&split->partial, bytes + from, i + 1 - from);
				split->in_item = false;
				if (!split->item(split->arg, split->partial.at, split->partial.len))
					return false;
				buf_drop(&split->partial, split->partial.len);
			}
		}
		if (list && !split->in_array)
			buf_add(&split->rest, &byte, 1);
	}
	if (split->in_item)
		buf_add(&split->partial, bytes + from, len - from);
	return split->partial.len <= ITEM_MOST && split->rest.len <= ITEM_MOST;
}

bool
split_feed(struct split *split, const char *bytes, size_t len)
{
	return (split->format >= SPLIT_JSON_LIST ? feed_json : feed_protobuf)(split, bytes, len);
}

bool
split_whole(const struct split *split)
{
	bool list = split->format == SPLIT_PROTOBUF_LIST || split->format == SPLIT_JSON_LIST;

	return !split->partial.len && !split->list_left && !split->depth && (split->begun || !list);
}

void
split_fini(struct split *split)
{
	buf_fini(&split->partial);
	buf_fini(&split->rest);
}
