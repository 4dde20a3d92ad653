/* These are RKE2's settings: where each can come from, and what it does if it differs between nodes. */
#pragma once

#include "core/spec/window.h"

/* This stands for a key that a file sets to an empty text, where RKE2 does not take that for unset. */
#define SETTING_EMPTY "\"\""

enum option_form {
	FORM_TEXT,
	FORM_SWITCH,   /* It is on or off, in any of YAML's and Go's spellings. */
	FORM_SET,      /* It is a list whose order means nothing. */
	FORM_SEQUENCE, /* It is a list whose first item has a meaning of its own. */
	FORM_ADDRESS,  /* Each node has its own value, so only its presence counts. */
};

enum option_rule {
	IF_DIFFERS_WARN,
	IF_DIFFERS_IGNORE,          /* It is the node's own, or another check covers it. */
	IF_DIFFERS_JOIN_FAILS,      /* RKE2 turns the server away. */
	IF_DIFFERS_CLUSTER_CHANGES, /* A server that starts applies its own value to the whole cluster. */
	IF_LACKING_NODE_SUFFERS,    /* The node joins, and then fails at part of its work. */
};

struct rke2_option {
	const char *key; /* A leading "*" matches any beginning. */
	enum option_rule rule;
	unsigned roles; /* The rule is for a node with one of these roles. With none, it is for all. */
	enum option_form form;
	const char *otherwise; /* RKE2 uses this where the setting is absent. */
	const char *effect;    /* It says what a difference does, to follow "so". */
	const char *variable;  /* This variable sets it. "RKE2_*" stands for the key in capitals. */
	bool secret;
};

/* Returns the row at this index, or NULL past the last. A setting that implies another comes first. */
const struct rke2_option *rke2_option_at(size_t index);
/* Returns the key's first row for a node with these roles. Any other key is text that only warns. */
const struct rke2_option *rke2_option(const char *key, unsigned roles);

/*
 * Applies the entries of one more file, as RKE2 does: the last value wins, and "key+" appends. "key[]" and
 * "key+[]" are single items of a list. In `settings` a list is joined with ",".
 */
void rke2_settings_apply(struct pool *pool, struct pairs *settings, const struct pairs *entries);
/* Adds the flags among a command line's words. A flag that is a list gets a "+", as it extends the files'. */
void rke2_settings_of_flags(struct pool *pool, struct pairs *flags, const struct names *words);
/* Adds what an environment sets, except for keys that are set already, since files and flags win. */
void rke2_settings_of_environment(struct pool *pool, struct pairs *settings, const struct pairs *environment);
