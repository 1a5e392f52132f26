"""The official Python client lists and calls the loan tools, in both protocol eras. See `run` for the arguments."""

import asyncio
import json
import os
import sys
from typing import Any

from mcp import Client, StdioServerParameters, types
from mcp.client.oauth import BearerAuth

ERAS = {"legacy": "2025-11-25", "auto": "2026-07-28"}


async def check(target: list[str], mode: str) -> None:
    questions: list[str] = []
    answers = [False, True, True]

    async def answer(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        questions.append(params.message)
        return types.ElicitResult(action="accept", content={"confirm": answers.pop(0)})

    over_http = target[0].startswith("http")
    server = target[0] if over_http else StdioServerParameters(command=target[0], args=target[1:])
    auth = BearerAuth(os.environ["MCP_KEY"]) if over_http else None
    async with Client(server, mode=mode, auth=auth, elicitation_callback=answer, read_timeout_seconds=60) as client:

        async def call(tool: str, arguments: dict[str, Any], status: str) -> Any:
            result = await client.call_tool(tool, arguments)
            [block] = result.content
            assert isinstance(block, types.TextContent), block
            outcome = json.loads(block.text)
            assert outcome["status"] == status, outcome
            assert result.is_error == (status not in ("ok", "verified")), result
            return outcome

        assert client.protocol_version == ERAS[mode], client.protocol_version
        tools = (await client.list_tools()).tools
        reads = [tool for tool in tools if tool.annotations and tool.annotations.read_only_hint]
        assert (len(tools), len(reads)) == (17, 6)

        assert (await call("get_product", {"id": 3}, "ok"))["data"]["name"] == "设备采购贷"
        refusal = await call("submit_approval", {"id": "APL-20231026002", "action": "已放款"}, "invalid")
        assert refusal["violations"][0]["rule"] == "disbursal_needs_terms"

        watch = {"id": 10002, "action": "标记重点观察"}
        await call("submit_risk_action", watch, "declined")
        undo = (await call("submit_risk_action", watch, "verified"))["undo"]
        await call(undo["tool"], undo["arguments"], "verified")
        assert len(questions) == 3 and all("李四" in question for question in questions), questions
    print(f"ok: Python mcp, {ERAS[mode]}")


if __name__ == "__main__":
    for era in ERAS:
        asyncio.run(check(sys.argv[1:], era))
