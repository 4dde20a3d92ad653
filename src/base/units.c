#include "base/units.h"

#include <ctype.h>
#include <time.h>

#include "base/str.h"

struct unit {
	const char *suffix;
	long double factor;
};

/* Not strtod, which follows the locale and takes "inf" and hexadecimal. */
static bool
take_number(const char **at, long double *value)
{
	long double divisor = 1;
	int digits = 0;

	for (*value = 0; isdigit((unsigned char)**at); (*at)++, digits++)
		*value = *value * 10 + (**at - '0');
	if (**at == '.') {
		for ((*at)++; isdigit((unsigned char)**at); (*at)++, digits++) {
			*value = *value * 10 + (**at - '0');
			divisor *= 10;
		}
	}
	*value /= divisor;
	return digits > 0 && digits < 40;
}

static const struct unit *
take_unit(const char **at, const struct unit *units)
{
	for (; units->suffix; units++) {
		if (str_starts(*at, units->suffix)) {
			*at += strlen(units->suffix);
			return units;
		}
	}
	return NULL;
}

bool
units_parse_duration(const char *text, int64_t *ms)
{
	static const struct unit units[] = {
		{ "ms", 1 }, { "s", 1e3 }, { "m", 60e3 }, { "h", 3600e3 }, { "d", 86400e3 }, { 0 },
	};
	long double total = 0, number;

	do {
		const struct unit *unit = take_number(&text, &number) ? take_unit(&text, units) : NULL;

		if (!unit)
			return false;
		total += number * unit->factor;
		text += strspn(text, " ");
	} while (*text);
	if (total > 1e13)
		return false;
	*ms = (int64_t)(total + 0.5);
	return true;
}

struct short_text
units_duration(int64_t ms)
{
	struct short_text out;
	long long s = MAX(ms, 0) / 1000;

	if (s < 1 && ms > 0)
		str_set(out.text, "0.%ds", (int)(ms / 100));
	else if (s < 60)
		str_set(out.text, "%llds", s);
	else if (s < 3600 && s % 60)
		str_set(out.text, "%lldm%02llds", s / 60, s % 60);
	else if (s < 3600)
		str_set(out.text, "%lldm", s / 60);
	else if (s < 2 * 86400LL)
		str_set(out.text, "%lldh%02lldm", s / 3600, s / 60 % 60);
	else
		str_set(out.text, "%lldd", s / 86400);
	return out;
}

bool
units_parse_time(const char *text, int64_t *ms)
{
	struct tm time = { 0 }, zone = { 0 };
	long double fraction = 0;
	const char *at = strptime(text, "%Y-%m-%d", &time);

	at = at && *at && strchr("Tt ", *at) ? strptime(at + 1, "%H:%M", &time) : NULL;
	if (at && *at == ':' && (at = strptime(at, ":%S", &time)) && *at == '.' &&
	    !take_number(&at, &fraction))
		return false;
	if (!at)
		return false;
	at += *at == ' ';
	at = str_eq_nocase(at, "Z") || str_eq_nocase(at, "UTC") ? "" : strptime(at, "%z", &zone);

	struct tm day = { .tm_year = time.tm_year, .tm_mon = time.tm_mon, .tm_mday = time.tm_mday };

	/* timegm would make the 30th of February a day in March. */
	timegm(&day);
	if (!at || *at || day.tm_mday != time.tm_mday || strspn(text, "0123456789") != 4 ||
	    SECONDS(labs(zone.tm_gmtoff)) >= MINUTES(24 * 60))
		return false;
	*ms = SECONDS(timegm(&time) - zone.tm_gmtoff) + (int64_t)(fraction * 1000 + 1e-6);
	return true;
}

struct short_text
units_time(int64_t ms)
{
	struct short_text out = { "" };
	int fraction = (int)((ms % 1000 + 1000) % 1000);
	time_t seconds = ms / 1000 - (ms % 1000 < 0);
	struct tm time;

	if (gmtime_r(&seconds, &time))
		strftime(out.text, sizeof(out.text), "%Y-%m-%dT%H:%M:%S", &time);
	str_append(out.text, ".%03dZ", fraction);
	return out;
}

bool
units_parse_quantity(const char *text, int64_t *milli)
{
	static const struct unit units[] = {
		{ "Ki", 0x1p10 }, { "Mi", 0x1p20 }, { "Gi", 0x1p30 }, { "Ti", 0x1p40 },
		{ "Pi", 0x1p50 }, { "Ei", 0x1p60 }, { "n", 1e-9L },   { "u", 1e-6L },
		{ "m", 1e-3L },   { "k", 1e3 },     { "M", 1e6 },     { "G", 1e9 },
		{ "T", 1e12 },    { "P", 1e15 },    { "E", 1e18 },    { 0 },
	};
	long double value;

	text += *text == '+';
	if (!take_number(&text, &value))
		return false;
	if (toupper((unsigned char)*text) == 'E' && text[1] && strchr("+-0123456789", text[1])) {
		char *end;
		long power = strtol(text + 1, &end, 10);

		if (power > 30 || power < -30)
			return false;
		for (; power; power += power < 0 ? 1 : -1)
			value = power < 0 ? value / 10 : value * 10;
		text = end;
	} else {
		const struct unit *unit = take_unit(&text, units);

		value *= unit ? unit->factor : 1;
	}
	value *= 1000;
	*milli = value > 9e18 ? INT64_MAX : (int64_t)value + (value - (int64_t)value > 1e-7L);
	return !*text;
}

struct short_text
units_bytes(int64_t bytes)
{
	static const char *const names[] = { "KiB", "MiB", "GiB", "TiB" };
	struct short_text out;

	str_set(out.text, "%lld B", (long long)bytes);
	for (size_t i = 0; i < COUNT(names) && bytes >= 1024; i++, bytes /= 1024)
		str_set(out.text, "%lld.%d %s", (long long)bytes / 1024, (int)(bytes % 1024 * 10 / 1024),
		        names[i]);
	return out;
}

bool
units_parse_version(const char *text, struct version *version)
{
	int parts[3] = { 0 };
	size_t count = 0;

	text = str_or(text, "");
	text += *text == 'v';

	const char *metadata = strchrnul(text, '+'), *build = metadata + strlen(metadata);

	while (build > metadata && isdigit((unsigned char)build[-1]))
		build--;
	while (count < COUNT(parts) && isdigit((unsigned char)*text)) {
		char *end;
		long part = strtol(text, &end, 10);

		parts[count++] = (int)MIN(part, 999999);
		text = *end == '.' ? end + 1 : "";
	}
	*version =
		(struct version){ parts[0], parts[1], parts[2], (int)MIN(strtol(build, NULL, 10), 999999) };
	return count >= 2;
}

int
units_compare_versions(struct version a, struct version b)
{
	return a.major != b.major   ? a.major - b.major
	       : a.minor != b.minor ? a.minor - b.minor
	                            : a.patch - b.patch;
}
