/* A node's panes, the list of nodes and the evidence behind them. */
#pragma once

#include "core/cluster/content.h"
#include "core/gates/evaluator.h"
#include "core/view.h"

struct pane_writer {
	/* Sets the summary, and writes a few lines with the most important first. */
	void (*overview)(struct pane_content *content);
	/* The evidence: facts in sections, and then the commands that read the same. */
	void (*facts)(struct pane_content *content);
	void (*commands)(struct pane_content *content);
	bool facts_lead; /* they say more than the gates do, and must not fall below the screen's edge */
};

extern const struct pane_writer pane_identity, pane_service, pane_etcd, pane_storage, pane_pods, pane_cluster;
extern const struct pane_writer *const pane_writers[PANE_CLUSTER + 1];

enum tone state_tone(enum state state);
/* Fail, unknown, wait, warn, pass, skip. */
bool state_is_worse(enum state a, enum state b);
/* The gate is one of this pane's, and judges the cluster or this machine. */
bool result_in_pane(const struct gate_result *result, const struct machine *machine, enum pane pane);
void result_show(const struct gate_result *result, int64_t now_ms, struct view_gate *out);

/* `results` holds every gate on the cluster, and every gate that judges `machine`. */
void panes_show(const struct context *context, const struct machine *machine,
                const struct gate_results *results, struct view_node *out);
void nodes_show(const struct context *context, const char *filter, size_t first, struct node_page *page);

/* `machine` is NULL for PANE_CLUSTER. Returns the SOURCE_POD_LOG subject that it would like read, or NULL. */
const char *evidence_show(const struct context *context, const struct machine *machine,
                          const struct gate_results *results, enum pane pane, size_t first,
                          struct text_page *page);

/* The rows that the machine's distribution adds to the pane. */
bool distro_overview(struct pane_content *content, enum pane pane);
void distro_facts(struct pane_content *content, enum pane pane);
void distro_commands(struct pane_content *content, enum pane pane);
