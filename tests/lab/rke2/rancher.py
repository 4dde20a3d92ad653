"""A stand-in for Rancher: the management Cluster, Machines, node registration and the proxy to the cluster.

The cluster is an imported one until a fault makes it Rancher's own.
"""

import json
import os
import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import NAMESPACE_DNS, uuid4, uuid5

from labkit import GATEWAY, LabError, await_none, lab_path, machines, pki, spawn, write
from labkit.clients import NODES, administrator

from .config import digest
from .controllers import ETCD_ROLE, REMOVE, REMOVED
from .rancher_nodes import (
    ID,
    MACHINE_LABEL,
    NAME,
    SPACE,
    hosts,
    join_url,
    keep_marks,
    listed_name,
    machine_kind,
    machine_name,
    machine_uid,
    planted,
    point_at,
    settings,
)

PORT = 8443
URL = f"https://{GATEWAY}:{PORT}"
LOCAL = "/k8s/clusters/local/apis"
CLUSTERS = f"{LOCAL}/management.cattle.io/v3/clusters"
GROUP = "cluster.x-k8s.io"
LISTED = f"{LOCAL}/management.cattle.io/v3/namespaces/{ID}/nodes"
APPLYING = "waiting for plan to be applied"
PROXY = f"/k8s/clusters/{ID}"


def start():
    """Starts the server, and writes the `rancher` section that a window needs to reach it."""
    home, ca = lab_path("rancher"), lab_path("rancher/ca")
    pki.authority(ca, "rancher-ca")
    pki.issue(ca, home / "server", "/CN=rancher", [GATEWAY])
    write(home / "token", f"token-lab:{os.urandom(16).hex()}\n", 0o600)
    write(home / "node-token", os.urandom(16).hex(), 0o600)
    write(
        home / "registration",
        f"curl --insecure -fL {URL}/system-agent-install.sh | sudo sh -s - --server {URL} "
        f"--label 'cattle.io/os=linux' --token {(home / 'node-token').read_text()} "
        f"--ca-checksum {digest(Path(f'{ca}.crt').read_text())}\n",
        0o600,
    )
    section = {"url": URL, "cluster": NAME, "ca-file": f"{ca}.crt", "token": f"file:{home}/token"}
    write(home / "window.json", json.dumps(section))
    spawn(lab_path("logs/rancher.log"), sys.executable, "-m", "rke2.rancher", cwd=lab_path("code"))


def planner_state():
    if not to_restart:
        return {"status": "True"}
    return {"status": "Unknown", "message": f"configuring node(s) {to_restart[0].hostname}: {APPLYING}"}


def cluster(identifier, name, connected=True, administrated=False):
    state = {"status": "True"} if connected else {"status": "False"}
    cause = {} if connected else {"reason": "Disconnected", "message": "Cluster agent is not connected"}
    notes = {"provisioning.cattle.io/administrated": "true"} if administrated else {}
    return {
        "apiVersion": "management.cattle.io/v3",
        "kind": "Cluster",
        "metadata": {"name": identifier, "uid": str(uuid5(NAMESPACE_DNS, identifier)), "annotations": notes},
        "spec": {"displayName": name},
        "status": {
            "conditions": [
                {"type": "Provisioned", "status": "True"},
                {"type": "Ready"} | state | cause,
                {"type": "Connected"} | state,
                *([{"type": "Updated"} | planner_state()] if administrated else []),
            ]
        },
    }


def clusters():
    return [cluster("local", "local"), cluster(ID, NAME, not planted("rancher-disconnected"), machine_kind())]


def listed_nodes():
    """Rancher learns of Nodes through the agent's tunnel."""
    nodes = [] if planted("rancher-disconnected") else [node["metadata"] for node in kube.items(NODES)]
    return [
        {
            "metadata": {"name": listed_name(node), "namespace": ID, "uid": machine_uid(node)},
            "status": {"nodeName": node["name"]},
        }
        for node in nodes
    ]


def version():
    return "v1beta1" if planted("rancher-v1beta1") else "v1beta2"


def api_group():
    served = {"groupVersion": f"{GROUP}/{version()}", "version": version()}
    return {"kind": "APIGroup", "name": GROUP, "versions": [served], "preferredVersion": served}


def reconciled(status, **more):
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    return {"type": "Reconciled", "status": status, "lastTransitionTime": now} | more


def machine(node, kind, cluster_name=NAME):
    uid = machine_uid(node)
    meta = {"name": machine_name(node), "namespace": SPACE, "uid": uid}
    reference = {"kind": "Node", "uid": node["uid"]} if version() == "v1beta1" else {}
    return {
        "apiVersion": f"{GROUP}/{version()}",
        "kind": "Machine",
        "metadata": meta | ({"deletionTimestamp": "2000-01-01T00:00:00Z"} if uid in deleting else {}),
        "spec": {"clusterName": cluster_name, "infrastructureRef": {"kind": kind, "name": meta["name"]}},
        "status": {
            "phase": "Deleting" if uid in deleting else "Running",
            "nodeRef": {"name": node["name"]} | reference,
            "conditions": [conditions.setdefault(node["name"], reconciled("True"))],
        },
    }


def all_machines():
    """Rancher lists all its clusters' Machines together, and another cluster has a worker-1 too."""
    kind = machine_kind()
    nodes = [node["metadata"] for node in kube.items(NODES)] if kind else []
    stranger = machine({"name": "worker-1", "uid": "0ff1ce"}, "CustomMachine", "staging")
    return [stranger, *(machine(node, kind) for node in nodes)]


