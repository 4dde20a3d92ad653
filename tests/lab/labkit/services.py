"""The one process for what belongs to no host: the balancer, the controllers, the attacher, the registry."""

import asyncio
import importlib
import os
import threading
import time

from . import LabError, lab_path, machines, registry, run, spawn
from .balancer import Pool
from .clients import ATTACHMENTS, administrator, tls_context


class Controllers:
    """The controller manager and the scheduler, which outlive any one server.

    When no API server has answered for a while, the controller manager starts afresh, as a real one
    does on losing its leader's lease. Otherwise it would blame the nodes for the missed heartbeats.
    """

    PATIENCE_S = 2

    def __init__(self):
        self.scheduler = self.manager = self.countdown = None

    def start(self):
        pki = lab_path("pki")
        common = [f"--kubeconfig={pki}/controllers.kubeconfig", "--leader-elect=false", "--secure-port=0"]
        self.scheduler = self.scheduler or spawn(lab_path("logs/scheduler.log"), "kube-scheduler", *common)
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

    def stop(self):
        self.manager.kill()
        self.manager.wait()
        self.manager = None

    async def supervise(self):
        """The manager exits if a connection breaks while it starts. A kubelet would start it again."""
        while True:
            await asyncio.sleep(1)
            if self.manager and self.manager.poll() is not None:
                self.start()

    def api_changed(self, available):
        if not available:
            self.countdown = asyncio.get_running_loop().call_later(self.PATIENCE_S, self.stop)
        elif self.manager:
            self.countdown.cancel()
        else:
            self.start()


def attachment_status(node):
    for machine in machines.everyone():
        if machine.hostname == node and machine.is_on and "no-disk-uuid" in machine.faults:
            return {
                "attached": False,
                "attachError": {"message": f"disk.EnableUUID is not set on {machine.name}"},
            }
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


def reboot_on_request():
    """Passes vCenter by, since a machine that reboots never loses power."""
    inventory = machines.everyone()
    while True:
        time.sleep(0.2)
        for machine in inventory:
            if (request := machine.home / "reboot").exists():
                for verb in ("shutdown", "off", "on") if machine.is_on else ():
                    run(lab_path("code/labkit/hypervisor"), verb, machine.name)
                request.unlink()


async def serve():
    servers = {machine.ip for machine in machines.everyone() if machine.role == "server"}
    cluster = tls_context(lab_path("pki/server-ca"), lab_path("pki/admin"))
    pools = importlib.import_module(os.environ["LAB_PROFILE"] + ".profile").pools(servers)
    controllers = Controllers()
    pools.append(Pool(servers, 6443, "/readyz", cluster, on_change=controllers.api_changed))
    for service in (attach_volumes, reboot_on_request, registry.serve):
        threading.Thread(target=service, daemon=True).start()
    await asyncio.gather(controllers.supervise(), *(pool.serve() for pool in pools))


if __name__ == "__main__":
    asyncio.run(serve())
