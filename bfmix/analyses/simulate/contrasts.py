"""The contrasts on which a simulation's decisions rest: their Bayes factors in each data set, and their true values."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bfmix.analyses.simulate.evidence import aggregated, blaming_design, layout, stated_labels
from bfmix.analyses.simulate.generator import Study
from bfmix.errors import SpecError
from bfmix.inference.contrasts.evidence import contrast_evidence
from bfmix.inference.contrasts.lines import ContrastLine, contrast_lines
from bfmix.inference.contrasts.placement import place_contrasts
from bfmix.inference.fitting import Fitter
from bfmix.inference.subset import subset
from bfmix.spec.plan import Plan


def with_decided_contrasts(plan: Plan) -> Plan:
    """The plan without the contrasts that no decision needs, since each costs two integrals in every data set."""
    decided = {decision.contrast for decision in plan.decisions}
    return replace(plan, contrasts=tuple(contrast for contrast in plan.contrasts if contrast.name in decided))


def decided_lines(study: Study, plan: Plan) -> dict[str, ContrastLine]:
    """Those contrasts by name, for the simulated levels."""
    plan = with_decided_contrasts(plan)
    if not plan.contrasts:
        return {}
    try:
        return {line.contrast.name: line for line in contrast_lines(plan, layout(replace(study, trials=1), plan))}
    except SpecError as error:
        raise SpecError(
            f"{error.message} Simulated levels are numbered from 1. To give them names, list all of a factor's levels "
            "in the order of its simulated effects, as in `levels: {time: [pre, post]}`.",
            error.place,
        ) from None


def numbering_warnings(study: Study, plan: Plan) -> Iterator[str]:
    """A contrast on doses 1 and 2, out of 0.5, 1 and 2, would silently get the first two simulated levels."""
    for name, line in decided_lines(study, plan).items():
        for factor, codes in line.cells.items():
            count = study.factors[factor]
            if len(set(codes.tolist())) < count and not stated_labels(plan, factor, count):
                yield (
                    f'The contrast "{name}" takes the simulated levels of "{factor}" to be 1 to {count}. If yours are '
                    "other numbers, list them under `levels`."
                )


def true_value(line: ContrastLine, study: Study) -> float:
    """The contrast of the study's true means, with its largest weight at 1 and any direction as the positive one."""
    means = study.means[0, ..., 0, 0]  # over the factors alone
    others = tuple(axis for axis, name in enumerate(study.factors) if name not in line.cells)
    cells = tuple(line.cells[name] for name in study.factors if name in line.cells)
    return float(line.weights @ means.mean(axis=others)[cells]) / line.unit


def contrast_bayes_factors(study: Study, y: np.ndarray, settings: Sequence[Plan]) -> tuple[np.ndarray, np.ndarray]:
    """Log Bayes factors and their errors, as (data sets, settings, decided contrasts).

    A data set that has lost a whole cell of a contrast gives no evidence on it.
    """
    settings = list(map(with_decided_contrasts, settings))
    plan = settings[0]
    log_bf, error = np.zeros((2, len(y), len(settings), len(plan.contrasts)))
    if not plan.contrasts:
        return log_bf, error
    rows = layout(study, plan)
    for number, response in enumerate(aggregated(y, plan.recipe.aggregate).reshape(len(y), -1)):
        with blaming_design(study, plan):
            dataset = subset(replace(rows, response=response), ~np.isnan(response), plan.recipe)
            if any(len(dataset.factors[name].levels) < count for name, count in study.factors.items()):
                continue
            fitter = Fitter(plan, dataset, jobs=1)
            contrasts = place_contrasts(plan, fitter)
            testable = np.array([not (each.obstacle or each.unidentified) for each in contrasts])
            for position, setting in enumerate(settings):
                evidence = np.where(testable, contrast_evidence(setting, fitter, contrasts, None, jobs=1), 0)
                log_bf[number, position], error[number, position] = evidence
    return log_bf, error
