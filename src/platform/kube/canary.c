/* The canary's Jobs. Each ends and is deleted by the cluster itself, should pitwall not live to do it. */
#include "platform/kube/kube.h"

enum {
	NOBODY = 65534,
	LINGER_S = 30,
};

static const char peer_script[] = "trap exit TERM; httpd -f -p 8080 -h /etc & wait";

/*
 * Routes and rules may take some seconds to reach a node that has just joined. An old busybox has no -type.
 */
static const char canary_script[] =
	"trap 'exit 1' TERM\n"
	"try() {\n"
	"  what=$1; shift\n"
	"  for each in 1 2 3 4 5 6 7 8; do \"$@\" >/dev/null 2>&1 </dev/null && return; sleep 1; done\n"
	"  echo \"cannot $what\"; exit 1\n"
	"}\n"
	"while read -r key first second rest; do\n"
	"  case $key in search) name=$SERVICE.$second;; esac\n"
	"done </etc/resolv.conf\n"
	"test -z \"$PEER\" || try \"reach a pod on another node, at $PEER\" nc -w 3 \"$PEER\" 8080 -e true\n"
	"resolve() { nslookup -type=\"$RECORD\" \"$name\" || nslookup \"$name\"; }\n"
	"if test -n \"$SERVICE\"; then\n"
	"  try \"resolve $name\" resolve\n"
	"  try \"reach the Service $SERVICE on port $PORT\" nc -w 3 \"$name\" \"$PORT\" -e true\n"
	"fi\n"
	"test ! -d /canary || try 'write to its volume' sh -c 'echo ok >/canary/file && test -s "
	"/canary/file'\n";

static json_t *
variable(const char *name, const char *value)
{
	return json_pack("{s:s, s:s}", "name", name, "value", str_or(value, ""));
}

static json_t *
container(const struct window_canary *canary, const struct pairs *values, bool is_peer)
{
	const char *peer = str_or(pairs_get(values, "peer"), "");
	char port[16];

	str_set(port, "%d", canary->port);
	return json_pack(
		"{s:s, s:s, s:s, s:[s,s,s], s:[o,o,o,o], s:s, s:{s:{s:s, s:s}, s:{s:s, s:s}}, s:{s:b, "
		"s:b, s:{s:[s]}}}",
		"name", "canary", "image", pairs_get(values, "image"), "imagePullPolicy", "IfNotPresent",
		"command", "sh", "-c", is_peer ? peer_script : canary_script, "env",
		variable("SERVICE", pairs_get(values, "service")), variable("PORT", port),
		variable("PEER", peer), variable("RECORD", strchr(peer, ':') ? "aaaa" : "a"),
		"terminationMessagePolicy", "FallbackToLogsOnError", "resources", "requests", "cpu", "10m",
		"memory", "16Mi", "limits", "cpu", "500m", "memory", "64Mi", "securityContext",
		"allowPrivilegeEscalation", false, "readOnlyRootFilesystem", true, "capabilities", "drop",
		"ALL");
}

/* An ephemeral volume's claim belongs to the pod, and goes with it. */
static void
add_volume(json_t *pod, json_t *first, const char *storage_class)
{
	json_t *claim =
		json_pack("{s:[s], s:s, s:{s:{s:s}}}", "accessModes", "ReadWriteOnce", "storageClassName",
	                  storage_class, "resources", "requests", "storage", "1Gi");

	json_object_set_new(pod, "volumes",
	                    json_pack("[{s:s, s:{s:{s:o}}}]", "name", "data", "ephemeral",
	                              "volumeClaimTemplate", "spec", claim));
	json_object_set_new(first, "volumeMounts",
	                    json_pack("[{s:s, s:s}]", "name", "data", "mountPath", "/canary"));
}

json_t *
canary_job(const struct window_canary *canary, const struct effect *effect)
{
	bool is_peer = str_eq(pairs_get(&effect->values, "role"), "peer");
	json_t *first = container(canary, &effect->values, is_peer);
	json_t *labels = json_pack("{s:s}", "app.kubernetes.io/name", CANARY_NAME);
	/* By affinity rather than by nodeName, so that the scheduler is tried too. */
	json_t *affinity = json_pack("{s:{s:{s:[{s:[{s:s, s:s, s:[s]}]}]}}}", "nodeAffinity",
	                             "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms",
	                             "matchFields", "key", "metadata.name", "operator", "In", "values",
	                             pairs_get(&effect->values, "node"));
	json_t *security = json_pack("{s:b, s:i, s:i, s:i, s:{s:s}}", "runAsNonRoot", true, "runAsUser",
	                             NOBODY, "runAsGroup", NOBODY, "fsGroup", NOBODY, "seccompProfile",
	                             "type", "RuntimeDefault");
	json_t *pod = json_pack("{s:[o], s:o, s:o, s:[{s:s}], s:s, s:b, s:i}", "containers", first,
	                        "affinity", affinity, "securityContext", security, "tolerations", "operator",
	                        "Exists", "restartPolicy", "Never", "automountServiceAccountToken", false,
	                        "terminationGracePeriodSeconds", 1);

	/* A control run may be on a node that no volume of the class can reach. */
	if (pod && str_eq(pairs_get(&effect->values, "role"), "canary") && canary->storage_class)
		add_volume(pod, first, canary->storage_class);
	/* A mesh's sidecar would never end, and would test the mesh instead. */
	return json_pack("{s:s, s:s, s:{s:s, s:O}, s:{s:i, s:I, s:i, s:{s:{s:o, s:{s:s, s:s}}, s:o}}}",
	                 "apiVersion", "batch/v1", "kind", "Job", "metadata", "name",
	                 basename(effect->object), "labels", labels, "spec", "backoffLimit", 0,
	                 "activeDeadlineSeconds", strtoll(pairs_get(&effect->values, "deadline"), NULL, 10),
	                 "ttlSecondsAfterFinished", LINGER_S, "template", "metadata", "labels", labels,
	                 "annotations", "sidecar.istio.io/inject", "false", "linkerd.io/inject", "disabled",
	                 "spec", pod);
}
