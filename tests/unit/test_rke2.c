#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/text.h"
#include "core/spec/rke2_options.h"
#include "net/child.h"
#include "platform/rke2/report.h"
#include "platform/rke2/rke2.h"
#include "platform/rke2/settings.h"

/* The SHA-256 of "abc". */
#define CA_HASH "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

static const char *
joined(struct pool *pool, const struct names *names)
{
	const char *text = "";

	EACH (name, names)
		text = pool_printf(pool, "%s%s%s", text, *text ? ";" : "", *name);
	return text;
}

static void
a_report_becomes_a_host(void **state)
{
	struct err err;
	struct host *host =
		host_parse("sudo yes\nhostname worker\033[2J-4\nuuid 4210ABCD-0000\nmemory MemTotal:     "
	                   "2048 kB\ncpus 4\n"
	                   "os-release /etc/os-release\n|PRETTY_NAME=\"Ubuntu 24.04.1 "
	                   "LTS\"\n|NAME=Ubuntu\ntime-synced no\n"
	                   "link 1: lo: <LOOPBACK,UP> mtu 65536 \\    link/loopback 00:00:00:00:00:00\n"
	                   "link 2: ens192: <BROADCAST,UP> mtu 1500 \\    link/ether 00:50:56:AA:00:18 brd "
	                   "ff:ff:ff:ff:ff:ff\n"
	                   "link 3: cali12@if2: <BROADCAST,UP> mtu 1450 \\    link/ether ee:ee:ee:ee:ee:ee\n"
	                   "address 2: ens192    inet 192.0.2.24/24 brd 192.0.2.255 scope global ens192\n"
	                   "address 2: ens192    inet6 2001:DB8:0:0::18/64 scope global\n"
	                   "address 4: nodelocaldns    inet 169.254.20.10/32 scope global\n"
	                   "route default via 192.0.2.1 dev ens192\nroute default via fe80::1 dev ens192\n"
	                   "resolv /etc/resolv.conf\n|nameserver 127.0.0.53\n"
	                   "upstream /run/systemd/resolve/resolv.conf\n|# nameserver "
	                   "192.0.2.9\n|nameserver\t192.0.2.53\n"
	                   "mount / ext4\nmount /tmp tmpfs\nmount /data\\040one xfs\n"
	                   "instance b\nprevious-instance a\ncloud-init status: degraded done\n"
	                   "version rke2 version v1.34.3+rke2r1 (abc)\nversion go version go1.24\n"
	                   "unit rke2-agent\nstate NRestarts=3\nstate ActiveState=activating\nstate "
	                   "SubState=auto-restart\n"
	                   "state UnitFileState=enabled\nlog bad password opensesame\n"
	                   "config /etc/rancher/rke2/config.yaml\n|token: K10" CA_HASH
	                   "::server:opensesame\n|\n|tls-san: [a]\n"
	                   "config /etc/rancher/rke2/config.yaml.d/empty.yaml\n"
	                   "config /etc/rancher/rke2/config.yaml.d/x.yaml\n+tls-san+: b\n"
	                   "server-ca /ca.crt\n+abc\nnode-password yes\n",
	                   NULL, &err);

	assert_non_null(host);

	struct pool *pool = &host->fact.pool;

	assert_string_equal(host->hostname, "worker?[2J-4");
	assert_string_equal(host->os, "Ubuntu 24.04.1 LTS");
	assert_string_equal(host->uuid, "4210abcd-0000");
	assert_int_equal(host->memory_bytes, 2 << 20);
	assert_int_equal(host->cpus, 4);
	assert_int_equal(host->time_synced, ANSWER_NO);
	assert_string_equal(joined(pool, &host->macs), "00:50:56:aa:00:18");
	assert_string_equal(joined(pool, &host->addresses), "192.0.2.24;2001:db8::18");
	assert_string_equal(host->gateway, "192.0.2.1");
	assert_string_equal(joined(pool, &host->resolvers), "192.0.2.53");
	assert_string_equal(joined(pool, &host->mounts), "/;/data one");
	assert_string_equal(host->cloud_init, "done");
	assert_string_equal(host->version, "v1.34.3+rke2r1");
	assert_string_equal(host->service.substate, "auto-restart");
	assert_int_equal(host->service.restarts, 3);
	assert_string_equal(joined(pool, &host->service.log), "bad password ******");
	assert_string_equal(pairs_get(&host->config, "tls-san"), "a,b");
	assert_true(str_starts(pairs_get(&host->config, "token"), "sha256:"));
	assert_string_equal(host->token_ca, CA_HASH);
	assert_string_equal(host->cluster_ca, CA_HASH);
	assert_true(host->sudo && host->cloud_init_fresh && host->service.enabled && host->has_token);
	assert_true(host->has_node_password && !host->has_etcd_data && !host->has_rancher_agent);
	fact_free(host);
}

