"""Fills the bare lab with Ready nodes and Running pods of ordinary size, 12 KB each as JSON.

The API server makes the first node and its pods. The rest are copies of what it stored, written
straight to etcd under other names and UIDs, which takes seconds instead of minutes.
"""

import base64
import http.client
import json
import uuid

from bare.profile import ETCD_PORT
from labkit import await_none
from labkit.clients import NODES, Kube, administrator

APPS = 30
PODS = "/api/v1/namespaces/default/pods"
SLICES = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices"
SLICE_ENDPOINTS = 100
THEN = "2026-01-01T00:00:00Z"
BATCH = 120  # etcd takes 128 operations at a time


def node_name(number):
    return f"node{number:05}"


def pod_name(app, node, generation=0):
    return f"app{app:02}-{node_name(node)}-gen{generation:05}"


def conditions(status, *kinds):
    return [{"type": kind, "status": status, "lastTransitionTime": THEN} for kind in kinds]


def pod_template(app):
    probe = {"httpGet": {"path": "/healthz", "port": 8080}}
    container = {
        "name": app,
        "image": f"registry.example.com/platform/{app}:1.2.3",
        "ports": [{"containerPort": 8080}],
        "env": [{"name": f"SETTING_{i}", "value": f"value-{i}"} for i in range(10)],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/app"}],
        "livenessProbe": probe,
        "readinessProbe": probe,
    }
    return {
        "metadata": {"labels": {"app": app, "pod-template-hash": "5d9c7b8f64"}},
        "spec": {"containers": [container], "volumes": [{"name": "config", "configMap": {"name": app}}]},
    }


def pod_status(app, trouble=None):
    image = pod_template(app)["spec"]["containers"][0]["image"]
    state = {"waiting": {"reason": trouble}} if trouble else {"running": {"startedAt": THEN}}
    container = {
        "name": app,
        "image": image,
        "imageID": f"{image}@sha256:{0:064}",
        "containerID": f"containerd://{0:064}",
        "ready": not trouble,
        "started": not trouble,
        "restartCount": 0,
        "state": state,
    }
    return {
        "phase": "Running",
        "startTime": THEN,
        "conditions": conditions("True", "Initialized", "PodScheduled")
        + conditions("False" if trouble else "True", "Ready", "ContainersReady"),
        "containerStatuses": [container],
    }


def owned_by(kind, owner):
    fields = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "controller": True} | fields]}


def encode(data):
    return base64.b64encode(data).decode()


def etcd(path, **body):
    link = http.client.HTTPConnection("127.0.0.1", ETCD_PORT)
    link.request("POST", f"/v3/kv/{path}", json.dumps(body))
    reply = link.getresponse()
    text = reply.read()
    assert reply.status == 200, text
    link.close()
    return json.loads(text)


def commit(operations):
    for first in range(0, len(operations), BATCH):
        etcd("txn", success=operations[first : first + BATCH])


