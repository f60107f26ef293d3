"""What each kind of governance costs beside a plain call, and what a second replica adds."""

import asyncio
import base64
import json
import os
import re
import subprocess
import threading
import time
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from selectors import SelectSelector
from statistics import median

from .calls import Subject, doorward
from .flow import PROTECT, READS
from .rig import Install, Rig, Server, free_port, mounting

LIMITED = '[[tools]]\nmatch = "up_echo"\nmax_calls_per_hour = 100000000\n'
RULE = """
[[rules]]
name = "no-dotfiles"
when = 'has(args.text) && args.text.contains("/.")'
then = "refuse"
"""
HUMAN_TOKEN = "5c0e97a1d3b84f62a7e1c9d0b2f4e683"
TENANTS = 20
COUNTED_EVENTS = ("raw_syscalls:sys_enter", "context-switches")


def cases(rig: Rig, rounds: int, seconds: int) -> None:
    upstream = rig.upstream()
    modern = doorward(rig, upstream)
    modern.env["PROTO"] = "2026-07-28"
    subjects = {
        "A plain call": doorward(rig, upstream),
        "A rate-limited tool": doorward(rig, upstream, LIMITED),
        "A rule": doorward(rig, upstream, RULE),
        "A JWT (RS256)": with_jwt(rig, upstream),
        "A standing approval": with_standing_approval(rig, upstream),
        "Flow control, marked": doorward(rig, upstream, f"{PROTECT}{READS}untrusted = true\n"),
        "Protocol 2026-07-28": modern,
        f"{TENANTS} busy tenants": with_tenants(rig, upstream),
    }
    compare(subjects, [32] * len(subjects), rounds, seconds)


def replicas(rig: Rig, rounds: int, seconds: int, delay: int) -> None:
    upstream = rig.upstream()
    near = {f"{n} on one tenant": doorward(rig, upstream, rig.postgres(), n) for n in (1, 2)}
    compare(near, [32, 32], rounds, seconds)
    far = {
        f"{n} on {TENANTS} tenants, {delay} ms each way": with_tenants(
            rig, upstream, delayed(rig.postgres(), delay), n
        )
        for n in (1, 2)
    }
    compare(far, [32, 64], rounds, seconds)


def compare(
    subjects: dict[str, Subject], connections: list[int], rounds: int, seconds: int
) -> None:
    loads = [partial(it.load, n) for it, n in zip(subjects.values(), connections, strict=True)]
    for load in loads:
        load(1)
    rates = [[load(seconds).per_second for load in loads] for _ in range(rounds)]
    print("| | calls/s | x the first | µs of CPU | in Postgres | system calls | context switches |")
    for at, (name, subject) in enumerate(subjects.items()):
        ratios = [each[at] / each[0] for each in rates]
        cpu, postgres, calls, switches = costs(subject, connections[at], seconds)
        print(
            f"| {name} | {median(each[at] for each in rates):,.0f}"
            f" | {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
            f" | {cpu * 1e6:.0f} | {postgres * 1e6:.0f} | {calls:.1f} | {switches:.1f} |"
        )
    for subject in subjects.values():
        subject.check_ledger()
        for server in subject.servers:
            server.stop()


def costs(subject: Subject, connections: int, seconds: int) -> list[float]:
    """For each call: the servers' CPU seconds, those of Postgres, and `COUNTED_EVENTS`."""
    ids = ",".join(str(it.process.pid) for it in subject.servers)
    perf = ["perf", "stat", "-x,", "-e", ",".join(COUNTED_EVENTS), "-p", ids]
    counting = subprocess.Popen(
        [*perf, "sleep", f"{seconds + 0.5}"], stderr=subprocess.PIPE, text=True
    )
    time.sleep(0.2)
    cpu, answered = sum(it.cpu_seconds() for it in subject.servers), subject.answered
    before = postgres_cpu_seconds()
    subject.load(connections, seconds)
    postgres = sum(now - before.get(pid, 0) for pid, now in postgres_cpu_seconds().items())
    counts = [int(line.split(",")[0]) for line in counting.communicate()[1].splitlines()]
    used = sum(it.cpu_seconds() for it in subject.servers) - cpu
    return [total / (subject.answered - answered) for total in [used, postgres, *counts]]


