"""A well-behaved caller among 2,000 connections, and each limit, under a cap on memory."""

import contextlib
import resource
import socket
import time
from statistics import median

from .neighbours import costly_calls
from .rig import HEADERS, Install, Rig, Server, message, mounting

MIB = 1 << 20


def echo(**arguments: object) -> bytes:
    return message("tools/call", {"name": "up_echo", "arguments": arguments})


def head(key: str, length: int) -> bytes:
    headers = {**HEADERS, "Host": "localhost", "Authorization": f"Bearer {key}"}
    lines = [f"{name}: {value}" for name, value in headers.items()]
    return "\r\n".join(["POST /mcp HTTP/1.1", *lines, f"Content-Length: {length}\r\n\r\n"]).encode()


def connect(rig: Rig, server: Server, sent: bytes) -> socket.socket:
    """Sends this, and reads nothing."""
    client = rig.enter_context(socket.socket())
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(10)
    client.connect(("127.0.0.1", server.port))
    with contextlib.suppress(ConnectionError):
        client.sendall(sent)
    return client


def past_limits(server: Server, key: str) -> None:
    capture = {"name": "capture", "arguments": {"content": "x" * 3 * MIB}}
    bodies = {
        "request_bytes": echo(text="x" * 5 * MIB),
        "json_depth": b"[" * MIB,
        "json_values": echo(text="x", values=[0] * MIB),
        "note_bytes": message("tools/call", capture),
        "upstream_reply_bytes": echo(text="x", padding=17 * MIB),
    }
    for limit, body in bodies.items():
        began = time.perf_counter()
        response, answer = server.post(body, Authorization=f"Bearer {key}")
        if limit.encode() not in answer:
            raise SystemExit(f"{limit} was not named in {response.status} {answer[:300]!r}")
        print(f"past {limit}: refused in {(time.perf_counter() - began) * 1000:.0f} ms")
    repeats = {
        "pending_approvals": [echo(text=str(n)) for n in range(101)],
        "workflows_per_day": [start_workflow(str(n)) for n in range(1001)],
    }
    for limit, calls in repeats.items():
        for call in calls:
            began = time.perf_counter()
            _, answer = server.post(call)
        if limit.encode() not in answer:
            raise SystemExit(f"{limit} was not named in {answer[:300]!r}")
        print(f"past {limit}: refused in {(time.perf_counter() - began) * 1000:.0f} ms")


def past_connections(rig: Rig, server: Server) -> None:
    for _ in range(4096 // 64 + 1):
        for _ in range(64):
            connect(rig, server, b"")
        if (status := server.request("GET", "/healthz")[0].status) != 200:
            raise SystemExit(f"/healthz answered {status} among idle sockets")
    print("past 4,096 connections: /healthz still answers")


def start_workflow(intent: str) -> bytes:
    call = {"name": "guardian_start_workflow", "arguments": {"intent": intent}}
    return message("tools/call", call)


def many_connections(rig: Rig) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    install = Install(rig, mounting("up", rig.upstream().port))
    polite, rude = install.key("polite"), install.key("rude")
    server = install.serve("prlimit", f"--data={512 * MIB}")
    server.greet()

    began = time.perf_counter()
    small, large_reply = echo(text="idle"), echo(text="x", padding=12 * MIB)
    for _ in range(1500):
        connect(rig, server, head(rude, len(small)) + small)
    stalls = (
        (100, head(rude, len(large_reply)) + large_reply),
        (200, head(rude, 9)[:-20]),
        (200, head(rude, 4 * MIB) + b" " * 3 * MIB),
    )
    for count, sent in stalls:
        for _ in range(count):
            connect(rig, server, sent)
    print(f"2,000 connections, 500 of them stalled, after {time.perf_counter() - began:.1f} s")

    times = []
    for number in range(1000):
        began = time.perf_counter()
        _, answer = server.post(echo(text=f"n{number}"), Authorization=f"Bearer {polite}")
        times.append((time.perf_counter() - began) * 1000)
        if f'"echo:n{number}"'.encode() not in answer:
            raise SystemExit(f"the well-behaved caller got {answer[:300]!r}")
    print(f"1,000 of 1,000 calls served: p50 {median(times):.1f} ms, slowest {max(times):.0f} ms")
    past_limits(server, polite)
    past_connections(rig, server)
    print(f"peak memory {server.mebibytes('VmHWM'):.0f} MiB")


def crowd() -> None:
    for measure in many_connections, costly_calls:
        with Rig() as own:
            measure(own)
