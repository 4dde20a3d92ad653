#include "ui/theme.h"

#include "base/str.h"
#include "config/data.h"
#include "config/yaml.h"
#include "ui/ui.h"

static const struct {
	const char *name;
	unsigned attributes; /* without colour, and where a theme leaves the role out */
} roles[ROLE_COUNT] = {
	[ROLE_TEXT] = { "text", 0 },
	[ROLE_DIM] = { "dim", 0 },
	[ROLE_HEADING] = { "heading", STYLE_BOLD },
	[ROLE_BORDER] = { "border", STYLE_DIM },
	[ROLE_FOCUS] = { "focus", STYLE_BOLD },
	[ROLE_SELECTED] = { "selected", STYLE_REVERSE },
	[ROLE_KEY] = { "key", STYLE_BOLD },
	[ROLE_COMMAND] = { "command", STYLE_UNDERLINE },
	[ROLE_BAR] = { "bar", 0 },
	[ROLE_BAR_STRONG] = { "bar-strong", STYLE_BOLD },
	[ROLE_BAR_KEY] = { "bar-key", STYLE_BOLD },
	[ROLE_PASS] = { "pass", 0 },
	[ROLE_WARN] = { "warn", STYLE_BOLD },
	[ROLE_WAIT] = { "wait", STYLE_BOLD },
	[ROLE_FAIL] = { "fail", STYLE_BOLD },
	[ROLE_UNKNOWN] = { "unknown", STYLE_BOLD },
	[ROLE_BADGE_GO] = { "badge-go", STYLE_REVERSE },
	[ROLE_BADGE_BUSY] = { "badge-busy", STYLE_REVERSE },
	[ROLE_BADGE_WARN] = { "badge-warn", STYLE_BOLD | STYLE_REVERSE },
	[ROLE_BADGE_STOP] = { "badge-stop", STYLE_BOLD | STYLE_REVERSE },
};

/* In the order of their bits. */
static const char *attribute_words[] = { "bold", "dim", "underline", "reverse" };

/* In the palette's order, from -1. */
static const char *colour_words[] = {
	"default",     "black",        "red",           "green",       "yellow",
	"blue",        "magenta",      "cyan",          "white",       "bright-black",
	"bright-red",  "bright-green", "bright-yellow", "bright-blue", "bright-magenta",
	"bright-cyan", "bright-white",
};

static const struct colour own = { -1, -1 };

struct theme
theme_colourless(void)
{
	struct theme theme;

	for (int role = 0; role < ROLE_COUNT; role++)
		theme.styles[role] = (struct style){ own, own, roles[role].attributes };
	return theme;
}

short
theme_colour(struct colour colour, int available)
{
	if (available >= 256)
		return colour.of_256;
	if (available >= 16 || colour.of_16 < 8)
		return colour.of_16;
	/* Grey has no darker twin but black, which may be the background. */
	return (short)(colour.of_16 == 8 ? -1 : colour.of_16 - 8);
}

static int
index_of(const char *word, const struct names *words)
{
	for (size_t i = 0; i < words->len; i++) {
		if (str_eq_nocase(word, words->at[i]))
			return (int)i;
	}
	return -1;
}

/* NAME, or NUMBER/NAME: the number where there are 256 colours. */
static int
read_colour(const struct yaml *node, const char *word, struct colour *colour, struct err *err)
{
	const struct names known = { colour_words, COUNT(colour_words) };
	char *end;
	long number = strtol(word, &end, 10);
	const char *name = end == word ? word : end + 1;
	int index;

	if (end != word && (*end != '/' || number < 0 || number > 255))
		return yaml_fail(node, err,
		                 "'%s' should be a number from 0 to 255 and a name, as in 208/yellow", word);
	index = index_of(name, &known);
	if (index < 0)
		return yaml_unknown(node, "colour", name, &known, err);
	*colour = (struct colour){ (short)(end == word ? index - 1 : number), (short)(index - 1) };
	return 0;
}

/* [ATTRIBUTE...] [COLOUR] [on COLOUR] */
static int
read_style(const struct yaml *node, struct style *style, struct err *err)
{
	const struct names attributes = { attribute_words, COUNT(attribute_words) };
	bool has_fore = false;
	char *rest;

	if (yaml_expect(node, YAML_TEXT, err) < 0)
		return -1;
	rest = pool_str(node->file->pool, node->text);
	style->attributes = 0;
	for (char *word; (word = strtok_r(rest, " \t\n", &rest));) {
		int attribute = index_of(word, &attributes);
		struct colour *colour = &style->fore;

		if (attribute >= 0) {
			style->attributes |= 1U << attribute;
			continue;
		}
		if (str_eq_nocase(word, "on")) {
			colour = &style->back;
			word = strtok_r(rest, " \t\n", &rest);
		} else if (has_fore) {
			return yaml_fail(node, err, "'%s' is a second colour; a background follows 'on'",
			                 word);
		}
		if (!word)
			return yaml_fail(node, err, "'on' needs a colour after it");
		if (read_colour(node, word, colour, err) < 0)
			return -1;
		has_fore = true;
	}
	return 0;
}

static int
read_theme(const struct yaml *root, struct theme *theme, struct err *err)
{
	const char *words[ROLE_COUNT];
	const struct names known = { words, ROLE_COUNT };

	if (yaml_expect(root, YAML_MAP, err) < 0)
		return -1;
	if (!root->items.len)
		return yaml_fail(root, err, "the theme is empty");
	for (int role = 0; role < ROLE_COUNT; role++)
		words[role] = roles[role].name;
	EACH (item, &root->items) {
		if (!names_has(&known, item->key))
			return yaml_unknown(item, "key", item->key, &known, err);
	}
	*theme = theme_colourless();
	for (int role = 0; role < ROLE_COUNT; role++) {
		const struct yaml *node = yaml_get(root, roles[role].name);

		theme->styles[role].fore = theme->styles[ROLE_TEXT].fore;
		theme->styles[role].back = theme->styles[ROLE_TEXT].back;
		if (node && read_style(node, &theme->styles[role], err) < 0)
			return -1;
	}
	return 0;
}

struct theme *
theme_load(const char *name_or_path, struct err *err)
{
	struct pool pool = { 0 };
	struct theme *theme = xcalloc(1, sizeof(*theme));
	const char *name = str_or(name_or_path, "dark");
	const char *path = data_is_path(name) ? name : data_find(&pool, "themes", name, err);
	const struct yaml *root = path ? yaml_load(&pool, path, YAML_STRICT, err) : NULL;

	if (!root || read_theme(root, theme, err) < 0) {
		theme_free(theme);
		theme = NULL;
	}
	pool_fini(&pool);
	return theme;
}

void
theme_free(struct theme *theme)
{
	free(theme);
}
