/* This module turns what remote.sh prints into facts. */
#pragma once

#include "base/err.h"
#include "core/spec/effect.h"

/* Returns a report's keys and values. A file's value is its path, a newline and its content. */
struct pairs report_parse(struct pool *pool, const char *text);

/*
 * `token` is the window's, or NULL. Secrets found on the way are hidden. The caller subtracts its own time
 * from clock_ahead_ms. Failure gives NULL.
 */
struct host *host_parse(const char *text, const char *token, struct err *err);

/* Sets `*etcd` where the feed is live, and the cause where it is not. */
enum feed_state etcd_parse(const char *text, struct etcd_report **etcd, struct err *err);
/* Returns the outcome of moving leadership or removing a member, with the cause. */
enum outcome etcd_outcome(const char *text, enum effect_kind kind, struct err *err);

/* Lines that make no sense are left out. */
struct image_store *images_parse(const char *text);
