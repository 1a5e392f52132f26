"""FastMCP over the OpenAPI document that the benchmark writes."""

import json
import sys
from pathlib import Path

import httpx2
from fastmcp import FastMCP

document, base_url = json.loads(Path(sys.argv[1]).read_bytes()), sys.argv[2]
client = httpx2.AsyncClient(base_url=base_url, headers={"Authorization": "Bearer bench-token"}, timeout=30)
FastMCP.from_openapi(document, client=client, name="loan").run(show_banner=False)
