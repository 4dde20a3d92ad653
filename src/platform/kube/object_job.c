/* Jobs: whether one survives the eviction of its pod. */
#include <limits.h>

#include "platform/kube/objects.h"

/* A container that an eviction ends exits with 128 plus SIGTERM or SIGKILL. */
static bool
matches_signal(const Job__ExitCodes *codes)
{
	int listed = 0;

	for (size_t i = 0; i < codes->n_values; i++)
		listed += codes->values[i] == 143 || codes->values[i] == 137;
	return str_eq(codes->match, "In") ? listed > 0 : listed < 2;
}

/* The action of the first rule that applies to an evicted pod. An exit code is only a maybe. */
static const char *
action_on_eviction(const Job__Policy *policy)
{
	EACH_OF (rule, policy, rules) {
		EACH_OF (condition, rule, conditions) {
			if (str_eq(condition->text, "DisruptionTarget"))
				return rule->action;
		}
		if (rule->exit_codes && str_starts(rule->action, "Fail") && matches_signal(rule->exit_codes))
			return rule->action;
	}
	return "Count";
}

void *
object_job(const void *message)
{
	const Job *from = message;
	const Job__Spec *spec = OR_EMPTY(from->spec);
	const char *action = action_on_eviction(OR_EMPTY(spec->policy));
	int limit = spec->has_limit_per_index ? MIN(spec->limit, spec->limit_per_index) : spec->limit;
	struct batch_job *job = fact_new(struct batch_job);

	job->meta = object_meta(&job->fact, from->meta);
	if (str_eq(action, "Ignore"))
		job->retries = INT_MAX;
	else if (str_eq(action, "Count"))
		job->retries = MAX(limit, 0) - MAX(OR_EMPTY(from->status)->failed, 0);
	return job;
}
