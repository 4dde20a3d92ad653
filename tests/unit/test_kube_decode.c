#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "platform/kube/decode.h"
#include "platform/kube/split.h"

/* Messages are written by field number, apart from the .proto under test: 1{...} nests, 2'text', 3=7. */
#define META "1{1'db-0' 3'shop' 5'uid-1' 6'42'} "
#define CPU(amount) "8{2{1'cpu' 2{1'" amount "'}}} "
#define MAIN(amount) "2{1'main' " CPU(amount) "} "
#define INIT(amount) "20{1'init' " CPU(amount) "} "
#define SIDECAR(amount) "20{1'side' 24'Always' " CPU(amount) "} "
#define RESIZED(amount) "8{1'main' 10{1'cpu' 2{1'" amount "'}} 11{}} "
#define POD(spec, status) META "2{" spec "} 3{" status "}"

static const char full_pod[] =
	"1{1'db-0' 3'shop' 5'uid-1' 6'42' 8{1=100} 9{1=200} 11{1'app' 2'db'} 11{1'bare' 2''}"
	"  12{1'kubernetes.io/config.mirror' 2'x'} 13{1'Other' 4'no'} 13{1'DaemonSet' 3'db' 4'owner' "
	"5'apps.kruise.io/v1' 6=1}}"
	"2{1{1'tmp' 2{2{}}} 1{1'data' 2{10{1'data-db-0'}}} 1{1'scratch' 2{29{}}} 2{1'main' 6{2=0} 6{2=81}} "
	"10'worker-1'"
	"  18{1{1{1{1{1'zone' 2'NotIn' 3'a' 3'b'}} 1{}}} 3{1{1{1{1'app' 2'db'}} 3'host'}}} "
	"19'default-scheduler'"
	"  22{1'' 2'Exists'} 24'' 33{1=1 2'zone' 3'ScheduleAnyway'} 33{1=2 2'zone' 3'DoNotSchedule' "
	"7'Honor'}}"
	"3{1'Running' 2{1'Ready' 2'False' 4{1=150}} 10{1'init' 2{3{1=0}}}"
	"  8{1'fine' 4=1 5=1} 8{1'main' 2{1{1'CrashLoopBackOff' 2'back-off'}} 3{3{6{1=140}}} 5=3}}";

static const char json_list[] = "{\"items\": [{\"metadata\": {\"name\": \"a\", \"annotations\": {\"note\": "
				"\"}\\\"]\\\\\"}, \"managedFields\": [1]},"
				"\"data\": {\"key\": \"x\"}, \"status\": {\"conditions\": [{\"type\": "
				"\"Ready\", \"status\": \"True\"}], \"sizes\": [7, true]}},"
				"{\"metadata\": {\"name\": \"b\"}}], \"metadata\": {\"resourceVersion\": "
				"\"9\", \"continue\": \"more\"}}\n";

static void
add_varint(struct buf *out, uint64_t value)
{
	do {
		buf_add(out, &(unsigned char){ (value & 0x7f) | (value > 0x7f ? 0x80 : 0) }, 1);
	} while (value >>= 7);
}

static void
add_field(struct buf *out, uint64_t number, const void *bytes, size_t len)
{
	add_varint(out, number << 3 | 2);
	add_varint(out, len);
	buf_add(out, bytes, len);
}

static const char *
encode(struct buf *out, const char *text)
{
	while (*(text += strspn(text, " ")) && *text != '}') {
		char *end;
		uint64_t number = strtoull(text, &end, 10);
		struct buf inner = { 0 };

		if (*end == '=') {
			add_varint(out, number << 3);
			add_varint(out, strtoull(end + 1, &end, 10));
			text = end;
		} else if (*end == '{') {
			text = encode(&inner, end + 1) + 1;
			add_field(out, number, buf_text(&inner), inner.len);
		} else {
			add_field(out, number, end + 1, strcspn(end + 1, "'"));
			text = strchr(end + 1, '\'') + 1;
		}
		buf_fini(&inner);
	}
	return text;
}

static void *
read_one(enum source source, const char *text)
{
	struct buf bytes = { 0 };
	struct decoded item;

	encode(&bytes, text);
	assert_true(decode_item(decode_kind(source, NULL), bytes.at, bytes.len, &item));
	buf_fini(&bytes);
	return item.fact;
}

