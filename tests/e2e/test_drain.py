"""A drain's filters, budgets and consents, and the Lease that keeps two operators apart."""

import json
import signal

import pytest
from harness import wait_until
from harness.keys import confirm, step
from harness.witness import changes, cordoned, lease, records, shop_is_whole, shop_pods


def bare_pod(name, **spec):
    container = {"name": "main", "image": "lab.test/busybox:1"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {"nodeName": "worker-1", "containers": [container]} | spec,
    }


@pytest.mark.finishes("drain")
def test_lost_data_is_named_and_needs_its_own_consent(lab, console):
    lab.apply(bare_pod("scratch", volumes=[{"name": "tmp", "emptyDir": {}}]))
    lab.kubectl("wait", "--namespace=shop", "--for=condition=Ready", "pod/scratch")
    window = lab.window("drain")
    before = shop_pods(lab, "worker-1")

    refused = lab.pitwall("run", window, "--yes")
    assert refused.returncode == 1
    for word in ("shop/scratch", "--delete-emptydir-data", "--force"):
        assert word in refused.stderr
    assert lab.pitwall("run", window, "--yes", "--force").returncode == 1
    assert shop_pods(lab, "worker-1") == before
    assert not changes(lab), "consent is asked for before the first change"

    screen = console(window)
    screen.wait_for("every gate allows cordon")
    screen.press("s")
    screen.wait_for(r"\[ \] Delete the emptyDir data of shop/scratch(.*\n)+.*\[ \] Force the eviction")
    screen.press("Space")
    screen.wait_for(r"\[x\] Delete the emptyDir")
    screen.press("Tab")
    screen.wait_for(r"▸ \[ \] Force")
    screen.press("Space")
    screen.wait_for(r"\[x\] Force")
    confirm(screen, "cordon worker-1")
    step(screen, "drain worker-1")
    screen.wait_for("worker-1 is finished", timeout=120)

    assert not shop_pods(lab, "worker-1")
    assert shop_is_whole(lab), "drained means that the owners have recovered"
    staying = lab.get("pods", "--namespace=kube-system", "--field-selector=spec.nodeName=worker-1")
    assert sorted(pod["metadata"]["ownerReferences"][0]["kind"] for pod in staying) == [
        "DaemonSet",
        "DaemonSet",
        "Node",
    ]
    lost = json.loads(lab.pitwall("report", window, "--json").stdout)["losses"]
    assert [each["what"] for each in lost] == [
        "the emptyDir data of shop/scratch",
        "the pod shop/scratch: nothing recreates it",
    ]


def test_a_held_eviction_waits_for_its_budget_and_the_lease_keeps_others_out(lab, tmp_path):
    # The pods that replace those evicted stay unready, so the budget holds the second.
    lab.fault("unready-pods", "worker-2")
    healthy = "get", "pdb", "web", "--namespace=shop", "--output=jsonpath={.status.currentHealthy}"
    wait_until(lambda: lab.kubectl(*healthy) == "2")
    window = lab.window("drain")
    running = lab.pitwall_background("run", window, "--yes")
    wait_until(lambda: len(records(lab, "outcome", outcome="held")) == 2)

    assert "another pitwall is driving" in lab.pitwall("run", window, "--yes").stderr
    elsewhere = "--state-dir", tmp_path / "another-machine"
    other = lab.window("drain", name="other", old={"name": "worker-2"})
    assert "holds the Lease for" in lab.pitwall("run", other, "--yes", *elsewhere).stderr
    running.signal(signal.SIGKILL)
    running.wait()
    assert "holds the Lease for" in lab.pitwall("run", other, "--yes", *elsewhere).stderr
    assert not cordoned(lab, "worker-2")
    assert len(records(lab, "outcome", outcome="held")) == 2, "no timer sends them again"

    assert "needs --resume" in lab.pitwall("run", window, "--yes").stderr
    lab.clear("unready-pods", "worker-2")
    assert lab.pitwall("run", window, "--yes", "--resume").returncode == 0
    assert not shop_pods(lab, "worker-1")
    assert len(changes(lab)) == len(set(changes(lab))) == 4
    assert not lease(lab)


def test_a_halt_starts_nothing_more(lab, console):
    screen = console(lab.window("drain", pace="1h"))
    step(screen, "cordon worker-1")
    step(screen, "drain worker-1")
    wait_until(lambda: len(changes(lab)) == 2)
    screen.wait_for("eviction in")
    screen.press("X")
    screen.wait_for("HALTED")
    screen.press("u")
    confirm(screen, "uncordon worker-1")
    wait_until(lambda: not cordoned(lab, "worker-1"))
    wait_until(lambda: records(lab, "end", action="uncordon"))
    assert [each.split()[0] for each in changes(lab)] == ["cordon", "evict", "uncordon"]


def test_run_asks_on_a_terminal(lab, console):
    screen = console("run", lab.window("drain"))
    screen.wait_for(r"Go ahead\? \[y/N\]")
    assert not cordoned(lab, "worker-1")
    screen.type("y\n")
    screen.wait_for("Type worker-1 to go ahead")
    screen.type("worker-2\n")
    assert screen.wait_exit() == 1
    assert changes(lab) == ["cordon worker-1"]
