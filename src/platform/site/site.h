/* For every platform that makes a change by running a line of the site's. */
#pragma once

#include "net/child.h"
#include "platform/poller.h"

/* The directory of a window's PID files. Each starts with a line "DEADLINE-MS EFFECT OBJECT". */
#define SITE_RUNNING "running"

/*
 * Completes the job's request, whose timeout is set. The command is interrupted before it is killed,
 * and has a PID file while it runs, by which the next pitwall finds it if this one is killed.
 */
void site_track(struct job *job, struct child_request *request);
