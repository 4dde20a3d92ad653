"""One cluster has one journal and one driver: other kubeconfigs, copies, lost files and a name used again."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
import yaml
from harness import pitwall_program, run, wait_until
from harness.witness import cordoned, lease, records

# It runs until the test lets it end.
SLOW = "echo start $WHO >>log; until test -e go; do sleep 0.1; done; echo end $WHO >>log; touch done"


@pytest.fixture
def node(bare_lab, request):
    """The name of a Node of this test's own."""
    name = f"journal-{abs(hash(request.node.name))}"
    bare_lab.node(name)
    yield name
    (bare_lab.scratch / "go").touch()
    bare_lab.kubectl("delete", "node", name, "--ignore-not-found")
    bare_lab.kubectl("delete", "lease", "pitwall", "--namespace=kube-system", "--ignore-not-found")


def window_for(lab, node, *hooks, **changes):
    window = {"name": "june", "replacements": [{"runbook": "drain", "old": {"name": node}}]}
    if hooks:
        window["hooks"] = {"before-drain": list(hooks)}
    (path := lab.scratch / "june.yaml").write_text(yaml.safe_dump(window | changes))
    return path


def hook(name, line, check="none", undo="none", **more):
    return {"name": name, "run": line, "check": check, "undo": undo} | more


def log(lab):
    path = lab.scratch / "log"
    return path.read_text().splitlines() if path.exists() else []


def state():
    return Path(os.environ["XDG_STATE_HOME"], "pitwall")


def test_every_kubeconfig_of_a_cluster_reaches_its_one_journal(bare_lab, node):
    lab, window = bare_lab, window_for(bare_lab, node, hook("slow", SLOW))
    config = json.loads(run("kubectl", "config", "view", "--raw", "--flatten", "--output=json").stdout)
    (cluster,), (context,) = config["clusters"], config["contexts"]
    cluster["name"] = context["context"]["cluster"] = "default"
    cluster["cluster"] = {"server": cluster["cluster"]["server"] + "/.", "insecure-skip-tls-verify": True}
    (other := lab.scratch / "other").write_text(json.dumps(config))
    running = lab.pitwall_background("run", window, "--yes")
    wait_until(lambda: log(lab))

    for command in (("halt",), ("rollback", "--yes")):
        astray = lab.pitwall(*command, window, "--state-dir", lab.scratch / "elsewhere")
        assert (astray.returncode, astray.stdout) == (1, "")
        assert f"holds the Lease for june/{node}" in astray.stderr
    assert lab.pitwall("halt", window, "--kubeconfig", other).stdout == "halted\n"
    assert running.wait().returncode == 1
    assert lab.pitwall("rollback", window, "--yes", "--kubeconfig", other).returncode == 0
    assert not cordoned(lab, node)
    assert len(list(state().iterdir())) == 1


@pytest.mark.ci
def test_a_driver_whose_journal_went_on_elsewhere_sends_nothing(bare_lab, node):
    lab = bare_lab
    hooks = hook("first", "kill -STOP $PPID; touch slept", "test -e slept"), hook("once", "echo $WHO >>log")
    window, copy = window_for(lab, node, *hooks), lab.scratch / "copy"
    asleep = lab.pitwall_background("run", window, "--yes", env={"WHO": "sleeper"})
    wait_until((lab.scratch / "slept").exists)
    shutil.copytree(state(), copy)

    awake = lab.pitwall("run", window, "--yes", "--resume", "--state-dir", copy, env={"WHO": "heir"})
    assert awake.returncode == 0
    asleep.signal(signal.SIGCONT)
    assert "has taken the Lease over" in asleep.wait().stdout
    for command in (("run", "--resume"), ("rollback",)):
        stale = lab.pitwall(*command, window, "--yes")
        assert (stale.returncode, "this copy of the journal is out of date" in stale.stderr) == (1, True)
    assert log(lab) == ["heir"]
    assert cordoned(lab, node)
    assert not lease(lab)


@pytest.mark.ci
def test_a_copy_takes_nothing_from_a_driver_that_is_still_running(bare_lab, node):
    lab, copy = bare_lab, bare_lab.scratch / "copy"
    window = window_for(lab, node, hook("slow", SLOW))
    running = lab.pitwall_background("run", window, "--yes")
    wait_until(lambda: log(lab))
    shutil.copytree(state(), copy, ignore=shutil.ignore_patterns("*.running"))
    refused = lab.pitwall("rollback", window, "--yes", "--state-dir", copy)
    assert (refused.returncode, "has not been seen to stop" in refused.stderr) == (1, True)
    (lab.scratch / "go").touch()
    assert running.wait().returncode == 0


def test_an_older_copy_at_the_same_path_passes_no_step(bare_lab, node):
    lab, backup = bare_lab, bare_lab.scratch / "backup"
    window = window_for(lab, node, gates=[{"name": "go", "at": "before-drain", "command": "test -e go"}])
    assert lab.pitwall("do", window, "cordon", node, "--yes").returncode == 0
    shutil.copytree(state(), backup)
    assert lab.pitwall("rollback", window, "--yes").returncode == 0
    shutil.rmtree(state())
    shutil.copytree(backup, state())
    (lab.scratch / "go").touch()

    refused = lab.pitwall("run", window, "--yes")
    assert (refused.returncode, "out of date" in refused.stderr) == (1, True)
    assert not records(lab, "pass", title="go")


