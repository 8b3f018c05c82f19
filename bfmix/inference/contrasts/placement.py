"""Each contrast as weights on the coefficients of its model, and what stands in the way of testing it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bfmix.errors import Place, SpecError, listing
from bfmix.inference.contrasts.lines import ContrastLine, contrast_lines
from bfmix.inference.fitting import Fitter, unconstrained_scales
from bfmix.jzs.design import Design
from bfmix.jzs.draws.contrast import Weights
from bfmix.jzs.draws.readout import Readout
from bfmix.jzs.effects import Scales
from bfmix.jzs.rank import is_estimable
from bfmix.spec.contrast_models import contrast_model, lacking_terms
from bfmix.spec.plan import Plan
from bfmix.spec.release import CONTRASTS_ARE_HYPOTHESES

UNIDENTIFIED_REASON = "it needs a cell without rows, or a term that these data cannot identify"


@dataclass(frozen=True)
class PlacedContrast:
    """A contrast in the one model that estimates and tests it."""

    line: ContrastLine
    readout: Readout
    model: int  # its position in the plan
    weights: Weights  # on the model's coefficients, signed so that any direction is the positive one
    unidentified: bool  # whether some of it comes from the priors alone
    obstacle: str | None  # why it has no Bayes factor
    caveat: str | None  # why its Bayes factor may not be about what the user meant

    @property
    def remark(self) -> str | None:
        return f"a dash means no Bayes factor, since {self.obstacle}" if self.obstacle else self.caveat


def hypothesised_contrasts(plan: Plan, fitter: Fitter) -> list[PlacedContrast]:
    """The contrasts that an analysis tests. A decision on one that these data cannot test is refused."""
    if not plan.contrasts or plan.release < CONTRASTS_ARE_HYPOTHESES:
        return []
    contrasts = place_contrasts(plan, fitter)
    for decision, reason in untestable_decisions(plan, contrasts):
        raise SpecError(
            f'decision "{decision}" is on a contrast that cannot be tested: {reason}. Change the contrast, or remove '
            "the decision; `bfmix check` then shows any empty cells.",
            plan.recipe.key_places.get("decisions", Place(plan.source)),
        )
    return contrasts


def untestable_decisions(plan: Plan, contrasts: Sequence[PlacedContrast]) -> Iterator[tuple[str, str]]:
    """The name of each decision whose contrast has no Bayes factor to rest on, with the reason."""
    by_name = {contrast.line.contrast.name: contrast for contrast in contrasts}
    for decision in plan.decisions:
        contrast = by_name.get(decision.contrast or "")
        if contrast and (contrast.obstacle or contrast.unidentified):
            yield decision.name, contrast.obstacle or UNIDENTIFIED_REASON


def place_contrasts(plan: Plan, fitter: Fitter, ranking: Sequence[int] = ()) -> list[PlacedContrast]:
    """Every line of the plan's contrasts, in its model.

    Only a plan saved by release 0.1.0 needs `ranking`, the positions of the models from the most probable down.
    """
    models = {contrast.name: contrast_model(plan, contrast) for contrast in plan.contrasts}
    placed = []
    for line in contrast_lines(plan, fitter.dataset):
        covariate = line.contrast.covariate
        readout = fitter.reader.read(line.cells, line.weights[None], slope=[covariate] if covariate else [])
        if plan.release < CONTRASTS_ARE_HYPOTHESES:
            model = _most_probable_model(plan, fitter.design, readout, ranking)
        else:
            model = models[line.contrast.name]
        placed.append(_placed(plan, fitter.design, line, readout, model))
    return placed


def scales_of(plan: Plan, model: int) -> Scales:
    """One of a plan's models, as the engine takes it."""
    return unconstrained_scales(replace(plan, models=(plan.models[model],)))[0]


def _most_probable_model(plan: Plan, design: Design, readout: Readout, ranking: Sequence[int]) -> int:
    terms = {term for term, effect in plan.effects.items() if readout.on(design, effect).count_nonzero()}
    return max(ranking, key=lambda k: (len(terms & plan.models[k].terms), plan.models[k].order is None))


def _placed(plan: Plan, design: Design, line: ContrastLine, readout: Readout, model: int) -> PlacedContrast:
    fixed = [effect for effect in scales_of(plan, model) if not effect.random]
    # Each row ends with the weights on the free effects of cells without rows, which have no columns.
    rows = {effect: readout.on(design, effect).toarray()[0] / line.unit for effect in fixed}
    weights = {effect: row[: len(design.columns[effect])] for effect, row in rows.items() if row.any()}

    obstacle = None
    if not weights:
        obstacle = "the model fixes the contrast at 0"
    elif plan.models[model].order:
        obstacle = "the model has an order constraint"
    elif any(row[len(design.columns[effect]) :].any() for effect, row in rows.items()):
        obstacle = "a cell with a free effect has no rows"
    unidentified = _weighs_empty_cell(line, design) or not is_estimable(design, fixed, weights)
    caveat = _caveat(line, weights, lacking_terms(plan, line.contrast, plan.models[model]))
    return PlacedContrast(line, readout, model, weights, unidentified, obstacle, caveat)


def _weighs_empty_cell(line: ContrastLine, design: Design) -> bool:
    if not line.cells:
        return False
    observed = set(zip(*(design.cells.factors[name].tolist() for name in line.cells), strict=True))
    return not observed.issuperset(
        zip(*(codes[line.weights != 0].tolist() for codes in line.cells.values()), strict=True)
    )


def _caveat(line: ContrastLine, weights: Weights, lacking: Sequence[str]) -> str | None:
    entering = {name for effect in weights for name in effect.factors}
    if ignored := [name for name, codes in line.cells.items() if name not in entering and np.ptp(codes) == 0]:
        return f"its model has no interaction with {', '.join(ignored)}, so this is the overall contrast"
    if lacking:
        return f"its model lacks {listing(lacking)}, so the test takes that to be 0"
    return None
