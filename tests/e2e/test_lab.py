"""The lab itself: its stand-ins show RKE2's traps, a reset restores it, and it leaves nothing behind."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import TOOLS, run, wait_until

DATA = "/var/lib/rancher/rke2"


def start_rke2(lab, vm, role="agent", **settings):
    """Boots a parked VM and joins it as an operator would."""
    token = (lab.directory / "token").read_text().strip()
    config = {"server": "https://192.0.2.10:9345", "token": token} | settings
    lab.power("on", vm)
    wait_until(lambda: lab.ssh(vm, "hostname"))
    lab.ssh(
        vm,
        "sudo mkdir -p /etc/rancher/rke2 && sudo tee /etc/rancher/rke2/config.yaml"
        f" && sudo systemctl enable --now --no-block rke2-{role}",
        stdin=json.dumps({key: value for key, value in config.items() if value}),
    )


def await_log(lab, vm, role, text):
    def logged():
        journal = lab.ssh(vm, f"sudo journalctl -u rke2-{role} -n 50 --no-pager -o cat")
        assert text in journal
        return True

    wait_until(logged)


def voters(lab):
    return sorted(
        member["name"].rpartition("-")[0] for member in lab.members() if not member.get("isLearner")
    )


def placement(lab):
    return sorted(
        (pod["metadata"]["labels"]["app"], pod["spec"]["nodeName"]) for pod in lab.get("pods", "-n", "shop")
    )


@pytest.mark.soak
def test_a_twin_joins_only_once_the_old_node_and_its_password_are_gone(lab):
    old = lab.get("node", "worker-2")
    lab.power("off", "worker-2")
    start_rke2(lab, "worker-2-new")
    await_log(lab, "worker-2-new", "agent", "Node password rejected")
    assert lab.ssh("worker-2-new", "systemctl show -p ActiveState rke2-agent") == "ActiveState=activating\n"

    lab.kubectl("delete", "node", "worker-2")
    wait_until(lambda: lab.ready("worker-2"))
    new = lab.get("node", "worker-2")["status"]["nodeInfo"]
    assert new["osImage"] == "Ubuntu 24.04.1 LTS"
    assert new["systemUUID"] == lab.ssh("worker-2-new", "sudo cat /sys/class/dmi/id/product_uuid").strip()
    assert all(new[key] != old["status"]["nodeInfo"][key] for key in ("systemUUID", "machineID", "bootID"))


@pytest.mark.soak
def test_a_deleted_node_returns_uncordoned_when_its_host_boots(lab):
    lab.kubectl("cordon", "worker-1")
    lab.fault("power-cut", "worker-1")
    lab.kubectl("delete", "node", "worker-1")
    lab.clear("power-cut", "worker-1")
    wait_until(lambda: lab.ready("worker-1"))
    assert not lab.get("node", "worker-1")["spec"].get("unschedulable")


@pytest.mark.soak
def test_hosts_that_must_not_join_do_not(lab):
    lab.fault("config-mismatch", "server-4")
    start_rke2(lab, "server-4", "server")
    start_rke2(lab, "worker-4", token="wrong")
    start_rke2(lab, "server-5", "server", server=None, **{"disable-apiserver": True})
    await_log(lab, "server-4", "server", "critical configuration value mismatch")
    await_log(lab, "worker-4", "agent", "401 Unauthorized")
    await_log(lab, "server-5", "server", "Starting etcd for new cluster")
    assert [node["metadata"]["name"] for node in lab.get("nodes")] == ["server-1", "worker-1", "worker-2"]
    assert voters(lab) == ["server-1"]


@pytest.mark.soak
def test_rke2_fails_on_a_host_that_is_not_fit_for_its_settings(lab):
    start_rke2(lab, "server-4", "server", profile="cis", **{"enable-servicelb": True})
    await_log(lab, "server-4", "server", "invalid kernel parameter value vm.overcommit_memory=0")
    lab.prepare_sysctls("server-4")
    await_log(lab, "server-4", "server", "unknown user etcd")
    lab.add_etcd_user("server-4")
    await_log(lab, "server-4", "server", "critical configuration mismatched: enable-servicelb")

    lab.power("on", "worker-4")
    lab.write("worker-4", "/etc/stale-token", "stale\n")
    lab.write("worker-4", "/etc/sysconfig/rke2-agent", '# A comment\nRKE2_TOKEN_FILE="/etc/stale-token"')
    start_rke2(lab, "worker-4", **{"node-label": ["node-role.kubernetes.io/worker=true"]})
    await_log(lab, "worker-4", "agent", "not authorized")
    lab.on("worker-4", "rm /etc/sysconfig/rke2-agent && systemctl restart rke2-agent")
    await_log(lab, "worker-4", "agent", "Kubelet exited: exit status 1")
    assert "unknown 'kubernetes.io' or 'k8s.io' labels" in lab.on("worker-4", "cat /var/log/kubelet.log")
    assert lab.on("worker-4", "systemctl is-active rke2-agent") == "active\n"
    assert lab.get("node", "worker-4") is None


@pytest.mark.soak
def test_a_dual_stack_cluster_takes_only_a_node_with_both_families(dual_stack_lab):
    lab = dual_stack_lab
    start_rke2(lab, "worker-4", **{"node-ip": "192.0.2.24"})
    await_log(lab, "worker-4", "agent", "must share the same IP version")
    lab.write(
        "worker-4",
        "/etc/systemd/system/rke2-agent.service.d/site.conf",
        '[Service]\nEnvironment=RKE2_TOKEN=unused "ADDRESSES=192.0.2.24,2001:db8::24"\n'
        "ExecStart=\nExecStart=/usr/local/bin/rke2 agent --node-ip ${ADDRESSES}\n",
    )
    notes = wait_until(
        lambda: lab.ready("worker-4") and lab.get("node", "worker-4")["metadata"]["annotations"]
    )
    assert notes["rke2.io/internal-ip"] == "192.0.2.24,2001:db8::24"
    assert notes["rke2.io/node-env"] == '{"RKE2_TOKEN":"********"}'
    assert json.loads(notes["rke2.io/node-args"])[3:5] == ["--token", "********"]


@pytest.mark.soak
def test_a_frozen_api_server_costs_no_node_its_readiness(lab):
    def transitions():
        conditions = [each for node in lab.get("nodes") for each in node["status"]["conditions"]]
        return [(each["status"], each["lastTransitionTime"]) for each in conditions]

    before = transitions()
    lab.fault("freeze-api")
    for _ in range(2):  # together, longer than a dead node is given
        with pytest.raises(AssertionError, match="Timeout|deadline"):
            lab.kubectl("--request-timeout=7s", "get", "--raw=/readyz")
    lab.clear("freeze-api")
    lab.kubectl("-n", "shop", "scale", "deployment", "web", "--replicas=5")
    wait_until(lambda: lab.get("-n", "shop", "deployment", "web")["status"].get("readyReplicas") == 5)
    assert transitions() == before


@pytest.mark.soak
def test_a_reset_undoes_a_replacement(lab):
    first = placement(lab)
    assert first == [("db", "worker-1"), *[("web", "worker-1")] * 2, *[("web", "worker-2")] * 2]
    lab.fault("broken-csi", "worker-5")
    lab.apply(
        {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": "pitwall", "namespace": "kube-system"},
        }
    )
    lab.kubectl("create", "deployment", "extra", "--image=lab.test/busybox:1")
    lab.kubectl("label", "node", "worker-2", "pool=special")
    lab.kubectl("-n", "shop", "delete", "pdb", "web")
    start_rke2(lab, "worker-4")
    wait_until(lambda: lab.ready("worker-4"))
    lab.kubectl("drain", "worker-1", "--ignore-daemonsets")
    wait_until(lambda: lab.kubectl("-n", "shop", "exec", "db-0", "--", "hostname"))
    assert ("db", "worker-4") in placement(lab)
    lab.power("off", "worker-1")

    assert lab.reset()
    assert placement(lab) == first
    assert lab.power("status", "worker-4") == "off"
    assert lab.get("node", "worker-4") is None
    assert lab.get("nodes", "-l", "pool") == lab.get("pods", "-n", "default") == []
    assert lab.get("-n", "kube-system", "lease", "pitwall") is None
    assert lab.get("-n", "shop", "pdb", "web")["status"]["disruptionsAllowed"] == 1
    assert not list(lab.directory.glob("machines/*/faults/*"))


@pytest.mark.soak
def test_a_machine_can_be_slow_to_shut_down_and_to_boot(lab):
    lab.fault("slow-shutdown", "worker-1")
    lab.fault("slow-boot", "worker-1")
    lab.power("shutdown", "worker-1")
    lab.kubectl("wait", "--namespace=shop", "--for=condition=Ready=False", "pod/db-0", "--timeout=60s")
    assert lab.power("status", "worker-1") == "on"
    assert not lab.ssh("worker-1", "hostname", check=False)
    wait_until(lambda: lab.power("status", "worker-1") == "off")

    started = time.monotonic()
    lab.power("on", "worker-1")
    assert lab.power("status", "worker-1") == "on"
    wait_until(lambda: lab.ssh("worker-1", "hostname"))
    assert time.monotonic() - started > 15

    lab.power("shutdown", "worker-1")
    lab.power("off", "worker-1")
    assert lab.power("status", "worker-1") == "off", "a power cut overtakes a shutdown"
    lab.power("shutdown", "worker-2")
    assert lab.power("status", "worker-2") == "off", "a machine without the fault is off at once"


@pytest.mark.soak
def test_a_sites_workloads_can_be_harmed_and_a_reset_removes_them(lab):
    def everything():
        kinds = "namespaces,deployments,services,persistentvolumes,volumeattachments,crds"
        return lab.kubectl("get", f"{kinds},validatingwebhookconfigurations", "-A", "--output=name")

    def database():
        return lab.get("clusters.postgresql.cnpg.io", "pg", "--namespace=data")["status"]

    def admits_pods():
        return lab.kubectl("run", "trial", "--image=lab.test/busybox:1", "--dry-run=server", check=False)

    before = everything()
    lab.add_workloads()
    assert admits_pods()
    primary = database()["currentPrimary"]
    first = lab.get("pod", primary, "--namespace=data")
    assert first["spec"]["nodeName"] == "worker-1"
    assert lab.get("pdb", "pg-primary", "--namespace=data")["status"]["disruptionsAllowed"] == 0

    lab.kubectl("drain", "worker-1", "--pod-selector=cnpg.io/cluster=pg")
    assert database()["currentPrimary"] != primary
    wait_until(lambda: "Unschedulable" in json.dumps(lab.get("pod", primary, "--namespace=data")))
    lab.kubectl("delete", "pods", "--namespace=tigera-operator", "--all")
    wait_until(
        lambda: lab.get("pods", "--namespace=tigera-operator", "--field-selector=spec.nodeName=worker-1")
    )
    lab.kubectl("uncordon", "worker-1")
    wait_until(lambda: database()["readyInstances"] == 2)

    lab.kubectl(
        "patch", "service", "admission", "--namespace=policy", '--patch={"spec":{"selector":{"app":"none"}}}'
    )
    wait_until(lambda: not admits_pods())
    lab.kubectl("delete", "pods", "--namespace=policy", "--all")
    wait_until(lambda: "failed calling webhook" in lab.kubectl("get", "events", "--namespace=policy"))

    assert lab.reset()
    assert admits_pods()
    wait_until(lambda: everything() == before)


@pytest.mark.soak
def test_servers_join_and_leave_as_in_rke2(ha_lab):
    lab = ha_lab
    lab.fault("stuck-learner", "server-4")
    start_rke2(lab, "server-4", "server")
    wait_until(lambda: any(member.get("isLearner") for member in lab.members()))
    assert voters(lab) == ["server-1", "server-2", "server-3"]
    lab.clear("stuck-learner", "server-4")
    wait_until(lambda: lab.get("nodes", "-l", "kubernetes.io/hostname=server-4,node-role.kubernetes.io/etcd"))
    assert voters(lab) == ["server-1", "server-2", "server-3", "server-4"]

    assert "saved" in lab.ssh("server-2", "sudo rke2 etcd-snapshot save --name before 2>&1")
    (snapshot,) = lab.get("etcdsnapshotfiles")
    status = lab.on(
        "server-2", "etcdctl", "snapshot", "status", "-w", "json", snapshot["spec"]["location"][7:]
    )
    assert json.loads(status)["totalKey"] > 100

    lab.ssh("server-2", "sudo systemctl stop rke2-server")
    tls = f"{DATA}/server/tls/etcd"
    gateway = f"sudo curl -fsS --cacert {tls}/server-ca.crt"
    gateway += f" --cert {tls}/server-client.crt --key {tls}/server-client.key"
    assert "leader" in lab.ssh(
        "server-2", f"{gateway} -d '{{}}' https://127.0.0.1:2382/v3/maintenance/status"
    )
    assert lab.kubectl("--server=https://192.0.2.12:6443", "get", "--raw=/readyz") == "ok"
    lab.ssh("server-2", "sudo rke2-killall.sh")
    wait_until(lambda: not lab.on("server-2", "ss -Hltn 'sport = :6443 or sport = :2379'"))
    lab.ssh("server-2", "sudo systemctl start rke2-server")

    lab.kubectl("annotate", "node", "server-3", "etcd.rke2.cattle.io/remove=true")
    wait_until(
        lambda: (
            "etcd.rke2.cattle.io/removed-node-name" in lab.get("node", "server-3")["metadata"]["annotations"]
        )
    )
    assert voters(lab) == ["server-1", "server-2", "server-4"]

    lab.power("off", "server-1")
    wait_until(lambda: lab.kubectl("--request-timeout=3s", "delete", "node", "server-1", "--wait=false"))
    wait_until(lambda: lab.get("node", "server-1") is None)
    assert voters(lab) == ["server-2", "server-4"]
    lab.kubectl("-n", "shop", "scale", "deployment", "web", "--replicas=5")
    wait_until(lambda: lab.get("-n", "shop", "deployment", "web")["status"].get("readyReplicas") == 5)


def shared_state():
    """What the lab's programs would change on the real machine, if they were let."""
    settings = ["vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops"]
    paths = ["/etc/rancher", "/var/lib/rancher", "/var/lib/kubelet", "/var/lib/cni", "/usr/local/bin/rke2"]
    return {
        "settings": [Path("/proc/sys", name).read_text() for name in [*settings, "net/ipv4/ip_forward"]],
        "paths": [path for path in paths if os.path.exists(path)],
        "cgroups": run("find", "/sys/fs/cgroup", "-maxdepth", "2", "-name", "k[8u]*").stdout,
        "links": sorted(os.listdir("/sys/class/net")),
    }


def test_the_lab_has_no_route_out_and_leaves_nothing_behind(garage, tmp_path):
    if os.geteuid() != 0:
        pytest.skip("the lab needs root")
    garage.close()
    before = shared_state()
    command = [TOOLS / "with-lab", "rke2", "sh", "-c", 'echo "$LAB_DIR" $(ip route show default); exec cat']
    environment = os.environ | {"LAB_SERVERS": "1", "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True
    ) as lab:
        directory, *default_route = lab.stdout.readline().split()
        assert default_route == []
        lab.send_signal(signal.SIGTERM)
        assert lab.wait() == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == []
    assert directory not in run("ps", "-eww", "-o", "args").stdout
    assert shared_state() == before


def test_the_console_harness_carries_keys_pastes_and_sizes(console):
    shell = console("--norc", program="bash", size=(60, 10), env={"PS1": "ready> "})
    shell.wait_for("^ready>")
    shell.paste("echo $((6 * 7))\n")
    shell.wait_for(r"6 \* 7")
    assert "42" not in shell.screen()
    shell.press("Enter")
    shell.wait_for("^42$")
    shell.resize(100, 30)
    shell.type("until [ $(tput cols) = 100 ]; do :; done; exit 3\r")
    assert shell.wait_exit() == 3
