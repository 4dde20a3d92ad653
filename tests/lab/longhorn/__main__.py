"""Runs the controllers and the webhook until Longhorn's namespace is deleted, as a reset does."""

import threading
import time

from labkit import LabError
from labkit.clients import administrator
from rke2.webhook import serve

from . import NAMESPACE, Snapshot, instance_managers, nodes, volumes, webhook


def is_installed(kube):
    namespace = kube.get(f"/api/v1/namespaces/{NAMESPACE}")
    return namespace and "deletionTimestamp" not in namespace["metadata"]


def main():
    kube = administrator()
    threading.Thread(
        target=serve, args=(webhook.PORT, webhook.key_pair(), webhook.decide), daemon=True
    ).start()
    while True:
        try:
            if not is_installed(kube):
                return
            snapshot = Snapshot(kube)
            for controller in (nodes, volumes, instance_managers):
                controller.reconcile(snapshot)
        except (LabError, OSError) as error:
            print(error, flush=True)
        time.sleep(0.5)


main()
