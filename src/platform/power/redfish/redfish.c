/* Power through a BMC. Every change begins by reading the system anew and checking that it is the pinned one.
 */
#include "platform/poller.h"
#include "platform/power/redfish/client.h"
#include "platform/power/redfish/schema.h"

enum {
	MOST_PAGES = 64
};

/* What is known about one of the window's machines. */
struct board {
	const struct bmc *bmc;
	struct client *client; /* shared by the systems of one BMC, which has few sessions to give */
	bool owns_client;
	char *path; /* of its system; NULL until found */
};

struct redfish {
	struct pollers pollers;
	VEC(struct board *) boards;
};

/* One look at a system, from the service root if need be. */
struct look {
	struct board *board;
	const char *pin;
	unsigned pages;
	json_t *system;      /* borrowed */
	struct power *power; /* the callback takes it; NULL on failure, which the next three describe */
	enum feed_state state;
	enum outcome outcome;
	struct err err;
	void (*done)(void *arg, struct look *look);
	void *arg;
};

/* A power change under way. */
struct change {
	struct board *board;
	const char *target, *type;
	enum outcome outcome; /* of a refused reset, unless the machine is found in the state asked for */
	const char *refusal;
};

static bool
same_login(const struct bmc *a, const struct bmc *b)
{
	return str_eq(a->url, b->url) && str_eq(a->username, b->username) &&
	       str_eq(a->password, b->password) &&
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
	board->client = shared ? shared : client_new(redfish->pollers.env, bmc);
	*vec_add(&redfish->boards) = board;
	return board;
}

static void
look_end(struct look *look)
{
	look->done(look->arg, look);
	free(look);
}

static bool
look_failed(struct look *look, const struct client_result *result)
{
	if (!result->error)
		return false;
	look->outcome = result->outcome == OUTCOME_FAILED ? OUTCOME_FAILED : OUTCOME_NOT_NOW;
	err_format(&look->err, "%s", result->error);
	look_end(look);
	return true;
}

static void
on_system(void *arg, const struct client_result *result)
{
	struct look *look = arg;

	if (result->status == 404) {
		free(look->board->path);
		look->board->path = NULL;
	}
	if (look_failed(look, result))
		return;

	struct power *power = schema_power(result->body);
	enum answer pinned = look->pin ? schema_has_pin(result->body, look->pin) : ANSWER_YES;

	if (!power->state) {
		err_format(&look->err, "the BMC reports no PowerState");
	} else if (pinned == ANSWER_UNKNOWN) {
		look->outcome = OUTCOME_NOT_NOW;
		err_format(&look->err, "the BMC does not show that this is still %s", look->pin);
	} else if (pinned == ANSWER_NO) {
		look->state = FEED_IMPOSTOR;
		err_format(&look->err, "the BMC now has another machine: %s, not %s", power->uuid, look->pin);
	} else {
		look->system = result->body;
		look->power = power;
	}
	if (!look->power)
		fact_free(power);
	look_end(look);
}

static void
on_systems(void *arg, const struct client_result *result)
{
	struct look *look = arg;
	struct board *board = look->board;

	if (look_failed(look, result))
		return;

	const char *path = schema_choose_system(result->body, board->bmc->system, &look->err);
	const char *next =
		schema_path(json_string_value(json_object_get(result->body, "Members@odata.nextLink")));

	if (path) {
		free(board->path);
		board->path = xstrdup(path);
		client_call(board->client, path, NULL, on_system, look);
	} else if (next && board->bmc->system && ++look->pages < MOST_PAGES) {
		client_call(board->client, next, NULL, on_systems, look);
	} else {
		look_end(look);
	}
}

static void
on_root(void *arg, const struct client_result *result)
{
	struct look *look = arg;
	const char *systems = schema_link(json_object_get(result->body, "Systems"));

	if (look_failed(look, result))
		return;
	if (systems) {
		client_call(look->board->client, systems, NULL, on_systems, look);
		return;
	}
	err_format(&look->err, "%s has no Redfish systems: is bmc.url right?", look->board->bmc->url);
	look_end(look);
}

static void
look_at(struct redfish *redfish, const struct target *target, void (*done)(void *arg, struct look *look),
        void *arg)
{
	struct look *look = xcalloc(1, sizeof(*look));
	struct board *board = board_of(redfish, target);

	*look = (struct look){
		.board = board,
		.pin = target->uuid,
		.state = FEED_FAILED,
		.outcome = OUTCOME_FAILED,
		.done = done,
		.arg = arg,
	};
	client_call(board->client, str_or(board->path, REDFISH_ROOT), NULL, board->path ? on_system : on_root,
	            look);
}

static void
on_read(void *poller, struct look *look)
{
	if (look->power)
		poller_put_take(poller, look->power);
	else
		poller_fail(poller, look->state, "%s", look->err.text);
}

static void
read_power(struct poller *poller)
{
	look_at(poller->platform, &poller->subscription.target, on_read, poller);
}

