/* Where counting proves nothing: tries every way in which the other pods could shut a pod out. */
#include <string.h>

#include "base/str.h"
#include "core/forecast/world.h"

enum {
	SITES_MOST = 16,
	FOES_MOST = 48,
	LOSSES_MOST = 10,    /* in rehearsals, after which its odds are plain */
	EFFORT_MOST = 50000, /* looks at a foe in one search */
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
	bool repeats; /* it is the same as the foe before it */
	bool roams;   /* it may also go where it does no harm */
};

struct siege {
	struct world *world;
	struct trip *trip;
	struct site *sites[SITES_MOST];
	struct load free[SITES_MOST];
	int count;
	unsigned shut;      /* from the start */
	int64_t give_up_at; /* of the world's effort */
	LIST(struct foe) foes;
};

static unsigned
shut_by(const struct siege *siege, const struct tenant *other, const struct site *site)
{
	unsigned shut = 0;

	EACH (tie, &siege->trip->rivals) {
		const int *of_site = tie->topology->of_site;

		if (tie->other != other || of_site[site->index] < 0)
			continue;
		for (int i = 0; i < MIN(siege->count, SITES_MOST); i++)
			shut |= (unsigned)(of_site[siege->sites[i]->index] == of_site[site->index]) << i;
	}
	return shut;
}