def restart_nodes(server):
    """The planner gives each node another server, and restarts it, one at a time."""
    while to_restart:
        host = to_restart[0]
        print(f"restarting {host.hostname}", flush=True)
        conditions[host.hostname] = reconciled("Unknown", message=APPLYING)
        point_at(host, server)
        host.run("systemctl", "restart", f"rke2-{host.role}")
        conditions[host.hostname] = reconciled("True")
        to_restart.pop(0)


def remove(node):
    """An etcd node stays until no node joins through it, and RKE2 has said that its member is removed."""
    path, staying = f"{NODES}/{node}", [host for host in hosts() if host.hostname != node]
    url = join_url(next(each for each in machines.everyone() if each.hostname == node))
    if joined := [host for host in staying if settings(host).get("server") == url]:
        to_restart.extend(joined)
        threading.Thread(target=restart_nodes, args=[staying[0]]).start()
    if ETCD_ROLE in kube.get(path)["metadata"]["labels"]:
        await_none(lambda: len(to_restart) > 1 and "nodes still join through it", 300)
        await_none(lambda: kube.request("GET", "/readyz") != "ok" and "the API is restarting")
        kube.patch(path, {"metadata": {"annotations": {REMOVE: "true"}}})
        await_none(lambda: REMOVED not in kube.get(path)["metadata"]["annotations"] and "the member remains")
    kube.delete(path)


def node_config(headers):
    """What Rancher puts in 50-rancher.yaml, from the roles and the other flags of the registration."""
    etcd, control, worker = (
        headers[f"X-Cattle-Role-{role}"] == "true" for role in ("Etcd", "Control-Plane", "Worker")
    )
    uid = str(uuid4())
    labels = [*headers["X-Cattle-Labels"].split(","), f"{MACHINE_LABEL}={uid}"]
    taints = headers["X-Cattle-Taints"].split(",")
    if worker:
        workers.add(uid)
    if etcd and not worker:
        taints.append("node-role.kubernetes.io/etcd:NoExecute")
    if control and not worker:
        taints.append("node-role.kubernetes.io/control-plane:NoSchedule")
    config = {
        "server": join_url(hosts()[0]),
        "token": lab_path("token").read_text().strip(),
        "node-name": headers["X-Cattle-Node-Name"],
        "node-ip": headers["X-Cattle-Internal-Address"],
        "node-label": [label for label in labels if label],
        "node-taint": [taint for taint in taints if taint],
    }
    if etcd or control:
        config["disable-etcd"] = not etcd
        config |= {
            f"disable-{part}": not control for part in ("apiserver", "controller-manager", "scheduler")
        }
    return config


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def reply(self, status, body):
        if status >= 300:
            body = {"kind": "Status", "status": "Failure", "code": status, "message": body}
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def bears(self, token):
        return self.headers["Authorization"] == f"Bearer {lab_path('rancher', token).read_text().strip()}"

    def delete_machine(self, name, options):
        found = next((each for each in all_machines() if each["metadata"]["name"] == name), None)
        if not found:
            return 404, f'machines.cluster.x-k8s.io "{name}" not found'
        uid = found["metadata"]["uid"]
        if options.get("preconditions", {}).get("uid", uid) != uid:
            return 409, "Precondition failed: the UID differs"
        print(f"deleting Machine {name} of {found['spec']['clusterName']}", flush=True)
        if found["spec"]["clusterName"] == NAME and uid not in deleting:
            deleting.add(uid)
            threading.Thread(target=remove, args=[found["status"]["nodeRef"]["name"]]).start()
        return 200, found

    def answer(self, path, body):
        if planted("rancher-down"):
            return 503, "Service Unavailable"
        if path == "/system-agent-install.sh":
            return 200, Path(__file__).with_name("system-agent-install.sh").read_text()
        if not self.bears("node-token" if path == "/v3/connect/agent" else "token"):
            return 401, "Unauthorized 401: must authenticate"
        if path == "/v3/connect/agent":
            return 200, node_config(self.headers)
        if path.startswith(f"{PROXY}/"):
            return (
                (503, "cluster agent disconnected") if planted("rancher-disconnected") else self.relay(body)
            )
        if path == f"{LOCAL}/{GROUP}":
            return 200, api_group()
        served = f"{LOCAL}/{GROUP}/{version()}"
        if self.command == "DELETE" and path.startswith(f"{served}/namespaces/{SPACE}/machines/"):
            return self.delete_machine(path.rpartition("/")[2], json.loads(body or "{}"))
        if listing := {CLUSTERS: clusters, f"{served}/machines": all_machines, LISTED: listed_nodes}.get(
            path
        ):
            return 200, {"kind": "List", "metadata": {}, "items": listing()}
        named = [each for each in clusters() if path == f"{CLUSTERS}/{each['metadata']['name']}"]
        return (200, named[0]) if named else (404, "the server could not find the requested resource")

    def relay(self, body):
        headers = {key: self.headers[key] for key in ("Accept", "Content-Type") if key in self.headers}
        link = kube.connect(600)
        try:
            link.request(self.command, self.path.removeprefix(PROXY), body, headers)
            upstream = link.getresponse()
            self.send_response(upstream.status)
            self.send_header("Content-Type", upstream.headers["Content-Type"])
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            while piece := upstream.read1():
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            self.wfile.write(b"0\r\n\r\n")
        finally:
            link.close()

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            if answer := self.answer(self.path.partition("?")[0], body):
                self.reply(*answer)
        except LabError as error:
            self.reply(503, str(error))
        except OSError:
            self.close_connection = True

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    kube, deleting, workers, to_restart, conditions = administrator(), set(), set(), [], {}
    threading.Thread(target=keep_marks, args=[workers], daemon=True).start()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(lab_path("rancher/server.crt"), lab_path("rancher/server.key"))
    server = ThreadingHTTPServer((GATEWAY, PORT), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.serve_forever()
