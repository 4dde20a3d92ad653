"""The calls of the Talos API, each with its messages and the least role that may make it."""

import difflib
import os
import tempfile
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from grpc import RpcError, StatusCode
from labkit import GATEWAY, LabError, run
from labkit.clients import Refused
from rke2 import agent, crictl
from rke2.process import background, fault

from . import hardware, resources, volumes, wire
from .config import Config
from .resources import Status
from .wire import TIME, schema, timestamp

ROLES = ["os:reader", "os:operator", "os:admin"]
MODES = ("REBOOT", "AUTO", "NO_REBOOT", "STAGED", "TRY")
NAMESPACES = ("NS_UNKNOWN", "NS_SYSTEM", "NS_CRI")
CALLS = {}


@dataclass(frozen=True)
class Call:
    function: Callable
    request: dict
    reply: dict
    role: str
    streams: bool
    changes: bool
    in_maintenance: bool
    bare: bool  # a COSI call: its reply has no envelope, and what it may read depends on the role

    def answer(self, node, request, roles):
        """Before 1.13 maintenance mode has a server of its own. Since then, its callers are readers."""
        opened = node.maintenance and self.in_maintenance
        if node.maintenance and not opened and node.release < (1, 13):
            raise Status(StatusCode.UNIMPLEMENTED, "API is not implemented in maintenance mode")
        if not opened and not roles & set(ROLES[ROLES.index(self.role) :]):
            raise Status(StatusCode.PERMISSION_DENIED, "not authorized")
        result = self.function(node, request, *[roles] * self.bare)
        if self.streams or self.bare:
            return (wire.encode(self.reply, each) for each in result)
        return [wire.encode(schema(messages=[self.reply]), {"messages": [result or {}]})]


def call(name, request=None, reply=None, role="os:reader", streams=False, in_maintenance=False):
    """Field 1 of a reply is its metadata, so `reply` numbers its fields from 2. Readers change nothing."""
    path = name if "/" in name else f"/machine.MachineService/{name}"
    bare, changes = path.startswith("/cosi."), role != "os:reader" and not streams
    fields = resources.RESOURCE if bare else schema(2, **reply or {})

    def register(function):
        CALLS[path] = Call(
            function, schema(**request or {}), fields, role, streams, changes, in_maintenance, bare
        )

    return register


@call("/cosi.resource.State/Get", dict(namespace=str, type=str, id=str), in_maintenance=True)
def get_resource(node, request, roles):
    if not (found := resources.find(node, request, roles).get(request.get("id"))):
        raise Status(StatusCode.NOT_FOUND, f"resource {request['type']}({request.get('id')}) doesn't exist")
    return [found]


@call("/cosi.resource.State/List", dict(namespace=str, type=str), streams=True, in_maintenance=True)
def list_resources(node, request, roles):
    return resources.find(node, request, roles).values()


@call(
    "Version",
    reply=dict(
        version=schema(tag=str, sha=str, built=str, go_version=str, os=str, arch=str),
        platform=schema(name=str, mode=str),
        features=schema(rbac=bool),
    ),
)
def version(node, _):
    arch = {"x86_64": "amd64", "aarch64": "arm64"}.get(os.uname().machine, "")
    platform = {"name": "metal", "mode": "metal"}
    features = {} if node.maintenance else {"features": {"rbac": True}}
    return {"version": {"tag": node.version, "os": "linux", "arch": arch}, "platform": platform} | features


@call("Hostname", reply=dict(hostname=str))
def hostname(node, _):
    return {"hostname": node.hostname}


@call("/time.TimeService/Time", reply=dict(server=str, localtime=TIME, remotetime=TIME))
def clock(_node, _):
    now = timestamp()
    local = now | {"seconds": now["seconds"] - 90 * fault("clock-unsynced")}
    return {"server": GATEWAY, "localtime": local, "remotetime": now}


SERVICE = schema(
    id=str,
    state=str,
    events=schema(events=[schema(msg=str, state=str, ts=TIME)]),
    health=schema(unknown=bool, healthy=bool, last_message=str, last_change=TIME),
)


