/* Where counting proves nothing: tries every way in which the other pods could shut a pod out. */
#include "core/forecast/world.h"

enum {
	SITES_MOST = 16,
	FOES_MOST = 48,
	EFFORT_MOST = 200000, /* looks at a foe in one drain, which must not hold up the loop */
};

/* A place that another pod may take. Sets of sites are bits, by their index in the siege. */
struct post {
	int site;       /* the site that it then loads, or -1 for one that the pod cannot use anyway */
	unsigned shuts; /* the sites that its being there shuts */
};

struct foe {
	const struct trip *trip;
	LIST(struct post) posts;
	bool placed;
};

struct siege {
	struct world *world;
	struct trip *trip;
	struct site *sites[SITES_MOST];
	struct load free[SITES_MOST];
	int count, effort;
	LIST(struct foe) foes;
};

static unsigned
shut_by(const struct siege *siege, const struct tenant *other, const struct site *site)
{
	unsigned shut = 0;

	EACH (tie, &siege->trip->rivals) {
		const int *of_site = tie->topology->of_site;

		for (int i = 0; tie->other == other && of_site[site->index] >= 0 && i < siege->count; i++)
			shut |= (unsigned)(of_site[siege->sites[i]->index] == of_site[site->index]) << i;
	}
	return shut;
}

static void
add_foe(struct siege *siege, struct trip *other)
{
	struct world *world = siege->world;
	struct foe foe = { other };

	EACH (site, &world->sites) {
		struct post post = { -1 };
		bool known = false;

		if (!tie_may_be_on(world, &(struct tie){ other->tenant }, site))
			continue;
		for (int i = 0; i < siege->count; i++)
			post.site = siege->sites[i] == site ? i : post.site;
		post.shuts = shut_by(siege, other->tenant, site);
		EACH (earlier, &foe.posts)
			known |= earlier->site == post.site && earlier->shuts == post.shuts;
		if (!known && (post.site >= 0 || post.shuts))
			*list_add(&world->scratch, &foe.posts) = post;
	}
	if (foe.posts.len)
		*list_add(&world->scratch, &siege->foes) = foe;
}

static bool
fits(const struct siege *siege, const struct trip *trip, int at, bool once_ebbed)
{
	const struct load *ebbing = &siege->sites[at]->stock->ebbing;

	EACH_RESOURCE (r, siege->world) {
		if (trip->need.of[r] &&
		    trip->need.of[r] > siege->free[at].of[r] + (once_ebbed ? ebbing->of[r] : 0))
			return false;
	}
	return true;
}

/* Whether the foes from `first` on could still shut the site, if all of them went for it. */
static bool
can_fall(const struct siege *siege, int at, size_t first)
{
	struct load left = siege->free[at];

	for (size_t i = first; i < siege->foes.len; i++) {
		EACH (post, &siege->foes.at[i].posts) {
			if (siege->foes.at[i].placed)
				break;
			if (post->shuts & 1U << at)
				return true;
			if (post->site == at)
				load_add(siege->world, &left, &siege->foes.at[i].trip->need, -1);
		}
	}
	EACH_RESOURCE (r, siege->world) {
		if (siege->trip->need.of[r] && siege->trip->need.of[r] > left.of[r])
			return true;
	}
	return false;
}

static bool falls(struct siege *siege, unsigned shut, int at, size_t first);

static bool
falls_with(struct siege *siege, unsigned shut, int at, struct foe *foe, const struct post *post)
{
	if (post->site >= 0 && !fits(siege, foe->trip, post->site, true))
		return false;
	foe->placed = true;
	if (post->site >= 0)
		load_add(siege->world, &siege->free[post->site], &foe->trip->need, -1);

	bool fell = falls(siege, shut | post->shuts, at, (size_t)(foe - siege->foes.at) + 1);

	if (post->site >= 0)
		load_add(siege->world, &siege->free[post->site], &foe->trip->need, 1);
	foe->placed = false;
	return fell;
}

/* Whether the sites from `at` on can all be shut. A search that runs too long counts as yes. */
static bool
falls(struct siege *siege, unsigned shut, int at, size_t first)
{
	for (; at < siege->count && (shut & 1U << at || !fits(siege, siege->trip, at, false)); at++)
		first = 0;
	if (at == siege->count || siege->effort < 0)
		return true;
	siege->effort -= (siege->count - at) * (int)siege->foes.len;
	for (int later = at; later < siege->count; later++) {
		if (!(shut & 1U << later) && !can_fall(siege, later, later == at ? first : 0))
			return false;
	}
	for (size_t i = first; i < siege->foes.len; i++) {
		struct foe *foe = &siege->foes.at[i];

		EACH (post, &foe->posts) {
			if (!foe->placed && (post->site == at || post->shuts & 1U << at) &&
			    falls_with(siege, shut, at, foe, post))
				return true;
		}
	}
	return false;
}

/* The large first, which finds a way soonest where there is one. */
static int
by_need(const void *a, const void *b)
{
	const struct load *one = &((const struct foe *)a)->trip->need,
			  *other = &((const struct foe *)b)->trip->need;

	for (size_t r = 0; r < RESOURCES_MOST; r++) {
		if (one->of[r] != other->of[r])
			return one->of[r] < other->of[r] ? 1 : -1;
	}
	return 0;
}

bool
siege_leaves_one_of(struct world *world, struct trip *trip, const bool *sites)
{
	struct siege siege = { world, trip, .effort = EFFORT_MOST / (int)MAX(world->trips.len, 8) };
	unsigned shut = 0;

	EACH (site, &world->sites) {
		if (!sites[site->index])
			continue;
		if (siege.count == SITES_MOST)
			return false;
		EACH_RESOURCE (r, world)
			siege.free[siege.count].of[r] =
				site_limit(world, site, r) - site->stock->settled.of[r];
		siege.sites[siege.count++] = site;
	}
	EACH (other, &world->trips) {
		if (*other != trip && !trip_precedes(trip, *other))
			add_foe(&siege, *other);
		if (siege.foes.len > FOES_MOST)
			return false;
	}
	/* A rival that stays put, but that is not certainly one, is taken to be. */
	EACH (tie, &trip->rivals) {
		const struct site *site = tenant_site(world, tie->other);

		shut |= site && site->present ? shut_by(&siege, tie->other, site) : 0;
	}
	if (siege.foes.len)
		qsort(siege.foes.at, siege.foes.len, sizeof(*siege.foes.at), by_need);
	return !falls(&siege, shut, 0, 0);
}
