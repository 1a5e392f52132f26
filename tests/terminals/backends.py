"""The sandbox and the mounted server. What they hold is read directly, not through the server under test."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from model import Json

# Nothing else listens in this network namespace.
ADDRESS = "127.0.0.1:8600"
NEW_PASSWORD = "only-for-this-test"
NEW_ADMIN = "auditor"


class Backends:
    def __init__(self, server: Path) -> None:
        self.server = server
        self.statements = Path.home() / "statements"
        self.manifest = Path.home() / "servers.json"
        orders = {"command": sys.executable, "args": [str(Path(__file__).with_name("orders.py")), str(self.statements)]}
        self.manifest.write_text(json.dumps({"mcpServers": {"db": orders}}))
        self.start()

    def start(self) -> None:
        self.statements.write_text("")
        command = [str(self.server), "sandbox", "--listen", ADDRESS]
        self.sandbox = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        assert self.sandbox.stdout
        # It prints its three settings once it listens.
        self.settings = dict(self.sandbox.stdout.readline().strip().split("=", 1) for _ in range(3))

    def stop(self) -> None:
        self.sandbox.kill()
        self.sandbox.communicate()

    def reset(self) -> None:
        self.stop()
        self.start()

    def run_server(self, *arguments: str) -> str:
        environment = {**os.environ, **self.settings}
        return subprocess.check_output([self.server, *arguments], env=environment, text=True, timeout=60)

    def records(self) -> Json:
        """All that a write can change, by paths such as `users/10002/frozen`."""
        admin, password = self.settings["RONGEDIE_ADMIN_USER"], self.settings["RONGEDIE_ADMIN_PASSWORD"]
        records: Json = {"db/statements": [json.loads(line) for line in self.statements.read_text().splitlines()]}
        token = ""
        # The sandbox lists no administrators, so only a login shows a password.
        for user, guess in [(admin, password), (admin, NEW_PASSWORD), (NEW_ADMIN, NEW_PASSWORD)]:
            if login := self.request("/admin/login", "", {"username": user, "password": guess}).get("data"):
                records[f"admins/{user}/password"] = guess
                token = login["token"]
        tables = {
            "settings": [{"id": "all", **self.request("/settings", token)["data"]}],
            "products": self.request("/loan/products", token)["data"],
            "users": self.all_pages("/user/list", token),
            "applications": self.all_pages("/loan/applications", token),
        }
        for table, rows in tables.items():
            records |= {f"{table}/{row['id']}/{name}": value for row in rows for name, value in row.items()}
        return records

    def all_pages(self, path: str, token: str) -> list[Json]:
        rows: list[Json] = []
        while True:
            page = self.request(f"{path}?pageSize=100&page={len(rows) // 100 + 1}", token)["data"]
            rows += page["list"]
            if len(rows) >= page["total"]:
                return rows

    def request(self, path: str, token: str, body: Json | None = None) -> Json:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        data = json.dumps(body).encode() if body else None
        try:
            with urlopen(Request(self.settings["RONGEDIE_BASE_URL"] + path, data, headers), timeout=60) as response:
                reply: Json = json.load(response)
        except HTTPError as refusal:
            reply = json.load(refusal)
        return reply
