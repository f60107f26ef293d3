"""The processes that are measured, each on a free loopback port and in a folder of its own."""

import json
import os
import re
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
TOKEN = "a-benchmark-token-of-over-32-characters"
HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2025-11-25",
}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def message(method: str, params: dict[str, Any]) -> bytes:
    identity = {} if method.startswith("notifications/") else {"id": 1}
    return json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **identity}).encode()


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int
    started: float
    seconds_to_answer: float = 0

    def request(
        self, method: str, path: str, body: bytes | None = None, **headers: str
    ) -> tuple[HTTPResponse, bytes]:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            sent = {**HEADERS, "Authorization": f"Bearer {TOKEN}", **headers}
            connection.request(method, path, body, sent)
            response = connection.getresponse()
            return response, response.read()
        finally:
            connection.close()

    def post(self, body: bytes, **headers: str) -> tuple[HTTPResponse, bytes]:
        return self.request("POST", "/", body, **headers)

    def await_answer(self, path: str) -> None:
        while not self.seconds_to_answer:
            try:
                self.request("GET", path)
                self.seconds_to_answer = time.perf_counter() - self.started
            except ConnectionError:
                if self.process.poll() is not None:
                    raise SystemExit(f"{self.process.args!r} exited") from None
                time.sleep(0.002)

    def greet(self, key: str = TOKEN) -> str:
        """Opens a conversation, and returns its session's id."""
        client = {"name": "bench", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        response, _ = self.post(message("initialize", hello), Authorization=f"Bearer {key}")
        session = response.getheader("Mcp-Session-Id", "")
        self.post(message("notifications/initialized", {}), **{"Mcp-Session-Id": session})
        return session

    def call(self, key: str, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        request = message("tools/call", {"name": tool, "arguments": arguments})
        return dict(json.loads(self.post(request, Authorization=f"Bearer {key}")[1])["result"])

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def mebibytes(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()


class Rig(ExitStack):
    """Stops and deletes all that it made."""

    def folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="doorward-bench.")))

    def start(self, command: Sequence[str | Path], port: int, path: str, **env: str) -> Server:
        log = self.enter_context((self.folder() / "log").open("wb"))
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log, env={**os.environ, **env})
        server = Server(process, port, started)
        self.callback(server.stop)
        server.await_answer(path)
        return server

    def upstream(self, tools: int = 1) -> Server:
        port, script = free_port(), ROOT / "tests/interop/echo-upstream.ts"
        return self.start(["node", script, str(port), str(tools)], port, "/")

    def postgres(self) -> str:
        """The line of config for a new database."""
        url, name = os.environ["TEST_POSTGRES_URL"], f"bench_{uuid.uuid4().hex}"
        psql = Path(os.environ["TEST_POSTGRES_BIN"], "psql")
        subprocess.run([psql, url, "-qc", f"CREATE DATABASE {name}"], check=True)
        return f'database_url = "{url.rpartition("/")[0]}/{name}"\n'


def mounting(name: str, port: int) -> str:
    return f'[upstreams.{name}]\nurl = "http://127.0.0.1:{port}/mcp"\n'


class Install:
    """A config and its data. The tool `up_echo` is destructive by default, so a key needs trust."""

    def __init__(self, rig: Rig, config: str) -> None:
        self.rig, self.folder = rig, rig.folder()
        self.file = self.folder / "doorward.toml"
        self.command = [os.environ["BENCH_BINARY"], "--config", str(self.file)]
        self.configure(config)

    def configure(self, config: str) -> None:
        self.file.write_text(f'data_dir = "data"\ntoken = "{TOKEN}"\n{config}')

    def run(self, *arguments: str) -> str:
        done = subprocess.run([*self.command, *arguments], capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"doorward {' '.join(arguments)}: {done.stderr}")
        return done.stdout.strip()

    def key(self, name: str) -> str:
        return self.run("key", "create", name, "--trust", "90")

    def serve(self, *wrapper: str) -> Server:
        port = free_port()
        command = [*wrapper, *self.command, "serve"]
        return self.rig.start(command, port, "/readyz", DOORWARD_LISTEN=f"127.0.0.1:{port}")
