/* This module reads and writes durations, times, quantities and versions. Bad input parses as false. */
#pragma once

#include "base/mem.h"

#define SECONDS(n) ((int64_t)(n)*1000)
#define MINUTES(n) SECONDS((n)*60)

/* This is returned by value, so that `units_duration(ms).text` can be an argument of a call. */
struct short_text {
	char text[40];
};

/* Reads "90s", "1h30m", "1.5h", "250ms" or "2d". A bare number is refused, since it has no unit. */
bool units_parse_duration(const char *text, int64_t *ms);
/* Writes "0.4s", "41s", "1m05s", "6m", "2h10m" or "3d". */
struct short_text units_duration(int64_t ms);

/*
 * These convert between RFC 3339 and milliseconds since 1970. A time is written in UTC. One that is read may
 * lack its seconds and have a space before its zone, as in "2026-12-31 10:00 UTC".
 */
bool units_parse_time(const char *text, int64_t *ms);
struct short_text units_time(int64_t ms);

/* Reads a Kubernetes quantity ("100m", "1.5Gi", "1e3") in thousandths. It rounds up and saturates. */
bool units_parse_quantity(const char *text, int64_t *milli);
/* Writes "512 B" or "24.0 MiB". */
struct short_text units_bytes(int64_t bytes);

struct version {
	int major, minor, patch;
	int build; /* It is the number that ends "+rke2r3", or 0. Comparisons ignore it. */
};

/* Reads "v1.33.4+rke2r1", "3.5.26" or "1.34". */
bool units_parse_version(const char *text, struct version *version);
int units_compare_versions(struct version a, struct version b);
