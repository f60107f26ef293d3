"""Starting and answering with many tenants, tools or entries, or a large result."""

import json
import os
import signal
import socket
import subprocess
import time
from pathlib import Path
from statistics import median

from .calls import Subject, doorward
from .rig import ROOT, Install, Rig, Server, message, mounting


def tenants(rig: Rig, count: int = 100) -> None:
    config = "".join(f"[tenants.t{number}.brain]\n" for number in range(count))
    for name, database in ("SQLite", ""), ("Postgres", rig.postgres()):
        install = Install(rig, database + config)
        for start in "first start", "restart":
            server = install.serve()
            time.sleep(5)
            print(
                f"{count} tenants, {name}, {start}: ready in {server.seconds_to_answer:.2f} s,"
                f" {server.mebibytes():.0f} MiB when idle"
            )
            if start == "restart":
                print(f"  slowest /healthz during reloads: {slowest_during_reloads(server):.0f} ms")
            server.stop()


def slowest_during_reloads(server: Server) -> float:
    times = []
    for _ in range(5):
        server.process.send_signal(signal.SIGHUP)
        end = time.perf_counter() + 1
        while (began := time.perf_counter()) < end:
            server.request("GET", "/healthz")
            times.append((time.perf_counter() - began) * 1000)
    return max(times)


def tools(rig: Rig, upstreams: int = 20, each: int = 106) -> None:
    """One of the upstreams takes connections and never answers."""
    hanging = rig.enter_context(socket.create_server(("127.0.0.1", 0)))
    ports = [hanging.getsockname()[1], *[rig.upstream(each).port] * (upstreams - 1)]
    config = "".join(mounting(f"up{number}", port) for number, port in enumerate(ports))
    server = Install(rig, config).serve()
    server.greet()
    times = []
    for _ in range(200):
        began = time.perf_counter()
        _, body = server.post(message("tools/list", {}))
        times.append((time.perf_counter() - began) * 1000)
        listed = sum(tool["name"].startswith("up") for tool in json.loads(body)["result"]["tools"])
        if listed != (upstreams - 1) * each:
            raise SystemExit(f"only {listed} tools were listed")
    print(
        f"{upstreams} upstreams, {listed} tools: ready in {server.seconds_to_answer * 1000:.0f} ms,"
        f" tools/list p50 {median(times):.1f} ms, slowest {max(times):.1f} ms"
    )


def large_result(rig: Rig) -> None:
    upstream = rig.upstream()
    subject = doorward(rig, upstream)
    routes = {"echo": upstream, "up_echo": subject.servers[0]}
    bearer, arguments = f"Bearer {subject.env['TOKEN']}", {"text": "x", "padding": 1 << 20}
    times: dict[str, list[float]] = {tool: [] for tool in routes}
    for tool in [*routes] * 300:
        call = message("tools/call", {"name": tool, "arguments": arguments})
        began = time.perf_counter()
        _, body = routes[tool].post(call, Authorization=bearer)
        times[tool].append((time.perf_counter() - began) * 1000)
        if json.loads(body)["result"]["content"][1]["text"] != "x" * (1 << 20):
            raise SystemExit(f"a wrong result from {tool}")
    direct, through = map(median, times.values())
    print(f"1 MiB: p50 {through:.1f} ms, {through / direct:.2f} times the direct {direct:.1f} ms")


def time_starts(install: Install, entries: int) -> None:
    starts = []
    for _ in range(5):
        server = install.serve()
        starts.append(server.seconds_to_answer * 1000)
        server.stop()
    print(f"{entries:,} entries: ready in {median(starts):.0f} ms, slowest {max(starts):.0f} ms")


def await_quiet(server: Server) -> None:
    """The server first reads through the entries that were written behind its back."""
    stat, used = Path(f"/proc/{server.process.pid}/stat"), -100
    while (now := sum(map(int, stat.read_text().split()[13:15]))) - used > 10:
        used = now
        time.sleep(3)


def ledger(rig: Rig, entries: int, rounds: int, seconds: int) -> None:
    upstream = rig.upstream()
    empty, install = doorward(rig, upstream), Install(rig, mounting("up", upstream.port))
    key = install.key("chat")
    time_starts(install, 0)
    fill = [f"{ROOT}/scripts/fill-ledger", f"{install.folder}/data", str(entries)]
    subprocess.run(fill, check=True)
    time_starts(install, entries)

    server, bearer, times = install.serve(), f"Bearer {key}", []
    server.greet()
    await_quiet(server)
    full = Subject([server], {"TOOL": "up_echo", "TOKEN": key})
    ratios = [
        full.load(32, seconds).per_second / empty.load(32, seconds).per_second
        for _ in range(rounds)
    ]
    print(f"calls a second: {median(ratios):.2f} times those on an empty ledger")

    for _ in range(20):
        _, saved = server.request("POST", "/capture", b'{"content": "x"}', Authorization=bearer)
        began, path = time.perf_counter(), f"/receipts/{json.loads(saved)['receipt']}"
        _, receipt = server.request("GET", path, Authorization=bearer)
        times.append((time.perf_counter() - began) * 1000)
        if len(json.loads(receipt)["entries"]) != 2:
            raise SystemExit(f"a wrong receipt: {receipt!r}")
    print(
        f"a receipt with a new checkpoint: p50 {median(times):.1f} ms, slowest {max(times):.1f} ms"
    )
    server.stop()

    began, verify = time.perf_counter(), [*install.command, "ledger", "verify"]
    _, status, usage = os.wait4(os.posix_spawn(verify[0], verify, os.environ), 0)
    if status:
        raise SystemExit("the ledger does not verify")
    print(f"ledger verify: {time.perf_counter() - began:.0f} s, {usage.ru_maxrss / 1024:.0f} MiB")
