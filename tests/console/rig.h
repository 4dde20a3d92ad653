/* The console without a terminal: bytes go in, and text comes out. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/console/fake.h"
#include "ui/draw.h"

extern struct rig {
	struct fake fake;
	struct model model;
	struct decoder decoder;
	struct canvas canvas;
	struct buf screen; /* the latest frame */
	int64_t now_ms;
} rig;

/* Starts afresh, and draws the first frame. */
void rig_open(const char *context, int width, int height);
void rig_resize(int width, int height);
void rig_frame(void);
/* One read, `after_ms` after the last, and then a frame. */
void rig_send(const char *bytes, int after_ms);
/* Each byte on its own, at a person's pace. */
void rig_type(const char *keys);
bool rig_shows(const char *text);
/* A file of the source tree, which lasts until the next call. */
const char *rig_source(const char *path);
