"""What a site has around its cluster, for the gates that read it."""

import json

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


def gate(lab, name, *arguments, node=None):
    """A gate's row in `pitwall check`, as "state: reason"."""
    rows = json.loads(lab.pitwall("check", "--json", *arguments).stdout)["gates"]
    row = next(each for each in rows if (each["gate"], each["node"]) == (name, node))
    return f"{row['state']}: {row['reason']}"
