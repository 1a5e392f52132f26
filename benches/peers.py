"""toolspec beside its peers: the same 17 tools, one backend, every reply checked. Medians of three rounds."""

import json
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from backend import PRODUCT, applications, nginx, requests_served, settings
from wire import ROOT, SERVER, WORK, Client, free_port, median_ms, message, table

ROUNDS = int(os.environ.get("ROUNDS", "3"))
PAGE = applications(1000)
COLUMNS = [
    "Start ms",
    "Private MiB, at rest",
    "Private MiB, after",
    "Call ms",
    "Calls/s, 32",
    "CPU µs, 1",
    "CPU µs, 32",
    "Large reply ms",
    "Writes/s, 1",
    "Writes/s, 32",
]
FLOOR, OURS, OURS_HTTP = "bare relay", "toolspec", "toolspec, HTTP"


@dataclass
class Parameter:
    name: str
    place: str
    kind: str
    description: str
    required: bool


@dataclass
class Tool:
    name: str
    method: str
    path: str
    description: str
    parameters: list[Parameter]


def loan_tools() -> list[Tool]:
    spec, tools = (ROOT / "spec/tools.yaml").read_text("utf-8"), []
    for listed in json.loads(subprocess.check_output([SERVER, "tools", "--json"])):
        route = re.search(rf"^  {listed['name']}:.*?http: (\w+) (\S+)", spec, re.MULTILINE | re.DOTALL)
        assert route
        (method, path), schema = route.groups(), listed["inputSchema"]
        parameters = [
            Parameter(
                name,
                "path" if f"{{{name}}}" in path else "query" if method == "GET" else "body",
                field.get("type", "string"),
                field.get("description", name),
                name in schema.get("required", []),
            )
            for name, field in schema.get("properties", {}).items()
            if name != "view"
        ]
        tools.append(Tool(listed["name"], method, f"/api/v1{path}", listed["description"], parameters))
    return tools


def openapi(tools: list[Tool]) -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    for tool in tools:
        operation = paths.setdefault(tool.path, {})[tool.method.lower()] = {
            "operationId": tool.name,
            "description": tool.description,
            "responses": {"200": {"description": "OK"}},
            "parameters": [
                {"name": p.name, "in": p.place, "required": p.required, "schema": {"type": p.kind}}
                for p in tool.parameters
                if p.place != "body"
            ],
        }
        if body := {
            p.name: {"type": p.kind, "description": p.description} for p in tool.parameters if p.place == "body"
        }:
            operation["requestBody"] = {
                "content": {"application/json": {"schema": {"type": "object", "properties": body}}}
            }
    return {"openapi": "3.1.0", "info": {"title": "loan", "version": "1"}, "paths": paths}


def toolbox_config(tools: list[Tool], base_url: str) -> str:
    source = {"kind": "source", "name": "api", "type": "http", "baseUrl": base_url, "allowedIpRanges": ["127.0.0.1/32"]}
    documents: list[dict[str, Any]] = [source | {"headers": {"Authorization": "Bearer bench-token"}}]
    for tool in tools:
        document: dict[str, Any] = {"kind": "tool", "name": tool.name, "type": "http", "source": "api"}
        document |= {
            "method": tool.method,
            "path": tool.path.replace("{id}", "{{.id}}"),
            "description": tool.description,
        }
        for p in tool.parameters:
            kind = p.kind.replace("number", "float")
            entry = {"name": p.name, "type": kind, "description": p.description, "required": p.required}
            document.setdefault(f"{p.place}Params", []).append(entry)
        documents.append(document)
    return "\n---\n".join(json.dumps(document, ensure_ascii=False) for document in documents)


