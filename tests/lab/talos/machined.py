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

from . import CONFIG, IDENTITY, apid, certificates, images, named, recall, release, volumes
from .config import Config
from .etcd import Member
from .installer import Installer
from .kubernetes import Kubernetes
from .network import Network

HOME = Path("/run/lab/machine")
MEMBER_ID_S = 3  # Talos waits three minutes
REPLY_S = 0.3
EARLY_SERVICES = ["apid", "auditd", "containerd", "machined", "syslogd", "udevd"]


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
        self.from_disk = bool(volumes.system_disk(self.machine))
        self.iso = images.iso(self.machine)
        self.config = self.persisted = None
        if self.from_disk and CONFIG.exists():
            self.config = self.persisted = Config(CONFIG.read_text())
            self.config.release = self.release  # which has accepted it once, and is not asked again
        self.stage = "booting" if self.config else "maintenance"
        self.services = {name: Service("Running", "Health check successful", True) for name in EARLY_SERVICES}
        self.processes, self.etcd, self.kubernetes, self.server = {}, None, None, None
        self.node_health, self.installer = Service("Running"), Installer(self)
        self.sequence, self.tending = threading.Lock(), threading.Lock()
        self.connect()

    @property
    def maintenance(self):
        return not self.config

    @property
    def hostname(self):
        return self.network.hostname

    @property
    def address(self):
        return self.network.address

    @property
    def node_name(self):
        fully = self.config.get("machine.kubelet.registerWithFQDN")
        return (self.network.fqdn if fully else self.hostname).lower()

    @property
    def image(self):
        """What has been booted. A test may change that under a running machine, to save it an upgrade."""
        return recall(self.machine, "installed") if self.from_disk else self.iso

    @property
    def version(self):
        return "v1.11.5" if self.from_disk and fault("older-talos") else self.image["version"]

    @property
    def release(self):
        return release(self.image["version"])

    @property
    def extensions(self):
        other = self.from_disk and fault("other-schematic")
        return images.extensions(images.STOCK if other else self.image["schematic"])

    @property
    def secure_boot(self):
        return recall(self.machine, "secure-boot", False)

    def unmet_conditions(self):
        """In any other stage Talos checks nothing, and so calls itself ready."""
        if self.stage not in ("booting", "running"):
            return
        if fault("clock-unsynced"):
            yield "time", "time is not synced"
        required = ["kubelet", *["etcd", "trustd"] * self.config.control_plane]
        if ill := [name for name in required if not self.up(name)]:
            yield "services", f"service(s) {', '.join(ill)} not healthy"
        if self.kubernetes and not self.node_health.healthy:
            yield "nodeReady", self.node_health.health[1] or "node not ready"

    def up(self, name):
        return name in self.services and self.services[name].healthy

    @functools.cached_property
    def secrets(self):
        """Stands for what trustd and the cluster's bootstrap token give a member."""
        return yaml.safe_load(lab_path("talos/talsecret.yaml").read_text())["certs"]

    def await_trust(self, certificate, authority):
        """With another cluster's secrets, that is for ever."""
        if certificate != self.secrets[authority]["crt"]:
            log("warning", f"x509: certificate signed by unknown authority: {authority} is another cluster's")
            signal.pause()

    def serve_maintenance(self):
        pair = ((HOME / f"maintenance.{it}").read_bytes() for it in ("key", "crt"))
        self.server = apid.serve(self, None, *pair)
        log("info", f"entering maintenance service; fingerprint {(HOME / 'fingerprint').read_text().strip()}")

    def serve(self):
        ca = self.config.get("machine.ca")
        if not self.config.control_plane:
            self.await_trust(self.config.get("machine.ca.crt"), "os")
            ca = self.secrets["os"]
        names = [self.hostname, self.network.fqdn, self.address, *self.config.get("machine.certSANs", [])]
        pair = certificates.issue(
            f"/O=os:impersonator/CN={self.hostname}", ca, dict.fromkeys(filter(None, names))
        )
        credentials = (certificates.unpack(each).encode() for each in (ca["crt"], pair["key"], pair["crt"]))
        self.server = apid.serve(self, *credentials)

    def start_control_plane(self):
        self.etcd = Member(self.hostname, self.address, self.services["etcd"])
        background(self.etcd.run)
        retry("Waiting for etcd", self.etcd.local.prove_quorum)
        self.kubernetes.start_api_server(self.config)

    def leave_maintenance(self, config, persist):
        """From 1.13 the cluster's certificates serve at once. Before, the install is silent."""
        time.sleep(REPLY_S)
        self.server.stop(1).wait()
        self.stage = "booting"
        self.adopt(config, persist)
        self.sequence.release()
        if not self.from_disk and config.get("machine.install"):
            self.begin("installing", self.installer.sequence)
        if self.from_disk or self.release >= (1, 13):
            background(self.serve)
        if self.from_disk:
            self.boot()
        elif config.unattended:
            if self.installer.unattended():
                self.begin("rebooting", lambda: "reboot")
            else:
                self.boot()

    def install(self, disk, image):
        volumes.install(self.machine, disk, image)
        volumes.provision(self.machine, self.config)
        self.store(self.persisted)

    def boot(self):
        control_plane = self.config.control_plane
        self.installer.phase = "installed"
        volumes.provision(self.machine, self.config)
        while "EPHEMERAL" not in volumes.table(self.machine) or not self.address:
            time.sleep(0.2)
        trustd = {"trustd": Service("Running", "Health check successful", True)} if control_plane else {}
        waiting = {name: Service() for name in ["cri", "kubelet", *["etcd"] * control_plane]}
        self.services = self.services | trustd | waiting
        if not control_plane:
            self.await_trust(self.config.get("machine.ca.crt"), "os")
        self.await_trust(self.config.kubernetes_ca, "k8s")
        self.name_release()
        self.kubernetes = Kubernetes(self.node_name, self.address)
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
        self.tend()

    def name_release(self):
        """The kubelet reports it as the Node's OS image."""
        text = f'NAME="Talos"\nID=talos\nPRETTY_NAME="Talos ({self.version})"\n'
        if (path := Path("/etc/os-release")).read_text() != text:
            write(path.with_suffix(".new"), text)
            path.with_suffix(".new").rename(path)

    def tend(self):
        with self.tending:
            self.name_release()
            annotations = {f"extensions.talos.dev/{name}": it for name, it in self.extensions.items()}
            uncordon = not self.sequence.locked()
            self.node_health.check(lambda: self.kubernetes.tend_node(self.config, annotations, uncordon))

    def connect(self):
        self.network = Network(self.machine, self.config)
        if Path("/run/lab/guest").read_text().split() != f"{self.hostname} {self.address}".split():
            write(IDENTITY, self.network.identity)
            run("/run/lab/code/labkit/settle")

    def store(self, config):
        """For the next boot. Until there is a STATE partition, it is only in memory."""
        self.persisted = config
        if config and "STATE" in volumes.table(self.machine):
            write(CONFIG, config.text, 0o600)

    def adopt(self, config, persist=True):
        self.config = config
        if volumes.system_disk(self.machine):
            volumes.provision(self.machine, config)
        if persist:
            self.store(config)
        self.connect()
        if self.kubernetes:
            self.tend()

    def begin(self, stage, sequence, *arguments, takeover=False):
        """The caller's reply leaves before anything has happened. Its result is a request to the chassis.

        While another sequence runs, this one is dropped, and only the log says so.
        """

        def conduct():
            time.sleep(REPLY_S)
            write(HOME / "request.new", sequence(*arguments))
            (HOME / "request.new").rename(HOME / "request")

        if not self.sequence.acquire(blocking=False) and not takeover:
            log("warning", f"{stage}: sequence not started: locked")
            return
        self.stage = stage
        background(conduct)

    def shut_down(self, force):
        if self.kubernetes and not force:
            self.kubernetes.drain()
        return "off"

    def reset(self, graceful, targets, reboot):
        if graceful and self.kubernetes:
            self.kubernetes.drain()
        if graceful and self.etcd and self.services["etcd"].state == "Running":
            try:
                await_none(self.etcd.leave, MEMBER_ID_S if not self.up("etcd") else 20)
            except LabError as error:
                log("error", f"reset failed, rebooting: failed to leave etcd: {error}")
                return "reboot"
        return " ".join([*targets, "reboot" if reboot else "off"])


def main():
    node = Node()
    if node.secure_boot and not node.image["signed"]:
        log("error", "the firmware refuses the image: secure boot violation")
    elif node.maintenance:
        node.serve_maintenance()
    else:
        background(node.serve)
        node.boot()
    signal.pause()


if __name__ == "__main__":
    main()
