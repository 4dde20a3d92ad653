"""The labels and annotations that RKE2 gives its own Node at each start."""

import base64
import hashlib
import json
import os

from labkit import LabError
from labkit.clients import NODES

from .process import retry

SECRETS = {"--token", "--agent-token", "--etcd-s3-access-key", "--etcd-s3-secret-key"}
SECRETS |= {"RKE2_TOKEN", "RKE2_AGENT_TOKEN"}


def published(name, value):
    return "********" if name in SECRETS else value


def compact(value):
    return json.dumps(value, separators=(",", ":"), sort_keys=True)


def metadata(config, role, settings):
    words = [word for flag, value in config.arguments for word in (flag, published(flag, value))]
    arguments = compact([role, *words])
    variables = compact(
        {key: published(key, it) for key, it in os.environ.items() if key.startswith("RKE2_")}
    )
    checksum = base64.b32encode(hashlib.sha256((arguments + variables).encode()).digest()).decode()
    notes = {"node-args": arguments, "node-env": variables, "node-config-hash": checksum}
    labels = dict(label.partition("=")[::2] for label in config.list("node-label"))
    if settings["egress-selector-mode"] in ("cluster", "pod"):
        labels["egress.rke2.io/cluster"] = "true"
    if not settings["disable-cloud-controller"]:
        notes |= {"hostname": config.name, "internal-ip": ",".join(config.ips)}
        # In RKE2 these come from the built-in cloud controller.
        labels |= {f"{group}.kubernetes.io/instance-type": "rke2" for group in ("beta", "node")}
    return {"labels": labels, "annotations": {f"rke2.io/{key}": value for key, value in notes.items()}}


def describe(kube, config, role, settings):
    def patch():
        if not kube.patch(f"{NODES}/{config.name}", {"metadata": metadata(config, role, settings)}):
            raise LabError(f'nodes "{config.name}" not found')

    retry("Waiting for the kubelet to register", patch)
