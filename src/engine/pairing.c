#include "engine/pairing.h"

#include <errno.h>
#include <jansson.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/str.h"
#include "base/text.h"
#include "base/units.h"
#include "engine/paths.h"

#define REPUBLISH_MS SECONDS(2)
enum {
	SILENT_S = 6,
};

void
pairing_init(struct pairing *pairing, struct pool *pool, const char *directory, const char *window)
{
	*pairing = (struct pairing){
		.presence = paths_file(pool, directory, window, "driver"),
		.inbox = paths_file(pool, directory, window, "inbox"),
	};
}

static int
put_take(const char *path, json_t *document)
{
	int status = paths_put(path, document);

	json_decref(document);
	return status;
}

static void
get_text(json_t *document, const char *key, char *out, size_t size)
{
	str_format(out, size, "%s", str_or(json_string_value(json_object_get(document, key)), ""));
	text_clean(out);
}

static void
write_off_loop(uv_work_t *work)
{
	const struct pairing *pairing = work->data;
	const struct presence *presence = &pairing->written;

	put_take(pairing->presence,
	         json_pack("{s:i, s:s, s:s, s:s, s:s}", "pid", (int)getpid(), "by", presence->by, "doing",
	                   presence->doing, "confirming", presence->confirming, "line", presence->line));
}

static void
on_written(uv_work_t *work, int status)
{
	struct pairing *pairing = work->data;

	pairing->writing = false;
}

void
pairing_publish(struct pairing *pairing, uv_loop_t *loop, const struct presence *presence, int64_t now_ms)
{
	const struct presence *written = &pairing->written;
	bool same = str_eq(written->doing, presence->doing) &&
	            str_eq(written->confirming, presence->confirming) &&
	            str_eq(written->line, presence->line);

	if (pairing->writing || (same && now_ms < pairing->written_ms + REPUBLISH_MS))
		return;
	pairing->written = *presence;
	pairing->written_ms = now_ms;
	pairing->writing = true;
	pairing->work.data = pairing;
	uv_queue_work(loop, &pairing->work, write_off_loop, on_written);
}

void
pairing_withdraw(const struct pairing *pairing)
{
	if (pairing->written_ms)
		unlink(pairing->presence);
}

bool
pairing_read(const struct pairing *pairing, struct presence *presence)
{
	struct stat file;
	bool recent = stat(pairing->presence, &file) == 0 && time(NULL) - file.st_mtime < SILENT_S;
	json_t *document = recent ? json_load_file(pairing->presence, 0, NULL) : NULL;
	pid_t pid = (pid_t)json_integer_value(json_object_get(document, "pid"));

	/* A driver that was killed leaves its last words behind. */
	if (pid > 0 && kill(pid, 0) && errno == ESRCH)
		json_object_clear(document);
	get_text(document, "by", presence->by, sizeof(presence->by));
	get_text(document, "doing", presence->doing, sizeof(presence->doing));
	get_text(document, "confirming", presence->confirming, sizeof(presence->confirming));
	get_text(document, "line", presence->line, sizeof(presence->line));
	json_decref(document);
	return *presence->by;
}

int
pairing_post(const struct pairing *pairing, const struct request *request, struct err *err)
{
	char path[PATH_MAX], text[sizeof(request->text)];

	if (mkdir(pairing->inbox, 0777) == 0)
		file_share(pairing->inbox);
	str_set(path, "%s/%020llu.json", pairing->inbox, (unsigned long long)uv_hrtime());
	str_set(text, "%s", request->text);
	if (put_take(path, json_pack("{s:b, s:s, s:s}", "halt", request->kind == REQUEST_HALT, "by",
	                             request->by, "text", text_clean(text))))
		return err_set(err, "cannot reach the driver through %s: %s", pairing->inbox,
		               strerror(errno));
	return 0;
}

void
pairing_collect(const struct pairing *pairing, void (*each)(void *arg, const struct request *request),
                void *arg)
{
	struct pool pool = { 0 };
	struct names paths = file_list(&pool, pairing->inbox, ".json");

	EACH (path, &paths) {
		json_t *document = json_load_file(*path, 0, NULL);
		struct request request = { .kind = REQUEST_VERB, .verb = "note" };

		/* One that cannot be read may well be a halt, and halting is always safe. */
		if (!json_is_false(json_object_get(document, "halt")))
			request.kind = REQUEST_HALT;
		get_text(document, "by", request.by, sizeof(request.by));
		get_text(document, "text", request.text, sizeof(request.text));
		json_decref(document);
		if (unlink(*path) == 0 || request.kind == REQUEST_HALT)
			each(arg, &request);
	}
	pool_fini(&pool);
}

bool
pairing_delivered(const struct pairing *pairing)
{
	struct pool pool = { 0 };
	size_t left = file_list(&pool, pairing->inbox, ".json").len;

	pool_fini(&pool);
	return !left;
}
