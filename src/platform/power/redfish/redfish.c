/* This provider switches machines through the Redfish service of their BMCs. */
#include "platform/json.h"
#include "platform/power/provider.h"
#include "platform/power/redfish/client.h"
#include "platform/power/redfish/schema.h"

enum {
	MOST_PAGES = 64
};

/* A board is what is known about one of the window's machines. */
struct board {
	const struct bmc *bmc;
	struct client *client; /* The systems of one BMC share a client, because a BMC has few sessions. */
	bool owns_client;
	char *path; /* The path of the system is NULL until it is found. */
};

struct redfish {
	const struct platform_env *env;
	VEC(struct board *) boards;
};

/* This is the state of a request. */
struct system {
	struct board *board;
	unsigned pages;
	const json_t *document; /* The document is borrowed while the read ends. */
	const char *reset_path, *reset_type;
	const char *refusal; /* The BMC refused the reset in these words. */
	enum outcome refusal_outcome;
};

static bool
same_login(const struct bmc *a, const struct bmc *b)
{
	return str_eq(a->url, b->url) && str_eq(a->username, b->username) &&
	       str_eq(a->password, b->password) &&
	       str_eq(str_or(a->fingerprint, ""), str_or(b->fingerprint, "")) &&
	       (a->ca_file == b->ca_file || str_eq(a->ca_file, b->ca_file)) && a->insecure == b->insecure;
}

static struct board *
board_of(struct redfish *redfish, const struct target *target)
{
	const struct bmc *bmc = &target->spec->bmc;
	struct client *shared = NULL;

	EACH (board, &redfish->boards) {
		if ((*board)->bmc == bmc)
			return *board;
		if (same_login((*board)->bmc, bmc))
			shared = (*board)->client;
	}

	struct board *board = xcalloc(1, sizeof(*board));

	board->bmc = bmc;
	board->owns_client = !shared;
	board->client = shared ? shared : client_new(redfish->env, bmc);
	*vec_add(&redfish->boards) = board;
	return board;
}

static void
on_system(void *arg, const struct client_result *result)
{
	struct power_request *request = arg;
	struct system *system = request->state;
	const char *pin = request->target->uuid;

	if (result->status == 404) {
		free(system->board->path);
		system->board->path = NULL;
	}
	if (power_call_failed(request, result->error, result->outcome))
		return;

	const struct power *power = request->power = schema_power(result->body);
	enum answer pinned = pin ? schema_has_pin(result->body, pin) : ANSWER_YES;

	system->document = result->body;
	if (!power->state)
		power_read_fail(request, POWER_READ_FAILED, "the BMC reports no PowerState");
	else if (pinned == ANSWER_UNKNOWN)
		power_read_fail(request, POWER_READ_NOT_NOW, "the BMC does not show that this is still %s",
		                pin);
	else if (pinned == ANSWER_NO)
		power_read_fail(request, POWER_READ_IMPOSTOR, "the BMC now has another machine: %s, not %s",
		                power->uuid, pin);
	else
		power_read_done(request);
}

static void
on_systems(void *arg, const struct client_result *result)
{
	struct power_request *request = arg;
	struct system *system = request->state;
	struct board *board = system->board;
	struct err err;

	if (power_call_failed(request, result->error, result->outcome))
		return;

	const char *path = schema_choose_system(result->body, board->bmc->system, &err);
	const char *next = schema_path(json_text_at(result->body, "Members@odata.nextLink"));

	if (path) {
		free(board->path);
		board->path = xstrdup(path);
		client_call(board->client, path, NULL, on_system, request);
	} else if (next && board->bmc->system && ++system->pages < MOST_PAGES) {
		client_call(board->client, next, NULL, on_systems, request);
	} else {
		power_read_fail(request, POWER_READ_FAILED, "%s", err.text);
	}
}

static void
on_root(void *arg, const struct client_result *result)
{
	struct power_request *request = arg;
	const struct board *board = ((struct system *)request->state)->board;
	const char *systems = schema_link(json_object_get(result->body, "Systems"));

	if (power_call_failed(request, result->error, result->outcome))
		return;
	if (systems)
		client_call(board->client, systems, NULL, on_systems, request);
	else
		power_read_fail(request, POWER_READ_FAILED, "%s has no Redfish systems: is bmc.url right?",
		                board->bmc->url);
}

