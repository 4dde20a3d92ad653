"""What RKE2's servers do about Node objects. Each step is safe to repeat, so none needs a leader."""

import threading
import time

from labkit import LabError
from labkit.clients import NODES

from . import ETCD, password_secret
from .etcd import peer_url
from .process import background, log

ETCD_ROLE = "node-role.kubernetes.io/etcd"
FINALIZER = "wrangler.cattle.io/managed-etcd-controller"
NAME, ADDRESS, REMOVE, REMOVED = (
    f"etcd.rke2.cattle.io/{key}" for key in ("node-name", "node-address", "remove", "removed-node-name")
)


def leaving(meta):
    return "deletionTimestamp" in meta or meta.get("annotations", {}).get(REMOVE) == "true"


def describe_self(server, meta):
    """Role labels cannot come from the kubelet."""
    labels = {"node-role.kubernetes.io/control-plane": "true"} if server.has_api else {}
    patch = {"labels": labels}
    if server.has_etcd:
        labels[ETCD_ROLE] = "true"
        patch["annotations"] = {NAME: (ETCD / "name").read_text(), ADDRESS: server.config.ip}
    if all(wanted.items() <= meta.get(key, {}).items() for key, wanted in patch.items()):
        return
    path = f"{NODES}/{meta['name']}"
    if server.has_etcd:
        patch["finalizers"] = [FINALIZER]
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        voter = {
            "type": "EtcdIsVoter",
            "status": "True",
            "reason": "MemberNotLearner",
            "lastTransitionTime": now,
        }
        server.kube.patch(f"{path}/status", {"status": {"conditions": [voter]}}, "strategic-merge")
    server.kube.patch(path, {"metadata": patch}, "strategic-merge")


def remove_member(server, meta):
    """Reports success too when no member matched both the name and the address."""
    annotations, patch = meta.get("annotations", {}), {}
    if NAME in annotations:
        for member in server.etcd.members():
            if (
                member.get("name") == annotations[NAME]
                and peer_url(annotations.get(ADDRESS)) in member["peerURLs"]
            ):
                server.etcd.remove(member)
                log("info", f"Removed etcd member {member['name']}")
        patch["annotations"] = {REMOVED: annotations[NAME], NAME: None, ADDRESS: None}
    if "deletionTimestamp" in meta and FINALIZER in meta.get("finalizers", []):
        patch["finalizers"] = [name for name in meta["finalizers"] if name != FINALIZER]
    if patch:
        server.kube.patch(f"{NODES}/{meta['name']}", {"metadata": patch | {"uid": meta["uid"]}})


def forget_password(server, node):
    """The Secret outlasts its Node by a moment: long enough to catch a join that does not wait for it."""
    try:
        if secret := server.kube.get(password_secret(node)):
            time.sleep(1)
            server.kube.delete(password_secret(node), preconditions={"uid": secret["metadata"]["uid"]})
    except LabError as error:
        log("warning", f"Unable to remove the node password of {node}: {error}")


class Controllers:
    def __init__(self, server):
        self.server = server
        self.nodes = {}
        self.changed = threading.Event()

    def watch(self):
        server = self.server
        for nodes in server.kube.follow(NODES):
            gone, self.nodes = self.nodes.keys() - nodes.keys(), nodes
            own = nodes.get(server.config.name)
            if server.config.name in gone or (own and leaving(own["metadata"])):
                time.sleep(0.5)  # as a kubelet takes to notice; the request's answer gets out first
                server.retire()
                return
            for name in gone if server.has_api else ():
                background(forget_password, server, name)
            self.changed.set()

    def reconcile(self, node):
        server, meta = self.server, node["metadata"]
        if meta["name"] == server.config.name:
            if not leaving(meta):
                describe_self(server, meta)
        elif server.has_api and leaving(meta) and ETCD_ROLE in meta.get("labels", {}):
            remove_member(server, meta)

    def work(self):
        """A refused removal is tried again and again, so it can fire long after it was asked for."""
        failed = False
        while True:
            self.changed.wait(1 if failed else None)
            self.changed.clear()
            if self.server.retired:
                return
            failed = False
            for name, node in self.nodes.items():
                try:
                    self.reconcile(node)
                except LabError as error:
                    log("error", f"error syncing '{name}': {error}, requeuing")
                    failed = True


def start(server):
    controllers = Controllers(server)
    background(controllers.watch)
    background(controllers.work)
