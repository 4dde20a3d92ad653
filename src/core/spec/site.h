/* What a window says about the site around the cluster. Include core/spec/window.h. */
#pragma once

/* A representative service, asked about once a second. */
struct window_probe {
	const char *name;
	const char *url;                  /* as written */
	const char *scheme, *host, *rest; /* the last is what follows the host */
	int port;
	const char *node; /* "old", "new" or a Node's name: reached in place of the URL's host */
	int status;       /* 0: any below 400 */
	const char *contains, *ca_file;
	bool insecure;
	int64_t timeout_ms;
};

#define CANARY_NAME "pitwall-canary" /* begins its Jobs' names, and labels their pods */

struct window_canary {
	bool on;
	const char *image; /* NULL: see canary_image */
	const char *space;
	const char *service; /* "NAME.NAMESPACE"; NULL: the API server's, if the cluster has DNS */
	int port;
	const char *storage_class; /* NULL: it writes to no volume */
};

struct window_netbox {
	const char *url, *ca_file;
	int cluster_id; /* 0: any */
	secret_ref token;
};

/* The rule of a gate that the window declares: a command, or a field of each object of a collection. */
struct site_rule {
	const char *command;
	int64_t every_ms;
	const char *subject; /* of SOURCE_RESOURCES */
	const char *field, *value;
	const char *hook;  /* where it is awaited; NULL: it is a stop gate throughout */
	const char *truth; /* the value as JSON spells it, if it is a word for true or false */
};
