/* The secrets that nothing would read until late in a window, so they are resolved ahead. */
#pragma once

#include "core/gates/gate.h"
#include "core/spec/subscription.h"

/* The subjects of SOURCE_SECRET, which are the secrets' keys in the window. */
#define SECRET_TOKEN "rke2.token"
#define SECRET_REGISTRATION "rancher.registration"
#define SECRET_WEBHOOK "webhook"

/* It guards each step of every runbook, so it is not in the catalog. */
extern const struct gate gate_secrets;
/* Only `check` reads it: a replacement works without its webhook. */
extern const struct gate gate_webhook;
