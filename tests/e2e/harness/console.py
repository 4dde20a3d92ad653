"""A full-screen program in a tmux server of its own."""

import contextlib
import os
import re
import select
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from .process import run
from .waiting import wait_until

SETTINGS = """set -g status off
set -g escape-time 0
set -g default-terminal tmux-256color
set -g remain-on-exit on
set -g remain-on-exit-format ''
"""


class Console:
    def __init__(self, *argv, size=(80, 24), env=None):
        # A socket's path is limited to about 100 bytes, which pytest's directories can exceed.
        self.directory = Path(tempfile.mkdtemp(prefix="pitwall-tmux."))
        (self.directory / "conf").write_text(SETTINGS)
        changes = {"LANG": "C.UTF-8", "LC_ALL": None, "LC_CTYPE": None, "NO_COLOR": None} | (env or {})
        unset = [f"--unset={name}" for name, value in changes.items() if value is None]
        values = [f"{name}={value}" for name, value in changes.items() if value is not None]
        session = ["new-session", "-d", "-P", "-F", "#{pane_pid}", "-x", size[0], "-y", size[1]]
        self.pid = int(self.tmux("-f", self.directory / "conf", *session, "env", *unset, *values, *argv))

    def tmux(self, *arguments, stdin=""):
        return run(
            "tmux", "-u", "-S", self.directory / "socket", *arguments, stdin=stdin, env={"TMUX": None}
        ).stdout

    def press(self, *keys):
        """Keys by tmux's names: "s", "B", "Enter", "Escape", "Tab", "Down", "C-c"."""
        self.tmux("send-keys", "--", *(r"\;" if key == ";" else key for key in keys))

    def type(self, text):
        self.tmux("send-keys", "-H", *(f"{byte:02x}" for byte in text.encode()))

    def paste(self, text):
        """As a terminal pastes: in brackets, if the program has asked for them."""
        self.tmux("load-buffer", "-", ";", "paste-buffer", "-d", "-p", stdin=text)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def screen(self, styled=False):
        """The text on the screen; styled, with the escape sequences of its colours."""
        return self.tmux("capture-pane", "-p", *["-e"] * styled)

    def ask(self, variable):
        """One of tmux's variables for the pane: "pane_title", "window_bell_flag", "alternate_on"."""
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def watch(self, test, timeout, what):
        """Returns the first true result of test on the screen. Fails at once if the program has ended."""
        __tracebackhide__ = True

        def look():
            dead, screen = self.tmux(
                "display-message", "-p", "#{pane_dead}", ";", "capture-pane", "-p"
            ).split("\n", 1)
            if result := test(screen):
                return result
            if dead == "1":
                pytest.fail(f"the program ended before {what} came\n{self}")
            raise AssertionError(f"the screen\n{screen}")

        return wait_until(look, timeout, what, longest_pause=0.1)

    def wait_for(self, pattern, timeout=60):
        """Returns the match, once the screen has one. ^ and $ match at each line."""
        __tracebackhide__ = True
        return self.watch(lambda screen: re.search(pattern, screen, re.MULTILINE), timeout, f"/{pattern}/")

    def wait_for_no(self, pattern, timeout=60):
        __tracebackhide__ = True
        self.watch(
            lambda screen: not re.search(pattern, screen, re.MULTILINE), timeout, f"the end of /{pattern}/"
        )

    def wait_exit(self, timeout=30):
        """Returns the exit status, or the negated number of the signal that ended it."""
        __tracebackhide__ = True
        return int(wait_until(self.ending, timeout, "the program to end"))

    def ending(self):
        # tmux 3.3 can miss a child's end while it updates utmp.
        os.kill(int(self.ask("pid")), signal.SIGCHLD)
        return self.tmux(
            "display-message", "-p", "#{?pane_dead_signal,-#{pane_dead_signal},#{pane_dead_status}}"
        ).strip()

    def signal(self, number):
        os.kill(self.pid, number)

    @contextlib.contextmanager
    def frozen(self):
        """As behind a dead connection: nothing reads the terminal, and it is full."""
        server = int(self.ask("pid"))
        terminal = os.open(self.ask("pane_tty"), os.O_WRONLY | os.O_NOCTTY)

        def full():
            self.signal(signal.SIGWINCH)  # for a whole frame
            return not select.select([], [terminal], [], 0.2)[1]

        os.kill(server, signal.SIGSTOP)
        try:
            wait_until(full, what="the terminal to fill", longest_pause=0.1)
            yield
        finally:
            os.kill(server, signal.SIGCONT)
            os.close(terminal)

    def close(self):
        with contextlib.suppress(AssertionError, ProcessLookupError):
            if not self.ending():
                handle = os.pidfd_open(self.pid)
                signal.pidfd_send_signal(handle, signal.SIGKILL)
                select.select([handle], [], [], 10)
                os.close(handle)
        with contextlib.suppress(AssertionError):
            self.tmux("kill-server")
        shutil.rmtree(self.directory)

    def __str__(self):
        with contextlib.suppress(AssertionError):
            ending = self.ending()
            return self.screen() + (f"[exit status {ending}]" if ending else "[running]")
        return "[tmux has ended]"
