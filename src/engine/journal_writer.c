#include "engine/journal_writer.h"

#include "engine/codec.h"

void
journal_writer_add_take(struct journal_writer *writer, struct outbox *outbox)
{
	EACH (record, &outbox->records)
		codec_write(&writer->lines, record);
	if (outbox->effects.len)
		*vec_add(&writer->waiting) = *outbox;
	else
		outbox_fini(outbox);
}

static void
write_off_loop(uv_work_t *work)
{
	struct journal_writer *writer = work->data;

	writer->failed = journal_append(writer->journal, &writer->writing, &writer->error);
}

static void
on_written(uv_work_t *work, int status)
{
	struct journal_writer *writer = work->data;
	const char *error = writer->failed ? writer->error.text : NULL;

	if (!error)
		buf_fini(&writer->writing);
	for (; writer->batch; writer->batch--) {
		struct outbox outbox = writer->waiting.at[0];

		vec_remove(&writer->waiting, 0);
		EACH (effect, &outbox.effects)
			writer->release(writer->arg, effect, error);
		outbox_fini(&outbox);
	}
	writer->busy = false;
	writer->wrote(writer->arg, error);
	if (!error)
		journal_writer_write(writer);
}

static bool
gather(struct journal_writer *writer)
{
	buf_add(&writer->writing, writer->lines.at, writer->lines.len);
	buf_fini(&writer->lines);
	return writer->writing.len;
}

void
journal_writer_write(struct journal_writer *writer)
{
	if (writer->busy || !gather(writer))
		return;
	writer->busy = true;
	writer->batch = writer->waiting.len;
	writer->work.data = writer;
	uv_queue_work(writer->loop, &writer->work, write_off_loop, on_written);
}

bool
journal_writer_is_done(const struct journal_writer *writer)
{
	return !writer->lines.len && !writer->writing.len;
}

int
journal_writer_finish(struct journal_writer *writer, struct err *err)
{
	int status = gather(writer) ? journal_append(writer->journal, &writer->writing, err) : 0;

	EACH (outbox, &writer->waiting)
		outbox_fini(outbox);
	vec_fini(&writer->waiting);
	buf_fini(&writer->writing);
	return status;
}
