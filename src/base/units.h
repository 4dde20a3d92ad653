/* Durations, times, quantities and versions, to and from text. The parsers return false on bad input. */
#pragma once

#include "base/mem.h"

#define SECONDS(n) ((int64_t)(n)*1000)
#define MINUTES(n) SECONDS((n)*60)

/* Returned by value, so that `units_duration(ms).text` can stand among a call's arguments. */
struct short_text {
	char text[40];
};

/* "90s", "1h30m", "1.5h", "250ms", "2d". A bare number is refused: its unit would be a guess. */
bool units_parse_duration(const char *text, int64_t *ms);
/* "0.4s", "41s", "1m05s", "6m", "2h10m", "3d". */
struct short_text units_duration(int64_t ms);

/* RFC 3339, to and from milliseconds since 1970. Written in UTC, with milliseconds. */
bool units_parse_time(const char *text, int64_t *ms);
struct short_text units_time(int64_t ms);

/* A Kubernetes quantity ("100m", "1.5Gi", "1e3"), in thousandths, rounded up and saturating. */
bool units_parse_quantity(const char *text, int64_t *milli);
/* "512 B", "24.0 MiB". */
struct short_text units_bytes(int64_t bytes);

struct version {
	int major, minor, patch;
};

/* "v1.33.4+rke2r1", "3.5.26" or "1.34"; what follows the numbers is ignored. */
bool units_parse_version(const char *text, struct version *version);
int units_compare_versions(struct version a, struct version b);