@call("ServiceList", reply=dict(services=[SERVICE]))
def service_list(node, _):
    def describe(name, events, health=(None, ""), changed=None):
        healthy, message = health
        return {
            "id": name,
            "state": events[-1][1],
            "events": {
                "events": [{"msg": msg, "state": state, "ts": timestamp(at)} for msg, state, at in events]
            },
            "health": {"unknown": healthy is None, "healthy": bool(healthy), "last_message": message}
            | {"last_change": timestamp(changed)},
        }

    services = [describe(name, it.events, it.health, it.changed) for name, it in node.services.items()]
    # These have no health check.
    since = node.services["apid"].changed
    services.append(describe("dashboard", [("Process started", "Running", since)]))
    if "iscsi-tools" in node.extensions:
        event = "Started task ext-iscsid", "Running", since
        if "cri" not in node.services:
            event = 'Waiting for service "cri" to be registered', "Waiting", since
        elif fault("failed-service"):
            event = "Failed to run pre stage: /etc/iscsi is read-only", "Failed", None
        services.append(describe("ext-iscsid", [event]))
    return {"services": sorted(services, key=lambda service: service["id"])}


@call("ServiceRestart", dict(id=str), dict(resp=str), role="os:operator")
def service_restart(node, request):
    if request.get("id") != "kubelet" or "kubelet" not in node.processes:
        raise LabError("the lab restarts only a kubelet that has been started")
    node.restart_kubelet()
    return {"resp": 'Service "kubelet" restarted'}


def member_of(node):
    if node.maintenance or not node.config.control_plane:
        raise Status(StatusCode.UNIMPLEMENTED, "etcd is only available on control plane nodes")
    if not node.etcd:
        raise LabError("failed to create etcd client: etcd is not running")
    return node.etcd


def renamed(message, **names):
    """The fields of a reply of etcd's gateway, under Talos's names."""
    return {ours: message[theirs] for ours, theirs in names.items() if theirs in message}


MEMBER = schema(2, id=int, hostname=str, peer_urls=[str], client_urls=[str], is_learner=bool)


@call("EtcdMemberList", dict(query_local=bool), dict(legacy_members=[str], members=[MEMBER]))
def etcd_members(node, request):
    member = member_of(node)
    try:
        (client := member.local).prove_quorum()
    except LabError:
        if request.get("query_local"):
            raise
        client = member.voter()
    names = dict(
        id="ID", hostname="name", peer_urls="peerURLs", client_urls="clientURLs", is_learner="isLearner"
    )
    members = [renamed(each, **names) for each in client.members()]
    return {"legacy_members": [each.get("hostname", "") for each in members], "members": members}


STATUS = {
    "protocol_version": (str, "version"),
    "db_size": (int, "dbSize"),
    "db_size_in_use": (int, "dbSizeInUse"),
    "leader": (int, "leader"),
    "raft_index": (int, "raftIndex"),
    "raft_term": (int, "raftTerm"),
    "raft_applied_index": (int, "raftAppliedIndex"),
    "errors": ([str], "errors"),
    "is_learner": (bool, "isLearner"),
    "member_id": (int, "member_id"),
    "storage_version": (str, "version"),
}


@call("EtcdStatus", reply=dict(member_status=schema(**{name: row[0] for name, row in STATUS.items()})))
def etcd_status(node, _):
    status = member_of(node).status()
    return {
        "member_status": renamed(status | status["header"], **{name: row[1] for name, row in STATUS.items()})
    }


@call(
    "EtcdAlarmList", reply=dict(member_alarms=[schema(member_id=int, alarm=("NONE", "NOSPACE", "CORRUPT"))])
)
def etcd_alarms(node, _):
    alarms = member_of(node).local.post("maintenance/alarm", action="GET").get("alarms", [])
    return {"member_alarms": [renamed(each, member_id="memberID", alarm="alarm") for each in alarms]}


@call("EtcdForfeitLeadership", reply=dict(member=str), role="os:admin")
def etcd_forfeit(node, _):
    return {"member": member_of(node).forfeit()}


