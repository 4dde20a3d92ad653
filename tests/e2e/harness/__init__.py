"""What the end-to-end tests import. The fixtures are in conftest.py; doc/dev/lab.md describes both."""

from .bare import BareLab
from .console import Console
from .lab import TOOLS, DualStackLab, Lab
from .process import Background, pitwall_program, run
from .talos import TalosLab
from .waiting import wait_until

__all__ = [
    "TOOLS",
    "Background",
    "BareLab",
    "Console",
    "DualStackLab",
    "Lab",
    "TalosLab",
    "pitwall_program",
    "run",
    "wait_until",
]
