#include "core/gates/parties.h"

#include <ctype.h>

#include "base/str.h"
#include "core/doubt.h"

bool
party_is_new(const struct party *party)
{
	return party->progress && party->target.spec == &party->progress->replacement->new;
}

bool
party_is_old(const struct party *party)
{
	return party->progress && !party_is_new(party);
}

const struct party *
party_predecessor(const struct scene *scene, const struct party *party)
{
	EACH (other, &scene->machines) {
		if (party_is_new(party) && other->progress == party->progress && party_is_old(other))
			return other;
	}
	return NULL;
}

const struct party *
party_taken_over(const struct scene *scene, const struct party *party)
{
	const struct party *old = party_predecessor(scene, party);

	return old && party->progress->replacement->takeover ? old : NULL;
}

bool
party_awaits_join(const struct party *party)
{
	const struct expectation *expect = &party->state->expect;

	return party_is_new(party) && expect->service == EXPECT_NO && expect->node == EXPECT_NO;
}

bool
party_has_power(const struct party *party)
{
	const struct machine *spec = party->target.spec;

	return spec && spec->power != POWER_NONE && spec->power != POWER_MANUAL;
}

bool
party_is_ready(const struct party *party)
{
	return party->node && party->node->ready == ANSWER_YES;
}

bool
party_shows_ended_boot(const struct scene *scene, const struct party *party)
{
	const char *boot = party->node ? party->node->boot_id : NULL;
	const struct attempt *switched = doubt_last_power_change(scene, party);
	const struct host *host = party_fact(scene, party, SOURCE_HOST);

	if (str_empty(boot))
		return false;
	if (switched && store_feed(scene->store, SOURCE_HOST, party->target.id)->seen_ms < switched->sent_ms)
		host = NULL;
	/* The host knows best, also of a restart that this window did not make. */
	if (host && !str_empty(host->boot_id))
		return !str_eq(boot, host->boot_id);
	/* A person may have been asked to power on a machine that was on all along. */
	if (host && host->talos && host->talos->ready && party_by_hand(scene, party))
		return false;
	return str_eq(boot, party->state->ended_boot);
}

const char *
party_excuse(const struct party *party)
{
	const struct expectation *expect = &party->state->expect;

	if (party_serves(party))
		return NULL;
	if (party_awaits_join(party))
		return "not joined yet";
	if (expect->node == EXPECT_NO)
		return "retired";
	if (party_is_dead(party))
		return "declared dead";
	if (expect->power == EXPECT_NO)
		return "powered off";
	if (expect->service == EXPECT_NO)
		return "service disabled";
	if (expect->member == EXPECT_NO && party->target.roles & ROLE_ETCD)
		return "removed from etcd";
	return "a change is under way";
}

enum verdict
party_fault(const struct party *party, enum verdict verdict)
{
	return party->side == SIDE_NONE ? DOUBTFUL : verdict;
}

const struct host *
party_need_host(struct tally *tally, const struct scene *scene, const struct party *party)
{
	enum feed_state state = store_feed(scene->store, SOURCE_HOST, party->target.id)->state;
	bool dispensable = party_is_old(party) && party->target.roles == ROLE_WORKER && state != FEED_LOADING;
	enum verdict otherwise = state == FEED_IMPOSTOR ? BROKEN : dispensable ? DOUBTFUL : UNKNOWN;
	const struct feed *feed = tally_need(tally, scene, SOURCE_HOST, party->target.id, otherwise);
	const struct host *host = party_fact(scene, party, SOURCE_HOST);

	if (feed && !host)
		tally_add(tally, otherwise, "cannot read the host: %s", str_or(feed->error, "no answer"));
	return host;
}

const struct power *
party_need_power(struct tally *tally, const struct scene *scene, const struct party *party)
{
	const struct feed *feed = store_feed(scene->store, SOURCE_POWER, party->target.id);
	const struct power *power = party_fact(scene, party, SOURCE_POWER);
	const char *vm = str_or(party->target.spec->vm, party->target.name);
	bool dead = party_is_dead(party);

	if (feed->state == FEED_IMPOSTOR)
		tally_add(tally, BROKEN, "%s is another machine now: %s", vm, feed->error);
	else if (tally_need(tally, scene, SOURCE_POWER, party->target.id,
	                    dead && feed->state != FEED_LOADING ? DOUBTFUL : UNKNOWN) &&
	         !power)
		tally_add(tally, dead ? DOUBTFUL : BROKEN, "VM %s not found", vm);
	return power;
}

int64_t
party_grace_ms(const struct scene *scene, const struct party *party)
{
	if (party->side != SIDE_NEW)
		return 0;
	return party_is_ready(party) ? party->node->ready_changed_ms : scene->now_ms;
}

enum {
	UUID_DIGITS = 32,
};

static bool
uuid_digits(const char *text, char digits[UUID_DIGITS])
{
	size_t len = 0;

	for (; text && *text; text++) {
		if (*text == '-' || *text == ' ')
			continue;
		if (len == UUID_DIGITS || !isxdigit((unsigned char)*text))
			return false;
		digits[len++] = (char)tolower((unsigned char)*text);
	}
	return len == UUID_DIGITS;
}

bool
uuid_equals(const char *a, const char *b)
{
	static const size_t order[UUID_DIGITS / 2] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
	char one[UUID_DIGITS], other[UUID_DIGITS], swapped[UUID_DIGITS];

	if (!uuid_digits(a, one) || !uuid_digits(b, other))
		return !str_empty(a) && str_eq_nocase(a, b);
	for (size_t i = 0; i < COUNT(order); i++)
		memcpy(swapped + 2 * i, other + 2 * order[i], 2);
	return memcmp(one, other, UUID_DIGITS) == 0 || memcmp(one, swapped, UUID_DIGITS) == 0;
}