@call("EtcdRemoveMemberByID", dict(member_id=int), role="os:admin")
def etcd_remove(node, request):
    try:
        member_of(node).local.post("cluster/member/remove", ID=str(request.get("member_id", 0)))
    except Refused as refusal:
        code = StatusCode.NOT_FOUND if refusal.status == 404 else StatusCode.UNKNOWN
        raise Status(code, f"failed to remove member: {refusal}") from refusal


@call("EtcdLeaveCluster", role="os:admin")
def etcd_leave(node, _):
    member_of(node).leave()


@call("EtcdSnapshot", reply=dict(bytes=bytes), role="os:operator", streams=True)
def etcd_snapshot(node, _):
    with tempfile.TemporaryDirectory(dir="/run") as scratch:
        run(*member_of(node).snapshot_command(path := Path(scratch, "db")))
        with open(path, "rb") as snapshot:
            while chunk := snapshot.read(1 << 16):
                yield {"bytes": chunk}


def reconfigure(node, config, mode, patience_s):
    before = node.config
    if mode == "NO_REBOOT":
        node.adopt(config)
    elif mode == "TRY":
        node.adopt(config, persist=False)
        threading.Timer(patience_s, lambda: node.config is config and node.adopt(before, False)).start()
    else:
        node.store(config)
    if mode == "REBOOT":
        node.begin("rebooting", lambda: "reboot", takeover=True)


def validated(node, data):
    """A machine that is installed needs no install disk, except for the maintenance server before 1.13."""
    try:
        config = Config(data.decode(errors="replace"), node.release)
        if not volumes.system_disk(node.machine) or (node.maintenance and node.release < (1, 13)):
            volumes.check_install(node.machine, config)
    except LabError as error:
        raise Status(StatusCode.INVALID_ARGUMENT, str(error)) from error
    return config


def leave_maintenance(node, config, persist=True):
    if not node.sequence.acquire(blocking=False):
        raise Status(StatusCode.FAILED_PRECONDITION, "another apply configuration is already in progress")
    background(node.leave_maintenance, config, persist)


def apply_by_maintenance_server(node, request, mode):
    if mode not in ("AUTO", "REBOOT", "TRY"):
        flag = f"--mode='{mode.lower().replace('_', '-')}'"
        raise Status(
            StatusCode.UNIMPLEMENTED, f"apply configuration {flag} is not supported in maintenance mode"
        )
    config = validated(node, request.get("data", b""))
    if request.get("dry_run"):
        return {"mode_details": "Dry run summary:\nNode is in maintenance mode, without a config."}
    return leave_maintenance(node, config)


def settled_mode(node, config, mode):
    if node.maintenance:
        return "NO_REBOOT" if mode in ("AUTO", "REBOOT") else mode
    if mode == "REBOOT" and node.release >= (1, 14):
        raise Status(StatusCode.UNIMPLEMENTED, "the REBOOT mode is not supported, use AUTO or NO_REBOOT")
    reboots = config.needs_reboot(node.config)
    if reboots and mode in ("NO_REBOOT", "TRY"):
        raise Status(StatusCode.INVALID_ARGUMENT, "this config change can't be applied in immediate mode")
    return ("REBOOT" if reboots else "NO_REBOOT") if mode == "AUTO" else mode


@call(
    "ApplyConfiguration",
    dict(data=bytes, on_reboot=bool, immediate=bool, mode=MODES, dry_run=bool, try_mode_timeout=TIME),
    dict(warnings=[str], mode=MODES, mode_details=str),
    role="os:admin",
    in_maintenance=True,
)
def apply_configuration(node, request):
    mode = request.get("mode", "REBOOT")
    if node.maintenance and node.release < (1, 13):
        return apply_by_maintenance_server(node, request, mode)
    config = validated(node, request.get("data", b""))
    mode = settled_mode(node, config, mode)
    if request.get("dry_run"):
        texts = (it.text.splitlines(True) if it else [] for it in (node.config, config))
        diff = "".join(difflib.unified_diff(*texts, "a", "b"))
        return {"mode": mode, "mode_details": f"Dry run summary:\nConfig diff:\n\n{diff or 'No changes.'}"}
    if not node.maintenance:
        reconfigure(node, config, mode, request.get("try_mode_timeout", {}).get("seconds", 60))
    elif mode != "STAGED":  # which leaves the machine in maintenance mode
        leave_maintenance(node, config, persist=mode != "TRY")
    return {"mode": mode, "mode_details": f"Applied configuration in mode {mode}"}


