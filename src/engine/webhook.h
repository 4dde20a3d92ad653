/* This module posts each stop to the window's webhook. */
#pragma once

#include "core/journal/record.h"
#include "net/http.h"
#include "platform/secret.h"

struct webhook {
	const struct platform_env *env;
	struct secret url;
	struct http *http;
	size_t pending;
};

void webhook_init(struct webhook *webhook, const struct platform_env *env);
/* Ignores any record but a stop. A failure becomes a notice. */
void webhook_notify(struct webhook *webhook, const struct record *record);
void webhook_close(struct webhook *webhook);
/* Call this once the loop has run dry. */
void webhook_fini(struct webhook *webhook);
