"""The forecast against what pitwall's drain, the real scheduler and the eviction API then do."""

import json
import os
from collections import Counter, defaultdict

import pytest
from harness.phantoms import Phantoms, Stalled, app_of, uids
from harness.scenario import Scenario

AT_ONCE = 6
FIRST_SEED = int(os.environ.get("SEED") or 1)
CONSENTS = {"force": True, "delete-emptydir-data": True}


def key_of(pod):
    return "{namespace}/{name}".format(**pod["metadata"])


def replacement(turn):
    if not turn.new:
        return {"runbook": "drain", "old": {"name": turn.old}}
    labels = {key: turn.new["metadata"]["labels"][key] for key in ("pool", "disk")}
    new = {"name": turn.new["metadata"]["name"], "allocatable": turn.new["status"]["allocatable"]}
    new |= {
        "labels": labels,
        "taints": [f"{each['key']}:{each['effect']}" for each in turn.new["spec"]["taints"]],
    }
    return {
        "runbook": "rke2-worker",
        "old": {"name": turn.old, "power": "manual"},
        "new": new | {"power": "manual"},
    }


def plan(lab, turns):
    entries = list(map(replacement, turns))
    for index, entry in enumerate(each for each in entries if "new" in each):
        entry["new"]["ip"] = f"192.0.2.{100 + index}"
    done = lab.pitwall("plan", lab.window("rke2-worker", replacements=entries), "--json")
    assert done.stdout, done.stderr
    return json.loads(done.stdout)["replacements"]


def drainer(lab):
    """The drains go ahead whatever is foretold. No pod of the system starts on a node without a machine."""
    runbook = lab.scratch / "only-drain.runbook.yaml"
    runbook.write_text("{summary: Only drain., stop-on: [api-ready], steps: [{do: drain, node: old}]}")

    def start(node):
        lab.kubectl("delete", "lease", "--namespace=kube-system", "pitwall", "--ignore-not-found")
        entry = {"runbook": str(runbook), "old": {"name": node}}
        window = lab.window("drain", name=node, drain=CONSENTS, replacements=[entry])
        for waiver in (("drain-forecast", node), ("pods-healthy",)):
            done = lab.pitwall("do", window, "waive", *waiver, "--reason=a trial", "--yes")
            assert done.returncode == 0, done.stderr
        return lab.pitwall_background("do", window, "drain", node, "--yes")

    return start


def trial(lab, scenarios, turns_of):
    """Plans once, then drains. Returns what was foretold and what happened, by workload, since replicas
    cannot be told apart. What an earlier drain sent to a node adds to what happened there."""
    results, twice = [], set()
    with Phantoms(scenarios) as cluster:
        cluster.populate()
        apps, planned = {key_of(pod): app_of(pod) for pod in cluster.pods}, uids(cluster.pods)
        turns = [turn for each in scenarios for turn in turns_of(each)]
        for turn, item in zip(turns, plan(lab, turns), strict=True):
            foretold = defaultdict(list)
            for each in (each for each in item["forecast"] if each["pod"] in apps):
                foretold[apps[each["pod"]]].append(each)
            if turn.new:
                cluster.join(turn.scenario, turn.new)
            leaving, happened = cluster.drain(turn.scenario, turn.old, drainer(lab))
            sent = {app_of(pod) for pod in leaving if pod["metadata"]["uid"] not in planned}
            assert sent <= twice, "they moved twice, unannounced"
            found = {key_of(pod) for pod in leaving if pod["metadata"]["uid"] in planned}
            assert found <= {each["pod"] for each in item["forecast"]}
            twice |= {apps[key] for key in item["may_move_twice"] if key in apps}
            results += [(forecast, happened.get(app, Counter())) for app, forecast in foretold.items()]
            if turn is not turns[-1] and turns_of is Scenario.whole_window:
                cluster.retire(turn.scenario, turn.old, deletes=bool(turn.new))
    return results


def compare(lab, seeds, turns_of=Scenario.first_drain):
    """A void trial's namespaces take a while to go, so the next has other names."""
    for suffix in ("", "b", "c"):
        try:
            return trial(lab, [Scenario(seed, suffix) for seed in seeds], turns_of)
        except Stalled as stall:
            print(f"{stall} missed its heartbeat")
    pytest.fail("the machine is too busy")


def score(results):
    """Prints each miss, and counts the pods."""
    counts, outcomes = Counter(), Counter()
    for forecast, happened in results:
        foretold = Counter(each["outcome"] for each in forecast)
        missed = foretold - happened
        counts.update(pods=foretold.total(), exact=(foretold & happened).total(), false_moves=missed["moves"])
        counts.update(unknown=missed["unknown"], wrong=missed.total() - missed["unknown"])
        outcomes += happened
        if missed:
            print(
                dict(happened),
                *(f"\n  {each['pod']} {each['outcome']}: {each['reason']}" for each in forecast),
            )
    print(dict(counts), dict(outcomes), flush=True)
    return counts


def test_a_sample_of_drains_goes_as_forecast(lab):
    counts = score(compare(lab, range(1, 4)))
    assert counts["pods"] >= 20
    assert counts["false_moves"] == 0
    assert counts["exact"] >= 0.9 * counts["pods"]


@pytest.mark.soak
def test_hundreds_of_pods_go_as_forecast(lab):
    counts = Counter()
    for first in range(FIRST_SEED, FIRST_SEED + 18, AT_ONCE):
        counts.update(score(compare(lab, range(first, first + AT_ONCE))))
    print("in all:", dict(counts))
    assert counts["pods"] >= 200
    assert counts["false_moves"] == 0
    assert counts["exact"] >= 0.98 * counts["pods"]


@pytest.mark.soak
def test_the_later_drains_of_a_window_go_as_forecast(lab):
    counts = Counter()
    for first in range(FIRST_SEED, FIRST_SEED + 9, 3):
        counts.update(score(compare(lab, range(first, first + 3), Scenario.whole_window)))
    print("in all:", dict(counts))
    assert counts["pods"] >= 100
    assert counts["false_moves"] == 0
    assert counts["exact"] >= 0.9 * counts["pods"]
