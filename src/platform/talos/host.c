/* One machine, in maintenance mode or configured. */
#include "platform/talos/host.h"

#include "core/facts/identifiers.h"

static const struct query queries[] = {
	[MACHINE_STATUS] = { .space = "runtime", .type = "MachineStatuses.runtime.talos.dev" },
	[EXTENSIONS] = { .space = "runtime", .type = "ExtensionStatuses.runtime.talos.dev" },
	[SYSTEM] = { .space = "hardware", .type = "SystemInformations.hardware.talos.dev" },
	[LINKS] = { .space = "network", .type = "LinkStatuses.net.talos.dev" },
	[ADDRESSES] = { .space = "network", .type = "AddressStatuses.net.talos.dev" },
	[ROUTES] = { .space = "network", .type = "RouteStatuses.net.talos.dev" },
	[DISKS] = { .space = "runtime", .type = "Disks.block.talos.dev" },
	[SYSTEM_DISK] = { .space = "runtime", .type = "SystemDisks.block.talos.dev" },
	[CLOCK] = { .space = "runtime", .type = "TimeStatuses.v1alpha1.talos.dev" },
	[VERSION] = { MACHINE "Version", &talos__versions__descriptor, .optional = true },
	[HOSTNAME] = { .space = "network", .type = "HostnameStatuses.net.talos.dev" },
	/* Not every release has these, and a reader may not see the operators. */
	[SECURITY] = { .space = "runtime", .type = "SecurityStates.talos.dev", .optional = true },
	[RELEASE] = { .space = "runtime", .type = "Versions.runtime.talos.dev", .optional = true },
	[VOLUMES] = { .space = "runtime", .type = "VolumeStatuses.block.talos.dev", .optional = true },
	[OPERATORS] = { .space = "network", .type = "OperatorSpecs.net.talos.dev", .optional = true },
	[INSTALL] = { .space = "runtime",
	              .type = "UnattendedInstallStatuses.runtime.talos.dev",
	              .optional = true },
	[SERVICES] = { MACHINE "ServiceList", &talos__service_lists__descriptor },
};

static void
read_status(struct host *host, struct talos_host *talos, const struct response *responses)
{
	struct pool *pool = &host->fact.pool;
	const struct yaml *machine = responses[MACHINE_STATUS].resources.at,
			  *status = yaml_get(machine, "status");
	const struct yaml *unmet = yaml_get(status, "unmetConditions");

	talos->stage = str_or(host_field(host, machine, "stage"), "unknown");
	talos->ready = yaml_get_flag(status, "ready", false);
	if (unmet && unmet->items.len)
		talos->unmet = str_or(host_field(host, unmet->items.at, "reason"),
		                      host_field(host, unmet->items.at, "name"));
	EACH (extension, &responses[EXTENSIONS].resources) {
		const struct yaml *metadata = yaml_get(extension, "metadata");
		const char *name = yaml_get_text(metadata, "name");

		if (str_eq(name, "schematic"))
			talos->schematic = host_field(host, metadata, "version");
		else if (name)
			names_add(pool, &talos->extensions, name);
	}
}

static void
read_services(struct host *host, struct talos_host *talos, const Talos__ServiceList *list)
{
	struct pool *pool = &host->fact.pool;

	for (size_t i = 0; i < list->n_services; i++) {
		const Talos__Service *service = list->services[i];
		const Talos__Health *health = service->health;
		size_t events = service->events ? service->events->n_events : 0;

		*list_add(pool, &talos->services) = (struct talos_service){
			.id = pool_str(pool, service->id),
			.state = pool_str(pool, service->state),
			.event = events ? pool_str(pool, service->events->events[events - 1]->text) : NULL,
			.healthy = !health || health->unknown ? ANSWER_UNKNOWN
			           : health->healthy          ? ANSWER_YES
			                                      : ANSWER_NO,
		};
	}
}

static enum answer
read_answer(const struct response *response, const char *key)
{
	if (!response->resources.len)
		return ANSWER_UNKNOWN;
	return yaml_get_flag(response->resources.at, key, false) ? ANSWER_YES : ANSWER_NO;
}

