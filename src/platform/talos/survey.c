#include "base/units.h"
#include "platform/talos/talos.h"

enum {
	READ_MS = SECONDS(5),
	ANSWER_MOST = 50000, /* resources of one type */
};

static bool
on_message(void *arg, const uint8_t *bytes, size_t len)
{
	struct finding *finding = arg;
	struct pool *pool = &finding->survey->pool;

	if (finding->question->method)
		return !finding->reply &&
		       (finding->reply = grpc_unpack(pool, finding->question->reply, bytes, len));

	const Talos__Listed *listed = grpc_unpack(pool, &talos__listed__descriptor, bytes, len);
	const Talos__Resource *resource = listed ? listed->resource : NULL;
	const char *text = resource && resource->meta && resource->spec ? resource->spec->yaml : NULL;
	const struct yaml *spec =
		text ? yaml_parse(pool, "", text, strlen(text), YAML_LENIENT, &(struct err){ 0 }) : NULL;

	if (!spec || finding->resources.len == ANSWER_MOST)
		return false;

	struct yaml *added = list_add(pool, &finding->resources);

	*added = *spec;
	added->key = resource->meta->id;
	return true;
}

static void ask(struct finding *finding);

static void
release(struct survey *survey)
{
	if (--survey->pending)
		return;
	survey->done(survey);
	pool_fini(&survey->pool);
	free(survey);
}

static void
on_reply(void *arg, const struct grpc_reply *reply)
{
	struct finding *finding = arg;
	struct survey *survey = finding->survey;

	finding->error = pool_str(&survey->pool, reply->status == GRPC_DEADLINE_EXCEEDED ? "no answer in time"
	                                                                                 : reply->error);
	if (!finding->error && finding->question->method && !finding->reply)
		finding->error = "an empty reply";
	if (finding->error)
		finding->reply = NULL;
	if (finding->error && !finding->question->optional)
		survey->error = str_or(survey->error, finding->error);
	/* The other questions must be answered by the same machine. */
	if (finding == survey->findings && reply->public_key)
		survey->route.fingerprint = survey->fingerprint = pool_str(&survey->pool, reply->public_key);
	for (size_t i = 1; finding == survey->findings && !finding->error && i < survey->count; i++)
		ask(&survey->findings[i]);
	release(survey);
}

static void
ask(struct finding *finding)
{
	const struct question *question = finding->question;
	Talos__ResourceQuery query = TALOS__RESOURCE_QUERY__INIT;

	query.space = (char *)question->space;
	query.type = (char *)question->type;

	struct talos_call call = {
		.route = finding->survey->route,
		.method = str_or(question->method, "cosi.resource.State/List"),
		.request = question->method ? question->request : &query.base,
		.timeout_ms = READ_MS,
		.alone = finding->survey->route.maintenance && finding == finding->survey->findings,
		.message = on_message,
		.done = on_reply,
		.arg = finding,
	};

	finding->survey->pending++;
	talos_call(finding->survey->poller->platform, &call);
}

void
survey_start(struct survey given)
{
	struct survey *survey = xcalloc(1, sizeof(*survey));

	*survey = given;
	survey->findings = pool_alloc(&survey->pool, survey->count * sizeof(*survey->findings));
	for (size_t i = 0; i < survey->count; i++)
		survey->findings[i] = (struct finding){ survey, &survey->questions[i] };
	ask(survey->findings);
}
