"""nginx as the backend: fixed replies, so that the time measured is the server's own."""

import getpass
import json
import random
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wire import KEY, WORK, Connection, free_port

PRODUCT = {
    "id": 1,
    "name": "个人消费贷",
    "annualRate": 4.35,
    "minAmount": 5000,
    "maxAmount": 200000,
    "minTerm": 3,
    "maxTerm": 36,
    "repaymentMethod": "等额本息",
    "status": "上线",
    "description": "面向有稳定收入的个人客户",
    "updatedAt": "2025-03-01 09:30:00",
}

CONFIG = """
daemon off; pid nginx.pid; user {user};
events {{ worker_connections 1024; }}
http {{
  access_log off; keepalive_requests 10000000; open_file_cache max=16; output_buffers 1 512k;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  types {{}} default_type "application/json; charset=utf-8";
  server {{
    listen 127.0.0.1:{port};
    location = /api/v1/loan/products/1 {{ alias product.json; }}
    location = /api/v1/loan/applications {{ alias applications.json; }}
    location = /api/v1/admin/login {{ return 200 '{{"code":0,"data":{{"token":"bench-token"}}}}'; }}
    location ~ ^/api/v1/loan/products/\\d+/status$ {{ return 200 '{{"code":0,"data":{{"done":true}}}}'; }}
    location ~ ^/api/v1/loan/products/(\\d+)$ {{ return 200 '{{"code":0,"data":{any_product}}}'; }}
    location = /status {{ stub_status; }}
  }}
}}
"""


def applications(count: int) -> dict[str, Any]:
    draw = random.Random(count)
    rows = [
        {
            "id": f"APL-2025{number:07}",
            "userId": 10000 + number,
            "applicantName": draw.choice("赵钱孙李周吴郑王") + draw.choice(["建国", "秀英", "晓明"]),
            "productId": draw.randint(1, 5),
            "productName": "个人消费贷",
            "amount": draw.randint(1, 900) * 1000,
            "loanTerm": draw.choice([6, 12, 24]),
            "purpose": draw.choice(["房屋装修", "子女教育", "日常消费"]),
            "status": draw.choice(["待处理", "待补件", "已放款"]),
            "submittedAt": f"2025-03-{draw.randint(1, 28):02}T09:30:00+08:00",
            "handledAt": None,
        }
        for number in range(count)
    ]
    return {"list": rows, "total": count}


@contextmanager
def nginx(page: dict[str, Any]) -> Iterator[int]:
    """Serves a product for any id, and one page of applications. Gives the port."""
    port = free_port()
    for name, data in [("product", PRODUCT), ("applications", page)]:
        reply = json.dumps({"code": 0, "data": data, "message": "操作成功"}, ensure_ascii=False, separators=(",", ":"))
        (WORK / f"{name}.json").write_bytes(reply.encode())
    any_product = json.dumps(PRODUCT, ensure_ascii=False, separators=(",", ":")).replace('"id":1', '"id":$1')
    (WORK / "nginx.conf").write_text(CONFIG.format(port=port, user=getpass.getuser(), any_product=any_product), "utf-8")
    with subprocess.Popen(["nginx", "-p", f"{WORK}/", "-e", "nginx.log", "-c", "nginx.conf"]) as process:
        try:
            requests_served(port)
            yield port
        finally:
            process.terminate()


def requests_served(port: int) -> int:
    connection = Connection(port)
    return int(connection.ask(connection.frame("GET /status")).split(b"\n")[2].split()[2])


def settings(port: int) -> dict[str, str]:
    """The environment of the loan server."""
    return {
        "RONGEDIE_BASE_URL": f"http://127.0.0.1:{port}/api/v1",
        "RONGEDIE_ADMIN_USER": "admin",
        "RONGEDIE_ADMIN_PASSWORD": "bench-password",
        "TOOLSPEC_STORE": str(WORK / "store.db"),
        "TOOLSPEC_KEYS": f"bench={KEY}",
    }