static void
the_token_is_the_windows_else_the_hosts(void **state)
{
	static const char with_token[] = "hostname a\nconfig /c.yaml\n|token: K10beef::server:from-a-file\n";
	struct err err;
	struct host *own = host_parse(with_token, NULL, &err),
		    *given = host_parse(with_token, "bare-word", &err);
	struct host *bare = host_parse("hostname a\n", NULL, &err);

	assert_string_equal(own->token_ca, "beef");
	assert_true(given->has_token && !given->token_ca);
	assert_false(bare->has_token || bare->sudo || bare->cloud_init_fresh || bare->version ||
	             bare->cluster_ca);
	assert_int_equal(bare->time_synced, ANSWER_UNKNOWN);
	fact_free(own);
	fact_free(given);
	fact_free(bare);
}

static void
a_token_file_wins_over_any_token(void **state)
{
	struct err err;
	struct host *stale =
		host_parse("hostname a\nuses-token-file yes\ntoken-file /t\n|K10beef::server:old-word\n",
	                   "new-word", &err);
	struct host *same =
		host_parse("hostname a\nuses-token-file yes\ntoken-file /t\n|K10beef::server:new-word\n",
	                   "new-word", &err);
	struct host *missing = host_parse("hostname a\nuses-token-file yes\n", "new-word", &err);

	assert_string_equal(stale->token_ca, "beef");
	assert_true(stale->token_shadowed && !same->token_shadowed && !missing->has_token);
	fact_free(stale);
	fact_free(same);
	fact_free(missing);
}

static void
a_bad_report_names_its_fault(void **state)
{
	struct err err;

	assert_null(host_parse("|stray\n+\nhostname\n", NULL, &err));
	assert_non_null(strstr(err.text, "no hostname"));
	assert_null(host_parse("hostname a\nconfig /etc/c.yaml\n|a: b\n|c: d: e\n", NULL, &err));
	assert_true(str_starts(err.text, "/etc/c.yaml:2:"));
}

static void
files_merge_as_in_rke2(void **state)
{
	static const char *const files[] = {
		("server: one\nnode-label: [a=1, b=2]\ndisable: [x, y]\n"
		 "agent-token: K10aa::node:shared-word\n"),
		"# nothing\n",
		"server: two\nnode-label+: [c=3]\ndisable: [z]\nnode-taint+: t\ntoken: shared-word\n",
		"etcd-s3-secret-key: another-word\ntoken-file: /t\n",
	};
	struct pool pool = { 0 };
	struct pairs entries = { 0 }, merged = { 0 };
	struct err err;

	for (size_t i = 0; i < COUNT(files); i++)
		assert_int_equal(settings_parse(&pool, &entries, "/c.yaml", files[i], &err), 0);
	rke2_settings_apply(&pool, &merged, &entries);
	merged = settings_redact(&pool, &merged);
	assert_string_equal(pairs_get(&merged, "server"), "two");
	assert_string_equal(pairs_get(&merged, "node-label"), "a=1,b=2,c=3");
	assert_string_equal(pairs_get(&merged, "disable"), "z");
	assert_string_equal(pairs_get(&merged, "node-taint"), "t");
	assert_string_equal(pairs_get(&merged, "token-file"), "/t");
	assert_string_equal(pairs_get(&merged, "token"), pairs_get(&merged, "agent-token"));
	assert_string_not_equal(pairs_get(&merged, "token"), pairs_get(&merged, "etcd-s3-secret-key"));
	EACH (setting, &merged)
		assert_null(strstr(setting->value, "word"));
	assert_string_equal(text_clean(pool_str(&pool, "another-word")), "******");
	pool_fini(&pool);
}

