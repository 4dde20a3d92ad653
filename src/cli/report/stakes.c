#include "cli/report/stakes.h"

#include "base/units.h"
#include "core/journal/values.h"
#include "core/spec/effect.h"

void
stakes_init(struct stakes *stakes)
{
	*stakes = (struct stakes){ .positions = json_object(),
		                   .resets = json_object(),
		                   .agreed = json_object() };
}

void
stakes_fini(struct stakes *stakes)
{
	json_decref(stakes->positions);
	json_decref(stakes->resets);
	json_decref(stakes->agreed);
	pool_fini(&stakes->pool);
}

static struct short_text
id_of(const struct record *record)
{
	struct short_text id;

	str_set(id.text, "%lld", (long long)record_number(record, FIELD_ID, 0));
	return id;
}

static json_t *
loss_entry(int64_t at_ms, const char *replacement, const char *what)
{
	return json_pack("{s:o, s:o, s:o}", "at", entry_time(at_ms), "replacement", entry_string(replacement),
	                 "what", entry_string(what));
}

static void
count_reset(struct stakes *stakes, const struct stake *stake, int sign)
{
	if (stake->reset_side == SIDE_OLD && !stake->refused)
		json_object_set_new(stakes->resets, stake->replacement,
		                    json_integer(entry_ms(stakes->resets, stake->replacement) + sign));
}

static void
note_start(struct stakes *stakes, const struct record *record)
{
	stakes->first = stakes->list.len;
	stakes->side = target_id_parse(&stakes->pool, record_text(record, FIELD_MACHINE)).side;
	stakes->listed = pairs_copy(&stakes->pool, record_map(record, FIELD_LISTED));
	/* Older journals have no list, and every reset wipes this. */
	if (!stakes->listed.len)
		pairs_add(&stakes->pool, &stakes->listed, "system", "its system disk");
}

static void
note_intent(struct stakes *stakes, const struct record *record)
{
	struct pool *pool = &stakes->pool;
	const char *node = str_or(record_text(record, FIELD_OBJECT), "?");
	int kind = record_choice(record, FIELD_EFFECT, effect_names, EFFECT_COUNT);
	struct stake stake = {
		.at_ms = record->at_ms,
		.replacement = pool_str(pool, record_text(record, FIELD_REPLACEMENT)),
		.losses = pairs_copy(pool, record_map(record, FIELD_LOSSES)),
	};

	stakes->writer_lists |= stake.losses.len > 0;
	stakes->unlisted |= !stakes->writer_lists &&
	                    (kind == EFFECT_EVICT || kind == EFFECT_DELETE_POD || kind == EFFECT_DELETE_NODE);
	if (kind == EFFECT_RESET) {
		stake.reset_side = stakes->side;
		/* A new machine may be installed and wiped again in each try. */
		EACH (wiped, &stakes->listed)
			pairs_add(pool, &stake.losses,
			          pool_printf(pool, "reset/%d/%s/%s", stakes->tries, node, wiped->key),
			          pool_printf(pool, "the reset of %s wiped %s", node, wiped->value));
	}
	if (!stake.losses.len)
		return;
	json_object_set_new(stakes->positions, id_of(record).text,
	                    json_integer((json_int_t)stakes->list.len));
	*list_add(pool, &stakes->list) = stake;
	count_reset(stakes, &stake, 1);
}

static void
note_outcome(struct stakes *stakes, const struct record *record)
{
	const char *outcome = record_text(record, FIELD_OUTCOME);
	json_t *position = json_object_get(stakes->positions, id_of(record).text);

	if (!position)
		return;

	struct stake *stake = &stakes->list.at[json_integer_value(position)];

	count_reset(stakes, stake, -1);
	stake->at_ms = record->at_ms;
	stake->done = str_eq(outcome, outcome_names[OUTCOME_DONE]);
	stake->refused = !stake->done && !str_eq(outcome, outcome_names[OUTCOME_UNKNOWN]);
	count_reset(stakes, stake, 1);
}

/* An action that is done has seen its changes land, even those whose reply was lost. */
static void
note_end(struct stakes *stakes, const struct record *record)
{
	for (; stakes->first < stakes->list.len; stakes->first++)
		stakes->list.at[stakes->first].done |=
			str_eq(record_text(record, FIELD_RESULT), action_state_names[ACTION_DONE]);
}

void
stakes_note(struct stakes *stakes, const struct record *record)
{
	stakes->tries += record->type == RECORD_BEGIN;
	if (record->type == RECORD_ATTACH)
		stakes->writer_lists = record_has(record, FIELD_VERSION);
	else if (record->type == RECORD_START)
		note_start(stakes, record);
	else if (record->type == RECORD_INTENT)
		note_intent(stakes, record);
	else if (record->type == RECORD_OUTCOME)
		note_outcome(stakes, record);
	else if (record->type == RECORD_END)
		note_end(stakes, record);
	/* Each step that an approval covers records its own part again. */
	if (record->type == RECORD_APPROVE)
		return;
	EACH (loss, record_map(record, FIELD_AGREED)) {
		stakes->writer_lists = true;
		json_object_set_new(
			stakes->agreed, loss->value,
			loss_entry(record->at_ms, record_text(record, FIELD_REPLACEMENT), loss->value));
	}
}

bool
stakes_old_was_reset(const struct stakes *stakes, const char *replacement)
{
	return entry_ms(stakes->resets, replacement) > 0;
}

static void
list_loss(struct stakes *stakes, json_t *report, json_t *by_key, const struct stake *stake,
          const struct pair *loss)
{
	json_t *entry = json_object_get(by_key, loss->key);

	if (!entry) {
		entry = entry_append_take(report, "losses",
		                          loss_entry(stake->at_ms, stake->replacement, NULL));
		json_object_set(by_key, loss->key, entry);
	}

	bool certain = stake->done || entry_flag(entry, "certain");
	const char *doubt =
		stake->reset_side ? ", unless it never arrived" : ", unless the request never arrived";

	entry_set(entry, "what", pool_printf(&stakes->pool, "%s%s", loss->value, certain ? "" : doubt));
	json_object_set_new(entry, "certain", json_boolean(certain));
	json_object_del(stakes->agreed, loss->value);
}

void
stakes_list(struct stakes *stakes, json_t *report)
{
	json_t *by_key = json_object(), *entry;
	const char *what;

	EACH (stake, &stakes->list) {
		for (size_t i = 0; !stake->refused && i < stake->losses.len; i++)
			list_loss(stakes, report, by_key, stake, &stake->losses.at[i]);
	}
	json_object_foreach (stakes->agreed, what, entry)
		entry_append_take(report, "only_agreed", json_incref(entry));
	json_object_set_new(report, "losses_recorded", json_boolean(!stakes->unlisted));
	json_decref(by_key);
}
