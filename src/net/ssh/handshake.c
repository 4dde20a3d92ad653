#include "net/ssh/handshake.h"

/* libssh2 1.10 would drop the names that it lacks by itself, but with a memcpy that overlaps. */
static bool
prefer(LIBSSH2_SESSION *session, int method, const char *configured)
{
	struct names supported = { 0 };
	int count = libssh2_session_supported_algs(session, method, &supported.at);
	struct buf list = { 0 };
	char *copy = xstrdup(configured), *rest = copy;

	supported.len = (size_t)MAX(count, 0);
	for (const char *name; (name = strsep(&rest, ","));) {
		if (names_has(&supported, name))
			buf_printf(&list, "%s%s", list.len ? "," : "", name);
	}

	bool any = list.len && libssh2_session_method_pref(session, method, list.at) == 0;

	libssh2_free(session, (void *)supported.at);
	buf_fini(&list);
	free(copy);
	return any;
}

/* The types on file come first: left to itself, libssh2 would ask for a key that nobody recorded. */
bool
ssh_handshake_prepare(LIBSSH2_SESSION *session, struct ssh_settings *settings)
{
	static const struct {
		int method;
		const char *setting;
	} lists[] = {
		{ LIBSSH2_METHOD_KEX, "kexalgorithms" }, { LIBSSH2_METHOD_CRYPT_CS, "ciphers" },
		{ LIBSSH2_METHOD_CRYPT_SC, "ciphers" },  { LIBSSH2_METHOD_MAC_CS, "macs" },
		{ LIBSSH2_METHOD_MAC_SC, "macs" },
	};
	const struct names *keys =
		settings->pin ? &(struct names){ &settings->pin, 1 } : &settings->known.keys;
	struct buf types = { 0 };

	EACH (key, keys) {
		if (ssh_key_is_plain(*key))
			buf_printf(&types, "%s,", host_key_type(&settings->pool, *key));
	}
	buf_puts(&types, "ssh-ed25519,ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521");

	bool able = prefer(session, LIBSSH2_METHOD_HOSTKEY, types.at);

	for (size_t i = 0; able && i < COUNT(lists); i++)
		able = prefer(session, lists[i].method, pairs_get(&settings->values, lists[i].setting));
	buf_fini(&types);
	return able;
}

/*
 * These names only announce a client's extensions. If a server offers one too, libssh2 1.11 takes it for the
 * key exchange and calls a null pointer.
 */
bool
ssh_handshake_screen(struct buf *seen, const void *bytes, size_t len, struct ssh_link *link)
{
	static const char names[][32] = { "ext-info-c", "kex-strict-c-v00@openssh.com" };

	buf_drop(seen, seen->len - MIN(seen->len, sizeof(*names)));
	buf_add(seen, bytes, len);
	for (size_t i = 0; i < COUNT(names); i++) {
		if (memmem(buf_text(seen), seen->len, names[i], strlen(names[i]))) {
			ssh_link_failed(link, SSH_UNSUITABLE, "it offers %s, which only a client may",
			                names[i]);
			return false;
		}
	}
	return true;
}

static bool
has_rsa_on_file(const struct ssh_settings *settings)
{
	EACH (key, &settings->known.keys) {
		if (str_starts(*key, "ssh-rsa "))
			return true;
	}
	return false;
}

const char *
ssh_handshake_verify(LIBSSH2_SESSION *session, struct ssh_settings *settings, struct ssh_link *link)
{
	size_t len;
	const char *blob = libssh2_session_hostkey(session, &len, NULL);
	const char *key = blob ? host_key_from_blob(&settings->pool, blob, len) : NULL;

	if (!key) {
		ssh_link_failed(link, SSH_BROKEN, "the host key is malformed");
		return NULL;
	}

	enum host_key_verdict verdict = known_hosts_verdict(&settings->known, settings->pin, key);

	if (verdict == HOST_KEY_TRUSTED)
		return key;
	if (verdict == HOST_KEY_UNKNOWN && has_rsa_on_file(settings))
		ssh_link_failed(link, SSH_UNSUITABLE, "only its RSA host key is on file");
	else
		ssh_link_failed(
			link, verdict == HOST_KEY_UNKNOWN ? SSH_BROKEN : SSH_WRONG_KEY, "%s",
			ssh_settings_refusal(settings, verdict, host_key_fingerprint(&settings->pool, key)));
	return NULL;
}
