"""The report, from a journal alone. tests/journals keeps a real journal of each format."""

import json
import re
from datetime import datetime, timedelta
from html.parser import HTMLParser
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


def stored(name="lab-workers.jsonl"):
    """A real journal: worker-1 lost a pod and finished, the window was edited, and worker-2 stopped."""
    return [json.loads(line) for line in (JOURNALS / name).read_text().splitlines()]


def written(tmp_path, records):
    """A record without a time gets that of the one before."""
    lines, at = [], "2026-06-14T02:00:00Z"
    for record in records:
        at = record.get("at", at)
        lines.append(json.dumps({"v": 1, "at": at} | record) + "\n")
    (journal := tmp_path / "w.jsonl").write_text("".join(lines))
    return journal


def as_json(journal):
    return json.loads(report(journal, "--json").stdout)


def result(journal):
    """The lines of the report's first section."""
    first = report(journal).stdout.split("\n## ")[1]
    assert first.startswith("Result\n")
    return dict(re.findall(r"^\| (\S.*?) \| (.*) \|$", first, flags=re.M))


def left(journal, *kinds):
    items = as_json(journal)["left"]
    return [subject for each in items if each["kind"] in kinds for subject in each["subjects"]]


def before(records, **fields):
    """The records that precede the first with these fields."""
    return records[: next(i for i, each in enumerate(records) if fields.items() <= each.items())]


def sent(number, effect, name, outcome="done", **fields):
    record = {"type": "intent", "id": number, "effect": effect, "object": name} | fields
    return [record] + [record | {"type": "outcome", "outcome": outcome}] * bool(outcome)


class Page(HTMLParser):
    def __init__(self, journal):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(report(journal, "--html").stdout)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_opens_with_the_result():
    journal = JOURNALS / "lab-workers.jsonl"
    assert result(journal) == {
        "Ticket": "CHG-1041",
        "Replacements": "1 of 2 planned finished, 1 still open.",
        "Time": "37s from the first record to the last. "
        "With any halts, what finished took 19s, against an estimate of 3m58s.",
        "Downtime": "No ready endpoint: shop/db for 3s.",
        "Outages accepted": "A drain was allowed to leave StatefulSet/shop/db without a ready pod. "
        "Downtime counts only Services.",
        "Data lost": "the emptyDir data of shop/scratch<br>the pod shop/scratch: nothing recreates it",
        "Stops": "1 (csi).",
        "Exceptions": "None.",
        "Edits of the window": "2 (rest and timeouts.csi).",
        "Staging": "2 of 2 new machines passed.",
        "Driven by": "root@vm",
        "pitwall's version": "0.1.0",
        "Left to do": "4 items, listed below.",
    }
    assert left(journal, "open", "old-machine", "hold", "surge") == ["worker-2", "/dc1/vm/worker-1"]
    for text in (report(journal).stdout, "".join(Page(journal).texts)):
        assert "timeouts.csi: added 10s" in text
        assert "daemonsets on worker-5: csi-node Error" in text, "a stop shows every cause"


@pytest.mark.parametrize("name", ["format-1.jsonl", "0.1.0/state/lab-9d1e31d6/drain-finished.jsonl"])
def test_what_an_older_release_did_not_record_is_not_guessed(name):
    lines = result(JOURNALS / name)
    for title in ("Ticket", "Downtime", "Data lost", "Edits of the window", "pitwall's version"):
        assert lines[title] == "Not recorded."
    assert "How many were planned is not recorded" in lines["Replacements"]


def test_a_window_that_an_older_release_began_is_known_only_in_part(tmp_path):
    lines = result(written(tmp_path, stored("format-1.jsonl") + stored()[:2]))
    assert lines["Edits of the window"] == "None. Edits under an older release were not recorded."
    assert lines["pitwall's version"] == "a release that did not record its version and 0.1.0"


