/*
 * Saves an etcd snapshot and copies it here. Each piece is written before the next is asked for, so a slow
 * disk costs no memory.
 */
#include "platform/snapshot.h"

#include "base/units.h"
#include "platform/rke2/report.h"
#include "platform/rke2/rke2.h"

enum {
	PIECE = 8 << 20,
	TIMEOUT_MS = MINUTES(10),
};

struct copy {
	struct snapshot *snapshot;
	uint64_t deadline_ms;
	const char *remote;
	size_t size, got;
};

static void
on_piece(void *arg, const struct ssh_result *result)
{
	struct operation *op = arg;
	struct copy *copy = op->state;

	if (result->end != SSH_RAN) {
		snapshot_end(copy->snapshot, result->end == SSH_IMPOSTOR ? OUTCOME_FAILED : OUTCOME_NOT_NOW,
		             result->error);
	} else if (result->status || result->out.len != MIN(copy->size - copy->got, PIECE)) {
		snapshot_end(
			copy->snapshot, OUTCOME_FAILED,
			pool_printf(&op->pool, "%s changed or went away while it was copied", copy->remote));
	} else {
		copy->got += result->out.len;
		snapshot_add(copy->snapshot, result->out.at, result->out.len);
	}
}

static void
fetch_piece(struct operation *op)
{
	const struct copy *copy = op->state;
	struct rke2 *rke2 = op->platform;
	int64_t left_ms = (int64_t)(copy->deadline_ms - uv_now(rke2->pollers.env->loop));
	const char *words[] = {
		"read_piece",
		copy->remote,
		pool_printf(&op->pool, "%d", PIECE),
		pool_printf(&op->pool, "%zu", copy->got / PIECE),
		NULL,
	};
	struct ssh_request request = {
		.timeout_ms = left_ms, .limit = 2 * PIECE, .done = on_piece, .arg = op
	};

	if (copy->got == copy->size)
		snapshot_end(copy->snapshot, OUTCOME_DONE, NULL);
	else if (rke2->pollers.closing)
		snapshot_end(copy->snapshot, OUTCOME_NOT_NOW, "cancelled");
	else if (left_ms <= 0)
		snapshot_end(copy->snapshot, OUTCOME_FAILED, "the snapshot was not copied in time");
	else
		rke2_call(rke2, &op->effect.target, words, request);
}

static void
on_saved(void *arg, const struct ssh_result *result)
{
	struct operation *op = arg;
	struct copy *copy = op->state;

	if (rke2_operation_failed(op, result))
		return;

	struct pairs report = report_parse(&op->pool, buf_text(&result->out));
	const char *slash = strrchr(str_or(pairs_get(&report, "path"), ""), '/');
	const char *digest = pairs_get(&report, "sha256");

	copy->remote = pairs_get(&report, "path");
	copy->size = strtoull(str_or(pairs_get(&report, "size"), "0"), NULL, 10);
	/* The host chose the name, which must not lead anywhere here. */
	if (!slash || !str_starts(slash + 1, op->effect.object) || !digest || !copy->size) {
		operation_end(op, OUTCOME_FAILED, "the host saved no usable snapshot (%s)",
		              str_or(copy->remote, "no file"));
		return;
	}
	digest = pool_strn(&op->pool, digest, strcspn(digest, " "));
	copy->snapshot = snapshot_begin(op, (struct snapshot_source){ slash + 1, digest, fetch_piece });
	fetch_piece(op);
}

void
rke2_take_snapshot(struct operation *op)
{
	struct rke2 *rke2 = op->platform;
	struct copy *copy = op->state = pool_alloc(&op->pool, sizeof(*copy));
	int64_t timeout_ms = operation_timeout_ms(op, TIMEOUT_MS);

	op->effect.object = str_or(op->effect.object, "pitwall");
	copy->deadline_ms = uv_now(rke2->pollers.env->loop) + (uint64_t)timeout_ms;
	rke2_call(rke2, &op->effect.target, (const char *[]){ "save_snapshot", op->effect.object, NULL },
	          (struct ssh_request){ .timeout_ms = timeout_ms, .done = on_saved, .arg = op });
}
