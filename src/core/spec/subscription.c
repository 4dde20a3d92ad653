#include "core/spec/subscription.h"

#include "base/str.h"

struct subscription *
subscribe(struct subscriber *subscriber, enum source source, const char *subject)
{
	struct subscriptions *subscriptions = subscriber->subscriptions;

	EACH (known, &subscriptions->list) {
		if (known->source == source && str_eq(known->subject, str_or(subject, "")))
			return known;
	}

	struct subscription *added = list_add(&subscriptions->pool, &subscriptions->list);

	*added = (struct subscription){
		.source = source,
		.subject = pool_str(&subscriptions->pool, str_or(subject, "")),
		.since_ms = subscriber->since_ms,
	};
	return added;
}

void
subscribe_target(struct subscriber *subscriber, enum source source, const struct target *target)
{
	if (source == SOURCE_POWER || target->address)
		subscribe(subscriber, source, target->id.text)->target =
			target_copy(&subscriber->subscriptions->pool, target);
}
