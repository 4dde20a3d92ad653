"""build-aux/layers passes a clean tree and names each kind of fault. These tests need no lab."""

from pathlib import Path

import pytest
from harness import run
from harness.process import CHECKOUT


def defines(name, calls=None):
    """A C function. It declares what it calls, so that only the object's symbols show the use."""
    if not calls:
        return f"void {name}(void) {{}}\n"
    return f"void {calls}(void);\nvoid {name}(void) {{ {calls}(); }}\n"


# Each use here is allowed, and is close to one of the faults below.
CLEAN = {
    "src/base/str.c": defines("str_set"),
    "src/core/core.h": "void core_tick(void);\n",
    "src/core/facts/store.h": "void store_get(void);\nstruct talos_host;\n",
    "src/core/facts/store.c": defines("store_get", calls="str_set"),
    "src/core/gates/gates.h": "void gate_check(void);\n",
    "src/core/gates/gates.c": '#include "core/facts/store.h"\n' + defines("gate_check", calls="gate_help"),
    "src/core/gates/help.c": '/* talos */ char *help = "talos";\n' + defines("gate_help", calls="gate_check"),
    "src/core/distro/rke2/rke2.c": defines("distro_rke2", calls="gate_check"),
    "src/core/distro/talos/talos.h": "void distro_talos(void);\n",
    "src/core/distro/talos/talos.c": '#include "core/distro/talos/talos.h"\n' + defines("distro_talos"),
    "src/core/control/catalog.c": defines("distro_at", calls="distro_talos"),
    "src/core/control/core.c": defines("core_tick", calls="distro_at"),
    "src/net/http.c": defines("http_get", calls="ssh_open"),
    "src/net/ssh/ssh.c": defines("ssh_open"),
    "ui/ui.h": "void ui_draw(void);\n",
    "ui/ui.c": defines("ui_draw", calls="store_get"),
    "src/cli/main.c": '#include "core/core.h"\n#include "ui/ui.h"\n' + defines("cli_run", calls="core_tick"),
}

# Each fault has the file that it is in, the text that is added there, and all that is then reported.
FAULTS = {
    "a later layer by include": (
        "src/core/facts/store.c",
        '#include "core/gates/gates.h"\n',
        ["src/core/facts/store.c includes src/core/gates/gates.h, but gates comes after facts"],
    ),
    "a later layer by symbol": (
        "src/core/facts/store.c",
        defines("store_put", calls="gate_check"),
        ["src/core/facts/store.c uses gate_check of src/core/gates/gates.c, but gates comes after facts"],
    ),
    "a later part by include": (
        "src/net/http.c",
        '#include "ui/ui.h"\n',
        ["src/net/http.c includes ui/ui.h, but ui comes after net"],
    ),
    "a later part by symbol": (
        "src/net/http.c",
        defines("http_put", calls="ui_draw"),
        ["src/net/http.c uses ui_draw of ui/ui.c, but ui comes after net"],
    ),
    "a private header in cli": (
        "src/cli/main.c",
        '#include "core/gates/gates.h"\n',
        ["src/cli/main.c includes src/core/gates/gates.h, but that is private to the core"],
    ),
    "a private symbol in cli": (
        "src/cli/main.c",
        defines("cli_check", calls="gate_check"),
        ["src/cli/main.c uses gate_check of src/core/gates/gates.c, but that is private to the core"],
    ),
    "a private header in a public one": (
        "src/core/core.h",
        '#include "core/gates/gates.h"\n',
        ["src/core/core.h includes src/core/gates/gates.h, but that is private to the core"],
    ),
    "a distribution in an identifier": (
        "src/core/gates/gates.c",
        "int is_talos;\n",
        ["src/core/gates/gates.c has is_talos, but only the catalog names a distribution"],
    ),
    "one distribution in another": (
        "src/core/distro/rke2/rke2.c",
        '#include "core/distro/talos/talos.h"\n',
        [
            "src/core/distro/rke2/rke2.c includes src/core/distro/talos/talos.h, "
            "but only the catalog names a distribution"
        ],
    ),
    "a cycle across folders": (
        "src/net/ssh/ssh.c",
        defines("ssh_close", calls="http_get"),
        [
            "src/net/http.c uses src/net/ssh/ssh.c, which leads back to it: a cycle crosses a folder",
            "src/net/ssh/ssh.c uses src/net/http.c, which leads back to it: a cycle crosses a folder",
        ],
    ),
}


@pytest.fixture
def layers(tmp_path, monkeypatch):
    """Writes and compiles a tree. Returns the exit status of its check, and the lines of its report."""
    monkeypatch.chdir(tmp_path)

    def check(tree):
        for name, text in tree.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        for name in tree:
            if name.endswith(".c"):
                built = Path("build", name).with_suffix(".o")
                built.parent.mkdir(parents=True, exist_ok=True)
                run("cc", "-Isrc", "-I.", "-c", name, "-o", built)
        done = run(CHECKOUT / "build-aux/layers", "build", check=False)
        return done.returncode, (done.stdout + done.stderr).splitlines()

    return check


def test_a_clean_tree_passes(layers):
    assert layers(CLEAN) == (0, [])


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(layers, fault):
    file, added, report = FAULTS[fault]
    assert layers(CLEAN | {file: CLEAN[file] + added}) == (1, report)
