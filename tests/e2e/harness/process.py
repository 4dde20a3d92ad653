"""Running programs, to their end or in the background."""

import os
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

from .waiting import wait_until

CHECKOUT = Path(__file__).resolve().parents[3]


def pitwall_program():
    program = Path(os.environ.get("PITWALL") or CHECKOUT / "build/pitwall").absolute()
    assert program.is_file(), f"no {program}: run ./bootstrap build, or set PITWALL"
    return program


def environment(changes):
    """The test's environment with these changes. None removes a variable."""
    return {name: str(value) for name, value in (os.environ | (changes or {})).items() if value is not None}


def run(*argv, check=True, stdin="", env=None, timeout=120):
    """Returns the CompletedProcess. With check, a failure is an AssertionError that shows its output."""
    __tracebackhide__ = True
    argv = [str(word) for word in argv]
    try:
        done = subprocess.run(
            argv,
            input=stdin,
            env=environment(env),
            timeout=timeout,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except subprocess.TimeoutExpired as late:
        output = ((late.stdout or b"") + (late.stderr or b"")).decode(errors="replace")
        raise AssertionError(f"{shlex.join(argv)} did not end within {timeout} s\n{output}") from None
    if check and done.returncode:
        raise AssertionError(f"{shlex.join(argv)} exited with {done.returncode}\n{done.stdout}{done.stderr}")
    return done


class Background:
    """A program that runs while the test goes on."""

    def __init__(self, *argv, env=None):
        self.argv = [str(word) for word in argv]
        self.files = [tempfile.TemporaryFile("a+b") for _ in ("stdout", "stderr")]
        self.process = subprocess.Popen(
            self.argv,
            stdin=subprocess.DEVNULL,
            stdout=self.files[0],
            stderr=self.files[1],
            env=environment(env),
            start_new_session=True,
        )

    def streams(self):
        return [os.pread(file.fileno(), 1 << 26, 0).decode(errors="replace") for file in self.files]

    def output(self):
        """Standard output so far, then standard error."""
        return "".join(self.streams())

    def running(self):
        return self.process.poll() is None

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self, timeout=180):
        """Returns the CompletedProcess."""
        __tracebackhide__ = True
        wait_until(lambda: not self.running(), timeout, f"{shlex.join(self.argv)} to end")
        return subprocess.CompletedProcess(self.argv, self.process.returncode, *self.streams())

    def close(self):
        if self.running():
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        for file in self.files:
            file.close()

    def __str__(self):
        return f"$ {shlex.join(self.argv)}\n{self.output()}[exit status {self.process.poll()}]"
