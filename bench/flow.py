"""What secret detection costs, and how often it is wrong."""

import re
import time
from pathlib import Path

from . import function_upstream
from .rig import TOKEN, Install, Rig, mounting

DETECT = "[secrets]\ndetect = true\n"
PROTECT = f'[flow]\nconfidential = "hold"\nuntrusted = "hold"\n{DETECT}'
# A tool that only reads, and is closed, runs unasked whatever it has handed over.
READS = '[[tools]]\nmatch = "up_echo"\nrisk = "read"\nsends = false\n'
RESULT_CHARACTERS = 2_000_000


def secrets(rig: Rig, vault: Path) -> None:
    """Every note of `vault` is taken to hold no secret, so look at each that is named."""
    notes = {path: path.read_text(errors="replace") for path in sorted(vault.rglob("*.md"))}
    state = {"text": ""}
    tool = {"name": "read", "inputSchema": {"type": "object"}}
    upstream = mounting("up", function_upstream.serve(rig, [tool], lambda *_: state["text"]))
    subjects = []
    for config in (upstream, upstream + DETECT):
        install = Install(
            rig, f'token_zone = "us-nexus"\n{config}[[tools]]\nmatch = "up_*"\nrisk = "read"\n'
        )
        subjects.append(install.serve())
        subjects[-1].greet()

    alarms = 0
    for path, state["text"] in notes.items():
        text = subjects[1].call(TOKEN, "up_read", {})["content"][0]["text"]
        if text != state["text"]:
            alarms += 1
            print(
                f"{path.relative_to(vault)}: {', '.join(re.findall(r'REDACTED:([a-z-]+)', text))}"
            )
    whole = "\n".join(notes.values())
    print(f"{alarms} of {len(notes):,} notes ({len(whole.encode()) / 1e6:.1f} MB) raised an alarm")

    used, scanned, began = [0.0, 0.0], 0, time.monotonic()
    while time.monotonic() - began < 30:
        for start in range(0, len(whole), RESULT_CHARACTERS):
            state["text"] = whole[start : start + RESULT_CHARACTERS]
            scanned += len(state["text"].encode())
            for at, server in enumerate(subjects):
                before = server.cpu_seconds()
                server.call(TOKEN, "up_read", {})
                used[at] += server.cpu_seconds() - before
    print(
        f"{scanned / 1e6 / (used[1] - used[0]):,.0f} MB for each second of CPU that detection adds"
    )
