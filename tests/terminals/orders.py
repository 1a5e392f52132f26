"""An MCP server to mount. Its one tool only appends its SQL to the file that the first argument names."""

import json
import sys
from typing import Any

SCHEMA = {"type": "object", "properties": {"sql": {"type": "string"}}, "required": ["sql"]}


def reply_to(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        info = {"name": "orders", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "tools/list":
        return {"result": {"tools": [{"name": "execute", "description": "Runs SQL.", "inputSchema": SCHEMA}]}}
    if method == "tools/call":
        with open(sys.argv[1], "a") as record:
            print(json.dumps(params["arguments"]["sql"]), file=record)
        return {"result": {"content": [{"type": "text", "text": "done"}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = reply_to(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
