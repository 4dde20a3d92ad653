"""Machine configurations of a site that has no talhelper. The site's `machine-config` runs this module."""

import argparse
import os
import sys
from pathlib import Path

import yaml
from labkit import BALANCER, GATEWAY

from . import SCHEMATIC, generate, release

STYLES = ("v1alpha1", "1.12", "1.14")
NATIVE_VERSION = "v1.14.0"
VARIABLES = ("PITWALL_NEW", "PITWALL_IP", "PITWALL_MAC", "PITWALL_DISK_SERIAL")
CLUSTER = {
    "clusterName": "lab",
    "endpoint": f"https://{BALANCER}:6443",
    "additionalMachineCertSans": ["127.0.0.1", BALANCER],
    "clusterPodNets": ["10.42.0.0/16"],
    "clusterSvcNets": ["10.43.0.0/16"],
    "cniConfig": {"name": "none"},
    "allowSchedulingOnControlPlanes": True,
}


def patched(documents, *patches):
    """A patch is YAML text, a document, or a list of documents. The result is not validated."""
    for patch in filter(None, patches):
        found = yaml.safe_load_all(patch) if isinstance(patch, str) else patch
        for each in filter(None, [found] if isinstance(found, dict) else found):
            generate.apply_patch(documents, each)
    return generate.dump(*documents)


def render(site, hostname, ip, mac, serial, style="1.12", patches=(), image=None, interfaces=None):
    """A machine is a worker if its name says so. `interfaces` are as in machine.network of v1alpha1."""
    if style not in STYLES:
        raise ValueError(f"no style {style!r}: there are {', '.join(STYLES)}")
    variables, secrets = (yaml.safe_load((site / f"{it}.yaml").read_text()) for it in ("talenv", "talsecret"))
    version, control_plane = variables["talosVersion"], not hostname.startswith("worker")
    if style == "1.14" and release(version) < (1, 14):
        version = NATIVE_VERSION
    link = {
        "deviceSelector": {"hardwareAddr": mac},
        "addresses": [f"{ip}/24"],
        "routes": [{"network": "0.0.0.0/0", "gateway": GATEWAY}],
    } | generate.present(vip=control_plane and {"ip": BALANCER})
    node = {
        "hostname": hostname,
        "controlPlane": control_plane,
        "installDiskSelector": {"serial": serial},
        "networkInterfaces": [link] if interfaces is None else interfaces,
    }
    image = image or f"factory.talos.dev/metal-installer/{SCHEMATIC}:{version}"
    main = generate.main_document(CLUSTER | variables, node, secrets, image)
    if style == "v1alpha1":
        return patched([generate.single_document(main, node)], *patches)
    first = generate.native_documents(main, f'disk.serial == "{serial}"') if style == "1.14" else [main]
    return patched([*first, *generate.network_documents(node)], *patches)


def main():
    parser = argparse.ArgumentParser(prog="machine-config")
    parser.add_argument("site", type=Path)
    parser.add_argument("--style", choices=STYLES, default="1.12")
    parser.add_argument("--patch", type=Path, action="append", default=[])
    parser.add_argument("--domain")
    options = parser.parse_args()
    if missing := [name for name in VARIABLES if not os.environ.get(name)]:
        sys.exit(f"machine-config: not set: {', '.join(missing)}")
    name, *hardware = (os.environ[each] for each in VARIABLES)
    hostname = f"{name}.{options.domain}" if options.domain else name
    print(
        render(options.site, hostname, *hardware, options.style, map(Path.read_text, options.patch)), end=""
    )


if __name__ == "__main__":
    main()
