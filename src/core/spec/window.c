#include "core/spec/window.h"

#include "base/str.h"
#include "core/spec/distro.h"

enum {
	FIRST_IMPLIED_STEP = 101,
};

const struct distro *
window_distro(const struct window *window)
{
	EACH (replacement, &window->replacements) {
		if (replacement->distro->access != ACCESS_NONE)
			return replacement->distro;
	}
	return NULL;
}

const char *
window_field_manager(const struct window *window, struct pool *pool)
{
	return window->name ? pool_printf(pool, "pitwall.%s", window->name) : "pitwall";
}

const char *
replacement_name(const struct replacement *replacement)
{
	return str_or(replacement->old.name, replacement->successor.name);
}

uint64_t
replacement_machines_hash(const struct replacement *replacement)
{
	const struct machine_spec *sides[] = { &replacement->old, &replacement->successor };
	uint64_t hash = 0;

	for (size_t i = 0; i < COUNT(sides); i++)
		hash = str_hash(str_hash(str_hash(hash, sides[i]->name), sides[i]->vm), sides[i]->ip);
	return hash;
}

const char *
replacement_shape(const struct replacement *replacement, struct pool *pool)
{
	uint64_t hash = replacement_machines_hash(replacement);

	EACH (step, &replacement->steps)
		hash = step->implied ? hash : str_hash(hash, step->title);
	return pool_printf(pool, "%016llx", (unsigned long long)hash);
}

bool
replacement_joins(const struct replacement *replacement)
{
	EACH (step, &replacement->steps) {
		if (action_does(step->action, DOES_JOIN))
			return true;
	}
	return false;
}

/* Implied steps are counted apart, so that a written step has the same number with or without them. */
int64_t
replacement_step_number(const struct replacement *replacement, const struct step *step)
{
	int64_t number = step->implied ? FIRST_IMPLIED_STEP : 1;

	for (const struct step *earlier = replacement->steps.at; earlier < step; earlier++)
		number += earlier->implied == step->implied;
	return number;
}

int
replacement_step_index(const struct replacement *replacement, int64_t number)
{
	int64_t written = 1, implied = FIRST_IMPLIED_STEP;

	for (size_t i = 0; replacement && i < replacement->steps.len; i++) {
		if (number == (replacement->steps.at[i].implied ? implied++ : written++))
			return (int)i;
	}
	return -1;
}
