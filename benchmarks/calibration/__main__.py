"""Check bfmix's log Bayes factors and stated errors against an independent reference, on simulated designs."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from benchmarks.calibration.balanced import draw_balanced, exact_reference, sample_anyway
from benchmarks.calibration.binary.cases import draw_binary_case
from benchmarks.calibration.cache import cached_reference
from benchmarks.calibration.comparison import Comparison, compare, criteria, fit_as_usual, report
from benchmarks.calibration.designs import draw_case
from benchmarks.calibration.nearly_balanced import draw_nearly_balanced
from benchmarks.calibration.refit import compare_with_refit
from benchmarks.calibration.spaces import compare_space, general_reference
from benchmarks.calibration.split import draw_large_space, draw_space

SPACES = {"nearly-balanced": draw_nearly_balanced, "unequal-groups": draw_space}
REFITS = {"small": draw_space, "large": draw_large_space}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.calibration", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    cache = Path(tempfile.gettempdir(), "bfmix-calibration")
    parser.add_argument("--designs", type=int, default=500, help="how many designs; 24 is the quick subset")
    parser.add_argument("--first", type=int, default=0, help="the first design's seed")
    parser.add_argument("--jobs", type=int, default=2, help="worker processes")
    parser.add_argument("--cache", type=Path, default=cache, metavar="DIR", help="where reference values are kept")
    parser.add_argument("--binomial", action="store_true", help="logistic models, in place of normal ones")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--references-only", action="store_true", help="fill the cache without fitting bfmix")
    mode.add_argument("--balanced", action="store_true", help="hold the sampler to the exact path on harsher designs")
    mode.add_argument("--spaces", choices=SPACES, help="fit whole spaces, and hold them to the general sampler")
    mode.add_argument("--refit", choices=REFITS, help="fit whole spaces with unequal groups, and again on more points")
    parser.add_argument("--independent", action="store_true", help="with --spaces: to the independent reference")
    options = parser.parse_args()
    if options.designs < 1 or options.jobs < 1 or options.first < 0:
        parser.error("--designs and --jobs must be at least 1, and --first at least 0")
    if options.binomial and options.balanced:
        parser.error("logistic models have no exact path, so --binomial cannot go with --balanced")
    if (options.binomial and (options.spaces or options.refit)) or (options.independent and not options.spaces):
        parser.error("--spaces and --refit cannot go with --binomial, and --independent needs --spaces")
    return options


def run_design(seed: int, options: argparse.Namespace) -> list[Comparison]:
    with threadpool_limits(1):
        if options.spaces:
            reference_of = partial(cached_reference, folder=options.cache) if options.independent else general_reference
            return compare_space(SPACES[options.spaces](seed), reference_of)
        if options.refit:
            return compare_with_refit(REFITS[options.refit](seed))
        if options.balanced:
            case = draw_balanced(seed)
            return [compare(case, exact_reference(case), sample_anyway)]
        case = draw_binary_case(seed) if options.binomial else draw_case(seed)
        reference = cached_reference(case, options.cache)
        return [] if options.references_only else [compare(case, reference, fit_as_usual)]


def main() -> int:
    options = parse_options()
    seeds = range(options.first, options.first + options.designs)
    tasks = (delayed(run_design)(seed, options) for seed in seeds)
    finished = Parallel(options.jobs, return_as="generator")(tasks)
    tracked = track(finished, "Designs", len(seeds), console=Console(stderr=True), transient=True)
    results = [comparison for comparisons in tracked for comparison in comparisons]
    if options.references_only:
        print(f"{len(seeds)} reference values are in {options.cache}")
        return 0
    print(report(results))
    return 0 if all(met >= needed for _, met, needed in criteria(results)) else 1


if __name__ == "__main__":
    sys.exit(main())
