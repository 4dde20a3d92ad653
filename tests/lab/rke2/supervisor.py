"""The supervisor on port 9345, through which nodes join."""

import base64
import json
import ssl
import tempfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from labkit import LabError, pki
from labkit.clients import Refused

from . import DATA, SHARED, TLS, etcd, password_secret
from .config import Config, Token, digest
from .process import background


def verify_password(kube, node, password):
    """The first password under a name is the only one, for as long as its Secret lives."""
    collection, _, name = password_secret(node).rpartition("/")
    data = {"hash": base64.b64encode(digest(password).encode()).decode()}
    secret = {
        "metadata": {"name": name},
        "type": "rke2.cattle.io/node-password",
        "immutable": True,
        "data": data,
    }
    if not kube.create(collection, secret) and kube.call("GET", password_secret(node))["data"] != data:
        raise Refused(403, f"unable to verify password for node {node}: hash does not match")


def node_credentials(server, node, ip):
    ca = TLS / "server-ca"
    with tempfile.TemporaryDirectory(dir="/run") as scratch:
        kubelet, proxy = Path(scratch, "serving-kubelet"), Path(scratch, "client-kube-proxy")
        pki.issue(ca, kubelet, f"/O=system:nodes/CN=system:node:{node}", [node, ip])
        pki.issue(ca, proxy, "/CN=system:kube-proxy")
        pki.write_kubeconfig(Path(scratch, "kubelet.kubeconfig"), server.api_address, ca, kubelet)
        pki.write_kubeconfig(Path(scratch, "kubeproxy.kubeconfig"), server.api_address, ca, proxy)
        files = {path.name: path.read_text() for path in Path(scratch).iterdir()}
    files["server-ca.crt"] = (TLS / "server-ca.crt").read_text()
    return {"files": files, "api-address": server.api_address, "settings": settings(server, None)}


def register(server, headers):
    verify_password(server.kube, headers["rke2-Node-Name"], headers["rke2-Node-Password"])
    return node_credentials(server, headers["rke2-Node-Name"], headers["rke2-Node-IP"])


def settings(server, _):
    return server.config.critical() | {"agent-token": digest(server.config.critical()["agent-token"])}


def readyz(server, _):
    server.kube.request("GET", "/readyz")
    return "ok"


def api_servers(server, _):
    slices = server.kube.call("GET", "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes")
    return [f"{endpoint['addresses'][0]}:6443" for endpoint in slices["endpoints"]]


def snapshot(server, headers):
    if server.config.flag("disable-etcd"):
        raise Refused(400, "etcd datastore disabled")
    return etcd.save_snapshot(Config(server.config.flags), server.kube, headers["rke2-Snapshot-Name"])


# Path: who may ask, and the answer.
ROUTES = {
    "/ping": (None, lambda *_: "pong"),
    "/cacerts": (None, lambda *_: (TLS / "server-ca.crt").read_text()),
    "/v1-rke2/readyz": ("node", readyz),
    "/v1-rke2/apiservers": ("node", api_servers),
    "/v1-rke2/config": ("node", settings),
    "/v1-rke2/client-kubelet.crt": ("node", register),
    "/v1-rke2/server-bootstrap": (
        "server",
        lambda *_: {n: (DATA / "server" / n).read_text() for n in SHARED},
    ),
    "/db/info": ("server", lambda s, _: {"members": [m | {"ID": int(m["ID"])} for m in s.etcd.members()]}),
    "/db/snapshot": ("server", snapshot),
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def authorized(self, user):
        if user is None or (self.path == "/db/info" and self.client_address[0] == "127.0.0.1"):
            return True
        token = Token((DATA / "server/token").read_text())
        accepted = [token.header("server")]
        if user == "node":
            accepted.append(Token((DATA / "server/agent-token").read_text()).header("node"))
            accepted.append(token.header("node"))
        return {"Authorization": self.headers["Authorization"]} in accepted

    def answer(self):
        if self.path not in ROUTES:
            return 404, "not found"
        user, function = ROUTES[self.path]
        if not self.authorized(user):
            return 401, "not authorized"
        try:
            return 200, function(self.server.rke2, self.headers)
        except LabError as error:
            return 403 if "hash does not match" in str(error) else 503, str(error)

    def do_GET(self):
        status, body = self.answer()
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Listener(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        pass  # a client that left, or that does not trust this cluster


def start(server):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(TLS / "serving-kube-apiserver.crt", TLS / "serving-kube-apiserver.key")
    listener = Listener(("", 9345), Handler)
    listener.socket = context.wrap_socket(listener.socket, server_side=True, do_handshake_on_connect=False)
    listener.rke2 = server
    background(listener.serve_forever, None)
