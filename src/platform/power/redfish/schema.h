/* What Redfish's documents mean. Any of them may be NULL or of the wrong shape. */
#pragma once

#include <jansson.h>

#include "base/err.h"
#include "core/spec/effect.h"

#define REDFISH_ROOT "/redfish/v1/"
#define REDFISH_BUTTON "PushPowerButton"

/* "https://host:port" of a window's `bmc.url`. */
const char *schema_origin(struct pool *pool, const char *url);
/* A link's path, or NULL. A host in it is dropped: the login goes to no one but the BMC that was named. */
const char *schema_path(const char *link);
/* The path in the object's "@odata.id". */
const char *schema_link(const json_t *object);

/* The member of a page of Systems that has this ID or path, or without one the only member; else NULL. */
const char *schema_choose_system(const json_t *page, const char *id, struct err *err);
/* A new fact. Its `uuid` is the UUID, else the serial number, else NULL. */
struct power *schema_power(const json_t *system);
/* Whether the system has the pinned UUID or serial number; unknown where it shows none of that kind. */
enum answer schema_has_pin(const json_t *system, const char *pin);

const json_t *schema_reset_action(const json_t *system);
/* The ResetType for an effect, among those that the action or its ActionInfo allows; else NULL. */
const char *schema_reset_type(enum effect_kind kind, const json_t *action, const json_t *info);

/* Describes an error reply. True if it may only mean that the BMC is busy. */
bool schema_complaint(long status, const json_t *body, struct err *err);
