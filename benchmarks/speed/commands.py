"""The other commands, on a small and a large input."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.analyses import write_files
from benchmarks.speed.processes import BFMIX, run_typically
from benchmarks.speed.workloads import SEPARATE, STROOP, WORKLOADS, Workload, study
from bfmix.analyses.simulate.generator import generate

HEADINGS = "Command", "Input", "Seconds", "MB"
SPECS = Path(__file__).parents[2] / "specs"
BATCH_FILES = 200


def row(name: str, source: str, *command: str | Path) -> tuple[str, ...]:
    run = run_typically(command)
    return f"`{name}`", source, f"{run.seconds:.2f}", f"{run.megabytes:.0f}"


def measure(folder: Path) -> Iterator[tuple[str, ...]]:
    yield row("python -c 'import pandas'", "", sys.executable, "-c", "import pandas")
    yield row("--help", "", BFMIX, "--help")
    small = next(workload for workload in WORKLOADS if workload.study is STROOP)
    for workload in Workload("2 x 2, 1,000 people", study(1000, 70, "AB", loss=0.1), SEPARATE), small:
        spec, data, frame = write_files(workload, folder)
        source, result = f"{workload.name}, {len(frame):,} rows", folder / "result.json"
        yield row("init", source, BFMIX, "init", data, "--output", "-")
        yield row("check", source, BFMIX, "check", spec)
        yield row("run", source, BFMIX, "run", spec, "--json", result)
        yield row("run --html", source, BFMIX, "run", spec, "--html", folder / "report.html")
        yield row("run --docx", source, BFMIX, "run", spec, "--docx", folder / "report.docx")
        yield row("verify", source, BFMIX, "verify", result, data)
        for name in "estimate", "sensitivity", "sequential":
            yield row(name, source, BFMIX, name, spec)

    files = [folder / f"lab{number}.csv" for number in range(BATCH_FILES)]
    for number, file in enumerate(files):
        generate(STROOP, replication=number).round({"y": 4}).to_csv(file, index=False)
    yield row("batch", f"{BATCH_FILES} files like the last", BFMIX, "batch", spec, *files)
    yield row("simulate", "Heck and Bockting's 76,800 analyses", BFMIX, "simulate", SPECS / "heck_bockting_study.yaml")
