#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/drift.h"
#include "cli/lookup.h"

struct audit {
	struct pool pool;
	struct drift *drift;
	struct drift_findings findings;
	enum drift_level verdict;
	struct names notes;
};

static const char *const advice[] = {
	[DRIFT_CLEAN] = NULL,
	[DRIFT_REVIEW] = "pitwall knows of no harm to a running VM. Read the plan before you apply it.",
	[DRIFT_DO_NOT_APPLY] = "Do not apply this plan. Replace the drifted nodes instead, one at a time.",
};

json_t *
cli_read_terraform(const char *path, const char *remedy, struct err *err)
{
	struct buf bytes = { 0 };
	bool piped = str_eq(path, "-");
	json_t *document = NULL;

	for (ssize_t len = 1; piped && len > 0 && bytes.len <= TERRAFORM_MAX_BYTES;) {
		char chunk[16 * 1024];

		if ((len = read(STDIN_FILENO, chunk, sizeof(chunk))) > 0)
			buf_add(&bytes, chunk, (size_t)len);
	}
	if (bytes.len > TERRAFORM_MAX_BYTES)
		err_format(err, "standard input: larger than %s", units_bytes(TERRAFORM_MAX_BYTES).text);
	else if ((piped || !file_read_bytes(path, TERRAFORM_MAX_BYTES, &bytes, err)) &&
	         !(document = terraform_parse(&bytes, remedy, err)))
		err_prepend(err, "%s", cli_input_name(path));
	buf_fini(&bytes);
	return document;
}

const char *
cli_input_name(const char *path)
{
	return str_eq(path, "-") ? "standard input" : path;
}

struct capture {
	struct buf bytes;
	struct err *err;
	json_t *document;
};

static bool
on_output(void *arg, const char *bytes, size_t len)
{
	struct capture *capture = arg;

	buf_add(&capture->bytes, bytes, len);
	return capture->bytes.len <= TERRAFORM_MAX_BYTES;
}

static void
on_exited(void *arg, const struct child_result *result)
{
	struct capture *capture = arg;
	struct pool pool = { 0 };
	const char *complaint = terraform_complaint(&pool, result);

	if (complaint)
		err_format(capture->err, "%s", complaint);
	else
		capture->document = terraform_parse(&capture->bytes, PLAN_REMEDY, capture->err);
	if (!capture->document)
		err_prepend(capture->err, "the command");
	pool_fini(&pool);
}

/* It shares the terminal, so that Ctrl-C lets Terraform release its lock. */
static json_t *
run_command(const char *line, struct err *err)
{
	struct capture capture = { .err = err };
	uv_loop_t loop;

	uv_loop_init(&loop);
	child_start(&loop, &(struct child_request){ .argv = (const char *[]){ "/bin/sh", "-c", line, NULL },
	                                            .timeout_ms = DRIFT_RUN_MS,
	                                            .terminal = true,
	                                            .chunk = on_output,
	                                            .done = on_exited,
	                                            .arg = &capture });
	uv_run(&loop, UV_RUN_DEFAULT);
	uv_loop_close(&loop);
	buf_fini(&capture.bytes);
	return capture.document;
}

/* The cluster is asked only if the answer could matter. */
static void
compare_with_nodes(struct cli *cli, struct audit *audit)
{
	struct pool *pool = &audit->pool;
	struct store store = { 0 };
	struct err err;
	int failure = audit->drift->creations.len ? lookup_nodes(cli, &store, &err) : 0;

	if (failure)
		names_add(pool, &audit->notes,
		          pool_printf(pool, "new VMs were not compared with live nodes: %s", err.text));
	EACH (creation, &audit->drift->creations) {
		if (!creation->addresses.len)
			names_add(pool, &audit->notes,
			          pool_printf(pool, "the plan does not tell the address of %s",
			                      creation->address));
	}
	audit->findings = drift_against(audit->drift, feed_all(store_feed(&store, SOURCE_NODES, NULL)), pool);
	for (size_t i = 0; failure == LOOKUP_UNREAD && i < audit->drift->creations.len; i++)
		*list_add(pool, &audit->findings) = (struct drift_finding){
			.address = audit->drift->creations.at[i].address,
			.machine = audit->drift->creations.at[i].machine,
			.kind = "collision",
			.effect = "creates and boots a VM, and the cluster did not say which nodes are live",
			.level = DRIFT_REVIEW,
		};
	audit->verdict = drift_verdict(&audit->findings);
	store_fini(&store);
}

/* "no-op" only if that is all; "none" if the plan has no such resource. */
static const char *
summary(struct audit *audit, const struct names *actions)
{
	static const char *const order[] = { "create", "update", "replace", "delete", "forget" };
	const char *text = NULL;

	for (size_t i = 0; i < COUNT(order); i++) {
		if (names_has(actions, order[i]))
			text = text ? pool_printf(&audit->pool, "%s, %s", text, order[i]) : order[i];
	}
	return str_or(text, actions->len ? "no-op" : "none");
}

