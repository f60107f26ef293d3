"""What pruning four fifths of a long ledger costs live calls, and what it leaves."""

import sqlite3
import subprocess
import time
from contextlib import closing
from statistics import median

from .calls import Subject
from .rig import ROOT, Install, Rig, mounting
from .scale import await_quiet


def prune(rig: Rig, entries: int, rounds: int, seconds: int) -> None:
    install = Install(rig, mounting("up", rig.upstream().port))
    key, data = install.key("chat"), install.folder / "data"
    subprocess.run([f"{ROOT}/scripts/fill-ledger", data, str(entries)], check=True)
    server = install.serve()
    server.greet()
    await_quiet(server)
    live = Subject([server], {"TOOL": "up_echo", "TOKEN": key})
    command = [*install.command, "ledger", "prune", "--before", "6d"]

    def number(query: str) -> int:
        with closing(sqlite3.connect(data / "doorward.db")) as database:
            return int(database.execute(query).fetchone()[0])

    def measure(phase: str) -> None:
        ratios = []
        for _ in range(rounds):
            alone = live.load(32, seconds).per_second
            pruning = subprocess.Popen(command)
            ratios.append(live.load(32, seconds).per_second / alone)
            if pruning.poll() is not None:
                raise SystemExit("the pruning ended within a round; give more entries")
            pruning.kill()
            pruning.wait()
        print(f"calls a second while it {phase}: {median(ratios):.2f} times those without it")

    measure("checks the entries")
    began, pruning = time.perf_counter(), subprocess.Popen(command)
    while not (pruned := number("SELECT pruned_below FROM tenants")):
        if pruning.poll() is not None:
            raise SystemExit("nothing was pruned")
        time.sleep(0.5)
    pruning.kill()
    pruning.wait()
    took = time.perf_counter() - began
    # An earlier time, so that each run goes straight to the rows that are left.
    command[-1] = "7d"
    measure("deletes their rows")
    began = time.perf_counter()
    subprocess.run(command, check=True)
    print(f"{pruned} entries with no calls beside it: {took + time.perf_counter() - began:.0f} s")

    kept = number("SELECT sum(pgsize) FROM dbstat WHERE name LIKE '%pruned_hashes%'")
    print(f"what stays of a pruned entry: {kept / pruned:.1f} bytes")
    pages, size = number("PRAGMA page_count"), number("SELECT max(idx) FROM ledger")
    live.load(32, 5 * seconds)
    added = number("SELECT max(idx) FROM ledger") - size
    print(f"{added} new entries grew the file by {number('PRAGMA page_count') - pages} pages")
    print(install.run("ledger", "verify"))
