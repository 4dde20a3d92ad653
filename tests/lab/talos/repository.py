"""The site's repository: talconfig.yaml, its patches and secrets, and what they render to."""

import base64
import os
import re
import shutil
from pathlib import Path

from labkit import SOURCE, lab_path, write

from . import VERSION, certificates, hardware, named, serial, talhelper
from .generate import dump

BLOCK = """\
  - hostname: "{machine.hostname}"
    ipAddress: "{machine.ip}"
    installDiskSelector:
      serial: "{serial}"
    talosImageURL: *image
    controlPlane: {control_plane}
    networkInterfaces:
      - deviceSelector:
          hardwareAddr: "{machine.mac}"
        addresses: ["{machine.ip}/24"]
        routes: *routes
"""
TALCONFIGS = {"flat": "site/talconfig.yaml", "vlan": "talconfig-vlan.yaml"}
AFTER_NODES = "\n# Global patches"


def create_secrets():
    """Returns the Talos API's authority. The others are the lab's."""

    def pair(name, parts=("crt", "key")):
        return {part: certificates.pack(lab_path(f"pki/{name}.{part}").read_text()) for part in parts}

    def token():
        return f"{os.urandom(3).hex()}.{os.urandom(8).hex()}"

    ca = certificates.issue("/O=talos")
    secrets = {
        "cluster": {key: base64.b64encode(os.urandom(32)).decode() for key in ("id", "secret")},
        "secrets": {"bootstraptoken": token()},
        "trustdinfo": {"token": token()},
        "certs": {
            "etcd": pair("etcd/server-ca"),
            "k8s": pair("server-ca"),
            "k8sserviceaccount": pair("service", ["key"]),
            "os": ca,
        },
    }
    write(lab_path("talos/talsecret.yaml"), dump(secrets), 0o600)
    return ca


def render(site):
    """Returns the path of each node's configuration, by its short hostname."""
    files = ("talconfig.yaml", "talsecret.yaml", "talenv.yaml", "clusterconfig")
    written = talhelper.genconfig(*(site / name for name in files))
    return {name.partition(".")[0]: Path(path) for name, path in written if name}


def check_out(talconfig="flat", edit=None, version=VERSION):
    """Forgets every change. `edit` takes the talconfig's text, and returns another."""
    shutil.rmtree(site := lab_path("site"), ignore_errors=True)
    shutil.copytree(SOURCE / "talos/site", site)
    shutil.copy(lab_path("talos/talsecret.yaml"), site)
    text = (SOURCE / "talos" / TALCONFIGS[talconfig]).read_text()
    (site / "talconfig.yaml").write_text(edit(text) if edit else text)
    (site / "talenv.yaml").write_text((site / "talenv.yaml").read_text().replace(VERSION, version))
    return render(site)


def with_hardware(text, old, new):
    swaps = {f'{disk}-{old.name}"': f'{disk}-{new.name}"' for disk in ("SYS", "DATA")}
    swaps |= dict(zip(hardware.macs(old).values(), hardware.macs(new).values(), strict=True))
    return re.sub("|".join(swaps), lambda found: swaps[found[0]], text)


def block(text, machine):
    """In the talconfig with VLANs, a copy of the block of k8s-1."""
    control_plane, model = machine.role == "server", named("k8s-1")
    if not (found := re.search(r'(?s)  - hostname: "k8s-1\.\$.*?\n\n', text)):
        return BLOCK.format(machine=machine, serial=serial(machine), control_plane=str(control_plane).lower())
    copy = with_hardware(found[0][:-1], model, machine).replace(model.hostname, machine.hostname)
    copy = re.sub(rf'\.{model.octet}(?=["/])', f".{machine.octet}", copy)
    return copy if control_plane else re.sub(r" +(controlPlane: true|vip:\n.*)\n", "", copy)


def declare(site, machine):
    """Adds a machine's block, or gives a twin's block its hardware. Returns its rendered configuration."""
    text = (site / "talconfig.yaml").read_text()
    if machine.twin:
        text = with_hardware(text, named(machine.replaces), machine)
    else:
        text = text.replace(AFTER_NODES, block(text, machine) + AFTER_NODES)
    (site / "talconfig.yaml").write_text(text)
    return render(site)[machine.hostname]
