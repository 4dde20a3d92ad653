/* The gates on replicated storage: the objects carry the upstream field names. */
#include "tests/unit/longhorn_fixture.h"
#include "tests/unit/site_fixture.h"

static struct fixture *
volume(struct fixture *f, const char *volume_state, const char *first, const char *second,
       const char *second_failed)
{
	add_longhorn_volume(install_longhorn(f), "pvc-1", pool_printf(&f->pool, "%c%c", first[7], second[7]));
	SET_VOLUME("pvc-1", "status.state", volume_state);
	SET_REPLICA("pvc-1-1", "spec.failedAt", second_failed);
	return f;
}

static void
rebuilding(struct fixture *f)
{
	ADD(f, LONGHORN_ENGINES, "lh/e", "spec.volumeName", "pvc-1",
	    "status.rebuildStatus.tcp://10.42.0.1:1.isRebuilding", "true",
	    "status.rebuildStatus.tcp://10.42.0.1:1.progress", "37");
}

static void
ceph(struct fixture *f, const char *health, const char *detail)
{
	ADD(f, CEPH_CLUSTERS, "rook/ceph", "status.ceph.health", health,
	    pool_printf(&f->pool, "status.ceph.details.%s.message", detail), detail);
}

static void
storage(void **state)
{
	struct table table = { &gate_storage_redundancy, "old", begun };

	ROW(SKIPPED, "no Longhorn", (void)0);
	ROW(MET, "1 Longhorn volume", volume(f, "attached", "worker-1", "worker-2", ""),
	    NODE(f, "worker-1")->cordoned = true);
	ROW(DOUBTFUL, "last healthy replica of pvc-1", volume(f, "detached", "worker-1", "worker-2", "now"));
	ROW(UNMET, "last healthy replica", volume(f, "detached", "worker-1", "worker-2", "now"),
	    NODE(f, "worker-1")->cordoned = true);
	ROW(UNMET, "last healthy replica", volume(f, "detached", "worker-1", "worker-9", ""),
	    NODE(f, "worker-1")->cordoned = true);
	ROW(UNMET, "last healthy replica", volume(f, "detached", "worker-1", "worker-1", ""),
	    NODE(f, "worker-1")->cordoned = true);
	ROW(UNMET, "last healthy replica", volume(f, "attached", "worker-1", "worker-2", ""),
	    f->progress->evicted_ms = AGO(1), NODE(f, "worker-1")->cordoned = true,
	    NODE(f, "worker-2")->ready = ANSWER_UNKNOWN);
	ROW(UNMET, "1 of 2 replicas healthy", volume(f, "attached", "worker-2", "worker-3", "now"));
	ROW(DOUBTFUL, "1 of 2", volume(f, "detached", "worker-2", "worker-3", "now"));
	ROW(UNMET, "rebuilding, at 37%", rebuilding(volume(f, "attached", "worker-2", "worker-3", "now")));
	ROW(DOUBTFUL, "rebuilding", rebuilding(volume(f, "attached", "worker-2", "worker-1", "now")),
	    f->progress->evicted_ms = AGO(1));
	ROW(UNKNOWN, "no news", volume(f, "attached", "worker-1", "worker-2", ""),
	    fixture_stale(f, SOURCE_RESOURCES, LONGHORN_REPLICAS));
	ROW(MET, "HEALTH_OK", ADD(f, CEPH_CLUSTERS, "rook/ceph", "status.ceph.health", "HEALTH_OK"));
	ROW(UNKNOWN, "no recent health",
	    ADD(f, CEPH_CLUSTERS, "rook/ceph", "status.ceph.health", "HEALTH_OK", "status.ceph.lastChecked",
	        "2027-01-15T07:40:00Z"));
	ROW(DOUBTFUL, "RECENT_CRASH", ceph(f, "HEALTH_WARN", "RECENT_CRASH"));
	ROW(UNMET, "PG_DEGRADED", ceph(f, "HEALTH_WARN", "PG_DEGRADED"));
	ROW(UNMET, "OSD_DOWN", ceph(f, "HEALTH_WARN", "OSD_DOWN"));
	ROW(DOUBTFUL, "PG_DEGRADED", ceph(f, "HEALTH_WARN", "PG_DEGRADED"), f->progress->evicted_ms = AGO(1));
	ROW(UNMET, "HEALTH_ERR", ceph(f, "HEALTH_ERR", "OSD_FULL"), f->progress->evicted_ms = AGO(1));
	ROW(DOUBTFUL, "the data of rook/osd-0 ends",
	    fixture_set(f, &fixture_add_pod(f, "rook/osd-0", "worker-1", NULL)->meta.labels, "app",
	                "rook-ceph-osd"));

	table.given = ahead;
	ROW(DOUBTFUL, "1 of 2", volume(f, "attached", "worker-2", "worker-3", "now"));
	ROW(DOUBTFUL, "1 of 2", fixture_begin(volume(f, "attached", "worker-2", "worker-3", "now")));
	ROW(UNMET, "rebuilding", rebuilding(volume(f, "attached", "worker-2", "worker-3", "now")));
	ROW(DOUBTFUL, "OSD_DOWN", ceph(f, "HEALTH_WARN", "OSD_DOWN"), fixture_begin(f));
}

