/* The engine's part: the journal, sending effects, and time. */
#include "tests/unit/sim/sim.h"

int
sim_random(struct sim *sim, int bound)
{
	uint64_t z = sim->random += UINT64_C(0x9e3779b97f4a7c15);

	z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
	return (int)((z ^ z >> 31) % (uint64_t)bound);
}

void
sim_log(struct sim *sim, const char *format, ...)
{
	char text[2 * LINE_SIZE];
	va_list args;

	if (sim->quiet)
		return;
	va_start(args, format);
	str_vformat(text, sizeof(text), format, args);
	va_end(args);
	buf_printf(&sim->transcript, "%8.3f  %s\n", (double)(sim->cluster->now_ms - EPOCH_MS) / 1000, text);
}

static void
transcribe_record(struct sim *sim, const struct record *record)
{
	char text[2 * LINE_SIZE] = "";

	if (sim->quiet)
		return;
	EACH (field, &record->fields) {
		const struct field_spelling *spelling = &field_spellings[field->id];

		if (field->id == FIELD_REPLACEMENT.id || field->id == FIELD_BASELINE.id)
			continue;
		if (spelling->format == FORMAT_TEXT)
			str_append(text, " %s=%s", spelling->key, field->text);
		else if (spelling->format != FORMAT_MAP)
			str_append(text, " %s=%lld", spelling->key, (long long)field->number);
		EACH (entry, &field->map)
			str_append(text, " %s.%s=%s", spelling->key, entry->key, entry->value);
	}
	sim_log(sim, "    %s%s", record_names[record->type], text);
}

static void
kill_point(struct sim *sim)
{
	if (sim->checkpoints)
		*vec_add(sim->checkpoints) =
			(struct checkpoint){ sim, *sim->cluster, sim->in_flight, sim->written };
}

static void
launch(struct sim *sim, const struct effect *effect, struct change change)
{
	struct sent_change sent = { change, effect->id, sim->cluster->now_ms, true };

	sent.lands_ms += sim_random(sim, sim->network.effect_ms + 1);
	if (sim_random(sim, 100) < sim->network.failure_percent) {
		sent.reply = sim_random(sim, 3) ? OUTCOME_UNKNOWN : OUTCOME_NOT_NOW;
		sent.arrives = sent.reply == OUTCOME_UNKNOWN && sim_random(sim, 2);
	}
	if (sim->in_flight.len == COUNT(sim->in_flight.at))
		rules_broken(sim, "too many changes are in flight");
	else
		sim->in_flight.at[sim->in_flight.len++] = sent;
}

static bool
announces(const struct record *record, const struct effect *effect)
{
	return record->type == RECORD_INTENT && (uint64_t)record_number(record, FIELD_ID, 0) == effect->id &&
	       str_eq(record_text(record, FIELD_EFFECT), effect_names[effect->kind]);
}

static void
write_and_send(struct sim *sim, const struct outbox *outbox)
{
	struct changes *changes = &sim->unsent;

	if (sim->written < sim->journal.len)
		kill_point(sim);
	while (sim->written < sim->journal.len) {
		const struct record *record = &sim->journal.at[sim->written];

		transcribe_record(sim, record);
		rules_note(sim, sim->written++);
		rules_check_record(sim, record);
		if (changes->len < MIN(outbox->effects.len, COUNT(changes->at)) &&
		    announces(record, &outbox->effects.at[changes->len])) {
			struct change change = change_of(sim->cluster, &outbox->effects.at[changes->len]);

			change.rolls_back = sim->oracle.calls_left;
			rules_check(sim, &change);
			changes->at[changes->len++] = change;
		}
		kill_point(sim);
	}
	if (changes->len < outbox->effects.len)
		rules_broken(sim, "an effect came without its intent");
	for (size_t i = 0; i < changes->len; i++) {
		launch(sim, &outbox->effects.at[i], changes->at[i]);
		kill_point(sim);
	}
	changes->len = 0;
}

static void
flush(struct sim *sim)
{
	struct outbox outbox;

	core_take_outbox(sim->core, &outbox);
	if (sim->options.read_only && outbox.records.len + outbox.effects.len)
		rules_broken(sim, "a read-only core gave records or effects");
	EACH (record, &outbox.records) {
		*vec_add(&sim->journal) = *record;
		if (sim->disk_full)
			rules_check_verdict(sim, record);
	}
	outbox.records.len = 0;
	if (!sim->disk_full) {
		write_and_send(sim, &outbox);
	} else if (sim->written < sim->journal.len) {
		core_set_journal_error(sim->core, "cannot write the journal: the disk is full");
		EACH (effect, &outbox.effects)
			core_outcome(sim->core, effect->id, OUTCOME_NOT_NOW, "not recorded",
			             sim->cluster->now_ms);
	}
	outbox_fini(&outbox);
}

void
sim_fill_disk(struct sim *sim, bool full)
{
	sim_log(sim, "the disk is %s", full ? "full" : "writable");
	sim->disk_full = full;
	if (!full)
		core_set_journal_error(sim->core, NULL);
}

