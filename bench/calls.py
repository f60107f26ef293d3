"""Calls a second, latency and memory, beside the upstream alone and the peer."""

import json
import os
import shutil
import subprocess
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import mean, median

from .rig import ROOT, TOKEN, Install, Rig, Server, free_port, mounting

INSTALL_PEER = (
    "cargo install mcp-proxy --version 0.6.0 --locked --no-default-features"
    " --features metrics,oauth,protocol-2026-07-28"
)
PEER_CONFIG = """
proxy = {{ name = "bench", separator = "_", listen = {{ host = "127.0.0.1", port = {port} }} }}
auth = {{ type = "bearer", tokens = ["{token}"] }}
backends = [{{ name = "up", transport = "http", url = "http://127.0.0.1:{upstream}/mcp" }}]
observability = {{ audit = true, log_level = "info,mcp::audit=info", json_logs = true }}
"""
PEER = "mcp-proxy 0.6.0"
SYNCED_BYTES = 3 * 4096


@dataclass
class Round:
    per_second: float
    p50_ms: float
    p99_ms: float


@dataclass
class Subject:
    servers: list[Server]
    env: dict[str, str]
    install: Install | None = None
    answered: int = 0
    rounds: dict[int, list[Round]] = field(default_factory=lambda: defaultdict(list))
    # Each round numbers its requests apart, since the peer remembers the ids of a session.
    loads: int = 0

    def load(self, connections: int, seconds: int) -> Round:
        """Spreads the connections over the servers. A wrong reply ends the benchmark."""
        servers, self.loads = self.servers[:connections], self.loads + 1
        wrk = [
            "wrk",
            "-t1",
            f"-c{connections // len(servers)}",
            f"-d{seconds}s",
            "--timeout=10s",
            "-s",
        ]
        env = {**os.environ, **self.env, "BASE": str(self.loads * 10**8)}
        commands = [
            [*wrk, f"{ROOT}/bench/call.lua", f"http://127.0.0.1:{s.port}/"] for s in servers
        ]
        running = [
            subprocess.Popen(c, env=env, stdout=subprocess.PIPE, text=True) for c in commands
        ]
        reports = [process.communicate()[0] for process in running]
        results = [json.loads(report.partition("RESULT ")[2]) for report in reports]
        if any(result["bad"] or result["sock_err"] for result in results):
            raise SystemExit("".join(reports))
        self.answered += sum(result["ok"] for result in results)
        p50, p99 = (mean(result[key] for result in results) for key in ("p50_ms", "p99_ms"))
        return Round(sum(result["rps"] for result in results), p50, p99)

    def check_ledger(self) -> None:
        if self.install is None:
            return
        for server in self.servers:
            server.stop()
        self.install.run("ledger", "verify")
        export = [*self.install.command, "ledger", "export"]
        with subprocess.Popen(export, stdout=subprocess.PIPE) as exporting:
            events = Counter(json.loads(line)["event"] for line in exporting.stdout or ())
        allowed, finished = events["call.allowed"], events["call.finished"]
        # The calls in flight when a round ends are recorded, and their replies are not read.
        if allowed != finished or not 0 <= finished - self.answered <= 32 * self.loads:
            raise SystemExit(f"{self.answered} replies, {allowed} intents, {finished} outcomes")


def doorward(rig: Rig, upstream: Server, config: str = "", replicas: int = 1) -> Subject:
    install = Install(rig, config + mounting("up", upstream.port))
    env = {"TOOL": "up_echo", "TOKEN": install.key("bench")}
    servers = [install.serve() for _ in range(replicas)]
    for server in servers:
        server.greet()
    return Subject(servers, env, install)


def peer(rig: Rig, upstream: Server) -> Subject:
    program = shutil.which("mcp-proxy")
    if program is None:
        raise SystemExit(f"The peer is not on PATH. Install it with:\n  {INSTALL_PEER}")
    port, config = free_port(), rig.folder() / "peer.toml"
    config.write_text(PEER_CONFIG.format(port=port, token=TOKEN, upstream=upstream.port))
    server = rig.start([program, "--config", config], port, "/absent")
    return Subject([server], {"TOOL": "up_echo", "TOKEN": TOKEN, "SESSION": server.greet()})


def sync_ms(rig: Rig) -> float:
    """The median time to overwrite three pages and sync them, as a lone commit does."""
    file, times = os.open(rig.folder() / "synced", os.O_WRONLY | os.O_CREAT), []
    os.write(file, bytes(SYNCED_BYTES * 100))
    os.fsync(file)
    for number in range(100):
        began = time.perf_counter()
        os.pwrite(file, os.urandom(SYNCED_BYTES), number * SYNCED_BYTES)
        os.fsync(file)
        times.append(time.perf_counter() - began)
    os.close(file)
    return median(times) * 1000


def compare(rig: Rig, rounds: int, seconds: int) -> None:
    upstream = rig.upstream()
    subjects = {
        "The upstream alone": Subject([upstream], {"TOOL": "echo"}),
        PEER: peer(rig, upstream),
        "Doorward, SQLite": doorward(rig, upstream),
        "Doorward, Postgres": doorward(rig, upstream, rig.postgres()),
        "Doorward, two replicas": doorward(rig, upstream, rig.postgres(), replicas=2),
    }
    idle = {
        name: f"{it.servers[0].mebibytes():.0f} ({it.servers[0].mebibytes('RssAnon'):.0f} its own)"
        for name, it in subjects.items()
    }
    for subject in subjects.values():
        subject.load(32, 1)
    syncs = []
    for connections in (1, 32) * rounds:
        syncs += [sync_ms(rig)] if connections == 1 else []
        for subject in subjects.values():
            subject.rounds[connections].append(subject.load(connections, seconds))

    print(
        "| | p50 ms at 1 | x peer | calls/s at 32 | x peer | p99 ms at 32 | MiB idle | MiB peak |"
    )
    for name, subject in subjects.items():
        (one, many), theirs = (subject.rounds[1], subject.rounds[32]), subjects[PEER].rounds
        slower = [a.p50_ms / b.p50_ms for a, b in zip(one, theirs[1], strict=True)]
        faster = [a.per_second / b.per_second for a, b in zip(many, theirs[32], strict=True)]
        print(
            f"| {name} | {median(r.p50_ms for r in one):.2f} | {median(slower):.2f}"
            f" | {median(r.per_second for r in many):,.0f}"
            f" | {median(faster):.2f} ({min(faster):.2f} to {max(faster):.2f})"
            f" | {median(r.p99_ms for r in many):.1f}"
            f" | {idle[name]} | {subject.servers[0].mebibytes('VmHWM'):.0f} |"
        )
    lone = zip(subjects["Doorward, SQLite"].rounds[1], subjects[PEER].rounds[1], syncs, strict=True)
    share = median(ours.p50_ms / (theirs.p50_ms + 2 * sync) for ours, theirs, sync in lone)
    print(f"A sync takes {median(syncs):.2f} ms.")
    print(f"On SQLite, p50 is {share:.2f} times the peer's and two syncs together.")
    for subject in subjects.values():
        subject.check_ledger()
    print("Every reply was right, and every ledger verifies and holds each call.")


def soak(rig: Rig, minutes: int) -> None:
    subject = doorward(rig, rig.upstream())
    for minute in range(1, minutes + 1):
        per_second, server = subject.load(32, 60).per_second, subject.servers[0]
        print(f"minute {minute}: {per_second:,.0f} calls/s, {server.mebibytes():.1f} MiB")
    began = time.perf_counter()
    subject.check_ledger()
    print(f"the ledger verifies and holds each call ({time.perf_counter() - began:.0f} s to check)")
