#include "engine/scribe.h"

#include "engine/codec.h"

void
scribe_add_take(struct scribe *scribe, struct outbox *outbox)
{
	EACH (record, &outbox->records)
		codec_write(&scribe->lines, record);
	if (outbox->effects.len)
		*vec_add(&scribe->waiting) = *outbox;
	else
		outbox_fini(outbox);
}

static void
write_off_loop(uv_work_t *work)
{
	struct scribe *scribe = work->data;

	scribe->failed = journal_append(scribe->journal, &scribe->writing, &scribe->error);
}

static void
on_written(uv_work_t *work, int status)
{
	struct scribe *scribe = work->data;
	const char *error = scribe->failed ? scribe->error.text : NULL;

	if (!error)
		buf_fini(&scribe->writing);
	for (; scribe->batch; scribe->batch--) {
		struct outbox outbox = scribe->waiting.at[0];

		vec_remove(&scribe->waiting, 0);
		EACH (effect, &outbox.effects)
			scribe->release(scribe->arg, effect, error);
		outbox_fini(&outbox);
	}
	scribe->busy = false;
	scribe->wrote(scribe->arg, error);
	if (!error)
		scribe_write(scribe);
}

static bool
gather(struct scribe *scribe)
{
	buf_add(&scribe->writing, scribe->lines.at, scribe->lines.len);
	buf_fini(&scribe->lines);
	return scribe->writing.len;
}

void
scribe_write(struct scribe *scribe)
{
	if (scribe->busy || !gather(scribe))
		return;
	scribe->busy = true;
	scribe->batch = scribe->waiting.len;
	scribe->work.data = scribe;
	uv_queue_work(scribe->loop, &scribe->work, write_off_loop, on_written);
}

bool
scribe_is_done(const struct scribe *scribe)
{
	return !scribe->lines.len && !scribe->writing.len;
}

int
scribe_finish(struct scribe *scribe, struct err *err)
{
	int status = gather(scribe) ? journal_append(scribe->journal, &scribe->writing, err) : 0;

	EACH (outbox, &scribe->waiting)
		outbox_fini(outbox);
	vec_fini(&scribe->waiting);
	buf_fini(&scribe->writing);
	return status;
}
