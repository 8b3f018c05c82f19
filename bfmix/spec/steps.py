"""The keys of a spec that make columns, label levels and choose rows: `derive`, `levels`, `where` and `exclude`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from bfmix.data.file_names import field_names
from bfmix.data.header import fold
from bfmix.data.labels import canonical
from bfmix.data.level_labels import amount_of
from bfmix.data.recipe import Recipe
from bfmix.data.steps import CellRule, Derivation, Filter, Levels, MeanRule, OutlierRule, Previous, RowRule, Rule, Same
from bfmix.data.wide import wide_factors
from bfmix.errors import Place, SpecError
from bfmix.spec.document import SpecDocument
from bfmix.spec.schema import BoundsSection, DerivationSection, FilterSection, RuleSection

_BOUNDS: tuple[Literal["above", "at_least", "below", "at_most"], ...] = ("above", "at_least", "below", "at_most")
# The key that names each kind of rule -> the other keys that it takes, and an example.
_RULES = {
    "rows": ((), "{rows: {correct: 0}}"),
    "mean": (("each",), "{each: id, mean: {correct: {below: 0.75}}}"),
    "outliers": (("sd", "mad", "within"), "{outliers: rt, sd: 2.5, within: [id, cond]}"),
    "rows_per_cell": (("each",), "{each: id, rows_per_cell: {below: 10}}"),
}


def check_file_name(pattern: str) -> None:
    names = field_names(pattern)
    if not names or not all(names) or len(set(map(fold, names))) < len(names):
        raise SpecError('`read.file_name` must name each new column once, in braces: "P{id}_s{session}.csv".')
    if any(joint in pattern for joint in ("}{", "}*", "*{")):
        raise SpecError("`read.file_name` cannot tell where a field ends. Put some fixed text on each side of it.")


def read_derivations(sections: Mapping[str, DerivationSection], document: SpecDocument) -> tuple[Derivation, ...]:
    """The derived columns, each after those that it uses."""
    steps: dict[str, Derivation] = {}
    for name, section in sections.items():
        place = document.place("derive", name)
        if section.previous and not section.same:
            steps[name] = Previous(name, section.previous, tuple(dict.fromkeys(section.within)), place)
        elif section.same and not section.previous and not section.within:
            steps[name] = Same(name, tuple(section.same), place)
        else:
            forms = "{previous: COLUMN, within: [id, block]} or {same: [COLUMN, COLUMN]}"
            raise SpecError(f'the derived column "{name}" must be either {forms}.', place)
    uses = {name: [column for column in step.columns if column in steps] for name, step in steps.items()}
    try:
        return tuple(steps[name] for name in TopologicalSorter(uses).static_order())
    except CycleError as error:
        name = error.args[1][0]
        raise SpecError(
            f'"{name}" is derived from itself. Give the new column a new name.', steps[name].place
        ) from None


def read_levels(
    sections: Mapping[str, Sequence[str | Mapping[str, str]]], document: SpecDocument
) -> tuple[Levels, ...]:
    all_levels = []
    for column, items in sections.items():
        place = document.place("levels", column)
        pairs = [pair for item in items for pair in ([(item, item)] if isinstance(item, str) else item.items())]
        codes = tuple(code.strip() for code, _ in pairs)
        code, uses = Counter(map(canonical, codes)).most_common(1)[0]
        if uses > 1:
            raise SpecError(f'the levels of "{column}" list "{code}" twice. Keep one.', place)
        all_levels.append(Levels(column, codes, tuple(label for _, label in pairs), place))
    return tuple(all_levels)


def read_filters(sections: Mapping[str, BoundsSection], document: SpecDocument, *path: str | int) -> tuple[Filter, ...]:
    """The filters that stand at `path` in the spec."""
    return tuple(test for column, tests in sections.items() for test in _filters(column, tests, document, path))


def _filters(column: str, tests: BoundsSection, document: SpecDocument, path: Sequence[str | int]) -> Iterator[Filter]:
    place = document.place(*path, column)
    if not tests.model_fields_set:
        raise SpecError(f'the filter on "{column}" is empty. Give a value, a list, or a test such as `above`.', place)
    bounds = {test: getattr(tests, test) for test in _BOUNDS if test in tests.model_fields_set}
    lower = [value for test, value in bounds.items() if test in ("above", "at_least")]
    upper = [value for test, value in bounds.items() if test in ("below", "at_most")]
    if lower and upper and max(lower) > min(upper):
        remedy = "`where` gives the rows to keep: swap them." if path[0] == "where" else "Write one rule for each."
        raise SpecError(f'no "{column}" can meet both bounds. {remedy}', place)
    if isinstance(tests, FilterSection) and tests.among:
        yield Filter(column, "in", tuple(dict.fromkeys(tests.among)), place)
    if isinstance(tests, FilterSection) and tests.excluded:
        yield Filter(column, "not", tuple(dict.fromkeys(tests.excluded)), place)
    for test, value in bounds.items():
        yield Filter(column, test, (repr(value).removesuffix(".0"),), document.place(*path, column, test))


def read_rules(sections: Sequence[RuleSection], document: SpecDocument) -> tuple[Rule, ...]:
    return tuple(_rule(section, document, index) for index, section in enumerate(sections))


def _rule(section: RuleSection, document: SpecDocument, index: int) -> Rule:
    place = document.place("exclude", index)
    _check_keys(section, index, place)
    each, within = tuple(dict.fromkeys(section.each)), tuple(dict.fromkeys(section.within))
    if section.rows:
        return RowRule(read_filters(section.rows, document, "exclude", index, "rows"), place)
    if section.mean:
        return MeanRule(each, read_filters(section.mean, document, "exclude", index, "mean"), place)
    if section.outliers and section.sd and not section.mad:
        return OutlierRule(section.outliers, "sd", section.sd, within, place)
    if section.outliers and section.mad and not section.sd:
        return OutlierRule(section.outliers, "mad", section.mad, within, place)
    if section.rows_per_cell is None:
        raise SpecError(f"exclusion {index + 1} needs either `sd` or `mad`, as in {_RULES['outliers'][1]}.", place)
    below, at_most = section.rows_per_cell.below, section.rows_per_cell.at_most
    if (below is None) == (at_most is None):
        example = _RULES["rows_per_cell"][1]
        raise SpecError(f"exclusion {index + 1} needs either `below` or `at_most`, as in {example}.", place)
    return CellRule(each, below or (at_most or 0) + 1, place)


def _check_keys(section: RuleSection, index: int, place: Place) -> None:
    given = [key for key in RuleSection.model_fields if getattr(section, key)]
    kinds = [key for key in given if key in _RULES]
    if len(kinds) != 1:
        examples = "; ".join(example for _, example in _RULES.values())
        raise SpecError(
            f"exclusion {index + 1} must be one rule, on a line that starts with a dash: {examples}.", place
        )
    others, example = _RULES[kinds[0]]
    for key in given:
        if key not in (*kinds, *others):
            raise SpecError(f"`{key}` does not go with `{kinds[0]}`. Write the rule as in {example}.", place)
    if "each" in others and not section.each:
        raise SpecError(f"`{kinds[0]}` needs `each`, to say whom it excludes, as in {example}.", place)


def check_steps(recipe: Recipe, document: SpecDocument) -> None:
    """Refuse steps that clash with each other, or with the roles of the variables."""
    made = [(name, "read.file_name") for name in recipe.read.file_fields]
    if recipe.wide is not None:
        made += [(name, "wide") for name in (recipe.response, *wide_factors(recipe.wide, None))]
    makers: dict[str, str] = {}
    for name, key in [*made, *((step.name, "derive") for step in recipe.derive)]:
        if makers.setdefault(name, key) != key:
            message = f'both `{makers[name]}` and `{key}` make the column "{name}". Rename one.'
            raise SpecError(message, document.place(*key.split(".")))
    numeric = [*recipe.variables.covariates, recipe.out_of]
    if not recipe.is_binomial or recipe.out_of:
        numeric.append(recipe.response)
    for levels in recipe.levels:
        if levels.column in numeric:
            raise SpecError(
                f'"{levels.column}" is analysed as a number, so it has no levels. Remove it here.', levels.place
            )
    for rule in recipe.exclude:
        if isinstance(rule, OutlierRule) and recipe.is_binomial and rule.column == recipe.response:
            message = "a binomial response has no outliers: the rule would remove the rarer outcome. Remove it."
            raise SpecError(message, rule.place)


def rule_order_warnings(recipe: Recipe) -> Iterator[str]:
    """Warn of a mean that is taken after the errors are gone, when everyone's accuracy is 1."""
    flattened = {test.column: "`where`" for test in recipe.where if _leaves_one_value(test, keeps=True)}
    for number, rule in enumerate(recipe.exclude, 1):
        if isinstance(rule, RowRule) and len(rule.tests) == 1 and _leaves_one_value(rule.tests[0], keeps=False):
            flattened.setdefault(rule.tests[0].column, f"exclusion {number}")
        for test in rule.tests if isinstance(rule, MeanRule) else ():
            if step := flattened.get(test.column):
                yield (
                    f'Exclusion {number} takes the mean of "{test.column}" after {step} has removed rows by that '
                    "column, so everyone may have the same mean. Remove those rows with a rule under `exclude` that "
                    "comes after it."
                )


def _leaves_one_value(test: Filter, keeps: bool) -> bool:
    """Whether a filter, which `keeps` or removes its rows, leaves a single value in a column of 0 and 1."""
    if test.test not in ("in", "not") or len(test.values) > 1:
        return False
    names_the_kept = (test.test == "in") == keeps
    return names_the_kept or amount_of(test.values[0], truth=True) in (0, 1)
