"""Each form of kubeconfig that kubectl takes, with kubectl as the witness that it is one."""

import base64
import json
import os
import socket
import socketserver
import threading

import pytest
import yaml
from harness import run


class Tunnel(socketserver.StreamRequestHandler):
    """An HTTP proxy that knows only CONNECT."""

    def handle(self):
        target = self.rfile.readline().split()[1].decode()
        while self.rfile.readline().strip():
            pass
        self.server.targets.append(target)
        host, port = target.split(":")
        with socket.create_connection((host, int(port))) as server:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=self.copy, args=(server, self.connection), daemon=True).start()
            self.copy(self.connection, server)

    @staticmethod
    def copy(source, sink):
        try:
            while data := source.recv(65536):
                sink.sendall(data)
        except OSError:
            pass


@pytest.fixture
def proxy(lab):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.targets, server.daemon_threads = [], True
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
        assert state(cluster | {"proxy-url": f"http://127.0.0.1:{proxy.server_address[1]}"}, user) == "read"
        assert len(proxy.targets) >= 2

        assert 'user "nobody" cannot list' in state(cluster, user | {"as": "nobody"})
        assert "certificate" in state(cluster | {"tls-server-name": "another.example.com"}, user)
        assert state(cluster, {"token": "not-a-token"}) != "read"
    finally:
        lab.kubectl("delete", "clusterrolebinding", "watcher")
        lab.kubectl("delete", "serviceaccount", "watcher", "--namespace=shop")
