"""An MCP server inside the benchmark's own process, whose tools are one Python function."""

import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .rig import Rig

Json = dict[str, Any]


def serve(rig: Rig, tools: list[Json], call: Callable[[str, Json], str]) -> int:
    """Returns its port."""

    def result(method: str, params: Json) -> Json | None:
        if method == "initialize":
            info = {"name": "bench", "version": "1"}
            version = params["protocolVersion"]
            return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}
        if method == "tools/call":
            text = call(params["name"], params.get("arguments", {}))
            return {"content": [{"type": "text", "text": text}]}
        return {"tools": tools} if method == "tools/list" else None

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = result(request["method"], request.get("params", {}))
            unknown = {"error": {"code": -32601, "message": "No such method"}}
            reply = unknown if answer is None else {"result": answer}
            body = json.dumps({"jsonrpc": "2.0", "id": request.get("id"), **reply}).encode()
            self.send_response(200 if "id" in request else 202)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    server = rig.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    rig.callback(server.shutdown)
    return server.server_port
