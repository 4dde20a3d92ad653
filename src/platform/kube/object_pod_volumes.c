/* This file reads a pod's volumes: its claims, and whether it keeps data that an eviction leaves behind. */
#include <fnmatch.h>

#include "platform/kube/objects.h"

/*
 * These programs fill their volumes afresh at each start, or keep only sockets, logs and binaries there. A
 * row applies to a pod that has a container, or a label `app`, of the program's name. All are patterns.
 */
static const struct scratch {
	const char *program, *empty_dirs, *host_paths;
} scratch[] = {
	{ "istio-proxy", "@(istio-envoy|istio-data|workload-socket|workload-certs|credential-socket)" },
	{ "istiod", "local-certs" },
	{ "linkerd-proxy", "linkerd-@(identity-end-entity|proxy-init-xtables-lock)" },
	{ "consul-@(dataplane|connect-inject-init)", "consul-connect-inject-data" },
	{ "vault-agent?(-init)", "@(home-init|home-sidecar|vault-secrets)" },
	{ "csi-@(attacher|provisioner|resizer|snapshotter)", "socket-dir", "socket-dir" },
	/* Longhorn's replicas are behind `host`, and the gate storage-redundancy answers for those. */
	{ "instance-manager", "hugepage", "@(host|metadata|unix-domain-socket|log)" },
	{ "backing-image-manager", NULL, "disk-path" },
	{ "longhorn-ui", "@(nginx-cache|nginx-config|var-run)" },
	/* The container of a recurring job has a name that the site has chosen. */
	{ "*", NULL, "engine-binaries" },
	/* A monitor's `ceph-daemon-data` and an OSD's `activate-osd` are hostPaths, and no scratch. */
	{ "rook-ceph-*",
	  "@(ceph-daemon-data|ceph-config|ceph-conf-emptydir|default-config-dir|osd-encryption-key|"
	  "rook-@(binaries|config|data|ceph-ca-bundle-updated))",
	  "@(ceph-daemons-sock-dir|rook-ceph-@(log|crash)|*-bridge)" },
};

static bool
matches(const char *pattern, const char *text)
{
	return pattern && text && fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* The init containers come after the others. Past the last, it returns NULL. */
static const Container *
container_at(const PodSpec *spec, size_t index)
{
	if (index < spec->n_containers)
		return spec->containers[index];
	index -= spec->n_containers;
	return index < spec->n_init_containers ? spec->init_containers[index] : NULL;
}

static bool
runs_program(const struct pod *pod, const PodSpec *spec, const char *program)
{
	const Container *container;

	for (size_t i = 0; (container = container_at(spec, i)); i++) {
		if (matches(program, container->name))
			return true;
	}
	return matches(program, pairs_get(&pod->meta.labels, "app"));
}

static bool
is_scratch(const struct pod *pod, const PodSpec *spec, const PodVolume *volume)
{
	for (const struct scratch *row = scratch; row < scratch + COUNT(scratch); row++) {
		if (matches(volume->source->empty_dir ? row->empty_dirs : row->host_paths, volume->name) &&
		    runs_program(pod, spec, row->program))
			return true;
	}
	return false;
}

/* Agents mount the system's directories to watch or serve their node, and the next node has its own. */
static bool
is_system_path(const char *path)
{
	return matches("/?(usr|@(boot|dev|etc|lib|lib64|proc|run|sys|tmp|opt/cni|var/@(log|run)|"
	               "usr/?(local/)@(bin|sbin|lib|lib64|libexec|src|share/@(ca-certificates|zoneinfo))|"
	               "var/lib/@(cni|containerd|docker|kubelet|rancher))?(/*))",
	               path);
}

/* A pod keeps no data in a volume that it only reads. */
static bool
is_only_read(const PodSpec *spec, const char *volume)
{
	const Container *container;
	int reads = 0, writes = 0;

	for (size_t i = 0; (container = container_at(spec, i)); i++) {
		EACH_OF (mount, container, mounts) {
			reads += str_eq(mount->volume, volume) && mount->read_only;
			writes += str_eq(mount->volume, volume) && !mount->read_only;
		}
	}
	return reads && !writes;
}

void
object_pod_volumes(struct pod *pod, const PodSpec *spec)
{
	struct pool *pool = &pod->fact.pool;

	EACH_OF (volume, spec, volumes) {
		const PodVolume__Source *source = OR_EMPTY(volume->source);

		if (source->empty_dir && !pod->empty_dir)
			pod->empty_dir = !is_scratch(pod, spec, volume);
		if (source->host_path && !pod->host_data)
			pod->host_data = !is_system_path(str_or(source->host_path->text, "/")) &&
			                 !is_only_read(spec, volume->name) && !is_scratch(pod, spec, volume);
		if (source->claim)
			names_add(pool, &pod->claims, str_or(source->claim->text, ""));
		if (source->ephemeral)
			*list_add(pool, &pod->claims) =
				pool_printf(pool, "%s-%s", pod->meta.name, str_or(volume->name, ""));
	}
}
