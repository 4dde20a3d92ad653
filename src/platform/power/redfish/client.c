#include "platform/power/redfish/client.h"

#include "base/encoding.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "net/http.h"
#include "platform/power/provider.h"
#include "platform/power/redfish/schema.h"
#include "platform/secret.h"

enum {
	/* A BMC has few sessions and keeps a forgotten one for half an hour: that is worth a slow exit. */
	LOGOUT_MS = SECONDS(3),
	/* Three bad logins are enough for an iDRAC to block the address. */
	REFUSED_MS = MINUTES(5),
};

struct call {
	struct client *client;
	struct pool pool;
	const char *path, *json;
	client_done *done;
	void *arg;
	struct http_call *http;
	unsigned login; /* the one that it was sent under */
	bool renewed;
};

struct client {
	const struct bmc *bmc;
	struct http *http;
	struct pool pool;
	const char *origin;
	struct buf ca;
	struct secret password;
	struct err unusable; /* empty while calls may be made */

	struct pool login_pool;
	const char *tried;   /* the password of this login */
	const char *header;  /* proves the login; NULL while logged out */
	const char *session; /* its path; NULL with basic authentication */
	unsigned logins;
	struct http_call *asking; /* for the service root, or for its certificate */
	struct err distrust;      /* why its certificate was refused */
	bool logging_in, basic, closing;
	uint64_t refused_until_ms;
	struct err refusal;

	VEC(struct call *) waiting, sent;
	uv_timer_t timer;
};

static struct http_call *
request(struct client *client, const char *method, const char *path, const char *json,
        void (*done)(void *arg, const struct http_reply *reply), void *arg)
{
	const char *headers[4] = { "Accept: application/json", "OData-Version: 4.0" };
	size_t count = 2;
	struct buf url = { 0 };

	if (json)
		headers[count++] = "Content-Type: application/json";
	if (client->header)
		headers[count++] = client->header;
	buf_printf(&url, "%s%s", client->origin, path);

	struct http_request settings = {
		.method = method,
		.url = url.at,
		.tls = { .ca_pem = client->ca.at,
		         .thumbprint = client->bmc->fingerprint,
		         .insecure = client->bmc->insecure },
		.headers = { headers, count },
		.body = json,
		.body_len = json ? strlen(json) : 0,
		.timeout_ms = power_timeout_ms(http_took_ms(client->http)),
		.once = json,
		.done = done,
		.arg = arg,
	};
	struct http_call *http = http_start(client->http, &settings);

	buf_fini(&url);
	return http;
}

/* The caller releases the body. */
static struct client_result
result_of(const struct http_reply *reply, struct err *err)
{
	struct client_result result = { .error = err->text };

	if (reply->error) {
		if (reply->thumbprint)
			err_format(err, "the BMC's certificate is not that of 'bmc.fingerprint', but %s",
			           reply->thumbprint);
		else
			err_format(err, "%s", reply->error);
		result.outcome = reply->sent ? OUTCOME_UNKNOWN : OUTCOME_NOT_NOW;
		return result;
	}
	result.status = reply->status;
	result.body = json_loadb(buf_text(&reply->body), reply->body.len, 0, NULL);
	if (reply->status / 100 == 2) {
		result.error = NULL;
		result.outcome = OUTCOME_DONE;
	} else if (schema_complaint(reply->status, result.body, err)) {
		result.outcome = OUTCOME_NOT_NOW;
	} else {
		result.outcome = reply->status >= 500 ? OUTCOME_UNKNOWN : OUTCOME_FAILED;
	}
	return result;
}

static void
call_end(struct call *call, const struct client_result *result)
{
	call->done(call->arg, result);
	pool_fini(&call->pool);
	free(call);
}

static void dispatch(struct call *call);

static void
refuse_password(struct client *client, const char *complaint)
{
	err_format(&client->refusal, "the BMC refuses the login of %s: %s", client->bmc->username, complaint);
	client->refused_until_ms = uv_now(client->timer.loop) + REFUSED_MS;
	secret_refused(&client->password);
}

