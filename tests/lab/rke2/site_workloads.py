"""Adds workloads like a real site's to a running lab, and runs the stand-ins that they need."""

import base64
import contextlib
import os
import shutil
import signal
import sys

from labkit import LabError, await_none, lab_path, machines, pki, spawn, workloads, write
from labkit.clients import Refused, administrator

from . import cnpg, webhook

STAND_INS = ("cnpg", "webhook")
LOCAL_VOLUME = "/var/lib/local-path-provisioner/archive"
MANIFESTS = workloads.manifests("rke2/site_workloads.yaml")
(WEBHOOK,) = [each for each in MANIFESTS if each["kind"] == "ValidatingWebhookConfiguration"]


def pid_file(name):
    return lab_path("site-workloads", f"{name}.pid")


def start_stand_ins():
    pki.issue(lab_path("pki/server-ca"), webhook.key_pair(), "/CN=admission", ["admission.policy.svc"])
    for name in STAND_INS:
        log = lab_path("logs", f"{name}.log")
        process = spawn(log, sys.executable, "-m", f"rke2.{name}", cwd=lab_path("code"))
        write(pid_file(name), str(process.pid))


def database_obstacle(kube):
    (cluster,) = kube.items(cnpg.CLUSTERS)
    if cluster.get("status", {}).get("phase") != cnpg.HEALTHY:
        return "the database is not healthy"
    budget = kube.get("/apis/policy/v1/namespaces/data/poddisruptionbudgets/pg-primary")
    return None if budget["status"]["currentHealthy"] == 1 else "budget data/pg-primary has no primary"


def webhook_obstacle(kube):
    """Only the webhook itself denies this pod, so its words show that it is asked and answers."""
    pod = {"metadata": {"name": "trial"}, "spec": {"containers": [{"name": "main", "image": "trial:latest"}]}}
    try:
        kube.create("/api/v1/namespaces/default/pods?dryRun=All", pod)
    except Refused as refusal:
        return None if webhook.DENIAL in str(refusal) else str(refusal)
    return "the webhook is not asked yet"


def add():
    kube = administrator()
    if pid_file(STAND_INS[0]).exists():
        raise LabError("the workloads are there already; `reset` removes them")
    if reason := workloads.node_obstacle(kube, ["worker-1", "worker-2"]):
        raise LabError(f"the workloads start on worker-1 and worker-2, but {reason}")
    start_stand_ins()
    write(machines.find("worker-1").path(f"{LOCAL_VOLUME}/2019.tar"), "the only copy\n")
    # The Cluster is refused until its definition is served. The webhook would bar its own first pods.
    await_none(lambda: workloads.create(kube, [each for each in MANIFESTS if each is not WEBHOOK]))
    count = len(kube.items("/api/v1/nodes"))
    await_none(lambda: workloads.owner_obstacle(kube, count) or database_obstacle(kube), interval=0.5)
    authority = base64.b64encode(lab_path("pki/server-ca.crt").read_bytes()).decode()
    WEBHOOK["webhooks"][0]["clientConfig"]["caBundle"] = authority
    workloads.create(kube, [WEBHOOK])
    await_none(lambda: webhook_obstacle(kube))


def stop(kube):
    """Ends what would hinder a reset, or outlast it. The objects then go like any others that were added."""
    if not pid_file(STAND_INS[0]).exists():
        return
    kube.delete(f"{workloads.collection(WEBHOOK)}/{WEBHOOK['metadata']['name']}")
    for name in STAND_INS:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid_file(name).read_text()), signal.SIGKILL)
    shutil.rmtree(lab_path("site-workloads"))
    shutil.rmtree(machines.find("worker-1").path(LOCAL_VOLUME), ignore_errors=True)
