/* The event log: the journal in words, with notices and the gates' changes between. */
#pragma once

#include "core/gates/evaluator.h"
#include "core/spec/lines.h"

struct log_entry {
	int64_t at_ms;
	enum tone tone;
	char *text;
};

struct noted_state {
	uint64_t subject; /* It is a hash of the gate's name and the machine's ID. */
	enum state state;
};

struct log {
	VEC(struct log_entry) entries;
	VEC(struct noted_state) states;
};

void log_fini(struct log *log);
void log_add(struct log *log, int64_t at_ms, enum tone tone, const char *format, ...) PRINTF(4, 5);
void log_record(struct log *log, const struct record *record);
/* Adds a line for each gate that has begun or ceased to block. */
void log_results(struct log *log, const struct gate_results *results, int64_t now_ms);
