#include "core/spec/subscription.h"

#include "base/str.h"

struct subscription *
subscribe(struct subscriber *subscriber, enum source source, const char *subject)
{
	struct subscriptions *subscriptions = subscriber->subscriptions;
	struct positions alike = index_find(&subscriptions->by_subject, str_or(subject, ""));

	EACH (position, &alike) {
		if (subscriptions->list.at[*position].source == source)
			return &subscriptions->list.at[*position];
	}

	struct subscription *added = list_add(&subscriptions->pool, &subscriptions->list);

	*added = (struct subscription){
		.source = source,
		.subject = pool_str(&subscriptions->pool, str_or(subject, "")),
		.since_ms = subscriber->since_ms,
	};
	index_add(&subscriptions->pool, &subscriptions->by_subject, added->subject,
	          subscriptions->list.len - 1);
	return added;
}

void
subscribe_target(struct subscriber *subscriber, enum source source, const struct target *target)
{
	if (source == SOURCE_POWER || target->address)
		subscribe(subscriber, source, target->id.text)->target =
			target_copy(&subscriber->subscriptions->pool, target);
}
