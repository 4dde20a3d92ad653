/*
 * The decoder turns a terminal's bytes into keys, and tells typed keys from pasted and repeated keys. It uses
 * no I/O and no clock.
 */
#pragma once

#include "base/list.h"

/* Any other key is its Unicode character. */
enum {
	KEY_CTRL_C = 3,
	KEY_TAB = '\t',
	KEY_CTRL_L = 12,
	KEY_ENTER = '\r',
	KEY_CTRL_U = 21,
	KEY_CTRL_Z = 26,
	KEY_ESCAPE = 27,
	KEY_BACKSPACE = 127,
	KEY_UP = 0x110000,
	KEY_DOWN,
	KEY_LEFT,
	KEY_RIGHT,
	KEY_PAGE_UP,
	KEY_PAGE_DOWN,
	KEY_HOME,
	KEY_END,
	KEY_BACK_TAB,
};

/* The origins are in order of trust, the most trusted first. */
enum origin {
	ORIGIN_TYPED,
	ORIGIN_HELD,   /* The same key came over and over. */
	ORIGIN_BURST,  /* Several keys came together, from a paste without brackets or a slow link. */
	ORIGIN_PASTED, /* The key came between paste brackets. */
};

struct key {
	uint32_t code;
	enum origin origin;
};

/* A zeroed decoder is ready for use. */
struct decoder {
	VEC(struct key) keys; /* The latest call decoded these keys. */
	enum {
		DECODE_TEXT,
		DECODE_ESCAPE,
		DECODE_LATE, /* An Escape has passed, and may yet prove the start of a sequence. */
		DECODE_SEQUENCE,
	} state;
	char partial[16]; /* It holds a sequence's parameters, or the start of a UTF-8 character. */
	size_t partial_len;
	bool pasting;
	int64_t read_ms; /* The previous bytes came at this time. */
	size_t read_len;
	uint32_t last;
	int repeats;
};

/* Decodes the bytes of one read. A sequence or character may end in a later one. */
void decoder_feed(struct decoder *decoder, const char *bytes, size_t len, int64_t now_ms);
/* Call when nothing has followed DECODE_ESCAPE for a moment: it was the Escape key. */
void decoder_expire(struct decoder *decoder);
void decoder_fini(struct decoder *decoder);

bool key_is_text(uint32_t code);
