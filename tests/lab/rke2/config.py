"""RKE2's settings and tokens."""

import base64
import contextlib
import hashlib
import ipaddress
import os
import socket
from pathlib import Path

import yaml
from labkit import GATEWAY, GATEWAY6, LabError

FILE = Path("/etc/rancher/rke2/config.yaml")
# Settings that must be the same on every server, with their defaults.
CRITICAL = {
    "agent-token": "",
    "cluster-cidr": "10.42.0.0/16",
    "cluster-dns": "",
    "cluster-domain": "cluster.local",
    "service-cidr": "10.43.0.0/16",
    "disable-cloud-controller": False,
    "disable-kube-proxy": False,
    "egress-selector-mode": "agent",
    "embedded-registry": False,
    "enable-servicelb": False,
    "supervisor-metrics": False,
}
# The settings that have a variable. Most have none.
VARIABLES = {"server": "RKE2_URL", "profile": "RKE2_CIS_PROFILE", "token": "RKE2_TOKEN"} | {
    key: "RKE2_" + key.upper().replace("-", "_")
    for key in "agent-token cloud-provider-name enable-servicelb etcd-image node-name token-file".split()
}


def as_list(value):
    return [] if value is None else value if isinstance(value, list) else [value]


def text(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


class Config(dict):
    """The files merged: the last value wins, a list is replaced whole, and `key+` appends.

    The files win over the environment, and `flags`, which are pairs, win over the files.
    """

    def __init__(self, flags=()):
        self.flags = flags
        main = Path(os.environ.get("RKE2_CONFIG_FILE") or dict(flags).get("config") or FILE)
        for path in filter(Path.exists, [main, *sorted(Path(f"{main}.d").glob("*.y*ml"))]):
            try:
                settings = dict(yaml.load(path.read_text(), yaml.CSafeLoader) or {})
            except (yaml.YAMLError, TypeError, ValueError) as error:
                raise LabError(f"failed to parse {path}: {' '.join(str(error).split())}") from error
            for key, value in settings.items():
                if key.endswith("+"):
                    key, value = key[:-1], as_list(self.get(key[:-1])) + as_list(value)
                self[key] = value
        self.arguments = [(f"--{key}", value) for key in self for value in self.list(key)]
        for key, value in flags:
            self.arguments.append((f"--{key}", value))
            self[key] = [*self.list(key), value] if key in ("node-label", "node-taint", "tls-san") else value
        for key, variable in VARIABLES.items():
            if variable in os.environ:
                self.setdefault(key, os.environ[variable])
        self.name = str(self.get("node-name") or socket.gethostname()).lower()
        self.ips = list(filter(None, ",".join(self.list("node-ip")).split(","))) or default_addresses()
        self.ip = min(self.ips, key=lambda address: ":" in address)  # the cluster's first family is IPv4

    def list(self, key):
        return [text(value) for value in as_list(self.get(key))]

    def flag(self, key):
        return str(self.get(key)).lower() == "true"

    def critical(self):
        values = {
            key: self.flag(key) if default is False else ",".join(self.list(key)) or default
            for key, default in CRITICAL.items()
        }
        tenth = [str(ipaddress.ip_network(each)[10]) for each in values["service-cidr"].split(",")]
        values["cluster-dns"] = values["cluster-dns"] or ",".join(tenth)
        values["disable-cloud-controller"] |= self.get("cloud-provider-name") in (
            "rancher-vsphere",
            "harvester",
        )
        return values

    def token(self):
        if not self.get("token-file"):
            return Token(str(self.get("token") or ""))
        try:
            return Token(Path(self["token-file"]).read_text())
        except OSError as error:
            raise LabError(f"cannot read the token file: {error}") from error


def default_addresses():
    """The addresses of the default routes."""
    found = []
    for family, gateway in ((socket.AF_INET, GATEWAY), (socket.AF_INET6, GATEWAY6)):
        with contextlib.suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect((gateway, 9))  # chooses a route; sends nothing
            found.append(probe.getsockname()[0])
    return found


class Token:
    """K10<CA hash>::<user>:<password>, or a bare password."""

    def __init__(self, text):
        self.ca_hash, self.password = "", text.strip()
        if self.password.startswith("K10") and "::" in self.password:
            self.ca_hash, credentials = self.password[3:].split("::", 1)
            self.password = credentials.partition(":")[2]

    def header(self, user):
        return {"Authorization": "Basic " + base64.b64encode(f"{user}:{self.password}".encode()).decode()}


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def full_token(ca_pem, password):
    return f"K10{digest(ca_pem)}::server:{password}\n"
