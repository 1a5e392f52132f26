"""delay.py OWN_PORT PORT MS: passes connections on to a port on loopback, so that each round trip takes MS longer."""

import asyncio
import sys
from typing import cast


class Link(asyncio.Protocol):
    def __init__(self, delay: float, other: asyncio.Transport | None = None) -> None:
        self.delay, self.other = delay, other

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        if self.other is None:
            own = cast(asyncio.Transport, transport)
            own.pause_reading()
            self.connecting = asyncio.create_task(self.connect(own))

    async def connect(self, own: asyncio.Transport) -> None:
        loop = asyncio.get_running_loop()
        self.other, _ = await loop.create_connection(lambda: Link(0, own), "127.0.0.1", int(sys.argv[2]))
        own.resume_reading()

    def data_received(self, data: bytes) -> None:
        assert self.other
        if self.delay:
            asyncio.get_running_loop().call_later(self.delay, self.other.write, data)
        else:
            self.other.write(data)

    def connection_lost(self, _: Exception | None) -> None:
        if self.other:
            asyncio.get_running_loop().call_later(self.delay, self.other.close)


async def main() -> None:
    loop, delay = asyncio.get_running_loop(), float(sys.argv[3]) / 1000
    server = await loop.create_server(lambda: Link(delay), "127.0.0.1", int(sys.argv[1]), backlog=1024)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
