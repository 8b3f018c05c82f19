"""A draft as commented YAML, and in a few lines for the terminal."""

import dataclasses
import re
import textwrap
from collections.abc import Iterable, Sequence

import yaml

from bfmix.analyses.init import vocabulary
from bfmix.analyses.init.layout import Wide
from bfmix.analyses.init.level_order import evident_order
from bfmix.analyses.init.relations import POSSIBLE_FACTOR
from bfmix.analyses.init.roles import Choices, Roles
from bfmix.analyses.init.survey import Profile, cell_count, determines, names_of
from bfmix.analyses.init.terms import DraftSpace
from bfmix.analyses.init.trials import RowFilter
from bfmix.data.labels import in_order
from bfmix.data.recipe import ReadOptions
from bfmix.errors import listing
from bfmix.streams import printable

_PLAIN = re.compile(r"(?!(?:true|false|yes|no|on|off|null)$)[A-Za-z_][\w./-]*", re.IGNORECASE | re.ASCII)
_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,8}")
_READ_GUESSES = {
    "file_name": "columns taken from each file's name",
    "missing": "the values that mark a missing cell",
    "similar_labels": "labels that differ only in case or spelling are one level; else `distinct`",
}
_FEWEST_TRIALS = 10  # in a participant's cell, for its SD to be worth trimming by
_RULES = {
    "separate": "Models with and without each slope are averaged.",
    "maximal": "Every model has all the slopes; `separate` tests them too, with many more models.",
}


def scalar(text: str) -> str:
    """Text as one line of YAML, which is also safe inside a comment."""
    if _PLAIN.fullmatch(text):
        return text
    return yaml.dump(text, default_style='"', allow_unicode=text.isprintable(), width=2**30).strip()


