"""Applications that a test adds to the shop, and what kubectl and the plan say of them."""

import json

from .manifests import manifest, pod_spec, workload
from .waiting import wait_until


def pods_of(lab, app):
    return lab.get("pods", "--namespace=shop", f"--selector=app={app}")


def serving(lab, app):
    return [
        pod
        for pod in pods_of(lab, app)
        if "deletionTimestamp" not in pod["metadata"]
        and any(each["ready"] for each in pod["status"].get("containerStatuses", []))
    ]


def start_on_worker_1(lab, *manifests, **replicas):
    """`replicas` says how many ready pods of each application to wait for."""
    lab.kubectl("cordon", "worker-2")
    lab.apply(*manifests)
    wait_until(lambda: all(len(serving(lab, app)) == count for app, count in replicas.items()))
    lab.kubectl("uncordon", "worker-2")


def forecast(lab, window):
    """Each application's outcome and reason, by the first word of its pod's name."""
    rows = json.loads(lab.pitwall("plan", window, "--json").stdout)["replacements"][0]["forecast"]
    return {row["pod"].split("/")[1].split("-")[0]: f"{row['outcome']}: {row['reason']}" for row in rows}


def served(name, start=2, kind="Deployment", replicas=1, container=None, **spec):
    """A workload whose pods are ready `start` seconds after they begin, and its Service."""
    main = {
        "command": ["sh", "-c", f"trap exit TERM; (sleep {start}; exec httpd -f -p 8080 -h /www) & wait"],
        "readinessProbe": {"httpGet": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 5},
    }
    service = {"selector": {"app": name}, "ports": [{"port": 80, "targetPort": 8080}]}
    return [
        workload(kind, f"shop/{name}", pod_spec(container=main | (container or {}), **spec), replicas),
        manifest("Service", f"shop/{name}", spec=service),
    ]


def ready_endpoints(watch, service):
    """The count of ready endpoints after each event of a watch on EndpointSlices, from the first one on."""
    watch.catch_up()
    counts = [
        sum(
            endpoint["conditions"]["ready"]
            for each in state.values()
            if each["metadata"].get("labels", {}).get("kubernetes.io/service-name") == service
            for endpoint in each["endpoints"] or []
        )
        for state in watch.states()
    ]
    return counts[next(index for index, count in enumerate(counts) if count) :]
