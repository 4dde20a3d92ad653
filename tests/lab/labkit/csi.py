"""A stand-in for a CSI node plugin, run in a pod. A volume is a directory that every host can reach."""

import ctypes
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc

DRIVER = "csi.lab.test"
SOCKET = f"/var/lib/kubelet/plugins_registry/{DRIVER}.sock"
MS_BIND = 4096
libc = ctypes.CDLL(None, use_errno=True)


def encode(*strings):
    """A protobuf message whose fields 1, 2... are these strings, each shorter than 128 bytes."""
    return b"".join(
        bytes([number << 3 | 2, len(text)]) + text.encode() for number, text in enumerate(strings, 1)
    )


def decode(message):
    """The length-delimited fields of a protobuf message, by number."""
    stream, fields = iter(message), {}

    def varint():
        byte = next(stream)
        return byte if byte < 128 else byte - 128 + (varint() << 7)

    for tag in stream:
        value = varint()
        if tag & 7 == 2:
            fields[tag >> 3] = bytes(next(stream) for _ in range(value))
    return fields


def publish(request):
    source, target = b"/volumes/" + request[1], request[4]
    for directory in (source, target):
        os.makedirs(directory, exist_ok=True)
    if not os.path.ismount(target) and libc.mount(source, target, None, MS_BIND, None):
        raise OSError(ctypes.get_errno(), "mount")


def unpublish(request):
    while libc.umount(request[2]) == 0:
        pass
    if os.path.exists(request[2]):
        os.rmdir(request[2])


CALLS = {
    "GetInfo": lambda _: encode("CSIPlugin", DRIVER, SOCKET, "1.0.0"),
    "NotifyRegistrationStatus": lambda _: None,
    "NodeGetInfo": lambda _: encode(os.environ["NODE_NAME"]),
    "NodeGetCapabilities": lambda _: None,
    "NodePublishVolume": publish,
    "NodeUnpublishVolume": unpublish,
}


class Plugin(grpc.GenericRpcHandler):
    def service(self, details):
        call = CALLS.get(details.method.rpartition("/")[2])
        return call and grpc.unary_unary_rpc_method_handler(lambda request, _: call(decode(request)) or b"")


def serve():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    server = grpc.server(ThreadPoolExecutor(2), [Plugin()])
    server.add_insecure_port(f"unix://{SOCKET}")
    server.start()
    while not (broken := os.path.exists("/faults/broken-csi")) and not signal.sigtimedwait(
        [signal.SIGTERM], 1
    ):
        pass
    os.unlink(SOCKET)  # which takes the driver out of the CSINode
    print("the driver lost its storage backend" if broken else "stopping", file=sys.stderr, flush=True)
    os._exit(broken)


serve()
