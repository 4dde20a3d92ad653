/* A session is one login to vCenter. Every call shares it, and it is renewed when it lapses. */
#pragma once

#include "platform/platform.h"
#include "platform/power/vsphere/soap.h"

struct session;

struct session_result {
	struct soap_reply reply;
	const char *error; /* The error is set unless the method succeeded. For a fault, it is the message. */
	/* This is what the error means for a change. */
	enum outcome outcome;
};

/* session_call copies the request. */
struct session_request {
	const char *method;
	const char *type, *id; /* Without an ID, the call goes to vCenter's one object of that type. */
	const char *arguments; /* The arguments are XML, or NULL. */
	bool changes;
	void (*done)(void *arg, const struct session_result *result);
	void *arg;
};

void *session_new(const struct platform_env *env);
/* `done` runs exactly once, perhaps inside this call. */
void session_call(struct session *session, const struct session_request *request);
/* Returns the ID of the latest login, which is not its secret cookie. */
const char *session_key(const struct session *session);
/* Ends every call, and any made later. */
void session_cancel(void *self);
/* Logs out within a short time, and frees the session. No call may be left. */
void session_close(void *self);
