/* A replacement beside other systems, whose lists have all been read. */
#pragma once

#include "core/cluster/inventory.h"
#include "core/gates/observations.h"
#include "core/gates/resources.h"
#include "tests/unit/gate_cases.h"

#define FORBIDDEN "forbidden: user \"alex\" cannot list resource"
#define ADD(f, subject, name, ...)                                                                           \
	fixture_add_resource(f, SOURCE_RESOURCES, subject, name, FIELDS(__VA_ARGS__))

static inline struct fixture *
read_all(struct fixture *f)
{
	static const char *const subjects[] = { UPGRADE_PLANS,     DNS_SLICES,       LONGHORN_VOLUMES,
		                                LONGHORN_REPLICAS, LONGHORN_ENGINES, CEPH_CLUSTERS };

	for (size_t i = 0; i < COUNT(subjects); i++)
		fixture_feed(f, SOURCE_RESOURCES, subjects[i]);
	return f;
}

static inline struct fixture *
begun(void)
{
	struct fixture *f = read_all(worker());

	controllers_note_nodes(fixture_context(f), &f->progress->found);
	f->progress->found = pairs_copy(&f->pool, &f->progress->found);
	return f;
}

static inline struct fixture *
ahead(void)
{
	return read_all(fixture_replace(fixture_new(), "worker-1", "worker-4"));
}

static inline struct sent_effect *
last(struct fixture *f, enum effect_kind kind, const char *node, int64_t ago_ms)
{
	struct sent_effect *sent = list_add(&f->pool, &f->progress->sent_effects);

	*sent = (struct sent_effect){
		f->progress->sent_effects.len, kind, node, NODE(f, node)->meta.uid, .outcome = OUTCOME_DONE,
		.ended_ms = AGO(ago_ms)
	};
	return sent;
}
