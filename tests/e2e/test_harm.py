"""What a drain must not do to the workloads of a real site, with kubectl as the witness."""

from harness import wait_until
from harness.apps import forecast, pods_of, serving, start_on_worker_1
from harness.manifests import (
    HOSTNAME,
    bound_claim,
    budget,
    manifest,
    node_term,
    pod_spec,
    selecting,
    workload,
)
from harness.witness import changes, cordoned, records


def job(name, **spec):
    made = workload("Job", f"shop/{name}", pod_spec())
    made["spec"] |= spec
    return made


def test_a_drain_whose_successors_cannot_start_stops_with_the_application_serving(lab):
    """No forecast can see that a Secret has lost a key."""
    secret = {
        "env": [{"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "login", "key": "password"}}}]
    }
    app = workload("Deployment", "shop/api", pod_spec(container=secret), replicas=2)
    # A kubelet that does not watch the Secret yet may first report a cache timeout, for some 15 seconds.
    reader = workload("Deployment", "shop/reader", pod_spec(container=secret, nodeName="worker-2"))
    start_on_worker_1(
        lab, manifest("Secret", "shop/login", stringData={"password": "x"}), app, reader, api=2, reader=1
    )
    lab.kubectl("patch", "secret", "login", "--namespace=shop", "--type=merge", '--patch={"data": null}')
    window = lab.window("drain", timeouts={"workloads": "8s"})

    stopped = lab.pitwall("run", window, "--yes")
    assert stopped.returncode == 1
    assert records(lab, "stop", cause="workloads")
    assert "shop/api 1/2 ready: CreateContainerConfigError: couldn't find key password" in stopped.stderr
    assert len(serving(lab, "api")) == 1

    back = lab.pitwall("rollback", window, "--yes")
    assert back.returncode == 0
    assert "Still down: shop/api 1/2 ready" in back.stdout.splitlines()[-1]
    assert len(serving(lab, "api")) == 1

    # Now its newer pod is failing, so the last ready one is not put at risk at all.
    assert forecast(lab, window)["api"].startswith("blocked: its successor may never start")


def test_a_replica_sets_own_error_is_named(lab):
    start_on_worker_1(lab, workload("Deployment", "shop/api", pod_spec()), api=1)
    lab.apply(manifest("ResourceQuota", "shop/allowance", spec={"hard": {"requests.memory": "8Gi"}}))
    wait_until(lambda: lab.get("quota", "allowance", "--namespace=shop")["status"].get("used"))
    lab.kubectl("scale", "deployment/api", "--namespace=shop", "--replicas=2")
    window = lab.window("drain")

    wait_until(lambda: "failed quota: allowance" in forecast(lab, window)["api"])
    assert lab.pitwall("run", window, "--yes").returncode == 1
    assert not changes(lab)


def test_what_cannot_be_had_back_needs_consent_before_the_first_change(lab):
    ignores = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}
    fails = {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [0, 42]}}]}
    marked = workload("Deployment", "shop/train", pod_spec())
    marked["spec"]["template"]["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    start_on_worker_1(
        lab,
        job("migrate", backoffLimit=0),
        job("strict", podFailurePolicy=fails),
        job("indexed", completionMode="Indexed", completions=1, backoffLimitPerIndex=0),
        job("patient", backoffLimit=0, podFailurePolicy=ignores),
        job("nightly"),
        marked,
        *bound_claim("shop/backups", {"local": {"path": "/var/lib"}}, node_term(HOSTNAME, "worker-1")),
        **dict.fromkeys(("migrate", "strict", "indexed", "patient", "nightly", "train"), 1),
    )
    window = lab.window("rke2-worker", only=0)

    refused = lab.pitwall("run", window, "--yes")
    assert refused.returncode == 1
    # The forecast's warning also names the Jobs that only start again.
    losses = "\n".join(line for line in refused.stderr.splitlines() if "drain-forecast" not in line)
    for word in ("shop/migrate", "shop/strict", "shop/indexed", "do-not-disrupt", "claim shop/backups"):
        assert word in losses
    assert "shop/patient" not in losses
    assert "shop/nightly" not in losses
    assert "needs --delete-local-data" in lab.pitwall("run", window, "--yes", "--force").stderr
    assert "needs --force" in lab.pitwall("run", window, "--yes", "--delete-local-data").stderr
    lab.apply(*bound_claim("shop/later", {"local": {"path": "/var/lib"}}, node_term(HOSTNAME, "worker-2")))
    both = lab.window("rke2-worker")
    assert "claim shop/later" in lab.pitwall("run", both, "--all", "--yes", "--force").stderr
    assert (
        "--delete-local-data gives up the local volume of claim shop/later"
        in lab.pitwall("check", both).stdout
    )
    assert not changes(lab)
    assert lab.power("status", "worker-4") == "off"
    assert "every step can be rolled back" not in lab.pitwall("plan", window).stdout


