#include "cli/report/stakes.h"

#include "base/str.h"
#include "core/spec/effect.h"

static void
note_start(struct stakes *stakes, const struct record *record)
{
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
	struct stake stake = {
		.id = record_number(record, FIELD_ID, 0),
		.at_ms = record->at_ms,
		.replacement = pool_str(pool, record_text(record, FIELD_REPLACEMENT)),
		.losses = pairs_copy(pool, record_map(record, FIELD_LOSSES)),
	};

	if (str_eq(record_text(record, FIELD_EFFECT), effect_names[EFFECT_RESET])) {
		stake.reset_side = stakes->side;
		/* A new machine may be installed and wiped again in each try. */
		EACH (wiped, &stakes->listed)
			pairs_add(pool, &stake.losses,
			          pool_printf(pool, "reset/%d/%s/%s", stakes->tries, node, wiped->key),
			          pool_printf(pool, "the reset of %s wiped %s", node, wiped->value));
	}
	if (stake.losses.len)
		*list_add(pool, &stakes->list) = stake;
}

static void
note_outcome(struct stakes *stakes, const struct record *record)
{
	const char *outcome = record_text(record, FIELD_OUTCOME);

	EACH (stake, &stakes->list) {
		if (stake->id != record_number(record, FIELD_ID, 0))
			continue;
		stake->at_ms = record->at_ms;
		stake->done = str_eq(outcome, outcome_names[OUTCOME_DONE]);
		stake->refused = !stake->done && !str_eq(outcome, outcome_names[OUTCOME_UNKNOWN]);
	}
}

void
stakes_note(struct stakes *stakes, const struct record *record)
{
	stakes->tries += record->type == RECORD_BEGIN;
	if (record->type == RECORD_START)
		note_start(stakes, record);
	else if (record->type == RECORD_INTENT)
		note_intent(stakes, record);
	else if (record->type == RECORD_OUTCOME)
		note_outcome(stakes, record);
}

bool
stakes_old_was_reset(const struct stakes *stakes, const char *replacement)
{
	EACH (stake, &stakes->list) {
		if (stake->reset_side == SIDE_OLD && !stake->refused &&
		    str_eq(stake->replacement, replacement))
			return true;
	}
	return false;
}

static struct given_up *
entry_for(struct pool *pool, struct given_up_list *list, const struct stake *stake, const char *key)
{
	EACH (entry, list) {
		if (str_eq(entry->key, key))
			return entry;
	}

	struct given_up *entry = list_add(pool, list);

	*entry = (struct given_up){ .key = key, .replacement = stake->replacement, .at_ms = stake->at_ms };
	return entry;
}

struct given_up_list
stakes_given_up(struct stakes *stakes)
{
	struct pool *pool = &stakes->pool;
	struct given_up_list list = { 0 };

	EACH (stake, &stakes->list) {
		const char *doubt = stake->reset_side && !stake->done ? ", unless it never arrived" : "";

		if (stake->refused)
			continue;
		EACH (loss, &stake->losses)
			entry_for(pool, &list, stake, loss->key)->what =
				pool_printf(pool, "%s%s", loss->value, doubt);
	}
	return list;
}
