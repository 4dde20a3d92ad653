"""A replacement, and a whole window, on one confirmation at the console."""

import pytest
import yaml
from harness import wait_until
from harness.keys import DIALOG, confirm, insist, page, verb
from harness.servers import Writer, expect, member_ids
from harness.visitor import Visitor
from harness.witness import changes, cordoned, lease, records, shop_is_whole


def until_without_a_dialog(screen, pattern, timeout):
    assert DIALOG not in screen.wait_for(rf"(?s).*({pattern}|{DIALOG}).*", timeout=timeout)[0]


def test_a_plain_worker_costs_one_dialog(lab, console):
    screen = console(window := lab.window("rke2-worker"))
    screen.wait_for("every gate allows power-on worker-4")
    screen.press("S")
    screen.wait_for(r"├─+┤\n│ Outage: shop/db for about")
    confirm(screen, "run the rest of the replacement of worker-1")
    until_without_a_dialog(screen, "worker-1 is finished", 180)

    assert sorted(node["metadata"]["name"] for node in lab.get("nodes")) == [
        "server-1",
        "worker-2",
        "worker-4",
    ]
    assert lab.power("status", "worker-1") == "off" and shop_is_whole(lab)
    screen.wait_for("B rolls back: undo the finished replacement of worker-1")
    screen.wait_for("every gate allows power-on worker-5")
    assert lab.power("status", "worker-5") == "off" and len(records(lab, "approve")) == 1
    assert "to leave StatefulSet/shop/db without a ready pod" in lab.pitwall("report", window).stdout
    page(screen, "window")
    screen.wait_for(r"1 of 2 left\. Ends about \d\d:\d\d UTC")
    screen.wait_for(r"worker-1 > worker-4 +finished +\d\w+ +\d\w+ .*\n.*worker-2 > worker-5 +next ")


def boots(lab):
    return {node["metadata"]["name"]: node["status"]["nodeInfo"]["bootID"] for node in lab.get("nodes")}


def join_the_parked_machines(lab):
    runbook = lab.scratch / "add.yml"
    steps = [{"do": "snapshot"}, {"do": "power-on", "node": "new"}, {"do": "join", "node": "new"}]
    runbook.write_text(
        yaml.safe_dump(
            {"summary": "Adds a node.", "platform": "rke2", "stop-on": ["api-ready"], "steps": steps}
        )
    )
    machines = [("server", number, 10) for number in (4, 5, 6)] + [
        ("worker", number, 20) for number in (4, 5)
    ]
    replacements = [
        {
            "runbook": str(runbook),
            "new": {
                "name": f"{role}-{n}",
                "vm": f"/dc1/vm/{role}-{n}",
                "ip": f"192.0.2.{base + n}",
                "roles": role,
            },
        }
        for role, n, base in machines
    ]
    window = lab.window("rke2-server", name="growth", replacements=replacements)
    expect(lab.pitwall("run", window, "--all", "--yes", timeout=600), 0)


@pytest.mark.soak
def test_ten_reboots_on_one_confirmation_with_a_halt_in_the_middle(ha_lab, console, started):
    lab = ha_lab
    join_the_parked_machines(lab)
    before, members = boots(lab), member_ids(lab)
    assert len(before) == 10
    replacements = [{"runbook": "reboot", "old": {"name": name, "vm": f"/dc1/vm/{name}"}} for name in before]
    screen = console(lab.window("reboot", name="patch-night", replacements=replacements))
    started.append(writer := Writer(lab))
    started.append(visitor := Visitor())
    screen.wait_for("every gate allows")
    verb(screen, "run-all")
    confirm(screen, "run the rest of the window: 10 replacements")

    until_without_a_dialog(screen, "replacement 6 of 10", 900)
    wait_until(lambda: cordoned(lab, "server-6"))
    screen.press("X")
    screen.wait_for("S runs on through the window")
    sent = changes(lab)
    page(screen, "window")
    screen.wait_for(r"5 of 10 left(.*\n)+.*server-6 +halted")
    assert changes(lab) == sent
    insist(screen, "S", "y Confirm")
    confirm(screen, "resume, and run the rest of the window: 5 replacements")
    until_without_a_dialog(screen, "FINISHED", 900)

    writer.await_more()
    assert writer.lost() == set() and all(visitor.visits)
    assert all(before[name] != boot for name, boot in boots(lab).items()) and member_ids(lab) == members
    assert all(lab.ready(name) and not cordoned(lab, name) for name in before)
    assert [each for each in changes(lab) if "reboot" in each] == [f"reboot {name}" for name in before]
    wait_until(lambda: not lease(lab))
