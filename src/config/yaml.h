/*
 * YAML (and so JSON) as a tree with line numbers, and typed reading of it. Files may be UTF-8 or UTF-16,
 * with a BOM or CRLF. Aliases and merge keys are resolved on loading. An error reads "FILE:LINE: cause".
 */
#pragma once

#include "base/err.h"
#include "base/list.h"

enum {
	YAML_MAX_BYTES = 16 << 20,
	YAML_MAX_DEPTH = 64,
	YAML_MAX_KEYS = 1000,    /* in one mapping, and anchors in one file */
	YAML_MAX_NODES = 200000, /* with every alias expanded, as is YAML_MAX_BYTES of text */
};

#define YAML_NO_BREAK "\xc2\xa0"
#define YAML_NO_BREAK_ADVICE "not valid YAML: replace the no-break space with a plain one"

enum yaml_mode {
	YAML_STRICT,  /* our files: an unknown or duplicate key is an error, as is a second document */
	YAML_LENIENT, /* another tool's: these are ignored, and the last duplicate wins */
};

enum yaml_kind {
	YAML_NULL, /* nothing, ~ or null */
	YAML_TEXT,
	YAML_LIST,
	YAML_MAP,
};

struct yaml_file {
	struct pool *pool;
	const char *name;      /* as given, for messages */
	const char *directory; /* absolute */
	enum yaml_mode mode;
};

struct yaml {
	const struct yaml_file *file;
	enum yaml_kind kind;
	int line;                /* of its key, where it has one */
	const char *key;         /* in a mapping; else NULL */
	const char *text;        /* exactly as written; NULL unless YAML_TEXT */
	LIST(struct yaml) items; /* of a list or a mapping, in order */
};

/* The tree, and all that is read from it, lives in `pool`. An empty file is YAML_NULL. NULL on failure. */
const struct yaml *yaml_load(struct pool *pool, const char *path, enum yaml_mode mode, struct err *err);
/* The same from memory, as though read from `path`. */
const struct yaml *yaml_parse(struct pool *pool, const char *path, const char *bytes, size_t len,
                              enum yaml_mode mode, struct err *err);

/* NULL where `map` is NULL or no mapping, or the key is absent or null. */
const struct yaml *yaml_get(const struct yaml *map, const char *key);
/* The same, and NULL where the value is not text. */
const char *yaml_get_text(const struct yaml *map, const char *key);

/* Sets "FILE:LINE: cause", cleaned for a terminal, and gives -1. */
#define yaml_fail(...) (yaml_format(__VA_ARGS__), err_code())
void yaml_format(const struct yaml *node, struct err *err, const char *format, ...) PRINTF(3, 4);
/* Sets "FILE:LINE: unknown WHAT 'word'; did you mean 'nearest'?" and gives -1. */
int yaml_unknown(const struct yaml *node, const char *what, const char *word, const struct names *known,
                 struct err *err);
/* Fails unless the node is of this kind. Null passes for an empty list or mapping. */
int yaml_expect(const struct yaml *node, enum yaml_kind kind, struct err *err);
/* The index of the node's text among NULL-terminated `words`, or -1. */
int yaml_choice(const struct yaml *node, const char *what, const char *const *words, struct err *err);

/* Each reads one value into `out`, whose type is given beside it. */
typedef int yaml_reader(const struct yaml *node, void *out, struct err *err);
yaml_reader yaml_node;     /* const struct yaml *: the node itself, to read later */
yaml_reader yaml_text;     /* const char *: trimmed; when strict, not empty */
yaml_reader yaml_bool;     /* bool: true, yes, on, false, no or off, in any case, quoted or not */
yaml_reader yaml_int;      /* int: a whole number from 0, quoted or not */
yaml_reader yaml_duration; /* int64_t, milliseconds: 90s, 1h30m; above 0 */
yaml_reader yaml_path;     /* const char *: absolute, from ~ or the file's directory; "" gives NULL */
yaml_reader yaml_names;    /* struct names: a list of texts, or one text */
yaml_reader yaml_pairs;    /* struct pairs: a mapping of texts; null is "" */

/* Calls `read` on each item of a list, or on a single value that stands for a list of one. */
int yaml_each(const struct yaml *node, yaml_reader *read, void *out, struct err *err);
/* `path` made absolute as by yaml_path. NULL, with the error set, where ~ cannot be resolved. */
const char *yaml_resolve(const struct yaml *node, const char *path, struct err *err);

struct yaml_field {
	const char *key; /* NULL ends a table */
	yaml_reader *read;
	size_t offset;
	bool required;
	const struct yaml_field *fields; /* in place of `read`: a nested mapping, read at `offset` too */
};

/*
 * Reads a mapping into the struct at `out`, in the table's order. An absent key changes nothing. A null
 * is the same when lenient; when strict it is an empty list or mapping, and otherwise an error.
 */
int yaml_read(const struct yaml *map, const struct yaml_field *fields, void *out, struct err *err);
/* "true" or "false" for any word that YAML takes for one, else NULL. */
const char *yaml_truth(const char *text);
