/* This module reads talhelper's talconfig.yaml with the variables of talenv.yaml, and what it renders. */
#pragma once

#include "config/yaml.h"
#include "core/facts/facts.h"

struct talconfig {
	struct pool *pool; /* The pool holds the talconfig, and all that is made from it. */
	const char *path, *text;
	struct pairs variables;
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
/* Returns the index of the block with this hostname, or -1. */
int talconfig_find(const struct talconfig *config, const char *hostname);
/* Returns a node's block from the tree `root` or `raw`. */
const struct yaml *talconfig_block(const struct yaml *root, size_t index);
/* Returns the block's value for a key, or else its role's default. */
const struct yaml *talconfig_setting(const struct talconfig *config, size_t index, const char *key);
/* Returns the name of the file that talhelper renders for a block. */
const char *talconfig_file_name(const struct talconfig *config, size_t index);

/* The readers of both kinds of file use these. `tree` is any part of a file that describes links. */
void talconfig_read_network(struct talos_node *node, const struct yaml *tree);
void talconfig_read_disk(struct talos_node *node, const struct yaml *device, const struct yaml *selector);
/* Returns the Image Factory ID in an installer's reference, or NULL. */
const char *talconfig_schematic(struct pool *pool, const char *image);
bool talconfig_is_true(const struct yaml *node);
