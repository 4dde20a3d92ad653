/* A revision is a talconfig's text as an edit of one block changes it, step by step. Only the edits use it.
 */
#pragma once

#include "config/talos/talconfig_edit.h"
#include "config/talos/talconfig_outline.h"

/* A change replaces one word with another. */
struct change {
	const char *from, *to;
	const char *near; /* If this is set, the word must stand under this key, or on a line with it. */
	bool yields;      /* A value that another block has too is about the peer, and stays. */
};

struct revision {
	const struct talconfig *config; /* This is the talconfig before the edit. */
	struct pool *pool;
	struct outline outline;
	const char *hostname;
	size_t index;                   /* The block has this place in the revised text. */
	const struct talos_node *model; /* The block describes this node at first. */
	LIST(struct change) changes;
	struct splice *splice;
	struct err *err;
	int steps;
	bool failed; /* After a failure the text stays as it is, and `err` has the first cause. */
};

/* Returns false, and fails the revision, if the nodes are not a list with a dash for each. */
bool revision_begin(struct revision *revision, const struct talconfig *config, size_t index,
                    struct splice *out, struct err *err);
/* Fills in the splice, and `after` with the talconfig as it would be, if only this node has changed. */
int revision_end(struct revision *revision, struct talconfig *after);
void revision_fail(struct revision *revision, const char *format, ...) PRINTF(2, 3);
void revision_note(const struct revision *revision, struct names *notes, const char *format, ...)
	PRINTF(3, 4);

/* Each of the functions that change the text voids all pieces. */
const struct piece *revision_node(const struct revision *revision, size_t index);
const struct piece *revision_block(const struct revision *revision);
/* Returns the end of a block's last line, or of the comments that are indented below that. */
size_t revision_block_end(const struct revision *revision, const struct piece *block);
/* Tells whether a blank line stands above a block and its comments. */
bool revision_is_set_apart(const struct revision *revision, const struct piece *block);
void revise(struct revision *revision, size_t start, size_t end, const char *added);
/* Puts an item at the end of a list or a mapping. `text` has no dash, and its lines are flush left. */
void revision_append(struct revision *revision, const struct piece *parent, const char *text);
/* Puts an entry such as "key: value" in the place of `old`, or at the block's end if `old` is NULL. */
void revision_put(struct revision *revision, const struct piece *old, const char *text);
/* Takes a piece out, and with it a list or a mapping that would be left empty. */
void revision_drop(struct revision *revision, const struct piece *piece);
/* Moves each anchor of the block that `moves` selects to the first alias outside the block. */
void revision_hand_over(struct revision *revision, bool (*moves)(const struct piece *anchored, void *arg),
                        void *arg);
/* Returns the text in double quotes. */
const char *revision_quote(const struct revision *revision, const char *text);
/* Tells whether two trees are equal. Either may be NULL. */
bool revision_same(const struct yaml *a, const struct yaml *b);
/* Proves that the splice changes the node alone, and gives the talconfig as it would be. */
int revision_prove(const struct talconfig *config, const char *hostname, const struct splice *splice,
                   struct talconfig *after, struct err *err);

/* These are in talconfig_settings.c. */

/* Sets a key of the block to `text`, which is YAML. */
void setting_put(struct revision *revision, const char *key, const char *text);
void setting_disk(struct revision *revision, const struct pairs *disk);
/* Gives an installer to a block that has no schematic ID to replace. */
void setting_schematic(struct revision *revision, const char *schematic);
/* Gives a block without interfaces one, from the values "mac", "prefix" and "gateway". */
void setting_static_link(struct revision *revision, const struct pairs *values);
/* Sets the key unless it has this value by now, or with `may_be_name` a DNS name of the node's. */
void setting_settle(struct revision *revision, const char *key, const char *wanted, bool may_be_name);

/* These are in talconfig_words.c. */

/* Returns the text with the values of its variables. One that has no value stays, as ${name}. */
const char *words_resolve(const struct revision *revision, const char *text);
/* Returns where the text has the word, whatever marks stand next to it, or NULL. */
const char *words_find(const char *text, const char *word);
/* Returns a scalar with the revision's changes. `field` is the key that it stands under. */
const char *words_change(struct revision *revision, const char *text, const char *field);
/* Tells whether another block than the model's has this scalar under this key. */
bool words_are_shared(const struct revision *revision, const char *scalar, const char *field);

/* These are in talconfig_patches.c. `wanted` holds the window's patches, as a block would name them. */

/* Gives a new block the files that fit it, in place of its model's own. */
void patches_carry_over(struct revision *revision, const struct names *wanted, bool succeeds);
/* Takes out of a worker's block the patches that only a control plane may have. */
void patches_demote(struct revision *revision);
bool patch_is_for_control_plane(const struct revision *revision, const struct piece *patch);
void patches_add(struct revision *revision, const struct names *wanted);
/* Returns the window's patches that the model lacks, each in a form such as "@./patches/x.yaml". */
struct names patches_wanted(const struct revision *revision, const struct pairs *values);

/* This is in talconfig_review.c. It fails a block that kept what had to change, and notes what is in doubt.
 */
void review_block(struct revision *revision, const struct talconfig *after, const struct pairs *values);
