#include "core/distro/talos/substitutes.h"

#include "base/ip.h"
#include "base/str.h"
#include "core/distro/talos/devices.h"
#include "core/facts/identifiers.h"

/* A slot is one of the model's identifiers, on its way to a value. */
struct slot {
	const struct talos_identifier *old;
	const char *value;
	const struct device *device; /* The value names this device of the machine. */
	bool derived;
};

struct matching {
	struct substitutes *out;
	const struct talos_setup *setup;
	struct pool *pool;
	LIST(struct slot) slots;
	struct devices
		devices[TALOS_DISK + 1]; /* The machine's links and disks are known once it has booted. */
	bool booted;
};

static bool
is_taken(const struct matching *matching, const struct device *device)
{
	EACH (slot, &matching->slots) {
		if (slot->device == device)
			return true;
	}
	return false;
}

static void
assign(struct slot *slot, const struct device *device)
{
	slot->value = device_value(device, slot->old);
	slot->device = slot->value ? device : NULL;
}

static bool
is_named(const struct talos_identifier *identifier, const char *key)
{
	if (identifier->kind == TALOS_ADDRESS && ip_equals(key, identifier->value))
		return true;
	return identifier->kind == TALOS_MAC
	               ? str_eq_nocase(key, identifier->value) || str_eq(key, identifier->written)
	               : str_eq(key, identifier->value) || str_eq(key, identifier->written);
}

static const char *
answer_for(const struct talos_setup *setup, const struct talos_identifier *old)
{
	const char *stated = NULL;

	EACH (pair, &setup->machine->target.spec->talos.substitutes)
		stated = is_named(old, pair->key) ? pair->value : stated;
	return talos_setting(setup->machine, old->written, stated);
}

static void
refuse_answer(const struct matching *matching, const struct slot *slot, const char *answer, const char *cause)
{
	matching->out->fault =
		str_or(matching->out->fault, pool_printf(matching->pool, "the substitute %s for %s %s",
	                                                 answer, slot->old->written, cause));
}

static void
take_address(const struct matching *matching, struct slot *slot, const char *answer)
{
	const char *address = ip_canonical(matching->pool, answer);
	const struct talos_node *holder = numbering_holder(matching->setup, address);
	size_t family = ip_parse(slot->old->value).size;

	if (!address || (family && ip_parse(address).size != family))
		refuse_answer(matching, slot, answer,
		              family ? "is not an address of the same family" : "is not an address");
	else if (holder)
		refuse_answer(matching, slot, answer,
		              pool_printf(matching->pool, "is in the block of %s", holder->hostname));
	else
		/* A variable that cannot be read may hold the length too. */
		slot->value = family || *slot->old->length ? address : answer;
}

/* An answer that repeats the old value declares that this is meant to stay. */
static void
take_answer(const struct matching *matching, struct slot *slot, const char *answer)
{
	const struct talos_identifier *old = slot->old;
	const struct device *device = NULL;

	if (is_named(old, answer)) {
		slot->value = old->value;
	} else if (old->kind == TALOS_ADDRESS) {
		take_address(matching, slot, answer);
	} else if (!matching->booted) {
		slot->value = answer;
	} else {
		size_t count = devices_find(&matching->devices[old->kind], answer, NULL, &device);

		if (count && old->kind == TALOS_MAC && strpbrk(answer, "*?"))
			slot->value = str_lower(pool_str(matching->pool, answer));
		else if (count != 1)
			refuse_answer(matching, slot, answer,
			              count                    ? "names several disks of the machine"
			              : old->kind == TALOS_MAC ? "is no MAC of the machine"
			                                       : "is no disk of the machine");
		else if (is_taken(matching, device) && old->kind == TALOS_MAC)
			refuse_answer(matching, slot, answer, "is given twice");
		else if (!device_value(device, old))
			refuse_answer(matching, slot, answer,
			              pool_printf(matching->pool, "has no %s", old->field));
		else
			assign(slot, device);
	}
}

/* Tells whether the value is the model's name for its install disk too. */
static bool
is_install_disk(const struct talos_node *model, const struct talos_identifier *old)
{
	return old->kind == TALOS_DISK && str_eq(pairs_get(&model->disk, old->field), old->value);
}

/* A bare device that was a data disk must not turn out to be this machine's install disk. */
static void
keep_if_present(const struct matching *matching, struct slot *slot)
{
	const struct talos_identifier *old = slot->old;
	const struct device *device = NULL;
	size_t count = devices_find(&matching->devices[old->kind], old->value, old, &device);
	bool is_bare = str_starts(old->value, "/dev/") && !str_starts(old->value, "/dev/disk/");

	if (!count || (is_bare && (!matching->setup->block || matching->out->succeeds) &&
	               device->is_system != is_install_disk(matching->out->model, old) && !old->file))
		return;
	/* Talos compares a MAC with lower case. */
	slot->value = old->kind == TALOS_MAC && str_eq(old->value, old->written) && !old->file
	                      ? str_lower(pool_str(matching->pool, old->value))
	                      : old->value;
	slot->device = count == 1 ? device : NULL;
}

