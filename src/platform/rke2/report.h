/* What remote.sh prints, as facts. */
#pragma once

#include "base/err.h"
#include "core/spec/effect.h"

/* A report's keys and values. A file's value is its path, a newline and its content. */
struct pairs report_parse(struct pool *pool, const char *text);

/* `token` is the window's, or NULL. Secrets found on the way are hidden. NULL on failure. */
struct host *host_parse(const char *text, const char *token, struct err *err);

/* Sets `*etcd` where the feed is live, and the cause where it is not. */
enum feed_state etcd_parse(const char *text, struct etcd_report **etcd, struct err *err);
/* What came of moving leadership or removing a member, with the cause. */
enum outcome etcd_outcome(const char *text, enum effect_kind kind, struct err *err);

/* What it cannot make sense of, it leaves out. */
struct image_store *images_parse(const char *text);
