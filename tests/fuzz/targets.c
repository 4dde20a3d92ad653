#include <sys/stat.h>

#include "base/ip.h"
#include "base/text.h"
#include "base/units.h"
#include "base/url.h"
#include "cli/report.h"
#include "config/config.h"
#include "config/kubeconfig.h"
#include "config/runbook.h"
#include "config/talos/talconfig_edit.h"
#include "config/talos/talosconfig.h"
#include "engine/pairing.h"
#include "net/http_route.h"
#include "net/ssh/known_hosts.h"
#include "platform/kube/decode.h"
#include "platform/kube/split.h"
#include "platform/power/redfish/schema.h"
#include "platform/power/vsphere/endpoint.h"
#include "platform/rke2/report.h"
#include "platform/talos/talos.h"
#include "platform/terraform/outputs.h"
#include "tests/fuzz/fuzz.h"
#include "ui/keys.h"
#include "ui/ui.h"

static struct err err;

static bool
window(struct fuzz_input input)
{
	struct window loaded;

	if (window_load(&loaded, fuzz_file("window.yaml", input), &err))
		return false;
	window_fini(&loaded);
	return true;
}

static bool
runbook(struct fuzz_input input)
{
	struct runbook loaded;

	return !runbook_load(&loaded, input.pool, fuzz_file("runbook.yaml", input), &err);
}

static bool
theme(struct fuzz_input input)
{
	struct theme *loaded = theme_load(fuzz_file("theme.yaml", input), &err);
	bool accepted = loaded;

	theme_free(loaded);
	return accepted;
}

static bool
kubeconfig(struct fuzz_input input)
{
	const char *path = fuzz_file("kubeconfig", input), *contexts[] = { NULL, "plugin" };
	struct kubeconfig loaded;

	for (size_t i = 0; i < COUNT(contexts); i++) {
		if (kubeconfig_load(&loaded, path, contexts[i], &err))
			return false;
		kubeconfig_fini(&loaded);
	}
	return true;
}

static bool
talosconfig(struct fuzz_input input)
{
	struct talosconfig loaded;

	if (talosconfig_load(&loaded, fuzz_file("talosconfig", input), NULL, &err))
		return false;
	talosconfig_fini(&loaded);
	return true;
}

/* Reads the two files, and makes each kind of edit. */
static bool
edit_inventory(struct pool *pool, struct fuzz_input config_file, struct fuzz_input variables)
{
	static const char *const hostnames[] = { "k8s-2", "k8s-4" };
	struct talconfig config;
	struct splice splice;

	fuzz_file("talenv.yaml", variables);
	if (talconfig_load(&config, pool, fuzz_file("talconfig.yaml", config_file), &err))
		return false;
	if (!talconfig_remove(&config, hostnames[0], &splice, &err))
		splice_diff(&config, &splice);
	for (size_t i = 0; i < COUNT(hostnames); i++) {
		struct pair values[] = {
			{ "hostname", hostnames[i] },   { "ip", "192.0.2.14" },  { "prefix", "24" },
			{ "mac", "02:00:00:00:00:0e" }, { "disk.serial", "S4" }, { "control-plane", "true" },
		};
		struct talconfig changed = config;
		struct splice reversed;

		if (talconfig_declare(&config, &(struct pairs){ values, COUNT(values) }, &splice, &err))
			continue;
		splice_diff(&config, &splice);
		if (!talconfig_parse(&changed, splice_apply(&config, &splice), &err))
			talconfig_restore(&changed, hostnames[i], &splice, &reversed, &err);
	}
	return true;
}

static bool
talconfig(struct fuzz_input input)
{
	return edit_inventory(input.pool, input, fuzz_seed("talenv"));
}

static bool
talenv(struct fuzz_input input)
{
	return edit_inventory(input.pool, fuzz_seed("talconfig"), input);
}

static bool
machine_config(struct fuzz_input input)
{
	struct talconfig_rendered rendered;

	return !talconfig_read_rendered(&rendered, input.pool, "node.yaml", input.bytes, &err);
}

static bool
known_hosts(struct fuzz_input input)
{
	struct known_hosts known = { 0 };

	known_hosts_parse(input.pool, &known, input.bytes, "192.0.2.21");
	EACH (key, &known.keys) {
		host_key_type(input.pool, *key);
		host_key_fingerprint(input.pool, *key);
		known_hosts_verdict(&known, NULL, *key);
	}
	host_key_from_blob(input.pool, input.bytes, input.len);
	return known.keys.len;
}

