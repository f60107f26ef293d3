"""Instructions and allocations for each call. Unlike times, they do not move with the machine."""

import re
import subprocess
from pathlib import Path

from .calls import Subject
from .rig import Install, Rig, mounting

# Most calls of Rust's allocator are inlined, so those of mimalloc behind it are counted.
ALLOCATOR = re.compile(r"mi_(w?malloc|w?zalloc|realloc)\w*")


def count(rig: Rig, seconds: int) -> None:
    install, folder = Install(rig, mounting("up", rig.upstream().port)), rig.folder()
    env = {"TOOL": "up_echo", "TOKEN": install.key("bench")}
    output = f"--callgrind-out-file={folder}/counts"
    server = install.serve("valgrind", "--tool=callgrind", "--compress-strings=no", output)
    server.greet()
    subject = Subject([server], env)
    subject.load(1, 3)

    control, before = ["callgrind_control", str(server.process.pid)], subject.answered
    subprocess.run([control[0], "--zero", control[1]], check=True, capture_output=True)
    subject.load(32, seconds)
    subprocess.run([control[0], "--dump", control[1]], check=True, capture_output=True)
    instructions, allocations = read_dump(folder / "counts.1")
    calls = subject.answered - before
    print(f"{instructions / calls:,.0f} instructions and {allocations / calls:.0f} allocations")
    print(f"for each of {calls:,} calls, outside the kernel")


def read_dump(file: Path) -> tuple[int, int]:
    text, allocations = file.read_text(), 0
    for function in text.split("\nfn="):
        if not function.startswith(("mi_", "_mi_")):
            called = re.findall(r"^cfn=(.*)\ncalls=(\d+)", function, re.MULTILINE)
            allocations += sum(int(times) for name, times in called if ALLOCATOR.fullmatch(name))
    return int(re.findall(r"^totals: (\d+)", text, re.MULTILINE)[0]), allocations
