"""The measures of a large cluster. Runs in the bare lab."""

import contextlib
import itertools
import json
import multiprocessing
import os
import signal
import time
from statistics import median

from bare.profile import signal_api
from labkit import BALANCER, LabError, lab_path, write
from population import APPS, Population, node_name
from table import duration, row
from terminal import Terminal, timed

WINDOW_NODES = 50
RUNS = 5
CHANGES_A_SECOND = 100
# No letter of one is in the other.
TROUBLES = ("Jumpy", "Blocked")
LOADED = "allows"  # in the banner, once every gate is go


def window(nodes):
    replacements = [{"runbook": "drain", "old": {"name": node_name(n)}} for n in range(nodes)]
    path = lab_path("windows", f"{nodes}.yaml")
    write(path, json.dumps({"name": "bench", "replacements": replacements}))
    return path


def pitwall(*arguments, nodes=WINDOW_NODES):
    return os.environ["PITWALL"], *arguments, window(nodes)


def fetch_pods():
    keys = lab_path("pki")
    login = ["--cacert", keys / "server-ca.crt", "--cert", keys / "admin.crt", "--key", keys / "admin.key"]
    accept = "Accept: application/vnd.kubernetes.protobuf"
    return timed("curl", "-fsS", *login, "-H", accept, f"https://{BALANCER}:6443/api/v1/pods")


def start_times():
    """Medians for pitwall and curl, which take turns."""
    runs = [(timed(*pitwall("check", "--next")), fetch_pods()) for _ in range(RUNS)]
    return [median(each) for each in zip(*runs, strict=True)]


def first_frame():
    with Terminal(*pitwall()) as console:
        return console.shown("quit") - console.began


@contextlib.contextmanager
def loaded_console():
    with Terminal(*pitwall()) as console:
        console.shown(LOADED)
        console.listen(1)
        yield console


def change_delays(cluster, screen, count):
    delays = []
    for trouble in itertools.islice(itertools.cycle(TROUBLES), count):
        began = time.monotonic()
        cluster.set_trouble(trouble)
        delays.append(screen.shown(trouble) - began)
        screen.listen(0.13)
    cluster.set_trouble(None)
    return median(delays)


def churn(cluster):
    began = time.monotonic()
    for count in itertools.count():
        time.sleep(max(began + count / CHANGES_A_SECOND - time.monotonic(), 0))
        cluster.touch(count)


@contextlib.contextmanager
def meanwhile(function, *arguments):
    process = multiprocessing.Process(target=function, args=arguments)
    process.start()
    yield process
    process.kill()
    process.join()


def key_delays(console, seconds):
    """Goes round the pages, each of which draws the whole screen."""
    delays, deadline = [], time.monotonic() + seconds
    while time.monotonic() < deadline:
        for answer in ("ESTIMATE", "STATUS", "RESTARTS", "UTC", "steps"):
            delays.append(console.press("\t", answer))
            console.listen(0.02)
    return delays


def measure_keys(console):
    quiet = key_delays(console, 5)
    signal_api(signal.SIGSTOP)
    hanging = key_delays(console, 9)  # after 7 s of silence, everything is listed again
    signal_api(signal.SIGCONT)
    for case, delays in (("", quiet), (", API frozen", hanging), (", relisting", key_delays(console, 5))):
        slow = sorted(delays)[len(delays) * 99 // 100]
        row(f"Key until screen{case}: 99th percentile", duration(slow), "", "under 20 ms", slow < 0.02)


def measure_turnover(cluster, console):
    sizes = []
    for _ in range(3):
        with meanwhile(cluster.turn_over) as process:
            while process.is_alive():
                console.listen(0.2)
        if process.exitcode:
            raise LabError("the pods could not be replaced")
        cluster.generation += 1
        console.listen(1)
        sizes.append(console.megabytes("VmRSS"))
    text = ", ".join(f"{size:.1f}" for size in sizes) + " MB"
    row(
        "Memory after every pod is replaced once, twice, thrice", text, "", "flat", sizes[2] < sizes[0] * 1.03
    )


def measure_k9s(cluster):
    write(lab_path("k9s/config.yaml"), "k9s: {skipLatestRevCheck: true, ui: {splashless: true}}\n")
    os.environ["K9S_CONFIG_DIR"] = str(lab_path("k9s"))
    argv = ["k9s", "--readonly", "--all-namespaces", "--command=pods", f"--logFile={lab_path('logs/k9s')}"]
    with Terminal(*argv) as k9s:
        start = k9s.shown("Running") - k9s.began
        k9s.listen(3)
        idle, _ = k9s.watch(10)
        return start, idle, change_delays(cluster, k9s, 5), k9s.megabytes()


def measure_plan(nodes, curl):
    took = median(timed(*pitwall("plan", nodes=nodes)) for _ in range(RUNS))
    row(f"Forecast for {nodes} nodes", duration(took), f"curl {duration(curl)}", "under 1 s", took < 1)


def measure_growth(cluster, nodes):
    cluster.grow(nodes)
    times = start_times()
    with loaded_console() as console:
        return *times, console.megabytes()


def scale(nodes=500):
    cluster = Population()
    small = max(nodes // 10, WINDOW_NODES)
    small_start, _, small_size = measure_growth(cluster, small)
    start, curl, size = measure_growth(cluster, nodes)
    k9s_start, k9s_idle, k9s_delay, k9s_size = measure_k9s(cluster)

    peers = f"curl {duration(curl)}; k9s {duration(k9s_start)}"
    row("Start until every gate is decided", duration(start), peers, "1.5 × curl", start <= 1.5 * curl)
    frame = median(first_frame() for _ in range(RUNS))
    row("First frame", duration(frame), "", "50 ms", frame <= 0.05)
    measure_plan(min(WINDOW_NODES, nodes // 10), curl)  # the rest must have room, or `plan` exits with 1
    with loaded_console() as console:
        idle, written = console.watch(15)
        row("CPU when nothing changes", f"{idle:.2f}%", f"k9s {k9s_idle:.0f}%", "under 1%", idle < 1)
        row("Output when nothing changes", f"{written:.0f} B/s", "", "under 200 B/s", written < 200)
        with meanwhile(churn, cluster):
            busy, _ = console.watch(15)
        row(f"CPU at {CHANGES_A_SECOND} pod changes a second", f"{busy:.1f}%", "", "under 5%", busy < 5)
        delay, peer = change_delays(cluster, console, 31), f"k9s {duration(k9s_delay)}"
        row("A change at the API until it is on screen", duration(delay), peer, "under 100 ms", delay < 0.1)
        measure_keys(console)
        peak = console.megabytes()
        row("Peak memory", f"{peak:.1f} MB", f"k9s {k9s_size:,.0f} MB", "k9s ÷ 40", peak <= k9s_size / 40)
        measure_turnover(cluster, console)
    growth = start / small_start, size / small_size
    text = "time × {:.1f}, memory × {:.1f}".format(*growth)
    measure, target = f"From {small * APPS:,} to {nodes * APPS:,} pods", f"at most × {nodes / small:g}"
    row(measure, text, "", target, max(growth) <= nodes / small)


def largest(nodes=5000):
    cluster = Population()
    start, curl, size = measure_growth(cluster, nodes)
    with loaded_console() as console:
        idle, _ = console.watch(15)
    text = f"start {duration(start)}, {size:.0f} MB, {idle:.1f}% when idle"
    row(f"{nodes:,} nodes and {nodes * APPS:,} pods", text, f"curl {duration(curl)}")
