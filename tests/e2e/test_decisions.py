"""The operator is never trapped, and a stop is heard."""

import http.server
import json
import re
import threading
from datetime import UTC, datetime, timedelta

import pytest
from harness import wait_until
from harness.keys import confirm, step, verb
from harness.witness import changes, cordoned, lease, shop_pods


def test_defer_adopt_and_abandon_need_a_reason_and_stay_on_show(lab, console):
    both = [{"runbook": "drain", "old": {"name": name}} for name in ("worker-1", "worker-2")]
    ends = (datetime.now(UTC) + timedelta(hours=2, minutes=30)).isoformat(timespec="seconds")
    window = lab.window("drain", replacements=both, ends=ends)

    def do(line, reason=None):
        return lab.pitwall("do", window, *line.split(), "--yes", *(["--reason", reason] if reason else []))

    assert "it needs --reason" in do("defer").stderr
    assert "it needs --reason" in do("defer", " ").stderr
    assert do("defer", "its backup runs").returncode == 0
    assert do("cordon worker-2").returncode == 0
    assert "it has begun" in do("defer", "again").stderr
    assert "drain worker-2 is not seen to be done" in do("adopt", "trust me").stderr

    lab.kubectl("drain", "worker-2", "--ignore-daemonsets", "--disable-eviction")
    wait_until(lambda: do("adopt", "drained by hand").returncode == 0)
    screen = console(window, size=(160, 50))
    screen.wait_for("worker-2 is finished")
    screen.wait_for(r"2h[123]\dm left")
    screen.press("q")
    assert screen.wait_exit() == 0

    assert do("uncordon worker-2").returncode == 0
    late = lab.window("drain", replacements=both, ends="2020-01-01T00:00:00Z")
    assert "the window has closed" in lab.pitwall("do", late, "cordon", "worker-1", "--yes").stdout
    assert lease(lab)
    assert do("abandon", "out of time").returncode == 0
    assert not lease(lab)
    assert cordoned(lab, "worker-1")
    assert changes(lab) == ["cordon worker-2", "uncordon worker-2", "cordon worker-1"]
    shown = console(window, size=(250, 50)).wait_for("3 exceptions: .*")[0]
    for decision in ("deferred by .*: its backup", "adopted by .*: drained", "abandoned by .*: out of time"):
        assert re.search(decision, shown)


@pytest.fixture
def webhook(lab):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_stop_is_announced_and_extend_and_waive_get_past_it(lab, console, webhook):
    window = lab.window("drain", timeouts={"pods-healthy": "2s"}, webhook="env:HOOK")
    screen = console(window, env={"HOOK": f"http://127.0.0.1:{webhook.server_port}/a-planted-path"})
    step(screen, "cordon worker-1")
    screen.wait_for("every gate allows drain")
    lab.fault("critical-pod-stuck", "worker-2")
    screen.wait_for("STOP +pods-healthy")
    wait_until(lambda: "STOP" in screen.ask("pane_title"))
    ((path, post),) = wait_until(lambda: webhook.posts)
    assert path == "/a-planted-path"
    assert (post["event"], post["replacement"], post["cause"]) == ("stop", "worker-1", "pods-healthy")
    assert "planted" not in json.dumps(lab.journal())

    def decide(line):
        verb(screen, line)
        screen.wait_for("Give a reason")
        screen.type("it is known")
        screen.wait_for("confirm: it is known")
        screen.press("Enter")

    decide("extend pods-healthy 1h")
    screen.wait_for("it has been given more time")
    screen.press("s")
    confirm(screen, "resume the replacement of worker-1")
    screen.wait_for(r"NO-GO +pods-healthy")
    decide("waive pods-healthy")
    step(screen, "drain worker-1")
    screen.wait_for("worker-1 is finished", timeout=120)
    assert not shop_pods(lab, "worker-1")
    assert len(webhook.posts) == 1
