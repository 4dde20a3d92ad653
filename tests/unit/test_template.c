/* The pod that a set would make, what it names, and what the server's answers to its dry run mean. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "platform/kube/template.h"

/* Single quotes stand for double ones. */
static json_t *
parse(const char *text)
{
	char *copy = xstrdup(text);

	for (char *quote = copy; (quote = strchr(quote, '\''));)
		*quote = '"';

	json_t *json = json_loads(copy, 0, NULL);

	free(copy);
	assert_non_null(json);
	return json;
}

static void
a_stateful_pod_has_its_claims_and_names_all_that_it_needs(void **state)
{
	json_t *set = parse(
		"{'metadata': {'name': 'db', 'uid': 'u'}, 'spec': {'volumeClaimTemplates': [{'metadata': "
		"{'name': 'data'}}],"
		" 'template': {'metadata': {'labels': {'app': 'db'}}, 'spec': {'serviceAccountName': 'robot',"
		"  'nodeSelector': {'secret': 'no'}, 'imagePullSecrets': [{'name': 'no'}],"
		"  'volumes': [{'name': 'data', 'emptyDir': {}}, {'name': 'a', 'secret': {'secretName': "
		"'tls'}},"
		"   {'name': 'b', 'projected': {'sources': [{'secret': {'name': 'tls'}}, {'configMap': "
		"{'name': 'ca'}}]}},"
		"   {'name': 'c', 'configMap': {'name': 'no', 'optional': true}}, {'name': 'unused', "
		"'secret': {'secretName': 'no'}}],"
		"  'containers': [{'volumeMounts': [{'name': 'a'}, {'name': 'c'}]}],"
		"  'initContainers': [{'volumeMounts': [{'name': 'b'}], 'env': [{'valueFrom': "
		"{'secretKeyRef': {'name': 'login', 'key': "
		"'k'}}}]}]}}}}");
	json_t *pod = template_pod("StatefulSet", set);
	struct pool pool = { 0 };
	struct references references = template_references(&pool, pod);
	char *text = json_dumps(pod, JSON_COMPACT), found[200] = "";

	EACH (reference, &references)
		str_append(found, "%s/%s ", reference->resource, reference->name);
	assert_string_equal(found, "serviceaccounts/robot secrets/tls configmaps/ca secrets/login ");
	assert_non_null(strstr(text, "\"claimName\":\"data-db-0\""));
	assert_null(strstr(text, "emptyDir"));
	assert_null(template_pod("ReplicaSet", NULL));
	free(text);
	json_decref(pod);
	json_decref(set);
	pool_fini(&pool);
}

#define QUOTA(used, limited)                                                                                 \
	"pods \"a-x\" is forbidden: exceeded quota: q, requested: pods=1,requests.cpu=1, used: " used        \
	", limited: " limited

static void
answers(void **state)
{
	static const struct {
		long status;
		const char *message, *meaning;
	} rows[] = {
		{ 201, NULL, "" },
		{ 409, "pods \"db-0\" already exists", "" },
		{ 403, "pods \"a-x\" is forbidden: violates PodSecurity", "refused: violates PodSecurity" },
		{ 422, "Pod \"a-x\" is invalid: spec.containers: Required", "refused: spec.containers" },
		{ 400, "admission webhook \"p\" denied the request: no", "refused: admission webhook" },
		{ 500, "Internal error occurred: failed calling webhook \"p\"", "again" },
		{ 500, "admission webhook \"p\" denied the request: no", "refused: admission webhook" },
		{ 403, QUOTA("pods=5,requests.cpu=1500m", "pods=5,requests.cpu=2"), "full: exceeded quota" },
		{ 403, QUOTA("pods=5,requests.cpu=2500m", "pods=5,requests.cpu=2"),
		  "refused: exceeded quota" },
		{ 403, "pods is forbidden: User \"u\" cannot create resource \"pods\"",
		  "unproved: this user" },
		{ 403, NULL, "unproved: this user" },
		{ 400, "admission webhook \"p\" does not support dry run", "unproved: a webhook" },
		{ 403, "pods \"a-x\" is forbidden: status unknown for quota: q", "again" },
		{ 429, "too many requests", "again" },
		{ 502, NULL, "again" },
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		struct admission *fact = fact_new(struct admission);
		json_t *answer = json_pack("{s:s, s:s}", "kind", "Status", "message", rows[i].message);
		char meaning[300] = "";

		if (!template_read_answer(fact, rows[i].status, answer))
			str_set(meaning, "again");
		else if (fact->refusal || fact->full_quota)
			str_set(meaning, "%s: %s", fact->refusal ? "refused" : "full",
			        str_or(fact->refusal, fact->full_quota));
		else if (fact->unproved.len)
			str_set(meaning, "unproved: %s", fact->unproved.at[0]);
		if (!str_starts(meaning, rows[i].meaning) || !*meaning != !*rows[i].meaning)
			fail_msg("row %zu: \"%s\"", i, meaning);
		json_decref(answer);
		fact_free(fact);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stateful_pod_has_its_claims_and_names_all_that_it_needs),
		cmocka_unit_test(answers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
