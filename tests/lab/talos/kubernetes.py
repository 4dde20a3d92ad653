"""The Kubernetes side of a host: its API server, its kubelet and its Node."""

import contextlib
import json
import time

from labkit import BALANCER, LabError, lab_path, pki, write
from labkit.clients import NODES, Kube, administrator, condition
from labkit.workloads import pod_path
from rke2 import MANIFESTS, agent
from rke2.process import StaticPod, child, log, retry

from . import STATE, etcd
from .generate import CONTROL_PLANE

SECRETS = STATE / "secrets"
CORDONED = "talos.dev/cordoned"
DRAIN_S = 5


class Kubernetes:
    def __init__(self, name, address):
        self.name, self.address = name, address
        self.ca, self.kube = lab_path("pki/server-ca"), administrator()
        self.path = f"{NODES}/{name}"

    def start_api_server(self, config):
        serving = SECRETS / "apiserver"
        names = ["kubernetes", "localhost", "127.0.0.1", "10.43.0.1", BALANCER, self.name, self.address]
        pki.issue(self.ca, serving, "/CN=kube-apiserver", names)
        options = {
            "advertise-address": self.address,
            "etcd-servers": "https://127.0.0.1:2379",
            "etcd-cafile": lab_path("pki/etcd/server-ca.crt"),
            "etcd-certfile": f"{etcd.PAIR}.crt",
            "etcd-keyfile": f"{etcd.PAIR}.key",
            "tls-cert-file": f"{serving}.crt",
            "tls-private-key-file": f"{serving}.key",
            "client-ca-file": f"{self.ca}.crt",
            "anonymous-auth": "false",
            "authorization-mode": "Node,RBAC",
            "enable-admission-plugins": "NodeRestriction",
            "service-account-key-file": lab_path("pki/service.key"),
            "service-account-signing-key-file": lab_path("pki/service.key"),
            "service-account-issuer": config.get("cluster.controlPlane.endpoint"),
            "service-cluster-ip-range": config.get("cluster.network.serviceSubnets")[0],
            "kubelet-preferred-address-types": "InternalIP",
            "allow-privileged": "true",
            "enable-priority-and-fairness": "false",
            "profiling": "false",
        }
        StaticPod("kube-apiserver", "kube-apiserver", *(f"--{key}={it}" for key, it in options.items()))

    def start_kubelet(self):
        pair = SECRETS / "kubelet"
        pki.issue(self.ca, pair, f"/O=system:nodes/CN=system:node:{self.name}", [self.address])
        pki.write_kubeconfig(f"{pair}.kubeconfig", BALANCER, self.ca, pair)
        serving = {"tlsCertFile": f"{pair}.crt", "tlsPrivateKeyFile": f"{pair}.key"}
        write(STATE / "kubelet.json", json.dumps(agent.KUBELET | serving))
        MANIFESTS.mkdir(exist_ok=True)
        vip = Kube(BALANCER, 6443, self.kube.context, timeout=30)
        retry("Waiting for the API server", lambda: vip.request("GET", "/readyz"))
        return child(
            "kubelet",
            f"--config={STATE}/kubelet.json",
            f"--kubeconfig={pair}.kubeconfig",
            f"--hostname-override={self.name}",
            f"--node-ip={self.address}",
            "--housekeeping-interval=1m",
        )

    def tend_node(self, config, annotations, uncordon):
        """Gives the Node what the configuration says. Raises LabError unless it is Ready."""
        if not (node := self.kube.get(self.path)):
            raise LabError("node is not registered")
        annotations = annotations | config.get("machine.nodeAnnotations", {})
        if changes := metadata_changes(node["metadata"], labels=labels(config), annotations=annotations):
            self.kube.patch(self.path, {"metadata": changes})
        present = node["spec"].get("taints", [])
        if missing := [each for each in taints(config) if each["key"] not in [it["key"] for it in present]]:
            self.kube.patch(self.path, {"spec": {"taints": present + missing}})
        if uncordon and CORDONED in node["metadata"].get("annotations", {}):
            self.cordon(None)
        if not condition(node, "Ready"):
            raise LabError("node not ready")

    def cordon(self, value):
        annotations = {CORDONED: value and "true"}
        self.kube.patch(
            self.path, {"metadata": {"annotations": annotations}, "spec": {"unschedulable": value}}
        )

    def evict(self):
        """Returns how many pods were still there."""
        pods = [
            pod
            for pod in self.kube.items(f"/api/v1/pods?fieldSelector=spec.nodeName={self.name}")
            if {each["kind"] for each in pod["metadata"].get("ownerReferences", [])} - {"DaemonSet", "Node"}
        ]
        for pod in pods:
            eviction = {
                "apiVersion": "policy/v1",
                "kind": "Eviction",
                "metadata": {"name": pod["metadata"]["name"]},
            }
            with contextlib.suppress(LabError):
                self.kube.create(f"{pod_path(pod)}/eviction", eviction)
        return len(pods)

    def drain(self):
        """Whatever goes wrong is only logged: a budget delays a reset, but never stops it."""
        deadline = time.monotonic() + DRAIN_S
        try:
            if not (self.kube.get(self.path) or {}).get("spec", {}).get("unschedulable"):
                self.cordon(True)
            while left := self.evict():
                if time.monotonic() > deadline:
                    raise LabError(f"{left} pods remain")
                time.sleep(0.5)
        except LabError as error:
            log("warning", f"failed to drain: {error}")


def metadata_changes(metadata, **wanted):
    """Talos notes which labels and annotations are its own, and removes those that it wants no more."""
    changes = {"labels": {}, "annotations": {}}
    for part, values in wanted.items():
        note = f"talos.dev/owned-{part}"
        changes[part] |= dict.fromkeys(json.loads(metadata.get("annotations", {}).get(note, "[]")))
        changes[part] |= {key: str(it) for key, it in values.items()}
        changes["annotations"][note] = json.dumps(sorted(values), separators=(",", ":")) if values else None
    differs = (metadata.get(part, {}).get(key) != it for part in changes for key, it in changes[part].items())
    return any(differs) and changes


def implies_role(config):
    """A KubeNodeConfig spells out the control plane's label and taint."""
    return config.control_plane and not config.of_kind("KubeNodeConfig")


def labels(config):
    return config.get("machine.nodeLabels", {}) | ({CONTROL_PLANE: ""} if implies_role(config) else {})


def taints(config):
    if implies_role(config) and not config.get("cluster.allowSchedulingOnControlPlanes"):
        yield {"key": CONTROL_PLANE, "effect": "NoSchedule"}
    for key, setting in config.get("machine.nodeTaints", {}).items():
        value, _, effect = setting.rpartition(":")
        yield {"key": key, "value": value, "effect": effect}
