/* Talos machines and their etcd members, through the Talos API. */
#include "platform/talos/talos.h"

#include "base/units.h"
#include "core/facts/identifiers.h"
#include "core/spec/distro.h"
#include "net/child.h"

enum {
	CHANGE_MS = SECONDS(30),
	MODE_AUTO = 1, /* zero would be REBOOT */
	MODE_NO_REBOOT = 2,
};

static enum outcome
outcome_of(const struct operation *op, const struct grpc_reply *reply)
{
	switch (reply->status) {
	case GRPC_OK:
		return OUTCOME_DONE;
	case GRPC_NO_STATUS:
		return reply->sent ? OUTCOME_UNKNOWN : OUTCOME_NOT_NOW;
	case GRPC_CANCELLED:
	case GRPC_DEADLINE_EXCEEDED:
	case GRPC_UNAVAILABLE: /* the endpoint lost the node, before or after passing the call on */
		return OUTCOME_UNKNOWN;
	default:
		break;
	}
	if (op->effect.kind != EFFECT_REMOVE_MEMBER && op->effect.kind != EFFECT_MOVE_LEADER)
		return OUTCOME_FAILED;
	if (reply->status == GRPC_NOT_FOUND && op->effect.kind == EFFECT_REMOVE_MEMBER)
		return OUTCOME_DONE;
	/* etcd wants its members connected for five seconds before it changes them. */
	if (strstr(reply->error, "unhealthy cluster"))
		return OUTCOME_NOT_NOW;
	return strstr(reply->error, "timed out") || strstr(reply->error, "deadline") ? OUTCOME_UNKNOWN
	                                                                             : OUTCOME_FAILED;
}

static void
on_changed(void *arg, const struct grpc_reply *reply)
{
	struct operation *op = arg;

	operation_end(op, outcome_of(op, reply), "%s", talos_scrub(&op->pool, str_or(reply->error, "")));
}

static void
change(struct operation *op, const char *method, const ProtobufCMessage *request)
{
	const struct target *target = &op->effect.target;
	const char *maintenance = pairs_get(&op->effect.values, "maintenance");
	struct talos_call call = {
		.route = { str_or(maintenance, target->address), maintenance,
		           pairs_get(&op->effect.values, "fingerprint") },
		.method = method,
		.request = request,
		.timeout_ms = op->effect.kind == EFFECT_PULL_IMAGE ? operation_timeout_ms(op, CHANGE_MS)
		                                                   : CHANGE_MS,
		.once = true,
		.done = on_changed,
		.arg = op,
	};

	talos_call(op->platform, &call);
}

struct applying {
	struct config_text config;
	struct operation *op;
};

static void
on_config_loaded(struct config_text *config)
{
	struct operation *op = ((struct applying *)config)->op;
	Talos__Apply request = TALOS__APPLY__INIT;

	request.data = (ProtobufCBinaryData){ config->text.len, (uint8_t *)config->text.at };
	request.mode = op->env->window->talos.no_reboot ? MODE_NO_REBOOT : MODE_AUTO;
	if (*config->err.text)
		operation_end(op, OUTCOME_FAILED, "%s", config->err.text);
	else if (!str_eq(config->digest, op->effect.uid))
		operation_end(op, OUTCOME_FAILED, "the config of %s has changed since it was checked",
		              op->effect.target.name);
	else
		change(op, MACHINE "ApplyConfiguration", &request.base);
}

static void
apply(struct operation *op)
{
	struct applying *applying = pool_alloc(&op->pool, sizeof(*applying));

	*applying = (struct applying){ { &op->pool, &op->effect.target, .done = on_config_loaded }, op };
	talos_load_config(op->platform, &applying->config);
}

/* What the request leaves out means: wipe the disks that hold system volumes, then power off. */
static void
send_reset(struct operation *op)
{
	Talos__Reset request = TALOS__RESET__INIT;

	request.graceful = pairs_get(&op->effect.values, "graceful") != NULL;
	change(op, MACHINE "Reset", &request.base);
}

static const char *
pinned_uuid(struct operation *op)
{
	const char *pin = op->effect.target.host_key;

	return pin ? talos_host_key_read(&op->pool, pin).uuid : NULL;
}

