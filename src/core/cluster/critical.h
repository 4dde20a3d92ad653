/* Whether each entry of the window's `critical` list names anything. One that does not protects nothing. */
#pragma once

#include "core/plan/order.h"
#include "core/spec/subscription.h"

/* Whether the pod belongs to a run of the CronJob with this name, in the pod's own namespace. */
bool pod_is_of_cronjob(const struct pod *pod, const char *name);
/* Asks for the CronJobs of each namespace in which an entry matches nothing else. */
void critical_subscribe(const struct context *context, struct subscriber *subscriber);
/* Adds a finding for each entry that matches nothing. The pods and the workloads must have been read. */
void critical_check(const struct context *context, struct order_check *check);
