/* What one pane says about one machine, and the phrases that all panes share. */
#pragma once

#include "base/str.h"
#include "core/gates/gate.h"
#include "core/spec/lines.h"

struct sheet {
	const struct context *context;
	const struct machine *machine; /* NULL for the cluster */
	struct lines lines;

	const char *summary;
	bool unknown;    /* the facts behind the summary are not current */
	int done, total; /* a progress bar, when total > 0 */

	struct pairs involved; /* kind -> object, whose warning events are evidence */
};

struct pane_writer {
	/* Sets the summary, and writes a few lines with the most important first. */
	void (*glance)(struct sheet *sheet);
	/* The evidence: facts in sections, and then the commands that read the same. */
	void (*facts)(struct sheet *sheet);
	void (*commands)(struct sheet *sheet);
	bool facts_lead; /* they say more than the gates do, and must not fall below the screen's edge */
};

extern const struct pane_writer pane_identity, pane_service, pane_etcd, pane_storage, pane_pods, pane_cluster;
extern const struct pane_writer *const pane_writers[PANE_CLUSTER + 1];

/* Text that lasts as long as the context. */
#define phrase(sheet, ...) pool_printf((sheet)->context->pool, __VA_ARGS__)
/* "a, b", or "none". */
const char *sheet_list(const struct sheet *sheet, const struct names *names);
/* " for 6m"; "" for a time that is absent. */
const char *sheet_since(const struct sheet *sheet, int64_t at_ms);
/* A labelled row of evidence. A NULL or empty value writes nothing. */
void sheet_field(struct sheet *sheet, const char *label, const char *value);
void sheet_involve(struct sheet *sheet, const char *kind, const char *object);

/* NULL while the feed is fresh, else "unknown" with the age or the cause. */
const char *feed_trouble(const struct context *context, enum source source, const char *subject);
/* Each gives the feed while it is fresh. Else NULL, and the doubt becomes a line, or the summary. */
const struct feed *sheet_feed(struct sheet *sheet, enum source source, const char *subject);
const struct feed *sheet_need(struct sheet *sheet, enum source source);
/* The fact of the machine's own feed, as sheet_feed. */
const void *sheet_fact(struct sheet *sheet, enum source source);
/* Its host; NULL without comment if that is not read, or is off. */
const struct host *sheet_host(struct sheet *sheet);
/* Its Node, while nodes are fresh. */
const struct node *sheet_node(const struct sheet *sheet);
/* Its pods or attachments. Those of a namesake are another machine's. */
struct facts machine_share(const struct machine *machine, const struct feed *feed);

/* Its side in the replacement that names it, which need not be the context's: "old", "new" or "". */
const char *machine_side_name(const struct machine *machine);
/* "Ready, cordoned" */
const char *node_status(const struct node *node);
/* The same, or "powered off", "not joined", "deleted" or a doubt. */
const char *machine_status(const struct context *context, const struct machine *machine);
/* "CrashLoopBackOff for 6m, 4 restarts" */
const char *pod_trouble(const struct sheet *sheet, const struct pod *pod);
bool pod_is_unready(const struct pod *pod);

enum tone state_tone(enum state state);
/* Fail, unknown, wait, warn, pass, skip. */
bool state_is_worse(enum state a, enum state b);
/* The gate is one of this pane's, and judges the cluster or this machine. */
bool result_in_pane(const struct gate_result *result, const struct machine *machine, enum pane pane);

/* Each does nothing unless the machine runs Talos. The first says whether it gave the summary. */
bool talos_glance_at_machine(struct sheet *sheet);
void talos_glance_at_services(struct sheet *sheet);
void talos_write_machine(struct sheet *sheet);
void talos_write_services(struct sheet *sheet);

/* Command lines, with the window's own options. */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
void sheet_run(struct sheet *sheet, const char *const *words);
void sheet_kubectl(struct sheet *sheet, const char *const *words);
void sheet_talosctl(struct sheet *sheet, const struct machine *machine, const char *const *words);
void sheet_ssh(struct sheet *sheet, const struct machine *machine, const char *const *words);
