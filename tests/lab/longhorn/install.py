"""Installs the stand-in in a running lab."""

import base64
import sys

from labkit import GATEWAY, SOURCE, LabError, await_none, lab_path, pki, spawn, workloads
from labkit.clients import administrator

from . import KINDS, NAMESPACE, instance_managers, name_of, webhook

WORKERS = ("worker-1", "worker-2")


def definition(kind):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1beta2", "served": True, "storage": True, "schema": schema}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.longhorn.io"},
        "spec": {
            "group": "longhorn.io",
            "scope": "Namespaced",
            "names": {"plural": plural, "kind": kind},
            "versions": [version | {"subresources": {"status": {}}}],
        },
    }


def obstacle(kube):
    budgets = {name_of(each) for each in kube.items(instance_managers.BUDGETS)}
    missing = {instance_managers.manager_name(each) for each in WORKERS} - budgets
    return f"{min(missing)} does not run" if missing else None


def add():
    kube = administrator()
    if kube.get(f"/api/v1/namespaces/{NAMESPACE}"):
        raise LabError("Longhorn is there already; `reset` removes it")
    if reason := workloads.node_obstacle(kube, WORKERS):
        raise LabError(f"Longhorn starts on worker-1 and worker-2, but {reason}")
    pki.issue(lab_path("pki/server-ca"), webhook.key_pair(), "/CN=longhorn-webhook", [GATEWAY])
    manifests = workloads.manifests("longhorn/manifests.yaml")
    manifests[-1]["webhooks"][0]["clientConfig"] = {
        "url": f"https://{GATEWAY}:{webhook.PORT}/",
        "caBundle": base64.b64encode(lab_path("pki/server-ca.crt").read_bytes()).decode(),
    }
    # A Setting is refused until its definition is served.
    await_none(lambda: workloads.create(kube, [*map(definition, KINDS), *manifests]))
    spawn(lab_path("logs/longhorn.log"), sys.executable, "-B", "-m", "longhorn", cwd=SOURCE)
    await_none(lambda: obstacle(kube), interval=0.5)
