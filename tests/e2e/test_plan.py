"""`pitwall plan`, and the forecast as a guard of the drain."""

import json
import os
import re
from pathlib import Path

import yaml
from harness import keys, wait_until
from harness.manifests import HOSTNAME, bound_claim, budget, mounting, node_term, pod_spec, workload
from harness.witness import changes, cordoned, lease, shop_pods


def plan(lab, window):
    done = lab.pitwall("plan", window, "--json")
    document = json.loads(done.stdout)
    assert done.returncode == {"go": 0, "no-go": 1}[document["verdict"]]
    return document


def await_running(lab, node, *apps):
    def running():
        pods = lab.get("pods", "--namespace=shop", f"--field-selector=spec.nodeName={node}")
        return {pod["metadata"]["labels"]["app"] for pod in pods if pod["status"]["phase"] == "Running"}

    wait_until(lambda: running() >= set(apps), timeout=120)


def await_budgets(lab):
    wait_until(lambda: all(each["status"].get("expectedPods") for each in lab.get("pdb", "--namespace=shop")))


def everything(lab):
    """All that anyone but a controller or a kubelet could have written."""
    kinds = "nodes,pods,deployments,statefulsets,pdb,pv,pvc,configmaps,secrets"
    return {
        each["metadata"]["uid"]: (
            each.get("spec"),
            each.get("data"),
            *map(each["metadata"].get, ("labels", "annotations", "deletionTimestamp")),
        )
        for each in lab.get(kinds, "--all-namespaces")
    }


def test_every_window_of_the_lab_is_go_and_has_the_promised_shape(lab):
    plans = {path.stem: plan(lab, path) for path in Path(lab.env["LAB_WINDOWS"]).glob("*.yaml")}
    for name in ("drain", "rke2-worker", "rke2-capacity-proof"):
        assert plans[name]["verdict"] == "go", plans[name]
    for item in (item for each in plans.values() for item in each["replacements"]):
        assert {pod["outcome"] for pod in item["forecast"]} <= {"moves", "stays"}, item

    first, second = plans["rke2-worker"]["replacements"]
    assert (first["old"], first["new"], second["old"]) == ("worker-1", "worker-4", "worker-2")
    assert [(step["action"], step["node"]) for step in first["steps"] if step["action"] != "await"] == [
        ("power-on", "worker-4"),
        ("join", "worker-4"),
        ("run-canary", "worker-4"),
        ("cordon", "worker-1"),
        ("drain", "worker-1"),
        ("power-off", "worker-1"),
        ("delete-node", "worker-1"),
    ]
    assert all(step["reversible"] is True for step in first["steps"])
    pods = lab.get("pods", "--all-namespaces", "--field-selector=spec.nodeName=worker-1")
    assert {each["pod"]: each["outcome"] for each in first["forecast"] if each["reason"]} == {
        "{namespace}/{name}".format(**pod["metadata"]): (
            "moves" if pod["metadata"]["namespace"] == "shop" else "stays"
        )
        for pod in pods
    }
    assert first["drops_to_zero"] == ["shop/db"]
    assert "shop/db-0" in first["may_move_twice"]

    steps = plans["rke2-server"]["replacements"][0]["steps"]
    crossing = [step["action"] for step in steps].index("remove-member")
    assert [step["reversible"] for step in steps] == [index < crossing for index in range(len(steps))]
    text = lab.pitwall("plan", lab.window("rke2-server", only=0)).stdout
    assert re.search(r"point of no return.*\n +\d+ +remove-member server-1\n", text)


def test_plan_faults_an_order_and_prints_one_that_works(lab):
    def replacement(runbook, version):
        found = yaml.safe_load(Path(lab.window(runbook)).read_text())["replacements"][0]
        return found | {"new": found["new"] | {"version": version}}

    worker, server = (replacement(runbook, "v1.35.0+rke2r1") for runbook in ("rke2-worker", "rke2-server"))
    assert "3.5.26" in str(plan(lab, lab.window("rke2-worker", replacements=[server]))["findings"])
    server["new"]["config"] = {"etcd-image": "lab.test/etcd:v3.5.16"}
    done = lab.pitwall("plan", lab.window("rke2-worker", replacements=[worker, server]))
    assert done.returncode == 1
    assert "worker-4 cannot join in its turn: v1.35.0 is ahead of API server v1.34.3" in " ".join(
        done.stdout.split()
    )
    assert "An order that works: server-1, worker-1" in done.stdout
    assert plan(lab, lab.window("rke2-worker", replacements=[server, worker]))["verdict"] == "go"


