"""The stand-in's command line: agent, server and etcd-snapshot save."""

import argparse
import os
import select
import signal
import sys
import time
from pathlib import Path

from labkit import LabError, write
from labkit.clients import Client, tls_context

from . import DATA, TLS, agent, checks
from .config import Config, Token
from .process import Fatal, child, log


def start_agent(config):
    containerd = agent.start_containerd()
    return containerd, agent.start_kubelet(config, "agent", agent.register(config))


def first_to_end(*processes):
    handles = {os.pidfd_open(process.pid): process for process in processes}
    ended = handles[select.select(handles, [], [])[0][0]]
    for handle in handles:
        os.close(handle)
    return ended


def supervise(server, containerd, kubelet):
    """A kubelet that exits is started again without end, and the unit shows no failure."""
    while first_to_end(containerd, kubelet) is kubelet:
        log("error", f"Kubelet exited: exit status {kubelet.wait()}")
        time.sleep(2)
        if server and server.retired:
            signal.pause()
        kubelet = child(*kubelet.args[2:])
        if server:
            server.kubelet = kubelet
    raise Fatal(f"containerd exited with status {containerd.wait()}: see /var/log/containerd.log")


def read_flags(words):
    """Pairs from `--key value`, `--key=value` and `--key`."""
    flags = []
    for word in words:
        if word.startswith("--"):
            key, equals, value = word[2:].partition("=")
            flags.append((key, value if equals else "true"))
        elif flags:
            flags[-1] = flags[-1][0], word
    return flags


def run_unit(role, flags):
    other = "agent" if role == "server" else "server"
    if Path(f"/run/units/rke2-{other}.pid").exists():
        raise Fatal(f"rke2-{other}.service is active: only one of the two may run")
    config, server = Config(flags), None
    checks.check_profile(config, role)
    log("info", f"Starting rke2 {role}")
    if role == "server":
        from .server import Server  # an agent starts sooner without it

        server = Server(config)
    children = server.start() if server else start_agent(config)
    log("info", f"rke2 {role} is up and running")
    if notify := os.environ.get("NOTIFY_FILE"):
        write(f"{notify}.ready", "active running\n")
        os.replace(f"{notify}.ready", notify)
    supervise(server, *children)


def save_snapshot(name):
    try:
        headers = Token((DATA / "server/token").read_text()).header("server") | {"rke2-Snapshot-Name": name}
    except OSError as error:
        raise Fatal(error) from error
    supervisor = Client("127.0.0.1", 9345, tls_context(TLS / "server-ca"), 60)
    log("info", f"Snapshot {supervisor.request('POST', '/db/snapshot', None, headers)} saved.")


def main():
    parser = argparse.ArgumentParser(prog="rke2")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("agent")
    commands.add_parser("server")
    snapshot = commands.add_parser("etcd-snapshot")
    snapshot.add_argument("verb", choices=["save"])
    snapshot.add_argument("--name", default="on-demand")
    arguments, rest = parser.parse_known_args()
    try:
        if arguments.command == "etcd-snapshot":
            save_snapshot(arguments.name)
        else:
            run_unit(arguments.command, read_flags(rest))
    except (Fatal, LabError) as error:
        log("fatal", error)
        sys.exit(1)


main()
