"""rke2 server: takes the cluster's secrets or founds a cluster, then runs etcd and the API server."""

import json
import os

from labkit import BALANCER, LabError, pki, write
from labkit.clients import Kube, Refused, tls_context

from . import DATA, ETCD, TLS, agent, controllers, etcd, supervisor
from .config import digest, full_token
from .process import Fatal, StaticPod, background, log, retry

SERVER = DATA / "server"
CA, SERVING, ADMIN = TLS / "server-ca", TLS / "serving-kube-apiserver", TLS / "client-admin"


class Server:
    def __init__(self, config):
        self.config = config
        self.has_etcd, self.has_api = not config.flag("disable-etcd"), not config.flag("disable-apiserver")
        self.pods = []
        self.kubelet = None
        self.retired = False
        self.bootstrap()
        self.api_address = (SERVER / "api-address").read_text()
        self.issue_certificates()
        self.kube = Kube(
            "127.0.0.1" if self.has_api else self.api_address, 6443, tls_context(CA, ADMIN), timeout=10
        )
        self.etcd = etcd.gateway() if self.has_etcd else etcd.remote(BALANCER)

    def ask_supervisor(self, path):
        return agent.connect(self.config).request("GET", path, None, self.config.token().header("server"))

    def bootstrap(self):
        if (ETCD / "founders").exists() or ((ETCD / "member/wal").exists() and (SERVER / "token").exists()):
            return
        if self.config.get("server"):
            self.take_secrets()
        elif not self.has_etcd:
            raise Fatal("invalid flag use; --server is required with --disable-etcd")
        elif not (SERVER / "token").exists():
            pki.cluster_authorities(TLS)
            password = self.config.token().password or os.urandom(16).hex()
            write(SERVER / "api-address", self.config.ip)
            write(SERVER / "token", full_token((TLS / "server-ca.crt").read_text(), password), 0o600)

    def take_secrets(self):
        try:
            files = json.loads(self.ask_supervisor("/v1-rke2/server-bootstrap"))
            theirs = json.loads(self.ask_supervisor("/v1-rke2/config"))
        except LabError as error:
            raise Fatal(
                f"starting kubernetes: preparing server: failed to validate token: {error}"
            ) from error
        ours = self.config.critical()
        ours["agent-token"] = digest(ours["agent-token"])
        if differing := [key for key in ours if ours[key] != theirs[key]]:
            log("warning", f"critical configuration mismatched: {', '.join(differing)}")
            raise Fatal("failed to validate server configuration: critical configuration value mismatch")
        for name, text in files.items():
            write(SERVER / name, text, 0o600)

    def issue_certificates(self):
        config = self.config
        names = ["kubernetes", "kubernetes.default", "kubernetes.default.svc", "localhost", config.name]
        names += [
            "kubernetes.default.svc.cluster.local",
            "127.0.0.1",
            "10.43.0.1",
            config.ip,
            self.api_address,
        ]
        pki.issue(CA, SERVING, "/CN=kube-apiserver", dict.fromkeys(names + config.list("tls-san")))
        pki.issue(CA, ADMIN, "/O=system:masters/CN=system:admin")
        pki.write_kubeconfig("/etc/rancher/rke2/rke2.yaml", "127.0.0.1", CA, ADMIN)
        etcd.issue_certificates(config)
        token = (SERVER / "token").read_text()
        write(SERVER / "node-token", token, 0o600)
        write(SERVER / "agent-token", config.get("agent-token") or token, 0o600)

    def start_api_server(self):
        options = {
            "advertise-address": self.config.ip,
            "etcd-servers": f"https://{self.etcd.host}:2379",
            "etcd-cafile": f"{etcd.CA}.crt",
            "etcd-certfile": f"{etcd.CLIENT}.crt",
            "etcd-keyfile": f"{etcd.CLIENT}.key",
            "tls-cert-file": f"{SERVING}.crt",
            "tls-private-key-file": f"{SERVING}.key",
            "client-ca-file": f"{CA}.crt",
            "anonymous-auth": "false",
            "authorization-mode": "Node,RBAC",
            "enable-admission-plugins": "NodeRestriction",
            "service-account-key-file": TLS / "service.key",
            "service-account-signing-key-file": TLS / "service.key",
            "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
            "service-cluster-ip-range": self.config.critical()["service-cidr"],
            "kubelet-preferred-address-types": "InternalIP",
            "allow-privileged": "true",
            "enable-priority-and-fairness": "false",
            "profiling": "false",
        }
        flags = [f"--{key}={value}" for key, value in options.items()]
        return StaticPod("kube-apiserver", "kube-apiserver", agent.reported_version(), *flags)

    def check_own_password(self):
        """Unlike an agent, a server that fails this goes on and only raises an event."""
        node = self.config.name
        try:
            supervisor.verify_password(self.kube, node, agent.node_password())
        except Refused as refusal:
            if refusal.status != 403:
                raise
            log("warning", f"Deferred node password secret validation failed: {refusal}")
            event = {
                "metadata": {"generateName": f"{node}."},
                "involvedObject": {"kind": "Node", "name": node},
                "type": "Warning",
                "reason": "NodePasswordValidationFailed",
                "message": str(refusal),
            }
            self.kube.create("/api/v1/namespaces/default/events", event)

    def start(self):
        """Returns containerd and the kubelet, once the API answers."""
        if self.has_etcd:
            self.pods.append(etcd.start(self.config, self.ask_supervisor))
        retry("Waiting for etcd to become available", self.etcd.prove_quorum)
        if self.has_etcd:
            (ETCD / "founders").unlink(missing_ok=True)
            background(etcd.tend_learners)
        if self.has_api:
            self.pods.append(self.start_api_server())
        supervisor.start(self)
        containerd = agent.start_containerd()
        credentials = supervisor.node_credentials(self, self.config.name, self.config.ip)
        retry("Waiting for API server to become available", lambda: self.kube.request("GET", "/readyz"))
        retry("Waiting to verify the node password", self.check_own_password)
        self.kubelet = agent.start_kubelet(self.config, "server", credentials)
        controllers.start(self)
        return containerd, self.kubelet

    def retire(self):
        """Its kubelet talks to the local API server in RKE2, and so falls silent with it."""
        log("info", "Node is being removed: deleting the etcd and control-plane static pod manifests")
        self.retired = True
        for pod in self.pods:
            pod.remove()
        if self.has_api:
            self.kubelet.kill()
