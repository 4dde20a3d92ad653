/* These targets call a parser directly. */
#include <sys/stat.h>

#include "base/ip.h"
#include "base/text.h"
#include "base/units.h"
#include "base/url.h"
#include "config/config.h"
#include "config/kubeconfig.h"
#include "config/runbook.h"
#include "config/talos/machine_config.h"
#include "config/talos/talconfig_edit.h"
#include "config/talos/talosconfig.h"
#include "core/distro/talos/disks.h"
#include "core/distro/talos/links.h"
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

FUZZ_TARGET(window)
{
	struct window loaded;

	if (window_load(&loaded, fuzz_file("window.yaml", input), &fuzz_err))
		return false;
	window_fini(&loaded);
	return true;
}

FUZZ_TARGET(runbook)
{
	struct runbook loaded;

	return !runbook_load(&loaded, input.pool, fuzz_file("runbook.yaml", input), &fuzz_err);
}

FUZZ_TARGET(theme)
{
	struct theme *loaded = theme_load(fuzz_file("theme.yaml", input), &fuzz_err);
	bool accepted = loaded;

	theme_free(loaded);
	return accepted;
}

FUZZ_TARGET(kubeconfig)
{
	const char *path = fuzz_file("kubeconfig", input), *contexts[] = { NULL, "plugin" };
	struct kubeconfig loaded;

	for (size_t i = 0; i < COUNT(contexts); i++) {
		if (kubeconfig_load(&loaded, path, contexts[i], &fuzz_err))
			return false;
		kubeconfig_fini(&loaded);
	}
	return true;
}

FUZZ_TARGET(talosconfig)
{
	struct talosconfig loaded;

	if (talosconfig_load(&loaded, fuzz_file("talosconfig", input), NULL, &fuzz_err))
		return false;
	talosconfig_fini(&loaded);
	return true;
}

/* Reads the two files, and makes each kind of edit. */
static bool
edit_inventory(struct pool *pool, struct fuzz_input config_file, struct fuzz_input variables)
{
	static const char *const hostnames[] = { "k8s-2", "k8s-4", "worker-1" };
	struct talconfig config;
	struct splice splice;

	fuzz_file("talenv.yaml", variables);
	if (talconfig_load(&config, pool, fuzz_file("talconfig.yaml", config_file), &fuzz_err))
		return false;
	if (!talconfig_remove(&config, "k8s-1", &splice, &fuzz_err))
		splice_diff(&config, &splice);
	for (size_t i = 0; i < COUNT(hostnames); i++) {
		struct pair values[] = {
			{ "hostname", hostnames[i] },
			{ "peer", "k8s-1" },
			{ "ip", "192.0.2.14" },
			{ "old-ip", i ? "192.0.2.11" : "192.0.2.12" },
			{ "prefix", "192.0.2.14/24" },
			{ "mac", "02:00:00:00:00:0e" },
			{ "disk.serial", "S4" },
			{ "substitute.00:50:56:00:00:0b", "02:00:00:00:00:0e" },
			{ "substitute.00:50:56:00:00:0c", "02:00:00:00:00:0e" },
			{ "substitute.DATA-1", "DATA-4" },
			{ "schematic", "0123" },
			{ "patch", "/labels.yaml" },
			{ i == 2 ? "succeeds" : "control-plane", "yes" },
		};
		struct talconfig changed = config;
		struct splice reversed;

		if (talconfig_declare(&config, &(struct pairs){ values, COUNT(values) }, &splice, &fuzz_err))
			continue;
		splice_diff(&config, &splice);
		if (!talconfig_parse(&changed, splice_apply(&config, &splice), &fuzz_err))
			talconfig_restore(&changed, hostnames[i], &splice, &reversed, &fuzz_err);
	}
	return true;
}

FUZZ_TARGET(talconfig)
{
	return edit_inventory(input.pool, input, fuzz_seed("talenv"));
}

FUZZ_TARGET(talenv)
{
	return edit_inventory(input.pool, fuzz_seed("talconfig"), input);
}

static struct talos_host
talos_hardware(struct pool *pool)
{
	struct talos_host host = { .version = "v1.13.2" };

	*list_add(pool, &host.links) = (struct talos_link){ "eth0", "02:00:00:00:00:0e", .driver = "igc" };
	*list_add(pool, &host.links) = (struct talos_link){ "eth1", "02:00:00:00:00:0d", .driver = "igc" };
	*list_add(pool, &host.disks) = (struct talos_disk){ "/dev/sda", "S4", .model = "SSD 870",
		                                            .transport = "sata", .size_bytes = 500000000000 };
	names_add(pool, &host.disks.at[0].symlinks, "/dev/disk/by-id/ata-S4");
	names_add(pool, &host.disks.at[0].symlinks, "/dev/disk/by-diskseq/9");
	return host;
}

