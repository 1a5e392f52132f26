"""What the comparison with peers leaves out: writes, cutting, REST, the command line, search, mounts and the log."""

import hashlib
import itertools
import json
import os
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from urllib.parse import urlsplit

from backend import applications, nginx, settings
from samples import build, document, imported, run
from wire import KEY, SERVER, WORK, Client, Connection, figure, free_port, median_ms, table

Row = tuple[str, str]
LOG_COLUMNS = (
    "time, event, tool, status, arguments, caller, client, process, backend, digest, target, approval, detail, undo"
)
UNLIMITED = {"TOOLSPEC_MAX_WRITES_PER_MINUTE": "0"}


def ms(span: float) -> str:
    return f"{figure(span)} ms"


def fresh_store() -> None:
    for path in WORK.glob("store.db*"):
        path.unlink()


@contextmanager
def sandbox() -> Iterator[tuple[int, dict[str, str]]]:
    """Gives its port and its settings."""
    port = free_port()
    with subprocess.Popen(
        [SERVER, "sandbox", "--listen", f"127.0.0.1:{port}"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout
        try:
            yield port, dict(process.stdout.readline().decode().strip().split("=", 1) for _ in range(3))
        finally:
            process.terminate()


def writes() -> Iterator[Row]:
    fresh_store()
    with sandbox() as (port, login):
        with Client([SERVER], settings(port) | login | UNLIMITED) as client:
            statuses = itertools.cycle(["上线", "下线"])
            whole = median_ms(
                lambda: client.call("set_product_status", {"id": 3, "status": next(statuses)}, "verified"), 500
            )
            refusal = median_ms(
                lambda: client.call("submit_approval", {"id": "APL-1", "action": "已放款"}, "invalid"), 500
            )
            misread = median_ms(lambda: client.call("get_product", {"idd": 1}, "invalid"), 500)
        backend, disk = three_backend_calls(port, login), one_sync()
    yield (
        "A verified write",
        f"{ms(whole)}: backend {ms(backend)}, disk sync {ms(disk)}, ours {ms(whole - backend - disk)}",
    )
    yield "A refused write, with its audit row", ms(refusal)
    yield "A refused read", ms(misread)


def three_backend_calls(port: int, login: dict[str, str]) -> float:
    backend = Connection(port)
    account = {"username": login["RONGEDIE_ADMIN_USER"], "password": login["RONGEDIE_ADMIN_PASSWORD"]}
    token = json.loads(backend.ask(backend.frame("POST /api/v1/admin/login", json.dumps(account).encode())))["data"][
        "token"
    ]
    header = f"Authorization: Bearer {token}\r\n"
    read = backend.frame("GET /api/v1/loan/products/3", b"", header)
    write = backend.frame("PUT /api/v1/loan/products/3/status", '{"status":"上线"}'.encode(), header)
    return median_ms(lambda: [backend.ask(request) for request in (read, write, read)], 500)


def one_sync() -> float:
    with open(WORK / "sync.bin", "wb", buffering=0) as file:

        def overwrite() -> None:
            os.pwrite(file.fileno(), bytes(24 * 1024), 0)
            os.fdatasync(file.fileno())

        return median_ms(overwrite, 200)


def cutting() -> Iterator[Row]:
    for rows in (8_000, 80_000):
        with nginx(applications(rows)) as port, Client([SERVER], settings(port)) as client:
            size = (WORK / "applications.json").stat().st_size
            span = median_ms(partial(client.call, "list_applications", {}, "ok"), 7)
            yield (
                f"Cutting a reply of {size / 1e6:.0f} MB",
                f"{ms(span)}; the process peaks at {client.mib('VmHWM'):.0f} MiB",
            )


def other_ways_in() -> Iterator[Row]:
    with nginx(applications(10)) as backend:
        env, port = settings(backend), free_port()
        with Client([SERVER, "serve", "--http", f"127.0.0.1:{port}"], env, port):
            rest = Connection(port)
            request = rest.frame("POST /tools/get_product", b'{"id":1}', f"Authorization: Bearer {KEY}\r\n")
            assert json.loads(rest.ask(request))["status"] == "ok"
            yield "A read over REST", ms(median_ms(lambda: rest.ask(request), 2000))
        yield (
            "`call`, from start to exit, with its login",
            ms(median_ms(lambda: run(SERVER, "call", "get_product", '{"id":1}', env=env), 50)),
        )
        (WORK / "servers.json").write_text(json.dumps({"mcpServers": {"inner": {"command": SERVER, "env": env}}}))
        with Client([SERVER, "--servers", str(WORK / "servers.json")], env) as client:
            direct, mounted = (
                median_ms(partial(client.call, name, {"id": 1}, "ok"), 2000)
                for name in ("get_product", "inner__get_product")
            )
            yield "A read of a mounted server", f"{ms(mounted)}, where that server alone takes {ms(direct)}"


def many_tools() -> Iterator[Row]:
    for count in (100, 1000):
        server = build(imported(document(count)), "release")
        for toolsets in ("none", "all"):
            starts = []
            for _ in range(9):
                with Client([server, "--toolsets", toolsets], {}) as client:
                    starts.append(client.start_ms)
                    rest = client.mib("VmRSS")
            yield f"Start with {count:,} tools, {toolsets} on", f"{ms(sorted(starts)[4])}, {rest:.1f} MiB"
        with Client([server, "--toolsets", "none"], {}) as client:
            find = partial(client.call, "find_tools", {"query": "change the archived invoices of a partner"}, "ok")
            yield (
                f"`find_tools` in {count:,} tools",
                f"{ms(median_ms(find, 1))} the first time, then {ms(median_ms(find, 200))}",
            )


def fill_log(rows: int) -> None:
    fresh_store()
    run(SERVER, "audit", env=settings(9))
    with closing(sqlite3.connect(WORK / "store.db")) as store, store:
        store.executemany(
            f"INSERT INTO audit ({LOG_COLUMNS}) "
            "VALUES (?, 'write', ?, ?, ?, ?, 'bench 1', '1-1', 'sandbox', ?, '', '', ?, ?)",
            map(logged_write, range(rows)),
        )


def write_with_new_arguments() -> float:
    amounts = itertools.count(1_000_000)
    with sandbox() as (port, login), Client([SERVER], settings(port) | login | UNLIMITED) as client:
        return median_ms(lambda: client.call("update_product", {"id": 3, "maxAmount": next(amounts)}, "verified"), 500)


def write_under_a_limit() -> float:
    """The daily limit reads the last 24 hours of disbursals, which this fills with 100."""
    arguments = {"id": "APL-20231026002", "action": "已放款", "approvedAmount": 1000, "loanTerm": 24}
    with sandbox() as (port, login), Client([SERVER], settings(port) | login | UNLIMITED) as client:
        call = partial(client.call, "submit_approval", arguments, "awaiting_approval")
        call()
        with closing(sqlite3.connect(WORK / "store.db")) as store, store:
            row = (int(time.time() * 1000), json.dumps(arguments), login["RONGEDIE_BASE_URL"])
            store.executemany(
                f"INSERT INTO audit ({LOG_COLUMNS}) "
                "VALUES (?, 'write', 'submit_approval', 'verified', ?, 'key', '', '', ?, '', '', '', '{}', '')",
                [row] * 100,
            )
        return median_ms(call, 200)


def long_log() -> Iterator[Row]:
    fresh_store()
    on_empty, limit_on_empty = write_with_new_arguments(), write_under_a_limit()
    for rows in (100_000, 1_000_000):
        fill_log(rows)
        env = settings(9)
        start = time.perf_counter()
        subprocess.run([SERVER, "audit", "--json"], env=os.environ | env, stdout=subprocess.DEVNULL, check=True)
        whole = time.perf_counter() - start
        last = median_ms(partial(run, SERVER, "audit", "--status", "mismatch", "--last", "20", env=env), 9)
        yield f"`audit` over {rows:,} rows", f"{whole:.2f} s for all; {ms(last)} for the last 20 mismatches"
        search = median_ms(partial(run, SERVER, "audit", "no-such-text", env=env), 3)
        yield f"`audit TEXT` over {rows:,} rows", ms(search)
        yield f"The console over {rows:,} rows", console_pages(env)
        yield (
            f"A write with new arguments, on a log of {rows:,} rows",
            f"{ms(write_with_new_arguments())}, where on an empty log it takes {ms(on_empty)}",
        )
        yield (
            f"A call under a daily limit, up to its question, on a log of {rows:,} rows",
            f"{ms(write_under_a_limit())}, where on a short log it takes {ms(limit_on_empty)}",
        )


def console_pages(env: dict[str, str]) -> str:
    with subprocess.Popen(
        [SERVER, "console"], env=os.environ | env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as console:
        try:
            assert console.stdout
            link = urlsplit(console.stdout.readline().decode().strip())
            browser = Connection(link.port or 0)
            browser.ask(browser.frame(f"GET /?{link.query}"))
            cookie, folder = str(browser.header(b"set-cookie")).split("; ")[:2]
            spans = []
            for query in ("", "?status=mismatch", "?tool=tool_3&caller=key2&status=mismatch&before=90000"):
                request = browser.frame(f"GET {folder.removeprefix('Path=')}audit{query}", b"", f"Cookie: {cookie}\r\n")
                assert browser.ask(request).count(b"tool_") > 0
                spans.append(ms(median_ms(partial(browser.ask, request), 9)))
        finally:
            console.terminate()
    return "{} for the newest page; {} with one filter; {} with three".format(*spans)


def logged_write(number: int) -> tuple[object, ...]:
    status = "mismatch" if number % 1000 == 0 else "verified"
    detail = {"status": status, "changes": [{"field": "status", "before": "下线", "after": "上线"}]}
    arguments = json.dumps({"id": number, "status": "上线"}, ensure_ascii=False)
    time_ms = 1_700_000_000_000 + number * 1000
    return (
        time_ms,
        f"tool_{number % 11}" if number % 7 != 3 else "submit_approval",
        status,
        arguments,
        f"key{number % 7}",
        digest(f"call {number}"),
        json.dumps(detail, ensure_ascii=False),
        digest(f"undo {number}"),
    )


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def main() -> None:
    table(["What", "Median"], [*writes(), *cutting(), *other_ways_in(), *many_tools(), *long_log()])


if __name__ == "__main__":
    main()