static void
read_machine(struct host *host, struct talos_host *talos, const struct response *responses)
{
	const Talos__Versions *versions = responses[VERSION].reply;
	const Talos__ServiceLists *services = responses[SERVICES].reply;
	struct pool *pool = &host->fact.pool;

	host->uuid = host_field(host, responses[SYSTEM].resources.at, "uuid");
	host->time_synced = read_answer(&responses[CLOCK], "synced");
	talos->secure_boot = read_answer(&responses[SECURITY], "secureBoot");
	/* Before 1.13, maintenance mode tells its version only as a resource. */
	talos->version = versions && versions->n_messages && versions->messages[0]->version
	                         ? pool_str(pool, versions->messages[0]->version->tag)
	                         : host_field(host, responses[RELEASE].resources.at, "version");
	host->os = talos->version ? pool_printf(pool, "Talos %s", talos->version) : "Talos";
	talos->install_phase = host_field(host, responses[INSTALL].resources.at, "phase");
	talos->install_error = host_field(host, responses[INSTALL].resources.at, "error");
	host_read_network(host, talos, responses);
	host_read_disks(host, talos, responses);
	if (services && services->n_messages)
		read_services(host, talos, services->messages[0]);
}

/*
 * Cheap boards share one UUID, so a MAC is pinned with it. More links may appear once drivers are installed.
 */
static bool
take_pin(struct host *host, const char *pin)
{
	struct pool *pool = &host->fact.pool;

	if (!host->macs.len)
		host->host_key = talos_host_key_write(pool, (struct talos_host_key){ host->uuid });
	EACH (mac, &host->macs) {
		const char *mark = talos_host_key_write(pool, (struct talos_host_key){ host->uuid, *mac });

		if (!host->host_key || str_eq(mark, pin))
			host->host_key = mark;
	}
	return !pin || str_eq(host->host_key, pin);
}

static void start(struct poller *poller, bool maintenance);

static void
on_answered(struct batch *batch)
{
	struct poller *poller = batch->poller;
	const struct subscription *subscription = &poller->subscription;

	if (batch->error && !batch->route.maintenance && pairs_get(&subscription->values, "maintenance")) {
		poller->reading = pool_str(&poller->pool, batch->error);
		start(poller, true);
		return;
	}
	if (batch->error) {
		bool impostor = !batch->fingerprint && strstr(batch->error, "pinned public key");

		poller_fail(poller, impostor && !poller->reading ? FEED_IMPOSTOR : FEED_FAILED, "%s: %s",
		            poller->reading ? subscription->target.address : batch->route.address,
		            str_or(poller->reading, impostor
		                                            ? "its certificate lacks the window's fingerprint"
		                                            : batch->error));
		return;
	}

	struct host *host = fact_new(struct host);
	struct talos_host *talos = pool_alloc(&host->fact.pool, sizeof(*talos));

	/* What was not asked stays empty. */
	struct response responses[QUERY_COUNT] = { 0 };

	memcpy(responses, batch->responses, batch->count * sizeof(*responses));
	host->talos = talos;
	talos->maintenance = batch->route.maintenance;
	talos->fingerprint = pool_str(&host->fact.pool, batch->fingerprint);
	read_status(host, talos, responses);
	if (batch->count > BRIEFLY)
		read_machine(host, talos, responses);
	if (subscription->target.spec && !take_pin(host, subscription->target.host_key)) {
		poller_fail(poller, FEED_IMPOSTOR, "another machine answers at %s: it is %s, not %s",
		            batch->route.address, host->host_key, subscription->target.host_key);
		fact_free(host);
		return;
	}
	poller_put_take(poller, host);
}

static void
start(struct poller *poller, bool maintenance)
{
	const struct target *target = &poller->subscription.target;
	const struct pairs *values = &poller->subscription.values;

	batch_start((struct batch){
		.poller = poller,
		.route = { maintenance ? pairs_get(values, "maintenance") : target->address, maintenance,
	                   pairs_get(values, "fingerprint") },
		.queries = queries,
		.count = !target->spec && !pairs_get(values, "peer") ? BRIEFLY
	                 : maintenance                               ? IN_MAINTENANCE
	                                                             : COUNT(queries),
		.done = on_answered,
	});
}

void
talos_read_host(struct poller *poller)
{
	start(poller, pairs_get(&poller->subscription.values, "blank"));
}

void
talos_read_system(struct operation *op, void (*done)(struct batch *batch))
{
	batch_start((struct batch){ .op = op,
	                            .route = { op->effect.target.address },
	                            .queries = &queries[SYSTEM],
	                            .count = 1,
	                            .done = done });
}
