"""Which data an analysis reads."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.data.load import load_dataset
from bfmix.data.sources import STANDARD_INPUT
from bfmix.errors import Place, SpecError
from bfmix.spec.plan import Plan

SpecSource = str | Path | Mapping[str, Any]
DataSource = str | Path | pd.DataFrame | None  # None stands for the spec's `data`
ScaleOverrides = Sequence[str] | Mapping[str, object]


def read_data(plan: Plan, data: DataSource) -> Dataset:
    source = plan.data if data is None else data
    if source is None:
        raise SpecError("no data. Name the file after the spec, or add `data: FILE` to the spec.", Place(plan.source))
    return load_dataset(source, plan.recipe)


def input_paths(plan: Plan, data: DataSource) -> tuple[Path, ...]:
    """The paths and globs that no output may overwrite. The spec's `data` is among them even when it is replaced."""
    sources = [source for source in (plan.source, plan.lock_file, plan.data, data) if isinstance(source, str | Path)]
    paths = [Path(os.path.expanduser(source)) for source in sources]  # noqa: PTH111 (Path's raises for an unknown user)
    return tuple(path if str(path) == STANDARD_INPUT else path.absolute() for path in paths)
