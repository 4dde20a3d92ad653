/* A site's own commands, for steps, checks and power; and whether anything answers at an address. */
#include "platform/site/site.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "net/dial.h"

enum {
	STATUS_MS = SECONDS(12),
	CHECK_MS = SECONDS(60),
	POWER_MS = MINUTES(2),
	COMMAND_MS = MINUTES(10),
	INTERRUPT_MS = SECONDS(5),
	PROBE_MS = 2500,
	KUBELET_PORT = 10250,
	TAIL_BYTES = 16 * 1024,
	TAIL_LINES = 20,
};

struct site {
	struct pollers pollers;
	VEC(struct run *) runs;
};

/* One shell line. Only the end of its output is kept, so a wordy tool is not cut short. */
struct run {
	struct site *site;
	struct child *child;
	struct pool pool;
	struct buf tail;
	uint64_t began_ms;
	void (*done)(void *arg, struct run *run, const struct child_result *result);
	void *arg;
};

struct probe {
	struct poller *poller;
	struct knock {
		struct probe *probe;
		struct dial *dial;
		int port;
	} knocks[2];
	uint64_t began_ms;
	int error;
};

static bool
on_output(void *arg, const char *bytes, size_t len)
{
	struct buf *tail = &((struct run *)arg)->tail;

	buf_add(tail, bytes, len);
	if (tail->len > 2 * TAIL_BYTES) {
		/* By whole lines where it can: half a secret would not be masked. */
		const char *cut = memchr(tail->at + tail->len - TAIL_BYTES, '\n', TAIL_BYTES);

		buf_drop(tail, cut ? (size_t)(cut - tail->at) : tail->len - TAIL_BYTES);
	}
	return true;
}

static void
on_exited(void *arg, const struct child_result *result)
{
	struct run *run = arg;

	vec_forget(&run->site->runs, run);
	run->done(run->arg, run, result);
	buf_fini(&run->tail);
	pool_fini(&run->pool);
	free(run);
}

/* With `merged`, standard error joins the output. */
static struct run *
run_line(struct site *site, const char *line, bool merged, struct child_request request,
         void (*done)(void *arg, struct run *run, const struct child_result *result))
{
	const struct platform_env *env = site->pollers.env;
	struct run *run = xcalloc(1, sizeof(*run));

	*run = (struct run){ .site = site, .began_ms = uv_now(env->loop), .done = done, .arg = request.arg };

	const char *argv[] = { "/bin/sh", "-c",
		               merged ? pool_printf(&run->pool, "exec 2>&1; %s", line) : line, NULL };

	request.argv = argv;
	request.directory = env->window->directory;
	request.chunk = on_output;
	request.done = on_exited;
	request.arg = run;
	run->child = child_start(env->loop, &request);
	*vec_add(&site->runs) = run;
	return run;
}

static const char *
last_words(struct run *run, const struct child_result *result)
{
	const char *line = str_or(last_line(&run->pool, &result->err), last_line(&run->pool, &run->tail));

	return str_or(result->error, str_or(line, pool_printf(&run->pool, "exit status %d", result->status)));
}

static struct pairs
power_environment(struct pool *pool, const struct target *target)
{
	struct pairs environment = { 0 };

	pairs_add(pool, &environment, "PITWALL_NODE", str_or(target->name, ""));
	pairs_add(pool, &environment, "PITWALL_IP", str_or(target->address, str_or(target->spec->ip, "")));
	return environment;
}

static void
abort_run(struct poller *poller)
{
	child_cancel(((struct run *)poller->reading)->child);
}

static void
on_status(void *poller, struct run *run, const struct child_result *result)
{
	const char *line = str_or(last_line(&run->pool, &run->tail), ""), *space = strrchr(line, ' ');
	const char *word = space ? space + 1 : line;

	if (result->error || result->status) {
		poller_fail(poller, FEED_FAILED, "the power status command: %s", last_words(run, result));
	} else if (!str_eq_nocase(word, "on") && !str_eq_nocase(word, "off")) {
		poller_fail(poller, FEED_FAILED, "the power status command ended with '%s', not on or off",
		            line);
	} else {
		struct power *power = fact_new(struct power);

		power->on = str_eq_nocase(word, "on") ? ANSWER_YES : ANSWER_NO;
		power->state = power->on == ANSWER_YES ? "on" : "off";
		poller_put_take(poller, power);
	}
}