static bool
is_main_mac(const struct talos_node *model, const struct talos_identifier *old)
{
	EACH (other, &model->identifiers) {
		if (other->kind == TALOS_MAC && other->on_main_link && !str_eq(other->value, old->value))
			return false;
	}
	return old->kind == TALOS_MAC && old->on_main_link;
}

static bool
is_open(const struct matching *matching, const struct slot *slot)
{
	return !slot->value && !slot->old->file && !answer_for(matching->setup, slot->old);
}

static void
match_by_use(const struct matching *matching, struct slot *slot)
{
	const struct devices *devices = &matching->devices[slot->old->kind];
	const struct talos_setup *setup = matching->setup;
	const struct device *device = NULL;

	if (is_install_disk(matching->out->model, slot->old))
		devices_find(devices, setup->disk->path, NULL, &device);
	else if (is_main_mac(matching->out->model, slot->old) && setup->mac)
		devices_find(devices, setup->mac, NULL, &device);
	if (device && (device->is_system || !is_taken(matching, device)))
		assign(slot, device);
}

static void
match_by_peers(const struct matching *matching, struct slot *slot)
{
	const struct device *device = devices_like_peers(&matching->devices[slot->old->kind], matching->setup,
	                                                 matching->out->model, slot->old);

	if (device && (!is_taken(matching, device) || device->is_system))
		assign(slot, device);
}

/* One device may be left for one value. The members of one bond may also take theirs in any order. */
static void
match_last(const struct matching *matching, struct slot *slot)
{
	const struct talos_identifier *old = slot->old;
	const struct device *first = NULL;
	size_t open = 0, left = 0;

	EACH (other, &matching->slots) {
		if (other->old->kind != old->kind || other->value)
			continue;
		if (other != slot && (old->kind == TALOS_DISK || !old->link || other->old->link != old->link))
			return;
		open++;
	}
	EACH (device, &matching->devices[old->kind]) {
		if (!device->reserved && !is_taken(matching, device) && !left++)
			first = device;
	}
	if (first && open == left)
		assign(slot, first);
}

static void
match_hardware(struct matching *matching)
{
	static void (*const rounds[])(const struct matching *,
	                              struct slot *) = { match_by_use, match_by_peers, match_last };

	EACH (slot, &matching->slots) {
		if (slot->old->kind <= TALOS_DISK && !slot->value && !answer_for(matching->setup, slot->old))
			keep_if_present(matching, slot);
	}
	for (size_t i = 0; i < COUNT(rounds); i++) {
		EACH (slot, &matching->slots) {
			if (slot->old->kind <= TALOS_DISK && is_open(matching, slot))
				rounds[i](matching, slot);
		}
	}
}

static void
ask(const struct matching *matching, const struct talos_identifier *old)
{
	static const char *const nouns[] = {
		[TALOS_MAC] = "MAC", [TALOS_DISK] = "disk", [TALOS_ADDRESS] = "address"
	};
	struct question *question = &matching->out->question;
	const char *model = matching->out->model->hostname;

	if (question->key)
		return;
	question->key = old->written;
	question->text = pool_printf(
		matching->pool, "Which %s does %s have for %s%s, which %s has in %s?", nouns[old->kind],
		matching->setup->machine->target.name, old->written,
		strchr(str_or(old->length, ""), '$') ? "" : str_or(old->length, ""),
		matching->setup->block ? "its block" : host_name_short(matching->pool, model), old->place);
	for (size_t i = 0; old->kind != TALOS_ADDRESS && i < matching->devices[old->kind].len; i++) {
		const struct device *device = &matching->devices[old->kind].at[i];

		if (!is_taken(matching, device) && !device->is_system && device_value(device, old))
			pairs_add(matching->pool, &question->choices, device_value(device, old),
			          device->text);
	}
}

/* Before the boot, only a value that is surely another machine's is worth a trial or a warning. */
static bool
will_change(const struct matching *matching, const struct talos_identifier *old)
{
	const struct talos_setup *setup = matching->setup;

	EACH (pair, &setup->machine->target.spec->talos.substitutes) {
		if (is_named(old, pair->value))
			return false;
	}
	return !old->shared && (!setup->block || matching->out->succeeds) &&
	       !strchr(str_or(old->value, ""), '*') &&
	       !is_named(old, setup->machine->target.spec->talos.mac) &&
	       (!str_starts(old->value, "/dev/") || str_starts(old->value, "/dev/disk/by-id/"));
}

