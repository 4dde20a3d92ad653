#include "ui/keys.h"

#include "base/str.h"
#include "base/text.h"

enum {
	REPEAT_MS = 100,        /* keyboards repeat faster than this, and fingers do not */
	LONG_READ = 512,        /* a read this long may be one piece of a longer paste */
	PASTE_SILENCE_MS = 3000 /* a paste whose closing bracket is lost must not deafen the console */
};

static const struct sequence {
	unsigned char final;
	long number; /* the first parameter, or 0 for any */
	uint32_t code;
} sequences[] = {
	{ 'A', 0, KEY_UP },        { 'B', 0, KEY_DOWN }, { 'C', 0, KEY_RIGHT },    { 'D', 0, KEY_LEFT },
	{ 'H', 0, KEY_HOME },      { 'F', 0, KEY_END },  { 'Z', 0, KEY_BACK_TAB }, { '~', 1, KEY_HOME },
	{ '~', 7, KEY_HOME },      { '~', 4, KEY_END },  { '~', 8, KEY_END },      { '~', 5, KEY_PAGE_UP },
	{ '~', 6, KEY_PAGE_DOWN },
};

bool
key_is_text(uint32_t code)
{
	return code >= ' ' && code < KEY_UP && (code < 0x7f || code >= 0xa0);
}

static void
emit(struct decoder *decoder, uint32_t code)
{
	struct key *key = vec_add(&decoder->keys);

	key->code = code == '\n' ? KEY_ENTER : code == '\b' ? KEY_BACKSPACE : code;
	key->origin = decoder->pasting ? ORIGIN_PASTED : ORIGIN_TYPED;
}

static void
enter(struct decoder *decoder, int state)
{
	decoder->state = state;
	decoder->partial_len = 0;
	memset(decoder->partial, 0, sizeof(decoder->partial));
}

static void
keep(struct decoder *decoder, unsigned char byte)
{
	if (decoder->partial_len < sizeof(decoder->partial) - 1)
		decoder->partial[decoder->partial_len++] = (char)byte;
}

static void
sequence_byte(struct decoder *decoder, unsigned char byte)
{
	long number = strtol(decoder->partial, NULL, 10);

	/* The Linux console sends F1 to F5 as ESC [ [ A to E. */
	if (byte < '@' || (byte == '[' && !decoder->partial_len)) {
		keep(decoder, byte);
		return;
	}
	if (byte == '~' && (number == 200 || number == 201))
		decoder->pasting = number == 200;
	for (size_t i = 0; i < COUNT(sequences) && decoder->partial[0] != '['; i++) {
		if (sequences[i].final == byte && (!sequences[i].number || sequences[i].number == number))
			emit(decoder, sequences[i].code);
	}
	enter(decoder, DECODE_TEXT);
}

static void
text_byte(struct decoder *decoder, unsigned char byte)
{
	uint32_t code;

	if ((byte & 0xc0) != 0x80)
		enter(decoder, DECODE_TEXT);
	keep(decoder, byte);
	if (text_decode(decoder->partial, &code)) {
		emit(decoder, code);
		enter(decoder, DECODE_TEXT);
	}
}

static void
decode(struct decoder *decoder, unsigned char byte)
{
	bool escaped = decoder->state == DECODE_ESCAPE;

	if (byte == KEY_ESCAPE) {
		if (escaped)
			emit(decoder, KEY_ESCAPE);
		enter(decoder, DECODE_ESCAPE);
	} else if ((escaped || decoder->state == DECODE_LATE) && (byte == '[' || byte == 'O')) {
		enter(decoder, DECODE_SEQUENCE);
	} else if (escaped && byte != KEY_CTRL_C) {
		enter(decoder, DECODE_TEXT); /* Alt with a key */
	} else if (decoder->state == DECODE_SEQUENCE && byte >= ' ') {
		sequence_byte(decoder, byte);
	} else {
		text_byte(decoder, byte);
	}
}

/* How far the keys of this read can be trusted, from their company and their pace. */
static enum origin
classify(struct decoder *decoder, int64_t gap_ms)
{
	uint32_t first = decoder->keys.at[0].code;
	bool mixed = gap_ms < REPEAT_MS && decoder->read_len >= LONG_READ;

	EACH (key, &decoder->keys)
		mixed |= key->code != first;
	decoder->repeats = first == decoder->last && gap_ms < REPEAT_MS ? MIN(decoder->repeats + 1, 2) : 0;
	decoder->last = decoder->keys.at[decoder->keys.len - 1].code;
	if (mixed)
		return ORIGIN_BURST;
	return decoder->keys.len > 1 || decoder->repeats == 2 ? ORIGIN_HELD : ORIGIN_TYPED;
}

void
decoder_feed(struct decoder *decoder, const char *bytes, size_t len, int64_t now_ms)
{
	int64_t gap_ms = now_ms - decoder->read_ms;

	decoder->keys.len = 0;
	if (gap_ms > PASTE_SILENCE_MS)
		decoder->pasting = false;
	for (size_t i = 0; i < len; i++)
		decode(decoder, (unsigned char)bytes[i]);
	if (decoder->keys.len) {
		enum origin origin = classify(decoder, gap_ms);

		EACH (key, &decoder->keys)
			key->origin = MAX(key->origin, origin);
	}
	decoder->read_ms = now_ms;
	decoder->read_len = len;
}

void
decoder_expire(struct decoder *decoder)
{
	decoder->keys.len = 0;
	if (decoder->state == DECODE_ESCAPE) {
		emit(decoder, KEY_ESCAPE);
		enter(decoder, DECODE_LATE);
	}
}

void
decoder_fini(struct decoder *decoder)
{
	vec_fini(&decoder->keys);
}
