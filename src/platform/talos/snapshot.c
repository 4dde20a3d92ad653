/* Streams an etcd snapshot here. */
#include "platform/snapshot.h"

#include "base/units.h"
#include "platform/talos/talos.h"

static bool
on_chunk(void *snapshot, const uint8_t *bytes, size_t len)
{
	Talos__Chunk *chunk = talos__chunk__unpack(NULL, len, bytes);
	bool taken = chunk && snapshot_add(snapshot, chunk->data.data, chunk->data.len);

	talos__chunk__free_unpacked(chunk, NULL);
	return taken;
}

static void
on_ended(void *snapshot, const struct grpc_reply *reply)
{
	bool refused = reply->status == GRPC_PERMISSION_DENIED || reply->status == GRPC_UNIMPLEMENTED;

	snapshot_end(snapshot,
	             refused        ? OUTCOME_FAILED
	             : reply->error ? OUTCOME_NOT_NOW
	                            : OUTCOME_DONE,
	             reply->error);
}

void
talos_take_snapshot(struct operation *op)
{
	struct snapshot_source source = { pool_printf(&op->pool, "%s.db", op->effect.object) };
	struct talos_call call = {
		.route = { op->effect.target.address },
		.method = MACHINE "EtcdSnapshot",
		.timeout_ms = operation_timeout_ms(op, MINUTES(10)),
		.message = on_chunk,
		.done = on_ended,
		.arg = snapshot_begin(op, source),
	};

	talos_call(op->platform, &call);
}