static void
read_power(struct poller *poller)
{
	const struct target *target = &poller->subscription.target;
	struct pool pool = { 0 };
	struct child_request request = { .environment = power_environment(&pool, target),
		                         .timeout_ms = STATUS_MS,
		                         .arg = poller };

	if (target->spec->power_status)
		poller->reading =
			run_line(poller->platform, target->spec->power_status, false, request, on_status);
	else
		poller_fail(poller, FEED_FAILED, "the window gives no power status command");
	pool_fini(&pool);
}

static void
on_check(void *poller, struct run *run, const struct child_result *result)
{
	if (result->error) {
		poller_fail(poller, FEED_FAILED, "%s", result->error);
		return;
	}

	struct reply *reply = fact_new(struct reply);
	struct names lines = { 0 };

	reply->ok = result->status == 0;
	reply->status = result->status;
	reply->latency_ms = (int64_t)(uv_now(run->site->pollers.env->loop) - run->began_ms);
	reply->text = pool_str(&reply->fact.pool, last_words(run, result));
	for (char *rest = run->tail.at, *line; (line = strsep(&rest, "\n"));) {
		if (*line)
			names_add(&run->pool, &lines, text_clean(line));
	}
	for (size_t i = lines.len - MIN(lines.len, TAIL_LINES); i < lines.len; i++)
		names_add(&reply->fact.pool, &reply->lines, lines.at[i]);
	poller_put_take(poller, reply);
}

static void
read_check(struct poller *poller)
{
	struct child_request request = { .environment = poller->subscription.values,
		                         .timeout_ms = CHECK_MS,
		                         .arg = poller };

	poller->reading = run_line(poller->platform, str_or(poller->subscription.line, "false"), true,
	                           request, on_check);
}

static void
end_probe(struct probe *probe, int port, const char *answer)
{
	struct poller *poller = probe->poller;
	const char *address = poller->subscription.subject;

	for (size_t i = 0; i < COUNT(probe->knocks); i++) {
		if (probe->knocks[i].dial)
			dial_cancel(probe->knocks[i].dial);
	}
	/* Having no way there says nothing about what is there. */
	if (!answer && probe->error) {
		poller_fail(poller, FEED_FAILED, "cannot probe %s: %s", address, uv_strerror(probe->error));
	} else {
		struct reply *reply = fact_new(struct reply);

		reply->ok = answer != NULL;
		reply->latency_ms = (int64_t)(uv_now(((struct site *)poller->platform)->pollers.env->loop) -
		                              probe->began_ms);
		reply->text = answer ? pool_printf(&reply->fact.pool, "%s %s a connection to port %d",
		                                   address, answer, port)
		                     : pool_printf(&reply->fact.pool, "nothing answers at %s", address);
		poller_put_take(poller, reply);
	}
	free(probe);
}

static void
on_knock(void *arg, int fd)
{
	struct knock *knock = arg;
	struct probe *probe = knock->probe;

	knock->dial = NULL;
	if (fd >= 0)
		close(fd);
	else if (fd != UV_ETIMEDOUT && fd != UV_EHOSTUNREACH && fd != UV_EHOSTDOWN)
		probe->error = fd;
	if (fd >= 0 || fd == UV_ECONNREFUSED || fd == UV_ECONNRESET)
		end_probe(probe, knock->port, fd >= 0 ? "accepts" : "refuses");
	else if (!probe->knocks[0].dial && !probe->knocks[1].dial)
		end_probe(probe, 0, NULL);
}

static void
read_address(struct poller *poller)
{
	const struct platform_env *env = ((struct site *)poller->platform)->pollers.env;
	const int ports[] = { env->window->ssh.port ? env->window->ssh.port : 22, KUBELET_PORT };
	struct probe *probe = xcalloc(1, sizeof(*probe));

	probe->poller = poller;
	probe->began_ms = uv_now(env->loop);
	poller->reading = probe;
	for (size_t i = 0; i < COUNT(ports); i++) {
		struct knock *knock = &probe->knocks[i];

		*knock = (struct knock){ .probe = probe, .port = ports[i] };
		knock->dial = dial_start(env->loop, poller->subscription.subject, ports[i], PROBE_MS,
		                         on_knock, knock);
	}
}

