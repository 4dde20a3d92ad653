"""What a machine can boot: its ISO, or what an installer image has put on its disk."""

import hashlib
import os
import re

import yaml
from labkit import LabError, lab_path, write

from . import SCHEMATIC, VERSION, recall

STOCK = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"
FACTORY = re.compile(r"[^/]+/(?:\w+-)?installer(-secureboot)?/([0-9a-f]{64})")
# Image Factory hashes a schematic with its keys in this order.
KEYS = """owner overlay image name options customization extraKernelArgs meta key value systemExtensions
officialExtensions bootloader secureboot includeWellKnownCertificates""".split()


def image(version=VERSION, schematic=SCHEMATIC, signed=True):
    """An image without a schematic is not Image Factory's. Secure boot accepts only a signed one."""
    return {"version": version, "schematic": schematic, "signed": signed}


def iso(machine):
    return recall(machine, "iso", image())


def of_installer(reference):
    name, _, tag = reference.partition("@")[0].rpartition(":")
    if not re.fullmatch(r"v\d+\.\d+\.\d+\S*", tag):
        raise LabError(f'failed to pull image "{reference}": not found')
    built = FACTORY.fullmatch(name)
    return image(tag, built and built[2], bool(built and built[1]))


def canonical(value, depth=0):
    """YAML as Go writes it: four spaces deep, and without empty fields."""
    margin = "    " * depth
    if isinstance(value, list):
        items = [canonical(it, depth).strip().replace("\n", "\n  ") for it in value]
        return "".join(f"\n{margin}- {item}" for item in items)
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: (KEYS.index(key) if key in KEYS else len(KEYS), key))
        fields = {key: canonical(value[key], depth + 1) for key in keys if value[key]}
        return "".join(f"\n{margin}{key}:{text}" for key, text in fields.items() if text)
    return " " + yaml.safe_dump(value, width=1 << 20).partition("\n")[0]


def register(schematic):
    """Returns the schematic's ID, and tells the lab's stand-in for Image Factory what it holds."""
    text = canonical(schematic).lstrip()
    if not re.search("(?m)^customization:", text):
        text = f"{text}\ncustomization: {{}}".lstrip()
    digest = hashlib.sha256(f"{text}\n".encode()).hexdigest()
    if "LAB_DIR" in os.environ:
        write(lab_path("talos/schematics", digest), text)
    return digest


def extensions(schematic):
    """By name, their versions."""
    if not schematic:
        return {}
    names = ["iscsi-tools"] * (schematic == SCHEMATIC)
    if (known := lab_path("talos/schematics", schematic)).exists():
        names = re.findall(r"- siderolabs/(\S+)", known.read_text())
    return dict.fromkeys(names, "v0.2.0") | {"schematic": schematic}
