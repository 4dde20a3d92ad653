"""What ten times the replacements, journal records and planned VMs cost. Runs in the bare lab."""

import ctypes
import itertools
import json
import os
import subprocess
from statistics import median

from labkit import LabError, lab_path, run, write
from population import Population, node_name
from scale import RUNS, window
from table import duration, row

NODES = 750  # A third of them have room for the pods of the rest.
PR_SET_CHILD_SUBREAPER = 36


def cost(status, *arguments):
    """CPU seconds and peak megabytes. A shell starts pitwall, since a child inherits its parent's peak."""
    log = lab_path("logs/growth")
    argv = ["sh", "-c", '"$@" >"$0" 2>&1 & echo $!', log, os.environ["PITWALL"], *arguments]
    _, ended, usage = os.wait4(int(subprocess.check_output(argv)), 0)
    if os.waitstatus_to_exitcode(ended) != status:
        raise LabError(f"pitwall {arguments[0]} did not exit with {status}: {log.read_text()[-2000:]}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def plan(replacements):
    return 0, "plan", window(replacements)


def eviction(number):
    """The records of one pod's eviction, with one of each other kind that a long night repeats."""
    name, by = f"app{number}", {"by": "bench", "reason": "to fill the journal"}
    pod = {"effect": "evict", "object": f"default/{name}-0", "uid": name}
    span = {"from": "1", "until": "2", "took-ms": 1}
    drain = {"action": "drain", "machine": f"old/{node_name(0)}"}
    workload = {"workloads": {f"Deployment/default/{name}": "1"}, "services": {f"default/{name}": "0"}}
    yield "start", drain | workload | {"pods": {pod["object"]: name}}
    for effect, outcome in ((2 * number + 1, "held"), (2 * number + 2, "done")):
        yield "intent", pod | {"id": effect}
        yield "outcome", pod | {"id": effect, "outcome": outcome}
    yield "downtime", span | {"service": f"default/{name}"}
    yield "outage", span | {"probe": name}
    yield "waive", by | {"gate": "dns"}
    yield "note", {"by": "bench", "text": name}
    yield "end", drain | {"result": "cut"}


def journal(name, records):
    """Gives the arguments that name a window and its journal, in which the first replacement has these."""
    first, state = node_name(0), ["--state-dir", lab_path("journals", name)]
    records = [("begin", {"runbook": "drain", "old": first}), *records, ("close", {"result": "deferred"})]
    common = {"v": 1, "at": "2026-01-01T00:00:00.000Z", "replacement": first}
    run(os.environ["PITWALL"], "note", *state, window(50), "This makes the cluster's directory.")
    directory = next(state[1].glob("*/cluster.json")).parent
    lines = (json.dumps(common | {"type": kind} | fields) + "\n" for kind, fields in records)
    write(directory / "bench.jsonl", "".join(lines))
    return *state, window(50)


def status(count):
    records = itertools.chain.from_iterable(map(eviction, itertools.count()))
    return 0, "status", *journal(str(count), itertools.islice(records, count))


def planned_vm(number, actions):
    name, address = f"vm{number}", f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}"
    customize = {"linux_options": [{"host_name": name}], "network_interface": [{"ipv4_address": address}]}
    vm = {"name": name, "num_cpus": 4, "clone": [{"customize": [customize]}]}
    change = {
        "actions": actions,
        "before": None if actions == ["create"] else vm | {"num_cpus": 2},
        "after": None if actions == ["delete"] else vm,
    }
    kind = "vsphere_virtual_machine"
    return {"address": f"{kind}.node[{number}]", "type": kind, "mode": "managed", "change": change}


def drift(count):
    actions = itertools.cycle([["create"], ["update"], ["create"], ["delete", "create"], ["delete"]])
    changes = [planned_vm(number, next(actions)) for number in range(count)]
    path = lab_path("plans", f"{count}.json")
    write(path, json.dumps({"format_version": "1.2", "resource_changes": changes}))
    return int(count > 1), "drift", path


def measure(what, case, small):
    """The case with a size of one shows how much of the cost is not growth."""
    cases = [case(size) for size in (1, small, small * 10)]
    runs = [[cost(*each) for each in cases] for _ in range(RUNS)]
    costs = [[median(part) for part in zip(*each, strict=True)] for each in zip(*runs, strict=True)]
    growth = [large / little for little, large in zip(*costs[1:], strict=True)]
    one, little, large = (f"{duration(cpu)} and {size:,.0f} MB" for cpu, size in costs)
    text = "CPU × {:.1f}, memory × {:.1f}".format(*growth) + f": from {little} to {large}; {one} for one"
    title = f"`{cases[0][1]}` from {small:,} to {small * 10:,} {what}"
    row(title, text, "", "at most × 10", max(growth) <= 10)


def growth():
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    cluster = Population()
    measure("journal records", status, 20_000)
    cluster.grow(NODES)
    measure("planned VMs", drift, 5_000)
    measure("replacements", plan, 50)
