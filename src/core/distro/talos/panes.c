#include "core/distro/talos/panes.h"

#include "base/str.h"
#include "core/distro/talos/setup.h"

static const struct host *
read_host(struct pane_content *content, const char *heading)
{
	if (machine_power(content->context, content->machine) == ANSWER_NO)
		return NULL;
	lines_heading(&content->lines, "%s", heading);
	content_feed(content, SOURCE_HOST, content->machine->target.id.text);
	return talos_host(content->context, content->machine);
}

bool
talos_machine_overview(struct pane_content *content)
{
	const struct host *host = talos_host(content->context, content->machine);

	if (!host || !machine_is_new(content->machine) || content->machine->node)
		return false;

	struct talos_setup setup = talos_setup(content->context, content->machine);

	content->summary = phrase(content, "%s  %s", host->os, host->talos->stage);
	if (setup.disk)
		lines_add(&content->lines, TONE_PLAIN, "disk %s %s", setup.disk->path,
		          str_or(setup.disk->serial, ""));
	if (setup.mac)
		lines_add(&content->lines, TONE_PLAIN, "MAC %s", setup.mac);
	if (host->talos->maintenance)
		lines_add(&content->lines, TONE_PLAIN, "now at %s",
		          talos_maintenance_address(content->machine));
	return true;
}

bool
talos_services_overview(struct pane_content *content)
{
	const struct host *host = talos_host(content->context, content->machine);
	size_t well = 0;

	if (!host || machine_power(content->context, content->machine) == ANSWER_NO)
		return false;
	content->summary = phrase(content, "%s  %s", host->talos->stage,
	                          machine_status(content->context, content->machine));
	EACH (service, &host->talos->services) {
		const char *trouble = talos_service_trouble(content->context->pool, service);

		well += !trouble;
		if (trouble)
			lines_add(&content->lines, TONE_WARN, "%s", trouble);
	}
	if (host->talos->services.len)
		lines_add(&content->lines, TONE_PLAIN, "%zu/%zu services well", well,
		          host->talos->services.len);
	return true;
}

void
talos_machine_facts(struct pane_content *content)
{
	const struct host *host = read_host(content, "Machine");

	if (!host)
		return;

	const struct talos_host *talos = host->talos;

	content_field(content, "hostname", host->hostname);
	content_field(content, "Talos", str_or(talos->version, "not told"));
	content_field(content, "schematic", str_or(talos->schematic, "none"));
	content_field(content, "extensions", content_list(content, &talos->extensions));
	if (talos->secure_boot)
		content_field(content, "secure boot", talos->secure_boot == ANSWER_YES ? "on" : "off");
	content_field(content, "clock",
	              host->time_synced == ANSWER_YES ? "synchronised" : "not synchronised");
	EACH (prefix, &talos->prefixes)
		content_field(content, "address", phrase(content, "%s  %s", prefix->key, prefix->value));
	content_field(content, "gateway", content_list(content, &talos->gateways));
	EACH (link, &talos->links)
		content_field(content, "link",
		              phrase(content, "%s  %s%s", link->name, link->mac,
		                     link->has_carrier ? "" : "  no carrier"));
	EACH (disk, &talos->disks)
		content_field(content, str_eq(disk->path, talos->system_disk) ? "system disk" : "disk",
		              talos_disk_text(content->context->pool, disk));
	content_field(content, "UUID", host->uuid);
}

void
talos_services_facts(struct pane_content *content)
{
	const struct host *host = read_host(content, "Services");

	if (!host)
		return;
	content_field(content, "stage", host->talos->stage);
	content_field(content, "not ready", host->talos->unmet);
	EACH (service, &host->talos->services)
		content_field(content, service->id,
		              phrase(content, "%s  %s", service->state, str_or(service->event, "")));
}

static void
talosctl(struct pane_content *content, const struct machine *machine, const char *const *words)
{
	const struct window *window = content->context->window;
	struct pool *pool = content->context->pool;
	bool blank = machine_awaits_join(machine);
	struct names line = { 0 };

	names_add(pool, &line, "talosctl");
	command_add_option(pool, &line, "--talosconfig", blank ? NULL : window->talos.config);
	command_add_option(pool, &line, "--context", blank ? NULL : window->talos.context);
	command_add_option(pool, &line, "-n",
	                   str_or(blank ? talos_maintenance_address(machine) : machine->target.address,
	                          machine->target.name));
	for (; *words; words++)
		names_add(pool, &line, *words);
	if (blank)
		names_add(pool, &line, "--insecure");
	lines_command(&content->lines, &line);
}

void
talos_machine_commands(struct pane_content *content)
{
	talosctl(content, content->machine, WORDS("get", "disks"));
	talosctl(content, content->machine, WORDS("get", "links"));
	talosctl(content, content->machine, WORDS("get", "extensions"));
}

void
talos_services_commands(struct pane_content *content)
{
	talosctl(content, content->machine,
	         machine_awaits_join(content->machine) ? WORDS("get", "machinestatus") : WORDS("service"));
}

void
talos_etcd_commands(struct pane_content *content, const struct machine *server)
{
	talosctl(content, server, WORDS("etcd", "members"));
	talosctl(content, server, WORDS("etcd", "status"));
}
