"""What a site has around its cluster, for the gates that read it."""

import json
from pathlib import Path

import yaml

from .process import CHECKOUT

RBAC = CHECKOUT / "doc/rbac"
IMAGE = "lab.test/busybox:1"
NODE_PORT = 30080


def expose_shop(lab):
    """Opens the web pods on a port of every node. Returns the URL on the server, which no window drains."""
    port = {"port": 80, "targetPort": 8080, "nodePort": NODE_PORT}
    lab.apply(
        {
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": "front", "namespace": "shop"},
            "spec": {"type": "NodePort", "selector": {"app": "web"}, "ports": [port]},
        }
    )
    return f"http://192.0.2.11:{NODE_PORT}/"


def define(lab, group, version, *kinds):
    """Installs custom resource types that accept any field."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    names = {f"{kind.lower()}s": kind for kind in kinds}
    lab.apply(
        *(
            {
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": {"name": f"{plural}.{group}"},
                "spec": {
                    "group": group,
                    "scope": "Namespaced",
                    "names": {"plural": plural, "kind": kind},
                    "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
                },
            }
            for plural, kind in names.items()
        )
    )
    lab.kubectl("wait", "--for=condition=Established", *(f"crd/{plural}.{group}" for plural in names))


def resource(version, kind, name, **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": "default"}} | fields


def grant(lab, file, user, canary_namespace="default"):
    text = (RBAC / file).read_text().replace("namespace: default", f"namespace: {canary_namespace}")
    for role in yaml.safe_load_all(text):
        binding = {
            "apiVersion": role["apiVersion"],
            "kind": f"{role['kind']}Binding",
            "metadata": role["metadata"],
            "roleRef": {"kind": role["kind"], "name": role["metadata"]["name"]},
            "subjects": [{"kind": "User", "name": user}],
        }
        lab.apply(role, binding)


def kubeconfig_of(lab, user):
    config = yaml.safe_load(Path(lab.env["KUBECONFIG"]).read_text())
    config["users"][0]["user"]["as"] = user
    path = lab.scratch / f"{user}.kubeconfig"
    path.write_text(yaml.safe_dump(config))
    return f"--kubeconfig={path}"


def gate(lab, name, *arguments, node=None):
    """A gate's row in `pitwall check`, as "state: reason"."""
    rows = json.loads(lab.pitwall("check", "--json", *arguments).stdout)["gates"]
    row = next(each for each in rows if (each["gate"], each["node"]) == (name, node))
    return f"{row['state']}: {row['reason']}"
