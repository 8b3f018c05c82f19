"""A draft as commented YAML."""

import dataclasses
import re
import textwrap
from collections.abc import Iterable, Sequence

import yaml

from bfmix.analyses.init.layout import Wide
from bfmix.analyses.init.roles import Choices, Roles
from bfmix.analyses.init.survey import Profile, cell_count, determines
from bfmix.analyses.init.terms import DraftSpace
from bfmix.data.recipe import ReadOptions

_PLAIN = re.compile(r"(?!(?:true|false|yes|no|on|off|null)$)[A-Za-z_][\w./-]*", re.IGNORECASE | re.ASCII)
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
    data: str | None, read: ReadOptions, wide: Wide | None, roles: Roles, choices: Choices, space: DraftSpace
) -> str:
    sections = [
        _comment("A first spec, written by `bfmix init`. Check each GUESS against your design before you rely on it."),
        [f"data: {scalar(data)}" if data else "# data: FILE", *_read_lines(read)],
        _wide_lines(wide, roles),
        _variable_lines(roles, choices, space, wide),
        _filter_lines(roles),
        _space_lines(space, bool(roles.random)),
        [
            *_comment("The default prior scales. `bfmix sensitivity` shows how much they matter."),
            "scales: {fixed: medium, slope: 0.1, covariate: medium}",
        ],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)


def _names(names: Iterable[str]) -> str:
    return f"[{', '.join(map(scalar, names))}]"


def _read_lines(read: ReadOptions) -> list[str]:
    lines = [
        f"  {key}: {scalar(value) if isinstance(value, str) else _names(value)}"
        for key, value in dataclasses.asdict(read).items()
        if value is not None
    ]
    if read.similar_labels == "merge":
        lines[-1] += "  # GUESS: labels that differ only in case or spelling are one level; else `distinct`"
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


def _variable_lines(roles: Roles, choices: Choices, space: DraftSpace, wide: Wide | None) -> list[str]:
    def declare(key: str, profiles: Sequence[Profile], guessed: bool, meaning: str) -> list[str]:
        notes = [f"#   {scalar(each.name)}: {_described(each, roles, key)}" for each in profiles]
        line = f"{key}: {_names(each.name for each in profiles)}"
        return [f"{line}  # {'GUESS: ' if guessed else ''}{meaning}", *notes] if profiles else []

    def offer(key: str, profiles: Sequence[Profile]) -> list[str]:
        names = ", ".join(scalar(each.name) for each in profiles[:20])
        return _comment(f"Not used, but possible {key}: {names}.") if profiles else []

    guess = "GUESS: " if choices.response is None and wide is None else ""
    lines = [f"response: {scalar(roles.response.name)}  # {guess}the measure to explain"]
    lines += declare("random", roles.random, choices.random is None, "participants, items or other sampled units")
    lines += declare("factors", roles.factors, choices.factors is None, "fixed factors")
    lines += declare("covariates", roles.covariates, choices.covariates is None, "numeric predictors")
    if space.between:
        lines.append(f"between: {_names(space.between)}  # checked against the data on every run")
    if wide is None and roles.random and len(space.between) < len(roles.factors):
        lines += [
            "# If a factor shown as within is really between, the ids restart in each group. Then remove",
            f"# its slopes and add `nested: {{{scalar(roles.random[0].name)}: FACTOR}}`.",
        ]
    return lines + offer("factors", roles.spare_factors) + offer("covariates", roles.spare_covariates)


def _described(profile: Profile, roles: Roles, key: str) -> str:
    facts = [f"{cell_count([profile], roles.rows):,} {'values' if key == 'covariates' else 'levels'}"]
    if key != "random":
        facts += [
            f"{'between' if determines(unit, profile, roles.rows) else 'within'} {scalar(unit.name)}"
            for unit in roles.random
        ]
    return ", ".join(facts)


def _filter_lines(roles: Roles) -> list[str]:
    return [
        f"where: {{{scalar(column)}: {scalar(value)}}}  # GUESS: right answers only; delete to keep all trials"
        for column, value in roles.where.items()
    ]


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
