#include "base/units.h"
#include "platform/talos/talos.h"

enum {
	READ_MS = SECONDS(5),
	RESOURCES_MOST = 50000, /* resources of one type */
};

static bool
on_message(void *arg, const uint8_t *bytes, size_t len)
{
	struct response *response = arg;
	struct pool *pool = &response->batch->pool;

	if (response->query->method)
		return !response->reply &&
		       (response->reply = grpc_unpack(pool, response->query->reply, bytes, len));

	const Talos__Listed *listed = grpc_unpack(pool, &talos__listed__descriptor, bytes, len);
	const Talos__Resource *resource = listed ? listed->resource : NULL;
	const char *text = resource && resource->meta && resource->spec ? resource->spec->yaml : NULL;
	const struct yaml *spec =
		text ? yaml_parse(pool, "", text, strlen(text), YAML_LENIENT, &(struct err){ 0 }) : NULL;

	if (!spec || response->resources.len == RESOURCES_MOST)
		return false;

	struct yaml *added = list_add(pool, &response->resources);

	*added = *spec;
	added->key = resource->meta->id;
	return true;
}

static void ask(struct response *response);

static void
release(struct batch *batch)
{
	if (--batch->pending)
		return;
	batch->done(batch);
	pool_fini(&batch->pool);
	free(batch);
}

static void
on_reply(void *arg, const struct grpc_reply *reply)
{
	struct response *response = arg;
	struct batch *batch = response->batch;

	response->error = pool_str(&batch->pool, reply->status == GRPC_DEADLINE_EXCEEDED ? "no answer in time"
	                                                                                 : reply->error);
	if (!response->error && response->query->method && !response->reply)
		response->error = "an empty reply";
	if (response->error)
		response->reply = NULL;
	if (response->error && !response->query->optional)
		batch->error = str_or(batch->error, response->error);
	/* The same machine must answer the other queries. */
	if (response == batch->responses && reply->public_key)
		batch->route.fingerprint = batch->fingerprint = pool_str(&batch->pool, reply->public_key);
	for (size_t i = 1; response == batch->responses && !response->error && i < batch->count; i++)
		ask(&batch->responses[i]);
	release(batch);
}

static void
ask(struct response *response)
{
	const struct query *query = response->query;
	Talos__ResourceQuery list = TALOS__RESOURCE_QUERY__INIT;

	list.space = (char *)query->space;
	list.type = (char *)query->type;

	struct talos_call call = {
		.route = response->batch->route,
		.method = str_or(query->method, "cosi.resource.State/List"),
		.request = query->method ? query->request : &list.base,
		.timeout_ms = READ_MS,
		.alone = response->batch->route.maintenance && response == response->batch->responses,
		.message = on_message,
		.done = on_reply,
		.arg = response,
	};

	struct batch *batch = response->batch;

	batch->pending++;
	talos_call(batch->poller ? batch->poller->platform : batch->op->platform, &call);
}

void
batch_start(struct batch given)
{
	struct batch *batch = xcalloc(1, sizeof(*batch));

	*batch = given;
	batch->responses = pool_alloc(&batch->pool, batch->count * sizeof(*batch->responses));
	for (size_t i = 0; i < batch->count; i++)
		batch->responses[i] = (struct response){ batch, &batch->queries[i] };
	ask(batch->responses);
}
