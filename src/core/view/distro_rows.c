/* Lets a machine's distribution add its own rows to a pane. */
#include "core/view/panes.h"

static const struct distro_pane *
rows_of(const struct pane_content *content, enum pane pane)
{
	return &machine_distro(content->context, content->machine)->panes[pane];
}

bool
distro_overview(struct pane_content *content, enum pane pane)
{
	return rows_of(content, pane)->overview && rows_of(content, pane)->overview(content);
}

void
distro_facts(struct pane_content *content, enum pane pane)
{
	if (rows_of(content, pane)->facts)
		rows_of(content, pane)->facts(content);
}

void
distro_commands(struct pane_content *content, enum pane pane)
{
	if (rows_of(content, pane)->commands)
		rows_of(content, pane)->commands(content);
}
