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
talos_take_snapshot(struct job *job)
{
	struct snapshot_source source = { pool_printf(&job->pool, "%s.db", job->effect.object) };
	struct talos_call call = {
		.route = { job->effect.target.address },
		.method = MACHINE "EtcdSnapshot",
		.timeout_ms = job_timeout_ms(job, MINUTES(10)),
		.message = on_chunk,
		.done = on_ended,
		.arg = snapshot_begin(job, source),
	};

	talos_call(job->platform, &call);
}
