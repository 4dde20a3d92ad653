"""What every profile of the lab shares: the sandbox, machines, vSphere, workloads and faults."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
GATEWAY = "192.0.2.1"
GATEWAY6 = "2001:db8::1"
BALANCER = "192.0.2.10"
IMAGE = "lab.test/busybox:1"
REGISTRY_PORT = 5000
# Routine lines of the logs, and complaints about the cgroups and disks that a lab's host does not own.
CHATTER = re.compile(
    r'^I\d{4} |"level":"info"|^W.* (genericapiserver|logging|probe)\.go|msg="(loading plugin|starting signal)'
    r"|cgroup|filesystem info|rlimit|RuntimeConfig|checkpoint|devmapper|nodePortAddresses|watchlist request"
    r"|rejected connection|mirror pod|Skipping pod sync|from lister"
)


class LabError(Exception):
    """A failure that the user is told about in one message."""


def lab_path(*parts):
    return Path(os.environ["LAB_DIR"], *parts)


def write(path, text, mode=0o644):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def run(*argv, **options):
    """Returns the command's output, or raises LabError with its complaint."""
    argv = [str(word) for word in argv]
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    if done.returncode:
        raise LabError(f"{' '.join(argv)}: {done.stderr.strip() or f'exit status {done.returncode}'}")
    return done.stdout


def spawn(log, *argv, **options):
    """Starts a daemon, out of reach of the terminal's signals."""
    with open(log, "a") as output:
        defaults = {
            "stdin": subprocess.DEVNULL,
            "stdout": output,
            "stderr": output,
            "start_new_session": True,
        }
        return subprocess.Popen([str(word) for word in argv], **defaults | options)


def await_none(obstacle, timeout=120, interval=0.2):
    """Waits until obstacle() neither returns a reason nor fails."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            reason = obstacle()
        except (LabError, OSError) as error:
            reason = str(error) or repr(error)
        if not reason:
            return
        if time.monotonic() > deadline:
            raise LabError(f"gave up after {timeout} s: {reason}")
        time.sleep(interval)


def log_tails(directory, lines=6):
    tails = []
    for log in sorted([*directory.glob("logs/*.log"), *directory.glob("logs/*/*.log")]):
        text = log.read_text(errors="replace").splitlines()
        if tail := [line for line in text if not CHATTER.search(line)][-lines:]:
            tails += [f"==> {log.relative_to(directory)}", *(line[:240] for line in tail)]
    return "\n".join(tails)


def main(function):
    """Runs a command's function on its arguments. A LabError is exit status 2."""
    try:
        sys.exit(function(*sys.argv[1:]))
    except LabError as error:
        print(f"{Path(sys.argv[0]).name}: {error}", file=sys.stderr)
        sys.exit(2)
