/*
 * A power provider reads and switches machines through one outside system. The platform does what all
 * providers share: it polls, reads before a change, and sends no change that has happened already.
 */
#pragma once

#include "platform/poller.h"

/* A request is one poll or one change of one machine. It is valid until the poll or the operation ends. */
struct power_request {
	void *self;  /* The provider's `open` returned this. */
	void *state; /* The provider has `state_size` bytes here, zeroed at first. */
	const struct target *target;
	struct pool *pool;
	struct poller *poller; /* This is NULL in a change. */
	struct operation *op;  /* This is NULL in a poll. */
	uint64_t began_ms;     /* The loop's clock gives this time. */
	struct power *power;   /* A read puts its new fact here, and the request owns the fact. */
	enum outcome outcome;  /* After a failed read, this is what the failure means for a change. */
	struct err err;

	/* The rest is private. */
	const struct power_provider *provider;
	void (*next)(struct power_request *request, const struct power *power);
};

/* Only `read` and `change` are required. */
struct power_provider {
	size_t state_size;
	/* Starts nothing remote. */
	void *(*open)(const struct platform_env *env);
	/* Ends every call soon, because the platform is closing. */
	void (*cancel)(void *self);
	/* Logs out and frees `self`, once every request has ended. */
	void (*close)(void *self);

	/* Reads the machine and checks its pin. It leads to one power_read_done or power_read_fail. */
	void (*read)(struct power_request *request);
	/* Hastens the end of a poll that is no longer needed. */
	void (*abort)(struct poller *poller);
	/*
	 * Sends the operation's effect and leads to one operation_end. `power` is borrowed from the read
	 * before it.
	 */
	void (*change)(struct power_request *request, const struct power *power);
	/* A change is sent without a read before it, so `change` gets no `power`. */
	bool skips_read;
	/* The machine is already on its way to the effect's state while it shows this `state`. */
	const char *under_way[EFFECT_COUNT];
};

extern const struct power_provider power_vsphere, power_redfish, power_command;

enum power_failure {
	POWER_READ_FAILED,
	POWER_READ_NOT_NOW,  /* A change may be tried again later. */
	POWER_READ_IMPOSTOR, /* The machine is not the pinned one. */
};

/*
 * Returns the outcome of a change that was refused for a cause outside the machine. A shutdown is then sent
 * again: if it failed, the power of a guest that nobody has asked would be cut.
 */
enum outcome power_refusal(const struct power_request *request);
/* Returns the timeout of a request, given how long the one before it took to be answered or to time out. */
int64_t power_timeout_ms(int64_t took_ms);
/* Ends the read with the fact in `request->power`. */
void power_read_done(struct power_request *request);
void power_read_fail(struct power_request *request, enum power_failure failure, const char *format, ...)
	PRINTF(3, 4);
/* If a call of the read had an error, this fails the read and returns true. */
bool power_call_failed(struct power_request *request, const char *error, enum outcome outcome);
/*
 * Reads the machine for a change. The operation ends as done if the machine is in the state asked for.
 * Otherwise `next` runs, with NULL for `power` if the read failed.
 */
void power_check(struct power_request *request,
                 void (*next)(struct power_request *request, const struct power *power));
