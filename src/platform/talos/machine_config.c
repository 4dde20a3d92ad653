/* A machine's config: from a file, or from a command whose output is only ever kept in memory. */
#include "config/talos/machine_config.h"

#include <unistd.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/units.h"
#include "net/child.h"
#include "platform/talos/talos.h"

enum {
	COMMAND_MS = MINUTES(2),
	INTERRUPT_MS = SECONDS(2), /* A command gets this long to remove any secrets that it has written. */
	RETRY_MS = SECONDS(15),
	LONGEST_RETRY_MS = MINUTES(10),
};

/* A command may be slow, may ask a secret manager, and may never print the same twice. So it runs rarely. */
struct config_output {
	const char *machine; /* It is a target's ID. */
	const char *subject; /* The command ran for this subject, which covers its environment. */
	struct buf text;
	struct err err; /* Its text is empty unless the command failed. */
	uint64_t ended_ms;
	uint64_t retry_ms; /* It doubles with each run for one subject, since secret managers limit their use.
	                    */
};

static void
forget(struct buf *text)
{
	if (text->at)
		explicit_bzero(text->at, text->len);
	buf_fini(text);
}

void
talos_forget_configs(struct talos *talos)
{
	EACH (output, &talos->outputs)
		forget(&(*output)->text);
	vec_fini(&talos->outputs);
	vec_fini(&talos->queue);
}

static struct config_output *
output_of(struct talos *talos, const struct target *target)
{
	EACH (output, &talos->outputs) {
		if (str_eq((*output)->machine, target->id.text))
			return *output;
	}

	struct config_output *output = pool_alloc(&talos->pool, sizeof(*output));

	output->machine = pool_str(&talos->pool, target->id.text);
	*vec_add(&talos->outputs) = output;
	return output;
}

/* Reads the machine's own file, or the one that talhelper renders for it. A missing one is left empty. */
static void
load_file(struct config_text *config)
{
	const struct window *window = config->window;
	struct talconfig talconfig;

	config->path = config->target->spec->talos.config_path;
	if (!config->path) {
		if (talconfig_load(&talconfig, config->pool, window->talos.talconfig, &config->err) < 0)
			return;

		int index = talconfig_find(&talconfig, config->target->name);

		if (index < 0)
			return;
		config->cluster = talconfig.cluster;
		config->path = talos_rendered_path(window, &talconfig, index);
	}
	if (access(config->path, F_OK) == 0)
		file_read(config->path, YAML_MAX_BYTES, &config->text, &config->err);
}

static void
load(void *arg)
{
	struct config_text *config = arg;

	if (!config->target->spec->talos.config_command)
		load_file(config);
	else if (config->text.len && file_decode(&config->text, &config->err) < 0)
		err_wrap(&config->err, "its command's output");
	if (!*config->err.text && config->text.len)
		config->digest = encoding_sha256(config->pool, config->text.at);
	if (config->examine)
		config->examine(config);
}

static void
on_loaded(void *arg)
{
	struct config_text *config = arg;
	struct buf text = config->text;

	config->done(config);
	forget(&text);
}

void
talos_load_config(struct talos *talos, struct config_text *config)
{
	config->window = talos->pollers.env->window;
	if (config->target->spec->talos.config_command) {
		const struct config_output *output = output_of(talos, config->target);

		buf_add(&config->text, buf_text(&output->text), output->text.len);
		config->err = output->err;
	}
	pollers_work(&talos->pollers, load, on_loaded, config);
}

/* This is one read of a config. */
struct reading {
	struct config_text config;
	struct poller *poller;
	const struct talosconfig *client;
	struct machine_config *fact;
};

static void
make_fact(struct config_text *config)
{
	struct reading *reading = (struct reading *)config;
	struct machine_config *fact = reading->fact = fact_new(struct machine_config);
	struct pool *pool = &fact->fact.pool;

	fact->path = pool_str(pool, config->path);
	if (!*config->err.text && config->digest &&
	    machine_config_read(fact, str_or(config->path, "its command's output"), config->text.at,
	                        &config->err) == 0) {
		const char *ca_pem = str_trim(pool_str(config->pool, str_or(fact->ca_pem, "")));

		fact->digest = pool_str(pool, config->digest);
		fact->ours =
			*ca_pem && strstr(reading->client->ca_pem, ca_pem) &&
			(!config->cluster || str_eq(str_or(fact->cluster, config->cluster), config->cluster));
	}
	fact->error = pool_str(pool, str_or(config->err.text, NULL));
}