static void
reads_a_pod(void **state)
{
	struct pod *pod = read_one(SOURCE_PODS, full_pod);
	const struct scheduling *scheduling = &pod->scheduling;

	assert_string_equal(pod->fact.key, "shop/db-0");
	assert_string_equal(pod->meta.name, "db-0");
	assert_string_equal(pod->fact.node, "worker-1");
	assert_string_equal(pod->fact.owner, "owner");
	assert_string_equal(pod->meta.owner_kind, "DaemonSet.apps.kruise.io");
	assert_string_equal(pairs_get(&pod->meta.labels, "bare"), "");
	assert_true(pod->meta.deleting && pod->mirror && pod->empty_dir && !pod->ready &&
	            !pod->priority_class);
	assert_true(pod->phase == PHASE_RUNNING && pod->restarts == 4 && pod->restarted_ms == 140000);
	assert_string_equal(pod->trouble, "CrashLoopBackOff");
	assert_string_equal(pod->container, "main");
	assert_true(names_has(&pod->claims, "data-db-0") && names_has(&pod->claims, "db-0-scratch"));
	assert_true(scheduling->node_terms.len == 2 &&
	            scheduling->node_terms.at[0].at[0].match == MATCH_NOT_IN);
	assert_false(scheduling->node_terms.at[1].given);
	assert_true(scheduling->anti_affinity.at[0].pods.given &&
	            !scheduling->anti_affinity.at[0].space_selector.given);
	assert_true(scheduling->tolerations.at[0].exists && !scheduling->tolerations.at[0].key &&
	            !scheduling->unmodelled);
	assert_true(scheduling->spreads.len == 1 && scheduling->spreads.at[0].honours_taints);
	assert_true(scheduling->host_ports.len == 1 && scheduling->host_ports.at[0].port == 81);
	fact_free(pod);
}

#define EMPTY_DIR(name) "1{1'" name "' 2{2{}}} "
#define HOST_PATH(name, path) "1{1'" name "' 2{1{1'" path "'}}} "
#define OF_APP(app, spec) "1{1'a' 3'b' 11{1'app' 2'" app "'}} 2{" spec "}"
#define ISTIO                                                                                                \
	EMPTY_DIR("workload-socket")                                                                         \
	EMPTY_DIR("credential-socket")                                                                       \
	EMPTY_DIR("workload-certs") EMPTY_DIR("istio-envoy") EMPTY_DIR("istio-data")
#define CEPH_BASE                                                                                            \
	HOST_PATH("ceph-daemons-sock-dir", "/var/lib/rook/exporter")                                         \
	HOST_PATH("rook-ceph-log", "/var/lib/rook/rook-ceph/log")                                            \
	HOST_PATH("rook-ceph-crash", "/var/lib/rook/rook-ceph/crash")

static void
the_scratch_of_known_programs_is_no_data(void **state)
{
	static const struct {
		const char *pod;
		bool empty_dir, host_data;
	} cases[] = {
		{ POD(ISTIO "2{1'main'} 2{1'istio-proxy'}", "") },
		{ POD(ISTIO "2{1'main'} 20{1'istio-proxy' 24'Always'}", "") },
		{ POD(ISTIO "2{1'main'}", ""), .empty_dir = true },
		{ POD(EMPTY_DIR("uploads") ISTIO "2{1'istio-proxy'}", ""), .empty_dir = true },
		{ POD(HOST_PATH("istio-data", "/srv") "2{1'istio-proxy'}", ""), .host_data = true },
		{ POD(EMPTY_DIR("linkerd-identity-end-entity") "2{1'linkerd-proxy'}", "") },
		{ POD(EMPTY_DIR("vault-secrets") EMPTY_DIR("home-init") "20{1'vault-agent-init'}", "") },
		{ POD(HOST_PATH("host", "/") HOST_PATH("engine-binaries", "/var/lib/longhorn/engine-binaries")
		              HOST_PATH("unix-domain-socket", "/var/lib/longhorn/unix-domain-socket")
		                      EMPTY_DIR("hugepage") "2{1'instance-manager'}",
		      "") },
		{ POD(HOST_PATH("log", "/srv/log") "2{1'main'}", ""), .host_data = true },
		{ POD(HOST_PATH("socket-dir", "/data/kubelet/plugins/x") "2{1'csi-attacher'}", "") },
		{ OF_APP("rook-ceph-mgr", CEPH_BASE EMPTY_DIR("ceph-daemon-data")) },
		{ OF_APP("rook-ceph-mon",
		         CEPH_BASE HOST_PATH("ceph-daemon-data", "/var/lib/rook/mon-a/data")),
		  .host_data = true },
		{ OF_APP("web", CEPH_BASE), .host_data = true },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct pod *pod = read_one(SOURCE_PODS, cases[i].pod);

		if (pod->empty_dir != cases[i].empty_dir || pod->host_data != cases[i].host_data)
			fail_msg("emptyDir %d, hostPath %d: %s", pod->empty_dir, pod->host_data,
			         cases[i].pod);
		fact_free(pod);
	}
}

