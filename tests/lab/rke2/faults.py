"""The faults of the rke2 profile."""

import json
import shutil

from labkit import IMAGE, faults, write
from labkit.clients import NODES, Etcdctl, administrator
from labkit.faults import Fault

from . import ETCD, MANIFESTS, dns, password_secret, rancher_nodes, units
from .config import FILE
from .supervisor import verify_password

STUCK_POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "node-local-dns", "namespace": "kube-system"},
    "spec": {
        "priorityClassName": "system-node-critical",
        "containers": [
            {"name": "cache", "image": IMAGE, "volumeMounts": [{"name": "zones", "mountPath": "/zones"}]}
        ],
        "volumes": [{"name": "zones", "hostPath": {"path": "/var/lib/node-local-dns", "type": "Directory"}}],
    },
}


def file(path, text):
    def apply(machine, planted):
        if planted:
            write(machine.path(path), text)
        else:
            machine.path(path).unlink(missing_ok=True)

    return apply


def missing_unit(machine, planted):
    if planted:
        machine.path(units.path(machine.role)).unlink(missing_ok=True)
    else:
        units.install(machine, machine.role)


def old_etcd_data(machine, planted):
    if planted:
        write(machine.path(f"{ETCD}/name"), "ubuntu-template-0ddba11e")
        write(machine.path(f"{ETCD}/member/wal/{0:016}-{0:016}.wal"), "")
    else:
        shutil.rmtree(machine.path(str(ETCD)), ignore_errors=True)


def stale_password(machine, planted):
    kube = administrator()
    kube.delete(password_secret(machine.hostname))
    if planted:
        verify_password(kube, machine.hostname, "that of an earlier machine")


def stray_member(machine, planted):
    etcd, url = Etcdctl(machine.ip), "https://192.0.2.99:2380"
    if planted:
        etcd.add_learner(url)
        return
    for member in etcd.members():
        if url in member["peerURLs"]:
            etcd.remove(member)


def duplicate_address(machine, planted):
    kube = administrator()
    kube.delete(f"{NODES}/ghost")
    if planted:
        status = {"addresses": [{"type": "InternalIP", "address": machine.ip}]}
        kube.create(NODES, {"metadata": {"name": "ghost"}, "spec": {"unschedulable": True}, "status": status})


FAULTS = [
    *faults.FAULTS,
    Fault(
        "critical-pod-stuck",
        "The static pod kube-system/node-local-dns-NODE stays in ContainerCreating.",
        file(f"{MANIFESTS}/node-local-dns.yaml", json.dumps(STUCK_POD)),
    ),
    Fault("newer-rke2", "The installed RKE2 is v1.35.0+rke2r1, ahead of the servers."),
    Fault("missing-unit", "Only the other role's unit is installed, as with the wrong RPM.", missing_unit),
    Fault(
        "stale-password", "An earlier machine's node password is on record under this name.", stale_password
    ),
    Fault("stale-provider-id", "The node registers with the provider ID of the VM that it replaces."),
    Fault("stuck-learner", "The server adds itself as a learner, but its etcd never starts.", role="server"),
    Fault("old-etcd-data", "The disk holds another member's write-ahead log.", old_etcd_data, "server"),
    Fault(
        "config-mismatch",
        "The server's cluster-cidr differs from its peers'.",
        file(f"{FILE}.d/90-template.yaml", "cluster-cidr: 10.52.0.0/16\n"),
        "server",
    ),
    Fault("pod-network-dead", "The node is Ready, but its pods reach no pod elsewhere.", faults.settle),
    Fault("ingress-broken", "The node passes no traffic from outside to the web pods.", faults.settle),
    Fault("stray-member", "etcd has a learner that belongs to no machine.", stray_member, "server"),
    Fault("duplicate-address", "A second Node, ghost, has this machine's address.", duplicate_address),
    Fault("dns-down", "The DNS Service has no ready endpoint.", dns.withdraw, "server", True),
    *rancher_nodes.FAULTS,
]