/* Nothing marks the replica of a detached volume as failed when its disk leaves. */
static void
a_replica_counts_only_on_a_ready_disk(void **state)
{
	struct table table = { &gate_storage_redundancy, "old", begun };

#define DETACHED volume(f, "detached", "worker-1", "worker-2", ""), NODE(f, "worker-1")->cordoned = true
	ROW(MET, "in order", DETACHED);
	ROW(UNMET, "last healthy replica", DETACHED, SET_NODE("worker-2", DISK "diskUUID", "another"));
	ROW(UNMET, "last healthy replica", DETACHED,
	    SET_NODE("worker-2", DISK "conditions.Ready.status", "False"));
	ROW(UNMET, "last healthy replica", DETACHED,
	    SET_NODE("worker-2", "status.conditions.Ready.status", "False"));
	ROW(UNMET, "last healthy replica", DETACHED, SET_NODE("worker-2", DISK "diskUUID", "another"),
	    SET_NODE("worker-1", DISK "conditions.Ready.status", "False"));
	ROW(UNKNOWN, "no news", DETACHED, fixture_stale(f, SOURCE_RESOURCES, LONGHORN_NODES));
	ROW(DOUBTFUL, "0 of 2", volume(f, "detached", "worker-2", "worker-3", "now"),
	    SET_NODE("worker-2", DISK "diskUUID", "another"));
}

static void
healthy_ceph(struct fixture *f, const char *checked)
{
	ADD(f, CEPH_CLUSTERS, "rook/ceph", "status.ceph.health", "HEALTH_OK", "status.ceph.lastChecked",
	    checked);
}

static void
cephs_health_must_be_newer_than_the_last_eviction(void **state)
{
	struct table table = { &gate_storage_redundancy, "old", begun };

	ROW(MET, "HEALTH_OK", healthy_ceph(f, "2027-01-15T07:59:01Z"));
	ROW(SETTLING, "since the last eviction", healthy_ceph(f, "2027-01-15T07:59:01Z"),
	    f->progress->evicted_ms = AGO(SECONDS(30)));
	ROW(SETTLING, "since the last eviction", healthy_ceph(f, "2027-01-15T07:59:32Z"),
	    f->progress->evicted_ms = AGO(SECONDS(30)));
	ROW(MET, "HEALTH_OK", healthy_ceph(f, "2027-01-15T07:59:50Z"),
	    f->progress->evicted_ms = AGO(SECONDS(30)));

	table.given = ahead;
	ROW(SETTLING, "since the last eviction", healthy_ceph(f, "2027-01-15T07:59:01Z"),
	    f->run.outside.evicted_ms = AGO(SECONDS(30)));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(storage),
		cmocka_unit_test(a_replica_counts_only_on_a_ready_disk),
		cmocka_unit_test(cephs_health_must_be_newer_than_the_last_eviction),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
