"""Time whole bfmix commands on simulated data, beside R's BayesFactor. Run it on an idle machine."""

import argparse
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.speed import analyses, commands
from benchmarks.speed.peer import peer_is_installed
from benchmarks.speed.workloads import WORKLOADS


def print_table(headings: Sequence[str], rows: Iterable[Iterable[str]]) -> None:
    print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--cap", type=float, default=150, help="seconds for BayesFactor on each analysis; 0 skips it")
    parser.add_argument("--only", metavar="TEXT", help="only the analyses whose name holds this, or `commands`")
    options = parser.parse_args()
    if options.cap and not peer_is_installed():
        print("R's BayesFactor is not installed (on Debian: r-cran-bayesfactor), so its columns stay empty.")
        options.cap = 0
    with tempfile.TemporaryDirectory() as folder:
        if chosen := [workload for workload in WORKLOADS if (options.only or "") in workload.name]:
            print_table(analyses.HEADINGS, (analyses.measure(each, Path(folder), options.cap) for each in chosen))
            print("\n~ is extrapolated from some of the models. ~> is the cap times the models, as none finished.")
        if options.only in (None, "commands"):
            print_table(commands.HEADINGS, commands.measure(Path(folder)))


if __name__ == "__main__":
    main()