static void
tells_how_long_a_pod_takes(void **state)
{
#define READY(scheduled, ready)                                                                              \
	"2{1'PodScheduled' 2'True' 4{1=" scheduled "}} 2{1'Ready' 2'True' 4{1=" ready "}} "
	static const struct {
		const char *pod;
		int start_s, stop_s;
	} rows[] = {
		{ POD("2{1'main'}", READY("100", "112")), 12, 0 },
		{ POD("2{1'main'} 4=5", READY("100", "9000")), -1, 5 },
		{ POD("2{1'main'} 4=600", READY("100", "9000") "8{1'main' 2{2{1{1=8993}}} 5=1}"), 7, 0 },
		{ POD("2{1'main' 3'sh' 3'-c' 4'while :; do sleep 1; done'}", ""), -1, 30 },
		{ POD("2{1'main' 3'sh' 3'-c' 4'trap exit TERM; sleep 9 & wait'}", ""), -1, 0 },
		{ POD("2{1'main' 12{2{4{1=15}}}} 4=20", ""), -1, 15 },
		{ POD("2{1'main' 12{2{1{1'/bin/sleep' 1'45'}}}}", ""), -1, 30 },
		{ POD("2{1'main' 12{2{1{1'sh' 1'-c' 1'sleep 8; nginx -s quit'}}}}", ""), -1, 8 },
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		struct pod *pod = read_one(SOURCE_PODS, rows[i].pod);

		if (pod->start_s != rows[i].start_s || pod->stop_s != rows[i].stop_s)
			fail_msg("row %zu: %d and %d", i, pod->start_s, pod->stop_s);
		fact_free(pod);
	}
}

static void
a_released_pod_keeps_its_owner_until_its_label_is_back(void **state)
{
#define RELEASED(more) "1{1'a' 3'shop' 12{1'pitwall/released' 2'5d9c a-5d9c uid-9 june'} " more "}"
	struct pod *released = read_one(SOURCE_PODS, RELEASED("")),
		   *labelled = read_one(SOURCE_PODS, RELEASED("11{1'pod-template-hash' 2'5d9c'}"));

	assert_string_equal(released->fact.owner, "uid-9");
	assert_string_equal(released->meta.owner_name, "a-5d9c");
	assert_string_equal(released->released->window, "june");
	assert_true(!labelled->released && !labelled->fact.owner);
	fact_free(released);
	fact_free(labelled);
}

static void
counts_only_the_endpoints_that_serve(void **state)
{
	struct endpoint_slice *slice =
		read_one(SOURCE_SLICES,
	                 "1{1'a-x' 3'shop' 11{1'kubernetes.io/service-name' 2'a'}} 2{2{1=0} 4{4'unready'}} "
	                 "2{2{1=1 2=0} 4{4'published'}} 2{2{1=1 2=1 3=1} 4{4'leaving'}} 2{4{4'ready'}}");

	assert_string_equal(slice->fact.owner, "shop/a");
	assert_true(slice->ready.len == 1 && slice->ready.at[0] == str_hash(0, "ready"));
	fact_free(slice);
}

