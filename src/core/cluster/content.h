/* What one pane says about one machine, and the phrases that all panes share. */
#pragma once

#include "base/str.h"
#include "core/cluster/machine.h"
#include "core/spec/lines.h"

struct pane_content {
	const struct context *context;
	const struct machine *machine; /* NULL for the cluster */
	struct lines lines;

	const char *summary;
	bool unknown;    /* the facts behind the summary are not current */
	int done, total; /* a progress bar, when total > 0 */

	struct pairs involved; /* kind -> object, whose warning events are evidence */
};

/* Text that lasts as long as the context. */
#define phrase(content, ...) pool_printf((content)->context->pool, __VA_ARGS__)
/* "a, b", or "none". */
const char *content_list(const struct pane_content *content, const struct names *names);
/* " for 6m"; "" for a time that is absent. */
const char *content_since(const struct pane_content *content, int64_t at_ms);
/* A labelled row of evidence. A NULL or empty value writes nothing. */
void content_field(struct pane_content *content, const char *label, const char *value);
void content_involve(struct pane_content *content, const char *kind, const char *object);

/* NULL while the feed is fresh, else "unknown" with the age or the cause. */
const char *feed_trouble(const struct context *context, enum source source, const char *subject);
/* Each gives the feed while it is fresh. Else NULL, and the doubt becomes a line, or the summary. */
const struct feed *content_feed(struct pane_content *content, enum source source, const char *subject);
const struct feed *content_need(struct pane_content *content, enum source source);
/* The fact of the machine's own feed, as content_feed. */
const void *content_fact(struct pane_content *content, enum source source);
/* Its host; NULL without comment if that is not read, or is off. */
const struct host *content_host(struct pane_content *content);
/* Its Node, while nodes are fresh. */
const struct node *content_node(const struct pane_content *content);
/* Its pods or attachments. Those of a namesake are another machine's. */
struct facts machine_node_facts(const struct machine *machine, const struct feed *feed);

/* "Ready, cordoned" */
const char *node_status(const struct node *node);
/* The same, or "powered off", "not joined", "deleted" or a doubt. */
const char *machine_status(const struct context *context, const struct machine *machine);
/* "CrashLoopBackOff for 6m, 4 restarts" */
const char *pod_trouble(const struct pane_content *content, const struct pod *pod);
bool pod_is_unready(const struct pod *pod);

/* Command lines, with the window's own options. */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
void content_run(struct pane_content *content, const char *const *words);
/* Adds the option and its value to a command line, unless the value is empty. */
void command_add_option(struct pool *pool, struct names *line, const char *option, const char *value);
void content_kubectl(struct pane_content *content, const char *const *words);
void content_ssh(struct pane_content *content, const struct machine *machine, const char *const *words);
