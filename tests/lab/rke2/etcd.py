"""A server's etcd member: founding, joining as a learner, promotion of others, and snapshots."""

import json
import os
import time
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from labkit import BALANCER, LabError, pki, run, write
from labkit.clients import Etcd, Etcdctl, tls_context

from . import DATA, ETCD, SNAPSHOTS, TLS
from .process import Fatal, StaticPod, fault, log, retry

CA, CLIENT = TLS / "etcd/server-ca", TLS / "etcd/server-client"
LEARNER_PATIENCE_S = 300


def gateway():
    return Etcd("127.0.0.1", 2382, tls_context(CA, CLIENT))


def remote(address):
    return Etcdctl(address, CA, CLIENT)


def issue_certificates(config):
    pki.issue(CA, CLIENT, "/CN=etcd-server", ["localhost", "127.0.0.1", config.ip, BALANCER])


def member_name(config):
    if not (ETCD / "name").exists():
        write(ETCD / "name", f"{config.name}-{os.urandom(4).hex()}")
    return (ETCD / "name").read_text()


def peer_url(address):
    return f"https://{address}:2380"


def join(config, ask_supervisor):
    """Adds this server as a learner. Returns the initial cluster."""
    name, own = member_name(config), peer_url(config.ip)

    def add():
        members = json.loads(ask_supervisor("/db/info"))["members"]
        for member in members:
            if member.get("name", "").rpartition("-")[0] == config.name and member["name"] != name:
                raise Fatal("duplicate node name found, please use a unique name for this node")
        others = [member for member in members if member["peerURLs"] != [own]]
        if len(others) == len(members):
            voters = [member for member in others if not member.get("isLearner")]
            voter = voters[int(time.time()) % len(voters)]  # any one of them may be dead
            log("info", f"Adding member {name}={own} to etcd cluster")
            remote(urlsplit(voter["peerURLs"][0]).hostname).add_learner(own)
        return ",".join(
            [*(f"{each.get('name', '')}={each['peerURLs'][0]}" for each in others), f"{name}={own}"]
        )

    return retry("Waiting for other members to finish joining etcd cluster", add)


def initial_cluster(config, ask_supervisor):
    if (ETCD / "tombstone").exists():
        ETCD.rename(ETCD.with_name(f"etcd-backup-{int(time.time())}"))
    if (ETCD / "member/wal").exists():
        log("info", "Starting etcd for existing cluster member")
        return {}
    own = peer_url(config.ip)
    if (ETCD / "founders").exists():  # the lab's first servers start together
        members, state = (ETCD / "founders").read_text(), "new"
    elif config.get("server"):
        members, state = join(config, ask_supervisor), "existing"
    else:
        log("info", "Starting etcd for new cluster")
        members, state = f"{member_name(config)}={own}", "new"
    return {"initial-advertise-peer-urls": own, "initial-cluster": members, "initial-cluster-state": state}


def reach_peers():
    if fault("stuck-learner") and not (ETCD / "member").exists():
        raise LabError("could not get cluster response from the peers on port 2380: i/o timeout")


def start(config, ask_supervisor):
    settings = initial_cluster(config, ask_supervisor)
    security = {
        "cert-file": f"{CLIENT}.crt",
        "key-file": f"{CLIENT}.key",
        "client-cert-auth": True,
        "trusted-ca-file": f"{CA}.crt",
    }
    settings |= {
        "name": member_name(config),
        "data-dir": str(ETCD),
        "advertise-client-urls": f"https://{config.ip}:2379",
        "listen-client-http-urls": "https://127.0.0.1:2382",
        "listen-client-urls": f"https://127.0.0.1:2379,https://{config.ip}:2379",
        "listen-peer-urls": f"{peer_url('127.0.0.1')},{peer_url(config.ip)}",
        "listen-metrics-urls": "http://127.0.0.1:2381",
        "client-transport-security": security,
        "peer-transport-security": dict(security),
        "heartbeat-interval": 200,  # RKE2 has 500 and 5000
        "election-timeout": 2000,
        "experimental-initial-corrupt-check": True,
        "experimental-watch-progress-notify-interval": 5_000_000_000,
        "snapshot-count": 10000,
        "socket-options": {"reuse-address": True, "reuse-port": True},
        "log-outputs": ["stderr"],
        "logger": "zap",
    }
    write(ETCD / "config", yaml.safe_dump(settings), 0o600)
    ETCD.chmod(0o700)
    retry("Waiting to start etcd", reach_peers)
    return StaticPod("etcd", "etcd", f"--config-file={ETCD}/config")


def tend_learners():
    """Only the leader's server promotes: with its unit stopped, nobody does."""
    etcd, first_seen = gateway(), {}
    while True:
        time.sleep(1)
        try:
            for learner in filter(lambda member: member.get("isLearner"), etcd.members()):
                status = etcd.post("maintenance/status")
                if status.get("leader") != status["header"]["member_id"]:
                    continue
                waited = time.monotonic() - first_seen.setdefault(learner["ID"], time.monotonic())
                verb = "remove" if waited > LEARNER_PATIENCE_S else "promote"
                etcd.post(f"cluster/member/{verb}", ID=learner["ID"])
                log("info", f"Learner {learner.get('name', learner['peerURLs'][0])}: {verb}d")
        except LabError:
            pass  # not caught up yet, or no leader


def save_snapshot(config, kube, prefix):
    """Saves a real snapshot and records it. No bucket stands behind the record of an S3 copy."""
    name = f"{prefix}-{config.name}-{int(time.time())}"
    path = Path(config.get("etcd-snapshot-dir") or DATA / "server/db/snapshots", name)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    credentials = [f"--cacert={CA}.crt", f"--cert={CLIENT}.crt", f"--key={CLIENT}.key"]
    run("etcdctl", "--endpoints=https://127.0.0.1:2379", *credentials, "snapshot", "save", path)
    copies = {"local": {"nodeName": config.name, "location": f"file://{path}"}}
    if config.flag("etcd-s3"):
        s3 = {
            key: config[f"etcd-s3-{key}"]
            for key in ("endpoint", "bucket", "region")
            if f"etcd-s3-{key}" in config
        }
        key = "/".join(filter(None, [s3.get("bucket"), config.get("etcd-s3-folder"), name]))
        copies["s3"] = {"nodeName": "s3", "location": f"s3://{key}", "s3": s3}
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    for storage, spec in copies.items():
        record = {
            "apiVersion": "k3s.cattle.io/v1",
            "kind": "ETCDSnapshotFile",
            "metadata": {"name": f"{storage}-{name}-{os.urandom(3).hex()}".lower()},
            "spec": spec | {"snapshotName": name},
            "status": {"readyToUse": True, "creationTime": now, "size": str(path.stat().st_size)},
        }
        try:
            kube.create(SNAPSHOTS, record)
        except LabError as error:
            log("warning", f"Failed to sync ETCDSnapshotFile: {error}")
    return name