def servers(backend: int) -> dict[str, Callable[[], Client]]:
    tools, base_url, port = loan_tools(), f"http://127.0.0.1:{backend}", free_port()
    (WORK / "tools.json").write_text(json.dumps([asdict(tool) for tool in tools]))
    (WORK / "openapi.json").write_text(json.dumps(openapi(tools)))
    (WORK / "toolbox.yaml").write_text(toolbox_config(tools, base_url), "utf-8")
    toolbox = [
        str(next(WORK.glob("venv/lib/*/site-packages/toolbox_server/bin/toolbox"))),
        "--config",
        f"{WORK}/toolbox.yaml",
    ]
    toolbox += ["--disable-version-check", "--disable-reload"]
    fastmcp = [f"{WORK}/venv/bin/python", f"{ROOT}/benches/peers/fastmcp_server.py", f"{WORK}/openapi.json", base_url]
    rmcp = [f"{WORK}/rmcp/bin/rmcp-openapi-server", f"{WORK}/openapi.json", "--base-url", base_url, "--stateful"]
    rmcp += ["--header", "Authorization: Bearer bench-token", "--port", str(port)]
    ours = settings(backend) | {"TOOLSPEC_MAX_RESULT_BYTES": "0", "TOOLSPEC_MAX_WRITES_PER_MINUTE": "0"}
    return {
        FLOOR: lambda: Client([f"{WORK}/relay", f"127.0.0.1:{backend}"], {}),
        "FastMCP": lambda: Client(fastmcp, {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"}),
        "TypeScript SDK": lambda: Client(["node", f"{WORK}/ts/sdk_server.mjs", f"{WORK}/tools.json", base_url], {}),
        "Toolbox": lambda: Client([*toolbox, "--stdio"], {}),
        "Toolbox, HTTP": lambda: Client([*toolbox, "--port", str(port)], {}, port),
        "rmcp-openapi, HTTP": lambda: Client(rmcp, {"RMCP_OPENAPI_LOG": "warn"}, port),
        OURS: lambda: Client([SERVER, "serve"], ours),
        OURS_HTTP: lambda: Client([SERVER, "serve", "--http", f"127.0.0.1:{port}"], ours, port),
    }


def holds(value: object, data: object) -> bool:
    """Whether the backend's data is in there, whole, however it is wrapped."""
    if isinstance(value, str) and "{" in value:
        value = json.loads(value[value.index("{") :])
    return value == data or isinstance(value, dict) and any(holds(inner, data) for inner in value.values())


def phase(client: Client, backend: int, large: bool, count: int, width: int) -> tuple[float, float]:
    """The median ms of a call, or with several in flight the calls a second; and the CPU µs of a call."""
    tool, arguments, data = ("list_applications", {}, PAGE) if large else ("get_product", {"id": 1}, PRODUCT)
    requests, replies = [client.request(tool, arguments) for _ in range(count)], []
    served, cpu, start = requests_served(backend), client.cpu_seconds(), time.perf_counter()
    if width == 1:
        speed = median_ms(lambda: replies.append(client.one(requests[len(replies)])), count)
    else:
        replies = client.many(requests, width)
        speed = count / (time.perf_counter() - start)
    cpu = client.cpu_seconds() - cpu
    assert requests_served(backend) - served > count, "a call did not reach the backend"
    assert all(holds(message(reply)["result"]["content"][0]["text"], data) for reply in replies), replies[0][:400]
    return speed, cpu / count * 1e6


def writes_per_second(name: str, client: Client, backend: int, count: int, width: int) -> float:
    """Each write has a record of its own. A peer sends one request. toolspec must send three, and say `verified`."""
    is_ours, first = name in (OURS, OURS_HTTP), time.time_ns() // 1000 % 10**12
    body = {"request_body": {"status": "上线"}} if name.startswith("rmcp") else {"status": "上线"}
    requests = [client.request("set_product_status", {"id": first + it, **body}) for it in range(count)]
    served, start = requests_served(backend), time.perf_counter()
    replies = client.many(requests, width)
    rate = count / (time.perf_counter() - start)
    assert requests_served(backend) - served - 1 == count * (3 if is_ours else 1), "a request too many or too few"
    assert all((b'\\"verified' if is_ours else b"done") in reply for reply in replies), replies[0][:400]
    return rate


def measure(name: str, start: Callable[[], Client], backend: int) -> list[float]:
    starts, rests = [], []
    for _ in range(5):
        with start() as client:
            time.sleep(0.1)
            starts.append(client.start_ms)
            rests.append(client.mib("RssAnon"))
    with start() as client:
        warm_ms, _ = phase(client, backend, False, 200, 1)
        call_ms, cpu_alone = phase(client, backend, False, 2000, 1)
        rate, cpu_together = phase(client, backend, False, 10000 if warm_ms < 1 else 2000, 32)
        large_ms, _ = phase(client, backend, True, 31, 1)
        start_ms, rest = statistics.median(starts), statistics.median(rests)
        reads = [start_ms, rest, client.mib("RssAnon"), call_ms, rate, cpu_alone, cpu_together, large_ms]
        if name == FLOOR:
            return reads
        return reads + [writes_per_second(name, client, backend, *size) for size in ((1000, 1), (4000, 32))]


def lead(results: dict[str, list[float]], ours: str, peers: list[str]) -> list[str]:
    def costs(name: str) -> list[float]:
        start, rest, peak, call, rate, *others, alone, together = results[name]
        return [start, rest, peak, max(call - results[FLOOR][3], 0.01), 1 / rate, *others, 1 / alone, 1 / together]

    best = [min(column) for column in zip(*map(costs, peers), strict=True)]
    return [f"**{theirs / own:.2g}x**" for theirs, own in zip(best, costs(ours), strict=True)]


def main() -> None:
    with nginx(PAGE) as backend:
        starters = servers(backend)
        rounds = [{name: measure(name, start, backend) for name, start in starters.items()} for _ in range(ROUNDS)]
    results = {
        name: [statistics.median(cell) for cell in zip(*(r[name] for r in rounds), strict=True)] for name in starters
    }
    peers = [name for name in results if name not in (FLOOR, OURS, OURS_HTTP)]
    rows: list[list[object]] = [[name, *figures] for name, figures in results.items()]
    rows.append(["**Lead over the best peer**", *lead(results, OURS, peers)])
    rows.append(["**Over HTTP, against HTTP peers**", *lead(results, OURS_HTTP, [p for p in peers if "HTTP" in p])])
    table(["Server", *COLUMNS], rows)
    print(f"\nThe large reply is {(WORK / 'applications.json').stat().st_size // 1000} KB.")


if __name__ == "__main__":
    main()
