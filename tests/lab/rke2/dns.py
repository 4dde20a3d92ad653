"""A stand-in for CoreDNS: it answers for NAME.NAMESPACE.svc.cluster.local, from the API server's Services."""

import re
import socket
import struct
import sys

from labkit import GATEWAY, LabError, lab_path, spawn
from labkit.clients import administrator

PORT = 5353
SLICE = "/apis/discovery.k8s.io/v1/namespaces/kube-system/endpointslices/kube-dns"
SERVICE = re.compile(r"([a-z0-9-]+)\.([a-z0-9-]+)\.svc\.cluster\.local")
TYPE_A, SERVER_FAILURE, NO_SUCH_NAME = 1, 2, 3


def start():
    spawn(lab_path("logs/dns.log"), sys.executable, "-m", "rke2.dns", cwd=lab_path("code"))


def withdraw(_, planted):
    endpoint = {"addresses": [GATEWAY], "conditions": {"ready": not planted}}
    administrator().patch(SLICE, {"endpoints": [endpoint]})


def address_of(kube, name):
    if not (match := SERVICE.fullmatch(name)):
        return None
    service = kube.get(f"/api/v1/namespaces/{match[2]}/services/{match[1]}")
    return service["spec"]["clusterIP"] if service else None


def answer(kube, query):
    labels, at = [], 12
    while length := query[at]:
        labels.append(query[at + 1 : at + 1 + length].decode().lower())
        at += 1 + length
    question, (kind,) = query[12 : at + 5], struct.unpack_from("!H", query, at + 1)
    try:
        address = address_of(kube, ".".join(labels))
        code = 0 if address else NO_SUCH_NAME
    except LabError:
        address, code = None, SERVER_FAILURE
    records = []
    if address and kind == TYPE_A:
        records.append(struct.pack("!HHHIH", 0xC00C, TYPE_A, 1, 5, 4) + socket.inet_aton(address))
    return query[:2] + struct.pack("!5H", 0x8580 | code, 1, len(records), 0, 0) + question + b"".join(records)


def serve():
    kube, server = administrator(), socket.socket(type=socket.SOCK_DGRAM)
    server.bind((GATEWAY, PORT))
    while True:
        query, client = server.recvfrom(512)
        try:
            server.sendto(answer(kube, query), client)
        except (IndexError, ValueError, OSError, struct.error) as error:
            print(client, error, flush=True)


if __name__ == "__main__":
    serve()
