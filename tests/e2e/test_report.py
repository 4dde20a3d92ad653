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
