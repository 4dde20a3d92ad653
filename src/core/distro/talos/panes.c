/* What the panes say about a Talos machine. */
#include "core/cluster/content.h"
#include "core/distro/talos/setup.h"

static const struct host *
read_host(struct sheet *sheet, const char *heading)
{
	if (!machine_is_talos(sheet->machine) || machine_power(sheet->context, sheet->machine) == ANSWER_NO)
		return NULL;
	lines_heading(&sheet->lines, "%s", heading);
	sheet_feed(sheet, SOURCE_HOST, sheet->machine->target.id);
	return talos_host(sheet->context, sheet->machine);
}

bool
talos_glance_at_machine(struct sheet *sheet)
{
	const struct host *host = talos_host(sheet->context, sheet->machine);

	if (!host || !machine_is_new(sheet->machine) || sheet->machine->node)
		return false;

	struct talos_plan plan = talos_plan(sheet->context, sheet->machine);

	sheet->summary = phrase(sheet, "%s  %s", host->os, host->talos->stage);
	if (plan.disk)
		lines_add(&sheet->lines, TONE_PLAIN, "disk %s %s", plan.disk->path,
		          str_or(plan.disk->serial, ""));
	if (plan.mac)
		lines_add(&sheet->lines, TONE_PLAIN, "MAC %s", plan.mac);
	if (host->talos->maintenance)
		lines_add(&sheet->lines, TONE_PLAIN, "now at %s", talos_maintenance_address(sheet->machine));
	return true;
}

void
talos_glance_at_services(struct sheet *sheet)
{
	const struct host *host = talos_host(sheet->context, sheet->machine);
	size_t well = 0;

	if (!host || machine_power(sheet->context, sheet->machine) == ANSWER_NO)
		return;
	sheet->summary =
		phrase(sheet, "%s  %s", host->talos->stage, machine_status(sheet->context, sheet->machine));
	EACH (service, &host->talos->services) {
		const char *trouble = talos_service_trouble(sheet->context->pool, service);

		well += !trouble;
		if (trouble)
			lines_add(&sheet->lines, TONE_WARN, "%s", trouble);
	}
	if (host->talos->services.len)
		lines_add(&sheet->lines, TONE_PLAIN, "%zu/%zu services well", well,
		          host->talos->services.len);
}

void
talos_write_machine(struct sheet *sheet)
{
	const struct host *host = read_host(sheet, "Machine");

	if (!host)
		return;

	const struct talos_host *talos = host->talos;

	sheet_field(sheet, "hostname", host->hostname);
	sheet_field(sheet, "Talos", str_or(talos->version, "not told"));
	sheet_field(sheet, "schematic", str_or(talos->schematic, "none"));
	sheet_field(sheet, "extensions", sheet_list(sheet, &talos->extensions));
	sheet_field(sheet, "clock", host->time_synced == ANSWER_YES ? "synchronised" : "not synchronised");
	EACH (prefix, &talos->prefixes)
		sheet_field(sheet, "address", phrase(sheet, "%s  %s", prefix->key, prefix->value));
	sheet_field(sheet, "gateway", str_or(host->gateway, "none"));
	sheet_field(sheet, "MACs", sheet_list(sheet, &host->macs));
	EACH (disk, &talos->disks)
		sheet_field(sheet, str_eq(disk->path, talos->system_disk) ? "system disk" : "disk",
		            talos_disk_text(sheet->context->pool, disk));
	sheet_field(sheet, "UUID", host->uuid);
}

void
talos_write_services(struct sheet *sheet)
{
	const struct host *host = read_host(sheet, "Services");

	if (!host)
		return;
	sheet_field(sheet, "stage", host->talos->stage);
	sheet_field(sheet, "not ready", host->talos->unmet);
	EACH (service, &host->talos->services)
		sheet_field(sheet, service->id,
		            phrase(sheet, "%s  %s", service->state, str_or(service->event, "")));
}