def test_plan_names_six_planted_problems_and_changes_nothing(lab):
    memory = int(lab.get("node", "worker-2")["status"]["allocatable"]["memory"].removesuffix("Ki"))
    large = {"resources": {"requests": {"memory": f"{memory * 3 // 5}Ki"}}}
    lab.kubectl("label", "node", "worker-1", "licence=yes")
    lab.apply(
        budget("shop/db", "db", minAvailable=1),
        budget("shop/web-too", "web", minAvailable="25%"),
        workload("Deployment", "shop/large", pod_spec(container=large), replicas=2),
        workload("Deployment", "shop/licensed", pod_spec(nodeSelector={"licence": "yes"})),
        *bound_claim("shop/files", {"local": {"path": "/var/lib"}}, node_term(HOSTNAME, "worker-1")),
        workload("Deployment", "shop/files", pod_spec(volumes=mounting("files"))),
        workload("Pod", "shop/debug", pod_spec("worker-1")),
    )
    await_running(lab, "worker-1", "large", "licensed", "files", "debug")
    await_running(lab, "worker-2", "large")
    await_budgets(lab)
    window, before = lab.window("drain"), everything(lab)

    document, text = plan(lab, window), lab.pitwall("plan", window).stdout
    assert (document["verdict"], document["replacements"][0]["local_data"]) == ("no-go", ["shop/files"])
    for pod, outcome, cause in (
        ("shop/db-0", "blocked", "budget shop/db can never allow one"),
        ("shop/web-", "blocked", "budgets shop/web and shop/web-too overlap"),
        ("shop/large-", "unschedulable", "no node has enough memory"),
        ("shop/licensed-", "unschedulable", "licence=yes"),
        ("shop/files-", "unschedulable", "volume shop-files is local"),
        ("shop/debug", "lost", "it has no owner"),
    ):
        found = next(each for each in document["replacements"][0]["forecast"] if each["pod"].startswith(pod))
        assert (found["outcome"], cause in found["reason"]) == (outcome, True), found
        assert f"{found['pod']} {outcome}: {found['reason']} fix: {found['fix']}" in " ".join(text.split())

    refused = lab.pitwall("run", window, "--yes", "--force")
    assert refused.returncode == 1
    assert "drain-forecast on worker-1: shop/db-0 blocked" in refused.stderr
    assert everything(lab) == before
    assert not lease(lab)
    assert not [path for path in Path(os.environ["XDG_STATE_HOME"]).rglob("*.jsonl") if path.stat().st_size]


def test_short_capacity_refuses_the_drain_and_offers_to_uncordon(lab, console):
    lab.kubectl("cordon", "worker-2")
    pods = shop_pods(lab, "worker-1")
    screen = console(lab.window("drain"))
    screen.wait_for("NO-GO +drain-forecast")
    screen.press("r")
    screen.wait_for("To make room: cancel, then :uncordon worker-2")
    screen.type("worker-1")
    screen.press("Enter", "Escape")
    screen.wait_for_no(keys.DIALOG)
    keys.verb(screen, "uncordon worker-2")
    keys.confirm(screen, "uncordon worker-2")
    screen.wait_for("every gate allows cordon worker-1")
    assert changes(lab) == ["uncordon worker-2"]
    assert shop_pods(lab, "worker-1") == pods
    assert not cordoned(lab, "worker-1")

    screen.press("r")
    screen.wait_for(r"shop/db-0 moves: .*shop/db drops to zero")
    keys.confirm(screen, "drain worker-1")
    wait_until(lambda: not shop_pods(lab, "worker-1"), timeout=120)


def test_a_pods_own_host_path_is_data_unless_it_is_the_systems(lab):
    for name, path in (("keeper", "/srv"), ("watcher", "/var/log")):
        volumes = [{"name": "host", "hostPath": {"path": path, "type": "DirectoryOrCreate"}}]
        lab.apply(workload("Deployment", f"shop/{name}", pod_spec("worker-1", volumes=volumes)))
        await_running(lab, "worker-1", name)
    pods = plan(lab, lab.window("drain"))["replacements"][0]["forecast"]
    losers = [each["pod"].split("-")[0] for each in pods if "hostPath" in each["reason"]]
    assert losers == ["shop/keeper"]


def test_a_drain_waits_for_a_job_when_told_to(lab):
    script = {"command": ["sh", "-c", "trap 'exit 1' TERM; until test -e /host/go; do sleep 0.2; done"]}
    script["volumeMounts"] = [{"name": "host", "mountPath": "/host"}]
    volumes = [
        {"name": "host", "hostPath": {"path": f"/run/{lab.scratch.name}", "type": "DirectoryOrCreate"}}
    ]
    lab.apply(workload("Job", "shop/report", pod_spec("worker-1", script, volumes=volumes)))
    await_running(lab, "worker-1", "report")

    def job_outcome(window):
        pods = plan(lab, window)["replacements"][0]["forecast"]
        return next(each["outcome"] for each in pods if each["pod"].startswith("shop/report-"))

    window = lab.window("drain", drain={"wait-for-jobs": True})
    assert (job_outcome(lab.window("drain")), job_outcome(window)) == ("interrupted", "stays")
    run = lab.pitwall_background("run", window, "--yes")
    wait_until(lambda: len(shop_pods(lab, "worker-1")) == 1, timeout=120)
    assert run.running()
    assert not [change for change in changes(lab) if "report" in change]
    lab.on("worker-1", "touch", f"/run/{lab.scratch.name}/go")
    assert run.wait().returncode == 0
    lab.kubectl("wait", "job/report", "--namespace=shop", "--for=condition=Complete")
    status = lab.get("job", "report", "--namespace=shop")["status"]
    assert (status.get("succeeded"), status.get("failed")) == (1, None)