def webhook(kind, app, **selectors):
    hook = {
        "name": f"{app}.lab.test",
        "failurePolicy": "Fail",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
        ],
        "clientConfig": {"service": {"namespace": "shop", "name": app}},
    }
    config = manifest(f"{kind}WebhookConfiguration", app, webhooks=[hook | selectors])
    return [
        config | {"apiVersion": "admissionregistration.k8s.io/v1"},
        manifest("Service", f"shop/{app}", spec={"selector": {"app": app}, "ports": [{"port": 443}]}),
    ]


def test_the_plan_sees_webhooks_finalizers_and_budgets_that_cannot_count(lab):
    apps = dict.fromkeys(("door", "sidecar", "policy", "away", "build"), 1) | {"api": 2}
    start_on_worker_1(
        lab, *(workload("Deployment", f"shop/{a}", pod_spec(), n) for a, n in apps.items()), **apps
    )
    stuck = "pod/" + pods_of(lab, "build")[0]["metadata"]["name"], "--namespace=shop"
    lab.kubectl(
        "patch", *stuck, "--type=merge", '--patch={"metadata": {"finalizers": ["lab.test/reporter"]}}'
    )
    lab.kubectl("delete", "deployment/build", "--namespace=shop")
    finished = workload("Job", "shop/api", pod_spec(container={"command": ["true"]}, nodeName="worker-2"))
    lab.apply(finished)
    lab.kubectl("wait", "job/api", "--namespace=shop", "--for=condition=Complete")
    lab.kubectl("wait", *stuck, "--for=jsonpath={.status.containerStatuses[0].state.terminated}")
    here, elsewhere = ({"matchLabels": {"kubernetes.io/metadata.name": name}} for name in ("shop", "other"))
    lab.apply(
        budget("shop/api", "api", maxUnavailable=1),
        *webhook("Validating", "door", namespaceSelector=here, objectSelector=selecting("door")),
        *webhook("Mutating", "sidecar", objectSelector=selecting("meshed")),
        *webhook("Validating", "policy", objectSelector=selecting("meshed")),
        *webhook("Mutating", "away", namespaceSelector=elsewhere),
    )
    lab.kubectl(
        "wait", "pdb/api", "--namespace=shop", "--for=jsonpath={.status.conditions[0].reason}=SyncFailed"
    )
    window = lab.window("drain", drain={"surge": "never"})

    found = wait_until(lambda: (rows := forecast(lab, window)) and "build" in rows and rows)
    assert found["door"].startswith("blocked: it alone serves the fail-closed webhook door.lab.test")
    surging = forecast(lab, lab.window("drain"))
    assert "surge, as it is the only pod of the webhook policy.lab.test" in surging["policy"]
    for app in ("sidecar", "policy", "away"):
        assert found[app].startswith("moves"), found[app]
        assert f"no pod that the webhook {app}.lab.test checks" in found[app]
    assert found["build"].startswith("stays: it has ended, but the finalizer lab.test/reporter")
    assert found["api"].startswith("blocked: budget shop/api can never allow one: its controller says")


def test_a_pod_that_is_put_back_by_name_stays_and_anothers_cordon_too(lab):
    start_on_worker_1(lab, workload("Deployment", "shop/agent", pod_spec(nodeName="worker-1")), agent=1)
    before = pods_of(lab, "agent")[0]["metadata"]
    window = lab.window("drain")

    done = lab.pitwall("run", window, "--yes")
    assert done.returncode == 0
    assert f"[ ] old node drained: worker-1 still has shop/{before['name']}" in done.stdout
    assert [pod["metadata"]["uid"] for pod in serving(lab, "agent")] == [before["uid"]]

    lab.kubectl("uncordon", "worker-1")
    lab.kubectl("cordon", "worker-1")
    assert "this window's cordon of worker-1 is gone" in lab.pitwall("rollback", window, "--yes").stdout
    assert cordoned(lab, "worker-1")
