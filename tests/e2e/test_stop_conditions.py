"""A stop fires on time, nothing follows it, and the rollback is the banner's. test_stops.py has the rest."""

import threading
import time
from datetime import datetime

import pytest
from harness import wait_until
from harness.keys import explains, step, way_back
from harness.site import IMAGE, expose_shop
from harness.witness import changes, cordoned, lease, records, shop_pods

TIMEOUT_S = 3
SHORT = f"{TIMEOUT_S}s"


def provoke(lab, screen, cause, fault, timeout=TIMEOUT_S):
    """The timeout runs from some moment between the fault and its showing on the screen."""
    before = time.time()
    fault()
    screen.wait_for(cause)
    shown = time.time()
    screen.wait_for(f"STOP +{cause}")
    fired = datetime.fromisoformat(records(lab, "stop")[-1]["at"]).timestamp()
    assert before + timeout <= fired < shown + timeout + 2


def assert_latched_until_rolled_back(lab, screen, plan, effects):
    made, pods = changes(lab), shop_pods(lab, "worker-1")
    screen.press("s")
    screen.wait_for("has not cleared")
    screen.press("Escape")
    screen.wait_for_no("Esc Cancel")
    journal = lab.journal()
    assert not [
        each for each in journal[journal.index(records(lab, "stop")[-1]) :] if each["type"] == "intent"
    ]

    assert way_back(screen) == plan
    screen.press("B")
    wait_until(lambda: records(lab, "close", result="rolled-back"))
    assert records(lab, "rollback")[-1]["text"] == plan
    assert changes(lab) == made + effects
    assert not cordoned(lab, "worker-1")
    assert shop_pods(lab, "worker-1") == pods
    wait_until(lambda: not lease(lab))


def cordon_worker(console, window):
    screen = console(window)
    step(screen, "cordon worker-1")
    screen.wait_for("every gate allows drain")
    return screen


def test_rancher_stays_disconnected(lab, console):
    screen = cordon_worker(console, lab.window("drain", rancher=lab.rancher(), timeouts={"rancher": SHORT}))
    screen.wait_for("rancher PASS")
    provoke(lab, screen, "rancher: lab is disconnected", lambda: lab.fault("rancher-disconnected"))
    explains(screen, "Look at the pods of `cattle-system", "lab is disconnected")
    assert_latched_until_rolled_back(lab, screen, "uncordon worker-1", ["uncordon worker-1"])


def test_ingress_breaks_and_each_outage_is_journalled(lab, console):
    probes = [{"name": "shop", "url": expose_shop(lab)}]
    window = lab.window("drain", probes=probes, timeouts={"probes": SHORT})
    assert lab.pitwall("check", window, "--wait=60s").returncode == 0
    screen = cordon_worker(console, window)
    provoke(lab, screen, "probes: shop down", lambda: lab.fault("ingress-broken", "server-1"))
    screen.wait_for(r"probe shop +\S*\.X+ +down")
    explains(screen, "Check the ingress", "shop down")
    assert_latched_until_rolled_back(lab, screen, "uncordon worker-1", ["uncordon worker-1"])

    lab.clear("ingress-broken", "server-1")
    screen.wait_for(r"probe shop +\S*X\.+ +\d+ ms +[\d.]+s outage")
    outage = wait_until(lambda: records(lab, "outage", probe="shop"))[-1]
    assert int(outage["until"]) - int(outage["from"]) >= TIMEOUT_S * 1000
    count = len(records(lab, "outage"))
    lab.fault("ingress-broken", "server-1")
    screen.wait_for(r"probe shop .* down")
    screen.press("q")
    assert screen.wait_exit() == 0
    assert [each["type"] for each in lab.journal()[-2:]] == ["outage", "detach"]
    assert len(records(lab, "outage")) == count + 1
    assert outage["reason"] in lab.pitwall("report", window, "--json").stdout


@pytest.mark.soak
def test_a_second_node_has_the_old_one_s_address(lab, console):
    screen = cordon_worker(console, lab.window("drain"))
    cause = "node-identity on worker-1: address 192.0.2.21 is also ghost's"
    provoke(lab, screen, cause, lambda: lab.fault("duplicate-address", "worker-1"), timeout=0)
    explains(screen, "If a retired node is back", "also ghost's")
    assert_latched_until_rolled_back(lab, screen, "uncordon worker-1", ["uncordon worker-1"])
    lab.clear("duplicate-address", "worker-1")


