#include "core/plan.h"
#include "base/str.h"
#include "base/text.h"
#include "cli/cli.h"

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

	EACH (pod_forecast, &forecast->pods) {
		if (pod_forecast->drops && !names_has(&names, pod_forecast->drops))
			names_add(pool, &names, text_cleaned(pool, pod_forecast->drops));
	}
	return names;
}

static struct names
moving_twice(struct pool *pool, const struct forecast *forecast)
{
	struct names names = { 0 };

	EACH (pod_forecast, &forecast->pods) {
		if (pod_forecast->again)
			names_add(pool, &names, text_cleaned(pool, pod_forecast->pod->fact.key));
	}
	return names;
}

static json_t *
replicas_json(struct pool *pool, const struct evacuation *evacuation)
{
	json_t *replicas = json_array();

	EACH (replica, &evacuation->replicas)
		json_array_append_new(replicas,
		                      json_pack("{s:s, s:s, s:s, s:s?}", "volume",
		                                text_cleaned(pool, replica->volume), "outcome",
		                                replica_outcome_names[replica->outcome], "reason",
		                                text_cleaned(pool, replica->reason), "fix", replica->fix));
	return replicas;
}

static json_t *
downtime_json(struct pool *pool, const struct drain_estimate *estimate)
{
	json_t *outages = json_array();

	EACH (outage, &estimate->outages)
		json_array_append_new(outages, json_pack("{s:s?, s:s, s:o?}", "service",
		                                         text_cleaned(pool, outage->service), "workload",
		                                         text_cleaned(pool, outage->workload), "estimate_ms",
		                                         outage->ms ? json_integer(outage->ms) : NULL));
	return outages;
}

static json_t *
item_json(struct pool *pool, const struct replacement_plan *item)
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
	EACH (pod_forecast, &item->forecast.pods)
		json_array_append_new(
			pods,
			json_pack("{s:s, s:s, s:s, s:s?, s:o?, s:b, s:s?}", "pod",
		                  text_cleaned(pool, pod_forecast->pod->fact.key), "outcome",
		                  pod_outcome_names[pod_forecast->outcome], "reason",
		                  text_cleaned(pool, pod_forecast->reason), "fix", pod_forecast->fix, "wave",
		                  pod_forecast->wave ? json_integer(pod_forecast->wave) : NULL, "surge",
		                  pod_forecast->surge != NULL, "surge_reason",
		                  text_cleaned(pool, str_or(pod_forecast->surge, pod_forecast->no_surge))));
	return json_pack(
		"{s:s?, s:s?, s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:s?, s:o, s:s?, s:I, s:I, s:o, s:s?, "
		"s:s?}",
		"old", replacement->old.name, "new", replacement->successor.name, "runbook",
		replacement->runbook, "state", progress_state_names[item->state], "steps", steps, "forecast",
		pods, "drops_to_zero", cli_names_json(&zero), "may_move_twice", cli_names_json(&twice),
		"local_data", cli_names_json(&item->local_data), "cannot_undo",
		cli_names_json(&item->cannot_undo), "assumed", text_cleaned(pool, item->forecast.assumed),
		"replicas", replicas_json(pool, &item->evacuation), "replicas_assumed",
		text_cleaned(pool, item->evacuation.assumed), "estimate_ms", (json_int_t)item->estimate.ms,
		"drain_estimate_ms", (json_int_t)item->estimate.drain.ms, "downtime",
		downtime_json(pool, &item->estimate.drain), "last_start",
		item->last_start_ms ? units_time(item->last_start_ms).text : NULL, "skip", item->skip);
}