class Mould:
    """An object as etcd holds it. A copy's names have the same lengths, so it stays valid protobuf."""

    def __init__(self, key, made):
        self.key, self.uid = key.encode(), made["metadata"]["uid"].encode()
        self.value = base64.b64decode(etcd("range", key=encode(self.key))["kvs"][0]["value"])

    def renamed(self, data, node, generation):
        data = data.replace(b"node00000", node_name(node).encode())
        return data.replace(b"gen00000", b"gen%05d" % generation)

    def put(self, node, generation=0):
        key = self.renamed(self.key, node, generation)
        uid = str(uuid.uuid5(uuid.NAMESPACE_URL, key.decode())).encode()
        value = self.renamed(self.value, node, generation).replace(self.uid, uid)
        value = value.replace(b"10.100.100.100", b"10.100.%d.%d" % (100 + node // 100, 100 + node % 100))
        return {"request_put": {"key": encode(key), "value": encode(value)}}

    def delete(self, node, generation=0):
        return {"request_delete_range": {"key": encode(self.renamed(self.key, node, generation))}}


class Population:
    """Each of APPS Deployments has a budget, a Service, a ConfigMap, and one pod on every node."""

    def __init__(self):
        admin = administrator()
        self.kube = Kube(admin.host, admin.port, admin.context, timeout=120)
        self.size, self.generation = 1, 0
        self.node = self.make_node()
        self.pods = [self.make_application(app) for app in range(APPS)]

    def make_node(self):
        name, size = node_name(0), {"cpu": "32", "memory": "128Gi", "pods": "110"}
        status = {
            "capacity": size,
            "allocatable": size,
            "conditions": conditions("True", "Ready"),
            "addresses": [{"type": "InternalIP", "address": "10.100.100.100"}],
            "nodeInfo": {"kubeletVersion": "v1.34.3+rke2r1"},
        }
        metadata = {"name": name, "labels": {"kubernetes.io/hostname": name}}
        self.kube.create(NODES, {"metadata": metadata, "status": status})
        made = self.kube.patch(f"{NODES}/{name}", {"spec": {"taints": None}})
        return Mould(f"/registry/minions/{name}", made)

    def make_application(self, number):
        app, name, owner = f"app{number:02}", pod_name(number, 0), {}
        template, selector = pod_template(app), {"selector": {"matchLabels": {"app": app}}}
        for kind in ("Deployment", "ReplicaSet"):
            body = {"metadata": {"name": app} | owner, "spec": selector | {"template": template}}
            owner = owned_by(
                kind, self.kube.create(f"/apis/apps/v1/namespaces/default/{kind.lower()}s", body)
            )
        budget = {"metadata": {"name": app}, "spec": selector | {"maxUnavailable": 2}}
        self.kube.create("/apis/policy/v1/namespaces/default/poddisruptionbudgets", budget)
        service = {"selector": {"app": app}, "ports": [{"port": 8080}]}
        self.kube.create("/api/v1/namespaces/default/services", {"metadata": {"name": app}, "spec": service})
        self.kube.create("/api/v1/namespaces/default/configmaps", {"metadata": {"name": app}})
        metadata = template["metadata"] | {"name": name} | owner
        self.kube.create(PODS, {"metadata": metadata, "spec": template["spec"] | {"nodeName": node_name(0)}})
        made = self.kube.patch(f"{PODS}/{name}/status", {"status": pod_status(app)})
        return Mould(f"/registry/pods/default/{name}", made)

    def report(self, path, status):
        """Does a controller's part."""
        generation = self.kube.get(path)["metadata"]["generation"]
        self.kube.patch(f"{path}/status", {"status": status | {"observedGeneration": generation}})

    def grow(self, size):
        for node in range(self.size, size):
            commit([mould.put(node) for mould in (self.node, *self.pods)])
        self.size = size
        counts = dict.fromkeys(("replicas", "readyReplicas", "availableReplicas"), size)
        health = {"expectedPods": size, "currentHealthy": size, "desiredHealthy": size - 2}
        for app in (f"app{number:02}" for number in range(APPS)):
            for kind in ("deployments", "replicasets"):
                path = f"/apis/apps/v1/namespaces/default/{kind}/{app}"
                self.kube.patch(path, {"spec": {"replicas": size}})
                self.report(path, counts)
            budget = f"/apis/policy/v1/namespaces/default/poddisruptionbudgets/{app}"
            self.report(budget, health | {"disruptionsAllowed": 2})
            self.publish_endpoints(app)
        self.await_cache(pod_name(APPS - 1, size - 1))

    def publish_endpoints(self, app):
        """Does the part of the EndpointSlice controller."""
        for first in range(0, self.size, SLICE_ENDPOINTS):
            name, nodes = f"{app}-{first}", range(first, min(first + SLICE_ENDPOINTS, self.size))
            endpoints = [
                {
                    "addresses": [f"10.{42 + int(app[3:])}.{node // 250}.{1 + node % 250}"],
                    "conditions": {"ready": True, "serving": True, "terminating": False},
                    "nodeName": node_name(node),
                    "targetRef": {
                        "kind": "Pod",
                        "namespace": "default",
                        "name": pod_name(int(app[3:]), node),
                        "uid": str(uuid.uuid4()),
                    },
                }
                for node in nodes
            ]
            metadata = {"name": name, "labels": {"kubernetes.io/service-name": app}}
            self.kube.delete(f"{SLICES}/{name}")
            self.kube.create(SLICES, {"metadata": metadata, "addressType": "IPv4", "endpoints": endpoints})

    def await_cache(self, pod):
        await_none(lambda: not self.kube.get(f"{PODS}/{pod}?resourceVersion=0"), timeout=600)

    def touch(self, count):
        """Writes one pod again, a different one for each count."""
        commit([self.pods[count % APPS].put(1 + count // APPS % (self.size - 1), self.generation)])

    def turn_over(self):
        """Replaces every pod but those of the first node with one of another name."""
        old, self.generation = self.generation, self.generation + 1
        for node in range(1, self.size):
            commit([step for pod in self.pods for step in (pod.delete(node, old), pod.put(node, old + 1))])
        self.await_cache(pod_name(APPS - 1, self.size - 1, self.generation))

    def set_trouble(self, trouble):
        """Through the API: the first pod waits for this reason, or with None is ready again."""
        self.kube.patch(f"{PODS}/{pod_name(0, 0)}/status", {"status": pod_status("app00", trouble)})