def actor():
    return {"actor_id": str(uuid.uuid4())}


def wipe_targets(node, request):
    """The paths of whole disks, and the IDs of volumes."""
    mode, machine = request.get("mode"), node.machine
    disks, partitions = (request.get(f"{it}_to_wipe", []) for it in ("user_disks", "system_partitions"))
    if (mode == "SYSTEM_DISK" and disks) or (mode == "USER_DISKS" and partitions):
        raise LabError(f"reset failed: invalid input, wipe mode {mode} doesn't support that parameter")
    for path in disks:
        name = path.removeprefix("/dev/")
        if not (disk := hardware.disks(machine).get(name)) or disk["readonly"]:
            raise LabError(f"reset user disk failed: device {path} wasn't found, or is readonly")
        if name == volumes.system_disk(machine):
            raise LabError(f"reset user disk failed: device {path} is the system disk")
    statuses = volumes.statuses(machine, node.config)
    for label in (each.get("label", "") for each in partitions):
        if label not in statuses:
            raise LabError(f"failed to get volume status with label {label!r}")
        if "location" not in statuses[label]:
            raise LabError(f'failed to reset: volume "{label}" is not located')
    if partitions or mode == "USER_DISKS":
        return disks + [each["label"] for each in partitions if each.get("wipe")]
    return disks + volumes.system_disks(machine)


@call(
    "Reset",
    dict(
        graceful=bool,
        reboot=bool,
        system_partitions_to_wipe=[schema(label=str, wipe=bool)],
        user_disks_to_wipe=[str],
        mode=("ALL", "SYSTEM_DISK", "USER_DISKS"),
    ),
    dict(actor_id=str),
    role="os:admin",
)
def reset(node, request):
    targets = wipe_targets(node, request)
    node.begin("resetting", node.reset, request.get("graceful"), targets, request.get("reboot"))
    return actor()


@call("Shutdown", dict(force=bool), dict(actor_id=str), role="os:operator")
def shutdown(node, request):
    node.begin("shutting down", node.shut_down, request.get("force"), takeover=True)
    return actor()


@call("Reboot", dict(mode=("DEFAULT", "POWERCYCLE", "FORCE")), dict(actor_id=str), role="os:operator")
def reboot(node, _):
    node.begin("rebooting", lambda: "reboot")
    return actor()


def images(request, *arguments):
    if not (namespace := {"NS_CRI": "k8s.io", "NS_SYSTEM": "system"}.get(request.get("namespace"))):
        raise Status(StatusCode.INVALID_ARGUMENT, "invalid namespace")
    return run("ctr", "--address", agent.SOCKET, "--namespace", namespace, "images", *arguments)


@call(
    "ImageList",
    dict(namespace=NAMESPACES),
    dict(name=str, digest=str, size=int, created_at=TIME),
    streams=True,
)
def image_list(_node, request):
    for name, _, digest, size, unit, *_ in map(str.split, images(request, "list").splitlines()[1:]):
        size = float(size) * 1024 ** "BKMG".index(unit[0])
        yield {"name": name, "digest": digest, "size": size, "created_at": resources.BOOTED}


@call("ImagePull", dict(namespace=NAMESPACES, reference=str), role="os:operator")
def image_pull(_node, request):
    if request.get("namespace") != "NS_CRI":
        raise Status(StatusCode.INVALID_ARGUMENT, "the lab pulls only into the CRI's namespace")
    try:
        crictl.pull(f"unix://{agent.SOCKET}", request.get("reference", ""))
    except RpcError as error:
        raise Status(error.code(), f"error pulling image: {error.details()}") from error
