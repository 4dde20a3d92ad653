#include "tests/console/rig.h"

#include <locale.h>
#include <stdio.h>

struct rig rig;

void
rig_open(const char *context, int width, int height)
{
	struct console_link link = fake_link(&rig.fake);

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	decoder_fini(&rig.decoder);
	canvas_fini(&rig.canvas);
	buf_fini(&rig.screen);
	memset(&rig, 0, sizeof(rig));
	assert_true(fake_context(&rig.fake, context));
	model_init(&rig.model, &link);
	rig_resize(width, height);
}

void
rig_resize(int width, int height)
{
	canvas_reset(&rig.canvas, width, height);
	rig_frame();
}

void
rig_frame(void)
{
	model_update(&rig.model);
	canvas_reset(&rig.canvas, rig.canvas.width, rig.canvas.height);
	draw_screen(&rig.model, &rig.canvas);
	model_shown(&rig.model);
	buf_drop(&rig.screen, rig.screen.len);
	for (int y = 0; y < rig.canvas.height; y++) {
		for (int x = 0; x < rig.canvas.width; x++) {
			struct cell cell = canvas_cell(&rig.canvas, x, y);

			if (cell.code)
				buf_printf(&rig.screen, cell.mark ? "%lc%lc" : "%lc", cell.code, cell.mark);
		}
		while (rig.screen.len && rig.screen.at[rig.screen.len - 1] == ' ')
			rig.screen.len--;
		buf_puts(&rig.screen, "\n");
	}
}

static void
press(void)
{
	model_update(&rig.model);
	EACH (key, &rig.decoder.keys)
		bindings_press(&rig.model, *key);
	rig_frame();
}

void
rig_send(const char *bytes, int after_ms)
{
	decoder_feed(&rig.decoder, bytes, strlen(bytes), rig.now_ms += after_ms);
	press();
	if (rig.decoder.state == DECODE_ESCAPE) {
		decoder_expire(&rig.decoder);
		press();
	}
}

void
rig_type(const char *keys)
{
	for (; *keys; keys++)
		rig_send((char[]){ *keys, '\0' }, 200);
}

bool
rig_shows(const char *text)
{
	return strstr(buf_text(&rig.screen), text);
}

const char *
rig_source(const char *path)
{
	static char text[1 << 16];
	FILE *file;

	str_set(text, "%s/%s", str_or(getenv("srcdir"), "."), path);
	file = fopen(text, "r");
	assert_non_null(file);
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return text;
}
