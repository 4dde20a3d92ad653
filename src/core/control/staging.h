/* A staging takes two requests that no other window does: REQUEST_RESTAGE and REQUEST_SET_ASIDE. */
#pragma once

#include "core/core.h"

int staging_request(struct core *core, const struct request *request, struct err *err);
