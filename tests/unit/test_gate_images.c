#include "tests/unit/gate_cases.h"

#define HEX(digit) digit "123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define ONE "sha256:" HEX("1")
#define TWO "sha256:" HEX("2")
#define TAGGED "r.test/web:1"
#define PINNED "r.test/db@" ONE

static struct image_store *
store(struct stage *s)
{
	return stage_get(s, SOURCE_IMAGES, s->successor, "");
}

static struct stage *
with_store(struct stage *s, bool running)
{
	s->window.images.of_old = true;
	store_put_take(&s->store, stage_feed(s, SOURCE_IMAGES, s->successor), fact_new(struct image_store));
	store(s)->running = running;
	return s;
}

static struct stage *
booted(void)
{
	return with_store(booted_worker(), false);
}

static struct stage *
joined(void)
{
	return with_store(joined_worker(), true);
}

static struct pod *
runs(struct stage *s, const char *image)
{
	struct pod *pod = stage_add_pod(s, "shop/app", "worker-1", NULL);

	*list_add(&s->pool, &pod->images) = (struct pod_image){ image, ONE };
	return pod;
}

static void
has(struct stage *s, const char *image, enum image_place place, const char *digest)
{
	*list_add(&s->pool, &store(s)->images) = (struct stored_image){ image, place, digest };
}

static void
tried(struct stage *s, enum effect_kind kind, const char *image, enum outcome outcome)
{
	*list_add(&s->pool, &s->progress->sent_effects) = (struct sent_effect){
		.kind = kind, .object = image, .outcome = outcome, .text = "403", .sent_ms = AGO(SECONDS(5))
	};
}

static void
names_are_those_of_containerd(void **state)
{
	static const struct pair rows[] = {
		{ "nginx", "docker.io/library/nginx:latest" },
		{ "shop/web:7", "docker.io/shop/web:7" },
		{ "index.docker.io/nginx:1", "docker.io/library/nginx:1" },
		{ "localhost/web", "localhost/web:latest" },
		{ "r.test:5000/web", "r.test:5000/web:latest" },
		{ "r.test/db:9@" ONE, PINNED },
		{ "" },
		{ "--all" },
		{ "web:1; true" },
		{ "https://r.test/web" },
		{ "r.test/Web:1" },
		{ "web:" },
		{ "web@sha256:12" },
	};
	struct pool pool = { 0 };

	for (size_t i = 0; i < COUNT(rows); i++)
		assert_string_equal(str_or(image_full_name(&pool, rows[i].key), "-"),
		                    str_or(rows[i].value, "-"));
	pool_fini(&pool);
}

static void
before_the_join(void **state)
{
	struct table table = { &gate_image_cache, "new", booted };

	ROW(SKIPPED, "names no images", s->window.images.of_old = false);
	ROW(MET, "1 image staged", runs(s, PINNED), has(s, PINNED, IMAGE_STAGED, ONE));
	ROW(DOUBTFUL, "mutable tag", runs(s, TAGGED), has(s, TAGGED, IMAGE_STAGED, ONE));
	ROW(DOUBTFUL, "the old node runs", runs(s, TAGGED), has(s, TAGGED, IMAGE_STAGED, TWO));
	ROW(DOUBTFUL, "only listed", runs(s, PINNED), has(s, PINNED, IMAGE_LISTED, NULL));
	ROW(DOUBTFUL, "not staged", runs(s, PINNED));
	ROW(UNMET, "is gone", s->window.staging = true, runs(s, PINNED),
	    tried(s, EFFECT_COPY_IMAGE, PINNED, OUTCOME_DONE));
}

static void
after_it(void **state)
{
	struct table table = { &gate_image_cache, "new", joined };
	const enum effect_kind pull = EFFECT_PULL_IMAGE;

	ROW(MET, "1 image in", runs(s, PINNED), has(s, PINNED, IMAGE_STORED, ONE));
	ROW(UNMET, "missing", runs(s, PINNED));
	ROW(UNMET, "missing", stage_add_name(s, &s->window.images.names, PINNED));
	ROW(UNMET, "a mutable tag", runs(s, TAGGED), has(s, TAGGED, IMAGE_STORED, ONE));
	ROW(UNMET, "pulling", runs(s, TAGGED), tried(s, pull, TAGGED, OUTCOME_PENDING));
	ROW(MET, "1 mutable tag pulled", runs(s, TAGGED), has(s, TAGGED, IMAGE_STORED, ONE),
	    tried(s, pull, TAGGED, OUTCOME_DONE));
	ROW(DOUBTFUL, "the old node runs", runs(s, TAGGED), has(s, TAGGED, IMAGE_STORED, TWO),
	    tried(s, pull, TAGGED, OUTCOME_DONE));
	ROW(BROKEN, "cannot pull " TAGGED ": 403", runs(s, TAGGED), tried(s, pull, TAGGED, OUTCOME_FAILED));
	ROW(DOUBTFUL, "pull secret", runs(s, TAGGED)->has_pull_secret = true,
	    tried(s, pull, TAGGED, OUTCOME_FAILED));
	ROW(BROKEN, "never pull", runs(s, TAGGED)->images.at->never_pulled = true);
	ROW(MET, "0 mutable", runs(s, TAGGED)->images.at->never_pulled = true,
	    has(s, TAGGED, IMAGE_STORED, ONE));
	ROW(DOUBTFUL, "after the pulls", tried(s, pull, PINNED, OUTCOME_DONE),
	    runs(s, TAGGED)->meta.created_ms = STAGE_NOW_MS);
	ROW(MET, "0 images", runs(s, TAGGED)->mirror = true);
	ROW(MET, "0 images", runs(s, TAGGED)->phase = PHASE_SUCCEEDED);
	ROW(UNMET, "not running", store(s)->running = false);
	ROW(UNKNOWN, "no news", stage_stale(s, SOURCE_IMAGES, s->successor));
}

static void
answers(struct stage *s, bool ok)
{
	struct reply *reply = fact_new(struct reply);

	reply->ok = ok;
	store_put_take(&s->store, stage_feed(s, SOURCE_ADDRESS, stage_context(s)->successor->target.address),
	               reply);
}

static struct stage *
takeover(void)
{
	return stage_replace(stage_new(), "worker-1", "worker-1");
}

static void
only_a_parked_machine_is_staged(void **state)
{
	struct table table = { &gate_parked, "new", worker };

	ROW(MET, "silent", answers(s, false));
	ROW(UNMET, "is live", answers(s, true));
	ROW(UNKNOWN, "", stage_stale(s, SOURCE_POWER, s->successor), answers(s, false));
	ROW(BROKEN, "not powered off", answers(s, false), POWER(s, s->successor)->on = ANSWER_YES);
	table.given = takeover;
	ROW(BROKEN, "still holds", answers(s, false));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_those_of_containerd),
		cmocka_unit_test(before_the_join),
		cmocka_unit_test(after_it),
		cmocka_unit_test(only_a_parked_machine_is_staged),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
