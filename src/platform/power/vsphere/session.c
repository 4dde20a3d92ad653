#include "platform/power/vsphere/session.h"

#include "base/units.h"
#include "net/http.h"
#include "platform/power/provider.h"
#include "platform/power/vsphere/endpoint.h"
#include "platform/secret.h"

enum {
	LOGOUT_MS = 300,
	/* By default vCenter locks an account after five bad logins in three minutes. */
	REFUSED_MS = MINUTES(5),
};

struct call {
	struct session *session;
	struct pool pool;
	struct session_request request;
	struct http_call *http;
	unsigned login; /* the one that it was sent under */
	bool renewed;
};

struct session {
	uv_loop_t *loop;
	struct http *http;
	struct pool pool, content_pool;
	struct endpoint endpoint;
	struct secret password;
	struct err unusable;   /* empty while the settings are good */
	struct pairs services; /* type -> ID */
	char *cookie;          /* NULL while logged out */
	char key[64];          /* vCenter knows the latest login by this. */
	unsigned logins;
	bool by_thumbprint, cancelled;
	struct http_call *login;
	VEC(struct call *) waiting, sent;
	uint64_t refused_until_ms, tried_hash; /* of the password last tried */
	struct err refusal;
};

static int64_t
call_ms(const struct session *session)
{
	return power_timeout_ms(http_took_ms(session->http));
}

static struct http_call *
post(struct session *session, const struct session_request *soap, int64_t timeout_ms,
     void (*done)(void *arg, const struct http_reply *reply), void *arg)
{
	const struct endpoint *endpoint = &session->endpoint;
	const char *headers[] = { "Content-Type: text/xml; charset=utf-8", "SOAPAction: urn:vim25/6.5",
		                  session->cookie };
	const char *id = str_or(soap->id, str_or(pairs_get(&session->services, soap->type), soap->type));
	struct buf body = { 0 };

	soap_envelope(&body, soap->method, soap->type, id, soap->arguments);

	struct http_request request = {
		.method = "POST",
		.url = endpoint->url,
		.tls = { .ca_pem = endpoint->ca_pem,
		         .thumbprint = session->by_thumbprint ? endpoint->thumbprint : NULL,
		         .insecure = endpoint->insecure },
		.headers = { headers, COUNT(headers) - !session->cookie },
		.body = body.at,
		.body_len = body.len,
		.timeout_ms = timeout_ms,
		.once = soap->changes,
		.done = done,
		.arg = arg,
	};
	struct http_call *call = http_start(session->http, &request);

	buf_fini(&body);
	return call;
}

static struct session_result
result_of(struct pool *pool, const struct http_reply *reply)
{
	struct session_result result = { .outcome = OUTCOME_UNKNOWN };
	struct err err;

	if (reply->error) {
		result.error = pool_printf(pool, "vCenter: %s", reply->error);
		result.outcome = reply->sent ? OUTCOME_UNKNOWN : OUTCOME_NOT_NOW;
	} else if (soap_parse(pool, buf_text(&reply->body), reply->body.len, &result.reply, &err)) {
		result.error = pool_printf(pool, "vCenter: HTTP %ld, %s", reply->status, err.text);
	} else if (result.reply.fault) {
		result.error = pool_printf(pool, "vCenter: %s", result.reply.message);
		result.outcome = OUTCOME_FAILED;
	}
	return result;
}

static void
finish(struct call *call, const struct session_result *result)
{
	call->request.done(call->request.arg, result);
	pool_fini(&call->pool);
	free(call);
}

static void
fail_waiting(struct session *session, enum outcome outcome, const char *error)
{
	struct session_result result = { .error = error, .outcome = outcome };
	__typeof__(session->waiting) calls = session->waiting;

	memset(&session->waiting, 0, sizeof(session->waiting));
	EACH (call, &calls)
		finish(*call, &result);
	vec_fini(&calls);
}

static void submit(struct call *call);

static void
on_reply(void *arg, const struct http_reply *reply)
{
	struct call *call = arg;
	struct session *session = call->session;
	struct session_result result = result_of(&call->pool, reply);
	bool lapsed = str_eq(result.reply.fault, "NotAuthenticated");

	vec_forget(&session->sent, call);
	if (lapsed && call->login == session->logins) {
		free(session->cookie);
		session->cookie = NULL;
	}
	/* Nothing was done, so even a change can be sent again. */
	if (lapsed && !call->renewed) {
		call->renewed = true;
		submit(call);
	} else {
		finish(call, &result);
	}
}

static char *
cookie_in(const struct http_reply *reply)
{
	struct buf header = { 0 };

	EACH (line, &reply->headers) {
		if (str_eq(line->key, "set-cookie"))
			buf_printf(&header, "%s%.*s",
			           header.len ? "; " : "Cookie: ", (int)strcspn(line->value, ";"),
			           line->value);
	}
	return header.at;
}

