"""Rewrites src/layout.ld from a trace of the functions that start-up and a read really run. Needs valgrind."""

import itertools
import re
import shutil
import signal
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from backend import applications, nginx, settings
from samples import run
from wire import ROOT, SERVER, WORK, Client, free_port, rpc

Pattern = tuple[str, str]
HEADER = """\
/* Written by `benches/run layout`. Linux maps 64 KiB around each page of code that runs, so the few functions that
   start-up and a read need are kept together. Names that no longer exist do no harm, and where a hash has changed,
   the looser patterns at the end still apply. */
"""
NEW_ERA = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
}


def start_only(_: Client) -> None:
    pass


def new_era(client: Client) -> None:
    for method in ("server/discover", "tools/list"):
        client.one(client.frame(rpc(100, method, {"_meta": NEW_ERA})))


def reads(client: Client) -> None:
    client.many([client.request("get_product", {"id": 1}) for _ in range(100)], 32)
    client.call("list_applications", {"status": "待处理"}, "ok")


def traced(server: str, backend: int, work: Callable[[Client], None], port: int | None = None) -> set[str]:
    trace = WORK / "callgrind.out"
    valgrind = [
        "valgrind",
        "--tool=callgrind",
        "--demangle=no",
        "--compress-strings=no",
        f"--callgrind-out-file={trace}",
    ]
    client = Client(
        [*valgrind, server, "serve", *(["--http", f"127.0.0.1:{port}"] if port else [])], settings(backend), port
    )
    work(client)
    # A signal that the server does not handle ends the trace before any shutting down is in it.
    client.process.send_signal(signal.SIGUSR1)
    client.process.wait()
    return {name.split(".llvm")[0] for name in re.findall(r"^fn=(_(?:ZN|R)[^'\n]+)", trace.read_text(), re.MULTILINE)}


@dataclass(frozen=True)
class Section:
    crate: str
    name: str

    def loosely(self) -> Pattern:
        """Without the hashes, which change with the toolchain. So it matches every instance of a generic function."""
        without_hashes = re.sub(r"17h[0-9a-f]{16}E.*|Cs[0-9A-Za-z]{9,11}_", "*", self.name)
        return self.crate, without_hashes[:120].rstrip("*") + "*"

    def exactly(self) -> Pattern:
        parts = re.fullmatch(r"(.{,60}).*?(17h[0-9a-f]{16}E)", self.name)
        return self.crate, f"{parts[1]}*{parts[2]}*" if parts else f"{self.name}*"


def sections(link_map: str) -> dict[str, set[Section]]:
    """For each symbol, its copies."""
    found = defaultdict(set)
    for crate, kind, symbol in re.findall(r"/lib(\w+)-\w+\.rlib\(.*\):\((\.text\.(?:unlikely\.)?)(_\S+)\)", link_map):
        symbol = symbol.split(".llvm")[0]
        found[symbol].add(Section(crate, kind + symbol))
    return found


def script(groups: list[set[Pattern]]) -> str:
    placed: set[Pattern] = set()
    lines = [
        "SECTIONS {",
        ".text.hot : {",
        "*crt*.o(.text)",
        "*(.text.main .text._ZN15toolspec_server* .text._ZN3std2rt*)",
    ]
    for group in groups:
        for crate, patterns in itertools.groupby(sorted(group - placed), key=lambda pattern: pattern[0]):
            lines += [f"*lib{crate}-*.rlib:*(", *(f"  {name}" for _, name in patterns), ")"]
        placed |= group
    return HEADER + "\n".join([*lines, "}", "} INSERT BEFORE .text;", ""])


def main() -> None:
    link_map = WORK / "link.map"
    flags = ["-C", "strip=none", "-C", f"link-arg=-Wl,--no-demangle,-Map={link_map}"]
    run("cargo", "rustc", "--release", "--locked", "--bin", "toolspec-server", "--", *flags)
    server, places = str(shutil.copy(SERVER, WORK / "with-symbols")), sections(link_map.read_text())
    alike = Counter(section.loosely() for copies in places.values() for section in copies)
    with nginx(applications(1000)) as backend:
        traces = [traced(server, backend, work) for work in (start_only, new_era, reads)]
        traces.append(traced(server, backend, reads, free_port()))
    tiers = [{section for symbol in trace for section in places.get(symbol, [])} for trace in traces]
    precise = [{it.exactly() if alike[it.loosely()] > 2 else it.loosely() for it in tier} for tier in tiers]
    loose = [{section.loosely() for section in tier} for tier in tiers]
    (ROOT / "src/layout.ld").write_text(script(precise + loose))


if __name__ == "__main__":
    main()
