"""What kubectl and the simulator say of a lab, and what its journal does."""

from datetime import datetime

from .waiting import wait_until


def cordoned(lab, node):
    return lab.get("node", node)["spec"].get("unschedulable", False)


def shop_pods(lab, node):
    """The UIDs of the application's pods on a node."""
    pods = lab.get("pods", "--namespace=shop", f"--field-selector=spec.nodeName={node}")
    return {pod["metadata"]["uid"] for pod in pods}


def lease(lab):
    """The Lease's holder, or None."""
    return (
        (lab.get("lease", "pitwall", "--namespace=kube-system") or {}).get("spec", {}).get("holderIdentity")
    )


def shop_is_whole(lab):
    pods = [pod for pod in lab.get("pods", "--namespace=shop") if "deletionTimestamp" not in pod["metadata"]]
    ready = [pod for pod in pods if any(each["ready"] for each in pod["status"].get("containerStatuses", []))]
    return sorted(pod["metadata"]["labels"].get("app", "") for pod in ready) == ["db"] + ["web"] * 4


def assert_rolled_back(lab, old="worker-1", new="worker-4"):
    """The old node serves, the new machine is out and off, and nothing holds the cluster."""
    __tracebackhide__ = True
    assert lab.ready(old)
    assert not cordoned(lab, old)
    assert lab.get("node", new) is None
    assert lab.power("status", new) == "off"
    assert not [each for each in lab.get("volumeattachments") if each["spec"]["nodeName"] == new]
    wait_until(lambda: not lease(lab))
    wait_until(lambda: shop_is_whole(lab), timeout=120)


def records(lab, kind, **fields):
    return [each for each in lab.journal() if each["type"] == kind and fields.items() <= each.items()]


def changes(lab):
    """Each change that the journal says was made, as "effect object". The canary's Jobs are left out."""
    done = records(lab, "outcome", outcome="done")
    return [f"{each['effect']} {each['object']}" for each in done if not each["effect"].endswith("-canary")]


def finished_runbooks(lab):
    """The runbooks of the replacements that were closed as finished."""
    runbooks, finished = {}, set()
    for record in lab.journal():
        if record["type"] == "begin":
            runbooks[record["replacement"]] = record["runbook"]
        elif record["type"] == "close" and record["result"] == "finished":
            finished.add(runbooks[record["replacement"]])
    return finished


def seconds_between(earlier, later):
    return (datetime.fromisoformat(later["at"]) - datetime.fromisoformat(earlier["at"])).total_seconds()
