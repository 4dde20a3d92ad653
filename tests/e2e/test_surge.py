"""Surges and downtime on real controllers, with kubectl's watch of the EndpointSlices as the witness."""

import json
import signal

import pytest
from harness import keys, wait_until
from harness.apps import forecast, pods_of, ready_endpoints, served, serving, start_on_worker_1
from harness.manifests import budget, manifest
from harness.site import grant, kubeconfig_of
from harness.watch import Watch
from harness.witness import changes, records, seconds_between

HASH = "pod-template-hash"


def orphans(lab):
    pods = lab.get("pods", "--namespace=shop")
    return [pod["metadata"]["name"] for pod in pods if not pod["metadata"].get("ownerReferences")]


def report(lab, window):
    return json.loads(lab.pitwall("report", window, "--json").stdout)


def specs(lab):
    deployments = lab.get("deployments", "--namespace=shop")
    return {each["metadata"]["name"]: (each["metadata"]["generation"], each["spec"]) for each in deployments}


def start_stuck_surge(lab):
    """The application `solo` serves, and no successor of it can start until its ConfigMap has a key again."""
    env = [{"name": "MODE", "valueFrom": {"configMapKeyRef": {"name": "solo", "key": "mode"}}}]
    start_on_worker_1(
        lab,
        manifest("ConfigMap", "shop/solo", data={"mode": "a"}),
        *served("solo", 0, container={"env": env}),
        solo=1,
    )
    lab.apply(manifest("ConfigMap", "shop/solo", data={}))
    return pods_of(lab, "solo")[0]["metadata"]["uid"]


def assert_restored(lab, uid):
    __tracebackhide__ = True
    wait_until(lambda: [pod["metadata"]["uid"] for pod in pods_of(lab, "solo")] == [uid] and not orphans(lab))
    assert "pitwall/released" not in pods_of(lab, "solo")[0]["metadata"].get("annotations", {})


