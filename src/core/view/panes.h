/* A node's panes, the list of nodes and the evidence behind them. */
#pragma once

#include "core/cluster/content.h"
#include "core/gates/evaluator.h"
#include "core/view.h"

struct pane_writer {
	/* Sets the summary, and writes a few lines with the most important first. */
	void (*overview)(struct pane_content *content);
	/* These two write the evidence: facts in sections, and then the commands that read those facts. */
	void (*facts)(struct pane_content *content);
	void (*commands)(struct pane_content *content);
	bool facts_lead; /* The facts say more than the gates, and so come first in the evidence. */
};

extern const struct pane_writer pane_identity, pane_service, pane_etcd, pane_storage, pane_pods, pane_cluster;
extern const struct pane_writer *const pane_writers[PANE_CLUSTER + 1];

enum tone state_tone(enum state state);
/* From the worst, the order is fail, unknown, wait, warn, pass and skip. */
bool state_is_worse(enum state a, enum state b);
/* Whether the gate is one of this pane's, and was evaluated on the cluster or on this machine. */
bool result_in_pane(const struct gate_result *result, const struct machine *machine, enum pane pane);
/* Whether the pane leaves out a fault that a gate on the cluster has found on another node. */
bool pane_is_local(enum pane pane);
/* A hypothetical gate only warns in a pane, and not at all of a rollout or a Job. */
enum state result_pane_state(const struct gate_result *result);
void result_show(const struct gate_result *result, int64_t now_ms, struct view_gate *out);

/* `results` holds every gate on the cluster, and every gate that applies to `machine`. */
void panes_show(const struct context *context, const struct machine *machine,
                const struct gate_results *results, struct view_node *out);
void nodes_show(const struct context *context, const char *filter, size_t first, struct node_page *page);

/* These write the rows that the machine's distribution adds to the pane. */
bool distro_overview(struct pane_content *content, enum pane pane);
void distro_facts(struct pane_content *content, enum pane pane);
void distro_commands(struct pane_content *content, enum pane pane);
