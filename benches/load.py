"""Many callers at once: PostgreSQL at a distance, replicas, and large replies beside small ones."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from backend import applications, nginx, settings
from interfaces import UNLIMITED, Row, fresh_store, ms
from wire import KEY, ROOT, SERVER, Client, Connection, free_port, many_over_http, table

NOBODY = 65534
MEMORY_CAP_MIB = 512


@contextmanager
def running(command: list[str], port: int, **options: Any) -> Iterator[int]:
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            Connection(port).socket.close()
            yield port
        finally:
            process.terminate()


@contextmanager
def postgres() -> Iterator[int]:
    with tempfile.TemporaryDirectory() as folder:
        # It will not run as root.
        user, port = os.getuid() or NOBODY, free_port()
        shutil.chown(folder, user)
        setup = ["initdb", "-D", folder, "-U", "bench", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(setup, user=user, cwd=folder, check=True, capture_output=True)
        serve = ["postgres", "-D", folder, "-h", "127.0.0.1", "-k", "", "-p", str(port)]
        with running(serve, port, user=user, cwd=folder):
            while subprocess.call(["pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]):
                time.sleep(0.1)
            yield port


@contextmanager
def delayed(port: int, delay_ms: float) -> Iterator[int]:
    own = free_port()
    with running([sys.executable, f"{ROOT}/benches/delay.py", str(own), str(port), str(delay_ms)], own):
        yield own


def served(env: dict[str, str], *flags: str) -> Client:
    port = free_port()
    return Client([SERVER, "serve", "--http", f"127.0.0.1:{port}", *flags], env, port)


def rest(client: Client, tool: str, arguments: object) -> bytes:
    assert client.http
    return client.http.frame(f"POST /tools/{tool}", json.dumps(arguments).encode(), f"Authorization: Bearer {KEY}\r\n")


def statuses(client: Client, requests: list[bytes], callers: int) -> Counter[str]:
    assert client.http
    results = map(json.loads, many_over_http(client.http.port, requests, callers))
    return Counter("told to wait" if "retryAfter" in result else result["status"] for result in results)


def write(client: Client, callers: int, count: int) -> None:
    first = time.time_ns() // 1000 % 10**10 * 10**4
    requests = [rest(client, "set_product_status", {"id": first + it, "status": "上线"}) for it in range(count)]
    assert (ended := statuses(client, requests, callers)) == {"verified": count}, ended


def writes_per_second(env: dict[str, str], replicas: int, callers: int, count: int) -> str:
    """`callers` and `count` are for each replica."""
    with ExitStack() as stack, ThreadPoolExecutor(replicas) as pool:
        clients = [stack.enter_context(served(env, "--max-in-flight", "400")) for _ in range(replicas)]
        for client in clients:
            write(client, callers, callers)
        start = time.perf_counter()
        list(pool.map(partial(write, callers=callers, count=count), clients))
        return f"{replicas * count / (time.perf_counter() - start):,.0f} writes/s"


def shared_store() -> Iterator[Row]:
    with nginx(applications(1)) as backend, postgres() as database, delayed(backend, 200) as slow_backend:
        for distance, callers, count in ((2, 64, 4000), (20, 250, 1500)):
            with delayed(database, distance) as port:
                store = {"TOOLSPEC_STORE": f"postgres://bench@127.0.0.1:{port}/postgres"}
                env, what = settings(backend) | store, f"PostgreSQL {distance} ms away, {callers} callers"
                yield what, writes_per_second(env | UNLIMITED, 1, callers, count)
                if distance > 2:
                    continue
                limited = env | {"TOOLSPEC_MAX_WRITES_PER_MINUTE": "1000000"}
                yield "The same, all under one limit of writes", writes_per_second(limited, 1, callers, count)
                for replicas in (1, 2):
                    rate = writes_per_second(settings(slow_backend) | store | UNLIMITED, replicas, 128, 1280)
                    yield f"The same store, a backend that takes 200 ms, {replicas} × 128 callers", rate


def small_beside_large() -> Iterator[Row]:
    """A second server, which cuts nothing, shows how much of the wait is the machine's."""
    with ExitStack() as stack:
        env = settings(stack.enter_context(nginx(applications(80_000))))
        busy, idle = stack.enter_context(served(env)), stack.enter_context(served(env))
        spans: dict[Client, list[float]] = {busy: [], idle: []}
        reads = {client: rest(client, "get_product", {"id": 1}) for client in spans}
        assert all(b'"ok"' in client.one(read) for client, read in reads.items())
        pool = stack.enter_context(ThreadPoolExecutor())
        cutting = pool.submit(statuses, busy, [rest(busy, "list_applications", {})] * 100, 1)
        while not cutting.done():
            for client, read in reads.items():
                start = time.perf_counter()
                assert b'"ok"' in client.one(read)
                spans[client].append((time.perf_counter() - start) * 1000)
                # A caller who asked without a pause would have few of its calls meet a stall.
                time.sleep(0.005)
        assert cutting.result() == {"ok": 100}
    labels = ("A read, while another caller cuts 20 MB replies", "A read from an idle server meanwhile")
    for label, times in zip(labels, map(sorted, spans.values()), strict=True):
        yield label, f"p99 {ms(times[len(times) * 99 // 100])}, worst {ms(times[-1])}"


def many_large() -> Row:
    with nginx(applications(120_000)) as backend, served(settings(backend)) as client:
        resource.prlimit(client.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP_MIB << 20,) * 2)
        start = time.perf_counter()
        ended = statuses(client, [rest(client, "list_applications", {})] * 64, 64)
        told = ", ".join(f"{count} {status}" for status, count in ended.items())
        result = f"{told} in {time.perf_counter() - start:.1f} s; the process peaks at {client.mib('VmHWM'):.0f} MiB"
    return f"64 callers of 30 MB each, under a cap of {MEMORY_CAP_MIB} MiB", result


def main() -> None:
    fresh_store()
    table(["What", "Result"], [*small_beside_large(), many_large(), *shared_store()])


if __name__ == "__main__":
    main()