def test_one_replica_has_no_gap_there_or_back_under_any_budget(lab):
    rules = {
        "free": None,
        "one": {"minAvailable": 1},
        "all": {"minAvailable": "100%"},
        "none": {"maxUnavailable": 0},
    }
    patient = served("patient")
    patient[0]["spec"]["minReadySeconds"] = 6
    start_on_worker_1(
        lab,
        *(each for name in rules for each in served(name)),
        *(budget(f"shop/{name}", name, **rule) for name, rule in rules.items() if rule),
        *patient,
        manifest("Service", "shop/db", spec={"selector": {"app": "db"}, "ports": [{"port": 80}]}),
        **dict.fromkeys([*rules, "patient"], 1),
    )
    window, before, watch = lab.window("rke2-worker", only=0), specs(lab), Watch(lab, "endpointslices")
    wait_until(lambda: "surge, as budget shop/none would hold it for good" in forecast(lab, window)["none"])
    plan = json.loads(lab.pitwall("plan", window, "--json").stdout)["replacements"][0]
    assert {row["pod"].split("/")[1].split("-")[0] for row in plan["forecast"] if row["surge"]} == {
        *rules,
        "patient",
    }
    assert [each["service"] for each in plan["downtime"]] == plan["drops_to_zero"] == ["shop/db"]

    done = lab.pitwall("run", window, "--yes", timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    measured = report(lab, window)
    assert [each["service"] for each in measured["downtime"]] == ["shop/db"] and measured["downtime"][0][
        "took_ms"
    ] > 0
    services = {each["service"]: each for each in measured["replacements"][0]["services"]}
    assert services["shop/one"]["took_ms"] == 0 and services["shop/db"]["estimate_ms"] > 0
    assert "0s for the 6 other affected Services" in lab.pitwall("report", window).stdout
    successor = serving(lab, "patient")[0]["status"]["conditions"]
    ready_at = next(each["lastTransitionTime"] for each in successor if each["type"] == "Ready")
    evicted = next(each for each in records(lab, "intent", effect="evict") if "patient" in each["object"])
    assert seconds_between({"at": ready_at}, evicted) >= 6

    back = lab.pitwall("rollback", window, "--yes", "--remove-new", timeout=300)
    assert back.returncode == 0, back.stdout + back.stderr
    assert [min(ready_endpoints(watch, name)) for name in [*rules, "patient", "db"]] == [1] * 5 + [0]
    assert specs(lab) == before and not orphans(lab)

    timed = lab.pitwall(
        "plan", lab.window("rke2-worker", only=0, name="next-month", ends="2099-01-01T04:00:00Z")
    )
    assert "guess" not in timed.stdout and "Last safe start: 2099-01-01 03:5" in timed.stdout


def test_the_plan_says_why_a_pod_has_no_surge(lab):
    apps = {name: served(name, 0) for name in ("recreate", "zero", "paused", "picked", "fenced", "fine")}
    apps["port"] = served("port", 0, container={"ports": [{"containerPort": 8080, "hostPort": 18080}]})
    apps["recreate"][0]["spec"]["strategy"] = {"type": "Recreate"}
    apps["zero"][0]["spec"]["strategy"] = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    start_on_worker_1(lab, *(each for app in apps.values() for each in app), **dict.fromkeys(apps, 1))
    picked, fenced = (
        {HASH: pods_of(lab, app)[0]["metadata"]["labels"][HASH]} for app in ("picked", "fenced")
    )
    rule = {"podSelector": {}, "ingress": [{"from": [{"podSelector": {"matchLabels": fenced}}]}]}
    lab.apply(
        manifest("Service", "shop/blue", spec={"selector": picked, "ports": [{"port": 80}]}),
        manifest("NetworkPolicy", "shop/wall", spec=rule) | {"apiVersion": "networking.k8s.io/v1"},
    )
    lab.kubectl("rollout", "pause", "deployment/paused", "--namespace=shop")
    window = lab.window("drain")

    found = forecast(lab, window)
    assert "; surge, as shop/fine would drop to zero" in found["fine"] and "outage" not in found["fine"]
    for app, reason in {
        "recreate": "its Deployment has the strategy Recreate",
        "zero": "its Deployment has maxSurge 0",
        "paused": "its Deployment is paused",
        "picked": f"Service shop/blue selects on {HASH}",
        "fenced": f"NetworkPolicy shop/wall selects on {HASH}",
        "port": "it has a host port",
        "db": "a StatefulSet never runs a pod twice",
    }.items():
        assert f"drops to zero; no surge, as {reason}" in found[app]

    count = len(lab.get("pods", "--namespace=shop"))
    lab.apply(manifest("ResourceQuota", "shop/full", spec={"hard": {"pods": str(count)}}))
    wait_until(lambda: "no surge, as exceeded quota: full" in forecast(lab, window)["fine"])
    assert lab.pitwall("plan", window).returncode == 0


@pytest.mark.parametrize("end", ["halt", "signal", "timeout"])
def test_a_surge_that_is_cut_short_puts_its_pod_back(lab, end):
    uid, watch = start_stuck_surge(lab), Watch(lab, "endpointslices")
    window = lab.window("drain", timeouts={"workloads": "20s" if end == "timeout" else "5m"})
    running = lab.pitwall_background("run", window, "--yes")
    wait_until(lambda: orphans(lab) and len(pods_of(lab, "solo")) == 2)
    if end == "halt":
        assert lab.pitwall("halt", window).returncode == 0
    elif end == "signal":
        running.process.send_signal(signal.SIGHUP)
    stopped = running.wait(120)
    assert stopped.returncode != 0
    assert end != "timeout" or "no successor served within 20s (CreateContainerConfigError" in stopped.stderr
    assert_restored(lab, uid)

    lab.apply(manifest("ConfigMap", "shop/solo", data={"mode": "a"}))
    done = lab.pitwall("run", lab.window("drain"), "--yes", "--resume")
    assert done.returncode == 0, done.stdout + done.stderr
    assert min(ready_endpoints(watch, "solo")) == 1 and not orphans(lab)


@pytest.mark.parametrize("way", ["rollback", "run"])
def test_a_surge_that_a_crash_leaves_is_named_and_then_ended(lab, way):
    uid, watch, window = start_stuck_surge(lab), Watch(lab, "endpointslices"), lab.window("drain")
    running = lab.pitwall_background("run", window, "--yes")
    (left,) = wait_until(lambda: orphans(lab))
    running.process.kill()
    running.wait(10)
    assert {each["took_ms"] for each in report(lab, window)["replacements"][0]["services"]} == {None}
    elsewhere = lab.pitwall("check", env={"XDG_STATE_HOME": str(lab.scratch / "elsewhere")})
    assert f"shop/{left} is left outside its ReplicaSet" in elsewhere.stdout

    if way == "run":
        lab.apply(manifest("ConfigMap", "shop/solo", data={"mode": "a"}))
    done = lab.pitwall(way, window, "--yes", *["--resume"] * (way == "run"))
    assert done.returncode == 0, done.stdout + done.stderr
    if way == "rollback":
        assert_restored(lab, uid)
    assert min(ready_endpoints(watch, "solo")) == 1 and not orphans(lab)
    assert {each["took_ms"] for each in report(lab, window)["downtime"]} == {None}
    assert "unknown, since the watch had a gap" in lab.pitwall("report", window).stdout


def test_without_the_rights_it_says_so_and_drains_as_before(lab):
    start_on_worker_1(lab, *served("solo"), solo=1)
    grant(lab, "watch.yaml", "plain")
    grant(lab, "act.yaml", "plain")
    rules = [
        rule for rule in lab.get("clusterrole", "pitwall-act")["rules"] if rule.get("resources") != ["pods"]
    ]
    lab.kubectl("patch", "clusterrole/pitwall-act", "--type=merge", f"--patch={json.dumps({'rules': rules})}")
    window, user = lab.window("drain"), kubeconfig_of(lab, "plain")

    plan = " ".join(
        wait_until(
            lambda: (done := lab.pitwall("plan", window, user)).returncode == 0 and done.stdout
        ).split()
    )
    assert "no surge, as this user may not patch pods" in plan
    assert plan.count("not proved that each pod can be made again: this user may not create pods") == 1
    done = lab.pitwall("run", window, "--yes", user)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not [each for each in changes(lab) if each.startswith("release-pod")]
    (outage,) = json.loads(lab.pitwall("report", window, "--json", user).stdout)["downtime"]
    assert outage["service"] == "shop/solo" and outage["took_ms"] >= 2000


def test_a_full_quota_that_no_dry_run_could_show_ends_the_surge_at_once(lab):
    start_on_worker_1(lab, *served("solo"), solo=1)
    uid, count = pods_of(lab, "solo")[0]["metadata"]["uid"], len(lab.get("pods", "--namespace=shop"))
    lab.apply(manifest("ResourceQuota", "shop/full", spec={"hard": {"pods": str(count)}}))
    for file in ("watch.yaml", "act.yaml"):
        grant(lab, file, "blind")
    window, user = lab.window("drain"), kubeconfig_of(lab, "blind")
    assert lab.pitwall("check", window, user, "--wait=30s").returncode == 0
    stopped = lab.pitwall("run", window, "--yes", user)
    assert stopped.returncode == 1 and "exceeded quota: full" in stopped.stderr
    assert_restored(lab, uid)


def test_the_console_shows_surges_and_downtime(lab, console):
    stateful = served("cache", 6, "StatefulSet")
    start_on_worker_1(lab, *served("solo"), *stateful, solo=1, cache=1)
    screen = console(lab.window("drain"))
    keys.step(screen, "cordon worker-1")
    screen.wait_for("every gate allows drain worker-1")
    screen.press("s")
    screen.wait_for(r"Outage: shop/cache is down for about \d+s")
    keys.confirm(screen, "drain worker-1")
    screen.wait_for(r"No ready endpoint: shop/cache for \ds")
    screen.wait_for(r"Downtime:\W+\d+s\W+for\W+shop/cache")