def spec_text(
    data: str | None,
    read: ReadOptions,
    stated_read: ReadOptions,
    wide: Wide | None,
    roles: Roles,
    choices: Choices,
    space: DraftSpace,
    doubts: Sequence[str],
) -> str:
    sections = [
        _comment("A first spec, written by `bfmix init`. Check each GUESS against your design before you rely on it."),
        [line for doubt in doubts for line in _comment(f"CHECK: {printable(doubt)}")],
        [f"data: {scalar(data)}" if data else "# data: FILE", *_read_lines(read, stated_read)],
        _wide_lines(wide, roles),
        [*_response_lines(roles, choices), *_variable_lines(roles, choices, space, wide)],
        _left_out_lines(roles),
        [*_derive_lines(roles), *_level_lines(roles), *_filter_lines(roles.filters), *_exclusion_lines(roles)],
        _space_lines(space, bool(roles.random)),
        [
            *_comment("The default prior scales. `bfmix sensitivity` shows how much they matter."),
            "scales: {fixed: medium, slope: 0.1, covariate: medium}",
        ],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def summary_lines(wide: Wide | None, roles: Roles) -> list[str]:
    """Which analysis was drafted."""
    response = roles.response.name
    if wide:
        response += f", one measure stacked from {listing(wide.layout, 6)}"
    if roles.binomial:
        response += f", out of {roles.binomial.out_of}" if roles.binomial.out_of else ", binomial"
    dropped = [f"{row_filter.reason} ({row_filter.column})" for row_filter in roles.filters]
    if roles.accuracy:
        dropped.append(f"wrong answers ({roles.accuracy.column})")
    entries = {
        "response": [response],
        "random": [f"{unit.name} ({unit.distinct:,} levels)" for unit in roles.random],
        "factors": [f"{factor.name} ({_described(factor, roles.random[:1])})" for factor in roles.factors],
        "covariates": names_of(roles.covariates),
        "dropped": dropped,
        "not used": [listing(roles.left_out, 8)] if roles.left_out else [],
    }
    return [f"  {key:<11} {', '.join(values)}" for key, values in entries.items() if values]


def _comment(text: str, first: str = "# ", later: str = "# ") -> list[str]:
    return textwrap.wrap(
        text, 100, initial_indent=first, subsequent_indent=later, break_on_hyphens=False, break_long_words=False
    )


def _value(text: str) -> str:
    """A value of a column. A spec reads every value as text, so a number needs no quotes."""
    return text if _WHOLE_NUMBER.fullmatch(text) else scalar(text)


def _names(names: Iterable[str]) -> str:
    return f"[{', '.join(map(scalar, names))}]"


def _values(values: Iterable[str]) -> str:
    return f"[{', '.join(map(_value, values))}]"


def _read_lines(read: ReadOptions, stated: ReadOptions) -> list[str]:
    lines = []
    for key, value in dataclasses.asdict(read).items():
        if value is not None:
            guess = f"  # GUESS: {_READ_GUESSES[key]}" if key in _READ_GUESSES and getattr(stated, key) != value else ""
            lines.append(f"  {key}: {scalar(value) if isinstance(value, str) else _values(value)}{guess}")
    return ["read:", *lines] if lines else []


def _wide_lines(wide: Wide | None, roles: Roles) -> list[str]:
    if wide is None:
        return []
    lines = _comment(
        f"GUESS: {len(wide.layout)} columns hold one measure, and become rows of {scalar(roles.response.name)}. "
        "Give the new factors the names that they have in your design, here and below."
    )
    if wide.pattern:
        return [*lines, f"wide: {scalar(wide.pattern)}"]
    lines.append("wide:")
    for column, levels in wide.layout.items():
        pairs = ", ".join(f"{scalar(factor)}: {scalar(level)}" for factor, level in levels.items())
        lines.append(f"  {scalar(column)}: {{{pairs}}}")
    return lines


def _response_lines(roles: Roles, choices: Choices) -> list[str]:
    guess = "GUESS: " if choices.response is None else ""
    lines = [f"response: {scalar(roles.response.name)}  # {guess}the measure to explain"]
    if binomial := roles.binomial:
        reason = "a count of successes" if binomial.out_of else "the response has two values"
        lines.append(f"family: binomial  # {reason}, so the model is logistic")
        if binomial.success is not None:
            lines.append(f"success: {_value(binomial.success)}  # GUESS: the value whose probability is modelled")
        if binomial.out_of:
            lines.append(f"out_of: {scalar(binomial.out_of)}  # GUESS: the number of trials in each row")
    return lines


def _variable_lines(roles: Roles, choices: Choices, space: DraftSpace, wide: Wide | None) -> list[str]:
    lines = []
    for key, columns, given, meaning in (
        ("random", roles.random, choices.random, "participants, items or other sampled units"),
        ("factors", roles.factors, choices.factors, "fixed factors"),
        ("covariates", roles.covariates, choices.covariates, "numeric predictors"),
    ):
        if columns:
            lines.append(f"{key}: {_names(names_of(columns))}  # {'GUESS: ' if given is None else ''}{meaning}")
        for column in columns:
            units = () if key == "random" else roles.random
            noun = "values" if key == "covariates" else "levels"
            lines.append(f"#   {scalar(column.name)}: {_described(column, units, noun)}")
    if space.between:
        lines.append(f"between: {_names(space.between)}  # checked against the data on every run")
    if roles.restarts_in:
        nesting = f"{scalar(roles.random[0].name)}: {scalar(roles.restarts_in)}"
        lines.append(f"nested: {{{nesting}}}  # GUESS: the ids restart in each group")
    elif wide is None and roles.random and len(space.between) < len(roles.factors):
        lines += [
            "# If a factor shown as within is really between, the ids restart in each group. Then remove",
            f"# its slopes and add `nested: {{{scalar(roles.random[0].name)}: FACTOR}}`.",
        ]
    return lines


def _described(column: Profile, units: Sequence[Profile], noun: str = "levels") -> str:
    facts = [f"{'between' if determines(unit, column) else 'within'} {scalar(unit.name)}" for unit in units]
    return ", ".join([f"{column.distinct:,} {noun}", *facts])


def _left_out_lines(roles: Roles) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in roles.left_out.items():
        by_reason.setdefault(reason, []).append(scalar(name))
    lines = ["# The columns that are left out, and why:"] if by_reason else []
    for reason, names in by_reason.items():
        lines += _comment(f"{', '.join(names)}: {printable(reason)}.", "#   ", "#     ")
    possible = [name for name, reason in roles.left_out.items() if reason.startswith(POSSIBLE_FACTOR)]
    if possible and roles.agreement is None:  # an option cannot name a derived column
        options = f"--factors {scalar(','.join([*names_of(roles.factors), possible[0]]))}"
        if roles.covariates:
            options += f" --covariates {scalar(','.join(names_of(roles.covariates)))}"
        lines += ["# To add a factor with its interactions and slopes, draft again, as with", f"#   {options}"]
    return lines


def _derive_lines(roles: Roles) -> list[str]:
    if (same := roles.agreement) is None:
        return []
    return ["derive:", f"  {scalar(same.name)}: {{same: {_names(same.columns)}}}  # GUESS: whether the two agree"]


def _level_lines(roles: Roles) -> list[str]:
    orders = {factor.name: evident_order(factor.labels) for factor in roles.factors}
    lines = [f"  {scalar(name)}: {_names(order)}" for name, order in orders.items() if order]
    return ["levels:  # GUESS: the order in tables and figures; it changes no Bayes factor", *lines] if lines else []


def _filter_lines(filters: Sequence[RowFilter]) -> list[str]:
    lines = ["where:"] if filters else []
    for row_filter in filters:
        labels = in_order(row_filter.labels)
        test = _value(labels[0]) if len(labels) == 1 else _values(labels)
        if row_filter.test != "in":
            test = f"{{{row_filter.test}: {test}}}"
        lines.append(f"  {scalar(row_filter.column)}: {test}  # GUESS: leaves out {row_filter.reason}")
    return lines


def _exclusion_lines(roles: Roles) -> list[str]:
    """Wrong answers are excluded. Other rules are the researcher's choice, and so are only offered as comments.

    Wrong answers are not left to `where`, since the rule for inaccurate participants would then see none.
    """
    accuracy, response = roles.accuracy, roles.response
    first, rule, last = [], [], []
    if accuracy:
        wrong = f"{{not: {_value(accuracy.right)}}}" if accuracy.wrong is None else _value(accuracy.wrong)
        rule = [f"  - {{rows: {{{scalar(accuracy.column)}: {wrong}}}}}  # GUESS: wrong answers; delete to keep them"]
    if roles.random:
        person = scalar(roles.random[0].name)
        cell = [roles.random[0], *(factor for factor in roles.factors if not determines(roles.random[0], factor))]
        if accuracy and accuracy.has_mean:
            bound = f"{{{scalar(accuracy.column)}: {{below: 0.75}}}}"
            first = [f"  # - {{each: {person}, mean: {bound}}}  # inaccurate participants"]
        is_time = response.called(vocabulary.LATENCY | vocabulary.DURATION) and not roles.binomial
        if is_time and response.filled >= _FEWEST_TRIALS * cell_count(cell):
            last = [
                f"  # - {{outliers: {scalar(response.name)}, sd: 2.5, within: {_names(names_of(cell))}}}",
                f"  # - {{each: {person}, rows_per_cell: {{below: {_FEWEST_TRIALS // 2}}}}}  # too few trials left",
            ]
    lines = [f"{'exclude' if rule else '# exclude'}:", *first, *rule, *last] if rule or last else []
    if first or last:
        lines[0] += "  # in this order; remove the # before each rule that you planned, and set its bound"
    if accuracy:
        lines += _comment(f"To analyse accuracy, draft another spec with --response {scalar(accuracy.column)}.")
    return lines


def _space_lines(space: DraftSpace, has_random: bool) -> list[str]:
    notes = ["GUESS: the largest model of the variables above that the data support."]
    if space.main_effects_only:
        notes = ["GUESS: main effects only, as there are many factors. With any interaction, add its slopes too."]
    if space.unreplicated:
        slopes = ", ".join(map(scalar, space.unreplicated))
        notes.append(f"With one row a cell, {slopes} cannot be told from the residual.")
    rule = f"  rule: {space.rule}" + (f"  # {_RULES[space.rule]}" if has_random else "")
    lines = [*_comment(" ".join(notes)), "space:", f"  full: {scalar(space.full)}", rule]
    return lines if space.varies else [*lines, "  test_intercepts: true  # there is nothing else to test"]