static void
written_settings_read_back_unchanged(void **state)
{
	static const char awkward[] = "a: \"b\" # \\ '\n- \xc3\xa9\xe2\x80\xa8\xf0\x9f\x8f\x81";
	struct pair plain[] = {
		{ "node-label+[]", "a=1" }, { "disable-etcd", "true" }, { "node-label+[]", "b=2" },
		{ "node-name", "no" },      { "tls-san[]", "::1" },     { "cni", "" },
	};
	struct pool pool = { 0 };
	struct buf yaml = { 0 };
	struct pairs read = { 0 };
	struct err err;

	settings_write(&yaml, &(struct pairs){ plain, COUNT(plain) });
	assert_string_equal(yaml.at, "node-label+:\n  - \"a=1\"\n  - \"b=2\"\ndisable-etcd: true\n"
	                             "node-name: \"no\"\ntls-san:\n  - \"::1\"\ncni: []\n");
	settings_write(&yaml, &(struct pairs){ &(struct pair){ "odd: key", awkward }, 1 });
	assert_int_equal(settings_parse(&pool, &read, "/c.yaml", yaml.at, &err), 0);
	assert_string_equal(pairs_get(&read, "odd: key"), awkward);
	assert_string_equal(pairs_get(&read, "cni"), "");
	assert_int_equal(read.len, 6);
	assert_int_equal(settings_parse(&pool, &read, "/c.yaml", "etcd-s3:", &err), 0);
	assert_string_equal(pairs_get(&read, "etcd-s3"), SETTING_EMPTY);
	buf_fini(&yaml);
	pool_fini(&pool);
}

#define STATUS                                                                                               \
	"status 0 "                                                                                          \
	"{\"header\":{\"cluster_id\":\"18446744073709551615\",\"member_id\":\"9223372036854775809\"},"       \
	"\"version\":\"3.5.26\",\"dbSize\":\"4096\",\"raftIndex\":\"9\",\"raftAppliedIndex\":\"8\""
#define MEMBERS                                                                                              \
	"members 0 {\"members\":[{\"ID\":\"9223372036854775809\",\"name\":\"a-1\","                          \
	"\"peerURLs\":[\"https://192.0.2.11:2380\"]},"                                                       \
	"{\"ID\":\"81985529216486895\",\"peerURLs\":[\"https://"                                             \
	"[2001:db8::1]:2380\"],\"isLearner\":true}]}\n"

static void
member_ids_are_exact(void **state)
{
	struct etcd_report *etcd;
	struct err err;

	assert_int_equal(etcd_parse("alarms 0 {\"alarms\":[{\"alarm\":\"NOSPACE\"},{\"alarm\":\"NOSPACE\"},"
	                            "{\"alarm\":\"CORRUPT\",\"memberID\":\"7\"}]}\n" MEMBERS STATUS
	                            ",\"leader\":\"9223372036854775809\"}\n",
	                            &etcd, &err),
	                 FEED_LIVE);
	assert_true(etcd->cluster_id == UINT64_MAX && etcd->member_id == 0x8000000000000001);
	assert_true(etcd->leader_id == etcd->member_id && etcd->members.at[0].id == etcd->member_id);
	assert_true(etcd->members.at[1].id == 0x0123456789abcdef);
	assert_true(etcd->quorum && etcd->members.at[1].learner && !etcd->members.at[1].name);
	assert_true(etcd->raft_index == 9 && etcd->applied_index == 8 && etcd->size_bytes == 4096);
	assert_string_equal(etcd->members.at[0].address, "192.0.2.11");
	assert_string_equal(etcd->members.at[1].address, "2001:db8::1");
	assert_string_equal(joined(&etcd->fact.pool, &etcd->alarms), "NOSPACE");
	fact_free(etcd);
}

static void
only_the_alarm_list_proves_quorum(void **state)
{
	static const struct {
		const char *report;
		enum feed_state state;
		bool quorum;
	} cases[] = {
		{ STATUS "}\nalarms 0 {}\n", FEED_LIVE, true },
		{ STATUS ",\"leader\":\"1\"}\n" MEMBERS "alarms 28 curl: (28) timed out\n", FEED_LIVE,
		  false },
		{ STATUS "}\nalarms 0 {\"code\":14,\"message\":\"rpc not supported for learner\"}\n",
		  FEED_LIVE, false },
		{ STATUS "}\nalarms 0 Not Found\n", FEED_LIVE, false },
		{ STATUS "}\nalarms 0 \n", FEED_LIVE, false },
		{ STATUS "}\n", FEED_LIVE, false },
		{ "absent yes\n", FEED_ABSENT, false },
		{ "status 7 curl: (7) Failed to connect\nalarms 0 {}\n", FEED_FAILED, false },
		{ "status 0 {}\n", FEED_FAILED, false },
		{ "", FEED_FAILED, false },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct etcd_report *etcd = NULL;
		struct err err;

		if (etcd_parse(cases[i].report, &etcd, &err) != cases[i].state ||
		    (etcd && etcd->quorum) != cases[i].quorum)
			fail_msg("case %zu: %s", i, cases[i].report);
		fact_free(etcd);
	}
}

