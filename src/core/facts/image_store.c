/* The names of images, and a machine's store of them. */
#include "base/str.h"
#include "core/facts/facts.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:/@"

const char *const image_place_names[] = {
	[IMAGE_MISSING] = "missing",
	[IMAGE_LISTED] = "listed",
	[IMAGE_STAGED] = "staged",
	[IMAGE_STORED] = "stored",
};

static bool
is_digest(const char *text)
{
	const char *hex = strchr(text, ':');

	return hex && hex > text && strlen(++hex) >= 64 && !hex[strspn(hex, "0123456789abcdef")];
}

const char *
image_full_name(struct pool *pool, const char *name)
{
	if (str_empty(name) || name[strspn(name, NAME_CHARACTERS)] || strchr("._-:/@", *name) ||
	    strstr(name, "//"))
		return NULL;

	char *digest = pool_str(pool, name), *path = strsep(&digest, "@");
	const char *registry = "docker.io";
	size_t first = strcspn(path, "/");

	if (path[first] && (strcspn(path, ".:") < first || str_starts(path, "localhost/")))
		registry = strsep(&path, "/");
	if (str_eq(registry, "index.docker.io"))
		registry = "docker.io";

	char *tag = path;

	strsep(&tag, ":");
	if (!*path || str_ends(path, "/") || strpbrk(path, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") ||
	    (tag && (!*tag || strpbrk(tag, ":/"))) || (digest && !is_digest(digest)))
		return NULL;
	return pool_printf(pool, "%s/%s%s%c%s", registry,
	                   str_eq(registry, "docker.io") && !strchr(path, '/') ? "library/" : "", path,
	                   digest ? '@' : ':', digest ? digest : str_or(tag, "latest"));
}

struct stored_image *
image_store_add(struct image_store *store, const char *name, enum image_place place)
{
	struct pool *pool = &store->fact.pool;
	const char *full = str_or(image_full_name(pool, name), "");

	EACH (known, &store->images) {
		if (known->place == place && str_eq(known->name, full))
			return known;
	}

	struct stored_image *image = list_add(pool, &store->images);

	*image = (struct stored_image){ full, place };
	return image;
}

/* The CRI keeps an image's ID as one more name for it. */
void
image_store_fill(struct image_store *store, const struct pairs *digests)
{
	struct pool *pool = &store->fact.pool;
	struct pairs ids = { 0 };

	EACH (each, digests) {
		if (str_starts(each->key, "sha256:"))
			pairs_add(pool, &ids, each->value, each->key);
		else
			image_store_add(store, each->key, IMAGE_STORED)->digest = pool_str(pool, each->value);
	}
	EACH (image, &store->images)
		image->id = pairs_get(&ids, image->digest);
}