static void
explains_an_unready_pod(void **state)
{
	static const char *const cases[][2] = {
		{ POD("", "1'Running' 2{1'Ready' 2'True'}"), "" },
		{ POD("", "1'Pending' 2{1'PodScheduled' 2'False' 5'Unschedulable'}"), "Unschedulable" },
		{ POD("", "1'Pending' 10{1'init' 2{1{1'ErrImagePull'}}} 8{1'main' 2{1{1'PodInitializing'}}}"),
		  "ErrImagePull" },
		{ POD("", "1'Running' 8{1'main' 2{3{1=137 3'OOMKilled'}}}"), "OOMKilled" },
		{ POD("", "1'Running' 8{1'main' 2{2{}}}"), "NotReady" },
		{ POD("", "1'Failed' 4'Evicted'"), "Evicted" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct pod *pod = read_one(SOURCE_PODS, cases[i][0]);

		assert_string_equal(str_or(pod->trouble, ""), cases[i][1]);
		fact_free(pod);
	}
}

static void
counts_requests_as_the_scheduler_does(void **state)
{
	static const struct {
		const char *pod;
		int64_t milli;
	} cases[] = {
		{ POD(MAIN("100m") MAIN("1"), ""), 1100 },
		{ POD(INIT("2") INIT("500m") MAIN("1"), ""), 2000 },
		{ POD(SIDECAR("300m") MAIN("1"), ""), 1300 },
		{ POD(SIDECAR("300m") INIT("2") SIDECAR("50m") MAIN("1"), ""), 2300 },
		{ POD(INIT("2") SIDECAR("300m") MAIN("1"), ""), 2000 },
		{ POD(MAIN("1") "32{1'cpu' 2{1'250m'}}", ""), 1250 },
		{ POD(MAIN("1") "40{2{1'cpu' 2{1'4'}}} 32{1'cpu' 2{1'250m'}}", ""), 4250 },
		{ POD("2{1'main' 8{1{1'cpu' 2{1'3'}}}}", ""), 3000 },
		{ POD(MAIN("1"), RESIZED("2")), 2000 },
		{ POD(MAIN("8"), RESIZED("2")), 8000 },
		{ POD(MAIN("8"), RESIZED("2") "2{1'PodResizePending' 5'Infeasible'}"), 2000 },
		{ POD(MAIN("9E") MAIN("9E"), ""), INT64_MAX },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct pod *pod = read_one(SOURCE_PODS, cases[i].pod);

		assert_int_equal(pod->scheduling.requests.len, 1);
		assert_int_equal(pod->scheduling.requests.at[0].milli, cases[i].milli);
		fact_free(pod);
	}
}

static void
counts_the_pods_that_a_rollout_has_yet_to_replace(void **state)
{
	struct workload *deployment = read_one(SOURCE_DEPLOYMENTS, META "3{2=4 3=1 7=3}");
	struct workload *daemons = read_one(SOURCE_DAEMONSETS, META "3{3=5 4=5 6=3}");

	assert_int_equal(deployment->outdated, 3);
	assert_int_equal(daemons->outdated, 2);
	fact_free(deployment);
	fact_free(daemons);
}

static void
reads_a_node_and_a_budget(void **state)
{
	struct node *node =
		read_one(SOURCE_NODES, "1{1'worker-1'} 2{4=1 5{1'k' 3'NoSchedule'}} 3{4{1'Ready' 2'Unknown'} "
	                               "4{1'DiskPressure' 2'True'}"
	                               "4{1'EtcdIsVoter' 2'True'} 5{1'ExternalIP' 2'far'} 5{1'Hostname' "
	                               "2'h'} 5{1'InternalIP' 2'near'} 7{7'v1.34.3'}}");
	struct budget *budget =
		read_one(SOURCE_BUDGETS, "1{1'web' 7=2} 2{2{} 3{1=1 3'50%'} 4'AlwaysAllow'} 3{1=1 3=1}");

	assert_true(node->cordoned && node->ready == ANSWER_UNKNOWN && node->taints.len == 1);
	assert_true(node->pressures.len == 1 && node->addresses.len == 2);
	assert_string_equal(node->addresses.at[0], "near");
	assert_string_equal(node->version, "v1.34.3");
	assert_true(budget->pods.given && !budget->min_available && budget->always_allows_unhealthy);
	assert_true(!budget->current && budget->allowed == 1);
	assert_string_equal(budget->max_unavailable, "50%");
	fact_free(node);
	fact_free(budget);
}

struct decoded_stream {
	const struct kind *kind;
	bool watch;
	struct decoded items[4];
	size_t count;
	struct buf next_page;
};

static bool
on_item(void *arg, const char *bytes, size_t len)
{
	struct decoded_stream *decoded_stream = arg;

	return decoded_stream->count < COUNT(decoded_stream->items) &&
	       (decoded_stream->watch ? decode_event : decode_item)(
		       decoded_stream->kind, bytes, len, &decoded_stream->items[decoded_stream->count++]);
}

static bool
read_stream(struct decoded_stream *decoded_stream, const char *bytes, size_t len, size_t step)
{
	struct split split = { (decoded_stream->kind->descriptor ? SPLIT_PROTOBUF_LIST : SPLIT_JSON_LIST) +
		                       decoded_stream->watch,
		               on_item, decoded_stream };
	struct decoded list;
	bool ok = true;

	for (size_t at = 0; ok && at < len; at += step)
		ok = split_feed(&split, bytes + at, MIN(step, len - at));
	ok = ok && split_whole(&split) &&
	     (decoded_stream->watch ||
	      decode_list(decoded_stream->kind, &split.rest, &list, &decoded_stream->next_page));
	split_fini(&split);
	return ok;
}

static void
decoded_stream_fini(struct decoded_stream *decoded_stream)
{
	while (decoded_stream->count)
		fact_free(decoded_stream->items[--decoded_stream->count].fact);
	buf_fini(&decoded_stream->next_page);
}

static struct buf
protobuf_list(void)
{
	struct buf text = { 0 }, bytes = { 0 };

	buf_printf(&text, "1{1'v1'} 2{1{2'9' 3'more'} 2{%s} 2{" META "}} 3'' 4''", full_pod);
	buf_add(&bytes, SPLIT_MAGIC, sizeof(SPLIT_MAGIC));
	encode(&bytes, text.at);
	buf_fini(&text);
	return bytes;
}

static void
add_event(struct buf *stream, const char *type, const char *object)
{
	struct buf plain = { 0 }, envelope = { 0 }, raw = { 0 }, event = { 0 };

	encode(&plain, object);
	buf_add(&envelope, SPLIT_MAGIC, sizeof(SPLIT_MAGIC));
	add_field(&envelope, 2, plain.at, plain.len);
	add_field(&raw, 1, envelope.at, envelope.len);
	add_field(&event, 1, type, strlen(type));
	add_field(&event, 2, raw.at, raw.len);
	buf_add(stream, (unsigned char[]){ 0, 0, event.len >> 8, event.len & 0xff }, 4);
	buf_add(stream, event.at, event.len);
	buf_fini(&plain);
	buf_fini(&envelope);
	buf_fini(&raw);
	buf_fini(&event);
}

static struct buf
protobuf_watch(void)
{
	struct buf stream = { 0 };

	add_event(&stream, "MODIFIED", full_pod);
	add_event(&stream, "DELETED", META);
	add_event(&stream, "BOOKMARK", "1{6'77'}");
	add_event(&stream, "ERROR", "3'too old' 6=410");
	return stream;
}

static void
cuts_protobuf_wherever_it_breaks(void **state)
{
	struct buf list = protobuf_list(), watch = protobuf_watch();

	for (size_t step = 1; step <= watch.len; step++) {
		struct decoded_stream pods = { decode_kind(SOURCE_PODS, NULL) }, events = { pods.kind, true };

		assert_true(read_stream(&pods, list.at, list.len, step) && pods.count == 2);
		assert_string_equal(pods.next_page.at, "more");
		decoded_stream_fini(&pods);
		/* A list that is cut short must not pass for a shorter list. */
		assert_false(read_stream(&pods, list.at, MIN(step, list.len - 5), 64));
		decoded_stream_fini(&pods);
		assert_true(read_stream(&events, watch.at, watch.len, step) && events.count == 4);
		assert_true(events.items[1].change == CHANGE_DELETE && events.items[3].code == 410);
		assert_string_equal(events.items[2].version, "77");
		decoded_stream_fini(&events);
	}
	buf_fini(&list);
	buf_fini(&watch);
}

static void
flattens_json_wherever_it_breaks(void **state)
{
	for (size_t step = 1; step < sizeof(json_list); step++) {
		struct decoded_stream things = { decode_kind(SOURCE_RESOURCES,
			                                     "/apis/secrets.test/v1/things") };

		assert_true(read_stream(&things, json_list, strlen(json_list), step) && things.count == 2);
		assert_string_equal(things.next_page.at, "more");

		const struct pairs *fields = &((struct resource *)things.items[0].fact)->fields;

		assert_string_equal(pairs_get(fields, "status.conditions.Ready.status"), "True");
		assert_string_equal(pairs_get(fields, "status.sizes.0"), "7");
		assert_string_equal(pairs_get(fields, "status.sizes.1"), "true");
		assert_string_equal(pairs_get(fields, "metadata.annotations.note"), "}\"]\\");
		assert_null(pairs_get(fields, "metadata.managedFields.0"));
		decoded_stream_fini(&things);
	}
}

static void
keeps_nothing_of_a_secret_but_its_name(void **state)
{
	struct decoded_stream secrets = { decode_kind(SOURCE_RESOURCES,
		                                      "/api/v1/namespaces/kube-system/secrets?x=y") };

	assert_true(read_stream(&secrets, json_list, strlen(json_list), 64));

	const struct pairs *fields = &((struct resource *)secrets.items[0].fact)->fields;

	assert_int_equal(fields->len, 1);
	assert_string_equal(fields->at[0].key, "metadata.name");
	decoded_stream_fini(&secrets);
}

/* The sanitizers find most faults here. */
static void
survives_damage(void **state)
{
	struct buf seeds[3] = { protobuf_list(), protobuf_watch() };
	long rounds = strtol(str_or(getenv("FUZZ_ROUNDS"), "10000"), NULL, 10), refused = 0;
	unsigned seed = 1;

	buf_puts(&seeds[2], json_list);
	for (long round = 0; round < rounds; round++) {
		size_t which = (size_t)round % COUNT(seeds);
		enum source source = SOURCE_NODES + rand_r(&seed) % (SOURCE_RESOURCES - SOURCE_NODES);
		struct decoded_stream decoded_stream = { decode_kind(which == 2  ? SOURCE_RESOURCES
			                                             : round % 2 ? SOURCE_PODS
			                                                         : source,
			                                             ""),
			                                 which == 1 };
		struct buf bytes = { 0 };

		buf_add(&bytes, seeds[which].at, seeds[which].len);
		for (int hits = 1 + rand_r(&seed) % 3; hits--;)
			bytes.at[(size_t)rand_r(&seed) % bytes.len] = (char)rand_r(&seed);
		refused +=
			!read_stream(&decoded_stream, bytes.at, bytes.len, 1 + (size_t)rand_r(&seed) % 300);
		decoded_stream_fini(&decoded_stream);
		buf_fini(&bytes);
	}
	assert_in_range(refused, 1, rounds - 1);
	for (size_t i = 0; i < COUNT(seeds); i++)
		buf_fini(&seeds[i]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_a_pod),
		cmocka_unit_test(the_scratch_of_known_programs_is_no_data),
		cmocka_unit_test(tells_how_long_a_pod_takes),
		cmocka_unit_test(a_released_pod_keeps_its_owner_until_its_label_is_back),
		cmocka_unit_test(counts_only_the_endpoints_that_serve),
		cmocka_unit_test(explains_an_unready_pod),
		cmocka_unit_test(counts_requests_as_the_scheduler_does),
		cmocka_unit_test(counts_the_pods_that_a_rollout_has_yet_to_replace),
		cmocka_unit_test(reads_a_node_and_a_budget),
		cmocka_unit_test(cuts_protobuf_wherever_it_breaks),
		cmocka_unit_test(flattens_json_wherever_it_breaks),
		cmocka_unit_test(keeps_nothing_of_a_secret_but_its_name),
		cmocka_unit_test(survives_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
