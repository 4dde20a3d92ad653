/* Power through vCenter. Every change begins by finding the VM anew and checking that it is the pinned one.
 */
#include "base/units.h"
#include "platform/poller.h"
#include "platform/power/vsphere/endpoint.h"
#include "platform/power/vsphere/session.h"

enum {
	TASK_MS = MINUTES(3),
	TASK_EVERY_MS = 250,
};

struct vsphere {
	struct pollers pollers;
	struct session *session;
};

/* One look at a VM, from its path to its properties. */
struct look {
	struct pool pool;
	struct session *session;
	const struct target *target;
	const char *path, *id;
	struct power *power; /* the callback takes it; NULL on failure, which the next three describe */
	enum feed_state state;
	enum outcome outcome;
	struct err err;
	void (*done)(void *arg, struct look *look);
	void *arg;
};

/* A power change under way. */
struct change {
	const char *task;
	uint64_t deadline_ms;
};

static void
look_end(struct look *look)
{
	look->done(look->arg, look);
	pool_fini(&look->pool);
	free(look);
}

static bool
look_failed(struct look *look, const struct session_result *result)
{
	if (!result->error)
		return false;
	look->outcome = result->outcome == OUTCOME_FAILED ? OUTCOME_FAILED : OUTCOME_NOT_NOW;
	err_format(&look->err, "%s", result->error);
	look_end(look);
	return true;
}

static void
read_properties(struct session *session, const char *type, const char *id, const char *const *paths,
                void (*done)(void *arg, const struct session_result *result), void *arg)
{
	struct buf query = { 0 };

	soap_property_query(&query, type, id, paths);
	session_call(session, &(struct session_request){ .method = "RetrievePropertiesEx",
	                                                 .type = "PropertyCollector",
	                                                 .arguments = query.at,
	                                                 .done = done,
	                                                 .arg = arg });
	buf_fini(&query);
}

static void
on_properties(void *arg, const struct session_result *result)
{
	struct look *look = arg;

	if (look_failed(look, result))
		return;

	struct power *power = vm_parse(result->reply.value);
	const char *pin = look->target->uuid;

	if (!power->uuid || !power->state) {
		err_format(&look->err, "vCenter has no configuration for %s: it is %s", look->path,
		           str_or(power->state, "unreadable"));
	} else if (pin && !str_eq_nocase(pin, power->uuid)) {
		look->state = FEED_IMPOSTOR;
		err_format(&look->err, "%s is now another VM: its UUID is %s, not %s", look->path,
		           power->uuid, pin);
	} else {
		look->power = power;
	}
	if (!look->power)
		fact_free(power);
	look_end(look);
}

static void
on_found(void *arg, const struct session_result *result)
{
	struct look *look = arg;
	const struct xml *found = result->reply.value;

	if (look_failed(look, result))
		return;
	if (!found) {
		err_format(&look->err, "vCenter has no VM at %s", look->path);
	} else if (!str_eq(found->type, "VirtualMachine")) {
		err_format(&look->err, "%s is a %s, not a VM", look->path, str_or(found->type, "thing"));
	} else {
		look->id = pool_str(&look->pool, found->text);
		read_properties(look->session, found->type, look->id, vm_properties, on_properties, look);
		return;
	}
	look_end(look);
}

