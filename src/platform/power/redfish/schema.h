/* This module interprets Redfish's documents. Any of them may be NULL or of the wrong shape. */
#pragma once

#include <jansson.h>

#include "base/err.h"
#include "core/spec/effect.h"

#define REDFISH_ROOT "/redfish/v1/"
#define REDFISH_BUTTON "PushPowerButton"

/* Returns the "https://host:port" of a window's `bmc.url`. */
const char *schema_origin(struct pool *pool, const char *url);
/* Returns a link's path, or NULL. A host is dropped, so that the login goes only to the named BMC. */
const char *schema_path(const char *link);
/* Returns the path in the object's "@odata.id". */
const char *schema_link(const json_t *object);

/*
 * Returns the member of a page of Systems that has this ID or path, or NULL. Without an ID, a sole member is
 * taken.
 */
const char *schema_choose_system(const json_t *page, const char *id, struct err *err);
/* Returns a new fact. Its `uuid` is the UUID, else the serial number, else NULL. */
struct power *schema_power(const json_t *system);
/* Returns whether the system has the pinned UUID or serial number. It is unknown if none is shown. */
enum answer schema_has_pin(const json_t *system, const char *pin);

const json_t *schema_reset_action(const json_t *system);
/* Returns the ResetType for an effect, among those that the action or its ActionInfo allows, or NULL. */
const char *schema_reset_type(enum effect_kind kind, const json_t *action, const json_t *info);

/* Describes an error reply. Returns true if it may only mean that the BMC is busy. */
bool schema_complaint(long status, const json_t *body, struct err *err);
