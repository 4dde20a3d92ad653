#include "base/str.h"
#include "core/gates/parties.h"

#define VSPHERE_DRIVER "csi.vsphere.vmware.com"

static const char *
prefix(const struct scene *scene, const struct party *party)
{
	return pool_printf(scene->pool, "csi/%s/", party->target.name);
}

static void
baseline(const struct scene *scene, struct pairs *notes)
{
	EACH (party, &scene->machines) {
		struct names drivers = node_csi_drivers(scene, party_is_old(party) ? party->node : NULL);

		EACH (driver, &drivers)
			pairs_add(scene->pool, notes,
			          pool_printf(scene->pool, "%s%s", prefix(scene, party), *driver),
			          "registered");
	}
}

/* Those that it has, and those that it had when the window began. */
static struct names
drivers_of_old(const struct scene *scene, const struct party *old)
{
	struct names live = node_csi_drivers(scene, old->node), drivers = names_copy(scene->pool, &live);
	const char *start = prefix(scene, old);

	EACH (note, &scene->run->baseline) {
		if (str_starts(note->key, start) && !names_has(&drivers, note->key + strlen(start)))
			names_add(scene->pool, &drivers, note->key + strlen(start));
	}
	return drivers;
}

struct share {
	const char *driver;
	int nodes;
};

/* Of the Ready nodes with one set of roles. */
struct driver_count {
	unsigned roles;
	int nodes;
	LIST(struct share) shares;
	struct driver_count *next;
};

static bool
is_counted(const struct node *node, unsigned roles)
{
	return node && node->ready == ANSWER_YES && node_roles(node) == roles;
}

static const struct driver_count *
count_drivers(const struct scene *scene, unsigned roles)
{
	struct driver_count *count = scene->memo->drivers;

	while (count && count->roles != roles)
		count = count->next;
	if (count)
		return count;
	count = pool_alloc(scene->pool, sizeof(*count));
	*count = (struct driver_count){ roles, .next = scene->memo->drivers };
	EACH_FACT (struct node, node, feed_all(scene_feed(scene, SOURCE_NODES))) {
		if (!is_counted(node, roles))
			continue;

		struct names drivers = node_csi_drivers(scene, node);

		count->nodes++;
		EACH (driver, &drivers) {
			size_t at = 0;

			while (at < count->shares.len && !str_eq(count->shares.at[at].driver, *driver))
				at++;
			if (at == count->shares.len)
				list_add(scene->pool, &count->shares)->driver = *driver;
			count->shares.at[at].nodes++;
		}
	}
	return scene->memo->drivers = count;
}

/* Those that most other Ready nodes with its roles have: a driver of one special pool is not for all. */
static struct names
drivers_of_peers(const struct scene *scene, const struct party *party)
{
	const struct driver_count *count = count_drivers(scene, party->target.roles);
	bool counted = is_counted(party->node, party->target.roles);
	struct names own = node_csi_drivers(scene, counted ? party->node : NULL), common = { 0 };

	EACH (share, &count->shares) {
		if (2 * (share->nodes - names_has(&own, share->driver)) > count->nodes - counted)
			names_add(scene->pool, &common, share->driver);
	}
	return common;
}

/* The setting can be changed only while the VM is off, so it is worth knowing before the power-on. */
static void
check_disk_uuids(struct tally *tally, const struct scene *scene, const struct party *party)
{
	const struct power *power = party_need_power(tally, scene, party);

	if (power && power->disk_uuids != ANSWER_YES)
		tally_add(tally, power->disk_uuids == ANSWER_NO ? BROKEN : DOUBTFUL,
		          "disk.EnableUUID is not set, and vSphere volumes need it");
}

static enum verdict
check(const struct scene *scene, const struct party *party, struct reason *why)
{
	struct names have = node_csi_drivers(scene, party->node);
	const struct party *old = party_is_old(party) ? party : party_predecessor(scene, party);
	bool known = old && (old->node || old->state->identity.node_uid);
	struct names wanted = known ? drivers_of_old(scene, old) : drivers_of_peers(scene, party);
	struct tally tally = { why };

	if (party->side == SIDE_NEW && party->target.spec->power == POWER_VSPHERE &&
	    party->state->expect.power != EXPECT_EITHER && names_has(&wanted, VSPHERE_DRIVER))
		check_disk_uuids(&tally, scene, party);
	if (party_excuse(party))
		return tally_end(&tally, SKIPPED, "%s", party_excuse(party));
	EACH (driver, &wanted) {
		if (!names_has(&have, *driver) &&
		    tally_add(&tally, party_fault(party, UNMET), "driver %s is not registered", *driver))
			why->since_ms = party_grace_ms(scene, party);
	}
	if (have.len > 1)
		return tally_end(&tally, MET, "%zu drivers", have.len);
	return have.len ? tally_end(&tally, MET, "%s", have.at[0])
	                : tally_end(&tally, SKIPPED, "no driver in use");
}

const struct gate gate_csi = {
	.name = "csi",
	.help = "The node serves every CSI driver of the old one, or of its peers.",
	.pane = PANE_STORAGE,
	.scope = ON_ANY,
	.sources = NEEDS(NODES) | NEEDS(CSI_NODES),
	.timeout_ms = MINUTES(2),
	.check = check,
	.baseline = baseline,
};