static void
print_json(struct audit *audit)
{
	const struct drift *drift = audit->drift;
	json_t *findings = json_array(), *creates = json_array();

	EACH (it, &audit->findings) {
		json_array_append_new(findings,
		                      json_pack("{s:s, s:s?, s:s, s:s, s:s, s:s?, s:s?, s:s?}", "address",
		                                text_cleaned(&audit->pool, it->address), "attribute",
		                                text_cleaned(&audit->pool, it->attribute), "effect",
		                                text_cleaned(&audit->pool, it->effect), "verdict",
		                                drift_level_names[it->level], "kind", it->kind, "vm",
		                                text_cleaned(&audit->pool, it->machine), "before",
		                                text_cleaned(&audit->pool, it->before), "after",
		                                text_cleaned(&audit->pool, it->after)));
	}
	EACH (creation, &drift->creations)
		json_array_append_new(creates, json_string(text_cleaned(&audit->pool, creation->address)));
	cli_print_json_take(json_pack(
		"{s:s, s:o, s:{s:s, s:s, s:o}, s:o, s:o, s:s?}", "verdict", drift_level_names[audit->verdict],
		"findings", findings, "checkpoint", "netbox", summary(audit, &drift->netbox), "vsphere",
		summary(audit, &drift->vsphere), "destroys", cli_names_json(&drift->destroys), "creates",
		creates, "notes", cli_names_json(&audit->notes), "advice", advice[audit->verdict]));
}

static void
print_finding(struct audit *audit, const struct drift_finding *finding)
{
	printf("  %-12s  ", drift_level_names[finding->level]);
	if (finding->attribute)
		printf("%s", text_cleaned(&audit->pool, finding->attribute));
	if (finding->before)
		printf(" (%s -> %s)", text_cleaned(&audit->pool, finding->before),
		       text_cleaned(&audit->pool, finding->after));
	printf("%s%s\n", finding->attribute ? ": " : "", text_cleaned(&audit->pool, finding->effect));
}

static void
print_text(struct audit *audit)
{
	const struct drift *drift = audit->drift;
	const char *address = NULL;

	printf("NetBox resources: %s\nvSphere resources: %s\ndestroy actions: %s\n",
	       summary(audit, &drift->netbox), summary(audit, &drift->vsphere),
	       drift->destroys.len ? pool_printf(&audit->pool, "%zu", drift->destroys.len) : "none");
	EACH (finding, &audit->findings) {
		if (!str_eq(address, finding->address))
			printf("\n%s%s%s\n", text_cleaned(&audit->pool, finding->address),
			       finding->machine ? "  " : "",
			       text_cleaned(&audit->pool, str_or(finding->machine, "")));
		address = finding->address;
		print_finding(audit, finding);
	}
	putchar('\n');
	EACH (creation, &drift->creations)
		printf("creates and boots %s\n",
		       text_cleaned(&audit->pool, str_or(creation->machine, creation->address)));
	EACH (note, &audit->notes)
		printf("note: %s\n", text_cleaned(&audit->pool, *note));
	if (advice[audit->verdict])
		puts(advice[audit->verdict]);
	puts(drift_level_names[audit->verdict]);
}

static enum exit_status
drift_main(struct cli *cli)
{
	const char *path = cli->args[0], *line = cli->flags.command;
	struct audit audit = { 0 };
	struct err err;

	if (!path == !line)
		return cli_fail(EXIT_USAGE,
		                "drift needs one plan: a file, - for standard input, or --command");

	json_t *document = line ? run_command(line, &err) : cli_read_terraform(path, PLAN_REMEDY, &err);

	if (!document)
		return cli_fail(EXIT_USAGE, "%s", err.text);
	audit.drift = plan_read(document, &err);
	if (!audit.drift) {
		json_decref(document);
		return cli_fail(EXIT_USAGE, "%s: %s", line ? "the command" : cli_input_name(path), err.text);
	}
	compare_with_nodes(cli, &audit);
	(cli->flags.json ? print_json : print_text)(&audit);
	fact_free(audit.drift);
	pool_fini(&audit.pool);
	/* This comes last, or the next large allocation would first merge millions of freed values. */
	json_decref(document);
	return audit.verdict == DRIFT_CLEAN ? EXIT_GO : EXIT_NO_GO;
}

const struct cli_command cli_drift = {
	.name = "drift",
	.usage = "PLAN.json",
	.help = "audit the output of `terraform show -json`; - reads standard input",
	.flags = FLAG_NAMES("command"),
	.most_args = 1,
	.main = drift_main,
};