static void
abort_probe(struct poller *poller)
{
	end_probe(poller->reading, 0, NULL);
}

void
site_track(struct job *job, struct child_request *request)
{
	const struct platform_env *env = ((struct pollers *)job->platform)->env;
	const struct effect *effect = &job->effect;

	request->interrupt_ms = INTERRUPT_MS;
	if (!env->state_directory || !env->window->name)
		return;
	request->pid_file = pool_printf(&job->pool, "%s/%s." SITE_RUNNING "/%llu", env->state_directory,
	                                env->window->name, (unsigned long long)effect->id);
	request->label = pool_printf(&job->pool, "%lld %s %s",
	                             (long long)env->now_ms(env->engine) + request->timeout_ms,
	                             effect_names[effect->kind], str_or(effect->object, ""));
	file_make_parents(request->pid_file, 0777);
}

static void
on_command(void *job, struct run *run, const struct child_result *result)
{
	if (result->error)
		job_end(job, result->started ? OUTCOME_UNKNOWN : OUTCOME_FAILED, "%s", result->error);
	else if (result->status)
		job_end(job, OUTCOME_FAILED, "%s", last_words(run, result));
	else
		job_end(job, OUTCOME_DONE, "%s", str_or(last_line(&run->pool, &run->tail), ""));
}

static void
run_command(struct job *job)
{
	const struct effect *effect = &job->effect;
	struct child_request request = { .environment = effect->values,
		                         .timeout_ms = job_timeout_ms(job, COMMAND_MS),
		                         .arg = job };

	site_track(job, &request);
	run_line(job->platform, str_or(effect->line, "false"), true, request, on_command);
}

static void
run_power(struct job *job)
{
	const struct effect *effect = &job->effect;
	const struct machine_spec *spec = effect->target.spec;
	const char *line = effect->kind == EFFECT_POWER_ON   ? spec->power_on
	                   : effect->kind == EFFECT_SHUTDOWN ? spec->power_shutdown
	                                                     : spec->power_off;
	struct child_request request = {
		.environment = power_environment(&job->pool, &effect->target),
		.timeout_ms = job_timeout_ms(job, POWER_MS),
		.arg = job,
	};

	site_track(job, &request);
	if (line)
		run_line(job->platform, line, true, request, on_command);
	else
		job_end(job, OUTCOME_FAILED, "the window gives no %s command", effect_names[effect->kind]);
}

static bool
has_power_commands(const struct target *target)
{
	return target->spec && target->spec->power == POWER_COMMAND;
}

static bool
site_send(void *self, const struct effect *effect)
{
	bool power = effect->kind == EFFECT_POWER_ON || effect->kind == EFFECT_SHUTDOWN ||
	             effect->kind == EFFECT_POWER_OFF;

	if (power ? !has_power_commands(&effect->target) : effect->kind != EFFECT_COMMAND)
		return false;
	job_start(self, effect, power ? run_power : run_command);
	return true;
}

static struct source_reader *
site_subscribe(void *self, const struct subscription *subscription, struct feed *feed)
{
	static const struct poller_kind kinds[SOURCE_COUNT] = {
		[SOURCE_POWER] = { .read = read_power, .abort = abort_run },
		[SOURCE_CHECK] = { .read = read_check, .abort = abort_run },
		[SOURCE_ADDRESS] = { .read = read_address, .abort = abort_probe },
	};

	if (!kinds[subscription->source].read ||
	    (subscription->source == SOURCE_POWER && !has_power_commands(&subscription->target)))
		return NULL;
	return poller_start(self, &kinds[subscription->source], subscription, feed);
}

static void
site_free(void *self)
{
	struct site *site = self;

	vec_fini(&site->runs);
	free(site);
}

static void *
site_open(const struct platform_env *env)
{
	struct site *site = xcalloc(1, sizeof(*site));

	site->pollers = (struct pollers){ .env = env, .free = site_free };
	return site;
}

static void
site_close(void *self)
{
	struct site *site = self;

	pollers_close(&site->pollers);
	EACH (run, &site->runs)
		child_cancel((*run)->child);
}

const struct platform platform_site = {
	.open = site_open,
	.subscribe = site_subscribe,
	.send = site_send,
	.close = site_close,
};
