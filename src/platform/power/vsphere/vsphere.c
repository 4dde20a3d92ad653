/* This provider switches VMs through vCenter. Every read finds the VM anew by its path. */
#include "base/text.h"
#include "base/units.h"
#include "platform/power/provider.h"
#include "platform/power/vsphere/endpoint.h"
#include "platform/power/vsphere/session.h"

enum {
	TASK_MS = MINUTES(3),
	TASK_EVERY_MS = 250,
	PRIVILEGES_EVERY_MS = MINUTES(1),
};

/* A guest's shutdown needs the second too. */
static const char *const privileges[] = { "VirtualMachine.Interact.PowerOn",
	                                  "VirtualMachine.Interact.PowerOff" };

/* This is the state of a request. */
struct vm {
	const char *path, *id;
	const char *task; /* vCenter runs the change as this task. */
};

static void
read_properties(struct power_request *request, const char *type, const char *id, const char *const *paths,
                void (*done)(void *arg, const struct session_result *result))
{
	struct buf query = { 0 };

	soap_property_query(&query, type, id, paths);
	session_call(request->self, &(struct session_request){ .method = "RetrievePropertiesEx",
	                                                       .type = "PropertyCollector",
	                                                       .arguments = query.at,
	                                                       .done = done,
	                                                       .arg = request });
	buf_fini(&query);
}

/* A server that will not tell, such as a lone ESXi host, can still switch its VMs. */
static void
on_privileges(void *arg, const struct session_result *result)
{
	struct power_request *request = arg;
	struct power *power = request->power;
	const struct xml *granted = result->reply.value;

	for (size_t i = 0; i < COUNT(privileges) && granted; i++, granted = granted->next) {
		if (str_eq(granted->text, "false") || str_eq(granted->text, "0"))
			names_add(&power->fact.pool, &power->denied, privileges[i]);
	}
	power->privileges_error = text_copy(&power->fact.pool, result->error);
	if (!result->error && !power->denied.len)
		request->poller->rare_due_ms = request->began_ms + PRIVILEGES_EVERY_MS;
	power_read_done(request);
}

static void
read_privileges(struct power_request *request)
{
	const struct vm *vm = request->state;
	struct buf arguments = { 0 };

	soap_element(&arguments, "entity", "VirtualMachine", vm->id);
	soap_element(&arguments, "sessionId", NULL, session_key(request->self));
	for (size_t i = 0; i < COUNT(privileges); i++)
		soap_element(&arguments, "privId", NULL, privileges[i]);
	session_call(request->self, &(struct session_request){ .method = "HasPrivilegeOnEntity",
	                                                       .type = "AuthorizationManager",
	                                                       .arguments = arguments.at,
	                                                       .done = on_privileges,
	                                                       .arg = request });
	buf_fini(&arguments);
}

static void
on_properties(void *arg, const struct session_result *result)
{
	struct power_request *request = arg;
	const struct vm *vm = request->state;
	const char *pin = request->target->uuid;

	if (power_call_failed(request, result->error, result->outcome))
		return;

	const struct power *power = request->power = vm_parse(result->reply.value);

	if (!power->uuid || !power->state)
		power_read_fail(request, POWER_READ_FAILED, "vCenter has no configuration for %s: it is %s",
		                vm->path, str_or(power->state, "unreadable"));
	else if (pin && !str_eq_nocase(pin, power->uuid))
		power_read_fail(request, POWER_READ_IMPOSTOR, "%s is now another VM: its UUID is %s, not %s",
		                vm->path, power->uuid, pin);
	else if (request->poller && request->began_ms >= request->poller->rare_due_ms)
		read_privileges(request);
	else
		power_read_done(request);
}

static void
on_found(void *arg, const struct session_result *result)
{
	struct power_request *request = arg;
	struct vm *vm = request->state;
	const struct xml *found = result->reply.value;

	if (power_call_failed(request, result->error, result->outcome))
		return;
	if (!found) {
		power_read_fail(request, POWER_READ_FAILED, "vCenter has no VM at %s", vm->path);
	} else if (!str_eq(found->type, "VirtualMachine")) {
		power_read_fail(request, POWER_READ_FAILED, "%s is a %s, not a VM", vm->path,
		                str_or(found->type, "thing"));
	} else {
		vm->id = pool_str(request->pool, found->text);
		read_properties(request, found->type, vm->id, vm_properties, on_properties);
	}
}

static void
vsphere_read(struct power_request *request)
{
	struct vm *vm = request->state;
	struct buf arguments = { 0 };
	struct err err;

	vm->path = endpoint_vm_path(request->pool, request->target->spec->vm, &err);
	if (!vm->path) {
		power_read_fail(request, POWER_READ_FAILED, "%s", err.text);
		return;
	}
	soap_element(&arguments, "inventoryPath", NULL, vm->path);
	session_call(request->self, &(struct session_request){ .method = "FindByInventoryPath",
	                                                       .type = "SearchIndex",
	                                                       .arguments = arguments.at,
	                                                       .done = on_found,
	                                                       .arg = request });
	buf_fini(&arguments);
}

