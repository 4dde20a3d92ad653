/* How long a pod took to start, and how long it is likely to take to terminate. */
#include "base/units.h"
#include "platform/kube/objects.h"

enum {
	DEFAULT_GRACE_S = 30,
	LONGEST_START_S = 15 * 60, /* A pod that became ready later than this has been unready in between. */
};

/* After a restart, only the container's own start tells anything. */
static int
start_s(const struct pod *pod, const PodStatus *status)
{
	int64_t from_ms = pod->meta.created_ms;

	EACH_OF (condition, status, conditions) {
		if (str_eq(condition->type, "PodScheduled"))
			from_ms = MAX(from_ms, object_time(condition->changed));
	}
	EACH_OF (container, status, containers) {
		if (container->restarts && container->state && container->state->running)
			from_ms = MAX(from_ms, object_time(container->state->running->since));
	}

	int64_t took_s = (pod->ready_changed_ms - from_ms) / 1000;

	return pod->ready && from_ms && took_s >= 0 && took_s <= LONGEST_START_S ? (int)took_s : -1;
}

/* Returns what follows the last `part` in a command's words, or NULL. */
static const char *
find_in(char *const *words, size_t count, const char *part)
{
	const char *rest = NULL;

	for (size_t i = 0; i < count; i++) {
		const char *found = strstr(words[i], part);

		if (found)
			rest = found[strlen(part)] || i + 1 == count ? found + strlen(part) : words[i + 1];
	}
	return rest;
}

static bool
runs(const Container *container, const char *word)
{
	return find_in(container->command, container->n_command, word) ||
	       find_in(container->args, container->n_args, word);
}

/* Process 1 ignores SIGTERM unless it handles it, and a shell that only sleeps does not. */
static bool
ignores_sigterm(const Container *container)
{
	return runs(container, "sleep") && !runs(container, "exit") && !runs(container, "exec");
}

static int64_t
pre_stop_s(const Container *container)
{
	const Hook *hook = OR_EMPTY(OR_EMPTY(container->lifecycle)->pre_stop);
	const Command *command = OR_EMPTY(hook->command);

	return hook->sleep
	               ? hook->sleep->seconds
	               : strtoll(str_or(find_in(command->words, command->n_words, "sleep"), "0"), NULL, 10);
}

/* A grace period is usually shortened because the pod uses all of it. */
static int
stop_s(const PodSpec *spec)
{
	int64_t grace_s = spec->has_grace ? MIN(MAX(spec->grace, 0), INT32_MAX) : DEFAULT_GRACE_S, most_s = 0;

	EACH_OF (container, spec, containers) {
		int64_t hook_s = pre_stop_s(container);
		bool uses_grace = ignores_sigterm(container) || (!hook_s && grace_s < DEFAULT_GRACE_S);

		most_s = MAX(most_s, uses_grace ? grace_s : hook_s);
	}
	return (int)MIN(most_s, grace_s);
}

void
object_pod_times(struct pod *pod, const PodSpec *spec, const PodStatus *status)
{
	pod->start_s = start_s(pod, status);
	pod->stop_s = stop_s(spec);
}
