"""The page of pods, warnings on a healthy cluster, and a reload, at the console."""

import json
import re
from pathlib import Path

from harness import wait_until
from harness.keys import confirm, insist, page, step, verb
from harness.site import IMAGE
from harness.witness import changes, records


def pod(name, command, **spec):
    container = {"name": "main", "image": IMAGE, "command": ["sh", "-c", command]}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {"containers": [container], "terminationGracePeriodSeconds": 0} | spec,
    }


def test_troubled_pods_come_first_with_their_events_and_their_last_log(lab, console):
    lab.apply(
        pod("y-homeless", "sleep 600", nodeSelector={"pool": "none"}),
        pod("z-crashing", "echo no such table: orders; exit 1", nodeName="worker-2"),
    )
    screen = console(lab.window("drain"))
    screen.wait_for("worker-1")
    page(screen, "pods")
    screen.wait_for(
        r"2 of \d+ pods are in trouble.*\n.*POD .*\n.*y-homeless +Unschedulable.*\n.*z-crashing", timeout=120
    )

    insist(screen, "/", r"\n /")
    screen.type("crash")
    screen.wait_for("pods 1 matching /crash")
    screen.press("Enter")
    screen.wait_for("Enter open")
    screen.press("Enter")
    screen.wait_for("Pod shop/z-crashing on worker-2")
    screen.wait_for("BackOff")
    screen.wait_for("no such table: orders")

    screen.press("Escape")
    screen.wait_for("Esc unfilter")
    page(screen, "board")
    assert not re.search(r"pods +(WARN|FAIL)", screen.screen()), (
        "worker-1's pane shows another node's trouble"
    )


def test_jobs_and_a_rollout_raise_no_warning(lab, console):
    screen = console(lab.window("drain"), size=(200, 50))
    screen.wait_for("every gate allows")
    assert "WARN" not in screen.screen()
    for number in range(3):
        lab.kubectl("create", "job", f"report-{number}", "--namespace=shop", f"--image={IMAGE}", "--", "true")
    lab.kubectl("rollout", "restart", "--namespace=shop", "deployment/web")
    warnings = []

    def settled():
        if re.search("WARN|FAIL", text := screen.screen()):
            warnings.append(text)
        web = lab.get("deployment", "web", "--namespace=shop")
        counts = {web["status"].get(key) for key in ("replicas", "updatedReplicas", "readyReplicas")}
        jobs = lab.get("jobs", "--namespace=shop")
        return (
            web["status"]["observedGeneration"] == web["metadata"]["generation"]
            and len(counts) == 1
            and all(job["status"].get("succeeded") for job in jobs)
        )

    wait_until(settled)
    page(screen, "pods")
    screen.wait_for(r"None of \d+ pods is in trouble")
    assert not warnings, "\n".join(warnings)


def test_a_typo_in_a_machine_that_is_powered_on_is_mended_by_a_reload(lab, console):
    window = Path(lab.window("rke2-worker", only=0, new={"ip": "192.0.2.42"}, timeouts={"power-on": "10s"}))
    screen = console(window)
    step(screen, "power-on worker-4")
    screen.wait_for("STOP +power-on on worker-4")

    window.write_text(window.read_text() + "colour: red\n")
    verb(screen, "reload")
    screen.wait_for("REFUSED .*")
    window.write_text(
        window.read_text().replace("colour: red", "ticket: CHG-7").replace("192.0.2.42", "192.0.2.24")
    )
    verb(screen, "reload")
    screen.wait_for(r"new.ip: 192.0.2.24, was 192.0.2.42(.*\n)+.*ticket: added CHG-7")
    insist(screen, "y", "s resume")
    insist(screen, "s", "y Confirm")
    confirm(screen, "resume the replacement of worker-1")
    step(screen, "power-on worker-4")
    step(screen, "join worker-4")
    wait_until(lambda: lab.ready("worker-4"))
    assert changes(lab) == ["power-on worker-4", "join worker-4"]

    screen.wait_for("every gate allows", timeout=120)
    window.write_text(window.read_text().replace("192.0.2.24", "192.0.2.25"))
    verb(screen, "reload")
    screen.wait_for("worker-4 has joined, and cannot be changed")
    assert [bool(each.get("by")) for each in records(lab, "window")] == [False, True]
    window.write_text(window.read_text().replace("192.0.2.25", "192.0.2.24"))
    report = lab.pitwall("report", window, "--json").stdout
    assert json.loads(report)["ticket"] == "CHG-7" and "192.0.2.42" in report
