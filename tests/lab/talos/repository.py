"""The site's repository: talconfig.yaml, its patches and secrets, and what they render to."""

import base64
import os
import shutil

from labkit import SOURCE, lab_path, write

from . import certificates, named, serial, talhelper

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
    write(lab_path("talos/talsecret.yaml"), talhelper.dump(secrets), 0o600)
    return ca


def render(site):
    files = ("talconfig.yaml", "talsecret.yaml", "talenv.yaml", "clusterconfig")
    return list(talhelper.generate(*(site / name for name in files)))


def check_out():
    """Forgets every change."""
    shutil.rmtree(site := lab_path("site"), ignore_errors=True)
    shutil.copytree(SOURCE / "talos/site", site)
    shutil.copy(lab_path("talos/talsecret.yaml"), site)
    render(site)


def declare(site, machine):
    """Adds a machine's block, or gives a twin's block its hardware. Returns its rendered configuration."""
    text = (site / "talconfig.yaml").read_text()
    if machine.twin:
        old = named(machine.replaces)
        text = text.replace(f'"{serial(old)}"', f'"{serial(machine)}"').replace(old.mac, machine.mac)
    else:
        control_plane = str(machine.role == "server").lower()
        block = BLOCK.format(machine=machine, serial=serial(machine), control_plane=control_plane)
        text = text.replace(AFTER_NODES, block + AFTER_NODES)
    (site / "talconfig.yaml").write_text(text)
    render(site)
    return site / f"clusterconfig/lab-{machine.hostname}.yaml"