static void
print_json(struct pool *pool, const struct window_plan *window_plan)
{
	json_t *items = json_array(), *findings = json_array();

	EACH (item, &window_plan->items)
		json_array_append_new(items, item_json(pool, item));
	EACH (finding, &window_plan->order.findings)
		json_array_append_new(findings,
		                      json_pack("{s:s, s:s}", "state", finding->blocks ? "fail" : "warn",
		                                "reason", finding->text));
	cli_print_json_take(
		json_pack("{s:s, s:I, s:o, s:o, s:o?}", "verdict", window_plan->go ? "go" : "no-go",
	                  "estimate_ms", (json_int_t)window_plan->estimate_ms, "replacements", items,
	                  "findings", findings, "better_order",
	                  window_plan->order.better.len ? cli_names_json(&window_plan->order.better) : NULL));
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
print_steps(struct pool *pool, const struct replacement_plan *item)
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
print_consents(struct pool *pool, const struct window *window, const struct replacement_plan *item)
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
print_forecast(struct pool *pool, const struct replacement_plan *item)
{
	const struct forecast *forecast = &item->forecast;

	if (!forecast->pods.len && !item->local_data.len)
		return;
	print_wrapped(pool, 4, "  Pods on %s: %s", replacement_name(item->replacement),
	              forecast_totals(forecast, pool));
	EACH (pod_forecast, &forecast->pods) {
		print_wrapped(pool, 8, "    %s: %s", pod_forecast_title(forecast, pod_forecast, pool),
		              pod_forecast->reason);
		if (pod_forecast->fix)
			print_wrapped(pool, 8, "        fix: %s", pod_forecast->fix);
	}
	print_names(pool, "  Outages, with no ready pod until a successor starts", dropped(pool, forecast));
	print_names(pool, "  May move twice, unless drain.others is avoid or cordon",
	            moving_twice(pool, forecast));
	print_names(pool, "  Claims whose data ends with the node", item->local_data);
	if (forecast->assumed)
		print_wrapped(pool, 4, "  Assumed: %s", forecast->assumed);
}

static void
print_evacuation(struct pool *pool, const struct replacement_plan *item)
{
	const struct evacuation *evacuation = &item->evacuation;

	if (evacuation->replicas.len)
		print_wrapped(pool, 4, "  Longhorn replicas on %s: %s", replacement_name(item->replacement),
		              evacuation_totals(evacuation, pool));
	EACH (replica, &evacuation->replicas)
		print_wrapped(pool, 8, "    %s", replica_forecast_text(replica, pool));
	if (evacuation->assumed)
		print_wrapped(pool, 4, "  Assumed: %s", evacuation->assumed);
}

static struct short_text
about(int64_t ms)
{
	return units_duration(MAX((ms + 500) / 1000, 1) * 1000);
}

static void
print_estimate(struct pool *pool, const struct replacement_plan *item)
{
	const struct replacement_estimate *estimate = &item->estimate;
	struct names outages = { 0 };

	if (!item->steps.len)
		return;
	EACH (outage, &estimate->drain.outages)
		names_add(pool, &outages,
		          pool_printf(pool, "%s%s %s%s", outage->service ? "Service " : "",
		                      str_or(outage->service, outage->workload), outage->ms ? "about " : "",
		                      outage->ms ? about(outage->ms).text : "for an unknown time"));
	if (estimate->drain.ms && !item->replacement->old.dead)
		print_wrapped(pool, 4, "  Downtime: %s", outages.len ? joined(pool, outages) : "0s");
	print_wrapped(
		pool, 4, "  Takes about %s%s%s", about(estimate->ms).text,
		estimate->drain.ms ? pool_printf(pool, ", %s for the drain", about(estimate->drain.ms).text)
				   : "",
		estimate->guessed_ms
			? pool_printf(pool, "; %s is a guess, for steps that this cluster has never timed",
	                              about(estimate->guessed_ms).text)
			: "");
	if (item->last_start_ms)
		printf("  Last safe start: %.10s %.8s UTC\n", units_time(item->last_start_ms).text,
		       units_time(item->last_start_ms).text + strlen("2026-06-14T"));
}

static void
print_text(struct pool *pool, const struct window *window, const struct window_plan *window_plan)
{
	size_t stuck = 0, stranded = 0;

	EACH (item, &window_plan->items) {
		const struct replacement *replacement = item->replacement;
		const char *old = replacement->old.name, *successor = replacement->successor.name;

		printf("%td. %s%s%s (%s)%s%s\n", item - window_plan->items.at + 1, str_or(old, ""),
		       old && successor ? " -> " : "", str_or(successor, ""),
		       text_cleaned(pool, replacement->runbook), item->state == PROGRESS_AHEAD ? "" : ", ",
		       item->state == PROGRESS_AHEAD ? "" : progress_state_names[item->state]);
		print_steps(pool, item);
		if (item->skip)
			print_wrapped(pool, 4, "  Will be skipped: %s", item->skip);
		if (item->canary)
			print_wrapped(pool, 4, "  Canary: %s", item->canary);
		print_consents(pool, window, item);
		print_forecast(pool, item);
		print_evacuation(pool, item);
		print_estimate(pool, item);
		putchar('\n');
		EACH (replica, &item->evacuation.replicas)
			stranded += replica->outcome == REPLICA_BLOCKED;
		EACH (pod_forecast, &item->forecast.pods)
			stuck += pod_forecast->outcome <= POD_UNSCHEDULABLE;
	}
	if (window_plan->estimate_ms)
		printf("The window takes about %s, without the time to confirm each step.\n",
		       about(window_plan->estimate_ms).text);
	EACH (finding, &window_plan->order.findings)
		print_wrapped(pool, 6, "%s  %s", finding->blocks ? "fail" : "warn", finding->text);
	print_names(pool, "An order that works", window_plan->order.better);
	if (stuck)
		printf("fail  %zu pod%s would hold a drain\n", stuck, str_plural(stuck));
	if (stranded)
		printf("fail  %zu Longhorn replica%s would have nowhere to go\n", stranded,
		       str_plural(stranded));
	puts(window_plan->go ? "go" : "no-go");
}

static void
start(void *arg)
{
	core_cover_drains(engine_core(((struct cli *)arg)->engine));
}

static void
changed(void *arg)
{
	struct cli *cli = arg;
	struct pool pool = { 0 };

	if (!engine_loaded(cli->engine))
		return;

	struct window_plan window_plan = core_plan(engine_core(cli->engine));

	if (cli->flags.json)
		print_json(&pool, &window_plan);
	else
		print_text(&pool, &cli->window, &window_plan);
	pool_fini(&pool);
	cli_end(cli, window_plan.go ? EXIT_GO : EXIT_NO_GO, NULL);
}

static enum exit_status
plan_main(struct cli *cli)
{
	if (cli_load(cli, cli->args[0]))
		return EXIT_USAGE;
	return cli_serve(cli,
	                 &(struct cli_service){
				 .mode = ENGINE_OBSERVE, .arg = cli, .start = start, .changed = changed });
}

const struct cli_command cli_plan = {
	.name = "plan",
	.usage = "WINDOW",
	.help = "the order, the steps, the points of no return, the drain forecast and the timetable",
	.least_args = 1,
	.most_args = 1,
	.main = plan_main,
};
