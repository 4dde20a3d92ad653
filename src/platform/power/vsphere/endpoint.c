#include "platform/power/vsphere/endpoint.h"

#include <curl/curl.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/url.h"

static const char *
url_part(struct pool *pool, CURLU *url, CURLUPart part, unsigned flags)
{
	char *text = NULL;
	const char *copy = curl_url_get(url, part, &text, flags) ? NULL : pool_str(pool, text);

	curl_free(text);
	return copy;
}

/* Like govc, this takes the last '@' for the end of the credentials: user names have one of their own. */
static int
read_url(struct pool *pool, const char *text, struct endpoint *endpoint, const char **authority,
         struct err *err)
{
	const char *rest = url_skip_scheme(text), *at = strrchr(rest, '@');
	CURLU *url = curl_url();

	if (at) {
		char *password = pool_strn(pool, rest, (size_t)(at - rest)), *user = strsep(&password, ":");
		char *decoded[] = { curl_easy_unescape(NULL, user, 0, NULL),
			            curl_easy_unescape(NULL, str_or(password, ""), 0, NULL) };

		endpoint->username = pool_str(pool, decoded[0]);
		endpoint->password = pool_str(pool, str_or(decoded[1], NULL));
		text_hide(password);
		text_hide(endpoint->password);
		curl_free(decoded[0]);
		curl_free(decoded[1]);
		rest = at + 1;
	}

	const char *scheme = url_split(pool, text, "").scheme;
	CURLUcode code = curl_url_set(url, CURLUPART_URL,
	                              pool_printf(pool, "%s://%s", scheme ? scheme : "https", rest), 0);

	if (str_eq(url_part(pool, url, CURLUPART_PATH, 0), "/"))
		curl_url_set(url, CURLUPART_PATH, "/sdk", 0);
	endpoint->url = url_part(pool, url, CURLUPART_URL, 0);
	if (!code)
		*authority = pool_printf(pool, "%s:%s", url_part(pool, url, CURLUPART_HOST, 0),
		                         str_or(url_part(pool, url, CURLUPART_PORT, 0), "443"));
	curl_url_cleanup(url);
	return code ? err_set(err, "vCenter's URL is not valid: %s", curl_url_strerror(code)) : 0;
}

/* `paths` are joined with ':'. */
static int
read_authorities(struct pool *pool, const char *paths, bool split, struct endpoint *endpoint, struct err *err)
{
	struct buf pem = { 0 };
	char *rest = pool_str(pool, str_or(paths, NULL));
	int code = 0;

	for (const char *path; !code && (path = strsep(&rest, split ? ":" : ""));) {
		code = file_read(path, FILE_SMALL_BYTES, &pem, err);
		buf_puts(&pem, "\n");
	}
	endpoint->ca_pem = pool_str(pool, pem.at);
	buf_fini(&pem);
	return code ? err_wrap(err, "vCenter's CA") : 0;
}

/* Lines of "host[:port] AA:BB:...". To govc a missing file is an empty one. */
static const char *
find_thumbprint(struct pool *pool, const char *path, const char *authority)
{
	struct buf text = { 0 };
	struct err ignored;
	const char *found = NULL;
	char *rest =
		!str_empty(path) && file_read(path, FILE_SMALL_BYTES, &text, &ignored) == 0 ? text.at : NULL;

	for (char *line; (line = strsep(&rest, "\n"));) {
		const char *host = strsep(&line, " \t");

		if (line && (str_eq_nocase(host, authority) ||
		             str_eq_nocase(pool_printf(pool, "%s:443", host), authority)))
			found = pool_str(pool, str_trim(line));
	}
	buf_fini(&text);
	return found;
}

/* As with govc, a variable that names a file stands for the file's text. An empty value changes nothing. */
static int
read_credential(struct pool *pool, const char *variable, const char **credential, struct err *err)
{
	const char *value = str_or(getenv(variable), "");
	struct buf text = { 0 };
	struct stat status;
	int code = 0;

	/* No error repeats the value, which may be the password itself. */
	if (access(value, R_OK) < 0 && errno == EACCES)
		return err_set(err, "%s names a file that this user may not read", variable);
	if (stat(value, &status) == 0 && !S_ISDIR(status.st_mode)) {
		code = file_read(value, FILE_SMALL_BYTES, &text, &(struct err){ 0 });
		value = str_trim(pool_str(pool, buf_text(&text)));
	}
	buf_fini(&text);
	if (code)
		return err_set(err, "%s names a file that cannot be read as text: save it as UTF-8",
		               variable);
	*credential = str_or(value, *credential);
	return 0;
}

int
endpoint_load(struct pool *pool, const struct window *window, struct endpoint *endpoint, struct err *err)
{
	const char *url = str_or(window->vsphere.url, getenv("GOVC_URL")), *authority = NULL;
	const char *insecure = getenv("GOVC_INSECURE"), *ca_file = window->vsphere.ca_file;

	*endpoint = (struct endpoint){ 0 };
	text_hide(getenv("GOVC_PASSWORD"));
	if (str_empty(url))
		return err_set(err, "no vCenter is named: set vsphere.url in the window, or GOVC_URL");
	if (read_url(pool, url, endpoint, &authority, err) ||
	    read_authorities(pool, str_or(ca_file, getenv("GOVC_TLS_CA_CERTS")), !ca_file, endpoint, err))
		return -1;
	if ((read_credential(pool, "GOVC_USERNAME", &endpoint->username, err) && !window->vsphere.username) ||
	    (read_credential(pool, "GOVC_PASSWORD", &endpoint->password, err) && !window->vsphere.password))
		return -1;
	text_hide(endpoint->password);
	endpoint->username = str_or(window->vsphere.username, endpoint->username);
	endpoint->insecure =
		window->vsphere.insecure || (!window->vsphere.verifies && !ca_file &&
	                                     (str_eq(insecure, "1") || str_eq_nocase(insecure, "true")));
	endpoint->thumbprint = find_thumbprint(pool, getenv("GOVC_TLS_KNOWN_HOSTS"), authority);
	if (str_empty(endpoint->username))
		return err_set(
			err,
			"no vCenter user is named: set vsphere.username in the window, or GOVC_USERNAME");
	if (!window->vsphere.password && !endpoint->password)
		return err_set(
			err,
			"no vCenter password is given: set vsphere.password in the window, or GOVC_PASSWORD");
	return 0;
}

const char *
endpoint_vm_path(struct pool *pool, const char *vm, struct err *err)
{
	const char *datacenter = getenv("GOVC_DATACENTER");

	if (*vm == '/')
		return vm;
	if (!datacenter || !*datacenter) {
		err_format(err, "%s is no full path such as /dc1/vm/%s, and GOVC_DATACENTER is not set", vm,
		           vm);
		return NULL;
	}
	vm += str_starts(vm, "./") ? 2 : 0;
	return pool_printf(pool, "/%s/%s%s", datacenter + (*datacenter == '/'),
	                   str_starts(vm, "vm/") ? "" : "vm/", vm);
}
