/* Journals keep the digest, so a change here makes every open window look edited. */
#include <inttypes.h>

#include "base/str.h"
#include "config/replacement.h"
#include "core/spec/distro.h"

static uint64_t
hash_number(uint64_t hash, uint64_t number)
{
	char text[24];

	str_set(text, "%" PRIu64, number);
	return str_hash(hash, text);
}

static uint64_t
hash_texts(uint64_t hash, const char *const *texts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		hash = str_hash(hash, texts[i]);
	return hash_number(hash, count);
}

/* A sum, since the order of keys means nothing. The order of one key's values does. */
static uint64_t
hash_pairs(uint64_t hash, const struct pairs *pairs)
{
	uint64_t sum = 0, entry = 0;

	EACH (pair, pairs) {
		bool repeated = pair > pairs->at && str_eq(pair->key, pair[-1].key);

		entry = str_hash(str_hash(repeated ? entry : 0, pair->key), pair->value);
		sum += entry;
	}
	return hash_number(hash, sum);
}

static uint64_t
hash_gates(uint64_t hash, const struct gates *gates)
{
	EACH (gate, gates)
		hash = str_hash(hash, (*gate)->name);
	return hash_number(hash, gates->len);
}

static uint64_t
hash_machine(uint64_t hash, const struct machine_spec *machine)
{
	const char *texts[] = {
		machine->name,     machine->ip,        machine->host_key,       machine->vm,
		machine->power_on, machine->power_off, machine->power_shutdown, machine->power_status,
		machine->os,       machine->kernel,    machine->version,        machine->gateway,
	};
	const uint64_t numbers[] = {
		machine->dead, machine->power, machine->roles, machine->cpus, machine->memory_bytes,
	};

	hash = hash_texts(hash, texts, COUNT(texts));
	if (machine->power == POWER_REDFISH)
		hash = str_hash(str_hash(hash, machine->bmc.url), machine->bmc.system);
	for (size_t i = 0; i < COUNT(numbers); i++)
		hash = hash_number(hash, numbers[i]);
	hash = hash_texts(hash, machine->resolvers.at, machine->resolvers.len);
	hash = hash_texts(hash, machine->mounts.at, machine->mounts.len);
	EACH (taint, &machine->taints)
		hash = str_hash(str_hash(str_hash(hash, taint->key), taint->value), taint->effect);
	return hash_pairs(hash_pairs(hash, &machine->labels), &machine->config);
}

static uint64_t
hash_step(uint64_t hash, const struct step *step)
{
	const struct command *command = step->command;

	hash = hash_gates(str_hash(hash, step->title), &step->gates);
	hash = hash_number(hash_number(hash_number(hash, step->side), step->roles), step->if_dead);
	return command ? str_hash(str_hash(str_hash(hash, command->run), command->check), command->undo)
	               : hash;
}

const char *
replacements_digest(struct window *window)
{
	uint64_t hash = 0;

	EACH (replacement, &window->replacements) {
		hash = hash_number(str_hash(hash, replacement->runbook), replacement->roles);
		hash = hash_number(hash_number(hash, replacement->distro->access == ACCESS_SSH),
		                   replacement->takeover);
		hash = hash_machine(hash_machine(hash, &replacement->old), &replacement->successor);
		hash = hash_gates(hash, &replacement->stops);
		EACH (step, &replacement->steps)
			hash = step->implied ? hash : hash_step(hash, step);
	}
	return pool_printf(&window->pool, "%016" PRIx64, hash);
}