static void
put_fact(struct config_text *config)
{
	struct reading *reading = (struct reading *)config;

	poller_put_take(reading->poller, reading->fact);
}

static void
read_text(struct poller *poller)
{
	struct reading *reading = pool_alloc(&poller->pool, sizeof(*reading));
	struct err err;

	*reading = (struct reading){
		.config = { &poller->pool, &poller->subscription.target, make_fact, put_fact },
		.poller = poller,
		.client = talos_config(poller->platform, &err),
	};
	if (reading->client)
		talos_load_config(poller->platform, &reading->config);
	else
		poller_fail(poller, FEED_FAILED, "%s", err.text);
}

static void run_next(struct talos *talos);

/* Standard output is the config, so only standard error may explain a failure. */
static void
keep_output(struct poller *poller, const struct child_result *result)
{
	struct talos *talos = poller->platform;
	struct config_output *output = output_of(talos, &poller->subscription.target);
	const char *words =
		talos_scrub(&poller->pool, str_or(last_line(&poller->pool, &result->err), "no message"));

	forget(&output->text);
	if (str_eq(output->subject, poller->subscription.subject)) {
		output->retry_ms = MIN(output->retry_ms * 2, LONGEST_RETRY_MS);
	} else {
		output->subject = pool_str(&talos->pool, poller->subscription.subject);
		output->retry_ms = RETRY_MS;
	}
	output->ended_ms = uv_now(poller->env->loop);
	output->err = (struct err){ 0 };
	if (result->error)
		err_set(&output->err, "its command: %s", result->error);
	else if (result->status)
		err_set(&output->err, "its command exits with status %d: %s", result->status, words);
	else
		buf_add(&output->text, buf_text(&result->out), result->out.len);
}

static void
on_exited(void *arg, const struct child_result *result)
{
	struct poller *poller = arg;
	struct talos *talos = poller->platform;

	vec_forget(&talos->pollers.children, poller->reading);
	vec_forget(&talos->queue, poller);
	poller->reading = NULL;
	if (result->cancelled) {
		poller_fail(poller, FEED_FAILED, "cancelled");
	} else {
		keep_output(poller, result);
		read_text(poller);
	}
	run_next(talos);
}

/* One command runs at a time, since two of a site's may share a directory or a lock. */
static void
run_next(struct talos *talos)
{
	while (talos->queue.len && talos->pollers.closing) {
		struct poller *waiting = talos->queue.at[0];

		vec_remove(&talos->queue, 0);
		poller_fail(waiting, FEED_FAILED, "cancelled");
	}
	if (!talos->queue.len)
		return;

	struct poller *poller = talos->queue.at[0];
	struct child_request request = {
		.argv = (const char *[]){ "/bin/sh", "-c", poller->subscription.line, NULL },
		.directory = poller->env->window->directory,
		.timeout_ms = COMMAND_MS,
		.interrupt_ms = INTERRUPT_MS,
		.done = on_exited,
		.arg = poller,
	};

	EACH (value, &poller->subscription.values) {
		if (str_starts(value->key, "PITWALL_"))
			pairs_add(&poller->pool, &request.environment, value->key, value->value);
	}
	poller->reading = *vec_add(&talos->pollers.children) = child_start(poller->env->loop, &request);
}

void
talos_read_machine_config(struct poller *poller)
{
	struct talos *talos = poller->platform;
	const struct subscription *subscription = &poller->subscription;
	const struct config_output *output = output_of(talos, &subscription->target);
	bool retries = pairs_get(&subscription->values, "unfit") &&
	               uv_now(poller->env->loop) >= output->ended_ms + output->retry_ms;

	if (!subscription->line || (str_eq(output->subject, subscription->subject) && !retries)) {
		read_text(poller);
		return;
	}
	*vec_add(&talos->queue) = poller;
	if (talos->queue.len == 1)
		run_next(talos);
}

void
talos_abort_machine_config(struct poller *poller)
{
	struct talos *talos = poller->platform;

	if (poller->reading) {
		child_cancel(poller->reading);
		return;
	}
	for (size_t i = 0; i < talos->queue.len; i++) {
		if (talos->queue.at[i] == poller) {
			vec_remove(&talos->queue, i);
			poller_fail(poller, FEED_FAILED, "cancelled");
		}
	}
}
