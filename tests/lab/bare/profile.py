"""The API server can be stopped and started, and filled with nodes that no kubelet backs."""

import os
import signal

from labkit import BALANCER, LabError, await_none, lab_path, pki, run, spawn, write
from labkit.clients import administrator

ETCD_PORT = 2381  # for the lab; the API server's is 2379


def machines():
    return []


def api_pid():
    file = lab_path("api.pid")
    return int(file.read_text()) if file.exists() else None


def start_api():
    keys = lab_path("pki")
    options = {
        "advertise-address": BALANCER,
        "etcd-servers": "http://127.0.0.1:2379",
        "tls-cert-file": keys / "api.crt",
        "tls-private-key-file": keys / "api.key",
        "client-ca-file": keys / "server-ca.crt",
        "authorization-mode": "RBAC",
        "disable-admission-plugins": "ServiceAccount",
        "service-account-key-file": keys / "service.key",
        "service-account-signing-key-file": keys / "service.key",
        "service-account-issuer": "https://kubernetes.default.svc",
        "service-cluster-ip-range": "10.43.0.0/16",
    }
    argv = ["kube-apiserver", *(f"--{key}={value}" for key, value in options.items())]
    write(lab_path("api.pid"), str(spawn(lab_path("logs/kube-apiserver.log"), *argv).pid))
    kube = administrator()
    await_none(lambda: kube.request("GET", "/readyz") != "ok" or not kube.get("/api/v1/namespaces/default"))


def signal_api(number):
    if not api_pid():
        raise LabError("the API server is not running")
    os.kill(api_pid(), number)


def stop_api():
    signal_api(signal.SIGKILL)
    await_none(lambda: os.path.exists(f"/proc/{api_pid()}") and "the API server lives on", interval=0.05)
    lab_path("api.pid").unlink()


def up():
    ca, admin = lab_path("pki/server-ca"), lab_path("pki/admin")
    for directory in ("logs", "state"):
        lab_path(directory).mkdir()
    run("ip", "-batch", "-", input=f"link set lo up\naddress add {BALANCER}/32 dev lo\n")
    data = ["--data-dir", lab_path("disks/etcd"), "--quota-backend-bytes", 8 << 30]
    urls = f"http://127.0.0.1:2379,http://127.0.0.1:{ETCD_PORT}"
    ports = ["--listen-client-urls", urls, "--advertise-client-urls", urls]
    spawn(lab_path("logs/etcd.log"), "etcd", *data, *ports)
    pki.cluster_authorities(lab_path("pki"))
    pki.issue(ca, lab_path("pki/api"), "/CN=kube-apiserver", [BALANCER])
    pki.issue(ca, admin, "/O=system:masters/CN=system:admin")
    pki.write_kubeconfig(lab_path("kubeconfig"), BALANCER, ca, admin, "lab")
    start_api()


def reset():
    """Mends the network and the server. Objects stay."""
    run("iptables", "--flush")
    if not api_pid():
        start_api()
    signal_api(signal.SIGCONT)