struct stream {
	const struct kind *kind;
	bool (*decode)(const struct kind *kind, const char *bytes, size_t len, struct decoded *out);
};

static bool
take_object(void *arg, const char *bytes, size_t len)
{
	const struct stream *stream = arg;
	struct decoded object;

	if (!stream->decode(stream->kind, bytes, len, &object))
		return false;
	fact_free(object.fact);
	return true;
}

/* In pieces, whose size varies with the length. */
static bool
read_stream(struct fuzz_input input, enum split_format format, enum source source, const char *subject)
{
	struct stream stream = { decode_kind(source, subject),
		                 format == SPLIT_JSON_LIST ? decode_item : decode_event };
	struct split split = { format, take_object, &stream };
	struct buf next_page = { 0 };
	struct decoded ignored;
	bool accepted = true;

	for (size_t at = 0, piece = 1 + input.len % 509; accepted && at < input.len; at += piece)
		accepted = split_feed(&split, input.bytes + at, MIN(piece, input.len - at));
	accepted = accepted && split_whole(&split);
	decode_list(stream.kind, &split.rest, &ignored, &next_page);
	decode_status(input.bytes, input.len, &ignored);
	buf_fini(&next_page);
	split_fini(&split);
	return accepted;
}

static bool
protobuf_watch(struct fuzz_input input)
{
	return read_stream(input, SPLIT_PROTOBUF_WATCH, SOURCE_PODS, "");
}

static bool
jobs(struct fuzz_input input)
{
	return read_stream(input, SPLIT_PROTOBUF_WATCH, SOURCE_JOBS, "");
}

static bool
webhooks(struct fuzz_input input)
{
	return read_stream(input, SPLIT_PROTOBUF_WATCH, SOURCE_WEBHOOKS, MUTATING_WEBHOOKS);
}

static bool
json_list(struct fuzz_input input)
{
	return read_stream(input, SPLIT_JSON_LIST, SOURCE_RESOURCES, "");
}

static bool
json_watch(struct fuzz_input input)
{
	return read_stream(input, SPLIT_JSON_WATCH, SOURCE_RESOURCES, "");
}

static bool
images(struct fuzz_input input)
{
	struct image_store *store = images_parse(input.bytes);
	bool accepted = store->images.len;

	fact_free(store);
	etcd_outcome(input.bytes, EFFECT_REMOVE_MEMBER, &err);
	return accepted;
}

static bool
terraform(struct fuzz_input input)
{
	json_t *document =
		terraform_parse(&(struct buf){ (char *)input.bytes, input.len }, PLAN_REMEDY, &err);
	struct drift *drift = document ? plan_read(document, &err) : NULL;
	bool accepted = drift;

	fact_free(drift);
	json_decref(document);
	return accepted;
}

static bool
terraform_outputs(struct fuzz_input input)
{
	json_t *document = json_loadb(input.bytes, input.len, 0, NULL);
	bool accepted =
		document && !outputs_read(&(struct terraform_outputs){ 0 }, input.pool, document, &err);

	json_decref(document);
	return accepted;
}

static bool
redfish(struct fuzz_input input)
{
	json_t *document = json_loadb(input.bytes, input.len, 0, NULL);
	bool accepted = document;

	schema_choose_system(document, NULL, &err);
	schema_choose_system(document, "1", &err);
	fact_free(schema_power(document));
	schema_has_pin(document, "SERIAL-1");
	schema_reset_type(EFFECT_POWER_ON, schema_reset_action(document), document);
	schema_complaint(400, document, &err);
	json_decref(document);
	return accepted;
}

static bool
keys(struct fuzz_input input)
{
	struct decoder decoder = { 0 };

	for (size_t at = 0, piece; at < input.len; at += piece) {
		piece = MIN(1 + (size_t)(input.bytes[at] & 7), input.len - at);
		decoder_feed(&decoder, input.bytes + at, piece, (int64_t)at * 40);
		if (decoder.state == DECODE_ESCAPE && at % 2)
			decoder_expire(&decoder);
	}
	decoder_fini(&decoder);
	return true;
}

