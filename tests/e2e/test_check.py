"""`pitwall check` covers all that is left of the window."""

import json
from pathlib import Path

from harness.witness import records


def troubles(lab, window, *flags):
    """The rows that are neither pass nor skip, as "state gate node: reason"."""
    done = lab.pitwall("check", window, "--json", *flags)
    result = json.loads(done.stdout)
    assert done.returncode == (result["verdict"] != "go")
    rows = [row for row in result["gates"] if row["state"] not in ("pass", "skip")]
    return [f"{row['state']} {row['gate']} {row['node']}: {row['reason']}" for row in rows]


def test_a_later_replacement_counts_but_not_for_the_next_step(lab):
    window = Path(lab.window("rke2-worker"))
    assert troubles(lab, window, "--wait=30s") == []

    window.write_text(window.read_text().replace("/vm/worker-5", "/vm/wroker-5"))
    (row,) = troubles(lab, window)
    assert row.startswith("unknown host-identity worker-5") and "wroker-5" in row
    assert troubles(lab, window, "--next") == []


def test_a_secret_that_does_not_resolve_is_found_before_any_change(lab):
    window = lab.window(
        "rke2-worker", rke2={"token": "env:NOT_SET"}, webhook="command:echo sealed >&2; false"
    )
    assert troubles(lab, window) == [
        "fail secrets None: rke2.token: $NOT_SET is not set",
        "fail webhook None: webhook: sealed",
    ]
    for command in ("run", "stage"):
        done = lab.pitwall(command, window, "--yes")
        assert done.returncode == 1 and "$NOT_SET is not set" in done.stdout + done.stderr
    assert not records(lab, "intent")


def test_files_saved_as_utf16_are_read(lab):
    """Windows PowerShell's `>` saves them so."""

    def saved(path):
        copy = lab.scratch / f"utf16-{Path(path).name}"
        copy.write_text(Path(path).read_text(), encoding="utf-16", newline="\r\n")
        return str(copy)

    plan = lab.scratch / "plan.json"
    plan.write_text('{"format_version": "1.2", "resource_changes": []}\n')
    password = lab.scratch / "password"
    password.write_text(lab.env["GOVC_PASSWORD"] + "\n")
    window = lab.window(
        "rke2-worker",
        vsphere={"password": f"file:{saved(password)}", "ca-file": saved(lab.env["GOVC_TLS_CA_CERTS"])},
        terraform={"plan": saved(plan)},
    )
    assert troubles(lab, saved(window), "--wait=30s", "--kubeconfig", saved(lab.env["KUBECONFIG"])) == []
    assert lab.pitwall("drift", saved(plan)).returncode == 0


def test_a_critical_entry_that_matches_nothing_is_named(lab):
    lab.kubectl("create", "cronjob", "--namespace=shop", "yearly", "--image=none", "--schedule=0 0 30 2 *")
    window = lab.window("drain", critical=["shop/web", "shop/yearly", "shop/wbe"])
    said = "critical: shop/wbe matches no pod or workload; did you mean shop/web?"
    assert troubles(lab, window) == [f"fail plan None: {said}"]
    done = lab.pitwall("plan", window, "--json")
    assert (done.returncode, json.loads(done.stdout)["findings"]) == (1, [{"state": "fail", "reason": said}])
