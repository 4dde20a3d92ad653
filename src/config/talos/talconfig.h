/* This module reads talhelper's talconfig.yaml with the variables of talenv.yaml. */
#pragma once

#include "config/yaml.h"
#include "core/facts/facts.h"

struct talconfig {
	struct pool *pool; /* The pool holds the talconfig, and all that is made from it. */
	const char *path, *text;
	struct pairs variables;
	struct pairs used; /* It maps each variable as the text spells it to its value, if it has one. */
	const struct yaml *root;
	const struct yaml *raw; /* This is the tree with each variable left in, as $(name). */
	const char *cluster, *version, *kubernetes;
	/* The nodes are in the order of their blocks, with their role's defaults. */
	LIST(struct talos_node) nodes;
};

/* A variable that is unset or encrypted stays, as $(name): only a node's name or address may not have one. */
int talconfig_load(struct talconfig *config, struct pool *pool, const char *path, struct err *err);
/* Reads `text` in place of the text that `config` has. */
int talconfig_parse(struct talconfig *config, const char *text, struct err *err);
/* Returns the index of the block with this hostname, or else with its first label, or -1. */
int talconfig_find(const struct talconfig *config, const char *hostname);
/* Returns a node's block from the tree `root` or `raw`. */
const struct yaml *talconfig_block(const struct yaml *root, size_t index);
/* Returns the block's value for a key, or else its role's default. */
const struct yaml *talconfig_setting(const struct talconfig *config, size_t index, const char *key);
/* Returns the name of the file that talhelper renders for a block. */
const char *talconfig_file_name(const struct talconfig *config, size_t index);
/* Returns that file's path in a directory, or without one in talhelper's own. */
const char *talconfig_rendered_path(const struct talconfig *config, const char *directory, size_t index);

/*
 * `text` starts with a dollar sign. This sets the length of the variable there, and returns its value, or
 * NULL if that is unset or encrypted.
 */
const char *talconfig_variable(const struct talconfig *config, const char *text, size_t *len);
/* Returns the name of the first variable that is left in a value of the tree `root`, or NULL. */
const char *talconfig_unknown(const struct talconfig *config, const char *value);
/* Returns a value of the tree `root` with the variable that it was made from. */
const char *talconfig_as_written(const struct talconfig *config, const char *value);
/* Returns the text of a file that the talconfig names, with its variables replaced, or NULL. */
const char *talconfig_read_file(const struct talconfig *config, const char *path);
/* Tells whether a block other than this one lists a file, as in "@./patches/x.yaml". */
bool talconfig_shares_file(const struct talconfig *config, size_t index, const char *reference);
/* Fills in a node's links, addresses and identifiers. The node has its `ips`. */
void talconfig_read_identity(const struct talconfig *config, size_t index, struct talos_node *node);
/* Sets the typicality of each node, and tells which identifiers are shared. */
void talconfig_compare(struct talconfig *config);

bool talconfig_is_true(const struct yaml *node);