static void
add_foe(struct siege *siege, struct trip *other, bool lingers)
{
	struct world *world = siege->world;
	struct foe foe = { other };

	EACH (site, &world->sites) {
		struct post post = { -1 };
		bool known = false;

		if (!trip_may_be_on(world, other, site) &&
		    !(site == world->leaving && trip_may_be_home(other) && lingers))
			continue;
		for (int i = 0; i < siege->count; i++)
			post.site = siege->sites[i] == site ? i : post.site;
		post.shuts = shut_by(siege, other->tenant, site);
		foe.roams |= post.site < 0 && !post.shuts;
		EACH (earlier, &foe.posts)
			known |= earlier->site == post.site && earlier->shuts == post.shuts;
		if (!known && (post.site >= 0 || post.shuts))
			*list_add(&world->scratch, &foe.posts) = post;
	}
	if (foe.posts.len && (lingers || !foe.roams))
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

/* How much of the way it goes towards filling a site. */
static double
share_of(const struct siege *siege, const struct trip *foe, int at)
{
	const struct load *need = &siege->trip->need;
	double share = 0;

	EACH_RESOURCE (r, siege->world) {
		if (need->of[r])
			share = MAX(share, (double)foe->need.of[r] /
			                           (double)(siege->free[at].of[r] - need->of[r] + 1));
	}
	return MIN(share, 1);
}

/* Whether the foes that are left can shut all open sites from `at` on, if each gave its best share of one. */
static bool
are_enough(const struct siege *siege, unsigned shut, int at)
{
	double shares = 1e-9;

	for (int i = 0; i < siege->count; i++) {
		shut |= (unsigned)(i < at || !fits(siege, siege->trip, i, false)) << i;
		shares -= !(shut & 1U << i);
	}
	EACH (foe, &siege->foes) {
		double best = 0;

		for (size_t i = 0; !foe->placed && i < foe->posts.len; i++) {
			const struct post *post = &foe->posts.at[i];
			double share = 0;

			if (post->site >= 0 && !(shut & 1U << post->site))
				share = share_of(siege, foe->trip, post->site);
			best = MAX(best, share + __builtin_popcount(post->shuts & ~shut));
		}
		shares += best;
	}
	return shares >= 0;
}

static void
take_post(struct siege *siege, const struct foe *foe, const struct post *post, int sign)
{
	if (post->site >= 0)
		load_add(siege->world, &siege->free[post->site], &foe->trip->need, -sign);
}

static bool falls(struct siege *siege, unsigned shut, int at, size_t first);

static bool
falls_with(struct siege *siege, unsigned shut, int at, struct foe *foe, const struct post *post)
{
	if (post->site >= 0 && !fits(siege, foe->trip, post->site, true))
		return false;
	foe->placed = true;
	take_post(siege, foe, post, 1);

	bool fell = falls(siege, shut | post->shuts, at, (size_t)(foe - siege->foes.at) + 1);

	take_post(siege, foe, post, -1);
	foe->placed = false;
	return fell;
}

/* Whether the sites from `at` on can all be shut. A search that runs too long counts as yes. */
static bool
falls(struct siege *siege, unsigned shut, int at, size_t first)
{
	for (; at < siege->count && (shut & 1U << at || !fits(siege, siege->trip, at, false)); at++)
		first = 0;
	if (at == siege->count || siege->world->effort <= siege->give_up_at)
		return true;
	siege->world->effort -= (first ? 1 : siege->count - at) * (int)siege->foes.len;
	if (!can_fall(siege, at, first))
		return false;
	for (int later = at + 1; !first && later < siege->count; later++) {
		if (!(shut & 1U << later) && !can_fall(siege, later, 0))
			return false;
	}
	if (!first && !are_enough(siege, shut, at))
		return false;
	for (size_t i = first; i < siege->foes.len; i++) {
		struct foe *foe = &siege->foes.at[i];

		if (foe->repeats && !foe[-1].placed)
			continue;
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

static bool
add_site(struct siege *siege, struct site *site)
{
	if (siege->count == SITES_MOST)
		return false;
	EACH_RESOURCE (r, siege->world)
		siege->free[siege->count].of[r] =
			site_limit(siege->world, site, r) - site->stock->settled.of[r];
	siege->sites[siege->count++] = site;
	return true;
}

static bool
sort_foes(struct siege *siege)
{
	if (siege->foes.len)
		qsort(siege->foes.at, siege->foes.len, sizeof(*siege->foes.at), by_need);
	for (size_t i = 1; i < siege->foes.len; i++) {
		struct foe *foe = &siege->foes.at[i];

		foe->repeats = !by_need(foe, foe - 1) && foe->posts.len == foe[-1].posts.len &&
		               !memcmp(foe->posts.at, foe[-1].posts.at, foe->posts.len * sizeof(struct post));
	}
	return siege->foes.len <= FOES_MOST;
}

/* False if there are too many sites or foes. */
static bool
lay_siege(struct siege *siege, const bool *sites)
{
	struct world *world = siege->world;
	struct trip *trip = siege->trip;

	EACH (site, &world->sites) {
		if (sites[site->index] && !add_site(siege, site))
			return false;
	}
	EACH (other, &world->trips) {
		if (siege->count && *other != trip && !trip_precedes(trip, *other) &&
		    siege->foes.len <= FOES_MOST)
			add_foe(siege, *other, true);
	}
	/* A rival that stays put, or is yet to leave, is taken to be one even if that is not certain. */
	EACH (tie, &trip->rivals) {
		const struct site *site = tenant_site(world, tie->other);

		if (tie->other->trip && trip_precedes(trip, tie->other->trip))
			site = world->leaving;
		siege->shut |= site && site->present ? shut_by(siege, tie->other, site) : 0;
	}
	return sort_foes(siege);
}

bool
siege_leaves_one_of(struct world *world, struct trip *trip, const bool *sites)
{
	struct siege siege = { world, trip, .give_up_at = MAX(world->effort - EFFORT_MOST, 0) };

	return world->effort > 0 && lay_siege(&siege, sites) && !falls(&siege, siege.shut, 0, 0);
}

/* From 0 to 1, and the same in every forecast. */
static double
draw(uint64_t *seed)
{
	*seed = *seed * UINT64_C(6364136223846793005) + 1442695040888963407;
	return (double)(*seed >> 40) / (1 << 24);
}

/* The mean share of CPU, memory and the like that a foe would leave free. */
static double
emptiness(struct siege *siege, const struct trip *foe, int at)
{
	double sum = 0, count = 1e-9;

	for (size_t r = RESOURCE_CPU; r < siege->world->resource_count; r++) {
		if (!foe->need.of[r])
			continue;
		sum += (double)(siege->free[at].of[r] - foe->need.of[r]) /
		       (double)MAX(site_limit(siege->world, siege->sites[at], r), 1);
		count++;
	}
	return sum / count;
}

/* A scheduler that spreads, packs or does neither, and more or less by chance, as preferences would have it.
 */
static bool
survives(struct siege *siege, int taste, uint64_t *seed)
{
	const struct foe *order[FOES_MOST];
	const struct post *taken[FOES_MOST] = { 0 };
	double chance = draw(seed);
	unsigned shut = siege->shut;
	bool open = false;

	for (size_t i = 0; i < siege->foes.len; i++) {
		size_t other = (size_t)(draw(seed) * (double)(i + 1));

		order[i] = other < i ? order[other] : NULL;
		order[other] = &siege->foes.at[i];
	}
	for (size_t i = 0; i < siege->foes.len; i++) {
		double best = 0;

		EACH (post, &order[i]->posts) {
			if (post->site >= 0 && !fits(siege, order[i]->trip, post->site, true))
				continue;

			double score =
				chance * draw(seed) +
				(post->site < 0 ? 1 : taste * emptiness(siege, order[i]->trip, post->site));

			if (!taken[i] || score > best) {
				taken[i] = post;
				best = score;
			}
		}
		siege->world->effort -= 2 * (int64_t)order[i]->posts.len;
		if (taken[i]) {
			take_post(siege, order[i], taken[i], 1);
			shut |= taken[i]->shuts;
		}
	}
	for (int at = 0; at < siege->count; at++)
		open |= !(shut & 1U << at) && fits(siege, siege->trip, at, false);
	for (size_t i = 0; i < siege->foes.len; i++) {
		if (taken[i])
			take_post(siege, order[i], taken[i], -1);
	}
	return open;
}

int
siege_rehearse(struct world *world, struct trip *trip, const bool *sites)
{
	struct siege siege = { world, trip };
	uint64_t seed = 0;
	int survived = 0;

	if (world->effort <= 0 || !lay_siege(&siege, sites))
		return 0;
	for (int i = 0; i < REHEARSALS && i - survived < LOSSES_MOST; i++)
		survived += survives(&siege, i % 3 - 1, &seed);
	return survived;
}

/* Whether the foes from `first` on can all have a post that spares one site. As above, too long is yes. */
static bool
spares(struct siege *siege, unsigned shut, size_t first)
{
	bool open = false;

	for (int at = 0; at < siege->count; at++)
		open |= !(shut & 1U << at) && fits(siege, siege->trip, at, true);
	siege->world->effort -= siege->count;
	if (!open || first == siege->foes.len || siege->world->effort <= siege->give_up_at)
		return open;

	const struct foe *foe = &siege->foes.at[first];

	EACH (post, &foe->posts) {
		if (post->site >= 0 && !fits(siege, foe->trip, post->site, true))
			continue;
		take_post(siege, foe, post, 1);

		bool spared = spares(siege, shut | post->shuts, first + 1);

		take_post(siege, foe, post, -1);
		if (spared)
			return true;
	}
	return false;
}

bool
siege_leaves_none(struct world *world, struct trip *trip)
{
	struct siege siege = { world, trip, .give_up_at = MAX(world->effort - EFFORT_MOST, 0) };

	EACH (tie, &trip->rivals) {
		if (!tie->sure)
			return false;
	}
	EACH (site, &world->sites) {
		if (trip_bar(world, trip, site) == BAR_NONE && !add_site(&siege, site))
			return false;
	}
	EACH (other, &world->trips) {
		if (trip_precedes(*other, trip) && (*other)->pod_forecast.outcome == POD_MOVES)
			add_foe(&siege, *other, false);
	}
	return sort_foes(&siege) && !spares(&siege, 0, 0);
}
