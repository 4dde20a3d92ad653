"""Certificates. A key pair is named by its path without .crt or .key."""

import base64
import ipaddress
import json
from pathlib import Path

from . import run, write


def request(pair, subject, *options):
    Path(pair).parent.mkdir(parents=True, exist_ok=True)
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{pair}.key"]
    run("openssl", "req", "-x509", *key, "-days", "30", "-out", f"{pair}.crt", "-subj", subject, *options)


def authority(pair, name):
    """Python 3.13 trusts no authority that lacks its key usage."""
    request(pair, f"/CN={name}", "-addext", "keyUsage=critical,digitalSignature,keyEncipherment,keyCertSign")


def cluster_authorities(directory):
    authority(directory / "server-ca", "lab-server-ca")
    authority(directory / "etcd/server-ca", "etcd-server-ca")
    run("openssl", "ecparam", "-genkey", "-noout", "-name", "prime256v1", "-out", directory / "service.key")


def alternative_name(name):
    try:
        return f"IP:{ipaddress.ip_address(name)}"
    except ValueError:
        return f"DNS:{name}"


def issue(ca, pair, subject, names=()):
    """The certificate serves clients and servers alike, as etcd's gateway needs."""
    options = ["-CA", f"{ca}.crt", "-CAkey", f"{ca}.key", "-addext", "basicConstraints=CA:FALSE"]
    options += ["-addext", "extendedKeyUsage=serverAuth,clientAuth"]
    if names:
        options += ["-addext", "subjectAltName=" + ",".join(map(alternative_name, names))]
    request(pair, subject, *options)


def write_kubeconfig(path, address, ca, pair, name="default"):
    def data(file):
        return base64.b64encode(Path(file).read_bytes()).decode()

    cluster = {"server": f"https://{address}:6443", "certificate-authority-data": data(f"{ca}.crt")}
    user = {"client-certificate-data": data(f"{pair}.crt"), "client-key-data": data(f"{pair}.key")}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }
    write(path, json.dumps(config, indent=2) + "\n", 0o600)
