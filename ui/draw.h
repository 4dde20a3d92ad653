/* These functions draw the model on a canvas, and note in the model what the operator has then been shown. */
#pragma once

#include "base/units.h"
#include "ui/canvas.h"
#include "ui/model.h"

enum {
	MIN_WIDTH = 60,
	MIN_HEIGHT = 16
};

/* The canvas must be blank. */
void draw_screen(struct model *model, struct canvas *canvas);

/*
 * These functions draw the parts of the screen. A `box` includes the border that it shares with its
 * neighbours.
 */
void draw_board(struct model *model, struct canvas *canvas, struct rect box);
void draw_nodes(struct model *model, struct canvas *canvas, struct rect box);
void draw_table(struct model *model, struct canvas *canvas, struct rect box);
void draw_log(struct model *model, struct canvas *canvas, struct rect box);
void draw_log_tail(struct model *model, struct canvas *canvas, struct rect box);
void draw_evidence(struct model *model, struct canvas *canvas, struct rect box);
void draw_explanation(struct model *model, struct canvas *canvas, struct rect box);
void draw_help(struct model *model, struct canvas *canvas, struct rect box);
void draw_palette(struct model *model, struct canvas *canvas, struct rect area);
/* Returns false if what must be read before confirming does not fit. */
bool draw_dialog(struct model *model, struct canvas *canvas, struct rect area);
void draw_quit_question(struct canvas *canvas, struct rect area);

/* Takes the banner's box from the bottom of `area`, which keeps the border between them. */
struct rect banner_place(const struct model *model, struct canvas *canvas, struct rect *area);
void draw_banner(struct model *model, struct canvas *canvas, struct rect box);
enum role standing_badge(enum standing standing);

struct node_column {
	const struct view_node *node;
	struct rect box;
	bool aimed;     /* The keys aim at this node. */
	enum pane pane; /* This pane is selected, if the keys aim at the node. */
};

/* Draws one node, or two side by side with their panes level. The boxes must be drawn already. */
void draw_node_columns(struct canvas *canvas, const struct node_column *columns, int count);

/* The rest is in widgets.c. */
enum role state_role(enum state state);
enum role tone_role(enum tone tone);
const char *state_word(enum state state);
/* Returns whole seconds, so that a clock changes once a second however often it is drawn. */
struct short_text draw_seconds(int64_t ms);
/* Writes into a box's top border, and returns the pen for more. */
struct pen draw_title(struct canvas *canvas, struct rect box, enum role role, const char *title);
/* Says in a box's bottom border how much is out of sight. */
void draw_more(struct canvas *canvas, struct rect box, int above, int below);
void draw_badge(struct pen *pen, enum role role, const char *word);
void draw_selected_row(struct canvas *canvas, struct rect row);
/* Draws the text, or its end if it is too long, and a cursor if the field has the focus. */
void draw_field(struct pen *pen, const char *text, bool focused);
/* Draws a line with wrapping, and starts the next row. */
void draw_line(struct pen *pen, const struct line *line);
void draw_notice(struct pen *pen, const char *text);
struct line draw_usage(const struct verb *verb);