static void
look_at(struct vsphere *vsphere, const struct target *target, void (*done)(void *arg, struct look *look),
        void *arg)
{
	struct look *look = xcalloc(1, sizeof(*look));
	struct buf arguments = { 0 };

	*look = (struct look){
		.session = vsphere->session,
		.target = target,
		.state = FEED_FAILED,
		.outcome = OUTCOME_FAILED,
		.done = done,
		.arg = arg,
	};
	look->path = endpoint_vm_path(&look->pool, target->spec->vm, &look->err);
	if (!look->path) {
		look_end(look);
		return;
	}
	soap_element(&arguments, "inventoryPath", NULL, look->path);
	session_call(look->session, &(struct session_request){ .method = "FindByInventoryPath",
	                                                       .type = "SearchIndex",
	                                                       .arguments = arguments.at,
	                                                       .done = on_found,
	                                                       .arg = look });
	buf_fini(&arguments);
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

static enum answer
aim_of(const struct job *job)
{
	return job->effect.kind == EFFECT_POWER_ON ? ANSWER_YES : ANSWER_NO;
}

static void
on_second_look(void *arg, struct look *look)
{
	struct job *job = arg;

	if (!look->power)
		job_end(job, look->outcome, "%s", look->err.text);
	else if (look->power->on == aim_of(job))
		job_end(job, OUTCOME_DONE, "it was %s already", look->power->state);
	else
		job_end(job, OUTCOME_FAILED, "vCenter refuses this while %s is %s", look->path,
		        look->power->state);
	fact_free(look->power);
}

static void
end_with_fault(struct job *job, const char *fault, const char *message)
{
	/* Someone may have been quicker, or the VM may be suspended. */
	if (str_eq(fault, "InvalidPowerState"))
		look_at(job->platform, &job->effect.target, on_second_look, job);
	else if (str_eq(fault, "ToolsUnavailable"))
		job_end(job, OUTCOME_FAILED,
		        "the guest cannot be asked to shut down: VMware Tools is not running");
	else if (str_eq(fault, "HostCommunication") || str_eq(fault, "Timedout"))
		job_end(job, OUTCOME_UNKNOWN, "%s", message);
	else
		job_end(job, str_eq(fault, "TaskInProgress") ? OUTCOME_NOT_NOW : OUTCOME_FAILED, "%s",
		        message);
}

static void poll_task(struct job *job);

static void
on_task(void *arg, const struct session_result *result)
{
	struct job *job = arg;
	const struct change *change = job->state;
	const struct xml *info = result->error ? NULL : soap_property(result->reply.value, "info");
	const struct xml *fault = xml_find(info, "error/fault");
	const char *state = xml_text(info, "state"),
		   *name = str_or(fault ? fault->xsi_type : NULL, "the task failed");

	if (str_eq(state, "success"))
		job_end(job, OUTCOME_DONE, "%s", "");
	else if (str_eq(state, "error"))
		end_with_fault(job, name, str_or(xml_text(info, "error/localizedMessage"), name));
	else if (result->reply.fault ||
	         uv_now(((struct pollers *)job->platform)->env->loop) >= change->deadline_ms)
		job_end(job, OUTCOME_UNKNOWN, "%s has not been seen to end: %s", change->task,
		        str_or(result->error, str_or(state, "it has no state")));
	else
		job_pause(job, result->error ? SECONDS(1) : TASK_EVERY_MS, poll_task);
}

static void
poll_task(struct job *job)
{
	const struct change *change = job->state;

	read_properties(((struct vsphere *)job->platform)->session, "Task", change->task,
	                (const char *[]){ "info", NULL }, on_task, job);
}

static void
on_sent(void *arg, const struct session_result *result)
{
	struct job *job = arg;
	struct change *change = job->state;

	if (result->reply.fault) {
		end_with_fault(job, result->reply.fault, result->error);
	} else if (result->error) {
		job_end(job, result->outcome, "%s", result->error);
	} else if (job->effect.kind == EFFECT_SHUTDOWN) {
		job_end(job, OUTCOME_DONE, "%s", "");
	} else if (!result->reply.value) {
		job_end(job, OUTCOME_UNKNOWN, "vCenter named no task");
	} else {
		change->task = pool_str(&job->pool, result->reply.value->text);
		poll_task(job);
	}
}

static const char *const methods[EFFECT_COUNT] = {
	[EFFECT_POWER_ON] = "PowerOnVM_Task",
	[EFFECT_SHUTDOWN] = "ShutdownGuest",
	[EFFECT_POWER_OFF] = "PowerOffVM_Task",
};

static void
on_first_look(void *arg, struct look *look)
{
	struct job *job = arg;

	if (!look->power || look->power->on == aim_of(job)) {
		on_second_look(job, look);
		return;
	}
	fact_free(look->power);
	session_call(look->session, &(struct session_request){ .method = methods[job->effect.kind],
	                                                       .type = "VirtualMachine",
	                                                       .id = look->id,
	                                                       .changes = true,
	                                                       .done = on_sent,
	                                                       .arg = job });
}

static void
run_change(struct job *job)
{
	struct vsphere *vsphere = job->platform;
	struct change *change = pool_alloc(&job->pool, sizeof(*change));

	change->deadline_ms = uv_now(vsphere->pollers.env->loop) + (uint64_t)job_timeout_ms(job, TASK_MS);
	job->state = change;
	look_at(vsphere, &job->effect.target, on_first_look, job);
}

static bool
is_vm(const struct target *target)
{
	return target->spec && target->spec->power == POWER_VSPHERE;
}

static bool
vsphere_send(void *self, const struct effect *effect)
{
	if (!methods[effect->kind] || !is_vm(&effect->target))
		return false;
	job_start(self, effect, run_change);
	return true;
}

static struct source_reader *
vsphere_subscribe(void *self, const struct subscription *subscription, struct feed *feed)
{
	static const struct poller_kind kind = { .read = read_power };

	return subscription->source == SOURCE_POWER && is_vm(&subscription->target)
	               ? poller_start(self, &kind, subscription, feed)
	               : NULL;
}

static void
vsphere_free(void *self)
{
	struct vsphere *vsphere = self;

	session_close(vsphere->session);
	free(vsphere);
}

static void *
vsphere_open(const struct platform_env *env)
{
	struct vsphere *vsphere = xcalloc(1, sizeof(*vsphere));

	vsphere->pollers = (struct pollers){ .env = env, .free = vsphere_free };
	vsphere->session = session_new(env);
	return vsphere;
}

static void
vsphere_close(void *self)
{
	struct vsphere *vsphere = self;

	pollers_close(&vsphere->pollers);
	session_cancel(vsphere->session);
}

const struct platform platform_vsphere = {
	.open = vsphere_open,
	.subscribe = vsphere_subscribe,
	.send = vsphere_send,
	.close = vsphere_close,
};