static void
conclude(const struct matching *matching, const struct slot *slot)
{
	const struct talos_identifier *old = slot->old;
	struct substitutes *out = matching->out;
	struct pool *pool = matching->pool;
	bool is_due = matching->booted || old->kind == TALOS_ADDRESS;

	if (str_eq(slot->value, old->value) || (!is_due && !slot->value && !will_change(matching, old)))
		return;
	if (old->file) {
		const char *text = pool_printf(pool, "%s in %s", old->written, old->file);

		if (is_due)
			out->fault =
				str_or(out->fault,
			               pool_printf(pool, "%s is not this machine's: edit that file", text));
		else
			names_add(pool, &out->edits, text);
		return;
	}
	if (!slot->value && is_due)
		ask(matching, old);
	else if (!slot->value && !is_main_mac(out->model, old) && !is_install_disk(out->model, old) &&
	         !devices_peers_tell(matching->setup, old))
		names_add(pool, &out->likely, old->written);
	if (matching->booted && old->kind != TALOS_ADDRESS && !str_eq_nocase(slot->value, old->value))
		names_add(pool, &out->foreign, old->written);
	pairs_add(pool, &out->values,
	          pool_printf(pool, "%s.%s", slot->derived ? "derived" : "substitute", old->written),
	          str_or(slot->value, old->kind == TALOS_MAC    ? "00:00:00:00:00:00"
	                              : old->kind == TALOS_DISK ? "placeholder"
	                                                        : "0.0.0.0"));
}

/* A takeover keeps its addresses, and so does any block for an address that several nodes have. */
static void
match_address(const struct matching *matching, struct slot *slot)
{
	const struct talos_setup *setup = matching->setup;
	bool stays = setup->block || slot->old->shared ||
	             (matching->out->succeeds && machine_taken_over(setup->context, setup->machine));

	slot->value = stays ? slot->old->value : numbering_next(matching->out, slot->old);
	slot->derived = !stays && slot->value;
}

/* A new block does not get its model's own files, so what those hold is of no concern to it. */
static void
add_slots(struct matching *matching)
{
	EACH (identifier, &matching->out->model->identifiers) {
		bool skips = identifier->kind > TALOS_ADDRESS ||
		             (identifier->file && !matching->setup->block) ||
		             ip_equals(identifier->value, matching->out->old_address);

		EACH (slot, &matching->slots)
			skips |= str_eq(slot->old->value, identifier->value) &&
			         !slot->old->file == !identifier->file;
		if (!skips)
			list_add(matching->pool, &matching->slots)->old = identifier;
	}
}

/* Once the block is written, it has the value of a substitute and no longer its key. */
static bool
is_used(const struct matching *matching, const struct pair *substitute)
{
	EACH (slot, &matching->slots) {
		const struct device *device = NULL;

		if (slot->old->kind <= TALOS_DISK)
			devices_find(&matching->devices[slot->old->kind], substitute->value, NULL, &device);
		if (is_named(slot->old, substitute->key) ||
		    (matching->setup->block &&
		     (is_named(slot->old, substitute->value) || (device && device == slot->device) ||
		      (slot->old->kind == TALOS_DISK && !matching->booted &&
		       strstr(slot->old->value, substitute->value)))))
			return true;
	}
	return false;
}

void
substitutes_find(struct substitutes *substitutes)
{
	const struct talos_setup *setup = substitutes->setup;
	struct matching matching = { substitutes, setup, setup->context->pool,
		                     .booted = setup->host && setup->disk };

	if (matching.booted) {
		matching.devices[TALOS_MAC] = devices_of(matching.pool, setup->host->talos, TALOS_MAC, NULL);
		matching.devices[TALOS_DISK] =
			devices_of(matching.pool, setup->host->talos, TALOS_DISK, setup->disk->path);
	}
	add_slots(&matching);
	EACH (slot, &matching.slots) {
		const char *answer = answer_for(setup, slot->old);

		if (answer)
			take_answer(&matching, slot, answer);
		else if (slot->old->kind == TALOS_ADDRESS)
			match_address(&matching, slot);
	}
	if (matching.booted)
		match_hardware(&matching);
	EACH (slot, &matching.slots)
		conclude(&matching, slot);
	EACH (substitute, &setup->machine->target.spec->talos.substitutes) {
		if (!substitutes->fault && !is_used(&matching, substitute))
			substitutes->fault = pool_printf(matching.pool,
			                                 "'substitute' names %s, which is no MAC, data disk "
			                                 "or further address in the block of %s",
			                                 substitute->key, substitutes->model->hostname);
	}
}
