/* The servers to fail over to: the window's, the control-plane nodes, and those that an earlier run knew. */
#include <unistd.h>

#include "base/file.h"
#include "base/ip.h"
#include "base/url.h"
#include "platform/kube/kube.h"

/* Every API server's certificate carries it, since pods connect by it; no kubelet's does. */
static const char service_name[] = "kubernetes.default.svc";

static struct server *
add(struct kube *kube, const char *url, const char *tls_name)
{
	EACH (server, &kube->servers) {
		if (str_eq((*server)->url, url))
			return *server;
	}

	struct server *server = pool_alloc(&kube->pool, sizeof(*server));

	*server = (struct server){ kube, pool_str(&kube->pool, url), tls_name,
		                   .learnt = tls_name == service_name };
	*list_add(&kube->pool, &kube->servers) = server;
	return server;
}

/* Only the cluster's own authority can vouch for an address that the operator did not write. */
static void
add_learnt(struct kube *kube, const char *url)
{
	if (kube->env->kubeconfig->ca_pem && str_starts(url, "https://"))
		add(kube, url, service_name)->retired = false;
}

/* The file holds the cluster's UID, then a URL a line. */
static char *
file_path(const struct kube *kube, struct pool *pool)
{
	const char *directory = kube->env->state_directory;

	return directory ? pool_printf(pool, "%s/api-servers", directory) : NULL;
}

void
servers_init(struct kube *kube)
{
	const struct kubeconfig *config = kube->env->kubeconfig;
	const char *path = file_path(kube, &kube->pool);
	char *rest = path ? kubeconfig_read_file(&kube->pool, path, &(struct err){ 0 }) : NULL;

	kube->server = add(kube, config->server, config->server_name);
	if (config->insecure)
		return;
	EACH (listed, &kube->env->window->servers) {
		char *url = pool_str(&kube->pool, *listed);

		while (str_ends(url, "/"))
			url[strlen(url) - 1] = '\0';
		if (str_starts(url, "https://"))
			add(kube, url, config->server_name);
	}
	if (!rest)
		return;
	kube->remembered = str_hash(0, rest);
	str_set(kube->remembered_uid, "%s", strsep(&rest, "\n"));
	while (rest && *kube->remembered_uid)
		add_learnt(kube, strsep(&rest, "\n"));
}

void
servers_learn(struct kube *kube, const struct pairs *values)
{
	struct pool pool = { 0 };

	if (!pairs_get(values, "server"))
		return;
	EACH (server, &kube->servers)
		(*server)->retired = (*server)->learnt;
	EACH (value, values) {
		if (str_eq(value->key, "server") && ip_parse(value->value).size)
			add_learnt(kube,
			           pool_printf(&pool, "https://%s:6443", url_bracket(&pool, value->value)));
	}
	pool_fini(&pool);
	servers_remember(kube);
}

static void
write_file(const struct kube *kube, struct pool *pool, const char *text)
{
	char *path = file_path(kube, pool);

	if (!path || file_make_parents(path, 0777))
		return;

	char *draft = pool_printf(pool, "%s.XXXXXX", path);
	int fd = mkostemp(draft, O_CLOEXEC);

	if (fd < 0)
		return;
	file_share(draft);
	if (file_write_all(fd, text, strlen(text)) || rename(draft, path))
		unlink(draft);
	close(fd);
}

/* Only a convenience, rewritten when the control plane changes: it is not synced, and failure is no error. */
void
servers_remember(struct kube *kube)
{
	struct buf text = { 0 };
	struct pool pool = { 0 };

	if (!kube_usable(kube) || !*kube->seen_uid || kube->servers.len == 1)
		return;
	buf_printf(&text, "%s\n", kube->seen_uid);
	EACH (server, &kube->servers) {
		if ((*server)->learnt && !(*server)->retired)
			buf_printf(&text, "%s\n", (*server)->url);
	}
	if (str_hash(0, text.at) != kube->remembered)
		write_file(kube, &pool, text.at);
	kube->remembered = str_hash(0, text.at);
	pool_fini(&pool);
	buf_fini(&text);
}

void
server_disconnect(struct server *server)
{
	for (size_t i = 0; i < COUNT(server->calls); i++)
		call_abandon(&server->calls[i]);
	if (server->http) {
		http_reset(server->http, "the connection to the API server was given up");
		http_close(server->http);
	}
	server->http = NULL;
	server->pending = 0;
	*server->version = '\0';
}