static void
on_script(void *out, const struct child_result *result)
{
	buf_printf(out, "%s%s%s", str_or(result->error, ""), buf_text(&result->err), buf_text(&result->out));
}

/*
 * Runs `lines` after remote.sh, in a scratch directory that holds its config. curl only prints its URL, and
 * systemctl shows the file that has the unit's name, or else logs its arguments.
 */
static char *
script_output(struct pool *pool, const char *lines, const char *argument)
{
	static const char host[] =
		"set -e; scratch=$(mktemp -d); trap 'rm -r \"$scratch\"' EXIT\n"
		"cd \"$scratch\"; config=$PWD/config.yaml agent_stopped=$PWD/stopped; mkdir config.yaml.d\n"
		"set +e; is_root() { :; }\n"
		"curl() { for word; do :; done; echo \"$word\"; }\n"
		"systemctl() { for word; do :; done; if [ $1 = show ]; then cat \"$word\"; else echo \"$*\"; "
		"fi; }\n";
	struct buf script = { 0 }, out = { 0 };

	buf_printf(&script, "%s%s%s", rke2_remote_script, host, lines);
	child_start(uv_default_loop(),
	            &(struct child_request){ (const char *[]){ "sh", "-s", "--", argument, NULL },
	                                     .input = script.at, .input_len = script.len, .timeout_ms = 60000,
	                                     .done = on_script, .arg = &out });
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);

	char *text = pool_str(pool, buf_text(&out));

	buf_fini(&script);
	buf_fini(&out);
	return text;
}

static void
assert_script_prints(const char *lines, const char *argument, const char *expected)
{
	struct pool pool = { 0 };

	assert_string_equal(str_trim(script_output(&pool, lines, argument)), expected);
	pool_fini(&pool);
}

static void
the_units_environment_and_flags_are_settings(void **state)
{
	static const char host_files[] =
		"cat >rke2-agent.service <<END\n"
		"ExecStart={ path=/usr/bin/rke2 ; argv[]=/usr/bin/rke2 agent --node-label b=2 --selinux "
		"\\$MORE "
		"-d /flag ; ignore_errors=no }\n"
		"Environment=RKE2_CNI=calico \"RKE2_RESOLV_CONF=/a b\" HTTP_PROXY=http://u:proxy-word@p\n"
		"EnvironmentFiles=$PWD/absent (ignore_errors=yes)\n"
		"EnvironmentFiles=$PWD/default (ignore_errors=yes)\n"
		"LoadState=not-found\nActiveState=failed\nEND\n"
		"printf '%s\\r\\n' '# RKE2_PRIME=1' ' RKE2_CNI = \"cilium\"' RKE2_URL=https://env:9345 "
		"RKE2_CLUSTER_CIDR=10.9.0.0/16 RKE2_CIS_PROFILE=cis 'MORE=--node-name=flag' "
		"RKE2_TOKEN_FILE=$PWD/token RKE2_ETCD_IMAGE=etcd:1 >default\n"
		"echo K10beef::server:file-word >token\n"
		"printf '  profile: etcd\\n  node-label: [a=1]\\n  node-name: file\\n' >config.yaml\n"
		"echo 'cluster-domain: late' >config.yaml.d/site.YAML\n"
		"echo 'snapshotter: early' >config.yaml.d/10-site.yml\n"
		"unit=rke2-agent; echo hostname a; read_rke2 2>/dev/null\n";
	static const struct pair expected[] = {
		{ "cni", "cilium" },        { "server", "https://env:9345" }, { "profile", "etcd" },
		{ "resolv-conf", "/a b" },  { "node-label", "a=1,b=2" },      { "node-name", "flag" },
		{ "selinux", "true" },      { "data-dir", "/flag" },          { "etcd-image", "etcd:1" },
		{ "snapshotter", "early" }, { "cluster-domain", "late" },
	};
	struct pool pool = { 0 };
	struct err err;
	const char *report = script_output(&pool, host_files, "");
	struct host *host = host_parse(report, NULL, &err);

	assert_non_null(host);
	for (size_t i = 0; i < COUNT(expected); i++)
		assert_string_equal(str_or(pairs_get(&host->config, expected[i].key), ""), expected[i].value);
	assert_int_equal(host->config.len, COUNT(expected) + 1); /* The last is token-file. */
	assert_string_equal(host->token_ca, "beef");
	assert_true(host->service.missing);
	assert_true(pairs_get(&host->overrides, "cluster-domain") &&
	            pairs_get(&host->overrides, "node-name"));
	assert_null(pairs_get(&host->overrides, "snapshotter"));
	assert_null(strstr(report, "proxy-word"));
	fact_free(host);
	pool_fini(&pool);
}

