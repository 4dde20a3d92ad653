"""A read-only registry, which every host's CRI has as its mirror for lab.test.

It has busybox:1, and for each file $LAB_DIR/registry/NAME:TAG that image with the file as /payload.
"""

import hashlib
import json
import tarfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import GATEWAY, IMAGE, REGISTRY_PORT, lab_path, machines
from .site import archive

OCI = "application/vnd.oci.image"
MANIFEST = f"{OCI}.manifest.v1+json"
BLOBS = {}  # by digest; an image stays after its tag has moved on


def keep(kind, data):
    digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
    BLOBS[digest] = data
    return {"mediaType": kind, "digest": digest, "size": len(data)}


def build(name):
    """The digest of the manifest that NAME:TAG stands for now, or None."""
    payload = lab_path("registry", name)
    if f"lab.test/{name}" != IMAGE and not payload.is_file():
        return None
    with tarfile.open(lab_path("os/image.tar")) as base:
        config, layer = (base.extractfile(part).read() for part in ("config.json", "layer.tar"))
    layers = [keep(f"{OCI}.layer.v1.tar", layer)]
    if payload.is_file():
        layers.append(keep(f"{OCI}.layer.v1.tar", archive({"payload": payload.read_bytes()})))
        rootfs = {"type": "layers", "diff_ids": [each["digest"] for each in layers]}
        config = json.dumps(json.loads(config) | {"rootfs": rootfs}).encode()
    parts = {"config": keep(f"{OCI}.config.v1+json", config), "layers": layers}
    return keep(MANIFEST, json.dumps({"schemaVersion": 2, "mediaType": MANIFEST} | parts).encode())["digest"]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        client = self.client_address[0]
        if any(it.ip == client and it.is_on and "no-registry" in it.faults for it in machines.everyone()):
            return self.send_error(403)
        name, kind, reference = self.path.partition("?")[0].removeprefix("/v2/").rsplit("/", 2)
        digest = reference if reference.startswith("sha256:") else build(f"{name}:{reference}")
        if digest not in BLOBS:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", MANIFEST if kind == "manifests" else "application/octet-stream")
        self.send_header("Content-Length", len(BLOBS[digest]))
        self.send_header("Docker-Content-Digest", digest)
        self.end_headers()
        return self.wfile.write(BLOBS[digest] if self.command == "GET" else b"")

    def do_HEAD(self):
        self.do_GET()


def serve():
    lab_path("registry").mkdir()
    ThreadingHTTPServer((GATEWAY, REGISTRY_PORT), Handler).serve_forever()
