#include "base/str.h"
#include "cli/cli.h"

struct check {
	struct cli *cli;
	int64_t wait_ms, began_ms;
};

static void
print_json(const struct verdicts *verdicts, bool go)
{
	json_t *gates = json_array();

	EACH (gate, verdicts)
		json_array_append_new(gates, cli_gate_json(gate));
	cli_print_json_take(json_pack("{s:s, s:o}", "verdict", go ? "go" : "no-go", "gates", gates));
}

/* One host that cannot be read leaves several gates with the same error. */
static const char *
reason_once(struct pool *pool, const struct verdicts *verdicts, const struct view_gate *gate)
{
	for (const struct view_gate *above = verdicts->at; above < gate; above++) {
		if (!state_is_go(gate->state) && !state_is_go(above->state) && *gate->node &&
		    str_eq(above->node, gate->node) && str_eq(above->reason, gate->reason))
			return pool_printf(pool, "same reason as %s", above->name);
	}
	return gate->reason;
}

static void
print_table(const struct verdicts *verdicts, bool go)
{
	struct pool pool = { 0 };
	int gate_width = 0, node_width = 1;

	EACH (gate, verdicts) {
		gate_width = MAX(gate_width, (int)strlen(gate->name));
		node_width = MAX(node_width, (int)strlen(gate->node));
	}
	EACH (gate, verdicts) {
		printf("%-7s  %-*s  %-*s  %s%s\n", state_names[gate->state], gate_width, gate->name,
		       node_width, str_or(gate->node, "-"), gate->waived ? "waived: " : "",
		       reason_once(&pool, verdicts, gate));
	}
	puts(go ? "go" : "no-go");
	pool_fini(&pool);
}

static void
start(void *arg)
{
	const struct cli *cli = ((struct check *)arg)->cli;

	if (!cli->flags.next)
		core_cover_window(engine_core(cli->engine));
}

static void
changed(void *arg)
{
	struct check *check = arg;
	struct cli *cli = check->cli;
	int64_t now_ms = engine_now_ms(cli->engine);
	struct verdicts verdicts;
	bool go = true;

	check->began_ms = check->began_ms ? check->began_ms : now_ms;
	if (!engine_loaded(cli->engine) || engine_awaits_slow(cli->engine))
		return;
	(cli->flags.next ? core_check : core_check_window)(engine_core(cli->engine), &verdicts);
	EACH (gate, &verdicts)
		go &= state_is_go(gate->state);
	if (go || now_ms >= check->began_ms + check->wait_ms) {
		(cli->flags.json ? print_json : print_table)(&verdicts, go);
		cli_end(cli, go ? EXIT_GO : EXIT_NO_GO, NULL);
	}
	vec_fini(&verdicts);
}

static enum exit_status
check_main(struct cli *cli)
{
	struct check check = { cli };

	if (cli->flags.wait && !units_parse_duration(cli->flags.wait, &check.wait_ms))
		return cli_fail(EXIT_USAGE, "--wait: '%s' is not a duration such as 90s or 10m",
		                cli->flags.wait);
	if (cli_load(cli, cli->args[0]))
		return EXIT_USAGE;
	return cli_serve(cli,
	                 &(struct cli_service){
				 .mode = ENGINE_OBSERVE, .arg = &check, .start = start, .changed = changed });
}

const struct cli_command cli_check = {
	.name = "check",
	.usage = "[WINDOW]",
	.help = "whether all that is left of the window can go ahead",
	.flags = FLAG_NAMES("wait", "next"),
	.most_args = 1,
	.main = check_main,
};
