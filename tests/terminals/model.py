"""A stand-in for the model, in Anthropic's and OpenAI's protocols. It makes the call that it is given."""

import json
import threading
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass
class Call:
    tool: str
    arguments: Json
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:8])
    # As the client handed it to the model.
    result: str | None = None

    @property
    def prompt(self) -> str:
        return f"make {self.id}"

    @property
    def closing_words(self) -> str:
        return f"finished {self.id}"

    def outcome(self) -> Json:
        """The server's JSON, without what the client has put around it."""
        text = self.result or ""
        if "{" not in text:
            return {"status": "no result", "error": text}
        outcome: Json = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
        return outcome


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.call = Call("", {})
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def plan(self, tool: str, arguments: Json) -> Call:
        self.call = Call(tool, arguments)
        return self.call


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if request.get("stream"):
            events = (openai if "/responses" in self.path else anthropic)(request, self.server.call)
            kind, body = "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        else:
            kind, body = "application/json", '{"input_tokens": 1}'
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def text_of(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content)


def anthropic(request: Json, call: Call) -> Iterator[Json]:
    for message in request["messages"]:
        for part in message["content"]:
            if isinstance(part, dict) and part.get("tool_use_id") == call.id:
                call.result = text_of(part["content"])
    names = [tool["name"] for tool in request.get("tools", []) if tool["name"].endswith(f"__{call.tool}")]

    block: Json
    if names and call.result is None:
        block = {"type": "tool_use", "id": call.id, "name": names[0], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}, "tool_use"
    else:
        block = {"type": "text", "text": ""}
        # A request with no tools is the client's own, such as one for a title.
        text = call.closing_words if request.get("tools") else "tests"
        delta, stop = {"type": "text_delta", "text": text}, "end_turn"
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": uuid.uuid4().hex, "type": "message", "role": "assistant", "model": request["model"], "content": []}
    yield {"type": "message_start", "message": {**head, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def openai(request: Json, call: Call) -> Iterator[Json]:
    for part in request["input"]:
        if part.get("type") == "function_call_output" and part["call_id"] == call.id:
            call.result = text_of(part["output"])
    groups = [group for group in request.get("tools", []) if group["type"] == "namespace"]
    names = [group["name"] for group in groups if any(tool["name"] == call.tool for tool in group["tools"])]

    item: Json
    if names and call.result is None:
        item = {"type": "function_call", "call_id": call.id, "namespace": names[0], "name": call.tool}
        item["arguments"] = json.dumps(call.arguments)
    else:
        content = [{"type": "output_text", "text": call.closing_words if request.get("tools") else "tests"}]
        item = {"type": "message", "role": "assistant", "id": uuid.uuid4().hex, "content": content}
    response = {"id": uuid.uuid4().hex}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": response}
