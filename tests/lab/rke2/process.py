"""The stand-in's log, its retries and the programs that it keeps running."""

import contextlib
import json
import os
import select
import signal
import sys
import threading
import time
from pathlib import Path

from labkit import IMAGE, LabError, spawn, write

from . import MANIFESTS


class Fatal(Exception):
    """Ends the process; the unit's manager starts it again."""


def log(level, message):
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    print(f'time="{now}" level={level} msg={json.dumps(str(message))}', file=sys.stderr, flush=True)


def fault(name):
    return Path("/run/lab/machine/faults", name).exists()


def retry(what, function):
    """Returns function's result once it stops failing. Each new cause is logged once."""
    said, pause = None, 0.1
    while True:
        try:
            return function()
        except LabError as error:
            if str(error) != said:
                log("info", f"{what}: {(said := str(error))}")
        time.sleep(pause := min(pause * 1.2, 0.5))


def background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def child(*argv):
    """Starts a program that ends with the unit, and with this process."""
    log_file = f"/var/log/{argv[0]}.log"
    return spawn(log_file, "setpriv", "--pdeathsig=KILL", *argv, start_new_session=False)


class StaticPod:
    """A program that outlives the unit, as a static pod does.

    It runs as a plain process, which starts far sooner. An idle pod under its name gives the API the
    mirror pod that RKE2 would show.
    """

    def __init__(self, name, *argv):
        self.name, self.argv = name, argv
        self.pid_file = Path(f"/run/rke2/{name}.pid")
        self.manifest = MANIFESTS / f"{name}.yaml"
        self.wanted = True
        self.lock = threading.Lock()
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {
                "name": name,
                "namespace": "kube-system",
                "labels": {"component": name, "tier": "control-plane"},
            },
            "spec": {
                "hostNetwork": True,
                "priorityClassName": "system-cluster-critical",
                "containers": [{"name": name, "image": IMAGE}],
            },
        }
        write(self.manifest, json.dumps(pod))
        background(self.keep_running)

    def adopt_or_start(self):
        with contextlib.suppress(OSError, ValueError):
            return os.pidfd_open(int(self.pid_file.read_text())), None
        process = spawn(f"/var/log/{self.name}.log", *self.argv)
        write(self.pid_file, f"{process.pid}\n")
        return os.pidfd_open(process.pid), process

    def keep_running(self):
        while True:
            with self.lock:
                if not self.wanted:
                    return
                handle, process = self.adopt_or_start()
            select.select([handle], [], [])
            os.close(handle)
            self.pid_file.unlink(missing_ok=True)
            log("warning", f"{self.name} has exited" + (f" with status {process.wait()}" if process else ""))
            time.sleep(2)

    def remove(self):
        with self.lock, contextlib.suppress(OSError):
            self.wanted = False
            self.manifest.unlink(missing_ok=True)
            os.kill(int(self.pid_file.read_text()), signal.SIGKILL)
