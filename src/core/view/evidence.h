/* The page behind a pane, and the sections that it shares with the pages of causes and of a pod. */
#pragma once

#include "core/view/panes.h"

/* `machine` is NULL for PANE_CLUSTER. Returns the SOURCE_POD_LOG subject that is to be read, or NULL. */
const char *evidence_show(const struct context *context, const struct machine *machine,
                          const struct gate_results *results, enum pane pane, size_t first,
                          struct text_page *page);
/* Has that log read for as long as a page keeps asking for it. `subject` may be NULL. */
void evidence_want_log(struct core *core, const char *subject);

/* A page's content is written between these two. */
struct pane_content evidence_begin(const struct context *context, const struct machine *machine, size_t first,
                                   struct text_page *page);
void evidence_end(const struct pane_content *content, struct text_page *page);
void evidence_write_reason(struct pane_content *content, const struct gate_result *result);
/* Writes the warning events of the objects that are involved. */
void evidence_write_events(struct pane_content *content);
/* Returns the subject of the log's feed, or NULL for a pod that has no container to read. */
const char *evidence_write_log(struct pane_content *content, const struct pod *pod);
void evidence_write_pod_commands(struct pane_content *content, const struct pod *pod);
