/* What the panes say about a Talos machine. struct distro describes these functions. */
#pragma once

#include "core/cluster/content.h"

bool talos_machine_overview(struct pane_content *content);
void talos_machine_facts(struct pane_content *content);
void talos_machine_commands(struct pane_content *content);

bool talos_services_overview(struct pane_content *content);
void talos_services_facts(struct pane_content *content);
void talos_services_commands(struct pane_content *content);

void talos_etcd_commands(struct pane_content *content, const struct machine *server);
