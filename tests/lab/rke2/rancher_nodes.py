"""What Rancher puts on a cluster's Nodes and hosts, after its planner, its node syncer and Cluster API."""

import contextlib
import json
from uuid import NAMESPACE_DNS, uuid5

from labkit import LabError, machines, write
from labkit.clients import NODES, administrator
from labkit.faults import Fault

ID, NAME, SPACE = "c-m-lab4x7qz", "lab", "fleet-default"
KINDS = {"rancher-custom": "CustomMachine", "rancher-node-driver": "VmwarevsphereMachine"}
MACHINE_LABEL = "rke.cattle.io/machine"
WORKER = "node-role.kubernetes.io/worker"
SETTINGS = "/etc/rancher/rke2/config.yaml.d/50-rancher.yaml"
AGENT = "rancher-system-agent"


def planted(fault):
    return any(fault in machine.faults for machine in machines.everyone())


def machine_kind():
    """None for an imported cluster, which has no Machines."""
    return next((kind for fault, kind in KINDS.items() if planted(fault)), None)


def machine_uid(node):
    return node.get("labels", {}).get(MACHINE_LABEL) or str(uuid5(NAMESPACE_DNS, node["uid"]))


def machine_name(node):
    return f"custom-{machine_uid(node)[-12:]}"


def listed_name(node):
    return f"machine-{node['uid'][:5]}"


def marks(node, owned):
    """The labels and annotations of a Node's metadata. None stands for one that must be absent."""
    group = "cluster.x-k8s.io" if owned else "management.cattle.io"
    lifecycle = {
        "cluster-group": group,
        "cluster-kind": "Cluster",
        "cluster-name": NAME if owned else ID,
        "machine-group": group,
        "machine-kind": "Machine" if owned else "Node",
        "machine-name": machine_name(node) if owned else listed_name(node),
    }
    labels = {MACHINE_LABEL: machine_uid(node), "cattle.io/os": "linux"}
    notes = {"cluster-name": NAME, "cluster-namespace": SPACE, "machine": machine_name(node)}
    return {
        "labels": {f"plan.cattle.io/{key}": value for key, value in lifecycle.items()}
        | {key: value if owned else None for key, value in labels.items()},
        "annotations": {f"cluster.x-k8s.io/{key}": value if owned else None for key, value in notes.items()},
    }


def mark(kube, node, wanted):
    if any(node.get(part, {}).get(key) != value for part in wanted for key, value in wanted[part].items()):
        kube.patch(f"{NODES}/{node['name']}", {"metadata": wanted | {"uid": node["uid"]}})


def keep_marks(workers):
    """Marks each host's Node as it registers. `workers` are the Machines that registered with that role."""
    kube, hosts = administrator(), {machine.hostname for machine in machines.everyone()}
    for nodes in kube.follow(NODES):
        for node in (nodes[name]["metadata"] for name in hosts & nodes.keys()):
            wanted = marks(node, MACHINE_LABEL in node.get("labels", {}))
            if machine_uid(node) in workers:
                wanted["labels"][WORKER] = "true"
            with contextlib.suppress(LabError):
                mark(kube, node, wanted)


def hosts():
    """The running hosts that have a Node, servers first."""
    names = {node["metadata"]["name"] for node in administrator().items(NODES)}
    running = [each for each in machines.everyone() if each.is_on and each.hostname in names]
    return sorted(running, key=lambda each: each.role != "server")


def join_url(server):
    return f"https://{server.ip}:9345"


def settings(host):
    path = host.path(SETTINGS)
    return json.loads(path.read_text()) if path.exists() else {}


def point_at(host, server):
    """The first server, which Rancher calls the init node, joins through nothing."""
    kept = {key: value for key, value in settings(host).items() if key != "server"}
    write(
        host.path(SETTINGS),
        json.dumps(kept | ({} if host == server else {"server": join_url(server)})),
        0o600,
    )


def install_agent(_, installed):
    for host in hosts():
        unit = host.path(f"/etc/systemd/system/{AGENT}.service")
        if installed:
            write(unit, "[Service]\nExecStart=/bin/sleep infinity\n")
            host.run("systemctl", "enable", "--now", "--no-block", AGENT)
        elif unit.exists():
            host.run("systemctl", "disable", "--now", AGENT)
            unit.unlink()


def label_nodes(machine, owned):
    """Makes the cluster Rancher's own. Every node is then a worker too, as is Rancher's default."""
    kube, running = administrator(), hosts()
    for node in (each["metadata"] for each in kube.items(NODES)):
        wanted = marks(node, owned)
        wanted["labels"][WORKER] = "true" if owned else None
        mark(kube, node, wanted)
    install_agent(machine, owned)
    for host in running:
        if owned:
            point_at(host, running[0])
        elif "token" not in settings(host):  # A host that has registered has no other settings.
            host.path(SETTINGS).unlink(missing_ok=True)


FAULTS = [
    Fault(name, text, *apply, role="server", everywhere=True)
    for name, text, *apply in (
        ("rancher-disconnected", "Rancher has lost the cluster's agent."),
        ("rancher-down", "Rancher answers every request with 503."),
        ("rancher-agent", "Rancher 2.15 has put its agent on the imported cluster's hosts.", install_agent),
        ("rancher-custom", "Rancher owns the nodes, as a custom cluster.", label_nodes),
        ("rancher-node-driver", "Rancher owns the nodes and their VMs.", label_nodes),
        ("rancher-v1beta1", "Rancher is an older release, which serves Machines only as v1beta1."),
    )
]
