"""A control plane's etcd member, which joins as a learner and promotes itself."""

import contextlib
import os
import shutil
import threading
import time

from labkit import LabError, lab_path, pki
from labkit.clients import Etcd, tls_context
from rke2.process import background, child, fault, log, retry

from . import ETCD, MACHINES, STATE

PAIR = STATE / "secrets/etcd"
FOUNDERS = STATE / "founders"


def peer_url(address):
    return f"https://{address}:2380"


class Member:
    def __init__(self, hostname, address, service):
        self.hostname, self.address, self.service = hostname, address, service
        self.ca = lab_path("pki/etcd/server-ca")
        pki.issue(self.ca, PAIR, f"/CN={hostname}", ["localhost", "127.0.0.1", address])
        self.local = self.client("127.0.0.1")
        self.process = None
        self.left = threading.Event()

    def client(self, address):
        return Etcd(address, 2379, tls_context(self.ca, PAIR), timeout=4)

    def voter(self):
        """A client of another member that has a quorum."""
        for address in sorted({each.ip for each in MACHINES if each.role == "server"} - {self.address}):
            with contextlib.suppress(LabError):
                (client := self.client(address)).prove_quorum()
                return client
        raise LabError("no other member has a quorum")

    def add(self):
        """Returns the initial cluster. A member of the same name is thrown out, however healthy."""
        voter, own = self.voter(), [peer_url(self.address)]
        for member in voter.members():
            if member.get("name") == self.hostname:
                voter.post("cluster/member/remove", ID=member["ID"])
        members = voter.members()
        if not any(member["peerURLs"] == own and not member.get("name") for member in members):
            members = voter.post("cluster/member/add", peerURLs=own, isLearner=True)["members"]
        names = {each["peerURLs"][0]: each.get("name", "") for each in members} | {own[0]: self.hostname}
        return ",".join(f"{name}={url}" for url, name in names.items())

    def promote(self):
        if (status := self.status()).get("isLearner"):
            self.voter().post("cluster/member/promote", ID=status["header"]["member_id"])

    def options(self):
        options = {
            "name": self.hostname,
            "data-dir": ETCD,
            "advertise-client-urls": f"https://{self.address}:2379",
            "initial-advertise-peer-urls": peer_url(self.address),
            "listen-client-urls": f"https://127.0.0.1:2379,https://{self.address}:2379",
            "listen-peer-urls": peer_url(self.address),
            "heartbeat-interval": 200,
            "election-timeout": 2000,
            "pre-vote": "true",
            "logger": "zap",
        }
        for side in ("", "peer-"):
            options |= {f"{side}cert-file": f"{PAIR}.crt", f"{side}key-file": f"{PAIR}.key"}
            options |= {f"{side}trusted-ca-file": f"{self.ca}.crt", f"{side}client-cert-auth": "true"}
        if FOUNDERS.exists():  # the lab's first control planes start together
            options["initial-cluster"] = FOUNDERS.read_text()
            FOUNDERS.unlink()
        elif not (ETCD / "member").exists():
            options["initial-cluster"] = retry("etcd is waiting to join the cluster", self.add)
            options["initial-cluster-state"] = "existing"
        return [f"--{key}={value}" for key, value in options.items()]

    def run(self):
        """A member that was removed from outside is started again and again, in vain."""
        self.service.enter("Preparing", "Running pre state")
        options = self.options()
        self.service.enter("Running", "Started task etcd")
        background(retry, "etcd is waiting to be promoted", self.promote)
        while not self.left.is_set():
            if fault("etcd-unhealthy") or (fault("stuck-learner") and not (ETCD / "member").exists()):
                time.sleep(0.2)
                continue
            self.process = child("etcd", *options)
            log("warning", f"etcd has exited with status {self.process.wait()}")
            self.left.wait(1)

    def status(self):
        return self.local.post("maintenance/status")

    def forfeit(self):
        """Returns the new leader's name, or nothing if this member did not lead."""
        status, members = self.status(), self.local.members()
        if len(members) == 1:
            raise LabError("cannot forfeit leadership, only one member")
        if status.get("leader") != status["header"]["member_id"]:
            return ""
        for member in members:
            if member["ID"] != status["leader"] and not member.get("isLearner"):
                with contextlib.suppress(LabError):
                    self.local.post("maintenance/transfer-leadership", targetID=member["ID"])
                    return member["name"]
        raise LabError("no member took the leadership")

    def leave(self):
        self.local.prove_quorum()
        own = self.status()["header"]["member_id"]
        self.forfeit()
        self.voter().post("cluster/member/remove", ID=own)
        self.left.set()
        self.process.kill()
        self.process.wait()
        shutil.rmtree(ETCD)
        self.service.enter("Finished", "Service finished successfully")

    def snapshot_command(self, path):
        credentials = [f"--cacert={self.ca}.crt", f"--cert={PAIR}.crt", f"--key={PAIR}.key"]
        return [
            "etcdctl",
            "--endpoints=https://127.0.0.1:2379",
            *credentials,
            "snapshot",
            "save",
            os.fspath(path),
        ]
