#include "engine/timings.h"

#include <dirent.h>
#include <sys/stat.h>

#include "core/journal/values.h"
#include "engine/journal.h"

enum {
	MOST_JOURNALS = 12, /* That is a year of monthly windows. */
};

struct sample {
	const char *key;
	int64_t ms;
};

/* The worker thread has all but `feed` to itself until it is done. */
struct timings {
	struct source_reader reader;
	uv_work_t work;
	const struct platform_env *env;
	struct feed *feed; /* It is NULL once the subscription has ended. */
	struct pool pool;
	const char *runbook;
	LIST(struct sample) samples;
	bool done;
};

static void
add_sample(struct timings *timings, const char *key, int64_t ms)
{
	*list_add(&timings->pool, &timings->samples) =
		(struct sample){ key, MIN(MAX(ms, 1), MINUTES(24 * 60)) };
}

/* An adopted step was not timed, and the actions of a rollback are not steps. */
static void
add_record(void *arg, const struct record *record)
{
	struct timings *timings = arg;
	const char *step = record->type == RECORD_PASS ? record_text(record, FIELD_TITLE)
	                                               : str_or(record_text(record, FIELD_COMMAND),
	                                                        record_text(record, FIELD_ACTION));
	bool done = record->type == RECORD_PASS
	                    ? !record_has(record, FIELD_ACTION)
	                    : record->type == RECORD_END && str_eq(record_text(record, FIELD_RESULT),
	                                                           action_state_names[ACTION_DONE]);

	if (record->type == RECORD_BEGIN)
		timings->runbook = pool_str(&timings->pool, record_text(record, FIELD_RUNBOOK));
	if (record->type == RECORD_ROLLBACK || record->type == RECORD_CLOSE)
		timings->runbook = NULL;
	if (done && step && timings->runbook)
		add_sample(timings, pool_printf(&timings->pool, "%s/%s", timings->runbook, step),
		           record_number(record, FIELD_TOOK_MS, 0));
	EACH (workload, record_map(record, FIELD_TERMINATIONS))
		add_sample(timings, pool_str(&timings->pool, workload->key),
		           strtoll(workload->value, NULL, 10));
}

static int
latest_first(const void *a, const void *b)
{
	struct stat one = { 0 }, other = { 0 };

	stat(*(char *const *)a, &one);
	stat(*(char *const *)b, &other);
	return (one.st_mtime < other.st_mtime) - (one.st_mtime > other.st_mtime);
}

static int
by_key_and_time(const void *a, const void *b)
{
	const struct sample *one = a, *other = b;
	int order = strcmp(one->key, other->key);

	return order ? order : (one->ms > other->ms) - (one->ms < other->ms);
}

/* A damaged journal gives what it can. Its own window is the one to complain of it. */
static void
read_journals(uv_work_t *work)
{
	struct timings *timings = work->data;
	DIR *directory = opendir(timings->env->state_directory);
	struct names paths = { 0 };

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		if (str_ends(entry->d_name, ".jsonl"))
			*list_add(&timings->pool, &paths) = pool_printf(
				&timings->pool, "%s/%s", timings->env->state_directory, entry->d_name);
	}
	if (paths.len)
		qsort((void *)paths.at, paths.len, sizeof(*paths.at), latest_first);
	for (size_t i = 0; i < MIN(paths.len, MOST_JOURNALS); i++) {
		struct journal journal;

		timings->runbook = NULL;
		journal_init(&journal, paths.at[i]);
		journal_read(&journal, add_record, timings, &(struct err){ 0 });
		journal_fini(&journal);
	}
	if (directory)
		closedir(directory);
	if (timings->samples.len)
		qsort(timings->samples.at, timings->samples.len, sizeof(*timings->samples.at),
		      by_key_and_time);
}

static void
timings_free(struct timings *timings)
{
	pool_fini(&timings->pool);
	free(timings);
}

static void
put_medians(uv_work_t *work, int status)
{
	struct timings *timings = work->data;
	const struct sample *samples = timings->samples.at;

	if (!timings->feed) {
		timings_free(timings);
		return;
	}
	for (size_t first = 0, end = 0; first < timings->samples.len; first = end) {
		struct timing *timing = fact_new(struct timing);

		while (end < timings->samples.len && str_eq(samples[end].key, samples[first].key))
			end++;
		timing->fact.key = pool_str(&timing->fact.pool, samples[first].key);
		timing->ms = samples[(first + end - 1) / 2].ms;
		store_put_take(timings->env->store, timings->feed, timing);
	}
	store_seen(timings->env->store, timings->feed, timings->env->now_ms(timings->env->engine));
	pool_fini(&timings->pool);
	timings->done = true;
}

static void
update(struct source_reader *reader, const struct subscription *subscription)
{
}

static void
cancel(struct source_reader *reader)
{
	struct timings *timings = (struct timings *)reader;

	timings->feed = NULL;
	if (timings->done)
		timings_free(timings);
}

static struct source_reader *
timings_subscribe(void *self, const struct subscription *subscription, struct feed *feed)
{
	if (subscription->source != SOURCE_TIMINGS)
		return NULL;

	struct timings *timings = xcalloc(1, sizeof(*timings));

	*timings = (struct timings){ { update, cancel }, .work.data = timings, .env = self, .feed = feed };
	uv_queue_work(timings->env->loop, &timings->work, read_journals, put_medians);
	return &timings->reader;
}

static void *
timings_open(const struct platform_env *env)
{
	return (void *)env;
}

static void
timings_close(void *self)
{
}

const struct platform platform_timings = { .open = timings_open,
	                                   .subscribe = timings_subscribe,
	                                   .close = timings_close };