def test_replacements_that_never_began_are_listed(tmp_path):
    window = {"type": "window", "values": {"name": "w"}}
    journal = written(
        tmp_path,
        [
            window | {"listed": dict.fromkeys("abcd", "drain")},
            {"type": "close", "replacement": "a", "result": "deferred", "by": "ana", "reason": "late"},
            {"type": "close", "replacement": "b", "result": "abandoned", "by": "ana", "reason": "dead"},
            window | {"listed": dict.fromkeys("abce", "drain"), "by": "bo", "values": {"ticket": "T-2"}},
            {"type": "failover", "server": "https://192.0.2.12:6443"},
            {"type": "note", "by": "cy", "text": "I only watch"},
        ],
    )
    lines = result(journal)
    assert lines["Replacements"] == (
        "0 of 5 planned finished, 1 abandoned, 1 deferred, 2 not begun, 1 taken out of the window."
    )
    assert (lines["Ticket"], lines["Driven by"]) == ("T-2", "ana and bo")
    assert "192.0.2.12" in lines["API failovers"]
    assert left(journal, "abandoned", "deferred", "not-begun") == ["b", "a", "c", "e"]
    assert "| c | drain | not-begun |" in report(journal).stdout


def test_a_loss_that_was_only_agreed_to_is_not_lost(tmp_path):
    records = stored()
    eviction = next(each for each in records if "losses" in each)
    records = records[: records.index(eviction)]
    journal = written(tmp_path, records)
    assert result(journal)["Data lost"].startswith("None by pitwall.")
    assert len(as_json(journal)["only_agreed"]) == 2

    def certain(outcome, *later):
        reply = {"type": "outcome", "id": eviction["id"], "outcome": outcome}
        document = as_json(written(tmp_path, [*records, eviction, reply, *later]))
        assert len(document["losses"] + document["only_agreed"]) == 2
        return {each["certain"] for each in document["losses"]}

    assert certain("held") == set()
    assert certain("unknown") == {False}
    assert certain("unknown", {"type": "end", "action": "drain", "result": "done"}) == {True}


def test_a_cordon_or_a_surge_that_stays_is_left_to_do(tmp_path):
    records = stored()
    release = next(each for each in records if each.get("effect") == "release-pod")
    surging = before(records, type="outcome", effect="release-pod")
    assert left(written(tmp_path, surging), "surge") == [release["object"]]
    assert "worker-1" in left(written(tmp_path, surging), "hold")
    assert not left(written(tmp_path, surging + sent(90, "restore-pod", release["object"])), "surge")

    def held(*records):
        return left(written(tmp_path, records), "hold")

    cordon = sent(1, "cordon", "a")
    assert held(*cordon) == held(*sent(1, "cordon", "a", None)) == ["a"]
    assert held(*cordon, *sent(2, "cordon", "a", "failed"), *sent(3, "uncordon", "a", "unknown")) == ["a"]
    assert not held(*sent(1, "cordon", "a", "failed"))
    assert not held(*cordon, *sent(2, "uncordon", "a"))
    assert not held(*cordon, {"type": "lifted", "node": "a", "effect": "cordon"})
    assert not held(*cordon, {"type": "census", "when": "after", "nodes": {"b": "Ready"}})
    assert held({"type": "start", "action": "cordon-others"}, *sent(1, "taint", "a")) == ["a"]
    assert not held({"type": "start", "action": "copy-labels"}, *sent(1, "taint", "a"))


def test_a_deleted_nodes_pods_are_not_unhealthy(tmp_path):
    records = stored("format-1.jsonl")
    after = [each for each in records if each["type"] == "census"][-1]
    assert "Error on worker-5" in after["unhealthy-pods"].values() and "worker-5" not in after["nodes"]
    after["unhealthy-pods"] |= {"shop/a": "Error on worker-2", "shop/b": "Pending on no node"}
    differences = as_json(written(tmp_path, records))["replacements"][1]["differences"]
    assert [each["name"] for each in differences] == ["shop/a", "shop/b"]


def test_a_staging_that_failed_or_cannot_be_read_is_told(tmp_path):
    journal, staging = written(tmp_path, stored()), tmp_path / "w.stage.jsonl"
    records = before(stored("lab-workers.stage.jsonl"), type="close")
    close = {"v": 1, "at": records[-1]["at"], "type": "close"}
    records.append(close | {"result": "rolled-back", "parked": "worker-4"})
    for node in ("worker-4", "worker-5"):
        records.append(close | {"result": "abandoned", "staging": "given up", "new": node, "reason": "why"})
    staging.write_text("".join(json.dumps(each) + "\n" for each in records))
    assert [(each["node"], each["result"], each["reason"]) for each in as_json(journal)["staging"]] == [
        ("worker-4", "failed", "why"),
        ("worker-5", "not-staged", "why"),
    ]
    staging.write_text("{\n")
    assert "cannot be read" in result(journal)["Staging"]


