"""One tenant makes the costliest calls that it can, all at once, while another makes plain ones."""

import json
import multiprocessing
import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.synchronize import Event
from statistics import quantiles

from .rig import Install, Rig, Server, message, mounting

MIB = 1 << 20
PAUSE = 0.02
RULE = """
[[tenants.noisy.rules]]
name = "secrets"
match = "up_*"
when = 'args.paths.exists(p, p.matches("(?i)[.](env|pem|key)$"))'
then = "refuse"
"""


@dataclass
class Load:
    name: str
    key: str
    at_once: int
    body: bytes


def call(tool: str, **arguments: object) -> bytes:
    return message("tools/call", {"name": tool, "arguments": arguments})


def verdict(server: Server, key: str, body: bytes) -> str:
    response, answer = server.post(body, Authorization=f"Bearer {key}")
    if response.status != 200:
        return str(response.status)
    result = json.loads(answer)["result"]
    receipt = result.get("_meta", {}).get("doorward/receipt", {})
    found = str(receipt.get("verdict", "answered"))
    return "failed" if found == "allowed" and result.get("isError") else found


def write_notes(install: Install) -> None:
    vault = install.folder / "vault"
    vault.mkdir()
    words = " ".join(f"heron word{number % 5000}" for number in range(130_000))
    for number in range(16):
        (vault / f"Long {number}.md").write_text(words)
    (vault / "Brackets.md").write_text("[[Long 0]] " + "[" * 2_000_000)
    levels = [f"k{n}: &k{n} [{','.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 10)]
    (vault / "Aliases.md").write_text("\n".join(["---", "k0: &k0 [a]", *levels, "---", "Text"]))


def loads_of(install: Install, server: Server) -> list[Load]:
    def key(name: str, trust: int = 90) -> str:
        options = ["--tenant", "noisy", "--zone", "sovereign", "--trust", str(trust)]
        return install.run("key", "create", name, *options)

    proposer = key("proposer", trust=0)
    started = call("guardian_start_workflow", intent="Fill the database")
    answer = json.loads(server.post(started, Authorization=f"Bearer {proposer}")[1])
    proposal = call(
        "guardian_propose_action",
        workflowId=answer["result"]["structuredContent"]["workflowId"],
        capability="up_echo",
        payload={"text": "x" * 4_000_000, "paths": []},
        summary="Large",
        consequence="INFORMATIONAL",
    )
    paths = [f"f{number}" for number in range(90_000)]
    return [
        Load("searches", key("searcher"), 40, call("brain_query", query="heron", limit=1)),
        Load("links", key("linker"), 5, call("brain_links", path="Brackets.md")),
        Load("rules", key("lister"), 2, call("up_echo", text="x", paths=paths)),
        Load("aliases", key("reader"), 2, call("brain_read", path="Aliases.md")),
        Load("proposals", proposer, 1, proposal),
        Load("listings", key("looper"), 1, message("tools/list", {})),
    ]


def press(server: Server, loads: list[Load], done: Event, report: Connection) -> None:
    """In a process of its own, which yields the CPU as a client on another machine would."""
    os.nice(19)

    def repeat(load: Load) -> Counter[str]:
        counts = Counter[str]()
        while not done.is_set():
            counts[f"{load.name} {verdict(server, load.key, load.body)}"] += 1
        return counts

    each = [load for load in loads for _ in range(load.at_once)]
    with ThreadPoolExecutor(len(each)) as pool:
        report.send(sum(pool.map(repeat, each), Counter[str]()))


def p99_of_plain_calls(server: Server, key: str) -> float:
    times = []
    for number in range(1000):
        began = time.perf_counter()
        _, answer = server.post(call("up_echo", text=f"n{number}"), Authorization=f"Bearer {key}")
        times.append((time.perf_counter() - began) * 1000)
        if f'"echo:n{number}"'.encode() not in answer:
            raise SystemExit(f"the other tenant got {answer[:300]!r}")
        if (status := server.request("GET", "/healthz")[0].status) != 200:
            raise SystemExit(f"/healthz answered {status}")
        time.sleep(PAUSE)
    cuts = quantiles(times, n=100)
    print(f"  1,000 of 1,000 calls, and of /healthz: p50 {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms")
    return cuts[98]


def costly_calls(rig: Rig) -> None:
    noisy = mounting("up", rig.upstream().port).replace("[", "[tenants.noisy.", 1)
    noisy += f'default_risk = "read"\n[tenants.noisy.brain]\npath = "vault"\n{RULE}'
    config = mounting("up", rig.upstream().port) + noisy
    for name, database in ("SQLite", ""), ("Postgres", rig.postgres()):
        install = Install(rig, database + config)
        write_notes(install)
        quiet = install.key("quiet")
        server = install.serve("prlimit", f"--data={512 * MIB}")
        server.greet()
        loads = loads_of(install, server)
        while verdict(server, loads[1].key, loads[1].body) != "allowed":
            time.sleep(1)

        print(f"{name}, alone:")
        alone = p99_of_plain_calls(server, quiet)
        forks = multiprocessing.get_context("fork")
        done, (results, report) = forks.Event(), forks.Pipe()
        forks.Process(target=press, args=(server, loads, done, report), daemon=True).start()
        print(f"{name}, beside the costly calls:")
        crowded = p99_of_plain_calls(server, quiet)
        done.set()
        print(f"  p99 is {crowded / alone:.1f} times the quiet one")
        print("  " + ", ".join(f"{kind}: {n}" for kind, n in sorted(results.recv().items())))
        print(f"  peak memory {server.mebibytes('VmHWM'):.0f} MiB")
        server.stop()
