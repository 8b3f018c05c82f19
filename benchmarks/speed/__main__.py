"""Time whole bfmix commands on simulated data, beside R's BayesFactor and lme4. Run it on an idle machine."""

import argparse
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.speed import analyses, commands
from benchmarks.speed.peer import PEERS, is_installed
from benchmarks.speed.workloads import WORKLOADS


def print_table(headings: Sequence[str], rows: Iterable[Iterable[str]]) -> None:
    print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--cap", type=float, default=150, help="seconds for a peer on each analysis; 0 skips them")
    parser.add_argument("--peer", choices=PEERS, help="only this peer")
    parser.add_argument("--only", metavar="TEXT", help="only the analyses whose name holds this, or `commands`")
    options = parser.parse_args()
    caps = {peer: options.cap for peer in PEERS if options.cap and options.peer in (None, peer)}
    for peer in list(caps):
        if not is_installed(peer):
            print(f"R's {peer} is not installed (on Debian: r-cran-{peer.lower()}), so its columns stay empty.")
            del caps[peer]
    with tempfile.TemporaryDirectory() as folder:
        if chosen := [workload for workload in WORKLOADS if (options.only or "") in workload.name]:
            print_table(analyses.HEADINGS, (analyses.measure(each, Path(folder), caps) for each in chosen))
            print("\n~ is extrapolated from some of the models. ~> is the cap times the models, as none finished.")
        if options.only in (None, "commands"):
            print_table(commands.HEADINGS, commands.measure(Path(folder)))


if __name__ == "__main__":
    main()
