/* One login to vCenter, shared by every call and renewed when it lapses. */
#pragma once

#include "platform/platform.h"
#include "platform/power/vsphere/soap.h"

struct session;

struct session_result {
	struct soap_reply reply;
	const char *error; /* set unless the method succeeded; for a fault, its message */
	/* With an error: what that means for a change. */
	enum outcome outcome;
};

/* Copied by session_call. */
struct session_request {
	const char *method;
	const char *type, *id; /* without an ID: vCenter's one object of that type */
	const char *arguments; /* XML, or NULL */
	bool changes;
	void (*done)(void *arg, const struct session_result *result);
	void *arg;
};

void *session_new(const struct platform_env *env);
/* `done` runs exactly once, perhaps inside this call. */
void session_call(struct session *session, const struct session_request *request);
/* Ends every call, and any made later. */
void session_cancel(void *self);
/* Once no call is left. Logs out, briefly, and frees it. */
void session_close(void *self);
