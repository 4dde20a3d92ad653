/* RKE2: a systemd unit on a host that is read over SSH. */
#pragma once

#include "core/spec/distro.h"

extern const struct distro distro_rke2;
extern const struct action action_join, action_stage_images;
extern const struct gate gate_all_nodes;

/* These are its rules for the gates of the same names. */
enum verdict rke2_server_address(const struct context *context, const struct machine *machine,
                                 struct reason *why);
enum verdict rke2_join_config(const struct context *context, const struct machine *machine,
                              struct reason *why);

/* struct distro describes these functions. */
enum answer rke2_names_member(const struct node *node, const struct member *member);
struct version rke2_etcd_of(struct version release);
struct version rke2_pinned_etcd(const struct context *context, const struct machine *joiner);
const char *rke2_join_refusal(const struct context *context, const struct machine *machine);
void rke2_etcd_commands(struct pane_content *content, const struct machine *server);
void rke2_subscribe_retirement(const struct context *context, struct subscriber *subscriber);
void rke2_write_references(struct pane_content *content);
