"""What is installed: completion in real shells, man pages, and a program that outlives its source."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from harness import pitwall_program, run
from harness.process import CHECKOUT
from harness.witness import cordoned, shop_pods

COMPLETION = CHECKOUT / "build-aux/completion"
# Each shell's command, and the line that loads the completion.
SHELLS = {
    "bash": (["bash", "--norc"], f"source {COMPLETION}/pitwall"),
    "zsh": (["zsh", "--no-rcs"], f"fpath+={COMPLETION}; autoload compinit; compinit -u -D; bindkey -e"),
    "fish": (["fish"], f"set fish_autosuggestion_enabled 0; source {COMPLETION}/pitwall.fish"),
}
COMPLETIONS = {
    "pitwall rollb": "pitwall rollback",
    "pitwall run --irr": "pitwall run --irreversible",
    "pitwall --context prod check to": "pitwall --context prod check tonight.yaml",
    "pitwall --theme=hi": "pitwall --theme=high-contrast",
    "pitwall --state-dir j": "pitwall --state-dir journals/",
    "pitwall do tonight.yaml unc": "pitwall do tonight.yaml uncordon",
    "pitwall do tonight.yaml drain w": "pitwall do tonight.yaml drain worker-7",
    "pitwall do tonight.yaml waive pods-h": "pitwall do tonight.yaml waive pods-healthy",
}
BUILD_S = 1800


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes(shell, console, tmp_path):
    (tmp_path / "tonight.yaml").write_text("name: t\nreplacements: [{runbook: drain, old: {name: worker-7}}]")
    (tmp_path / "journals").mkdir()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/pitwall").symlink_to(pitwall_program())
    # Or fish would begin by reading every man page.
    (tmp_path / "data/fish/generated_completions").mkdir(parents=True)
    (program, *flags), setup = SHELLS[shell]
    env = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "HOME": tmp_path, "XDG_DATA_HOME": tmp_path / "data"}
    screen = console(*flags, program=program, size=(200, 24), env=env)
    screen.type(f"cd; {setup}; echo load'ed'\n")
    screen.wait_for("^loaded")
    for typed, completed in COMPLETIONS.items():
        screen.type(f"{typed}\t")
        screen.wait_for(re.escape(completed))
        screen.press("C-u")


def test_the_manual_has_every_command_and_flag():
    manual, usage = (run(pitwall_program(), flag).stdout for flag in ("--manual", "--help"))
    commands = re.findall(r"^  pitwall ([a-z]+)", usage, re.MULTILINE)
    assert len(commands) >= 10
    for command in commands:
        assert f"### pitwall {command}" in manual
        for flag in re.findall(r"^  (--[a-z-]+)", run(pitwall_program(), command, "--help").stdout, re.M):
            assert f"`{flag}" in manual


def test_the_man_pages_are_well_formed():
    sources = {"pitwall.1": run(pitwall_program(), "--manual").stdout}
    for name in ("window.5", "runbooks.5", "console.7", "gates.7"):
        sources[f"pitwall-{name}"] = (CHECKOUT / "doc" / name).with_suffix(".md").read_text()
    for page, source in sources.items():
        settings = ["-v", f"page={page}", "-v", "version=1", "-v", "date=2026-01-01"]
        roff = run("awk", "-f", CHECKOUT / "build-aux/man.awk", *settings, stdin=source).stdout
        text = re.sub(".\b", "", run("mandoc", "-Tutf8", "-Owidth=999", "-Wwarning", stdin=roff).stdout)
        for term in re.findall(r"^\| `([^`|]+)`", source, re.MULTILINE):
            assert term in text


def test_each_command_line_in_the_docs_is_understood(tmp_path):
    """Every file that it names is missing, so it gets as far as that and no further."""
    pages = "".join(page.read_text() for page in (*CHECKOUT.glob("README*"), *CHECKOUT.glob("doc/**/*.md")))
    blocks = "".join(re.findall(r"^```(?:sh|console)\n(.*?)^```", pages, re.M | re.S)).replace("\\\n", "")
    lines = re.findall(r"(?:^|\| |\$ )(?:build/)?pitwall\b((?:'.*?'|[^>|#\n])*)", blocks, re.MULTILINE)
    assert len(lines) >= 10
    for line in lines:
        done = run("env", "--chdir", tmp_path, pitwall_program(), *shlex.split(line), check=False)
        assert not re.search("usage:|unknown |does not take|needs its|takes no", done.stderr), line
        assert done.returncode in (0, 2), line


def make(directory, *arguments):
    run("make", f"--jobs={os.cpu_count()}", "-C", directory, *arguments, timeout=BUILD_S)


def configure(source, *arguments):
    run("env", "--chdir", source, "./configure", "CFLAGS=-O0", *arguments, timeout=BUILD_S)


@pytest.fixture
def clone(tmp_path):
    """Of the last commit, ready for ./configure."""
    run("git", "-c", "safe.directory=*", "clone", CHECKOUT, tmp_path / "clone")
    run("autoreconf", "--install", tmp_path / "clone", timeout=BUILD_S)
    return tmp_path / "clone"


def assert_serves(lab, prefix, *sources):
    for source in sources:
        shutil.rmtree(source)
    run(prefix / "bin/pitwall", "run", lab.window("drain"), "--yes", timeout=300)
    assert cordoned(lab, "worker-1") and not shop_pods(lab, "worker-1")
    assert "light" in run(prefix / "bin/pitwall", "--complete", "--theme", "").stdout
    for pattern in (
        "man/man1/pitwall.1*",
        "man/man5/*",
        "bash*/*/pitwall",
        "zsh/*/_pitwall",
        "fish/*/*.fish",
    ):
        assert list(Path(prefix, "share").glob(pattern)), pattern


@pytest.mark.soak
def test_an_install_from_a_clone_runs_a_window(clone, lab, tmp_path):
    configure(clone, f"--prefix={tmp_path}/prefix")
    make(clone, "install")
    assert_serves(lab, tmp_path / "prefix", clone)


@pytest.mark.soak
def test_an_install_from_a_release_runs_a_window(clone, lab, tmp_path):
    configure(clone)
    make(clone, "dist")
    (release := tmp_path / "release").mkdir()
    run("tar", "-C", release, "--strip-components=1", "-xf", *clone.glob("*.tar.gz"))
    configure(release, f"--prefix={tmp_path}/prefix", "PROTOC_C=false")
    make(release, "install")
    assert_serves(lab, tmp_path / "prefix", clone, release)


@pytest.mark.soak
def test_the_debian_package_runs_a_window(clone, lab, tmp_path):
    configure(clone)
    make(clone, "deb")
    (package,) = clone.glob("*.deb")
    assert "libssh2" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("apt-get", "--simulate", "--no-install-recommends", "install", package)
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert_serves(lab, tmp_path / "root/usr", clone)
