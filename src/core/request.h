/* A request is what an operator asks of the core. Like the view, it is a value without pointers. */
#pragma once

#include "base/err.h"
#include "core/spec/sizes.h"

/* A reference names a node for a query or a request. Its side tells the two machines of a takeover apart. */
struct node_ref {
	char name[NAME_SIZE];
	char side[8];
};

enum request_kind {
	REQUEST_NEXT, /* It proposes the runbook's next step, or to resume. */
	REQUEST_RUN, /* It proposes the rest of the replacement, or what an earlier such confirmation covered.
	              */
	REQUEST_VERB,     /* It proposes `verb`: an action on `node`, or a decision such as "waive". */
	REQUEST_ROLLBACK, /* It runs plan `id` at once after a stop, and otherwise proposes the plan. */
	REQUEST_CONFIRM,  /* It confirms proposal `id`, with what was typed in `text`. */
	REQUEST_CANCEL,   /* It withdraws the proposal. */
	REQUEST_HALT,
	REQUEST_RESTAGE,   /* It makes every machine of a staging due again. No machine may be open. */
	REQUEST_SET_ASIDE, /* It gives up a staging's current machine, for the reason in `text`. */
};

struct request {
	enum request_kind kind;
	char by[NAME_SIZE]; /* It names the operator. If it is empty, the engine's operator is meant. */
	uint64_t id;
	char verb[WORD_SIZE];
	struct node_ref node;
	char text[TEXT_SIZE]; /* It holds a verb's argument: "csi" to waive, "drain 10m" to extend. */
	unsigned consents;
};

/* A verb is one entry of the `:` palette and of `pitwall do`. */
struct verb {
	const char *name, *help;
	const char *argument; /* It is a placeholder for the help, such as "GATE", or NULL. */
	bool on_node;
	int most_words; /* The argument has up to this many words. It is 0 without one, and for free text. */
	bool console_only;
};

/* Gives the verbs in the order to list them. Returns false past the last. */
bool verb_at(size_t index, struct verb *verb);
int verb_find(const char *name, struct verb *verb, struct err *err);
/* The two machines of a takeover are told apart as old/NAME and new/NAME. */
struct node_ref verb_node(const char *word);
