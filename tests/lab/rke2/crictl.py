"""A stand-in for `crictl pull IMAGE`. The pull is real: containerd's CRI makes it, as for the kubelet."""

import json
import os
import sys
from pathlib import Path

import grpc
import yaml


def first_field(data):
    length, size = bytearray(), len(data)
    while size > 127:
        length.append(size & 127 | 128)
        size >>= 7
    return b"\n" + length + bytes([size]) + data


def pull(endpoint, image):
    with grpc.insecure_channel(endpoint, [("grpc.default_authority", "localhost")]) as channel:
        call = channel.unary_unary("/runtime.v1.ImageService/PullImage")
        return call(first_field(first_field(image.encode())))[2:].decode()


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] != "pull":
        sys.exit("usage: crictl pull IMAGE")
    settings = yaml.safe_load(Path(os.environ.get("CRI_CONFIG_FILE", "/etc/crictl.yaml")).read_text())
    try:
        print("Image is up to date for", pull(settings["runtime-endpoint"], sys.argv[2]))
    except grpc.RpcError as error:
        message = f"pulling image: rpc error: code = {error.code().name} desc = {error.details()}"
        sys.exit(f"level=fatal msg={json.dumps(message)}")