static void
on_login(void *arg, const struct http_reply *reply)
{
	struct session *session = arg;
	struct pool pool = { 0 };
	struct session_result result = result_of(&pool, reply);

	session->login = NULL;
	session->cookie = result.error ? NULL : cookie_in(reply);
	if (result.reply.fault) {
		err_format(&session->refusal, "vCenter refused the login of %s: %s",
		           session->endpoint.username, result.reply.message);
		if (str_eq(result.reply.fault, "InvalidLogin") || str_eq(result.reply.fault, "NoPermission"))
			session->refused_until_ms = uv_now(session->loop) + REFUSED_MS;
		secret_refused(&session->password);
		fail_waiting(session, OUTCOME_FAILED, session->refusal.text);
	} else if (!session->cookie || session->cancelled) {
		fail_waiting(session, OUTCOME_NOT_NOW, str_or(result.error, "vCenter opened no session"));
	} else {
		session->logins++;
		str_set(session->key, "%s", str_or(xml_text(result.reply.value, "key"), ""));
		EACH (call, &session->waiting)
			submit(*call);
		session->waiting.len = 0;
	}
	pool_fini(&pool);
}

static void ask_content(struct session *session);

static void
on_content(void *arg, const struct http_reply *reply)
{
	struct session *session = arg;
	struct pool pool = { 0 };
	struct session_result result = result_of(&pool, reply);
	struct buf arguments = { 0 };
	const char *password = session->password.ref ? session->password.value : session->endpoint.password;

	session->login = NULL;
	if (!reply->status && !session->cancelled && session->endpoint.thumbprint &&
	    !session->by_thumbprint) {
		/* As with govc, a thumbprint counts only where the chain is not trusted. */
		session->by_thumbprint = true;
		ask_content(session);
	} else if (result.error || session->cancelled) {
		fail_waiting(session, OUTCOME_NOT_NOW, str_or(result.error, "cancelled"));
	} else {
		pool_fini(&session->content_pool);
		session->services = (struct pairs){ 0 };
		EACH_CHILD (service, result.reply.value) {
			if (service->type)
				pairs_add(&session->content_pool, &session->services, service->type,
				          service->text);
		}
		soap_element(&arguments, "userName", NULL, session->endpoint.username);
		soap_element(&arguments, "password", NULL, password);

		struct session_request login = { .method = "Login",
			                         .type = "SessionManager",
			                         .arguments = arguments.at };

		session->login = post(session, &login, call_ms(session), on_login, session);
	}
	buf_fini(&arguments);
	pool_fini(&pool);
}

static void
ask_content(struct session *session)
{
	struct session_request request = { .method = "RetrieveServiceContent", .type = "ServiceInstance" };

	session->login = post(session, &request, call_ms(session), on_content, session);
}

static void
log_in(void *arg, const char *password, const char *error)
{
	struct session *session = arg;

	if (error) {
		fail_waiting(session, session->cancelled ? OUTCOME_NOT_NOW : OUTCOME_FAILED, error);
	} else if (uv_now(session->loop) < session->refused_until_ms &&
	           str_hash(0, password) == session->tried_hash) {
		fail_waiting(session, OUTCOME_FAILED, session->refusal.text);
	} else {
		session->tried_hash = str_hash(0, password);
		session->refused_until_ms = 0;
		session->by_thumbprint = false;
		ask_content(session);
	}
}

static void
submit(struct call *call)
{
	struct session *session = call->session;

	if (session->cookie && !session->cancelled) {
		call->login = session->logins;
		call->http = post(session, &call->request, call_ms(session), on_reply, call);
		*vec_add(&session->sent) = call;
		return;
	}
	*vec_add(&session->waiting) = call;
	/* The first to wait starts the login. */
	if (session->waiting.len > 1)
		return;
	if (session->cancelled || *session->unusable.text)
		log_in(session, NULL, str_or(session->unusable.text, "cancelled"));
	else if (session->password.ref)
		secret_get(&session->password, log_in, session);
	else
		log_in(session, session->endpoint.password, NULL);
}

void
session_call(struct session *session, const struct session_request *request)
{
	struct call *call = xcalloc(1, sizeof(*call));

	call->session = session;
	call->request = *request;
	call->request.method = pool_str(&call->pool, request->method);
	call->request.type = pool_str(&call->pool, request->type);
	call->request.id = pool_str(&call->pool, request->id);
	call->request.arguments = pool_str(&call->pool, request->arguments);
	submit(call);
}

const char *
session_key(const struct session *session)
{
	return session->key;
}

void *
session_new(const struct platform_env *env)
{
	struct session *session = xcalloc(1, sizeof(*session));
	struct err err;

	session->loop = env->loop;
	session->http = http_new(env->loop);
	if (endpoint_load(&session->pool, env->window, &session->endpoint, &err))
		session->unusable = err;
	session->password = (struct secret){ .env = env,
		                             .name = "vsphere.password",
		                             .ref = env->window->vsphere.password };
	return session;
}

void
session_cancel(void *self)
{
	struct session *session = self;

	session->cancelled = true;
	secret_cancel(&session->password);
	if (session->login)
		http_cancel(session->login);
	EACH (call, &session->sent)
		http_cancel((*call)->http);
}

static void
on_logout(void *arg, const struct http_reply *reply)
{
	struct session *session = arg;

	http_close(session->http);
	secret_fini(&session->password);
	vec_fini(&session->waiting);
	vec_fini(&session->sent);
	pool_fini(&session->content_pool);
	pool_fini(&session->pool);
	free(session->cookie);
	free(session);
}

void
session_close(void *self)
{
	struct session *session = self;
	struct session_request logout = { .method = "Logout", .type = "SessionManager" };

	if (session->cookie)
		post(session, &logout, LOGOUT_MS, on_logout, session);
	else
		on_logout(session, NULL);
}
