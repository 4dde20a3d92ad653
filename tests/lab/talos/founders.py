"""Changes a running machine into what another install would have left, and so spares a test the wait."""

from labkit import LabError, lab_path, run

from . import CONFIG, images, recall, volumes
from .config import Config
from .network import Network


def differs(machine, text):
    """Whether a machine has anything but that configuration and the lab's usual image."""
    return machine.path(str(CONFIG)).read_text() != text or recall(machine, "installed") != images.image()


def reinstall(machine, text, image):
    """The machine keeps running, so its name and its address must stay. No request is logged."""
    config, log = Config(text), lab_path("talos/requests.jsonl")
    network = Network(machine, config)
    if (network.hostname, network.address) != (machine.hostname, machine.ip):
        raise LabError(f"{machine.name} would become {network.hostname} at {network.address or 'no address'}")
    volumes.lay_out(machine, config, image, volumes.install_disk(machine, config) or "sda")
    logged, target = log.read_text(), ["--endpoints", machine.ip, "--nodes", machine.ip]
    run("talosctl", *target, "apply-config", "--mode=no-reboot", "--file=/dev/stdin", input=text)
    log.write_text(logged)


def stale_node(nodes, versions):
    """Names a Node whose kubelet has yet to report the version that its machine now has."""
    for node in nodes:
        name = node["metadata"]["name"]
        if name in versions and node["status"]["nodeInfo"]["osImage"] != f"Talos ({versions[name]})":
            return f"node {name} does not report Talos {versions[name]}"
    return None
