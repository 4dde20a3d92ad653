/* Tells the window's webhook of each stop. */
#pragma once

#include "core/journal/record.h"
#include "net/http.h"
#include "platform/secret.h"

struct alarm {
	const struct platform_env *env;
	struct secret url;
	struct http *http;
	size_t pending;
};

void alarm_init(struct alarm *alarm, const struct platform_env *env);
/* Ignores any record but a stop. A failure becomes a notice. */
void alarm_raise(struct alarm *alarm, const struct record *record);
void alarm_close(struct alarm *alarm);
/* Once the loop has run dry. */
void alarm_fini(struct alarm *alarm);