/* A shutdown that is under way may hang, so it is no reason to withhold a power cut. */
static bool
is_reached(const struct job *job, const struct power *power)
{
	if (job->effect.kind == EFFECT_POWER_ON)
		return power->on == ANSWER_YES || str_eq(power->state, "PoweringOn");
	return power->on == ANSWER_NO ||
	       (job->effect.kind == EFFECT_SHUTDOWN && str_eq(power->state, "PoweringOff"));
}

static void
on_second_look(void *arg, struct look *look)
{
	struct job *job = arg;
	const struct change *change = job->state;

	if (look->power && is_reached(job, look->power))
		job_end(job, OUTCOME_DONE, "it was %s already", look->power->state);
	else
		job_end(job, change->outcome, "%s: %s", change->type, change->refusal);
	fact_free(look->power);
}

static void
on_reset(void *arg, const struct client_result *result)
{
	struct job *job = arg;
	struct change *change = job->state;

	if (!result->error || !result->status) {
		job_end(job, result->outcome, "%s", str_or(result->error, ""));
		return;
	}
	/* Makers use the same errors for "busy" and for "it is so already". The button toggles: no second
	 * try. */
	bool last_try = result->outcome == OUTCOME_NOT_NOW && str_eq(change->type, REDFISH_BUTTON);

	change->outcome = last_try ? OUTCOME_FAILED : result->outcome;
	change->refusal = pool_str(&job->pool, result->error);
	look_at(job->platform, &job->effect.target, on_second_look, job);
}

static void
reset(struct job *job, const json_t *action, const json_t *info)
{
	struct change *change = job->state;

	change->type = schema_reset_type(job->effect.kind, action, info);
	if (change->type && change->target)
		client_call(change->board->client, change->target,
		            pool_printf(&job->pool, "{\"ResetType\":\"%s\"}", change->type), on_reset, job);
	else
		job_end(job, OUTCOME_FAILED, "the BMC offers no reset for %s",
		        effect_names[job->effect.kind]);
}

/* Without the list, the usual type is worth a try. */
static void
on_action_info(void *job, const struct client_result *result)
{
	reset(job, NULL, result->error ? NULL : result->body);
}

static void
on_first_look(void *arg, struct look *look)
{
	struct job *job = arg;
	struct change *change = job->state;
	const json_t *action = schema_reset_action(look->system);
	const char *info = schema_path(json_string_value(json_object_get(action, "@Redfish.ActionInfo")));

	change->board = look->board;
	change->target =
		pool_str(&job->pool, schema_path(json_string_value(json_object_get(action, "target"))));
	if (!look->power)
		job_end(job, look->outcome, "%s", look->err.text);
	else if (is_reached(job, look->power))
		job_end(job, OUTCOME_DONE, "it was %s already", look->power->state);
	else if (look->power->on == ANSWER_UNKNOWN && job->effect.kind != EFFECT_POWER_OFF)
		job_end(job, OUTCOME_NOT_NOW, "it is %s", look->power->state);
	else if (info && !json_object_get(action, "ResetType@Redfish.AllowableValues"))
		client_call(look->board->client, info, NULL, on_action_info, job);
	else
		reset(job, action, NULL);
	fact_free(look->power);
}

static void
run_change(struct job *job)
{
	job->state = pool_alloc(&job->pool, sizeof(struct change));
	look_at(job->platform, &job->effect.target, on_first_look, job);
}

static bool
has_bmc(const struct target *target)
{
	return target->spec && target->spec->power == POWER_REDFISH;
}

static bool
redfish_send(void *self, const struct effect *effect)
{
	enum effect_kind kind = effect->kind;

	if ((kind != EFFECT_POWER_ON && kind != EFFECT_SHUTDOWN && kind != EFFECT_POWER_OFF) ||
	    !has_bmc(&effect->target))
		return false;
	job_start(self, effect, run_change);
	return true;
}

static struct source_reader *
redfish_subscribe(void *self, const struct subscription *subscription, struct feed *feed)
{
	static const struct poller_kind kind = { .read = read_power };

	return subscription->source == SOURCE_POWER && has_bmc(&subscription->target)
	               ? poller_start(self, &kind, subscription, feed)
	               : NULL;
}

static void
redfish_free(void *self)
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

static void *
redfish_open(const struct platform_env *env)
{
	struct redfish *redfish = xcalloc(1, sizeof(*redfish));

	redfish->pollers = (struct pollers){ .env = env, .free = redfish_free };
	return redfish;
}

static void
redfish_close(void *self)
{
	struct redfish *redfish = self;

	pollers_close(&redfish->pollers);
	EACH (board, &redfish->boards) {
		if ((*board)->owns_client)
			client_cancel((*board)->client);
	}
}

const struct platform platform_redfish = {
	.open = redfish_open,
	.subscribe = redfish_subscribe,
	.send = redfish_send,
	.close = redfish_close,
};
