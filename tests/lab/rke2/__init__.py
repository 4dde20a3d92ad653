"""The lab's rke2 profile, and the stand-in for RKE2 that its hosts run."""

from pathlib import Path

RELEASE = "+rke2r1"
DATA = Path("/var/lib/rancher/rke2")
TLS = DATA / "server/tls"
ETCD = DATA / "server/db/etcd"
MANIFESTS = DATA / "agent/pod-manifests"
SNAPSHOTS = "/apis/k3s.cattle.io/v1/etcdsnapshotfiles"
# What the servers of one cluster share, under DATA/server.
SHARED = [
    "tls/server-ca.crt",
    "tls/server-ca.key",
    "tls/etcd/server-ca.crt",
    "tls/etcd/server-ca.key",
    "tls/service.key",
    "token",
    "api-address",
]


def password_secret(node):
    return f"/api/v1/namespaces/kube-system/secrets/{node}.node-password.rke2"
