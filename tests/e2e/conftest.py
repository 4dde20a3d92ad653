"""Fixtures and reporting for the end-to-end tests. doc/dev/lab.md describes them."""

import os

import pytest
from harness import BareLab, Console, DualStackLab, Lab, TalosLab, pitwall_program
from harness.witness import finished_runbooks

PARALLEL_LABS = 3
LABS = ("talos_lab", "ha_lab", "dual_stack_lab", "lab", "bare_lab")
LONG = ("ci", "soak")
SKIPS_FAIL = bool(os.environ.get("CI"))


class Garage:
    """Keeps one lab for each pytest process: an idle second one would cost the others their CPU."""

    def __init__(self):
        self.lab = None

    def provide(self, servers, kind=Lab):
        if os.geteuid() != 0:
            pytest.skip("the lab needs root")
        if self.lab and not ((type(self.lab), self.lab.servers) == (kind, servers) and self.lab.reset()):
            self.close()
        self.lab = self.lab or kind(servers)
        return self.lab

    def close(self):
        lab, self.lab = self.lab, None
        if lab:
            lab.close()


@pytest.fixture(scope="session")
def garage():
    garage = Garage()
    yield garage
    garage.close()


@pytest.fixture(autouse=True)
def private_settings(tmp_path, monkeypatch):
    """No test sees the user's clusters, vCenter, keys or pitwall files."""
    for name in list(os.environ):
        if name.startswith(("GOVC_", "SSH_A", "TALOS")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def started():
    """What the test has started. Each is shown if the test fails, and closed after it."""
    programs = []
    yield programs
    for program in programs:
        program.close()


def lab_fixture(servers, kind=Lab):
    @pytest.fixture
    def fixture(garage, private_settings, tmp_path, monkeypatch, started):
        lab = garage.provide(servers, kind)
        for name, value in lab.env.items():
            if name != "XDG_STATE_HOME":
                monkeypatch.setenv(name, value)
        with lab.entered(tmp_path, started):
            yield lab

    return fixture


lab = lab_fixture(servers=1)
ha_lab = lab_fixture(servers=3)
dual_stack_lab = lab_fixture(servers=1, kind=DualStackLab)
bare_lab = lab_fixture(servers=1, kind=BareLab)
talos_lab = lab_fixture(servers=3, kind=TalosLab)


@pytest.fixture
def console(started):
    """Opens pitwall, or another program, in tmux: against the lab if the test has one."""

    def open_console(*arguments, size=(80, 24), env=None, program=None):
        started.append(Console(program or pitwall_program(), *arguments, size=size, env=env))
        return started[-1]

    return open_console


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return PARALLEL_LABS


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    from xdist.scheduler import LoadScheduling

    class OneAhead(LoadScheduling):
        """xdist's own batches would leave one process with the last long tests, and the others idle."""

        def _send_tests(self, node, count):
            super()._send_tests(node, min(count, max(2 - len(self.node2pending[node]), 0)))

    return OneAhead(config, log)


def pytest_configure(config):
    for line in (
        "ci: a long scenario that CI and the soak run; it also runs with -m ci, -k or by name",
        "soak: a long scenario that only the soak runs; it also runs with -m soak, -k or by name",
        "finishes(runbook): the test runs that shipped runbook to its end, which its journal must show",
    ):
        config.addinivalue_line("markers", line)


def pytest_collection_modifyitems(config, items):
    """The long tests go first, and each process changes its kind of lab only once."""
    if not (config.option.markexpr or config.option.keyword or any("::" in each for each in config.args)):
        items[:] = [item for item in items if not any(map(item.get_closest_marker, LONG))]
    items.sort(key=lambda item: [name not in item.fixturenames for name in LABS])


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item):
    """Runs once the test itself has passed, so that the marker `finishes` cannot outlive its truth."""
    for marker in item.iter_markers("finishes"):
        (name,) = item.funcargs.keys() & LABS
        finished = finished_runbooks(item.funcargs[name])
        assert marker.args[0] in finished, "the test did not finish the runbook that its marker names"


def fail_if_skipped(report):
    if SKIPS_FAIL and report.skipped:
        report.outcome, report.longrepr = "failed", f"in CI no test may be skipped: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    fail_if_skipped(report)
    if report.failed and report.when == "call":
        fixtures = item.funcargs
        for name in fixtures.keys() & LABS:
            report.sections.append(("the lab's logs", fixtures[name].log_tails()))
        report.sections += [("started by the test", str(program)) for program in fixtures.get("started", [])]


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput") and not config.option.collectonly:
        failed = {
            report.nodeid for outcome in ("failed", "error") for report in reporter.stats.get(outcome, [])
        }
        passed = {report.nodeid for report in reporter.stats.get("passed", [])} - failed
        reporter.write_line(f"{len(passed)} passed, {len(failed)} failed")
