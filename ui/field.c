/* Typing into the palette, a filter or a dialog. Each holds FIELD_SIZE bytes. */
#include <limits.h>
#include <wchar.h>

#include "base/str.h"
#include "ui/model.h"

char *
field_filter(struct model *model)
{
	if (model->tab & MODES_TABLE)
		return table_list(model)->filter;
	return model->tab == MODE_LOG ? model->log_filter : model->nodes.filter;
}

static char *
edit(struct model *model)
{
	model->choice = -1;
	if (model->drawn.mode == MODE_BOXES)
		model->dialog.focus = (int)model->view.proposal.consent_count;
	if (model->drawn.mode == MODE_PALETTE)
		return model->command;
	return model->drawn.mode == MODE_FILTER ? field_filter(model) : model->dialog.typed;
}

void
field_type(struct model *model, uint32_t code)
{
	char bytes[MB_LEN_MAX], *text;
	size_t added = wcrtomb(bytes, (wchar_t)code, &(mbstate_t){ 0 }), len;

	/* A Space that was not trusted to tick a box must not start the name either. */
	if (added > sizeof(bytes) ||
	    (code == ' ' && model->drawn.mode == MODE_BOXES && !model->dialog.typed[0]))
		return;
	text = edit(model);
	len = strlen(text);
	if (len + added < FIELD_SIZE)
		*(char *)mempcpy(text + len, bytes, added) = '\0';
}

void
field_erase(struct model *model, bool all)
{
	char *text = edit(model);
	size_t len = all ? 0 : strlen(text);

	while (len && (text[--len] & 0xc0) == 0x80)
		continue;
	text[len] = '\0';
}

bool
field_fits(struct model *model, const char *text)
{
	if (strlen(text) < TEXT_SIZE)
		return true;
	model_notice(model, "that is too long: it may have %d bytes", TEXT_SIZE - 1);
	return false;
}
