#include "core/facts/drift.h"

#include "core/facts/identifiers.h"

const char *const drift_level_names[] = {
	[DRIFT_CLEAN] = "clean",
	[DRIFT_REVIEW] = "review",
	[DRIFT_DO_NOT_APPLY] = "do-not-apply",
};

/* Returns "name" or "address" if the VM would share that with the node, or NULL. */
static const char *
shared(const struct drift_creation *creation, const struct node *node)
{
	EACH (name, &creation->names) {
		if (host_names_match(*name, node->meta.name))
			return "name";
	}
	EACH (address, &node->addresses) {
		if (names_has(&creation->addresses, *address))
			return "address";
	}
	return NULL;
}

struct drift_findings
drift_against(const struct drift *drift, struct facts nodes, struct pool *pool)
{
	struct drift_findings findings = { 0 };

	EACH (creation, &drift->creations) {
		EACH_FACT (struct node, node, nodes) {
			const char *what = shared(creation, node);

			if (!what)
				continue;
			*list_add(pool, &findings) = (struct drift_finding){
				.address = creation->address,
				.attribute = what,
				.key = pool_printf(pool, "%s as %s", creation->address, node->meta.name),
				.machine = creation->machine,
				.kind = "collision",
				.effect = pool_printf(
					pool, "creates and boots a VM with the %s of the live node %s", what,
					node->meta.name),
				.level = DRIFT_DO_NOT_APPLY,
			};
		}
	}
	EACH (finding, &drift->findings)
		*list_add(pool, &findings) = *finding;
	return findings;
}

enum drift_level
drift_verdict(const struct drift_findings *findings)
{
	enum drift_level level = DRIFT_CLEAN;

	EACH (finding, findings)
		level = MAX(level, finding->level);
	return level;
}
