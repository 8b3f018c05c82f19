"""What a command is given: a spec, with the options that override it, and the data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.data.load import load_dataset
from bfmix.data.read import Source
from bfmix.errors import Place, SpecError
from bfmix.inference.watcher import Watcher
from bfmix.paths import STANDARD_INPUT, user_path
from bfmix.spec.load import load_plan
from bfmix.spec.plan import Plan

SpecSource = str | Path | Mapping[str, Any] | Plan  # `verify` gives the plan of a saved result
DataSource = str | Path | pd.DataFrame | None  # None stands for the spec's `data`
ScaleOverrides = Sequence[str] | Mapping[str, object]


def open_plan(
    spec: SpecSource,
    data: DataSource,
    watcher: Watcher,
    *,
    scales: ScaleOverrides = (),
    tolerance: float | None = None,
    locked: bool = False,
) -> Plan:
    """The first step of a command: validate the spec, note the input files, and tell the watcher."""
    plan = with_inputs(load_plan(spec, scales=scales, tolerance=tolerance, locked=locked), data)
    watcher.starting(plan)
    return plan


def with_inputs(plan: Plan, *data: DataSource) -> Plan:
    """The plan with the files that no output may overwrite. The spec's `data` is among them even when replaced."""
    sources = [source for source in (plan.source, plan.lock_file, plan.data, *data) if isinstance(source, str | Path)]
    paths = map(user_path, sources)
    absolute = (path if str(path) == STANDARD_INPUT else path.absolute() for path in paths)
    return replace(plan, inputs=tuple(dict.fromkeys(absolute)))


def data_source(plan: Plan, data: DataSource) -> Source:
    """`data`, or else the spec's data."""
    source = plan.data if data is None else data
    if source is None:
        raise SpecError("no data. Name the file after the spec, or add `data: FILE` to the spec.", Place(plan.source))
    return source


def read_data(plan: Plan, data: DataSource) -> Dataset:
    return load_dataset(data_source(plan, data), plan.recipe)
