"""Port 50000: TLS, roles, forwarding to other nodes, and the log of changing requests."""

import json
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc import StatusCode
from labkit import LabError, lab_path

from . import MACHINES, certificates, wire
from .calls import CALLS
from .resources import Status

OPTIONS = [("grpc.max_receive_message_length", 32 << 20), ("grpc.use_local_subchannel_pool", 1)]
# Without these, a call to a node that has lost its power would never end.
OPTIONS += [("grpc.keepalive_time_ms", 600_000), ("grpc.keepalive_timeout_ms", 20_000)]
ENVELOPE = wire.schema(messages=[bytes])
LABEL = wire.schema(metadata=wire.METADATA)


def resolve(target):
    """A node knows its peers by their hostnames too."""
    for machine in MACHINES:
        try:
            hostname, address = (machine.home / "guest").read_text().split()
        except (OSError, ValueError):
            continue
        if hostname == target.partition(".")[0]:
            return address
    return target


class Apid(grpc.GenericRpcHandler):
    def __init__(self, node, credentials):
        self.node, self.credentials, self.channels = node, credentials, {}

    def service(self, details):
        def handle(data, context):
            try:
                yield from self.route(details.method, data, context)
            except Status as status:
                context.abort(*status.args)

        return grpc.unary_stream_rpc_method_handler(handle)

    def route(self, path, data, context):
        if not self.credentials:  # maintenance mode
            return self.execute(path, data, {"os:reader"})
        headers = context.invocation_metadata()
        one, many, claimed = (
            [it for key, it in headers if key == name] for name in ("node", "nodes", "talos-role")
        )
        roles = certificates.roles(context.auth_context()["x509_pem_cert"][0])
        if "os:impersonator" in roles:
            roles = set(claimed)
        local = {self.node.address, self.node.hostname, self.node.network.fqdn}
        if len(one) > 1:
            raise Status(StatusCode.INVALID_ARGUMENT, "node metadata must be single-valued")
        if not self.node.config.control_plane and not local.issuperset(one or many):
            raise Status(StatusCode.PERMISSION_DENIED, "no request forwarding")

        def ask(target):
            if target in local:
                return self.execute(path, data, roles)
            return self.forward(target, path, data, roles, min(context.time_remaining(), 300))

        if one or not many:
            return ask(one[0] if one else self.node.address)
        if path.startswith("/cosi."):
            raise Status(
                StatusCode.INVALID_ARGUMENT, f"one-2-many proxying is not supported for method {path}"
            )
        return fan_out(many, ask, path in CALLS and CALLS[path].streams)

    def forward(self, target, path, data, roles, timeout):
        """A channel is kept until it fails, since one that has failed waits before it dials again."""
        peer = f"ipv4:{resolve(target)}:50000"
        # A kept channel may lead to a boot that has ended, so it is only for what is safe to send again.
        reads = path.startswith("/cosi.") or (
            path in CALLS and not (CALLS[path].changes or CALLS[path].streams)
        )
        kept = self.channels.get(peer) if reads else None
        channel = kept or grpc.secure_channel(peer, self.credentials, OPTIONS)
        self.channels[peer] = channel
        try:
            yield from channel.unary_stream(path)(data, timeout, [("talos-role", it) for it in roles])
        except grpc.RpcError as error:
            if error.code() in (StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED):
                self.channels.pop(peer, None)
            if not (kept and "reset by peer" in error.details()):
                raise Status(error.code(), error.details()) from error
            yield from self.forward(target, path, data, roles, timeout)

    def execute(self, path, data, roles):
        if not (call := CALLS.get(path)):
            raise Status(StatusCode.UNIMPLEMENTED, f"unknown method {path}")
        request, code = {}, StatusCode.OK
        try:
            request = wire.decode(call.request, data)
            yield from call.answer(self.node, request, roles)
        except Status as status:
            code = status.args[0]
            raise
        except LabError as error:
            raise Status(code := StatusCode.UNKNOWN, str(error)) from error
        finally:
            if call.changes:
                self.record(path.rpartition("/")[2], request, code)

    def record(self, method, request, code):
        entry = {
            "machine": self.node.machine.name,
            "method": method,
            "request": request,
            "code": code.value[0],
        }
        with open(lab_path("talos/requests.jsonl"), "a") as log:
            log.write(json.dumps(entry, default=wire.digest) + "\n")


def fan_out(targets, ask, streams):
    """Labels each node's messages. A node's failure becomes one more message, under the status OK."""

    def messages(target):
        try:
            for reply in ask(target):
                for message in [reply] if streams else wire.decode(ENVELOPE, reply).get("messages", []):
                    yield message + wire.encode(LABEL, {"metadata": {"hostname": target}})
        except Status as status:
            code, text = status.args
            error = f"rpc error: code = {code.name.title().replace('_', '')} desc = {text}"
            failure = {"hostname": target, "error": error, "status": {"code": code.value[0], "message": text}}
            yield wire.encode(LABEL, {"metadata": failure})

    everything = (message for target in targets for message in messages(target))
    return everything if streams else [wire.encode(ENVELOPE, {"messages": everything})]


def serve(node, ca, key, crt):
    """Without a CA, as in maintenance mode, anyone may call."""
    server = grpc.server(
        ThreadPoolExecutor(64),
        [Apid(node, ca and grpc.ssl_channel_credentials(ca, key, crt))],
        options=OPTIONS,
    )
    server.add_secure_port("0.0.0.0:50000", grpc.ssl_server_credentials([(key, crt)], ca, bool(ca)))
    server.start()
    return server