/* Reads a config, and follows its links and its disks to a machine. */
static bool
judge_machine_config(struct fuzz_input input)
{
	struct machine_config *config = fact_new(struct machine_config);
	struct talos_host host = talos_hardware(input.pool);
	bool read = !machine_config_read(config, "node.yaml", input.bytes, &fuzz_err);

	EACH (link, &config->links)
		talos_match_links(input.pool, config, link, &host);
	EACH (volume, &config->volumes)
		talos_match_disks(&host, &volume->disk, host.disks.at);
	talos_match_disks(&host, &config->install.disk, NULL);
	fact_free(config);
	return read;
}

FUZZ_TARGET(machine_config)
{
	return judge_machine_config(input);
}

/* Its seed has the documents of Talos 1.14, which cannot stand beside the settings in the other seed. */
FUZZ_TARGET(machine_documents)
{
	return judge_machine_config(input);
}

FUZZ_TARGET(cel)
{
	struct talos_host host = talos_hardware(input.pool);
	struct pairs selector = { 0 }, negated = { 0 };

	pairs_add(input.pool, &selector, "match", input.bytes);
	pairs_add(input.pool, &negated, "match", pool_printf(input.pool, "!(%s\n)", input.bytes));

	struct disk_match match = talos_match_disks(&host, &selector, NULL),
			  rest = talos_match_disks(&host, &negated, NULL);

	if (!match.unknown && !rest.unknown && match.count == rest.count)
		fuzz_die("an expression and its negation agree");
	return !match.unknown;
}

FUZZ_TARGET(known_hosts)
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

FUZZ_TARGET(protobuf_watch)
{
	return read_stream(input, SPLIT_PROTOBUF_WATCH, SOURCE_PODS, "");
}

FUZZ_TARGET(jobs)
{
	return read_stream(input, SPLIT_PROTOBUF_WATCH, SOURCE_JOBS, "");
}

FUZZ_TARGET(webhooks)
{
	return read_stream(input, SPLIT_PROTOBUF_WATCH, SOURCE_WEBHOOKS, MUTATING_WEBHOOKS);
}

FUZZ_TARGET(json_list)
{
	return read_stream(input, SPLIT_JSON_LIST, SOURCE_RESOURCES, "");
}

FUZZ_TARGET(json_watch)
{
	return read_stream(input, SPLIT_JSON_WATCH, SOURCE_RESOURCES, "");
}

FUZZ_TARGET(images)
{
	struct image_store *store = images_parse(input.bytes);
	bool accepted = store->images.len;

	fact_free(store);
	etcd_outcome(input.bytes, EFFECT_REMOVE_MEMBER, &fuzz_err);
	return accepted;
}

FUZZ_TARGET(terraform)
{
	struct buf bytes = { 0 };

	buf_add(&bytes, input.bytes, input.len);

	json_t *document = terraform_parse(&bytes, PLAN_REMEDY, &fuzz_err);
	struct drift *drift = document ? plan_read(document, &fuzz_err) : NULL;
	bool accepted = drift;

	fact_free(drift);
	json_decref(document);
	buf_fini(&bytes);
	return accepted;
}

FUZZ_TARGET(terraform_outputs)
{
	json_t *document = json_loadb(input.bytes, input.len, 0, NULL);
	bool accepted =
		document && !outputs_read(&(struct terraform_outputs){ 0 }, input.pool, document, &fuzz_err);

	json_decref(document);
	return accepted;
}

FUZZ_TARGET(redfish)
{
	json_t *document = json_loadb(input.bytes, input.len, 0, NULL);
	bool accepted = document;

	schema_choose_system(document, NULL, &fuzz_err);
	schema_choose_system(document, "1", &fuzz_err);
	fact_free(schema_power(document));
	schema_has_pin(document, "SERIAL-1");
	schema_reset_type(EFFECT_POWER_ON, schema_reset_action(document), document);
	schema_complaint(400, document, &fuzz_err);
	json_decref(document);
	return accepted;
}

FUZZ_TARGET(keys)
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
FUZZ_TARGET(govc)
{
	struct endpoint endpoint;

	setenv("GOVC_URL", pool_strn(input.pool, input.bytes, strcspn(input.bytes, "\n")), 1);
	setenv("GOVC_TLS_KNOWN_HOSTS", fuzz_file("thumbprints", input), 1);
	return !endpoint_load(input.pool, &(struct window){ 0 }, &endpoint, &fuzz_err) && endpoint.thumbprint;
}

static void
on_message(void *arg, const struct request *request)
{
	fuzz_expect_clean(request->by);
	fuzz_expect_clean(request->text);
}

/* A driver's presence file, and a co-pilot's message. */
FUZZ_TARGET(pairing)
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

/* Each line goes to every parser of a single value. */
FUZZ_TARGET(values)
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
