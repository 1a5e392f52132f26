"""Bare MCP clients, over stdio and HTTP, and what Linux knows of a server's process."""

import json
import os
import select
import signal
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).resolve().parent.parent
WORK = Path(os.environ.get("BENCH_DIR", ROOT / "target/bench"))
SERVER = str(ROOT / "target/release/toolspec-server")
TOOLSPEC = str(ROOT / "target/release/toolspec")
KEY = "bench-bench-bench-bench-bench-bench"
VERSION = "2025-06-18"
PATIENCE = 60


def rpc(number: int | None, method: str, params: dict[str, Any]) -> bytes:
    head: dict[str, Any] = {"jsonrpc": "2.0"} if number is None else {"jsonrpc": "2.0", "id": number}
    return json.dumps({**head, "method": method, "params": params}, separators=(",", ":")).encode()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def median_ms(action: Callable[[], object], times: int) -> float:
    spans = []
    for _ in range(times):
        start = time.perf_counter()
        action()
        spans.append(time.perf_counter() - start)
    return statistics.median(spans) * 1000


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print("\n| " + " | ".join(header) + " |\n|---" + "|--:" * (len(header) - 1) + "|")
    for row in rows:
        print(
            "| " + " | ".join(figure(cell) if isinstance(cell, float) else str(cell) for cell in row) + " |", flush=True
        )


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


class Connection:
    """HTTP/1.1 with keep-alive, on loopback."""

    def __init__(self, port: int) -> None:
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE)
                break
            except ConnectionRefusedError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.0005)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port, self.buffer, self.head = port, bytearray(), b""

    def frame(self, line: str, body: bytes = b"", headers: str = "") -> bytes:
        start = f"{line} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\nContent-Type: application/json\r\n"
        return f"{start}{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body

    def ask(self, request: bytes) -> bytes:
        self.socket.sendall(request)
        while (body := self.receive()) is None:
            pass
        return body

    def header(self, name: bytes) -> str | None:
        start = self.head.lower().find(b"\r\n" + name + b":")
        return None if start < 0 else self.head[start + len(name) + 3 :].split(b"\r\n")[0].strip().decode()

    def receive(self) -> bytes | None:
        """The body, once all of it is there."""
        # Acknowledging at once spares a server without TCP_NODELAY a stall of 40 ms.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        chunk = self.socket.recv(1 << 18)
        assert chunk, "the connection closed"
        self.buffer += chunk
        if (end := self.buffer.find(b"\r\n\r\n")) < 0:
            return None
        self.head = bytes(self.buffer[: end + 2])
        is_chunked = self.header(b"transfer-encoding") is not None
        if is_chunked and not self.buffer.endswith(b"\r\n0\r\n\r\n"):
            return None
        if not is_chunked and len(self.buffer) - end - 4 < int(self.header(b"content-length") or 0):
            return None
        body, self.buffer = bytes(self.buffer[end + 4 :]), bytearray()
        return unchunk(body) if is_chunked else body


def unchunk(body: bytes) -> bytes:
    parts, start = [], 0
    while size := int(body[start : (line_end := body.index(b"\r\n", start))], 16):
        parts.append(body[line_end + 2 : line_end + 2 + size])
        start = line_end + size + 4
    return b"".join(parts)


class Client:
    """Starts a server, shakes hands and lists its tools. Its standard streams are sockets, as under a Node client."""

    def __init__(self, command: Sequence[str], env: dict[str, str], port: int | None = None) -> None:
        (self.input, their_input), (self.output, their_output) = socket.socketpair(), socket.socketpair()
        self.output.settimeout(PATIENCE)
        self.pending, self.last_id = bytearray(), 1
        self.headers = f"Authorization: Bearer {KEY}\r\nAccept: application/json, text/event-stream\r\n"
        with open(WORK / "server.log", "wb") as log, their_input, their_output:
            start = time.perf_counter()
            self.process = subprocess.Popen(
                command,
                stdin=their_input.fileno(),
                stdout=log.fileno() if port else their_output.fileno(),
                stderr=log,
                env=os.environ | env,
                start_new_session=True,
            )
        self.http = Connection(port) if port else None
        hello = {"protocolVersion": VERSION, "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self.one(self.frame(rpc(0, "initialize", hello)))
        if self.http:
            session = self.http.header(b"mcp-session-id")
            self.headers += f"MCP-Protocol-Version: {VERSION}\r\n" + (
                f"Mcp-Session-Id: {session}\r\n" if session else ""
            )
        ready = self.frame(rpc(None, "notifications/initialized", {}))
        _ = self.http.ask(ready) if self.http else self.input.send(ready)
        listing = self.one(self.frame(rpc(1, "tools/list", {})))
        self.start_ms = (time.perf_counter() - start) * 1000
        self.tools: list[Any] = message(listing)["result"]["tools"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def frame(self, text: bytes) -> bytes:
        return self.http.frame("POST /mcp", text, self.headers) if self.http else text + b"\n"

    def request(self, tool: str, arguments: object) -> bytes:
        self.last_id += 1
        return self.frame(rpc(self.last_id, "tools/call", {"name": tool, "arguments": arguments}))

    def call(self, tool: str, arguments: object, status: str) -> Any:
        """One call of toolspec, which must end with `status`."""
        result = json.loads(message(self.one(self.request(tool, arguments)))["result"]["content"][0]["text"])
        assert result["status"] == status, result
        return result

    def one(self, request: bytes) -> bytes:
        if self.http:
            return self.http.ask(request)
        self.input.sendall(request)
        return self.lines()[0]

    def many(self, requests: Sequence[bytes], width: int) -> list[bytes]:
        """Keeps `width` requests in flight."""
        if self.http:
            return many_over_http(self.http.port, requests, width)
        replies: list[bytes] = []
        sent = 0
        while len(replies) < len(requests):
            batch = requests[sent : len(replies) + width]
            self.input.sendall(b"".join(batch))
            sent += len(batch)
            replies += self.lines()
        return replies

    def lines(self) -> list[bytes]:
        while b"\n" not in (chunk := self.output.recv(1 << 18)):
            assert chunk, f"the server ended: {(WORK / 'server.log').read_text()[-500:]}"
            self.pending += chunk
        *lines, rest = (bytes(self.pending) + chunk).split(b"\n")
        self.pending = bytearray(rest)
        return lines

    def mib(self, key: str) -> float:
        """`VmRSS` is the memory in use, and `VmHWM` its peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{key}:")[1].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        # The id of another process's CPU clock, as clock_getcpuclockid(3) makes it.
        return time.clock_gettime((~self.process.pid << 3) | 2)


def many_over_http(port: int, requests: Sequence[bytes], width: int) -> list[bytes]:
    waiting, poll, connections = iter(requests), select.poll(), {}
    for _ in range(width):
        connection = Connection(port)
        connections[connection.socket.fileno()] = connection
        poll.register(connection.socket, select.POLLIN)
        connection.socket.sendall(next(waiting))
    replies: list[bytes] = []
    while len(replies) < len(requests):
        ready = poll.poll(PATIENCE * 1000)
        assert ready, "no reply in time"
        for number, _ in ready:
            if (body := connections[number].receive()) is not None:
                replies.append(body)
                if request := next(waiting, None):
                    connections[number].socket.sendall(request)
    return replies


def message(reply: bytes) -> Any:
    """A JSON-RPC message, on its own or as the last event of a stream."""
    return json.loads(reply if reply.startswith(b"{") else reply.rsplit(b"data:", 1)[1].split(b"\n")[0])
