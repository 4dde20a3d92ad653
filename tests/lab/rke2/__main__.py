"""The stand-in's command line: agent, server and etcd-snapshot save."""

import argparse
import os
import select
import signal
import sys
from pathlib import Path

from labkit import LabError, write
from labkit.clients import Client, tls_context

from . import DATA, TLS, agent
from .config import Config, Token
from .process import Fatal, log


def start_agent(config):
    containerd = agent.start_containerd()
    return containerd, agent.start_kubelet(config, agent.register(config))


def run_unit(role):
    other = "agent" if role == "server" else "server"
    if Path(f"/run/units/rke2-{other}.pid").exists():
        raise Fatal(f"rke2-{other}.service is active: only one of the two may run")
    config, server = Config(), None
    log("info", f"Starting rke2 {role}")
    if role == "server":
        from .server import Server  # an agent starts sooner without it

        server = Server(config)
    children = server.start() if server else start_agent(config)
    log("info", f"rke2 {role} is up and running")
    if notify := os.environ.get("NOTIFY_FILE"):
        write(f"{notify}.ready", "active running\n")
        os.replace(f"{notify}.ready", notify)
    handles = {os.pidfd_open(process.pid): process for process in children}
    ended = handles[select.select(handles, [], [])[0][0]]
    if server and server.retired:
        signal.pause()
    raise Fatal(f"{ended.args[2]} exited with status {ended.wait()}: see /var/log/{ended.args[2]}.log")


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
    arguments = parser.parse_args()
    try:
        if arguments.command == "etcd-snapshot":
            save_snapshot(arguments.name)
        else:
            run_unit(arguments.command)
    except (Fatal, LabError) as error:
        log("fatal", error)
        sys.exit(1)


main()
