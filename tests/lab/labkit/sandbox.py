"""The namespaces that hold a lab. Everything in them ends with their process 1."""

import ctypes
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from . import LabError, lab_path, run, write

CLONE_NEWNS, CLONE_NEWUTS, CLONE_NEWIPC = 0x20000, 0x4000000, 0x8000000
CLONE_NEWPID, CLONE_NEWNET = 0x20000000, 0x40000000
PR_SET_PDEATHSIG = 1
SI_KERNEL = 0x80
ENDINGS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
GRACE_S = 5


def libc(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise LabError(f"{name}: {os.strerror(ctypes.get_errno())}")


def fork(function):
    """Runs function in a child, whose exit status is its result."""
    if pid := os.fork():
        return pid
    status = 2
    try:
        status = function() or 0
    except LabError as error:
        print(f"with-lab: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def supervise(child, grace_s):
    """Passes signals to child and reaps orphans until it ends. Returns its status as a shell would."""
    signals = ENDINGS | {signal.SIGCHLD}
    deadline = None
    while True:
        if deadline is None:
            caught = signal.sigwaitinfo(signals)
        else:
            caught = signal.sigtimedwait(signals, max(0, deadline - time.monotonic()))
        if caught is None:
            os.kill(child, signal.SIGKILL)
            deadline = None
        elif caught.si_signo == signal.SIGCHLD:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == child:
                    code = os.waitstatus_to_exitcode(ended[1])
                    return code if code >= 0 else 128 - code
        # A key at the terminal has reached the command already, which may choose to go on.
        elif caught.si_code != SI_KERNEL or caught.si_signo == signal.SIGHUP:
            os.kill(child, caught.si_signo)
            deadline = deadline or time.monotonic() + grace_s


def run_stage(stage):
    def child():
        for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        return stage()

    return supervise(fork(child), GRACE_S)


def init(stages):
    libc("prctl", PR_SET_PDEATHSIG, signal.SIGKILL)
    libc("unshare", CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC)
    write(lab_path("pid"), os.readlink("/proc/self"))
    run("mount", "--make-rprivate", "/")
    run("mount", "-t", "proc", "proc", "/proc")
    run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run")
    run("mount", "--mkdir", "-t", "tmpfs", "-o", "mode=755", "tmpfs", lab_path("disks"))
    write(lab_path("network"), os.readlink("/proc/self/ns/net"))
    for stage in stages:
        if status := run_stage(stage):
            return status
    return 0


def run_stages(prepare):
    """Makes LAB_DIR, then runs each function that prepare() returns in the sandbox, until one fails."""
    signal.pthread_sigmask(signal.SIG_BLOCK, ENDINGS | {signal.SIGCHLD})
    os.environ["LAB_DIR"] = directory = tempfile.mkdtemp(prefix="pitwall-lab.")
    try:
        stages = prepare()
        libc("unshare", CLONE_NEWPID)
        return supervise(fork(lambda: init(stages)), 2 * GRACE_S)
    finally:
        shutil.rmtree(directory)


def holds_lab(pid):
    try:
        return os.readlink(f"/proc/{pid}/ns/net") == lab_path("network").read_text()
    except OSError:
        return False


def enter():
    """Returns inside the lab that LAB_DIR names, starting the program again there if need be.

    Outside, the process IDs, addresses and links that the lab's tools act on would be the real machine's.
    """
    if "LAB_DIR" not in os.environ or not lab_path("pid").exists():
        raise LabError("no lab here: run this under with-lab, or set LAB_DIR to a running lab's")
    if holds_lab(1) and holds_lab("self"):
        os.environ.update(line.split("=", 1) for line in lab_path("env").read_text().splitlines())
        return
    pid = lab_path("pid").read_text()
    if not holds_lab(pid):
        raise LabError(f"the lab in {lab_path()} is not running")
    program = [sys.executable, "-B", *sys.argv]
    os.execvp(
        "nsenter", ["nsenter", "--target", pid, "--net", "--mount", "--pid", f"--wd={Path.cwd()}", *program]
    )
