"""CI runs every shipped runbook to its end. conftest.py checks that each marker `finishes` is true."""

import importlib
from pathlib import Path

from harness.process import CHECKOUT


def markers_of_each_test():
    for file in Path(__file__).parent.glob("test_*.py"):
        for name, test in vars(importlib.import_module(file.stem)).items():
            if name.startswith("test_"):
                yield getattr(test, "pytestmark", [])


def test_ci_finishes_every_shipped_runbook():
    covered = {
        marker.args[0]
        for markers in markers_of_each_test()
        if "soak" not in {marker.name for marker in markers}
        for marker in markers
        if marker.name == "finishes"
    }
    shipped = {file.stem for file in (CHECKOUT / "runbooks").glob("*.yaml")}
    assert covered == shipped, "each runbook needs a test with the marker `finishes` and without `soak`"
