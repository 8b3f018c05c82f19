"""The analyses of a batch: one for each file, response and group. Their rows are read here, never by a worker."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bfmix.data.dataset import Dataset
from bfmix.data.frames import is_frame
from bfmix.data.header import fold
from bfmix.data.load import load_dataset, load_groups
from bfmix.data.read import Source
from bfmix.errors import DataError, Place, SpecError
from bfmix.paths import STANDARD_INPUT, short_names, source_files
from bfmix.spec.lock import compared_with_lock
from bfmix.spec.plan import Plan

BatchData = Source | Sequence[str | Path] | Mapping[str, Source] | None
Loaded = dict[str | None, Dataset | DataError]  # by group

MEMORY_BUDGET = 100_000_000  # bytes of rows kept from the first reading; the other files are read again


def named_sources(plan: Plan, data: BatchData) -> dict[str, Source]:
    """Each file of a glob is a data set of its own. The spec's `data` stays one, as it is for `run`."""
    if is_frame(data):
        return {"DataFrame": data}
    if isinstance(data, Mapping) and data:
        return {str(name): source for name, source in data.items()}
    if data is None and plan.data is not None:
        return {plan.data.name: plan.data}
    if not data:
        raise SpecError("no data. Name the files after the spec, or add `data` to the spec.", Place(plan.source))
    files: dict[str, Path] = {}
    for source in [data] if isinstance(data, str | Path) else data:
        if not isinstance(source, str | Path):
            raise DataError("a list of data holds paths. Give DataFrames in a mapping, each under its name.")
        for file in source_files(source) or [Path(source)]:  # a glob without a match is reported as a bad file
            files.setdefault(os.path.abspath(file), file)  # noqa: PTH100 (unlike Path's, it drops "..")
    return dict(zip(short_names([Path(path) for path in files]), files.values(), strict=True))


def response_plans(plan: Plan, responses: Sequence[str], by: str | None) -> list[Plan]:
    """The plan for each response, checked against the lock anew."""
    predictors = set(map(fold, plan.variables.names))
    if by is not None and fold(by) in predictors:
        message = f'"{by}" is a variable of the spec, and would be constant in each group. Remove it from the spec.'
        raise SpecError(message, Place("--by"))
    plans = []
    for response in dict.fromkeys(responses or [plan.recipe.response]):
        if fold(response) in predictors:
            raise SpecError(f'"{response}" is a predictor in the spec. Name another column.', Place("--response"))
        if by is not None and fold(by) == fold(response):
            raise SpecError(f'"{by}" is the response. Name a column that labels the groups.', Place("--by"))
        if response == plan.recipe.response:
            plans.append(plan)
            continue
        if plan.recipe.wide is not None:
            message = "with `wide`, the response is made of the stacked columns. Write one spec for each response."
            raise SpecError(message, Place("--response"))
        other = replace(plan, recipe=replace(plan.recipe, response=response))
        plans.append(compared_with_lock(other))
    return plans


@dataclass(frozen=True)
class Part:
    file: str
    plan: Plan
    group: str | None
    sha256: str | None
    fault: DataError | None  # why it has no rows


class Parts:
    """Reads each file once to find its parts, and again on demand only if the rows did not fit in the budget."""

    def __init__(self, sources: Mapping[str, Source], plans: Sequence[Plan], by: str | None) -> None:
        piped = any(isinstance(source, str | Path) and str(source) == STANDARD_INPUT for source in sources.values())
        if piped and len(sources) * len(plans) > 1:
            raise DataError("standard input can be read only once. Save it to a file.", Place("standard input"))
        self._sources, self._plans, self._by = sources, plans, by
        self._kept: dict[tuple[str, str], Loaded] = {}
        self._latest: dict[tuple[str, str], Loaded] = {}

    def survey(self) -> Iterator[Part]:
        size = 0
        for file in self._sources:
            for plan in self._plans:
                loaded = self._load(file, plan)
                if size < MEMORY_BUDGET:
                    self._kept[file, plan.recipe.response] = loaded
                for group, rows in loaded.items():
                    if isinstance(rows, DataError):
                        yield Part(file, plan, group, None, rows)
                    else:
                        size += rows.response.nbytes * (1 + len(rows.factors) + len(rows.covariates))
                        yield Part(file, plan, group, rows.sha256, None)

    def rows(self, part: Part) -> Dataset | DataError:
        key = part.file, part.plan.recipe.response
        if key not in self._kept and key not in self._latest:
            self._latest = {key: self._load(part.file, part.plan)}
        rows = (self._kept.get(key) or self._latest[key]).get(part.group)
        if isinstance(rows, Dataset) and rows.sha256 == part.sha256:
            return rows
        return DataError("the file changed while the batch was running. Run the batch again, with --resume.")

    def _load(self, file: str, plan: Plan) -> Loaded:
        source = self._sources[file]
        try:
            if self._by is None:
                return {None: load_dataset(source, plan.recipe)}
            return {group: _bare(rows) for group, rows in load_groups(source, plan.recipe, self._by)}
        except DataError as error:
            return {None: _bare(error)}


def _bare(rows: Dataset | DataError) -> Dataset | DataError:
    """An error's traceback would keep the whole file in memory."""
    return DataError(rows.message, rows.place) if isinstance(rows, DataError) else rows
