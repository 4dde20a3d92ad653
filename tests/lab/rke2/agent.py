"""What every node runs: registration with a supervisor, containerd, the kubelet and kube-proxy."""

import json
import os
import shutil
import ssl
from pathlib import Path
from urllib.parse import urlsplit

from labkit import GATEWAY, IMAGE, REGISTRY_PORT, LabError, lab_path, run, write
from labkit.clients import Client, Kube, Refused, tls_context

from . import DATA, MANIFESTS, RELEASE, checks, node
from .config import digest
from .process import Fatal, StaticPod, background, child, fault, log, retry

AGENT = DATA / "agent"
SOCKET = Path("/run/k3s/containerd/containerd.sock")
CRICTL = Path(__file__).with_name("crictl.py")

CONTAINERD = f"""version = 2
root = "{AGENT}/containerd"
state = "{SOCKET.parent}"
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
grpc = {{address = "{SOCKET}"}}
debug = {{level = "warn"}}
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{IMAGE}"
restrict_oom_score_adj = true # lowering it needs CAP_SYS_RESOURCE, which a sandboxed root may lack
disable_apparmor = true
disable_cgroup = true
disable_hugetlb_controller = true
stats_collect_period = 3600
cni = {{bin_dir = "/usr/lib/cni", conf_dir = "/var/lib/cni/net.d"}}
registry.mirrors."lab.test".endpoint = ["http://{GATEWAY}:{REGISTRY_PORT}"]
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {{BinaryName = "{DATA}/bin/runc"}}
"""

KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "tlsCertFile": f"{AGENT}/serving-kubelet.crt",
    "tlsPrivateKeyFile": f"{AGENT}/serving-kubelet.key",
    "containerRuntimeEndpoint": f"unix://{SOCKET}",
    "staticPodPath": str(MANIFESTS),
    "volumePluginDir": "/var/lib/kubelet/volume-plugins",
    "resolvConf": "",
    "clusterDNS": ["10.43.0.10"],
    "clusterDomain": "cluster.local",
    # The machine is shared: its cgroups, swap, disk and memory are not this kubelet's to manage.
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "oomScoreAdj": 0,
    "imageGCHighThresholdPercent": 100,
    "evictionHard": {"memory.available": "1Mi"},
    "localStorageCapacityIsolation": False,
    "makeIPTablesUtilChains": False,
    "featureGates": {"KubeletInUserNamespace": True, "KubeletCrashLoopBackOffMax": True},
    # Faster than RKE2's, so that a rehearsal takes seconds.
    "syncFrequency": "5s",
    "nodeLeaseDurationSeconds": 8,
    "nodeStatusUpdateFrequency": "1s",
    "nodeStatusReportFrequency": "5m",
    "crashLoopBackOff": {"maxContainerRestartPeriod": "5s"},
}


def machine_setting(key):
    return dict(line.split("=") for line in Path("/run/lab/machine/settings").read_text().split())[key]


def node_password():
    path = Path("/etc/rancher/node/password")
    if not path.exists():
        write(path, os.urandom(16).hex() + "\n", 0o600)
    return path.read_text().strip()


def reported_version():
    """The option that makes a Kubernetes program report RKE2's suffix."""
    return "--version=" + lab_path("kubernetes-version").read_text() + RELEASE


def connect(config):
    """A client of the supervisor that `server` names, trusted as far as the token's hash vouches."""
    url, token = urlsplit(str(config["server"])), config.token()
    if url.scheme != "https" or not url.hostname:
        raise Fatal(f"only https:// URLs are supported, invalid scheme: {config['server']}")
    stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
    address = url.hostname, url.port or 443
    ca = retry("failed to get CA certs", lambda: Client(*address, stranger, 30).request("GET", "/cacerts"))
    if token.ca_hash not in ("", digest(ca)):
        raise LabError(
            f"token CA hash does not match the Cluster CA certificate hash: {token.ca_hash} != {digest(ca)}"
        )
    return Client(*address, ssl.create_default_context(cadata=ca), 15)


