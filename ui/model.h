/*
 * The model is what the console remembers between frames: the latest view, the selection, and what is being
 * typed.
 */
#pragma once

#include "core/console.h"
#include "ui/keys.h"

/* A mode says what takes the keys. The modes up to MODE_HELP are also the pages. */
enum mode {
	MODE_BOARD = 1 << 0,
	MODE_WINDOW = 1 << 1,
	MODE_NODES = 1 << 2,
	MODE_PODS = 1 << 3,
	MODE_LOG = 1 << 4,
	MODE_EVIDENCE = 1 << 5,
	MODE_EXPLAIN = 1 << 6, /* It is the page of causes, or of one pod. */
	MODE_HELP = 1 << 7,
	MODE_ASK = 1 << 8,    /* It is a dialog that `y` confirms. */
	MODE_BOXES = 1 << 9,  /* In a dialog with a text field, a consent has the focus. */
	MODE_FIELD = 1 << 10, /* In such a dialog, the field has the focus. */
	MODE_PALETTE = 1 << 11,
	MODE_FILTER = 1 << 12,
	MODE_QUIT = 1 << 13,
	MODE_SMALL = 1 << 14,

	MODES_TABLE = MODE_WINDOW | MODE_PODS,
	MODES_TAB = MODE_BOARD | MODE_NODES | MODE_LOG | MODES_TABLE,
	MODES_PAGE = MODES_TAB | MODE_EVIDENCE | MODE_EXPLAIN | MODE_HELP,
	MODES_NODE = MODE_BOARD | MODE_NODES | MODE_EVIDENCE,
	MODES_DIALOG = MODE_ASK | MODE_BOXES | MODE_FIELD,
	MODES_PROMPT = MODE_PALETTE | MODE_FILTER,
	MODES_TEXT = MODES_PROMPT | MODE_FIELD,
	MODES_ALL = (1 << 15) - 1,
};

enum {
	FAR = 1 << 24
}; /* A move of this size goes to the very start or end. */

/* A field takes more than a request does, so that too long a text is refused and never sent cut. */
enum {
	FIELD_SIZE = TEXT_SIZE + 8
};

/* The banner shows a rollback plan up to this size. For a longer plan, `B` opens a dialog. */
enum {
	BANNER_PLAN_SIZE = 640
};

/* A scroll is a position in a list. Drawing sets `last` and `rows`, since nothing else can know them. */
struct scroll {
	int top, last, rows;
};

struct node_list {
	char filter[FIELD_SIZE];
	struct node_ref selected;
	int index; /* The selected node is, or was, at this row. */
	bool gone; /* The selected node has left the list. No other node is selected unasked. */
	int top, rows;
	struct node_page page;
};

/* No key acts on a row of a table, so its selection may pass to a neighbour when the row has gone. */
struct table_list {
	char filter[FIELD_SIZE];
	char selected[2 * NAME_SIZE]; /* It is "" until the operator has moved. */
	int index, top, rows;
};

struct dialog {
	char typed[FIELD_SIZE];
	unsigned consents;
	int focus; /* It is the index of a consent, or of the field after the consents. */
	struct scroll scroll;
};

struct model {
	struct console_link link;
	struct view view;

	enum mode tab, page; /* `page` is the tab, or the evidence or help over it. */
	enum mode prompt;    /* It is the palette, the filter, the question before quitting, or 0. */
	enum pane pane;
	bool on_new;            /* The board's column for the new node is selected. */
	char picked[NAME_SIZE]; /* It names the node in that column, once the operator has chosen. */
	struct node_list nodes;
	struct table_list pods, window;
	struct table_page table; /* It is the page of either, as last drawn. */
	char pod[2 * NAME_SIZE]; /* MODE_EXPLAIN is about this pod, or with "" about the causes. */
	bool on_causes;          /* A stop has fired, and the operator has selected nothing else since. */
	struct node_ref evidence_node;
	enum pane evidence_pane;
	char log_filter[FIELD_SIZE];
	struct scroll log, reading;
	struct dialog dialog;
	char command[FIELD_SIZE];
	int choice; /* It is an index among the palette's matches, or -1. */
	char notice[sizeof(struct err)];
	int64_t notice_ms;

	/* Keys answer the frame that the operator saw, whatever has happened since. */
	struct drawn {
		enum mode mode;
		uint64_t proposal_id, plan_id;
		bool plan_whole;
	} drawn;
	bool unseen; /* A dialog or a stop has come or gone, and no frame has shown that yet. */
	bool bell;
	enum {
		PENDING_NONE,
		PENDING_QUIT,
		PENDING_SUSPEND,
		PENDING_REDRAW
	} pending;
};

/* The next functions are in model.c. model_init needs a zeroed model. */
void model_init(struct model *model, const struct console_link *link);
void model_update(struct model *model);
/* Call once a frame has reached the terminal. */
void model_shown(struct model *model);
void model_notice(struct model *model, const char *format, ...) PRINTF(2, 3);
/* A refusal becomes the notice. */
bool model_request(struct model *model, const struct request *request);
/* Gives the node that the keys aim at. Returns false if there is none. */
bool model_target(const struct model *model, struct node_ref *node);
bool model_has_board(const struct model *model);
/* Returns the step that runs, has failed or is next. The index is past the last when all are done. */
size_t model_current_step(const struct model *model);
void model_move(struct model *model, int rows);
void model_move_across(struct model *model, int columns);
void scroll_by(struct scroll *scroll, int rows);

/* The next functions are in selection.c. */
/* Finds the selected node again, and fetches the page that shows it. */
void selection_follow(struct model *model);
void selection_move(struct model *model, int rows);

/* A tab is a page that Tab reaches, and that the palette opens by name. They are in tabs.c. */
struct tab {
	enum mode mode;
	const char *name;
};

/* Returns the tab that is `by` places after the one on show. */
struct tab tab_after(const struct model *model, int by);
/* Returns false if no tab has that name. */
bool tab_open(struct model *model, const char *name);

/* The next functions are in table.c, and are about the table on show. */
struct table_list *table_list(struct model *model);
void table_move(struct model *model, int rows);
/* Opens the page behind the selected row. */
void table_open(struct model *model);

/*
 * A binding is a row of the table of keys in bindings.c. Dispatch, the footer, help and the manual come from
 * that table.
 */
struct binding {
	const char *label;
	uint32_t keys[4];
	unsigned modes;
	enum origin trusts; /* It is the least trusted origin that the binding accepts. */
	bool urgent;        /* The binding acts even before a new frame is seen. */
	void (*run)(struct model *model, const struct binding *binding, int key_index);
	const char *verb;
	const char *footer;                             /* NULL keeps the binding out of the footer. */
	const char *(*word)(const struct model *model); /* It replaces a `footer` that varies. */
	const char *help;
};

/* Returns NULL past the last. */
const struct binding *binding_at(size_t index);
void bindings_press(struct model *model, struct key key);

/* The functions of field.c type into whichever text was drawn with the focus. */
void field_type(struct model *model, uint32_t code);
void field_erase(struct model *model, bool all);
/* Tells whether a field's text fits into a request. If not, the notice says so. */
bool field_fits(struct model *model, const char *text);
/* Returns the filter of the tab on show. */
char *field_filter(struct model *model);

/* The next functions are in dialog.c. */
void dialog_confirm(struct model *model);
void dialog_cancel(struct model *model);
void dialog_focus(struct model *model, int by);
void dialog_tick(struct model *model);

/* The rest is in palette.c. */
void palette_choose(struct model *model, int by);
void palette_complete(struct model *model);
void palette_submit(struct model *model);
