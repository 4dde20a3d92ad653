#include "base/str.h"
#include "base/text.h"
#include "cli/cli.h"
#include "core/action.h"
#include "core/forecast/outlook.h"

enum {
	COLUMNS = 80,
};

static const char *
action_name(const struct step *step)
{
	return step->action ? step->action->name : "await";
}

static struct names
gate_names(struct pool *pool, const struct step *step)
{
	struct names names = { 0 };

	EACH (gate, &step->gates)
		names_add(pool, &names, (*gate)->name);
	return names;
}

static struct names
dropped(struct pool *pool, const struct forecast *forecast)
{
	struct names names = { 0 };

	EACH (prospect, &forecast->pods) {
		if (prospect->drops && !names_has(&names, prospect->drops))
			names_add(pool, &names, text_cleaned(pool, prospect->drops));
	}
	return names;
}

static struct names
moving_twice(struct pool *pool, const struct forecast *forecast)
{
	struct names names = { 0 };

	EACH (prospect, &forecast->pods) {
		if (prospect->again)
			names_add(pool, &names, text_cleaned(pool, prospect->pod->fact.key));
	}
	return names;
}

static json_t *
item_json(struct pool *pool, const struct outlook_item *item)
{
	const struct replacement *replacement = item->replacement;
	struct names zero = dropped(pool, &item->forecast), twice = moving_twice(pool, &item->forecast);
	json_t *steps = json_array(), *pods = json_array();

	EACH (each, &item->steps) {
		struct names gates = gate_names(pool, each->step);

		json_array_append_new(steps,
		                      json_pack("{s:s, s:s?, s:b, s:s, s:o, s:b}", "action",
		                                action_name(each->step), "node", each->node, "reversible",
		                                each->reversible, "title", each->step->title, "gates",
		                                cli_names_json(&gates), "done", each->done));
	}
	EACH (prospect, &item->forecast.pods)
		json_array_append_new(pods, json_pack("{s:s, s:s, s:s, s:s?, s:o?}", "pod",
		                                      text_cleaned(pool, prospect->pod->fact.key), "outcome",
		                                      fate_names[prospect->fate], "reason",
		                                      text_cleaned(pool, prospect->reason), "fix",
		                                      prospect->fix, "wave",
		                                      prospect->wave ? json_integer(prospect->wave) : NULL));
	return json_pack("{s:s?, s:s?, s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:s?}", "old",
	                 replacement->old.name, "new", replacement->new.name, "runbook", replacement->runbook,
	                 "state", course_names[item->course], "steps", steps, "forecast", pods,
	                 "drops_to_zero", cli_names_json(&zero), "may_move_twice", cli_names_json(&twice),
	                 "local_data", cli_names_json(&item->local_data), "cannot_undo",
	                 cli_names_json(&item->cannot_undo), "assumed",
	                 text_cleaned(pool, item->forecast.assumed));
}

static void
print_json(struct pool *pool, const struct outlook *outlook)
{
	json_t *items = json_array(), *findings = json_array();

	EACH (item, &outlook->items)
		json_array_append_new(items, item_json(pool, item));
	EACH (finding, &outlook->order.findings)
		json_array_append_new(findings,
		                      json_pack("{s:s, s:s}", "state", finding->blocks ? "fail" : "warn",
		                                "reason", finding->text));
	cli_print_json_take(
		json_pack("{s:s, s:o, s:o, s:o?}", "verdict", outlook->go ? "go" : "no-go", "replacements",
	                  items, "findings", findings, "better_order",
	                  outlook->order.better.len ? cli_names_json(&outlook->order.better) : NULL));
}

/* Breaks between words to fit 80 columns, and indents all lines but the first. */
PRINTF(3, 4)
static void
print_wrapped(struct pool *pool, int indent, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	const char *text = text_clean(pool_vprintf(pool, format, args));
	int column = 0;

	va_end(args);
	while (*text) {
		int gap = (int)strspn(text, " "), word = (int)strcspn(text + gap, " ");

		if (column > indent && column + gap + word > COLUMNS)
			column = printf("\n%*s%.*s", indent, "", word, text + gap) - 1;
		else
			column += printf("%.*s", gap + word, text);
		text += gap + word;
	}
	putchar('\n');
}

static const char *
joined(struct pool *pool, struct names names)
{
	struct buf buf = { 0 };

	EACH (name, &names)
		buf_printf(&buf, "%s%s", name == names.at ? "" : ", ", *name);

	const char *text = pool_str(pool, buf_text(&buf));

	buf_fini(&buf);
	return text;
}

static void
print_names(struct pool *pool, const char *title, struct names names)
{
	if (names.len)
		print_wrapped(pool, 4, "%s: %s", title, joined(pool, names));
}

