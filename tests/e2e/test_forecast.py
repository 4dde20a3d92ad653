"""The forecast against what the real scheduler and the eviction API then do."""

import json
from collections import Counter, defaultdict

import pytest
from harness.phantoms import Phantoms, Stalled, app_of
from harness.scenario import Scenario

AT_ONCE = 6


def trial(lab, scenarios):
    """Returns what was foretold and what happened, by workload, since replicas cannot be told apart."""
    window = lab.window(
        "drain", replacements=[{"runbook": "drain", "old": {"name": each.drained}} for each in scenarios]
    )
    foretold = defaultdict(list)
    with Phantoms(scenarios) as cluster:
        cluster.populate()
        apps = {"{namespace}/{name}".format(**pod["metadata"]): app_of(pod) for pod in cluster.pods}
        for item in json.loads(lab.pitwall("plan", window, "--json").stdout)["replacements"]:
            for each in (each for each in item["forecast"] if each["pod"] in apps):
                foretold[apps[each["pod"]]].append(each)
        happened = cluster.drain()
    assert foretold.keys() == happened.keys()
    return [(foretold[app], happened[app]) for app in sorted(happened)]


def compare(lab, seeds):
    """A void trial's namespaces take a while to go, so the next has other names."""
    for suffix in ("", "b", "c"):
        try:
            return trial(lab, [Scenario(seed, suffix) for seed in seeds])
        except Stalled as stall:
            print(f"{stall} missed its heartbeat")
    pytest.fail("the machine is too busy")


def score(results):
    """Prints each miss, and counts the pods."""
    counts, outcomes = Counter(), Counter()
    for forecast, happened in results:
        foretold = Counter(each["outcome"] for each in forecast)
        missed = foretold - happened
        counts.update(pods=happened.total(), exact=(foretold & happened).total(), false_moves=missed["moves"])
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
    # The scheduler breaks ties by chance, and one crowded pool is a third of so small a sample.
    assert counts["exact"] >= 0.7 * counts["pods"]


@pytest.mark.soak
def test_hundreds_of_pods_go_as_forecast(lab):
    counts = Counter()
    for first in range(1, 19, AT_ONCE):
        counts.update(score(compare(lab, range(first, first + AT_ONCE))))
    print("in all:", dict(counts))
    assert counts["pods"] >= 200
    assert counts["false_moves"] == 0
    assert counts["exact"] >= 0.98 * counts["pods"]
