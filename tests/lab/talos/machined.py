"""The stand-in for Talos on one host: its stage, its services, and the sequences that end a boot."""

import functools
import signal
import threading
import time
from pathlib import Path

import yaml
from labkit import LabError, await_none, lab_path, run, write
from rke2 import agent
from rke2.process import background, fault, log, retry

from . import CONFIG, IDENTITY, SCHEMATIC, STATE, VERSION, apid, certificates, named
from .config import Config
from .etcd import Member
from .kubernetes import Kubernetes

HOME = Path("/run/lab/machine")
MEMBER_ID_S = 3  # Talos waits three minutes


class Service:
    def __init__(self, state="Waiting", message="Waiting for its dependencies", healthy=None):
        self.events, self.health, self.changed = [], (healthy, ""), time.time()
        self.enter(state, message)

    @property
    def state(self):
        return self.events[-1][1]

    @property
    def healthy(self):
        return self.state == "Running" and self.health[0]

    def enter(self, state, message):
        self.events.append((message, state, time.time()))

    def check(self, probe):
        if self.state != "Running":
            return
        try:
            probe()
            health = True, ""
        except LabError as error:
            health = False, str(error)
        if health[0] != self.health[0]:
            self.enter(self.state, "Health check " + ("successful" if health[0] else f"failed: {health[1]}"))
            self.changed = time.time()
        self.health = health


class Node:
    def __init__(self):
        self.machine = named(agent.machine_setting("name"))
        self.hostname, self.address = Path("/run/lab/guest").read_text().split()
        self.config = Config(CONFIG.read_text()) if CONFIG.exists() else None
        self.maintenance = not self.config
        self.stage = "maintenance" if self.maintenance else "booting"
        self.services, self.processes, self.etcd, self.kubernetes = {}, {}, None, None
        self.node_health = Service("Running")
        self.sequence = threading.Lock()

    @property
    def version(self):
        return "v1.11.5" if fault("older-talos") else VERSION

    @property
    def extensions(self):
        if fault("other-schematic"):
            return {"schematic": "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"}
        return {"iscsi-tools": "v0.2.0", "schematic": SCHEMATIC}

    def unmet_conditions(self):
        if fault("clock-unsynced"):
            yield "time", "time is not synced"
        if self.maintenance:
            return
        if ill := [name for name in ("etcd", "kubelet") if name in self.services and not self.up(name)]:
            yield "services", f"service(s) {', '.join(ill)} not healthy"
        if not self.node_health.healthy:
            yield "nodeReady", self.node_health.health[1] or "node not ready"

    def up(self, name):
        return self.services[name].healthy

    @functools.cached_property
    def secrets(self):
        """Stands for what trustd and the cluster's bootstrap token give a member."""
        return yaml.safe_load(lab_path("talos/talsecret.yaml").read_text())["certs"]

    def await_trust(self, path, authority):
        """With another cluster's secrets, that is for ever."""
        if self.config.get(path) != self.secrets[authority]["crt"]:
            log("warning", f"x509: certificate signed by unknown authority: {path} is another cluster's")
            signal.pause()

    def credentials(self):
        ca = self.config.get("machine.ca")
        if not self.config.control_plane:
            self.await_trust("machine.ca.crt", "os")
            ca = self.secrets["os"]
        names = dict.fromkeys([self.hostname, self.address, *self.config.get("machine.certSANs", [])])
        pair = certificates.issue(f"/O=os:impersonator/CN={self.hostname}", ca, names)
        return [certificates.unpack(each).encode() for each in (ca["crt"], pair["key"], pair["crt"])]

    def start_control_plane(self):
        self.etcd = Member(self.hostname, self.address, self.services["etcd"])
        background(self.etcd.run)
        retry("Waiting for etcd", self.etcd.local.prove_quorum)
        self.kubernetes.start_api_server(self.config)

    def boot(self):
        control_plane = self.config.control_plane
        for name in ["apid", "containerd", "machined", "udevd", *["trustd"] * control_plane]:
            self.services[name] = Service("Running", "Health check successful", True)
        self.services |= {name: Service() for name in ["cri", "kubelet", *["etcd"] * control_plane]}
        self.server = apid.serve(self, *self.credentials())
        self.await_trust("cluster.ca.crt", "k8s")
        self.kubernetes = Kubernetes(self.hostname, self.address)
        if control_plane:
            background(self.start_control_plane)
        self.processes = {"cri": agent.start_containerd(), "kubelet": self.kubernetes.start_kubelet()}
        for name in self.processes:
            self.services[name].enter("Running", f"Started task {name}")
        while True:
            self.check()
            time.sleep(1 if self.stage == "running" else 0.3)

    def restart_kubelet(self):
        self.services["kubelet"].enter("Stopping", "Sending SIGTERM to task kubelet")
        self.processes["kubelet"].terminate()
        self.processes["kubelet"].wait()
        self.processes["kubelet"] = self.kubernetes.start_kubelet()
        self.services["kubelet"].enter("Running", "Started task kubelet")

    def check(self):
        for name, process in self.processes.items():
            if process.poll() is not None and self.services[name].state == "Running":
                self.services[name].enter("Failed", f"Exited with status {process.returncode}")
            self.services[name].check(lambda: None)
        if self.etcd:
            self.services["etcd"].check(self.etcd.local.prove_quorum)
        if self.stage == "booting" and all(each.healthy for each in self.services.values()):
            self.stage = "running"
        annotations = {f"extensions.talos.dev/{name}": it for name, it in self.extensions.items()}
        uncordon = not self.sequence.locked()
        self.node_health.check(lambda: self.kubernetes.tend_node(self.config, annotations, uncordon))

    def store(self, config):
        """For the next boot."""
        write(CONFIG, config.text, 0o600)
        write(IDENTITY, "hostname={} address={}\n".format(*config.identity(self.machine)))

    def adopt(self, config):
        self.store(config)
        self.config = config
        run("/run/lab/code/labkit/settle")
        self.hostname, self.address = config.identity(self.machine)

    def begin(self, stage, sequence, *arguments):
        """The caller's reply leaves before anything has happened. Its result is a request to the chassis."""

        def conduct():
            time.sleep(0.3)
            write(HOME / "request.new", sequence(*arguments))
            (HOME / "request.new").rename(HOME / "request")

        if not self.sequence.acquire(blocking=False):
            raise LabError("failed to acquire lock: locked")
        self.stage = stage
        background(conduct)

    def install(self, config):
        write(STATE / "disk", config.install_disk(self.machine))
        self.store(config)
        return "reboot"

    def shut_down(self, force):
        if self.kubernetes and not force:
            self.kubernetes.drain()
        return "off"

    def reset(self, graceful, partitions, reboot):
        if graceful and self.kubernetes:
            self.kubernetes.drain()
        if graceful and self.etcd and self.services["etcd"].state == "Running":
            try:
                await_none(self.etcd.leave, MEMBER_ID_S if not self.up("etcd") else 20)
            except LabError as error:
                log("error", f"reset failed, rebooting: failed to leave etcd: {error}")
                return "reboot"
        return " ".join([*partitions, "reboot" if reboot else "off"])


def main():
    node = Node()
    if not node.maintenance:
        node.boot()
    node.server = apid.serve(
        node, None, *((HOME / f"maintenance.{it}").read_bytes() for it in ("key", "crt"))
    )
    log("info", f"entering maintenance service; fingerprint {(HOME / 'fingerprint').read_text().strip()}")
    node.server.wait_for_termination()


if __name__ == "__main__":
    main()
