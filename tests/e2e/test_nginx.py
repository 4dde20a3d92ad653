"""A drain through a real nginx that ends its connections early, and a proxy that holds replies back."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from harness import wait_until
from harness.keys import step
from harness.nginx import Nginx
from harness.witness import changes, records, shop_is_whole, shop_pods

WIDE = (200, 50)


def longest_unknown(screen, done):
    """Watches until `done` is set. Returns the longest time in seconds for which any gate was unknown."""
    longest, known_at, worst = 0, time.monotonic(), ""
    while not done.wait(0.1):
        text = screen.screen()
        if "UNKNOWN" not in text:
            known_at = time.monotonic()
        elif time.monotonic() - known_at > longest:
            longest, worst = time.monotonic() - known_at, text
    return longest, worst


def test_a_drain_goes_through_a_goaway_every_30_requests(lab, console):
    nginx, done = Nginx(lab), Event()
    # At this pace, more than 30 requests lie between the first eviction and the last.
    screen = console(lab.window("drain", pace="12s"), "--kubeconfig", nginx.kubeconfig, size=WIDE)
    screen.wait_for("╭ steps")
    with ThreadPoolExecutor() as threads:
        watching = threads.submit(longest_unknown, screen, done)
        try:
            step(screen, "cordon worker-1")
            step(screen, "drain worker-1")
            screen.wait_for("worker-1 is finished", timeout=120)
        finally:
            done.set()
    seconds, worst = watching.result()
    print(f"the longest unknown: {seconds:.1f} s, in {nginx.goaways()} GOAWAYs")
    assert seconds <= 5, worst
    assert not shop_pods(lab, "worker-1") and shop_is_whole(lab)
    assert not records(lab, "stop") and len(changes(lab)) == len(set(changes(lab)))
    evictions = [each for each in nginx.requests() if each[3] == "201" and each[4].endswith("/eviction")]
    assert len(evictions) == len(changes(lab)) - 1 > 0, "every eviction went through nginx"
    assert len({each[0] for each in evictions}) > 1, "a GOAWAY came during the drain"


def test_watches_that_a_goaway_scatters_stay_known(bare_lab, console):
    """The first GOAWAY comes as the watches open. Which connection each gets is chance, so four try it."""
    nginx, window = Nginx(bare_lab), bare_lab.node("scattered")
    screens = [console(window, "--kubeconfig", nginx.kubeconfig, "--read-only", size=WIDE) for _ in range(4)]
    for screen in screens:
        screen.wait_for("╭ steps")

    def probes():
        return sum(each[4] == "/readyz" for each in nginx.requests())

    # After this many probes, a feed that only its list has shown is stale.
    wait_until(lambda: probes() >= 12 * len(screens))
    for screen in screens:
        screen.wait_for_no("UNKNOWN", timeout=5)


@pytest.mark.parametrize("http2", [True, False], ids=["events-held", "headers-held"])
def test_a_buffering_proxy_is_named_until_it_is_mended(bare_lab, console, http2):
    """These are nginx's defaults. On HTTP/2 the watches open, and look no different from quiet ones."""
    nginx, node = Nginx(bare_lab, "", http2), f"buffered-{int(http2)}"
    screen = console(bare_lab.node(node), "--kubeconfig", nginx.kubeconfig, size=WIDE)
    screen.wait_for("NO-GO .*buffering.*proxy_buffering off")
    nginx.signal(signal.SIGKILL)
    nginx.wait()
    Nginx(bare_lab, http2=http2)
    screen.wait_for("│  GO  ")
    bare_lab.kubectl("cordon", node)
    screen.wait_for("Ready, cordoned", timeout=20)