def postgres_cpu_seconds() -> dict[str, float]:
    """For each process of the Postgres that scripts/services started."""
    parent = Path(os.environ["TEST_SERVICES_DIR"], "postgres.pid").read_text().split()[0]
    seconds = {}
    for pid in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
        with suppress(FileNotFoundError, ProcessLookupError):
            seconds[pid] = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
    return seconds


def with_tenants(rig: Rig, upstream: Server, config: str = "", count: int = 1) -> Subject:
    names = [f"t{number}" for number in range(TENANTS)]
    mount = mounting("up", upstream.port)
    install = Install(rig, config + "".join(mount.replace("[", f"[tenants.{it}.") for it in names))
    keys = [install.run("key", "create", "bench", "--trust", "90", "--tenant", it) for it in names]
    servers = [install.serve() for _ in range(count)]
    for server in servers:
        for key in keys:
            server.greet(key)
    return Subject(servers, {"TOOL": "up_echo", "TOKEN": " ".join(keys)})


def with_standing_approval(rig: Rig, upstream: Server) -> Subject:
    config = f'human_token = "{HUMAN_TOKEN}"\n[[tools]]\nmatch = "up_echo"\nautonomy_floor = 100\n'
    subject = doorward(rig, upstream, config)
    server = subject.servers[0]
    held = server.call(subject.env["TOKEN"], "up_echo", {"text": ""})["_meta"]["doorward/approval"]
    standing = {"for": "1h", "same": []}
    body = {"decision": "APPROVE", "actionDigest": held["actionDigest"], "standing": standing}
    path = f"/human/approvals/{held['approvalRequestId']}/decision"
    server.request("POST", path, json.dumps(body).encode(), Authorization=f"Bearer {HUMAN_TOKEN}")
    return subject


def with_jwt(rig: Rig, upstream: Server) -> Subject:
    def encoded(data: bytes) -> str:
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    def openssl(*arguments: str, text: str = "") -> bytes:
        command = ["openssl", *arguments]
        return subprocess.check_output(command, input=text.encode(), cwd=folder)

    folder = rig.folder()
    openssl("genrsa", "-out", "key.pem", "2048")
    modulus = openssl("rsa", "-in", "key.pem", "-noout", "-modulus").decode().partition("=")[2]
    key = {"kty": "RSA", "kid": "k", "e": "AQAB", "n": encoded(bytes.fromhex(modulus))}
    (folder / "keys").write_text(json.dumps({"keys": [key]}))
    handler = partial(SimpleHTTPRequestHandler, directory=str(folder))
    issuer = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=issuer.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{issuer.server_port}"

    claims = {"iss": url, "sub": "s", "aud": "bench", "scope": "mcp:tools"}
    parts = [{"alg": "RS256", "kid": "k"}, {**claims, "exp": int(time.time()) + 3600}]
    signed = ".".join(encoded(json.dumps(part).encode()) for part in parts)
    config = f'[[issuers]]\nissuer = "{url}"\njwks_uri = "{url}/keys"\naudiences = ["bench"]\n'
    subject = doorward(rig, upstream, f'{config}[[tools]]\nmatch = "up_echo"\nautonomy_floor = 0\n')
    signature = openssl("dgst", "-sha256", "-sign", "key.pem", text=signed)
    subject.env["TOKEN"] = f"{signed}.{encoded(signature)}"
    return subject


def delayed(database: str, milliseconds: int) -> str:
    """The same line of config, through a proxy that holds every packet back."""
    target, port = int(re.findall(r":(\d+)/", database)[0]), free_port()
    # With epoll, each delay would be rounded up to a further millisecond.
    loop = asyncio.SelectorEventLoop(SelectSelector())

    async def relay(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while data := await source.read(1 << 16):
                loop.call_later(milliseconds / 1000, sink.write, data)
        loop.call_later(milliseconds / 1000, sink.close)

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target)
        both = relay(reader, far_writer), relay(far_reader, writer)
        await asyncio.gather(*both, return_exceptions=True)

    loop.run_until_complete(asyncio.start_server(connect, "127.0.0.1", port))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return database.replace(f":{target}/", f":{port}/")
