"""The fixed address in front of the servers, for registration and for the kubelets."""

import asyncio
import contextlib
import re

from . import BALANCER

PROBE_TIMEOUT_S = 3


class Pool:
    """Passes connections on one port to a server that answers `path` with a certificate of the cluster.

    Without a path, the TLS handshake is the whole check.
    """

    def __init__(self, addresses, port, path, context, headers=None, on_change=None):
        self.port, self.context, self.on_change = port, context, on_change
        fields = "".join(
            f"{key}: {value}\r\n" for key, value in ({"Host": BALANCER} | (headers or {})).items()
        )
        self.question = path and f"GET {path} HTTP/1.1\r\n{fields}\r\n".encode()
        self.links = {address: set() for address in addresses}
        self.healthy = set()
        self.available = asyncio.Event()
        self.monitors = []

    async def serve(self):
        server = await asyncio.start_server(self.accept, BALANCER, self.port)
        await server.serve_forever()

    def mark(self, address, healthy):
        if healthy != (address in self.healthy):
            print(f"{address}:{self.port} is {'up' if healthy else 'down'}", flush=True)
            self.healthy ^= {address}
        if bool(self.healthy) != self.available.is_set():
            (self.available.set if self.healthy else self.available.clear)()
            if self.on_change:
                self.on_change(bool(self.healthy))
        # A dead server sends no reset. Its clients move only when there is somewhere to go.
        if not healthy and self.healthy:
            for writer in list(self.links[address]):
                writer.transport.abort()

    async def probe(self, reader, writer):
        writer.write(self.question)
        head = await reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", head.lower())
        if not length:
            raise EOFError
        await reader.readexactly(int(length[1]))
        return head.split()[1] == b"200"

    async def monitor(self, address):
        while True:
            writer = None
            with contextlib.suppress(OSError, EOFError):
                opening = asyncio.open_connection(address, self.port, ssl=self.context)
                reader, writer = await asyncio.wait_for(opening, PROBE_TIMEOUT_S)
                while self.question:
                    self.mark(address, await asyncio.wait_for(self.probe(reader, writer), PROBE_TIMEOUT_S))
                    await self.rest()
            if writer:
                writer.transport.abort()
            self.mark(address, bool(writer) and not self.question)
            await self.rest()

    async def rest(self):
        await asyncio.sleep(1 if self.healthy else 0.2)

    async def accept(self, reader, writer):
        # A port that nobody uses costs no probes.
        self.monitors = self.monitors or [asyncio.create_task(self.monitor(each)) for each in self.links]
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while not self.healthy:
                await asyncio.wait_for(self.available.wait(), 30)
            address = min(self.healthy)
            opening = asyncio.open_connection(address, self.port)
            far_reader, far_writer = await asyncio.wait_for(opening, PROBE_TIMEOUT_S)
            self.links[address] |= {writer, far_writer}
            await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))
            self.links[address] -= {writer, far_writer}


async def pump(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
