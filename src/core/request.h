/* What an operator may ask of the core: values without pointers, like the view. */
#pragma once

#include "base/err.h"
#include "core/spec/sizes.h"

/* Names a node for a query or request. A side tells the two machines of a takeover apart. */
struct node_ref {
	char name[NAME_SIZE];
	char side[8];
};

enum request_kind {
	REQUEST_NEXT,     /* proposes the runbook's next step, or to resume */
	REQUEST_VERB,     /* proposes `verb`: an action on `node`, or a decision such as "waive" */
	REQUEST_ROLLBACK, /* after a stop, runs plan `id` at once; otherwise proposes it */
	REQUEST_CONFIRM,  /* proposal `id`, with what was typed in `text` */
	REQUEST_CANCEL,   /* withdraws the proposal */
	REQUEST_HALT,
	REQUEST_RESTAGE,   /* in a staging with nothing open: every machine is due again */
	REQUEST_SET_ASIDE, /* the same: gives up the current machine, for the reason in `text` */
};

struct request {
	enum request_kind kind;
	char by[NAME_SIZE]; /* the operator; the engine's own where empty */
	uint64_t id;
	char verb[WORD_SIZE];
	struct node_ref node;
	char text[TEXT_SIZE]; /* for a verb, its argument: "csi" to waive, "drain 10m" to extend */
	unsigned consents;
};

/* One entry of the `:` palette and of `pitwall do`. */
struct verb {
	const char *name, *help;
	const char *argument; /* It is a placeholder for the help, such as "GATE", or NULL. */
	bool on_node;
	int most_words; /* The argument has up to this many words. It is 0 without one, and for free text. */
};

/* The verbs in the order to list them; false past the last. */
bool verb_at(size_t index, struct verb *verb);
int verb_find(const char *name, struct verb *verb, struct err *err);
/* The two machines of a takeover are told apart as old/NAME and new/NAME. */
struct node_ref verb_node(const char *word);
