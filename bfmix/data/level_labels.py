"""The spec's `levels`: finding its codes among a column's values, and giving a factor its labels and order."""

from collections.abc import Sequence

import numpy as np

from bfmix.data.dataset import Factor
from bfmix.data.labels import canonical, label_number, likeness
from bfmix.data.steps import Levels

UNLISTED = -1
_TRUTH = {"true": 1.0, "false": 0.0}


def find_codes(levels: Levels, values: Sequence[str], hidden_codes: Sequence[str], similar: str | None) -> np.ndarray:
    """For each distinct value of a column, its position in `levels.codes`, or `UNLISTED`.

    A value fits a code as it would fit a filter: numbers by their size, true and false in any case, and other text
    exactly unless `similar` is "merge". `hidden_codes` are the codes behind value labels, as SPSS has them.
    """
    exact = {canonical(code): position for position, code in enumerate(levels.codes)}
    alike = {}
    for position, code in enumerate(levels.codes):
        key = likeness(code)
        if similar == "merge" or key in ("true", "false") or not isinstance(key, str):
            alike[key] = position
    positions = np.array([exact.get(value, alike.get(likeness(value), UNLISTED)) for value in values], dtype=np.intp)
    for index, code in enumerate(hidden_codes):
        if positions[index] == UNLISTED:
            positions[index] = exact.get(code, alike.get(likeness(code), UNLISTED))
    return positions


def positions_of_label(levels: Levels, text: str) -> list[int]:
    """The positions of the codes that have this label. Another spelling will do if no label or code has this one."""
    positions = [position for position, label in enumerate(levels.labels) if canonical(label) == canonical(text)]
    if positions or text in levels.codes:
        return positions
    return [position for position, label in enumerate(levels.labels) if likeness(label) == likeness(text)]


def labelled(factor: Factor, levels: Levels, positions: np.ndarray) -> Factor:
    """The factor under the labels and in the order of `levels`. `positions` has the place of each level there.

    The levels keep the numbering that their values gave them, apart from merging, so that a sampled Bayes factor is
    the same to the last digit whatever the labels and their order.
    """
    listed = [canonical(label) for label in levels.labels]
    # A value that is not listed stays apart from a label that is spelt like it, and comes last.
    keys = [
        (len(listed), value) if position == UNLISTED else (listed.index(listed[position]), listed[position])
        for value, position in zip(factor.levels, positions.tolist(), strict=True)
    ]
    code_of = {key: code for code, key in enumerate(dict.fromkeys(keys))}
    label_of = {value: label for value, (_, label) in zip(factor.levels, keys, strict=True)}
    aliases = {alias: label_of[value] for alias, value in factor.aliases.items()} | label_of
    return Factor(
        np.array([code_of[key] for key in keys], dtype=np.intp)[factor.codes],
        tuple(label for _, label in code_of),
        tuple(code_of[key] for key in sorted(code_of)),
        aliases | dict(zip(levels.codes, listed, strict=True)),
    )


def amount_of(text: str, truth: bool) -> float:
    """The number that a text spells, or NaN. With `truth`, true is 1 and false is 0."""
    if (number := label_number(text)) is not None:
        return float(number)
    return _TRUTH.get(text.lower(), np.nan) if truth else np.nan