static void
on_reply(void *arg, const struct http_reply *reply)
{
	struct call *call = arg;
	struct client *client = call->client;
	struct err err;
	struct client_result result = result_of(reply, &err);

	vec_forget(&client->sent, call);
	/* The next login shows which certificate the BMC has now. */
	if (reply->untrusted && !reply->thumbprint && call->login == client->logins)
		client->header = client->session = NULL;
	if (result.status == 401 && call->login == client->logins) {
		client->header = client->session = NULL;
		if (client->basic || call->renewed)
			refuse_password(client, err.text);
	}
	if (result.status == 401 && !call->renewed) {
		call->renewed = true;
		dispatch(call);
	} else {
		call_end(call, &result);
	}
	json_decref(result.body);
}

static void
fail_waiting(struct client *client, enum outcome outcome, const char *error)
{
	/* A callback may add a call, which belongs to the next login. */
	for (size_t left = client->waiting.len; left-- && client->waiting.len;) {
		struct call *call = client->waiting.at[0];

		vec_remove(&client->waiting, 0);
		call_end(call, &(struct client_result){ .error = error, .outcome = outcome });
	}
}

static void log_out(struct client *client);

static void
login_end(struct client *client, enum outcome outcome, const char *error)
{
	client->logging_in = false;
	if (error)
		fail_waiting(client, outcome == OUTCOME_FAILED ? OUTCOME_FAILED : OUTCOME_NOT_NOW, error);
	while (!error && client->waiting.len) {
		struct call *call = client->waiting.at[0];

		vec_remove(&client->waiting, 0);
		dispatch(call);
	}
	if (client->closing)
		log_out(client);
}

static void
use_basic(struct client *client)
{
	struct pool *pool = &client->login_pool;
	const char *pair = pool_printf(pool, "%s:%s", client->bmc->username, client->tried);
	const char *encoded = encoding_base64(pool, pair);

	text_hide(encoded);
	client->header = pool_printf(pool, "Authorization: Basic %s", encoded);
	client->basic = true;
	login_end(client, OUTCOME_DONE, NULL);
}

static void
on_session(void *arg, const struct http_reply *reply)
{
	struct client *client = arg;
	struct err err;
	struct client_result result = result_of(reply, &err);
	const char *token = pairs_get(&reply->headers, "x-auth-token");
	const char *path =
		str_or(schema_path(pairs_get(&reply->headers, "location")), schema_link(result.body));

	if (!result.error && !str_empty(token)) {
		text_hide(token);
		client->header = pool_printf(&client->login_pool, "X-Auth-Token: %s", token);
		client->session = pool_str(&client->login_pool, path);
		login_end(client, OUTCOME_DONE, NULL);
	} else if (result.status == 401) {
		refuse_password(client, err.text);
		login_end(client, OUTCOME_FAILED, client->refusal.text);
	} else if (result.status) {
		/* Others' forgotten sessions must not keep a machine from being powered on. */
		use_basic(client);
	} else {
		login_end(client, result.outcome, result.error);
	}
	json_decref(result.body);
}

static void
open_session(struct client *client, const char *path)
{
	json_t *login = json_pack("{ssss}", "UserName", client->bmc->username, "Password", client->tried);
	char *json = json_dumps(login, JSON_COMPACT);

	if (json)
		request(client, "POST", path, json, on_session, client);
	else
		login_end(client, OUTCOME_FAILED, "bmc.password is not UTF-8");
	free(json);
	json_decref(login);
}

static void
on_certificate(void *arg, const struct http_reply *reply)
{
	struct client *client = arg;
	struct err err = client->distrust;

	client->asking = NULL;
	if (reply->thumbprint)
		err_format(&err,
		           "the BMC's certificate is not trusted; if it is the right one, set "
		           "'bmc.fingerprint' to %s (%s)",
		           reply->thumbprint, client->distrust.text);
	login_end(client, OUTCOME_NOT_NOW, err.text);
}

/* libcurl does not show a certificate that it refuses. One that matches no thumbprint is shown, and gets no
 * request. */
static void
ask_for_certificate(struct client *client, const char *error)
{
	struct http_request settings = {
		.url = client->origin,
		.tls.thumbprint = "",
		.alone = true,
		.done = on_certificate,
		.arg = client,
	};

	err_format(&client->distrust, "%s", error);
	client->asking = http_start(client->http, &settings);
}

