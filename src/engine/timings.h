/* The platform that reads, from a cluster's latest journals, how long steps and terminations have taken. */
#pragma once

#include "platform/platform.h"

extern const struct platform platform_timings;
