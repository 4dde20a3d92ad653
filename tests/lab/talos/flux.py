"""Flux's objects, with the status that its controllers would give them."""

KINDS = {
    "Kustomization": ("kustomize.toolkit.fluxcd.io", "v1", "flux-system", "apps"),
    "HelmRelease": ("helm.toolkit.fluxcd.io", "v2", "shop", "web"),
}


def manifests():
    yield {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "flux-system"}}
    for kind, (group, version, _, _) in KINDS.items():
        plural, anything = (
            f"{kind.lower()}s",
            {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
        )
        served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
        yield {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{group}"},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [served | {"schema": {"openAPIV3Schema": anything}}],
            },
        }


def reconcile(kube, broken=False):
    for kind, (group, version, namespace, name) in KINDS.items():
        path = f"/apis/{group}/{version}/namespaces/{namespace}/{kind.lower()}s"
        head = {"apiVersion": f"{group}/{version}", "kind": kind, "metadata": {"name": name}}
        kube.create(path, head | {"spec": {"interval": "10m"}})
        ready = {"type": "Ready", "status": "True", "reason": "ReconciliationSucceeded", "message": "Applied"}
        if broken and kind == "Kustomization":
            ready |= {"status": "False", "reason": "BuildFailed", "message": "kustomize build failed"}
        generation = {"observedGeneration": kube.get(f"{path}/{name}")["metadata"]["generation"]}
        kube.patch(f"{path}/{name}/status", {"status": generation | {"conditions": [ready | generation]}})