static void
redfish_read(struct power_request *request)
{
	struct system *system = request->state;
	struct board *board = system->board = board_of(request->self, request->target);

	system->pages = 0;
	client_call(board->client, str_or(board->path, REDFISH_ROOT), NULL, board->path ? on_system : on_root,
	            request);
}

static void
on_refused(struct power_request *request, const struct power *power)
{
	const struct system *system = request->state;

	operation_end(request->op, system->refusal_outcome, "%s: %s", system->reset_type, system->refusal);
}

static void
on_reset(void *arg, const struct client_result *result)
{
	struct power_request *request = arg;
	struct system *system = request->state;

	if (!result->error || !result->status) {
		operation_end(request->op, result->outcome, "%s", str_or(result->error, ""));
		return;
	}
	/* The power button toggles, so it is never pressed twice. */
	bool last_try = result->outcome == OUTCOME_NOT_NOW && str_eq(system->reset_type, REDFISH_BUTTON);

	system->refusal_outcome = last_try ? OUTCOME_FAILED : result->outcome;
	system->refusal = pool_str(request->pool, result->error);
	/* Makers use the same errors for "busy" and for "it is so already". */
	power_check(request, on_refused);
}

static void
reset(struct power_request *request, const json_t *action, const json_t *info)
{
	struct system *system = request->state;
	enum effect_kind kind = request->op->effect.kind;

	system->reset_type = schema_reset_type(kind, action, info);
	if (system->reset_type && system->reset_path)
		client_call(system->board->client, system->reset_path,
		            pool_printf(request->pool, "{\"ResetType\":\"%s\"}", system->reset_type),
		            on_reset, request);
	else
		operation_end(request->op, OUTCOME_FAILED, "the BMC offers no reset for %s",
		              effect_names[kind]);
}

/* Without the list, the usual type is worth a try. */
static void
on_action_info(void *request, const struct client_result *result)
{
	reset(request, NULL, result->error ? NULL : result->body);
}

static void
redfish_change(struct power_request *request, const struct power *power)
{
	struct system *system = request->state;
	const json_t *action = schema_reset_action(system->document);
	const char *info = schema_path(json_text_at(action, "@Redfish.ActionInfo"));

	system->reset_path = pool_str(request->pool, schema_path(json_text_at(action, "target")));
	if (power->on == ANSWER_UNKNOWN && request->op->effect.kind != EFFECT_POWER_OFF)
		operation_end(request->op, OUTCOME_NOT_NOW, "it is %s", power->state);
	else if (info && !json_object_get(action, "ResetType@Redfish.AllowableValues"))
		client_call(system->board->client, info, NULL, on_action_info, request);
	else
		reset(request, action, NULL);
}

static void *
redfish_open(const struct platform_env *env)
{
	struct redfish *redfish = xcalloc(1, sizeof(*redfish));

	redfish->env = env;
	return redfish;
}

static void
redfish_cancel(void *self)
{
	EACH (board, &((struct redfish *)self)->boards) {
		if ((*board)->owns_client)
			client_cancel((*board)->client);
	}
}

static void
redfish_close(void *self)
{
	struct redfish *redfish = self;

	EACH (board, &redfish->boards) {
		if ((*board)->owns_client)
			client_close((*board)->client);
		free((*board)->path);
		free(*board);
	}
	vec_fini(&redfish->boards);
	free(redfish);
}

const struct power_provider power_redfish = {
	.state_size = sizeof(struct system),
	.open = redfish_open,
	.cancel = redfish_cancel,
	.close = redfish_close,
	.read = redfish_read,
	.change = redfish_change,
	/* A shutdown that is under way may hang, so it is no reason to withhold a power cut. */
	.under_way = { [EFFECT_POWER_ON] = "PoweringOn", [EFFECT_SHUTDOWN] = "PoweringOff" },
};