def test_a_critical_pod_is_stuck(lab, console):
    screen = cordon_worker(console, lab.window("drain", timeouts={"pods-healthy": SHORT}))
    provoke(
        lab, screen, "pods-healthy: kube-system/node", lambda: lab.fault("critical-pod-stuck", "worker-2")
    )
    explains(
        screen, "Read the pod's events", "Pod kube-system/node-local-dns-worker-2 on worker-2", "FailedMount"
    )
    assert_latched_until_rolled_back(lab, screen, "uncordon worker-1", ["uncordon worker-1"])


def test_an_old_vm_changes(lab, console):
    screen = console(lab.window("rke2-worker"))
    step(screen, "power-on worker-4")
    screen.wait_for("every gate allows join")
    provoke(lab, screen, "old-vms: worker-2", lambda: lab.fault("vm-changed", "worker-2"), timeout=0)
    explains(screen, "Find out what changed", "worker-2")
    assert_latched_until_rolled_back(lab, screen, "power-off worker-4", ["shutdown worker-4"])


def test_etcd_s_membership_is_ambiguous(lab, console):
    screen = console(lab.window("rke2-server", only=0, timeouts={"etcd-health": SHORT}))
    step(screen, "snapshot")
    step(screen, "power-on server-4")
    screen.wait_for("every gate allows join")
    provoke(lab, screen, "etcd-health: .*192.0.2.99", lambda: lab.fault("stray-member", "server-1"))
    explains(screen, "Bring the named member back", "Members")
    assert_latched_until_rolled_back(lab, screen, "power-off server-4", ["shutdown server-4"])
    assert lab.power("status", "server-4") == "off"
    lab.clear("stray-member", "server-1")


def test_a_cordon_or_uncordon_from_outside_stops_at_once(lab, console):
    both = [{"runbook": "drain", "old": {"name": name}} for name in ("worker-1", "worker-2")]
    screen = cordon_worker(console, lab.window("drain", replacements=both))
    provoke(
        lab, screen, "controllers: worker-1 was uncordoned", lambda: lab.kubectl("uncordon", "worker-1"), 0
    )
    lab.kubectl("cordon", "worker-1")
    screen.wait_for("the cause has cleared")
    screen.press("s")
    screen.wait_for("Esc Cancel")
    screen.press("y")
    screen.wait_for("every gate allows drain")

    provoke(lab, screen, "controllers: worker-2 was cordoned", lambda: lab.kubectl("cordon", "worker-2"), 0)
    assert changes(lab) == ["cordon worker-1"]


CHURN = f"""
apiVersion: apps/v1
kind: Deployment
metadata: {{name: broken, namespace: shop}}
spec:
  selector: {{matchLabels: {{app: broken}}}}
  template:
    metadata: {{labels: {{app: broken}}}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{{name: broken, image: "{IMAGE}", command: ["false"]}}]
"""


def restarts_of_broken(lab):
    """A crashing pod shows CrashLoopBackOff only at times, so its restarts are counted."""
    pods = lab.get("pods", "--namespace=shop", "--selector=app=broken")
    return sum(each["restartCount"] for pod in pods for each in pod["status"].get("containerStatuses", []))


def churn(lab, over, rounds):
    while not over.is_set():
        rounds.append(name := f"report-{len(rounds)}")
        lab.kubectl("create", "job", name, "--namespace=shop", f"--image={IMAGE}", "--", "sleep", "3")
        target = ("shop", "web") if len(rounds) % 2 else ("kube-system", "metrics-server")
        lab.kubectl("rollout", "restart", f"--namespace={target[0]}", f"deployment/{target[1]}")
        over.wait(10)


@pytest.mark.soak
def test_ordinary_churn_raises_no_stop_in_ten_replacements(lab):
    rounds = []
    for number in range(5):
        assert not number or lab.reset()
        lab.apply(CHURN)
        wait_until(lambda: restarts_of_broken(lab) >= 1)
        window = lab.window(
            "rke2-worker",
            name=f"churn-{number}",
            canary={"image": IMAGE},
            probes=[{"name": "shop", "url": expose_shop(lab)}],
            rancher=lab.rancher(),
        )
        over = threading.Event()
        thread = threading.Thread(target=churn, args=(lab, over, rounds))
        thread.start()
        try:
            done = lab.pitwall("run", window, "--all", "--yes", timeout=900)
            assert thread.is_alive()
        finally:
            over.set()
            thread.join()
        assert done.returncode == 0
    assert len(records(lab, "close", result="finished")) == 10
    assert not records(lab, "stop")
