"""The report, from a journal alone. tests/journals keeps a real journal of each format."""

import json
import re
from pathlib import Path

import pytest
from harness import pitwall_program, run

JOURNALS = Path(__file__).parents[1] / "journals"


def report(journal, *flags):
    return run(pitwall_program(), "report", journal, *flags, check=False)


def test_format_1_opens_whole():
    journal = JOURNALS / "format-1.jsonl"
    assert report(journal).stdout == journal.with_suffix(".md").read_text()

    document = json.loads(report(journal, "--json").stdout)
    finished, undone = document["replacements"]
    assert (finished["result"], undone["result"]) == ("finished", "rolled-back")
    assert [(each["cause"], each["node"]) for each in document["stops"]] == [("csi", "worker-5")]
    assert [each["decision"] for each in document["exceptions"]] == ["extended", "waived"]
    assert [each["text"] for each in document["notes"]] == ["the shop is quiet"]
    assert {each["done"] for each in finished["criteria"]} == {True, False}
    assert [each["step"] for each in undone["steps"] if each["rollback"]][-1] == "delete-node"

    records = [json.loads(line) for line in journal.read_text().splitlines()]
    steps = finished["steps"] + undone["steps"]
    assert [each["took_ms"] for each in steps if each["took_ms"] is not None] == [
        each["took-ms"] for each in records if each["type"] in ("end", "pass")
    ]
    assert [each["took_ms"] for each in document["outages"]] == [
        int(each["until"]) - int(each["from"]) for each in records if each["type"] == "outage"
    ]
    assert document["outages"]


def test_hostile_text_stays_text(tmp_path):
    hostile = "![x](https://example.com/x) <img> www.example.com @all | `a` \x1b[2J\n# heading"
    record = {"v": 1, "at": "2026-06-14T02:00:00Z", "type": "note", "by": "a@b", "text": hostile}
    (journal := tmp_path / "w.jsonl").write_text(json.dumps(record) + "\n")
    row = next(line for line in report(journal).stdout.splitlines() if "example" in line)
    cell = row.removeprefix("| 02:00:00 | a@b | ").removesuffix(" |")
    assert not re.search(r"[][<>|`@#\x1b]|://|www\.", re.sub(r"\\.", " ", cell))
    assert cell.replace("\\", "") == hostile.replace("\x1b", "?").replace("\n", " ")


def test_a_journal_that_ends_at_any_record_is_reported(tmp_path):
    lines = (JOURNALS / "format-1.jsonl").read_text().splitlines(keepends=True)
    for count in range(1, len(lines), 9):
        (journal := tmp_path / "w.jsonl").write_text("".join(lines[:count]) + lines[count][:40])
        assert json.loads(report(journal, "--json").stdout)["until"] == json.loads(lines[count - 1])["at"]


@pytest.mark.parametrize(
    ("text", "message"), [("", "nothing has been recorded"), ("{\n", "w.jsonl:1: not JSON")]
)
def test_a_bad_journal_is_named(tmp_path, text, message):
    (journal := tmp_path / "w.jsonl").write_text(text)
    done = report(journal)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


DISKS = {
    "/dev/sdb": "/dev/sdb, 931.5 GiB, LAB SSD, serial DATA-1",
    "u-data": "user volume u-data on /dev/sdb",
}
UNDESTROYED = "pitwall destroys nothing"


def with_a_reset(tmp_path, outcomes, side="old", finishes=True, **start):
    """The finished replacement of the stored journal, with a reset that was sent once for each outcome."""
    records = [json.loads(line) for line in (JOURNALS / "format-1.jsonl").read_text().splitlines()]
    close = next(each for each in records if each["type"] == "close")
    head = {key: close[key] for key in ("v", "at", "replacement")}
    records[records.index(close) :] = [
        head | {"type": "start", "action": "reset", "node": "k8s-3", "machine": f"{side}/k8s-3"} | start
    ]
    for number, outcome in enumerate(outcomes, 900):
        records.append(head | {"type": "intent", "id": number, "effect": "reset", "object": "k8s-3"})
        records += [head | {"type": "outcome", "id": number, "outcome": outcome}] if outcome else []
    journal = tmp_path / "w.jsonl"
    journal.write_text("".join(json.dumps(each) + "\n" for each in records + [close] * finishes))
    losses = json.loads(report(journal, "--json").stdout)["losses"]
    return [each["what"].removeprefix("the reset of k8s-3 wiped ") for each in losses], report(journal).stdout


def test_what_a_reset_wiped_is_named(tmp_path):
    wiped, text = with_a_reset(tmp_path, ["not-now", "unknown", "done"], listed=DISKS)
    assert wiped == list(DISKS.values())
    assert "the reset of k8s-3 wiped user volume u-data" in text and UNDESTROYED not in text
    assert text.count("old machine retired: it was reset") == 2
    assert with_a_reset(tmp_path, ["done"])[0] == ["its system disk"]


@pytest.mark.parametrize("outcome", ["unknown", None])
def test_a_reset_without_a_reply_may_have_wiped(tmp_path, outcome):
    assert with_a_reset(tmp_path, [outcome], finishes=False)[0] == [
        "its system disk, unless it never arrived"
    ]


def test_an_old_machine_that_was_not_reset_is_still_the_way_back(tmp_path):
    wiped, text = with_a_reset(tmp_path, ["failed"], listed=DISKS)
    assert not wiped and UNDESTROYED in text
    wiped, text = with_a_reset(tmp_path, ["done"], side="new")
    assert wiped and UNDESTROYED in text