static void
on_wrong_state(struct power_request *request, const struct power *power)
{
	const struct vm *vm = request->state;

	if (power)
		operation_end(request->op, power->on == ANSWER_YES ? power_refusal(request) : OUTCOME_FAILED,
		              "vCenter refuses this while %s is %s", vm->path, power->state);
	else
		operation_end(request->op, request->outcome, "%s", request->err.text);
}

static void
end_with_fault(struct power_request *request, const char *fault, const char *message)
{
	struct operation *op = request->op;

	/* Someone may have been quicker, or the VM may be suspended. */
	if (str_eq(fault, "InvalidPowerState"))
		power_check(request, on_wrong_state);
	else if (str_eq(fault, "ToolsUnavailable"))
		operation_end(op, OUTCOME_FAILED,
		              "the guest cannot be asked to shut down: VMware Tools is not running");
	else if (str_eq(fault, "HostCommunication") || str_eq(fault, "Timedout"))
		operation_end(op, OUTCOME_UNKNOWN, "%s", message);
	else if (op->effect.kind == EFFECT_SHUTDOWN)
		operation_end(op, OUTCOME_NOT_NOW,
		              "%s; pitwall asks again, or you can power the VM off in vCenter", message);
	else
		operation_end(op, str_eq(fault, "TaskInProgress") ? OUTCOME_NOT_NOW : OUTCOME_FAILED, "%s",
		              message);
}

static void poll_task(struct operation *op);

static void
on_task(void *arg, const struct session_result *result)
{
	struct power_request *request = arg;
	struct operation *op = request->op;
	const struct vm *vm = request->state;
	const struct xml *info = result->error ? NULL : soap_property(result->reply.value, "info");
	const struct xml *fault = xml_find(info, "error/fault");
	const char *state = xml_text(info, "state"),
		   *name = str_or(fault ? fault->xsi_type : NULL, "the task failed");
	bool late = uv_now(op->env->loop) >= request->began_ms + (uint64_t)operation_timeout_ms(op, TASK_MS);

	if (str_eq(state, "success"))
		operation_end(op, OUTCOME_DONE, "%s", "");
	else if (str_eq(state, "error"))
		end_with_fault(request, name, str_or(xml_text(info, "error/localizedMessage"), name));
	else if (result->reply.fault || late)
		operation_end(op, OUTCOME_UNKNOWN, "%s has not been seen to end: %s", vm->task,
		              str_or(result->error, str_or(state, "it has no state")));
	else
		operation_pause(op, result->error ? SECONDS(1) : TASK_EVERY_MS, poll_task);
}

static void
poll_task(struct operation *op)
{
	struct power_request *request = op->state;
	const struct vm *vm = request->state;

	read_properties(request, "Task", vm->task, (const char *[]){ "info", NULL }, on_task);
}

static void
on_sent(void *arg, const struct session_result *result)
{
	struct power_request *request = arg;
	struct operation *op = request->op;
	struct vm *vm = request->state;

	if (result->reply.fault) {
		end_with_fault(request, result->reply.fault, result->error);
	} else if (result->error) {
		operation_end(op,
		              result->outcome == OUTCOME_FAILED ? power_refusal(request) : result->outcome,
		              "%s", result->error);
	} else if (op->effect.kind == EFFECT_SHUTDOWN) {
		operation_end(op, OUTCOME_DONE, "%s", "");
	} else if (!result->reply.value) {
		operation_end(op, OUTCOME_UNKNOWN, "vCenter named no task");
	} else {
		vm->task = pool_str(request->pool, result->reply.value->text);
		poll_task(op);
	}
}

static void
vsphere_change(struct power_request *request, const struct power *power)
{
	static const char *const methods[EFFECT_COUNT] = {
		[EFFECT_POWER_ON] = "PowerOnVM_Task",
		[EFFECT_SHUTDOWN] = "ShutdownGuest",
		[EFFECT_POWER_OFF] = "PowerOffVM_Task",
	};
	const struct vm *vm = request->state;

	session_call(request->self, &(struct session_request){ .method = methods[request->op->effect.kind],
	                                                       .type = "VirtualMachine",
	                                                       .id = vm->id,
	                                                       .changes = true,
	                                                       .done = on_sent,
	                                                       .arg = request });
}

const struct power_provider power_vsphere = {
	.state_size = sizeof(struct vm),
	.open = session_new,
	.cancel = session_cancel,
	.close = session_close,
	.read = vsphere_read,
	.change = vsphere_change,
};
