"""RKE2's configuration files and tokens."""

import base64
import hashlib
import socket
from pathlib import Path

import yaml
from labkit import GATEWAY, LabError

FILE = Path("/etc/rancher/rke2/config.yaml")
# Settings that must be the same on every server, with their defaults.
CRITICAL = {
    "agent-token": "",
    "cluster-cidr": "10.42.0.0/16",
    "cluster-dns": "10.43.0.10",
    "cluster-domain": "cluster.local",
    "service-cidr": "10.43.0.0/16",
    "disable-cloud-controller": False,
    "disable-kube-proxy": False,
    "egress-selector-mode": "agent",
}


def as_list(value):
    return [] if value is None else value if isinstance(value, list) else [value]


class Config(dict):
    """The files merged: the last value wins, a list is replaced whole, and `key+` appends."""

    def __init__(self):
        for path in filter(Path.exists, [FILE, *sorted(Path(f"{FILE}.d").glob("*.y*ml"))]):
            try:
                settings = dict(yaml.load(path.read_text(), yaml.CSafeLoader) or {})
            except (yaml.YAMLError, TypeError, ValueError) as error:
                raise LabError(f"failed to parse {path}: {' '.join(str(error).split())}") from error
            for key, value in settings.items():
                if key.endswith("+"):
                    key, value = key[:-1], as_list(self.get(key[:-1])) + as_list(value)
                self[key] = value
        self.name = str(self.get("node-name") or socket.gethostname()).lower()
        self.ip = ",".join(self.list("node-ip")).split(",")[0] or default_address()

    def list(self, key):
        return [str(value) for value in as_list(self.get(key))]

    def flag(self, key):
        return str(self.get(key)).lower() == "true"

    def critical(self):
        return {
            key: self.flag(key) if default is False else ",".join(self.list(key)) or default
            for key, default in CRITICAL.items()
        }

    def token(self):
        if self.get("token") or not self.get("token-file"):
            return Token(str(self.get("token") or ""))
        try:
            return Token(Path(self["token-file"]).read_text())
        except OSError as error:
            raise LabError(f"cannot read the token file: {error}") from error


def default_address():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect((GATEWAY, 9))  # chooses a route; sends nothing
        return probe.getsockname()[0]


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
