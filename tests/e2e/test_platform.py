"""The gates on what surrounds a node: the canary, probes, storage, NetBox, rights and a site's own."""

import json
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import wait_until
from harness.site import IMAGE, NODE_PORT, define, expose_shop, gate, grant, kubeconfig_of, resource
from harness.witness import changes, cordoned, lease, records, shop_pods

CANARY = {"image": IMAGE, "namespace": "restricted", "storage-class": "canary"}


def make_room_for_the_canary(lab):
    enforce = {"pod-security.kubernetes.io/enforce": "restricted"}
    volume = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "canary",
        "csi": {"driver": "csi.lab.test", "volumeHandle": "canary", "fsType": "ext4"},
    }
    lab.apply(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "restricted", "labels": enforce}},
        {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "canary"}, "spec": volume},
    )


def test_the_least_rights_replace_a_worker_with_every_gate_on(lab):
    make_room_for_the_canary(lab)
    probes = [
        {"name": "shop", "url": expose_shop(lab), "contains": "ok"},
        {"name": "shop-new", "url": f"http://shop.example:{NODE_PORT}/", "node": "new"},
        {"name": "api", "url": "tcp://192.0.2.10:6443"},
    ]
    own = [{"name": "joined", "at": "after-join", "command": 'kubectl get node "$PITWALL_NEW"'}]
    window = lab.window(
        "rke2-worker",
        only=0,
        canary=CANARY,
        probes=probes,
        gates=own,
        rancher=lab.rancher(),
        netbox=lab.netbox(),
    )
    user = kubeconfig_of(lab, "alex")

    grant(lab, "watch.yaml", "alex")
    assert lab.pitwall("check", user, "--wait=30s").returncode == 0
    refused = lab.pitwall("run", window, user, "--yes")
    assert refused.returncode == 1
    for right in ("patch nodes", "create pods/eviction", "delete nodes", "create jobs.batch in restricted"):
        assert right in refused.stderr
    assert not records(lab, "begin")

    grant(lab, "act.yaml", "alex", "restricted")
    grant(lab, "prove.yaml", "alex")
    ready = lab.pitwall("check", window, user, "--wait=30s")
    assert ready.returncode == 0
    assert "warn" not in ready.stdout
    assert lab.pitwall("run", window, user, "--yes", timeout=300).returncode == 0

    assert lab.get("node", "worker-1") is None
    assert not lab.get("jobs,pods", "--namespace=restricted")
    verdict = records(lab, "intent", effect="remove-canary")[-1]
    assert "resolved and reached kubernetes.default" in verdict["basis"]
    assert "wrote to a volume" in verdict["basis"]
    assert verdict["id"] < records(lab, "intent", effect="cordon")[0]["id"]
    assert records(lab, "pass", title="joined")
    criteria = records(lab, "close")[0]["criteria"]
    assert criteria["visible in Rancher"] == "done: connected and ready, with worker-4 listed"
    assert criteria["representative services answer"].startswith("done: 3 up")
    assert criteria["NetBox reflects the machines"] == "open: retired worker-1 is still active"


@pytest.mark.ci
def test_a_site_that_cannot_run_the_canary_is_refused_before_the_power_on(lab):
    def refusal(**canary):
        window = lab.window("rke2-takeover", canary=canary, timeouts={"canary": "10s"})
        done = lab.pitwall("run", window, "--yes", "--irreversible")
        assert done.returncode == 1 and "the canary fails on existing nodes" in done.stderr
        assert "or set 'canary: false'" in done.stderr
        return done.stderr

    quota = {"metadata": {"name": "no-pods", "namespace": "closed"}, "spec": {"hard": {"pods": "0"}}}
    lab.apply(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "closed"}},
        {"apiVersion": "v1", "kind": "ResourceQuota"} | quota,
    )
    assert "Set canary.image" in refusal(image="lab.test/absent:1")
    assert "quota" in refusal(namespace="closed")
    assert 'namespaces "absent" not found' in refusal(namespace="absent")
    assert not changes(lab) and not cordoned(lab, "worker-2") and lab.power("status", "worker-2") == "on"
    wait_until(lambda: not lab.get("jobs", "--all-namespaces") and not lease(lab))


@pytest.mark.ci
def test_a_ready_node_without_pod_traffic_stops_before_any_drain(lab):
    lab.fault("pod-network-dead", "worker-4")
    before = shop_pods(lab, "worker-1")
    window = lab.window("rke2-worker", only=0)
    assert f"Canary: {IMAGE}" in lab.pitwall("plan", window).stdout
    stopped = lab.pitwall("run", window, "--yes")
    assert stopped.returncode == 1
    assert "run-canary on worker-4: cannot reach a pod on another node" in stopped.stderr
    assert records(lab, "stop", implicates="worker-4")
    assert lab.ready("worker-4")
    assert not lab.get("jobs,pods", "--namespace=default")
    assert (cordoned(lab, "worker-1"), shop_pods(lab, "worker-1")) == (False, before)


