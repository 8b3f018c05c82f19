"""The steps of a recipe in plain words, for the account of the rows and for `check`."""

import re
from collections.abc import Iterator, Sequence

from bfmix.data.filters import describe_match
from bfmix.data.recipe import Recipe
from bfmix.data.steps import CellRule, Derivation, Levels, MeanRule, OutlierRule, RowRule, Rule, Same

_PARTICIPANT = re.compile(r"(participant|subject|subj|sub|person|pp|p|s)?[ _.]?(id|no|nr|number)?", re.IGNORECASE)
_ITEM = re.compile(r"(item|stimulus|stim)[ _.]?(id|no|nr|number)?", re.IGNORECASE)


def units_noun(each: Sequence[str]) -> str:
    """What to call the units of these columns, in the plural."""
    if len(each) > 1:
        return f"combinations of {_joined(each)}"
    if _PARTICIPANT.fullmatch(each[0]):
        return "participants"
    return "items" if _ITEM.fullmatch(each[0]) else f"levels of {each[0]}"


def condition(rule: Rule) -> str:
    """What the excluded rows or units were like, as in "whose mean of correct was below 0.85"."""
    match rule:
        case RowRule():
            return f"in which {' and '.join(map(describe_match, rule.tests))}"
        case MeanRule():
            return f"whose {' and whose '.join(f'mean of {describe_match(test)}' for test in rule.tests)}"
        case CellRule():
            return f"with fewer than {rule.fewest:,} rows in a cell" if rule.fewest > 1 else "with an empty cell"
        case OutlierRule():
            spread, centre = ("SD", "mean") if rule.spread == "sd" else ("MAD", "median")
            origin = f"the {centre} for their {_joined(rule.within)}" if rule.within else f"its overall {centre}"
            distance = f"{rule.limit:g} {spread}" if rule.limit == 1 else f"{rule.limit:g} {spread}s"
            return f"in which {rule.column} was more than {distance} from {origin}"


def describe_rule(rule: Rule) -> str:
    """A rule without any counts, as in "rows in which correct was 0"."""
    return f"{units_noun(rule.each) if isinstance(rule, MeanRule | CellRule) else 'rows'} {condition(rule)}"


def column_steps(recipe: Recipe) -> Iterator[tuple[str, str]]:
    """The steps that make or label columns, in order: the spec's key, and what the step does."""
    if pattern := recipe.read.file_name:
        yield "file_name", f'{_joined(recipe.read.file_fields)} came from the names of the files, "{pattern}"'
    for step in recipe.derive:
        yield "derive", _derivation(step)
    for levels in recipe.levels:
        yield "levels", _levels(levels)


def _derivation(step: Derivation) -> str:
    if isinstance(step, Same):
        return f"{step.name} was whether {_joined(step.columns)} agreed"
    group = f" with the same {_joined(step.within)}" if step.within else ""
    return f"{step.name} was {step.column} in the previous row{group}"


def _levels(levels: Levels) -> str:
    codes_of: dict[str, list[str]] = {}
    for code, label in zip(levels.codes, levels.labels, strict=True):
        codes_of.setdefault(label, []).append(code)
    named = [label if codes == [label] else f"{label} ({', '.join(codes)})" for label, codes in codes_of.items()]
    return f"the levels of {levels.column} were {_joined(named)}"


def _joined(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
