"""Starting and answering with many tenants, tools or entries."""

import json
import os
import socket
import subprocess
import time
from statistics import median

from .rig import ROOT, Install, Rig, message, mounting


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
            server.stop()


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


def ledger(rig: Rig, entries: int) -> None:
    install = Install(rig, "")
    key = install.key("chat")
    fill = [f"{ROOT}/scripts/fill-ledger", f"{install.folder}/data", str(entries)]
    subprocess.run(fill, check=True)
    starts = []
    for _ in range(5):
        server = install.serve()
        starts.append(server.seconds_to_answer * 1000)
        server.stop()
    print(f"{entries:,} entries: ready in {median(starts):.0f} ms, slowest {max(starts):.0f} ms")

    server, bearer, times = install.serve(), f"Bearer {key}", []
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
