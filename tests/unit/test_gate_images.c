#include "tests/unit/gate_cases.h"

#define HEX(digit) digit "123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define ONE "sha256:" HEX("1")
#define TWO "sha256:" HEX("2")
#define TAGGED "r.test/web:1"
#define PINNED "r.test/db@" ONE

static struct image_store *
store(struct fixture *f)
{
	return fixture_get(f, SOURCE_IMAGES, f->successor, "");
}

static struct fixture *
with_store(struct fixture *f, bool running)
{
	f->window.images.of_old = true;
	store_put_take(&f->store, fixture_feed(f, SOURCE_IMAGES, f->successor), fact_new(struct image_store));
	store(f)->running = running;
	return f;
}

static struct fixture *
booted(void)
{
	return with_store(booted_worker(), false);
}

static struct fixture *
joined(void)
{
	return with_store(joined_worker(), true);
}

static struct pod *
runs(struct fixture *f, const char *image)
{
	struct pod *pod = fixture_add_pod(f, "shop/app", "worker-1", NULL);

	*list_add(&f->pool, &pod->images) = (struct pod_image){ image, ONE };
	return pod;
}

static void
has(struct fixture *f, const char *image, enum image_place place, const char *digest)
{
	*list_add(&f->pool, &store(f)->images) = (struct stored_image){ image, place, digest };
}

static void
tried(struct fixture *f, enum effect_kind kind, const char *image, enum outcome outcome)
{
	*list_add(&f->pool, &f->progress->sent_effects) = (struct sent_effect){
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

	ROW(SKIPPED, "names no images", f->window.images.of_old = false);
	ROW(MET, "1 image staged", runs(f, PINNED), has(f, PINNED, IMAGE_STAGED, ONE));
	ROW(DOUBTFUL, "mutable tag", runs(f, TAGGED), has(f, TAGGED, IMAGE_STAGED, ONE));
	ROW(DOUBTFUL, "the old node runs", runs(f, TAGGED), has(f, TAGGED, IMAGE_STAGED, TWO));
	ROW(DOUBTFUL, "only listed", runs(f, PINNED), has(f, PINNED, IMAGE_LISTED, NULL));
	ROW(DOUBTFUL, "not staged", runs(f, PINNED));
	ROW(UNMET, "is gone", f->window.staging = true, runs(f, PINNED),
	    tried(f, EFFECT_COPY_IMAGE, PINNED, OUTCOME_DONE));
}

static void
after_it(void **state)
{
	struct table table = { &gate_image_cache, "new", joined };
	const enum effect_kind pull = EFFECT_PULL_IMAGE;

	ROW(MET, "1 image in", runs(f, PINNED), has(f, PINNED, IMAGE_STORED, ONE));
	ROW(UNMET, "missing", runs(f, PINNED));
	ROW(UNMET, "missing", fixture_add_name(f, &f->window.images.names, PINNED));
	ROW(UNMET, "a mutable tag", runs(f, TAGGED), has(f, TAGGED, IMAGE_STORED, ONE));
	ROW(UNMET, "pulling", runs(f, TAGGED), tried(f, pull, TAGGED, OUTCOME_PENDING));
	ROW(MET, "1 mutable tag pulled", runs(f, TAGGED), has(f, TAGGED, IMAGE_STORED, ONE),
	    tried(f, pull, TAGGED, OUTCOME_DONE));
	ROW(DOUBTFUL, "the old node runs", runs(f, TAGGED), has(f, TAGGED, IMAGE_STORED, TWO),
	    tried(f, pull, TAGGED, OUTCOME_DONE));
	ROW(BROKEN, "cannot pull " TAGGED ": 403", runs(f, TAGGED), tried(f, pull, TAGGED, OUTCOME_FAILED));
	ROW(DOUBTFUL, "pull secret", runs(f, TAGGED)->has_pull_secret = true,
	    tried(f, pull, TAGGED, OUTCOME_FAILED));
	ROW(BROKEN, "never pull", runs(f, TAGGED)->images.at->never_pulled = true);
	ROW(MET, "0 mutable", runs(f, TAGGED)->images.at->never_pulled = true,
	    has(f, TAGGED, IMAGE_STORED, ONE));
	ROW(DOUBTFUL, "after the pulls", tried(f, pull, PINNED, OUTCOME_DONE),
	    runs(f, TAGGED)->meta.created_ms = FIXTURE_NOW_MS);
	ROW(MET, "0 images", runs(f, TAGGED)->mirror = true);
	ROW(MET, "0 images", runs(f, TAGGED)->phase = PHASE_SUCCEEDED);
	ROW(UNMET, "not running", store(f)->running = false);
	ROW(UNKNOWN, "no news", fixture_stale(f, SOURCE_IMAGES, f->successor));
}

static void
answers(struct fixture *f, bool ok)
{
	struct reply *reply = fact_new(struct reply);

	reply->ok = ok;
	store_put_take(&f->store,
	               fixture_feed(f, SOURCE_ADDRESS, fixture_context(f)->successor->target.address), reply);
}

static struct fixture *
takeover(void)
{
	return fixture_replace(fixture_new(), "worker-1", "worker-1");
}

static void
only_a_parked_machine_is_staged(void **state)
{
	struct table table = { &gate_parked, "new", worker };

	ROW(MET, "silent", answers(f, false));
	ROW(UNMET, "is live", answers(f, true));
	ROW(UNKNOWN, "", fixture_stale(f, SOURCE_POWER, f->successor), answers(f, false));
	ROW(BROKEN, "not powered off", answers(f, false), POWER(f, f->successor)->on = ANSWER_YES);
	table.given = takeover;
	ROW(BROKEN, "still holds", answers(f, false));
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