static void
print_steps(struct pool *pool, const struct outlook_item *item)
{
	bool crossed = false;

	EACH (each, &item->steps) {
		const struct step *step = each->step;

		if (!each->reversible && !crossed)
			printf("      -- point of no return: %s cannot be brought back --\n",
			       item->replacement->old.name);
		crossed = !each->reversible;
		print_wrapped(pool, 8, "  %2td  %s%s%s%s%s%s", each - item->steps.at + 1,
		              each->done ? "(done) " : "", step->title, each->node ? " " : "",
		              str_or(each->node, ""), step->gates.len ? ": await " : "",
		              joined(pool, gate_names(pool, step)));
	}
	if (item->steps.len && !crossed && !item->cannot_undo.len)
		puts("      every step can be rolled back");
	if (item->cannot_undo.len)
		puts("  A rollback does not bring back, or undo:");
	EACH (text, &item->cannot_undo)
		print_wrapped(pool, 8, "    %s", *text);
}

static void
print_consents(struct pool *pool, const struct window *window, const struct outlook_item *item)
{
	struct names flags = { 0 };

	EACH (loss, &item->losses) {
		const char *flag = pool_printf(pool, "--%s", loss_flag(loss));

		if (!loss_is_allowed(window, loss) && !names_has(&flags, flag))
			names_add(pool, &flags, flag);
	}
	print_names(pool, "  Needs consent before its first change", flags);
}

static void
print_forecast(struct pool *pool, const struct outlook_item *item)
{
	const struct forecast *forecast = &item->forecast;

	if (!forecast->pods.len && !item->local_data.len)
		return;
	print_wrapped(pool, 4, "  Pods on %s: %s", replacement_name(item->replacement),
	              forecast_totals(forecast, pool));
	EACH (prospect, &forecast->pods) {
		print_wrapped(pool, 8, "    %s: %s", prospect_title(forecast, prospect, pool),
		              prospect->reason);
		if (prospect->fix)
			print_wrapped(pool, 8, "        fix: %s", prospect->fix);
	}
	print_names(pool, "  Outages, with no ready pod until a successor starts", dropped(pool, forecast));
	print_names(pool, "  May move twice", moving_twice(pool, forecast));
	print_names(pool, "  Claims whose data ends with the node", item->local_data);
	if (forecast->assumed)
		print_wrapped(pool, 4, "  Assumed: %s", forecast->assumed);
}

static void
print_text(struct pool *pool, const struct window *window, const struct outlook *outlook)
{
	size_t stuck = 0;

	EACH (item, &outlook->items) {
		const struct replacement *replacement = item->replacement;
		const char *old = replacement->old.name, *new = replacement->new.name;

		printf("%td. %s%s%s (%s)%s%s\n", item - outlook->items.at + 1, str_or(old, ""),
		       old && new ? " -> " : "", str_or(new, ""), text_cleaned(pool, replacement->runbook),
		       item->course == COURSE_AHEAD ? "" : ", ",
		       item->course == COURSE_AHEAD ? "" : course_names[item->course]);
		print_steps(pool, item);
		if (item->canary)
			print_wrapped(pool, 4, "  Canary: %s", item->canary);
		print_consents(pool, window, item);
		print_forecast(pool, item);
		putchar('\n');
		EACH (prospect, &item->forecast.pods)
			stuck += prospect->fate <= FATE_UNSCHEDULABLE;
	}
	EACH (finding, &outlook->order.findings)
		print_wrapped(pool, 6, "%s  %s", finding->blocks ? "fail" : "warn", finding->text);
	print_names(pool, "An order that works", outlook->order.better);
	if (stuck)
		printf("fail  %zu pod%s would hold a drain\n", stuck, str_plural(stuck));
	puts(outlook->go ? "go" : "no-go");
}

static void
changed(void *arg)
{
	struct cli *cli = arg;
	struct pool pool = { 0 };

	if (!engine_loaded(cli->engine))
		return;

	struct outlook outlook = core_outlook(engine_core(cli->engine));

	if (cli->flags.json)
		print_json(&pool, &outlook);
	else
		print_text(&pool, &cli->window, &outlook);
	pool_fini(&pool);
	cli_end(cli, outlook.go ? EXIT_GO : EXIT_NO_GO, NULL);
}

static enum exit_status
plan_main(struct cli *cli)
{
	if (cli_load(cli, cli->args[0]))
		return EXIT_USAGE;
	return cli_serve(cli,
	                 &(struct cli_service){ .mode = ENGINE_OBSERVE, .arg = cli, .changed = changed });
}

const struct cli_command cli_plan = {
	.name = "plan",
	.usage = "WINDOW",
	.help = "the order, the steps, the points of no return and the drain forecast",
	.flags = "",
	.least_args = 1,
	.most_args = 1,
	.main = plan_main,
};
