"""The levels that a spec's orders and contrasts name, found in the data."""

from bfmix.data.dataset import Dataset
from bfmix.data.labels import canonical, likeness
from bfmix.errors import Place, SpecError, suggestion
from bfmix.jzs.draws.order_prior import Pair
from bfmix.models.terms import Model
from bfmix.spec.plan import Plan


def level_code(dataset: Dataset, factor: str, level: str, subject: str, place: Place | None) -> int:
    """The code of a level that is named by its label, or else by its value in the data.

    Another spelling, such as 1.0 for 1 or High for high, will do where only one level fits it.
    """
    levels, aliases = dataset.factors[factor].levels, dataset.factors[factor].aliases
    codes = {label: code for code, label in enumerate(levels)}
    codes = {alias: codes[label] for alias, label in aliases.items() if label in codes} | codes
    if canonical(level) in codes:
        return codes[canonical(level)]
    alike = {code for name, code in codes.items() if likeness(name) == likeness(level)}
    if len(alike) != 1:
        message = f'{subject} names "{level}", but the rows used have no such level of "{factor}".'
        raise SpecError(f"{message} {suggestion(level, dataset.factors[factor].shown_levels)}", place)
    return alike.pop()


def level_codes(dataset: Dataset, factor: str, levels: list[str], subject: str, place: Place | None) -> dict[str, int]:
    spellings: dict[int, str] = {}
    for level in levels:
        first = spellings.setdefault(level_code(dataset, factor, level, subject, place), level)
        if first != level:
            raise SpecError(f'{subject} spells one level as "{first}" and as "{level}". Use one spelling.', place)
    return {level: code for code, level in spellings.items()}


def models_place(plan: Plan) -> Place:
    return plan.recipe.key_places.get("models", Place(plan.source))


def order_pairs(plan: Plan, model: Model, dataset: Dataset) -> list[Pair]:
    assert model.order is not None
    subject, place = f'the order of "{model.name}"', models_place(plan)
    pairs = []
    for factor in sorted({pair[0] for pair in model.order.pairs}):
        own = [pair[1:] for pair in model.order.pairs if pair[0] == factor]
        code = level_codes(dataset, factor, [level for pair in own for level in pair], subject, place)
        pairs += [Pair(factor, code[higher], code[lower]) for higher, lower in own]
    return sorted(pairs)
