"""The Talos API's certificates, whose keys are Ed25519 and carry talosctl's label."""

import base64
import functools
import re
import tempfile
from pathlib import Path

from labkit import pki, run


def pack(pem):
    return base64.b64encode(pem.encode()).decode()


def unpack(text):
    """PEM that OpenSSL accepts."""
    return base64.b64decode(text).decode().replace("ED25519 PRIVATE KEY", "PRIVATE KEY")


def issue(subject, ca=None, names=()):
    """A `crt` and a `key` as Talos's files hold them. Without `ca`, the certificate signs itself."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        options = ["-addext", "extendedKeyUsage=serverAuth,clientAuth"]
        if ca:
            for part in ("crt", "key"):
                Path(scratch, f"ca.{part}").write_text(unpack(ca[part]))
            options += ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
        if names:
            options += ["-addext", "subjectAltName=" + ",".join(map(pki.alternative_name, names))]
        options += ["-newkey", "ed25519", "-nodes", "-keyout", "key", "-days", "365", "-subj", subject]
        crt = run("openssl", "req", "-x509", *options, cwd=scratch)
        key = Path(scratch, "key").read_text().replace("PRIVATE KEY", "ED25519 PRIVATE KEY")
    return {"crt": pack(crt), "key": pack(key)}


@functools.cache
def roles(pem):
    subject = run("openssl", "x509", "-noout", "-subject", "-nameopt", "RFC2253", input=pem.decode())
    return frozenset(re.findall(r"O=([\w:]+)", subject))


def talosconfig(cluster, ca, role, endpoints, nodes):
    context = {"endpoints": endpoints, "nodes": nodes, "ca": ca["crt"]} | issue(f"/O={role}", ca)
    return {"context": cluster, "contexts": {cluster: context}}
