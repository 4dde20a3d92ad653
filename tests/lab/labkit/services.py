"""The one process for what belongs to no host: the balancer, the controllers and the CSI attacher."""

import asyncio
import signal
import threading

from . import LabError, lab_path, machines, spawn
from .balancer import Pool
from .clients import ATTACHMENTS, administrator, tls_context


class Controllers:
    """The controller manager and the scheduler, which outlive any one server.

    While no API server answers, the controller manager is held, as a real one is by losing its
    leader's lease. Otherwise it would blame the nodes for the heartbeats that it could not see.
    """

    HEARTBEATS_RESUME_S = 3

    def __init__(self):
        self.manager = None
        self.release = None

    def start(self):
        pki = lab_path("pki")
        common = [f"--kubeconfig={pki}/controllers.kubeconfig", "--leader-elect=false", "--secure-port=0"]
        spawn(lab_path("logs/scheduler.log"), "kube-scheduler", *common)
        self.manager = spawn(
            lab_path("logs/controller-manager.log"),
            "kube-controller-manager",
            *common,
            f"--root-ca-file={pki}/server-ca.crt",
            f"--service-account-private-key-file={pki}/service.key",
            f"--flex-volume-plugin-dir={lab_path('disks/volume-plugins')}",
            "--node-monitor-period=1s",
            "--node-monitor-grace-period=12s",
            "--pvclaimbinder-sync-period=1s",
            "--kube-api-qps=200",
            "--kube-api-burst=200",
        )

    def api_changed(self, available):
        if self.manager is None:
            self.start()
        elif not available:
            if self.release:
                self.release.cancel()
            self.manager.send_signal(signal.SIGSTOP)
            self.release = None
        elif self.release is None:
            loop = asyncio.get_running_loop()
            self.release = loop.call_later(self.HEARTBEATS_RESUME_S, self.manager.send_signal, signal.SIGCONT)


def attachment_status(node):
    for machine in machines.everyone():
        if machine.hostname == node and machine.is_on and "no-disk-uuid" in machine.faults:
            return {"attached": False, "attachError": {"message": f"disk.EnableUUID is not set on {machine.name}"}}
    return {"attached": True}


def attach_volumes():
    kube = administrator()
    while True:
        try:
            for attachments in kube.follow(ATTACHMENTS):
                for name, attachment in attachments.items():
                    status = attachment_status(attachment["spec"]["nodeName"])
                    if not attachment["status"]["attached"] and attachment["status"] != status:
                        kube.patch(f"{ATTACHMENTS}/{name}/status", {"status": {"attachError": None} | status})
        except LabError as error:
            print(error, flush=True)


async def serve():
    servers = {machine.ip for machine in machines.everyone() if machine.role == "server"}
    cluster = tls_context(lab_path("pki/server-ca"), lab_path("pki/admin"))
    etcd = tls_context(lab_path("pki/etcd/server-ca"), lab_path("pki/etcd/client"))
    threading.Thread(target=attach_volumes, daemon=True).start()
    await asyncio.gather(
        Pool(servers, 6443, "/readyz", cluster, Controllers().api_changed).serve(),
        Pool(servers, 9345, "/ping", cluster).serve(),
        Pool(servers, 2379, "/health", etcd).serve(),
    )


if __name__ == "__main__":
    asyncio.run(serve())
