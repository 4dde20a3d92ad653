"""A full-screen program on a pseudo-terminal, and what it costs."""

import os
import pty
import select
import signal
import subprocess
import termios
import time
from pathlib import Path

from labkit import LabError

SIZE = (40, 160)


def timed(*argv):
    """Seconds until a command ends, which it must do well."""
    began = time.monotonic()
    done = subprocess.run(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise LabError(f"{' '.join(map(str, argv))}: exit status {done.returncode}: {done.stderr}")
    return time.monotonic() - began


class Terminal:
    def __init__(self, *argv):
        self.name = Path(argv[0]).name
        self.master, slave = pty.openpty()
        termios.tcsetwinsize(slave, SIZE)
        settings = os.environ | {"TERM": "screen-256color", "LANG": "C.UTF-8"}
        self.began = time.monotonic()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *argv], stdin=slave, stdout=slave, stderr=slave, env=settings
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        os.close(self.master)

    def read(self, timeout):
        ready = select.select([self.master], [], [], max(timeout, 0))[0]
        return os.read(self.master, 1 << 16) if ready else b""

    def shown(self, text, timeout=120):
        """When the text was next written. Only changed cells are, so it must differ from what it covers."""
        output, deadline = b"", time.monotonic() + timeout
        while text.encode() not in output:
            if time.monotonic() > deadline:
                raise LabError(f"{self.name} did not show {text!r}; it last wrote {output[-2000:]!r}")
            output += self.read(1)
        return time.monotonic()

    def listen(self, seconds):
        """The number of bytes written in that time."""
        count, deadline = 0, time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            count += len(self.read(left))
        return count

    def press(self, key, answer):
        """Seconds from a key until its answer."""
        began = time.monotonic()
        os.write(self.master, key.encode())
        return self.shown(answer) - began

    def cpu_seconds(self):
        return time.clock_gettime(~self.process.pid << 3 | 2)  # as clock_getcpuclockid gives it

    def watch(self, seconds):
        """Per cent of a core, and bytes written a second."""
        before = self.cpu_seconds()
        written = self.listen(seconds)
        return 100 * (self.cpu_seconds() - before) / seconds, written / seconds

    def megabytes(self, field="VmHWM"):
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6
