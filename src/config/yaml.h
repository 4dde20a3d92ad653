/*
 * This module loads YAML, and so JSON, as a tree with line numbers, and reads typed values from it. Files may
 * be UTF-8 or UTF-16, with a BOM or CRLF. Aliases and merge keys are resolved on loading. An error reads
 * "FILE:LINE: cause".
 */
#pragma once

#include "base/err.h"
#include "base/list.h"

enum {
	YAML_MAX_BYTES = 16 << 20,
	YAML_MAX_DEPTH = 64,
	YAML_MAX_KEYS = 1000,    /* This limits the keys of a mapping, and the anchors of a file. */
	YAML_MAX_NODES = 200000, /* Aliases count as expanded, as they do for YAML_MAX_BYTES. */
};

#define YAML_NO_BREAK "\xc2\xa0"
#define YAML_NO_BREAK_ADVICE "not valid YAML: replace the no-break space with a plain one"

enum yaml_mode {
	YAML_STRICT,  /* In pitwall's files, an unknown or duplicate key or a second document is an error. */
	YAML_LENIENT, /* In another tool's files these are ignored, and the last duplicate wins. */
	YAML_DOCUMENTS, /* This is lenient too, and gives a list of all the documents. */
};

enum yaml_kind {
	YAML_NULL, /* The value is missing, ~ or null. */
	YAML_TEXT,
	YAML_LIST,
	YAML_MAP,
};

struct yaml_file {
	struct pool *pool;
	const char *name;      /* Messages use the name as it was given. */
	const char *directory; /* The directory is absolute. */
	enum yaml_mode mode;
};

struct yaml {
	const struct yaml_file *file;
	enum yaml_kind kind;
	int line;         /* This is the line of the node's key, where it has one. */
	const char *key;  /* The key is NULL outside a mapping. */
	const char *text; /* It is as written, but for !!binary. It is NULL unless the kind is YAML_TEXT. */
	struct yaml_items {
		struct yaml *at;
		size_t len;
	} items; /* A list or a mapping has its items here, in order. */
};

/* The tree, and all that is read from it, lives in `pool`. An empty file is YAML_NULL. Failure gives NULL. */
const struct yaml *yaml_load(struct pool *pool, const char *path, enum yaml_mode mode, struct err *err);
/* Loads from memory, as though read from `path`. */
const struct yaml *yaml_parse(struct pool *pool, const char *path, const char *bytes, size_t len,
                              enum yaml_mode mode, struct err *err);

/* Returns NULL where `map` is NULL or no mapping, or the key is absent or null. */
const struct yaml *yaml_get(const struct yaml *map, const char *key);
/* Returns NULL where yaml_get does, and where the value is not text. */
const char *yaml_get_text(const struct yaml *map, const char *key);
/* Returns `otherwise` where yaml_get gives NULL, and where the value is no word for true or false. */
bool yaml_get_flag(const struct yaml *map, const char *key, bool otherwise);
/* Returns the items of a list or a mapping. NULL has none. */
const struct yaml_items *yaml_items(const struct yaml *node);

/* Sets "FILE:LINE: cause", cleaned for a terminal, and gives -1. */
#define yaml_fail(...) (yaml_format(__VA_ARGS__), err_code())
void yaml_format(const struct yaml *node, struct err *err, const char *format, ...) PRINTF(3, 4);
/* Sets "FILE:LINE: unknown WHAT 'word'; did you mean 'nearest'?" and gives -1. */
int yaml_unknown(const struct yaml *node, const char *what, const char *word, const struct names *known,
                 struct err *err);
/* Fails unless the node is of this kind. Null passes for an empty list or mapping. */
int yaml_expect(const struct yaml *node, enum yaml_kind kind, struct err *err);
/* Returns the index of the node's text among the NULL-terminated `words`, or -1. */
int yaml_choice(const struct yaml *node, const char *what, const char *const *words, struct err *err);

/* A reader puts one value into `out`. The comment beside each reader names the type of that value. */
typedef int yaml_reader(const struct yaml *node, void *out, struct err *err);
yaml_reader yaml_node; /* It gives the const struct yaml * itself, to read later. */
yaml_reader yaml_text; /* It gives a trimmed const char *, which is not empty when strict. */
yaml_reader yaml_bool; /* It gives a bool from true, yes, on, false, no or off, in any case, quoted or not. */
yaml_reader yaml_int;  /* It gives an int from a whole number that is not negative, quoted or not. */
yaml_reader yaml_duration; /* It gives an int64_t of milliseconds above 0, from 90s or 1h30m. */
yaml_reader yaml_path; /* It gives an absolute const char *, from ~ or the file's directory. "" gives NULL. */
yaml_reader yaml_names; /* It gives a struct names from a list of texts, or from one text. */
yaml_reader yaml_pairs; /* It gives a struct pairs from a mapping of texts. Null counts as "". */

/* Calls `read` on each item of a list, or on a single value that stands for a list of one. */
int yaml_each(const struct yaml *node, yaml_reader *read, void *out, struct err *err);
/* Makes `path` absolute as yaml_path does. It fails with NULL where ~ cannot be resolved. */
const char *yaml_resolve(const struct yaml *node, const char *path, struct err *err);

struct yaml_field {
	const char *key; /* A NULL key ends a table. */
	yaml_reader *read;
	size_t offset;
	bool required;
	/* In place of `read`, these fields read a nested mapping at `offset`. */
	const struct yaml_field *fields;
};

/*
 * Reads a mapping into the struct at `out`, in the table's order. An absent key changes nothing. A null
 * is the same when lenient; when strict it is an empty list or mapping, and otherwise an error.
 */
int yaml_read(const struct yaml *map, const struct yaml_field *fields, void *out, struct err *err);
/* Returns "true" or "false" for any word that YAML takes for one of them, or else NULL. */
const char *yaml_truth(const char *text);