/* The first line is $GOVC_URL, and the whole is the file of thumbprints. */
static bool
govc(struct fuzz_input input)
{
	struct endpoint endpoint;

	setenv("GOVC_URL", pool_strn(input.pool, input.bytes, strcspn(input.bytes, "\n")), 1);
	setenv("GOVC_TLS_KNOWN_HOSTS", fuzz_file("thumbprints", input), 1);
	return !endpoint_load(input.pool, &(struct window){ 0 }, &endpoint, &err) && endpoint.thumbprint;
}

static void
on_message(void *arg, const struct request *request)
{
	fuzz_expect_clean(request->by);
	fuzz_expect_clean(request->text);
}

/* A driver's presence file, and a co-pilot's message. */
static bool
pairing(struct fuzz_input input)
{
	struct pairing files;
	struct presence presence;

	pairing_init(&files, input.pool, ".", "tonight");
	mkdir(files.inbox, 0700);
	fuzz_file(files.presence, input);
	fuzz_file(pool_printf(input.pool, "%s/1.json", files.inbox), input);
	pairing_collect(&files, on_message, NULL);
	return pairing_read(&files, &presence);
}

static bool
report(struct fuzz_input input)
{
	json_t *gathered = report_gather(fuzz_file("tonight.jsonl", input), &err);
	struct buf text = { 0 };

	if (!gathered)
		return false;
	report_markdown(gathered, &text);
	for (char *rest = text.at; rest;)
		fuzz_expect_clean(strsep(&rest, "\n"));
	buf_fini(&text);
	json_decref(gathered);
	return true;
}

static bool
journal(struct fuzz_input input)
{
	return report(input) && fuzz_journal(input);
}

/* Each line goes to every parser of a single value. */
static bool
values(struct fuzz_input input)
{
	char *rest = pool_str(input.pool, input.bytes);

	for (const char *line; (line = strsep(&rest, "\n"));) {
		char *text = xstrdup(line);
		struct version version;
		int64_t number;

		if (units_parse_duration(text, &number))
			units_duration(number);
		if (units_parse_time(text, &number))
			units_time(number);
		if (units_parse_quantity(text, &number))
			units_bytes(number);
		units_parse_version(text, &version);
		image_full_name(input.pool, text);
		ip_in_range("192.0.2.7", text);
		ip_in_range("2001:db8::7", text);
		ip_canonical(input.pool, text);
		schema_origin(input.pool, text);
		schema_path(text);
		url_host(input.pool, text);
		talosconfig_authority(input.pool, text);
		talos_scrub(input.pool, text);
		http_host_listed("192.0.2.7", text);
		http_host_listed("api.example.com", text);
		fuzz_expect_clean(text_clean(text));
		free(text);
	}
	return true;
}

const struct fuzz_target fuzz_targets[] = {
	{ "window", window },
	{ "runbook", runbook },
	{ "theme", theme },
	{ "kubeconfig", kubeconfig },
	{ "talosconfig", talosconfig },
	{ "talconfig", talconfig },
	{ "talenv", talenv },
	{ "machine-config", machine_config },
	{ "known-hosts", known_hosts },
	{ "protobuf-watch", protobuf_watch },
	{ "jobs", jobs },
	{ "webhooks", webhooks },
	{ "json-list", json_list },
	{ "json-watch", json_watch },
	{ "images", images },
	{ "terraform", terraform },
	{ "terraform-outputs", terraform_outputs },
	{ "redfish", redfish },
	{ "keys", keys },
	{ "values", values },
	{ "cluster", fuzz_cluster },
	{ "host", fuzz_host },
	{ "etcd", fuzz_etcd },
	{ "soap", fuzz_soap },
	{ "journal", journal },
	{ "typing", fuzz_typing, .slow = true },
	{ "govc", govc },
	{ "pairing", pairing },
	{ "kube", fuzz_kube, .slow = true },
	{ "exec-plugin", fuzz_exec_plugin, .slow = true },
	{ "api-servers", fuzz_api_servers, .slow = true },
	{ "talos", fuzz_talos, .slow = true },
	{ "grpc", fuzz_grpc },
	{ "ssh", fuzz_ssh, .slow = true },
	{ "agent", fuzz_agent },
	{ "rancher", fuzz_rancher, .slow = true },
	{ "netbox", fuzz_netbox, .slow = true },
	{ "vcenter", fuzz_vcenter, .slow = true },
	{ "bmc", fuzz_bmc, .slow = true },
	{ "site", fuzz_site, .slow = true },
	{ NULL },
};
