"""Time whole processes."""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BFMIX = str(Path(sys.executable).with_name("bfmix"))
# A child's peak memory starts from its parent's, so a small process stands between this one and the command.
LAUNCHER = """
import resource, subprocess, sys, time
cap, start = float(sys.argv[1]), time.perf_counter()
try:
    status = subprocess.run(sys.argv[2:], timeout=cap or None).returncode
except subprocess.TimeoutExpired:
    status = -1
print(f"\\n{status} {time.perf_counter() - start} {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss}")
"""


@dataclass(frozen=True)
class Finished:
    status: int  # -1 if it was stopped at the cap
    seconds: float
    megabytes: float  # the peak of its largest process
    output: str


def run_once(command: Sequence[str | Path], cap: float = 0) -> Finished:
    launched = [sys.executable, "-S", "-c", LAUNCHER, str(cap), *map(str, command)]
    done = subprocess.run(launched, capture_output=True, text=True, check=True, stdin=subprocess.DEVNULL)
    output, _, last = done.stdout.rstrip().rpartition("\n")
    status, seconds, peak = last.split()
    megabytes = int(peak) / (2**20 if sys.platform == "darwin" else 2**10)
    return Finished(int(status), float(seconds), megabytes, output if status in ("0", "-1") else done.stderr)


def run_typically(command: Sequence[str | Path]) -> Finished:
    """The median of three runs, or one run if it is long."""
    runs = [run_once(command)]
    if runs[0].status:
        raise RuntimeError(f"{command} gave exit status {runs[0].status}: {runs[0].output}")
    if runs[0].seconds < 5:
        runs += [run_once(command), run_once(command)]
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