def register(config):
    """Returns the node's credentials, for as long as it takes a supervisor to grant them."""
    if not config.get("server") or not config.token().password:
        raise Fatal(f"--{'token' if config.get('server') else 'server'} is required")
    own = {"rke2-Node-Name": config.name, "rke2-Node-IP": config.ip, "rke2-Node-Password": node_password()}

    def ask():
        try:
            headers = own | config.token().header("node")
            return json.loads(connect(config).request("GET", "/v1-rke2/client-kubelet.crt", None, headers))
        except Refused as refusal:
            if refusal.status != 403:
                raise
            raise LabError(
                "Node password rejected, duplicate hostname or contents of '/etc/rancher/node/password' "
                "may not match server node-passwd entry"
            ) from refusal

    return retry("Waiting to retrieve agent configuration; server is not ready", ask)


def start_containerd():
    write(DATA / "bin/runc", f'#!/bin/sh\nexec "{shutil.which("runc")}" --rootless=true "$@"\n', 0o755)
    for program in ("ctr", "kubectl"):
        write(DATA / "bin" / program, f'#!/bin/sh\nexec "{shutil.which(program)}" "$@"\n', 0o755)
    write(DATA / "bin/crictl", f'#!/bin/sh\nexec /usr/bin/python3 -I {CRICTL} "$@"\n', 0o755)
    write(AGENT / "etc/crictl.yaml", f"runtime-endpoint: unix://{SOCKET}\n")
    write(AGENT / "etc/containerd/config.toml", CONTAINERD)
    containerd = child("containerd", "--config", AGENT / "etc/containerd/config.toml")
    for image in (lab_path("os/image.tar"), *AGENT.glob("images/*.tar")):
        load = ["ctr", "--address", SOCKET, "--namespace", "k8s.io", "images", "import", image]
        retry("Waiting for containerd", lambda load=load: await_socket() or run(*load))
    for image in (name for file in AGENT.glob("images/*.txt") for name in file.read_text().split()):
        try:
            run("env", f"CRI_CONFIG_FILE={AGENT}/etc/crictl.yaml", DATA / "bin/crictl", "pull", image)
        except LabError as error:
            log("error", f"Failed to pull {image}: {error}")
    return containerd


def await_socket():
    if not SOCKET.exists():
        raise LabError("it is starting")


def provider_id(config, settings):
    if fault("stale-provider-id"):
        return f"vsphere://{machine_setting('stale_uuid')}"
    if "vsphere" in config.get("cloud-provider-name", ""):
        return f"vsphere://{machine_setting('uuid')}"
    return "" if settings["disable-cloud-controller"] else f"rke2://{config.name}"


def start_kubelet(config, role, credentials):
    settings = credentials["settings"]
    checks.check_families(config, settings)
    for name, text in credentials["files"].items():
        write(AGENT / name, text, 0o600)
    write(AGENT / "etc/kubelet.json", json.dumps(KUBELET))
    MANIFESTS.mkdir(exist_ok=True)
    if not settings["disable-kube-proxy"]:
        # The zeroes keep it away from the conntrack settings, some of which are host-wide.
        StaticPod(
            "kube-proxy",
            "kube-proxy",
            f"--kubeconfig={AGENT}/kubeproxy.kubeconfig",
            f"--hostname-override={config.name}",
            f"--cluster-cidr={settings['cluster-cidr']}",
            "--conntrack-max-per-core=0",
            "--conntrack-tcp-timeout-established=0",
            "--conntrack-tcp-timeout-close-wait=0",
            "--oom-score-adj=0",
        )
    options = {
        "config": AGENT / "etc/kubelet.json",
        "kubeconfig": AGENT / "kubelet.kubeconfig",
        "hostname-override": config.name,
        "node-ip": ",".join(config.ips),
        "node-labels": ",".join(config.list("node-label")),
        "register-with-taints": ",".join(config.list("node-taint")),
        "provider-id": provider_id(config, settings),
        "housekeeping-interval": "1m",
    }
    trust = tls_context(AGENT / "server-ca", AGENT / "serving-kubelet")
    background(node.describe, Kube(credentials["api-address"], 6443, trust), config, role, settings)
    log("info", f"Running kubelet as node {config.name}")
    return child(
        "kubelet", reported_version(), *(f"--{key}={value}" for key, value in options.items() if value)
    )
