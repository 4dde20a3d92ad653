#include "core/judge.h"

#include "base/str.h"

/* A gate that nobody has read for this long may have come and gone unseen. */
#define TIMER_IDLE_MS SECONDS(10)
/* For one change to reach every member, and every watch. */
#define SPREAD_MS SECONDS(3)

void
judge_fini(struct judge *judge)
{
	EACH (timer, &judge->timers)
		free(timer->machine);
	vec_fini(&judge->timers);
	vec_fini(&judge->taken);
}

static const char *
id_of(const struct party *party)
{
	return party ? party->target.id : "";
}

int64_t
judge_timeout(const struct scene *scene, const char *name, int64_t default_ms)
{
	int64_t ms = default_ms;

	EACH (timeout, &scene->window->timeouts) {
		if (str_eq(timeout->name, name))
			ms = timeout->ms;
	}
	EACH (exception, &scene->run->exceptions) {
		if (exception->during == scene->progress && str_eq(exception->name, name))
			ms += exception->extra_ms;
	}
	return ms;
}

bool
judge_waived(const struct scene *scene, const struct gate *gate, const struct party *party)
{
	EACH (exception, &scene->run->exceptions) {
		if (exception->type == RECORD_WAIVE && !gate->vital && exception->during == scene->progress &&
		    str_eq(exception->name, gate->name) &&
		    str_eq(str_or(exception->machine, ""), id_of(party)))
			return true;
	}
	return false;
}

/* A gate that is met loses its timer, and gets NULL. */
static struct timer *
timer_of(struct judge *judge, const struct scene *scene, const struct reading *reading, bool unmet)
{
	struct timer *found = NULL;

	for (size_t i = judge->timers.len; i--;) {
		struct timer *timer = &judge->timers.at[i];
		bool same = timer->gate == reading->gate && timer->progress == scene->progress &&
		            str_eq(timer->machine, id_of(reading->party));

		if ((same && !unmet) || scene->now_ms - timer->read_ms > TIMER_IDLE_MS) {
			free(timer->machine);
			vec_remove(&judge->timers, i);
		} else if (same) {
			found = timer;
			break;
		}
	}
	if (!unmet)
		return NULL;
	if (!found) {
		found = vec_add(&judge->timers);
		*found = (struct timer){ reading->gate, scene->progress, xstrdup(id_of(reading->party)),
			                 scene->now_ms };
	}
	found->read_ms = scene->now_ms;
	return found;
}

/* Reads of different moments may disagree. Those that all began well after it was first seen may not. */
static bool
dispute_stands(struct timer *timer, const struct reading *reading)
{
	if (!reading->why.disputed_ms)
		timer->disputed_ms = 0;
	else if (!timer->disputed_ms)
		timer->disputed_ms = reading->scene->now_ms;
	return timer->disputed_ms && reading->why.disputed_ms >= timer->disputed_ms + SPREAD_MS;
}

static bool
is_stop_gate(const struct scene *scene, const struct gate *gate)
{
	EACH (stop, &scene->replacement->stops) {
		if (*stop == gate)
			return true;
	}
	return false;
}

/*
 * Outside a replacement, a fault is as old as the facts say. Inside one, only the time that pitwall
 * has itself waited counts, so that a skewed cluster clock cannot fire a stop.
 */
static int64_t
fault_began(const struct scene *scene, const struct reading *reading, int64_t seen_ms)
{
	const struct progress *progress = scene->progress;

	if (!progress_is_open(progress))
		return reading->why.since_ms ? reading->why.since_ms : seen_ms;

	int64_t armed_ms = is_stop_gate(scene, reading->gate) ? progress->armed_ms : progress->step_began_ms;

	return MAX(MAX(seen_ms, armed_ms), MIN(reading->why.since_ms, scene->now_ms));
}

const struct reading *
judge_read(struct judge *judge, const struct scene *scene, const struct gate *gate, const struct party *party)
{
	static const enum state states[] = {
		[UNKNOWN] = STATE_UNKNOWN, [MET] = STATE_PASS,   [DOUBTFUL] = STATE_WARN,
		[SETTLING] = STATE_WAIT,   [UNMET] = STATE_WAIT, [BROKEN] = STATE_FAIL,
		[SKIPPED] = STATE_SKIP,
	};

	EACH (taken, &judge->taken) {
		if ((*taken)->gate == gate && (*taken)->scene == scene &&
		    str_eq(id_of((*taken)->party), id_of(party)))
			return *taken;
	}

	struct reading *reading = pool_alloc(scene->pool, sizeof(*reading));

	*reading = (struct reading){ .gate = gate, .party = party, .scene = scene };
	reading->verdict = gate_check(gate, scene, party, &reading->why);
	reading->state = states[reading->verdict];
	*vec_add(&judge->taken) = reading;

	struct timer *timer = timer_of(judge, scene, reading, !state_is_go(reading->state));

	if (!timer)
		return reading;
	if (dispute_stands(timer, reading))
		reading->verdict = BROKEN;
	if (judge_waived(scene, gate, party)) {
		reading->waived = true;
		reading->state = STATE_WARN;
		return reading;
	}

	int64_t least_ms = reading->verdict == UNKNOWN && reading->why.loading ? LOADING_MS : 0;
	int64_t due_ms = fault_began(scene, reading, timer->since_ms) +
	                 MAX(judge_timeout(scene, gate->name, gate->timeout_ms), least_ms);

	reading->overdue = reading->verdict == BROKEN || scene->now_ms >= due_ms;
	reading->left_ms = reading->overdue ? 0 : due_ms - scene->now_ms;
	if (reading->overdue && reading->state == STATE_WAIT)
		reading->state = STATE_FAIL;
	return reading;
}

void
readings_add(struct readings *readings, const struct scene *scene, const struct reading *reading)
{
	EACH (known, readings) {
		if (known->gate == reading->gate && str_eq(id_of(known->party), id_of(reading->party))) {
			/* An action may take a stricter view of the same verdict. */
			if (!state_is_go(reading->state))
				*known = *reading;
			return;
		}
	}
	*list_add(scene->pool, readings) = *reading;
}

void
judge_read_all(struct judge *judge, const struct scene *scene, const struct gates *gates, enum side side,
               struct readings *out)
{
	const struct party *sides[] = { scene->old, scene->new };

	EACH (gate, gates) {
		if (gate_judges(*gate, NULL))
			readings_add(out, scene, judge_read(judge, scene, *gate, NULL));
		for (size_t i = 0; i < COUNT(sides); i++) {
			if (sides[i] && (!side || sides[i]->side == side) && gate_judges(*gate, sides[i]))
				readings_add(out, scene, judge_read(judge, scene, *gate, sides[i]));
		}
	}
}

static int
gravity(const struct reading *reading)
{
	return reading->state == STATE_FAIL      ? 4
	       : reading->overdue                ? 3
	       : reading->state == STATE_UNKNOWN ? 2
	                                         : 1;
}

const struct reading *
readings_blocker(const struct readings *readings, bool settling)
{
	const struct reading *worst = NULL;

	EACH (reading, readings) {
		if (state_is_go(reading->state) ||
		    (settling && reading->verdict == SETTLING && !reading->overdue))
			continue;
		if (!worst || gravity(reading) > gravity(worst))
			worst = reading;
	}
	return worst;
}

const char *
reading_text(const struct reading *reading, struct pool *pool)
{
	return pool_printf(pool, "%s%s%s: %s", reading->gate->name, reading->party ? " on " : "",
	                   reading->party ? party_title(reading->party, pool) : "", reading->why.text);
}