static void
a_path_is_taken_from_where_rke2_takes_it(void **state)
{
	static const struct pair cases[] = {
		{ "echo Environment=RKE2_DATA_DIR=/env >rke2-server.service", "/env" },
		{ "echo Environment=RKE2_DATA_DIR=/env >rke2-server.service; echo 'data-dir: /file' >$config",
		  "/file" },
		{ "echo 'ExecStart={ argv[]=/bin/sh -c exec rke2 server ; }' >rke2-server.service\n"
		  "echo 'data-dir: /file' >$config",
		  "/file" },
		{ "echo Environment=RKE2_DATA_DIR=/env >rke2-server.service; stated='data-dir: []'", "/env" },
		{ "echo 'data-dir: /file' >$config; stated='data-dir: \"/window\"'", "/window" },
		{ "echo 'ExecStart={ argv[]=rke2 server --data-dir /flag ; }' >rke2-server.service\n"
		  "stated='data-dir: /window'",
		  "/flag" },
		{ "echo Environment=RKE2_CONFIG_FILE=$PWD/other >rke2-server.service; echo 'data-dir: /o' "
		  ">other",
		  "/o" },
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_script_prints("eval \"$1\"; find_data; echo \"$data\"\n", cases[i].key,
		                     cases[i].value);
}

static void
disable_stops_ranchers_agent_and_a_servers_containers(void **state)
{
	static const char lines[] =
		"unit=$1; PATH=$PWD:$PATH; echo 'touch killed' >rke2-killall.sh; chmod +x rke2-killall.sh\n"
		"for name in rke2-server rke2-agent; do echo LoadState=not-found >$name.service; done\n"
		"echo LoadState=loaded >$unit.service; echo UnitFileState=enabled "
		">rancher-system-agent.service\n"
		"disable_units; [ ! -e killed ] || echo killed; enable_unit | grep rancher; enable_unit | "
		"grep rancher\n";
#define STOPS(unit) "disable --now rancher-system-agent.service\ndisable --now " unit ".service\n"
#define RESTARTS "enable rancher-system-agent.service\nstart --no-block rancher-system-agent.service"

	assert_script_prints(lines, "rke2-server", STOPS("rke2-server") "killed\n" RESTARTS);
	assert_script_prints(lines, "rke2-agent", STOPS("rke2-agent") RESTARTS);
}

static void
etcd_is_asked_where_it_listens(void **state)
{
#define ASKED(url) "status 0 " url "/v3/maintenance/status"
	static const struct pair cases[] = {
		{ "listen-client-http-urls: https://127.0.0.1:2382", ASKED("https://127.0.0.1:2382") },
		{ "listen-client-http-urls: https://[::1]:2382", ASKED("https://[::1]:2382") },
		{ "listen-client-http-urls: 'https://[::1]:2382,https://127.0.0.1:2383'",
		  ASKED("https://[::1]:2382") },
		{ "listen-client-urls: https://127.0.0.1:2379,https://192.0.2.11:2379",
		  ASKED("https://127.0.0.1:2379") },
		{ "listen-client-urls: https://[::1]:2379,https://[2001:db8::11]:2379",
		  ASKED("https://[::1]:2379") },
		{ "listen-client-http-urls: https://[::1]:2382\nlisten-client-urls: https://[::1]:2379",
		  ASKED("https://[::1]:2382") },
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_script_prints("echo \"data-dir: $PWD\" >config.yaml; mkdir -p server/db/etcd\n"
		                     "echo \"$1\" >server/db/etcd/config; read_etcd | grep ^status\n",
		                     cases[i].key, cases[i].value);
}

static void
the_data_dir_is_found_in_yaml_and_in_ranchers_json(void **state)
{
	static const struct pair cases[] = {
		{ "", "/var/lib/rancher/rke2" },
		{ "data-dir: /data/rke2 # roomy\n", "/data/rke2" },
		{ "data-dir: '/data/rke2'", "/data/rke2" },
		{ "data-dir: /data/rke 2  \n", "/data/rke 2" },
		{ "data-dir:\n\n  /data/rke2\ntls-san:\n  - a\n", "/data/rke2" },
		{ "data-dir: >-\n  /data/rke2\n", "/data/rke2" },
		{ "data-dir:\ntls-san:\n  - a\n", "/var/lib/rancher/rke2" },
		{ "  cni: calico\r\n  data-dir: /data/rke2\r\n", "/data/rke2" },
		{ "\xef\xbb\xbf"
		  "data-dir: \"/data/rke 2\"",
		  "/data/rke 2" },
		{ "data-dir: \"\"\ncni: calico # data-dir: /old\n", "/var/lib/rancher/rke2" },
		{ "# \"data-dir\": \"/data/rke2\"\n", "/var/lib/rancher/rke2" },
		{ "{\n  \"cni\": \"calico\",\n  \"data-dir\": \"/data/rke2\",\n  \"token-file\": \"/t\"\n}",
		  "/data/rke2" },
		{ "{\"node-label\":[\"cattle.io/os=linux\"],\"data-dir\":\"/data/rke2\",\"token-file\":\"/"
		  "t\"}",
		  "/data/rke2" },
		{ "{\"etcd-arg\":[\"data-dir=/etcd\"],\"data-dir\":\"/data/rke2\"}", "/data/rke2" },
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_script_prints(
			"printf %s \"$1\" >config.yaml.d/50-rancher.yaml; find_data; echo \"$data\"\n",
			cases[i].key, cases[i].value);
}

static void
a_change_to_etcd_is_done_refused_or_unknown(void **state)
{
	static const struct {
		const char *report;
		enum effect_kind kind;
		enum outcome outcome;
	} cases[] = {
		{ "reply 0 {}", EFFECT_MOVE_LEADER, OUTCOME_DONE },
		{ "reply 0 {\"code\":9,\"message\":\"etcdserver: not leader\"}", EFFECT_MOVE_LEADER,
		  OUTCOME_NOT_NOW },
		{ "reply 0 {\"code\":9,\"message\":\"etcdserver: bad leader transferee\"}",
		  EFFECT_MOVE_LEADER, OUTCOME_FAILED },
		{ "reply 0 {\"code\":5,\"message\":\"etcdserver: member not found\"}", EFFECT_REMOVE_MEMBER,
		  OUTCOME_DONE },
		{ "reply 0 {\"code\":14,\"error\":\"etcdserver: unhealthy cluster\"}", EFFECT_REMOVE_MEMBER,
		  OUTCOME_NOT_NOW },
		{ "reply 0 {\"code\":14,\"message\":\"etcdserver: request timed out\"}", EFFECT_REMOVE_MEMBER,
		  OUTCOME_UNKNOWN },
		{ "reply 7 curl: (7) Failed to connect", EFFECT_REMOVE_MEMBER, OUTCOME_NOT_NOW },
		{ "reply 28 curl: (28) timed out", EFFECT_REMOVE_MEMBER, OUTCOME_UNKNOWN },
		{ "", EFFECT_REMOVE_MEMBER, OUTCOME_UNKNOWN },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct err err;

		if (etcd_outcome(cases[i].report, cases[i].kind, &err) != cases[i].outcome)
			fail_msg("case %zu: %s", i, cases[i].report);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_report_becomes_a_host),
		cmocka_unit_test(the_token_is_the_windows_else_the_hosts),
		cmocka_unit_test(a_token_file_wins_over_any_token),
		cmocka_unit_test(the_units_environment_and_flags_are_settings),
		cmocka_unit_test(a_path_is_taken_from_where_rke2_takes_it),
		cmocka_unit_test(disable_stops_ranchers_agent_and_a_servers_containers),
		cmocka_unit_test(a_bad_report_names_its_fault),
		cmocka_unit_test(files_merge_as_in_rke2),
		cmocka_unit_test(written_settings_read_back_unchanged),
		cmocka_unit_test(member_ids_are_exact),
		cmocka_unit_test(only_the_alarm_list_proves_quorum),
		cmocka_unit_test(etcd_is_asked_where_it_listens),
		cmocka_unit_test(the_data_dir_is_found_in_yaml_and_in_ranchers_json),
		cmocka_unit_test(a_change_to_etcd_is_done_refused_or_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