static void
deliver_changes(struct sim *sim)
{
	for (size_t i = 0; i < sim->in_flight.len;) {
		struct sent_change sent = sim->in_flight.at[i];
		const char *text = NULL;

		if (sent.lands_ms > sim->cluster->now_ms) {
			i++;
			continue;
		}
		vec_remove(&sim->in_flight, i);

		enum outcome outcome =
			sent.arrives ? change_apply(sim->cluster, &sent.change, &text) : sent.reply;

		sim_log(sim, "%s %s %s", effect_names[sent.change.kind], sent.change.object,
		        sent.arrives ? outcome_names[outcome] : "never arrives");
		if (sent.id)
			core_outcome(sim->core, sent.id, sent.reply ? sent.reply : outcome,
			             sent.reply ? "the connection broke" : text, sim->cluster->now_ms);
	}
}

/* A millisecond passes between the parts, so that each is provably after the one before. */
static void
serve(struct sim *sim)
{
	deliver_changes(sim);
	sim->cluster->now_ms++;
	readers_serve(sim);
	core_tick(sim->core, ++sim->cluster->now_ms);
	flush(sim);
}

void
sim_tick(struct sim *sim, int64_t ms)
{
	cluster_step(sim->cluster, ms);
	serve(sim);
	if (sim->peer)
		serve(sim->peer);
}

void
sim_wait(struct sim *sim, int seconds)
{
	while (seconds--)
		sim_tick(sim, SECONDS(1));
}

int
sim_request(struct sim *sim, const struct request *request)
{
	int status = core_request(sim->core, request, ++sim->cluster->now_ms, &sim->err);

	flush(sim);
	if (status)
		sim_log(sim, "refused: %s", sim->err.text);
	return status;
}

const char *
sim_refusal(const struct sim *sim)
{
	return sim->err.text;
}

static void
start_core(struct sim *sim)
{
	sim->core = core_new(sim->window, &sim->store, &sim->options);
	sim->oracle = (struct oracle_state){ 0 };
	for (size_t i = 0; i < sim->written; i++) {
		core_replay(sim->core, &sim->journal.at[i]);
		rules_note(sim, i);
	}
	EACH (sent, &sim->in_flight)
		sent->id = 0;
	if (core_start(sim->core, ++sim->cluster->now_ms, &sim->err))
		rules_broken(sim, "the journal does not fit its window: %s", sim->err.text);
	flush(sim);
}

static void
end_core(struct sim *sim, size_t records_kept)
{
	core_free(sim->core);
	readers_fini(sim);
	pool_fini(&sim->oracle.pool);
	while (sim->journal.len > MAX(records_kept, sim->borrowed))
		pool_fini(&sim->journal.at[--sim->journal.len].pool);
}

void
sim_restart(struct sim *sim, bool politely)
{
	sim_log(sim, politely ? "pitwall quits, and starts again" : "pitwall is killed, and starts again");
	if (politely) {
		core_leave(sim->core, "pitwall quit", ++sim->cluster->now_ms);
		core_finish(sim->core, sim->cluster->now_ms);
		flush(sim);
	}
	end_core(sim, sim->written);
	start_core(sim);
}

static struct sim *
allocate(const struct window *window)
{
	struct sim *sim = xcalloc(1, sizeof(*sim));

	sim->window = window;
	sim->cluster = &sim->own_cluster;
	sim->options = (struct core_options){ "prod", "first@bastion", "first" };
	return sim;
}

struct sim *
sim_new(const char *scenario)
{
	struct sim *sim = allocate(scenario_window(scenario_find(scenario)));

	scenario_build_cluster(scenario_find(scenario), sim->cluster);
	start_core(sim);
	sim_wait(sim, 2);
	return sim;
}

struct sim *
sim_new_peer(struct sim *first, const char *scenario)
{
	struct sim *sim = allocate(scenario_window(scenario_find(scenario)));

	sim->cluster = first->cluster;
	sim->options = (struct core_options){ "prod", "second@laptop", "second" };
	sim->peer = first;
	first->peer = sim;
	start_core(sim);
	sim_wait(sim, 2);
	return sim;
}

void
sim_free(struct sim *sim)
{
	if (sim->peer) {
		sim->peer->own_cluster = *sim->cluster;
		sim->peer->cluster = &sim->peer->own_cluster;
		sim->peer->peer = NULL;
	}
	end_core(sim, 0);
	vec_fini(&sim->journal);
	buf_fini(&sim->transcript);
	buf_fini(&sim->trace);
	free(sim);
}

void
sim_collect(struct sim *sim, struct checkpoints *checkpoints)
{
	sim->checkpoints = checkpoints;
}

struct sim *
sim_restore(const struct checkpoint *checkpoint, bool quiet)
{
	struct sim *sim = allocate(checkpoint->of->window);

	sim->quiet = quiet;
	sim->own_cluster = checkpoint->cluster;
	sim->in_flight = checkpoint->in_flight;
	sim->borrowed = sim->written = checkpoint->records;
	for (size_t i = 0; i < checkpoint->records; i++) {
		*vec_add(&sim->journal) = checkpoint->of->journal.at[i];
		transcribe_record(sim, &sim->journal.at[i]);
	}
	sim_log(sim, "pitwall is killed, and starts again");
	start_core(sim);
	return sim;
}

const char *
sim_trace(struct sim *sim)
{
	buf_fini(&sim->trace);
	for (; sim->traced < sim->cluster->applied_count; sim->traced++)
		buf_printf(&sim->trace, "%s%s", sim->trace.len ? ", " : "",
		           sim->cluster->applied[sim->traced].text);
	return buf_text(&sim->trace);
}
