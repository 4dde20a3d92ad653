/*
 * What platforms have read, as typed values. A fact owns everything that it points to, through its
 * pool, and never changes once it is in the store. Text that the source left out is NULL. Times are
 * milliseconds since 1970, 0 when absent.
 */
#pragma once

#include "base/str.h"

enum answer {
	ANSWER_UNKNOWN,
	ANSWER_NO,
	ANSWER_YES,
};

/* The first member of every fact. */
struct fact {
	struct pool pool;
	const char *key;   /* unique in its feed: "namespace/name", a name, or "" in a feed of one */
	const char *node;  /* of a pod or an attachment */
	const char *owner; /* UID of the controlling owner */
	uint64_t digest;   /* for platforms: equal, and not 0, when two reads found the same */
};

/* A zeroed fact of this type inside its own pool, e.g. `struct pod *pod = fact_new(struct pod)`. */
#define fact_new(type) ((type *)fact_alloc(sizeof(type)))
void *fact_alloc(size_t size);
void fact_free(void *fact);

#include "core/facts/host.h"
#include "core/facts/images.h"
#include "core/facts/kube.h"
#include "core/facts/talos.h"

enum {
	SAMPLES_KEPT = 120,
	SAMPLE_ANSWERED = '.',
	SAMPLE_FAILED = 'X',
};

/* What a probe has seen. */
struct samples {
	struct fact fact;
	const char *history; /* a mark for each sample, the latest last */
	int64_t latency_ms;  /* of the latest */
	int64_t down_ms;     /* since when it has failed; 0 while it answers */
	const char *fault;   /* the latest; "" if there has been none */
};

/* The outcome of one small question: a site's check, a TCP connection, the tail of a log. */
struct reply {
	struct fact fact;
	bool ok;
	int status; /* exit or HTTP status */
	int64_t latency_ms;
	const char *text; /* one line that says why */
	struct names lines;
};
