/* The feeds hold the platforms, and one reader for each source that the core subscribes to. */
#pragma once

#include "platform/platform.h"

struct feeds;

struct feeds *feeds_open(const struct platform_env *env);
/*
 * Subscribes, updates and cancels until exactly these are being read. Taking or releasing the Lease is a
 * change, so that waits until every record is `journalled`.
 */
void feeds_sync(struct feeds *feeds, const struct subscriptions *subscriptions, bool journalled);
/* Returns false if no platform takes the effect. */
bool feeds_send(struct feeds *feeds, const struct effect *effect);
/* Frees the feeds. The platforms report their last outcomes as the loop runs dry. */
void feeds_close(struct feeds *feeds);
