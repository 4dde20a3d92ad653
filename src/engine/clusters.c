#include "engine/clusters.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "engine/access.h"
#include "engine/codec.h"
#include "engine/journal.h"
#include "engine/paths.h"

#define CLUSTER_FILE "%s/cluster.json"

/* How strongly a kubeconfig suggests a directory. */
enum likeness {
	UNLIKE,
	ALIKE_IN_ONE, /* a CA, which may sign several clusters; or the URL, with no CA to compare */
	ALIKE_IN_TWO,
	SEEN_BEFORE,
};

/* What a directory holds of the window, by bit. One cluster can have several from release 0.1. */
enum holding {
	HOLDS_FILE = 1,
	HOLDS_REPLACEMENT = 2,
	HOLDS_DRIVER = 4,
	HOLDS_OPEN = 8,
};

struct candidate {
	const char *directory, *uid;
	enum likeness likeness;
	unsigned holds;
	bool named;            /* it has the name that the kubeconfig would give it */
	int64_t remembered_ns; /* when its cluster file was written; 0 without one */
};

struct candidates {
	struct candidate *at;
	size_t len;
};

/* Only the few lines that matter are parsed, since `status` runs every few seconds. */
static void
skim_journal(struct pool *pool, const char *path, struct candidate *candidate)
{
	/* Journals can be long, so only the lines that may matter are decoded. */
	const char *const words[] = { pool_printf(pool, "\"%s\"", field_key(FIELD_CLUSTER_UID)),
		                      pool_printf(pool, "\"%s\"", record_names[RECORD_BEGIN]),
		                      pool_printf(pool, "\"%s\"", record_names[RECORD_ROLLBACK]),
		                      pool_printf(pool, "\"%s\"", record_names[RECORD_CLOSE]) };
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t size = 0;
	bool open = false;

	if (!file)
		return;
	for (ssize_t len; (len = getline(&line, &size, file)) > 0;) {
		struct record record = { 0 };
		bool matters = false;

		for (size_t i = 0; i < COUNT(words); i++)
			matters |= strstr(line, words[i]) != NULL;
		if (matters && !codec_read(line, (size_t)len, &record, &(struct err){ 0 })) {
			candidate->uid = str_or(candidate->uid,
			                        pool_str(pool, record_text(&record, FIELD_CLUSTER_UID)));
			candidate->holds |= record.type == RECORD_BEGIN ? HOLDS_REPLACEMENT : 0;
			open |= record.type == RECORD_BEGIN ||
			        (record.type == RECORD_ROLLBACK && !record_flag(&record, FIELD_RESCUE_ONLY));
			open &= record.type != RECORD_CLOSE;
		}
		pool_fini(&record.pool);
	}
	candidate->holds |=
		HOLDS_FILE | (open ? HOLDS_OPEN : 0) | (journal_is_taken(path) ? HOLDS_DRIVER : 0);
	free(line);
	fclose(file);
}

static enum likeness
likeness_of(struct overlap overlap, const struct candidate *candidate)
{
	bool one = overlap.ca || (overlap.url && overlap.no_ca);

	if (overlap.whole)
		return SEEN_BEFORE;
	if (one && (overlap.name || (overlap.ca && overlap.url)))
		return ALIKE_IN_TWO;
	/* So slight a likeness is worth the risk only for a journal, whose pin refuses another cluster. */
	return one && candidate->holds && (candidate->uid || !candidate->remembered_ns) ? ALIKE_IN_ONE
	                                                                                : UNLIKE;
}

static struct candidate
examine(struct pool *pool, const char *directory, const char *window, const struct access *access)
{
	struct candidate candidate = { directory };
	const char *path = pool_printf(pool, CLUSTER_FILE, directory), *name = strrchr(directory, '/') + 1;
	json_t *cluster = json_load_file(path, 0, NULL);
	char *servers = kubeconfig_read_file(pool, pool_printf(pool, "%s/api-servers", directory),
	                                     &(struct err){ 0 });
	struct stat file;

	if (window) {
		skim_journal(pool, paths_file(pool, directory, window, "jsonl"), &candidate);
		skim_journal(pool, paths_file(pool, directory, window, "stage.jsonl"), &candidate);
	}
	candidate.uid =
		str_or(candidate.uid, pool_str(pool, json_string_value(json_object_get(cluster, "uid"))));
	candidate.uid = str_or(candidate.uid, str_or(strsep(&servers, "\n"), NULL));
	if (cluster && !stat(path, &file))
		candidate.remembered_ns =
			(int64_t)file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec + 1;
	candidate.named = str_eq(name, pool_printf(pool, "%s-%s", access->name, access->suffix));
	candidate.likeness = likeness_of(
		access_overlap(access, name, json_object_get(cluster, "kubeconfigs")), &candidate);
	json_decref(cluster);
	return candidate;
}

