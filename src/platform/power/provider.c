#include "platform/power/provider.h"

/* A BMC that is busy with its host's boot can take most of this, with no slow answer to warn of that. */
#define LEAST_TIMEOUT_MS SECONDS(30)

int64_t
power_timeout_ms(int64_t took_ms)
{
	return MAX(read_allowance_ms(took_ms), LEAST_TIMEOUT_MS);
}

static bool
is_reached(const struct power_request *request, const struct power *power)
{
	enum effect_kind kind = request->op->effect.kind;

	return power->on == (kind == EFFECT_POWER_ON ? ANSWER_YES : ANSWER_NO) ||
	       str_eq(power->state, request->provider->under_way[kind]);
}

void
power_read_done(struct power_request *request)
{
	struct power *power = request->power;

	request->power = NULL;
	if (request->poller) {
		poller_put_take(request->poller, power);
		return;
	}
	if (is_reached(request, power))
		operation_end(request->op, OUTCOME_DONE, "it was %s already", power->state);
	else
		request->next(request, power);
	fact_free(power);
}

enum outcome
power_refusal(const struct power_request *request)
{
	return request->op && request->op->effect.kind == EFFECT_SHUTDOWN ? OUTCOME_NOT_NOW : OUTCOME_FAILED;
}

void
power_read_fail(struct power_request *request, enum power_failure failure, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	err_format(&request->err, "%s", pool_vprintf(request->pool, format, args));
	va_end(args);
	fact_free(request->power);
	request->power = NULL;
	request->outcome = failure == POWER_READ_NOT_NOW  ? OUTCOME_NOT_NOW
	                   : failure == POWER_READ_FAILED ? power_refusal(request)
	                                                  : OUTCOME_FAILED;
	if (request->poller)
		poller_fail(request->poller, failure == POWER_READ_IMPOSTOR ? FEED_IMPOSTOR : FEED_FAILED,
		            "%s", request->err.text);
	else
		request->next(request, NULL);
}

bool
power_call_failed(struct power_request *request, const char *error, enum outcome outcome)
{
	/* A read changes nothing, so a call with an unknown outcome can be made again. */
	if (error)
		power_read_fail(request, outcome == OUTCOME_FAILED ? POWER_READ_FAILED : POWER_READ_NOT_NOW,
		                "%s", error);
	return error;
}

void
power_check(struct power_request *request,
            void (*next)(struct power_request *request, const struct power *power))
{
	request->next = next;
	request->provider->read(request);
}
