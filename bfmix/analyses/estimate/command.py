"""After the test: how much, which way and for whom."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd

from bfmix.data.dataset import Dataset
from bfmix.errors import listing
from bfmix.inference.analysis import setup_warnings
from bfmix.inference.estimates.basis import Basis, Source, check_samples, draw_count, one_model
from bfmix.inference.estimates.contrasts import choose_model, contrast_lines, contrast_tests
from bfmix.inference.estimates.model_average import ModelAverage, allot, needed_draws, sample
from bfmix.inference.estimates.observed import Residuals, residuals
from bfmix.inference.estimates.quantities import Block, Quantities
from bfmix.inference.estimates.tables import block_table, draws_frame, joined
from bfmix.inference.fitting import Fitter, counter
from bfmix.inference.hypotheses import Hypotheses
from bfmix.inference.inputs import DataSource, ScaleOverrides, SpecSource, open_plan, read_data
from bfmix.inference.result import Result
from bfmix.inference.status import Status
from bfmix.inference.watcher import PYTHON, Watcher, command
from bfmix.parallel import one_blas_thread

TABLES = ("effects", "means", "variation", "r_squared", "individuals", "contrasts")


@dataclass(frozen=True, eq=False, repr=False)
class EstimateResult(Result):
    """Each table has the posterior `mean`, `sd`, `median`, `lower` and `upper`, and the same `standardised_`."""

    dataset: Dataset
    model: str | None  # None for an average over the models
    conditional: bool  # whether a term's rows average over only the models that have it
    samples: int
    models: pd.DataFrame  # those that got draws
    effects: pd.DataFrame
    means: pd.DataFrame
    variation: pd.DataFrame
    r_squared: pd.DataFrame
    individuals: pd.DataFrame
    contrasts: pd.DataFrame
    residuals: Residuals
    imprecision: tuple[str, ...]
    _draws: Callable[[], pd.DataFrame] = field(kw_only=True)

    @cached_property
    def draws(self) -> pd.DataFrame:
        """One joint draw a row, with its `model`. They are never conditional on inclusion."""
        return self._draws()

    @property
    def status(self) -> Status:
        return Status.IMPRECISE if self.imprecision else Status.DONE

    def doubts(self) -> tuple[str, ...]:
        return self.imprecision

    def __repr__(self) -> str:
        return f"<bfmix estimates from {self.samples:,} draws: see {', '.join(f'.{name}' for name in TABLES)}, .draws>"


@command
def estimate(
    spec: SpecSource,
    data: DataSource = None,
    *,
    model: str | None = None,
    conditional: bool = False,
    samples: int | None = None,
    scales: ScaleOverrides = (),
    tolerance: float | None = None,
    locked: bool = False,
    jobs: int | None = None,
    watcher: Watcher = PYTHON,
) -> EstimateResult:
    """Posterior effects, means, variation, individual effects and contrasts: under `model`, or averaged over all.

    With `conditional`, each term's estimates average over only the models that have that term.
    """
    plan = open_plan(spec, data, watcher, scales=scales, tolerance=tolerance, locked=locked)
    dataset = read_data(plan, data)
    check_samples(samples)
    used = plan if model is None else one_model(plan, model, conditional)
    lines = contrast_lines(plan, dataset)
    fitter = Fitter(used, dataset, jobs=jobs, progress=watcher.progress)
    basis = Basis(used, fitter.fit(used))

    readouts = [fitter.reader.read(line.cells, line.weights[None]) for line in lines]
    homes = [choose_model(used, fitter.design, readout, basis.ranking) for readout in readouts]
    tests = contrast_tests(used, fitter, basis.fit, lines, readouts, homes, jobs)
    contrasts = [
        Block("contrasts", pd.DataFrame({"name": [line.name], "level": line.level}), model=home, readout=readout)
        for line, readout, home in zip(lines, readouts, homes, strict=True)
    ]
    quantities = Quantities(used, fitter, basis.terms, contrasts)

    sources = [basis.source(block, conditional) for block in quantities.blocks]
    weights = {source: basis.log_weights(source) for source in dict.fromkeys([None, *sources])}
    count = draw_count(samples, basis, list(weights.values()), fitter.design.gram.shape[0], quantities.count)
    mixtures = {
        source: ModelAverage(allot(own, count), _rows(quantities, sources, source)) for source, own in weights.items()
    }
    advance = counter(watcher.progress, int(needed_draws(list(mixtures.values())).sum()))
    with one_blas_thread():  # the number of threads would change the rounding
        found, vector = sample(used, fitter, quantities, list(mixtures.values()), advance)
    values = dict(zip(mixtures, found, strict=True))

    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in TABLES}
    for block, rows, source in zip(quantities.blocks, quantities.rows, sources, strict=True):
        own = block_table(block, values[source], np.searchsorted(mixtures[source].rows, rows))
        parts[block.table].append(own if block.model is not None else own.assign(**basis.labels(block, source, model)))
    tables = {name: joined(name, own) for name, own in parts.items()}
    tables["contrasts"] = pd.concat([tables["contrasts"], tests], axis=1)

    counts = mixtures[None].counts
    imprecision = tuple(_imprecision(basis, counts, tables["contrasts"]))
    return EstimateResult(
        plan,
        dataset,
        model,
        conditional,
        count,
        basis.table(counts),
        effects=tables["effects"],
        means=tables["means"],
        variation=tables["variation"],
        r_squared=tables["r_squared"],
        individuals=tables["individuals"],
        contrasts=tables["contrasts"],
        residuals=residuals(dataset, fitter.design, vector),
        imprecision=imprecision,
        warnings=(
            *setup_warnings(plan, Hypotheses(plan), fitter),
            *basis.warnings(),
            *(
                [f"Some estimates are left out, since they are too many: {listing(quantities.omitted)}."]
                if quantities.omitted
                else []
            ),
            *imprecision,
        ),
        _draws=partial(draws_frame, [m.name for m in used.models], counts, quantities.blocks, values[None]),
    )


def _rows(quantities: Quantities, sources: Sequence[Source], source: Source) -> np.ndarray:
    """All the quantities for the overall average. For any other, its own and the two that standardise them."""
    if source is None:
        return np.arange(quantities.count)
    own = [rows for rows, other in zip(quantities.rows, sources, strict=True) if other == source]
    return np.concatenate([[0], *own, [quantities.count - 1]])


def _imprecision(basis: Basis, counts: np.ndarray, contrasts: pd.DataFrame) -> Iterator[str]:
    plan = basis.plan
    missed = (counts > 0) & (basis.fit.fitted_error > plan.tolerance) & (len(plan.models) > 1)
    for what, names in (
        ("the weights of the models", [plan.models[k].name for k in np.flatnonzero(missed)]),
        ("the Bayes factors of the contrasts", contrasts["name"][contrasts["imprecise"]].unique().tolist()),
    ):
        if names:
            yield f"Not computed to the tolerance of {plan.tolerance:g}: {what} {listing(names)}."