/* Of two clusters that one kubeconfig has led to, the later has been built in the place of the earlier. */
static int64_t
compare_guesses(const struct candidate *a, const struct candidate *b)
{
	if (a->likeness != b->likeness)
		return (int)a->likeness - (int)b->likeness;
	return a->likeness == SEEN_BEFORE ? a->remembered_ns - b->remembered_ns : !b->holds - !a->holds;
}

/* The directory that says best whose the kubeconfig is. NULL if none does, or if two clusters tie. */
static const struct candidate *
guess(const struct candidates *candidates)
{
	const struct candidate *best = NULL;
	bool tied = false;

	EACH (candidate, candidates) {
		if (!candidate->likeness || (!candidate->uid && !candidate->remembered_ns))
			continue;

		int64_t lead = best ? compare_guesses(candidate, best) : 1;

		tied = lead ? tied && lead < 0 : tied || !str_eq(candidate->uid, best->uid);
		best = lead > 0 ? candidate : best;
	}
	return tied ? NULL : best;
}

static const struct candidate *
choose(const struct candidates *candidates, const char *uid)
{
	const struct candidate *best = NULL;

	EACH (candidate, candidates) {
		bool belongs = candidate->uid ? str_eq(candidate->uid, uid) : candidate->likeness != UNLIKE;

		if (belongs && (!best || candidate->holds > best->holds ||
		                (candidate->holds == best->holds && candidate->likeness > best->likeness)))
			best = candidate;
	}
	return best;
}

/* A kubeconfig that leads elsewhere in mid-replacement must meet the journal's pin, and not begin anew. */
static const struct candidate *
left_open(const struct candidates *candidates)
{
	EACH (candidate, candidates) {
		if (candidate->likeness == SEEN_BEFORE && candidate->holds & HOLDS_OPEN)
			return candidate;
	}
	return NULL;
}

struct cluster_match
clusters_find(struct pool *pool, const struct cluster_query *query)
{
	struct access access = access_of(pool, query->kubeconfig);
	struct names directories = file_list(pool, query->root, "");
	struct candidates candidates = { 0 };
	struct cluster_match match = { 0 };
	const char *suffix = access.suffix;

	EACH (directory, &directories) {
		struct candidate candidate = examine(pool, *directory, query->window, &access);

		*list_add(pool, &candidates) = candidate;
		match.name_in_use |= candidate.holds != 0;
		if (candidate.named)
			suffix = access_suffix(pool,
			                       str_hash(str_hash(0, query->uid), query->kubeconfig->server));
	}
	json_decref(access.digests);

	const struct candidate *likeliest = guess(&candidates);
	const struct candidate *chosen =
		choose(&candidates, str_or(query->uid, likeliest ? likeliest->uid : NULL));

	if ((!chosen || !chosen->holds) && left_open(&candidates))
		chosen = left_open(&candidates);
	match.found = chosen;
	match.certain =
		chosen && ((likeliest && likeliest->likeness == SEEN_BEFORE) ||
	                   (chosen->named && !chosen->remembered_ns && chosen->holds & HOLDS_REPLACEMENT));
	match.directory =
		chosen ? chosen->directory : pool_printf(pool, "%s/%s-%s", query->root, access.name, suffix);
	return match;
}

void
clusters_remember(const struct cluster_query *query, const char *directory)
{
	struct pool pool = { 0 };
	const char *path = pool_printf(&pool, CLUSTER_FILE, directory);
	struct access access = access_of(&pool, query->kubeconfig);
	json_t *before = json_load_file(path, 0, NULL), *seen = json_object_get(before, "kubeconfigs");
	const char *uid = json_string_value(json_object_get(before, "uid"));
	json_t *after = json_pack("{s:s*, s:o}", "uid", query->uid, "kubeconfigs",
	                          json_is_array(seen) ? json_copy(seen) : json_array());

	if (!access_overlap(&access, "", seen).whole)
		json_array_append(json_object_get(after, "kubeconfigs"), access.digests);
	if ((!uid || str_eq(uid, query->uid)) && !file_make_parents(path, 0777))
		paths_put(path, after);
	json_decref(after);
	json_decref(before);
	json_decref(access.digests);
	pool_fini(&pool);
}
