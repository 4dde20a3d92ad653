"""The settings and the hosts with which RKE2 refuses to start."""

import grp
import ipaddress
import pwd
from pathlib import Path

from .process import Fatal

CIS_SYSCTLS = {"vm.overcommit_memory": 1, "vm.panic_on_oom": 0, "kernel.panic": 10, "kernel.panic_on_oops": 1}


def check_profile(config, role):
    profile = config.get("profile") or ""
    if profile not in ("", "cis", "etcd"):
        raise Fatal("invalid value provided for --profile flag")
    for key, wanted in CIS_SYSCTLS.items() if profile == "cis" else ():
        if (found := int(Path("/proc/sys", *key.split(".")).read_text())) != wanted:
            raise Fatal(f"invalid kernel parameter value {key}={found} - expected {wanted}")
    for kind, find in (
        (("user", pwd.getpwnam), ("group", grp.getgrnam)) if profile and role == "server" else ()
    ):
        try:
            find("etcd")
        except KeyError as error:
            raise Fatal(f"missing required: {kind}: unknown {kind} etcd") from error


def check_families(config, settings):
    """A node needs an address of each family that the cluster has. It may have more."""

    def families(items):
        return {ipaddress.ip_network(item).version for item in items}

    ranges = settings["cluster-cidr"].split(",")
    if not families(ranges) <= families(config.ips):
        raise Fatal(
            f"cluster-cidr: [{' '.join(ranges)}] and node-ip: [{' '.join(config.ips)}], "
            "must share the same IP version (IPv4, IPv6 or dual-stack)"
        )
