/* A pane's content is what it says about one machine. The phrases that all panes share are here too. */
#pragma once

#include "base/str.h"
#include "core/cluster/machine.h"
#include "core/spec/lines.h"

struct pane_content {
	const struct context *context;
	const struct machine *machine; /* It is NULL for the cluster. */
	struct lines lines;

	const char *summary;
	bool unknown;    /* The facts behind the summary are not current. */
	bool warns;      /* The facts show a fault, whatever the gates say. */
	int done, total; /* They make a progress bar if `total` is above 0. */

	struct pairs involved; /* It maps kinds to the objects whose warning events are evidence. */
};

/* Formats a text that lasts as long as the context. */
#define phrase(content, ...) pool_printf((content)->context->pool, __VA_ARGS__)
/* Returns "a, b", or "none". */
const char *content_list(const struct pane_content *content, const struct names *names);
/* Returns text such as " for 6m", or "" for a time that is absent. */
const char *content_since(const struct pane_content *content, int64_t at_ms);
/* Adds a labelled row of evidence. A NULL or empty value writes nothing. */
void content_field(struct pane_content *content, const char *label, const char *value);
void content_involve(struct pane_content *content, const char *kind, const char *object);

/* Returns NULL while the feed is fresh, else "unknown" with the age or the cause. */
const char *feed_trouble(const struct context *context, enum source source, const char *subject);
/*
 * Each returns the feed while it is fresh. Otherwise it returns NULL, and says why in a line or the summary.
 */
const struct feed *content_feed(struct pane_content *content, enum source source, const char *subject);
const struct feed *content_need(struct pane_content *content, enum source source);
/* Returns the fact of the machine's own feed, or says why not as content_feed does. */
const void *content_fact(struct pane_content *content, enum source source);
/* Returns the machine's host. If that is off or never read, it returns NULL and adds no line. */
const struct host *content_host(struct pane_content *content);
/* Returns the machine's Node while the Nodes are fresh. */
const struct node *content_node(const struct pane_content *content);
/* Returns the machine's pods or attachments. Those of a namesake are another machine's. */
struct facts machine_node_facts(const struct machine *machine, const struct feed *feed);

/* Returns text such as "Ready, cordoned". */
const char *node_status(const struct node *node);
/* Returns the Node's status, or "powered off", "not joined", "deleted" or why it is unknown. */
const char *machine_status(const struct context *context, const struct machine *machine);
/* Returns text such as "CrashLoopBackOff for 6m, 4 restarts". */
const char *pod_trouble(const struct pane_content *content, const struct pod *pod);

/* content_run, content_kubectl and content_ssh add a command line, with the window's own options. */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
void content_run(struct pane_content *content, const char *const *words);
/* Adds the option and its value to a command line, unless the value is empty. */
void command_add_option(struct pool *pool, struct names *line, const char *option, const char *value);
void content_kubectl(struct pane_content *content, const char *const *words);
void content_ssh(struct pane_content *content, const struct machine *machine, const char *const *words);