def test_a_journal_that_is_removed_is_written_again_and_the_run_halts(bare_lab, node):
    lab = bare_lab
    window = window_for(lab, node, hook("tidy", f"rm -r {state()}"), hook("next", "echo next >>log"))
    halted = lab.pitwall("run", window, "--yes")
    assert (halted.returncode, "the journal was removed" in halted.stdout) == (1, True)
    assert not log(lab)
    assert records(lab, "intent", effect="cordon")
    assert lab.pitwall("rollback", window, "--yes").returncode == 0
    assert not cordoned(lab, node)


def test_a_rescue_needs_no_writable_journal(bare_lab, node):
    lab, window = bare_lab, window_for(bare_lab, node)
    assert lab.pitwall("do", window, "cordon", node, "--yes").returncode == 0
    before = lab.journal()

    def read_only(*words):
        seal = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
        return run("unshare", "--mount", "sh", "-c", seal, state(), pitwall_program(), *words, check=False)

    refused = read_only("run", window, "--yes")
    assert (refused.returncode, "Read-only file system" in refused.stderr) == (2, True)
    rescue = read_only("do", window, "uncordon", node, "--yes")
    assert (rescue.returncode, "the rescue is unrecorded" in rescue.stderr) == (0, True)
    assert not cordoned(lab, node)
    assert lab.journal() == before


@pytest.mark.parametrize(
    ("command", "expected"),
    [(("run", "--resume"), ["start", "end"]), (("rollback",), ["start", "end", "undo"])],
)
def test_a_hook_that_outlives_pitwall_is_awaited(bare_lab, node, command, expected):
    lab = bare_lab
    slow = hook("slow", f"kill -KILL $PPID; {SLOW}", "test -e done", "echo undo >>log; rm -f done")
    window = window_for(lab, node, slow)
    assert lab.pitwall("run", window, "--yes").returncode == -signal.SIGKILL

    second = lab.pitwall_background(*command, window, "--yes")
    wait_until(lambda: "command slow, started by an earlier pitwall, is still running" in second.output())
    (lab.scratch / "go").touch()
    assert second.wait().returncode == 0
    assert log(lab) == expected


def test_a_hook_that_outlives_pitwall_is_ended_at_its_timeout(bare_lab, node):
    lab = bare_lab
    window = window_for(lab, node, hook("slow", f"echo $$ >pid; kill -KILL $PPID; {SLOW}", timeout="2s"))
    assert lab.pitwall("run", window, "--yes").returncode == -signal.SIGKILL
    assert lab.pitwall("rollback", window, "--yes").returncode == 0
    assert run("ps", "-o", "state=", (lab.scratch / "pid").read_text().strip(), check=False).stdout in (
        "",
        "Z\n",
    )
    assert log(lab) == ["start"]


def test_terraform_is_interrupted_and_given_time_when_pitwall_quits(bare_lab, node):
    lab = bare_lab
    tool = "trap 'sleep 0.5; echo Interrupted; rm lock; exit 1' INT; touch lock; while :; do sleep 0.1; done"
    (lab.scratch / "terraform").write_text(tool)
    checking = lab.pitwall_background(
        "check", window_for(lab, node, terraform={"command": "sh terraform; true"})
    )
    wait_until((lab.scratch / "lock").exists)
    checking.signal(signal.SIGTERM)
    checking.wait()
    assert not (lab.scratch / "lock").exists()


def test_a_used_name_is_never_taken_for_work_done(bare_lab, node):
    lab, window = bare_lab, window_for(bare_lab, node)

    def assert_all_say(words):
        for command in (("run", "--yes"), ("plan",), ("check",)):
            done = lab.pitwall(*command, window)
            said = " ".join((done.stdout + done.stderr).split())
            assert (done.returncode, words in said, "give the window a new name" in said) == (1, True, True)

    assert lab.pitwall("run", window, "--yes").returncode == 0
    window_for(lab, node, hook("added", "true"))
    assert lab.pitwall("run", window, "--yes").stdout == "No replacement is left in this window.\n"
    lab.kubectl("uncordon", node)
    assert_all_say(f"but {node} is not cordoned now")
    assert f"{node} has been uncordoned since" in lab.pitwall("status", window).stdout

    shutil.copy(pitwall_program().parent / "pitwall-data/runbooks/drain.yaml", lab.scratch / "another.yaml")
    for runbook, name in (("./another.yaml", node), ("drain", "another-node")):
        window_for(lab, node, replacements=[{"runbook": runbook, "old": {"name": name}}])
        assert_all_say(f"the name june was used for other work: drain of {node} was finished")
        assert "NO-GO the name was used for other work" in lab.pitwall("status", window).stdout
    assert not cordoned(lab, node)
    assert lab.pitwall("run", window_for(lab, node, name="july"), "--yes").returncode == 0
