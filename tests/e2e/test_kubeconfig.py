"""Each form of kubeconfig that kubectl takes, with kubectl as the witness that it is one."""

import base64
import contextlib
import json
import os
import select
import socket
import socketserver
import ssl
import threading
import time
import urllib.parse

import pytest
import yaml
from harness import run

from labkit import pki  # isort: skip

HIDDEN = "kubernetes.default.svc"
TLS_HANDSHAKE = b"\x16"
LATENCY_S = 0.02


class Tunnel(socketserver.StreamRequestHandler):
    """A proxy that speaks SOCKS5, or HTTP's CONNECT with or without TLS. It alone can resolve HIDDEN.

    Like a distant proxy, it passes on several of the server's TLS records at once.
    """

    def setup(self):
        if self.request.recv(1, socket.MSG_PEEK) == TLS_HANDSHAKE:
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def socks(self):
        self.rfile.read(self.rfile.read(1)[0])
        self.wfile.write(b"\5\0")
        if self.rfile.read(4)[3] == 1:
            host = socket.inet_ntoa(self.rfile.read(4))
        else:
            host = self.rfile.read(self.rfile.read(1)[0]).decode()
        return host, int.from_bytes(self.rfile.read(2)), b"\5\0\0\1" + bytes(6)

    def connect(self):
        host, port = self.rfile.readline().split()[1].decode().split(":")
        while self.rfile.readline().strip():
            pass
        return host, int(port), b"HTTP/1.1 200 OK\r\n\r\n"

    def handle(self):
        host, port, accepted = self.socks() if self.rfile.read(1) == b"\5" else self.connect()
        assert host == HIDDEN
        with socket.create_connection((self.server.api, port)) as server, contextlib.suppress(OSError):
            self.wfile.write(accepted)
            other = {server: self.connection, self.connection: server}
            while True:
                for source in select.select(list(other), [], [])[0]:
                    time.sleep(LATENCY_S if source is server else 0)
                    if not (data := source.recv(1 << 20)):
                        return
                    other[source].sendall(data)


@pytest.fixture
def proxy(lab):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        pki.issue(lab.directory / "pki/server-ca", lab.scratch / "proxy", "/CN=proxy", ["127.0.0.1"])
        server.tls, server.daemon_threads = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), True
        server.tls.load_cert_chain(lab.scratch / "proxy.crt", lab.scratch / "proxy.key")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_every_form_that_kubectl_takes(lab, tmp_path, proxy):
    admin = yaml.safe_load(run("kubectl", "config", "view", "--raw", "--flatten").stdout)
    cluster, user = admin["clusters"][0]["cluster"], admin["users"][0]["user"]
    pem = {key: base64.b64decode(text).decode() for key, text in (cluster | user).items() if "-data" in key}
    for key, text in pem.items():
        (tmp_path / key).write_text(text)
    lab.kubectl("create", "serviceaccount", "watcher", "--namespace=shop")
    account = "system:serviceaccount:shop:watcher"
    lab.kubectl("create", "clusterrolebinding", "watcher", "--clusterrole=cluster-admin", f"--user={account}")
    token = lab.kubectl("create", "token", "watcher", "--namespace=shop").strip()
    (tmp_path / "token").write_text(token + "\n")

    def plugin(status):
        version = "client.authentication.k8s.io/v1"
        credential = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
        command = {
            "command": "printenv",
            "args": ["ANSWER"],
            "env": [{"name": "ANSWER", "value": credential}],
        }
        return {"exec": command | {"apiVersion": version, "interactiveMode": "Never"}}

    def state(cluster, user):
        """The user and the context stand in one file and the cluster in another, so each run also merges."""
        context = {"name": "c", "context": {"cluster": "c", "user": "u"}}
        first = {"current-context": "c", "contexts": [context], "users": [{"name": "u", "user": user}]}
        (tmp_path / "first").write_text(yaml.safe_dump(first))
        (tmp_path / "second").write_text(json.dumps({"clusters": [{"name": "c", "cluster": cluster}]}))
        env = {"KUBECONFIG": os.pathsep.join(str(tmp_path / name) for name in ("absent", "first", "second"))}
        done = lab.pitwall("check", "--json", env=env)
        gate = next(each for each in json.loads(done.stdout)["gates"] if each["gate"] == "pods-healthy")
        kubectl = run("kubectl", "get", "pods", "--all-namespaces", env=env, check=False)
        assert (kubectl.returncode == 0) == (gate["state"] != "unknown"), (gate, kubectl.stderr)
        assert token not in done.stdout + done.stderr
        return gate["reason"] if gate["state"] == "unknown" else "read"

    server = {"server": cluster["server"]}
    by_file = {"client-certificate": "client-certificate-data", "client-key": "client-key-data"}
    by_plugin = {
        "clientCertificateData": pem["client-certificate-data"],
        "clientKeyData": pem["client-key-data"],
    }
    try:
        assert state(server | {"certificate-authority": "certificate-authority-data"}, by_file) == "read"
        assert state(server | {"insecure-skip-tls-verify": True}, {"token": token}) == "read"
        assert state(cluster | {"tls-server-name": "kubernetes"}, {"tokenFile": "token"}) == "read"
        assert state(cluster, plugin({"token": token})) == "read"
        assert state(cluster, plugin(by_plugin)) == "read"
        assert state(cluster, user | {"as": account}) == "read"
        proxy.api = urllib.parse.urlsplit(cluster["server"]).hostname
        # With TLS inside TLS, a reply can be left in a buffer. That depends on how records fall together.
        for scheme in ("http", "socks5", *["https"] * 8):
            url = f"{scheme}://127.0.0.1:{proxy.server_address[1]}"
            assert state(cluster | {"server": f"https://{HIDDEN}:6443", "proxy-url": url}, user) == "read"

        assert 'user "nobody" cannot list' in state(cluster, user | {"as": "nobody"})
        assert "certificate" in state(cluster | {"tls-server-name": "another.example.com"}, user)
        assert state(cluster, {"token": "not-a-token"}) != "read"
    finally:
        lab.kubectl("delete", "clusterrolebinding", "watcher")
        lab.kubectl("delete", "serviceaccount", "watcher", "--namespace=shop")