@pytest.mark.soak
def test_a_canary_is_tried_again_and_is_removed_even_after_a_crash(lab):
    lab.fault("dns-down")
    window = lab.window("rke2-capacity-proof", canary={"image": IMAGE}, timeouts={"canary": "40s"})
    assert gate(lab, "dns", window) == "wait: the DNS Service has no ready endpoint"
    lab.clear("dns-down")

    lab.fault("pod-network-dead", "worker-4")
    run = lab.pitwall_background("run", window, "--yes")
    wait_until(lambda: len(records(lab, "outcome", effect="start-canary")) == 4, timeout=180)
    run.signal(signal.SIGKILL)
    wait_until(lambda: not lab.get("jobs,pods", "--namespace=default"), timeout=180)

    lab.clear("pod-network-dead", "worker-4")
    wrong = lab.window("rke2-capacity-proof", canary={"image": IMAGE, "service": "cart.shop:80"})
    assert (
        "cannot resolve cart.shop.svc.cluster.local" in lab.pitwall("run", wrong, "--yes", "--resume").stderr
    )
    shut = lab.window("rke2-capacity-proof", canary={"image": IMAGE, "service": "web.shop:81"})
    assert (
        "cannot reach the Service web.shop on port 81" in lab.pitwall("run", shut, "--yes", "--resume").stderr
    )
    assert lab.pitwall("run", window, "--yes", "--resume").returncode == 0


@pytest.mark.soak
def test_an_upgrade_plan_that_would_take_the_new_node_is_seen(lab):
    define(lab, "upgrade.cattle.io", "v1", "Plan")
    selector = {
        "matchExpressions": [{"key": "node-role.kubernetes.io/control-plane", "operator": "DoesNotExist"}]
    }
    plan = resource("upgrade.cattle.io/v1", "Plan", "agents", spec={"nodeSelector": selector})
    lab.apply(
        plan | {"status": {"latestVersion": "v1.35.0", "latestHash": "f00d"}},
    )
    assert (
        gate(lab, "controllers", lab.window("rke2-worker"))
        == "warn: Plan agents would take worker-4 to v1.35.0"
    )


def test_probes_netbox_and_own_gates_say_what_is_wrong(lab):
    rancher, netbox = lab.rancher(), lab.netbox()
    secure = {"name": "rancher", "url": f"{rancher['url']}/system-agent-install.sh"}
    for probe, expected in (
        (secure | {"ca-file": rancher["ca-file"]}, "pass: 1 up"),
        (secure, "certificate"),
        (secure | {"insecure": True, "contains": "no such words"}, "the reply lacks 'no such words'"),
        ({"name": "closed", "url": "tcp://ignored.example:9", "node": "worker-2"}, "connection refused"),
    ):
        assert expected in gate(lab, "probes", lab.window("drain", probes=[probe]))

    window = lab.window("rke2-worker", netbox=netbox)
    machines = lab.directory / "netbox/machines.json"
    machines.write_text(json.dumps({"WORKER-4": {"status": "active", "ip": "192.0.2.99"}}))
    assert gate(lab, "netbox", window) == "warn: worker-4 has the primary IP 192.0.2.99, not 192.0.2.24"
    refused = lab.window("rke2-worker", netbox=netbox | {"token": "command:echo nbt_key.not-the-token"})
    assert gate(lab, "netbox", refused) == "warn: cannot read NetBox: HTTP 403: Invalid token"

    own = [
        {"name": "backup", "command": "echo a backup is running; test -e idle"},
        {"name": "web", "resource": "apps/v1/deployments", "namespace": "shop", "condition": "Available"},
        {
            "name": "claims",
            "resource": "v1/persistentvolumeclaims",
            "field": "status.phase",
            "equals": "Bound",
        },
    ]
    window = lab.window("drain", gates=own, timeouts={"backup": "1s"})
    assert gate(lab, "web", window) == "pass: 1 with status.conditions.Available.status True"
    refused = lab.pitwall("run", window, "--yes")
    assert refused.returncode == 1
    assert "backup: a backup is running" in refused.stderr
    (lab.scratch / "idle").touch()
    assert lab.pitwall("check", window).returncode == 0


def test_a_probe_on_a_node_asks_for_the_services_own_name(lab):
    class Ingress(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.headers["Host"] == host else 404)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Ingress) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"shop.example:{server.server_port}"
        window = lab.window(
            "drain",
            probes=[{"name": "shop", "url": f"http://{host}/", "node": "old"}],
            replacements=[{"runbook": "drain", "old": {"name": "worker-1", "ip": "127.0.0.1"}}],
        )
        verdict = gate(lab, "probes", window)
        server.shutdown()
    assert verdict.startswith("pass: 1 up")
