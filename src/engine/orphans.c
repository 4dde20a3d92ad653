#include "engine/orphans.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "engine/paths.h"
#include "platform/shell.h"

/* In a shared directory, one user's file must not have another user's process killed. */
static bool
have_one_owner(const char *path, pid_t pid)
{
	struct stat file, process;
	char directory[32];

	str_set(directory, "/proc/%d", (int)pid);
	return !lstat(path, &file) && !stat(directory, &process) && file.st_uid == process.st_uid;
}

static bool
read_orphan(struct pool *pool, const char *path, struct orphan *orphan)
{
	struct buf bytes = { 0 };

	file_read(path, 4096, &bytes, &(struct err){ 0 });

	char *status = pool_str(pool, buf_text(&bytes)), *label = strsep(&status, "\n");
	const char *deadline = strsep(&label, " "), *effect = strsep(&label, " ");

	buf_fini(&bytes);
	*orphan = (struct orphan){ .path = path, .deadline_ms = strtoll(deadline, NULL, 10) };
	if (!label || !status || !process_parse(status, &orphan->process) || !process_runs(&orphan->process))
		return false;
	for (size_t kind = 0; kind < EFFECT_COUNT; kind++)
		orphan->switches |= effect_traits[kind].switches && str_eq(effect_names[kind], effect);
	orphan->text = text_clean(pool_printf(
		pool, "%s %s, started by an earlier pitwall, is still running as process group %d", effect,
		label, (int)orphan->process.pid));
	return true;
}

void
orphans_find(struct orphans *orphans, const char *directory, const char *window)
{
	struct pool *pool = &orphans->pool;
	struct names paths = file_list(pool, paths_file(pool, directory, window, SITE_RUNNING), "");
	struct orphan orphan;

	EACH (path, &paths) {
		if (read_orphan(pool, *path, &orphan))
			*list_add(pool, &orphans->list) = orphan;
		else
			unlink(*path);
	}
}

void
orphans_poll(struct orphans *orphans, struct core *core, int64_t now_ms)
{
	const struct orphan *shown = NULL;
	int64_t deadline_ms = 0;

	for (size_t i = orphans->list.len; i--;) {
		const struct orphan *orphan = &orphans->list.at[i];
		pid_t pid = orphan->process.pid;

		if (!process_runs(&orphan->process)) {
			unlink(orphan->path);
			vec_remove(&orphans->list, i);
		} else if (now_ms >= orphan->deadline_ms && have_one_owner(orphan->path, pid)) {
			kill(-pid, SIGKILL);
		}
	}
	EACH (orphan, &orphans->list) {
		shown = !shown || orphan->switches ? orphan : shown;
		deadline_ms = MAX(deadline_ms, orphan->deadline_ms);
	}
	core_set_orphan(core, shown ? shown->text : NULL, shown && shown->switches, deadline_ms);
}