def test_hostile_text_stays_text_in_every_section(tmp_path):
    hostile = "<script>alert(1)</script></svg>\"'&amp; | `a` \x1b[2J\u202e\n# b"
    records = stored() + [
        {"type": "note", "text": "shop/scratch"},
        {"type": "outage", "probe": "shop/db", "from": "0", "until": "1", "took-ms": 1, "reason": "root@vm"},
        {"type": "approve", "by": "root@vm", "listed": {"worker-2": "a"}, "agreed": {"a": "shop/scratch"}},
    ]
    plain = written(tmp_path, records)
    text, tags = plain.read_text(), {tag for tag, _ in Page(plain).tags}
    for name in ("shop/scratch", "shop/db", "worker-", "csi", "root@vm", "CHG-1041", "lab-workers", "verify"):
        text = text.replace(name, json.dumps(hostile)[1:-1] + name)
    plain.write_text(text)

    page = Page(plain)
    assert {tag for tag, _ in page.tags} == tags and "svg" in tags
    assert not tags & {"script", "a", "img", "link", "iframe"}
    assert not [key for _, attributes in page.tags for key in attributes if re.match("on|href|src", key)]
    assert "<script>alert(1)</script></svg>\"'&amp; | `a` ?[2J? # bCHG-1041" in page.texts
    assert not re.search("[\x1b\u202e]", "".join(page.texts))

    bare = re.sub(r"\\.|<br>|&emsp;", "", report(plain).stdout)
    assert "alert(1)" in bare and not re.search("[<>`&\x1b\u202e]|^# b", bare, flags=re.M)
    for table in re.findall(r"(?:^\|.*\n)+", bare, flags=re.M):
        assert len({row.count("|") for row in table.splitlines()}) == 1


def repeated(count):
    """The real journal's finished replacement, done to `count` nodes in turn."""
    one = before(stored(), type="detach")
    yield one[0]
    yield one[1] | {"listed": {f"node-{number}": "rke2-worker" for number in range(count)}}
    for number in range(count):
        for record in json.loads(json.dumps(one[2:]).replace("worker-1", f"node-{number}")):
            at = datetime.fromisoformat(record["at"][:-1]) + timedelta(seconds=30 * number)
            record |= {
                key: str(int(record[key]) + 30_000 * number) for key in ("from", "until") if key in record
            }
            yield record | {"at": at.isoformat(timespec="milliseconds") + "Z"}


@pytest.mark.parametrize("count", [1, 40])
def test_each_replacement_has_a_lane_with_its_steps_and_outages(tmp_path, count):
    journal = written(tmp_path, repeated(count))
    lanes = re.findall(r"<svg.*?</svg>", report(journal, "--html").stdout, flags=re.S)[2:]
    assert len(lanes) == count
    for number, lane in enumerate(lanes):
        labels = re.findall(r"<text.*?>(.*?)</text>", lane)
        assert {f"node-{number} → worker-4: finished", "drain", "shop/db 3s"} <= set(labels)
    assert len(as_json(journal)["left"]) == 3, "a task that each replacement leaves is listed once"


def test_html_and_json_exclude_each_other():
    done = report(JOURNALS / "format-1.jsonl", "--html", "--json")
    assert (done.returncode, done.stdout) == (2, "") and "not both" in done.stderr


def test_a_new_machine_whose_name_was_corrected_has_its_right_name(tmp_path):
    records = stored()
    begin = next(each for each in records if each["type"] == "begin")
    right, begin["new"] = begin["new"], "wroker-4"
    reload = {"v": 1, "at": begin["at"], "type": "window", "replacement": begin["replacement"], "by": "me"}
    records.insert(records.index(begin) + 1, reload | {"machine": f"new/{right}"})
    assert as_json(written(tmp_path, records))["replacements"][0]["new"] == right
