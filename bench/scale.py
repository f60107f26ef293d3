"""Starting and listing with many tenants, upstreams and tools."""

import json
import socket
import time
from statistics import median

from .rig import Install, Rig, message, mounting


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