static void
on_root(void *arg, const struct http_reply *reply)
{
	struct client *client = arg;
	struct err err;
	struct client_result result = result_of(reply, &err);
	const char *sessions =
		schema_link(json_object_get(json_object_get(result.body, "Links"), "Sessions"));

	client->asking = NULL;
	if (reply->untrusted && !reply->thumbprint && !*client->unusable.text)
		ask_for_certificate(client, result.error);
	else if (result.error && result.status != 401)
		login_end(client, result.outcome, result.error);
	else if (sessions)
		open_session(client, sessions);
	else
		use_basic(client);
	json_decref(result.body);
}

static void
on_password(void *arg, const char *password, const char *error)
{
	struct client *client = arg;

	if (!error && str_eq(password, client->tried) &&
	    uv_now(client->timer.loop) < client->refused_until_ms)
		error = client->refusal.text;
	if (error) {
		login_end(client, OUTCOME_FAILED, error);
		return;
	}
	pool_fini(&client->login_pool);
	client->tried = pool_str(&client->login_pool, password);
	client->refused_until_ms = 0;
	client->basic = false;
	client->logins++;
	client->asking = request(client, NULL, REDFISH_ROOT, NULL, on_root, client);
}

static void
dispatch(struct call *call)
{
	struct client *client = call->client;

	if (*client->unusable.text) {
		call_end(call, &(struct client_result){ .error = client->unusable.text,
		                                        .outcome = OUTCOME_FAILED });
	} else if (client->header) {
		call->login = client->logins;
		call->http =
			request(client, call->json ? "POST" : NULL, call->path, call->json, on_reply, call);
		*vec_add(&client->sent) = call;
	} else {
		*vec_add(&client->waiting) = call;
		if (!client->logging_in) {
			client->logging_in = true;
			secret_get(&client->password, on_password, client);
		}
	}
}

void
client_call(struct client *client, const char *path, const char *json, client_done *done, void *arg)
{
	struct call *call = xcalloc(1, sizeof(*call));

	*call = (struct call){ .client = client, .done = done, .arg = arg };
	call->path = pool_str(&call->pool, path);
	call->json = pool_str(&call->pool, json);
	dispatch(call);
}

struct client *
client_new(const struct platform_env *env, const struct bmc *bmc)
{
	struct client *client = xcalloc(1, sizeof(*client));

	client->bmc = bmc;
	client->http = http_new(env->loop);
	client->origin = schema_origin(&client->pool, bmc->url);
	client->password = (struct secret){ .env = env, .name = "bmc.password", .ref = bmc->password };
	uv_timer_init(env->loop, &client->timer);
	client->timer.data = client;
	if (bmc->ca_file && file_read(bmc->ca_file, FILE_SMALL_BYTES, &client->ca, &client->unusable))
		err_prepend(&client->unusable, "the BMC's CA");
	return client;
}

static void
on_cancelled(uv_timer_t *timer)
{
	fail_waiting(timer->data, OUTCOME_NOT_NOW, "cancelled");
}

/* A session that is being opened is left to finish, so that it can be closed. */
void
client_cancel(struct client *client)
{
	err_format(&client->unusable, "cancelled");
	secret_cancel(&client->password);
	if (client->asking)
		http_cancel(client->asking);
	EACH (call, &client->sent)
		http_cancel((*call)->http);
	uv_timer_start(&client->timer, on_cancelled, 0, 0);
}

static void
on_closed(uv_handle_t *timer)
{
	struct client *client = timer->data;

	secret_fini(&client->password);
	buf_fini(&client->ca);
	vec_fini(&client->waiting);
	vec_fini(&client->sent);
	pool_fini(&client->login_pool);
	pool_fini(&client->pool);
	free(client);
}

static void
on_logout(void *arg, const struct http_reply *reply)
{
	struct client *client = arg;

	http_close(client->http);
	uv_close((uv_handle_t *)&client->timer, on_closed);
}

static void
log_out(struct client *client)
{
	if (client->session)
		request(client, "DELETE", client->session, NULL, on_logout, client);
	else
		on_logout(client, NULL);
}

static void
on_logout_timeout(uv_timer_t *timer)
{
	http_reset(((struct client *)timer->data)->http, "cancelled");
}

void
client_close(struct client *client)
{
	client->closing = true;
	uv_timer_start(&client->timer, on_logout_timeout, LOGOUT_MS, LOGOUT_MS);
	if (!client->logging_in)
		log_out(client);
}