static void
on_identified(struct batch *batch)
{
	struct operation *op = batch->op;
	const char *uuid = batch->error ? NULL : yaml_get_text(batch->responses->resources.at, "uuid");

	if (batch->error)
		operation_end(op, OUTCOME_NOT_NOW, "%s", talos_scrub(&op->pool, batch->error));
	else if (!str_eq(uuid, pinned_uuid(op)))
		operation_end(op, OUTCOME_FAILED, "another machine answers at %s, so nothing was wiped",
		              op->effect.target.address);
	else
		send_reset(op);
}

/* The two machines of a takeover share an address and credentials, and someone may just have swapped them. */
static void
reset(struct operation *op)
{
	if (pinned_uuid(op))
		talos_read_system(op, on_identified);
	else
		send_reset(op);
}

static void
restart_kubelet(struct operation *op)
{
	Talos__Restart request = TALOS__RESTART__INIT;

	request.service = (char *)"kubelet";
	change(op, MACHINE "ServiceRestart", &request.base);
}

static void
reboot(struct operation *op)
{
	change(op, MACHINE "Reboot", NULL);
}

/* Talos picks the next leader itself. */
static void
forfeit(struct operation *op)
{
	change(op, MACHINE "EtcdForfeitLeadership", NULL);
}

static void
remove_member(struct operation *op)
{
	Talos__Removal request = TALOS__REMOVAL__INIT;

	request.id = strtoull(op->effect.uid, NULL, 16);
	change(op, MACHINE "EtcdRemoveMemberByID", &request.base);
}

static void
pull_image(struct operation *op)
{
	Talos__ImageQuery request = TALOS__IMAGE_QUERY__INIT;

	request.space = TALOS_CRI_NAMESPACE;
	request.name = (char *)op->effect.object;
	change(op, MACHINE "ImagePull", &request.base);
}

static bool
is_in_use(const struct talos *talos)
{
	const struct distro *distro = window_distro(talos->pollers.env->window);

	return distro && distro->access == ACCESS_TALOS;
}

static bool
talos_send(void *self, const struct effect *effect)
{
	static void (*const runs[EFFECT_COUNT])(struct operation *) = {
		[EFFECT_APPLY] = apply,
		[EFFECT_RESET] = reset,
		[EFFECT_RESTART] = restart_kubelet,
		[EFFECT_REBOOT] = reboot,
		[EFFECT_MOVE_LEADER] = forfeit,
		[EFFECT_REMOVE_MEMBER] = remove_member,
		[EFFECT_SNAPSHOT] = talos_take_snapshot,
		[EFFECT_PULL_IMAGE] = pull_image,
		[EFFECT_WRITE_BLOCK] = talos_edit_talconfig,
		[EFFECT_RESTORE_BLOCK] = talos_edit_talconfig,
		[EFFECT_REMOVE_BLOCK] = talos_edit_talconfig,
		[EFFECT_RENDER] = talos_render,
	};

	if (!is_in_use(self) || !runs[effect->kind] || (effect->kind == EFFECT_REBOOT && effect->line))
		return false;
	operation_start(self, effect, runs[effect->kind]);
	return true;
}

static struct source_reader *
talos_subscribe(void *self, const struct subscription *subscription, struct feed *feed)
{
	static const struct poller_kind kinds[SOURCE_COUNT] = {
		[SOURCE_HOST] = { .read = talos_read_host },
		[SOURCE_ETCD] = { .read = talos_read_etcd },
		[SOURCE_IMAGES] = { .read = talos_read_images },
		[SOURCE_TALCONFIG] = { .read = talos_read_talconfig },
		[SOURCE_MACHINE_CONFIG] = { talos_read_machine_config, talos_abort_machine_config },
	};

	return is_in_use(self) && kinds[subscription->source].read
	               ? poller_start(self, &kinds[subscription->source], subscription, feed)
	               : NULL;
}

static void
talos_fini(void *self)
{
	struct talos *talos = self;

	talosconfig_fini(&talos->config);
	talos_forget_configs(talos);
	pool_fini(&talos->pool);
}

static void *
talos_open(const struct platform_env *env)
{
	return pollers_new(env, sizeof(struct talos), talos_fini);
}

static void
talos_close(void *self)
{
	struct talos *talos = self;

	pollers_close(&talos->pollers);
	talos_disconnect(talos);
}

const struct platform platform_talos = {
	.open = talos_open,
	.subscribe = talos_subscribe,
	.send = talos_send,
	.close = talos_close,
};
