"""Pods that run, and could not be made again. The API server's own admission is the judge."""

import json

from harness import wait_until
from harness.apps import forecast, start_on_worker_1
from harness.manifests import manifest, pod_spec, workload
from harness.site import grant, kubeconfig_of
from harness.witness import changes


def deployment(name, **spec):
    return workload("Deployment", f"shop/{name}", pod_spec(**spec))


def test_a_pod_whose_secret_or_the_like_is_gone_will_not_start(lab):
    projected = {"name": "all", "projected": {"sources": [{"configMap": {"name": "settings"}}]}}
    secret = {"name": "all", "secret": {"secretName": "login"}}
    mounts = {"volumeMounts": [{"name": "all", "mountPath": "/mnt"}]}
    optional = {"envFrom": [{"secretRef": {"name": "never", "optional": True}}]}
    apps = [
        deployment("login", container={"envFrom": [{"secretRef": {"name": "login"}}]}),
        deployment("mounted", container=mounts, volumes=[secret]),
        deployment("projected", container=mounts, volumes=[projected]),
        deployment("account", serviceAccountName="robot"),
        deployment("urgent", priorityClassName="urgent"),
        deployment("fine", container=optional, volumes=[secret], imagePullSecrets=[{"name": "never"}]),
    ]
    named = [
        manifest("Secret", "shop/login", stringData={"password": "x"}),
        manifest("ConfigMap", "shop/settings"),
        manifest("ServiceAccount", "shop/robot"),
        manifest("PriorityClass", "urgent", value=10) | {"apiVersion": "scheduling.k8s.io/v1"},
    ]
    start_on_worker_1(lab, *named, *apps, **{app["metadata"]["name"]: 1 for app in apps})
    window = lab.window("drain")
    for file in ("watch.yaml", "prove.yaml"):
        grant(lab, file, "planner")
    sound = wait_until(
        lambda: (done := lab.pitwall("plan", window, kubeconfig_of(lab, "planner"))).returncode == 0 and done
    )
    assert "not proved" not in sound.stdout

    lab.kubectl("delete", "--filename=-", stdin="\n---\n".join(map(json.dumps, named)))
    found = wait_until(
        lambda: (rows := forecast(lab, window)) and rows["urgent"].startswith("will-not") and rows
    )
    for app, words in {
        "login": 'secrets "login" not found',
        "mounted": 'secrets "login" not found',
        "projected": 'configmaps "settings" not found',
        "account": 'serviceaccount "robot" not found',
        "urgent": "no PriorityClass with name urgent was found",
    }.items():
        assert found[app].startswith("will-not-start") and words in found[app]
    assert [found[app].split(":")[0] for app in ("fine", "web", "db")] == ["moves"] * 3
    assert [lab.pitwall(*verb, window).returncode for verb in (["plan"], ["check"], ["run", "--yes"])] == [
        1
    ] * 3
    assert lab.pitwall("do", window, "drain", "worker-1", "--yes").returncode == 1
    assert not changes(lab)


def test_a_rule_that_came_after_the_pods_refuses_the_drain(lab):
    window, before = (
        lab.window("drain"),
        {pod["metadata"]["uid"] for pod in lab.get("pods", "--all-namespaces")},
    )
    for hard, words in (
        ({"requests.memory": "8Gi"}, "failed quota: late: must specify requests.memory"),
        ({"pods": "2"}, "exceeded quota: late, requested: pods=1, used: pods=5, limited: pods=2"),
    ):
        lab.apply(manifest("ResourceQuota", "shop/late", spec={"hard": hard}))
        wait_until(lambda words=words: forecast(lab, window)["web"].startswith(f"will-not-start: {words}"))
    lab.kubectl("delete", "quota", "late", "--namespace=shop")
    lab.kubectl("label", "namespace", "shop", "pod-security.kubernetes.io/enforce=restricted")
    try:
        wait_until(
            lambda: forecast(lab, window)["db"].startswith('will-not-start: violates PodSecurity "restricted')
        )
        refused = lab.pitwall("run", window, "--yes")
    finally:
        lab.kubectl("label", "namespace", "shop", "pod-security.kubernetes.io/enforce-")
    assert refused.returncode == 1 and "PodSecurity" in refused.stderr and not changes(lab)
    assert {pod["metadata"]["uid"] for pod in lab.get("pods", "--all-namespaces")} == before
