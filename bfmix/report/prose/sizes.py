"""The direction, size and interval of an effect, in words, from the tables of estimates.

A direction is put into words only if the caller has evidence for the effect and its interval excludes 0. Otherwise the
phrase gives the signed estimate, and claims nothing.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product

from bfmix.data.dataset import Dataset
from bfmix.inference.audit import cell_counts, possible_cells
from bfmix.inference.contrasts.directions import reversed_factors
from bfmix.inference.estimates.binomial import TYPICAL
from bfmix.inference.estimates.result import EstimateResult
from bfmix.inference.tables.estimates import LEVEL
from bfmix.models.terms import Term
from bfmix.report.kinds import probability
from bfmix.report.prose.phrases import (
    Row,
    decimal,
    decimals_for,
    in_words,
    level_name,
    number,
    series,
    typeset_difference,
)
from bfmix.report.wording import wording
from bfmix.spec.plan import Plan

TABLES = ("effects", "means", "probabilities", "variation", "contrasts")
MOST_LEVELS = 6  # whose estimates are listed one by one
UNEQUAL_CELLS = 1.25  # the ratio of two cells' sizes from which equal weights visibly move a mean
INTERVAL = f"{LEVEL:.0%} CrI"


def excludes_zero(row: Row) -> bool:
    return bool(row["lower"] > 0 or row["upper"] < 0)


def centre(row: Row) -> float:
    """The posterior mean, or the median where the tails are too heavy for a mean."""
    return float(row["median"] if math.isnan(row["mean"]) else row["mean"])


def amount(row: Row, *, median: bool = False, brief: bool = False) -> str:
    """An estimate with its interval, as in "61.2, 95% CrI [48.0, 74.5]", or in brief "61.2 [48.0, 74.5]"."""
    decimals = decimals_for(row)
    value, lower, upper = (decimal(x, decimals) for x in (row["median"] if median else centre(row), *_ends(row)))
    mark = " (median)" if math.isnan(row["mean"]) and not median else ""
    return f"{value}{mark}{'' if brief else f', {INTERVAL}'} [{lower}, {upper}]"


def ratio(row: Row) -> str:
    """The same for the exponential of an estimate. Unlike the mean, the median carries over to it."""
    decimals = decimals_for(row, least=2)  # near 1, a ratio's interval is as wide as that of its log
    value, lower, upper = (
        decimal(math.exp(x), decimals) if abs(x) < math.log(10) else number(x) for x in (row["median"], *_ends(row))
    )
    return f"{value}, {INTERVAL} [{lower}, {upper}]"


def units(plan: Plan, covariates: Sequence[str] = ()) -> str:
    """The words that follow a size which is not in the response's own units, as in " in log(rt) per unit of age"."""
    scale = ""
    if plan.recipe.is_binomial:
        scale = " in log odds"
    elif plan.recipe.transform:
        scale = f" in {wording(plan).linear}"
    return f"{scale} per unit of {series(covariates)}" if covariates else scale


def _ends(row: Row) -> tuple[float, float]:
    return row["lower"], row["upper"]


def _negated(row: Row) -> Row:
    return {"mean": -row["mean"], "median": -row["median"], "lower": -row["upper"], "upper": -row["lower"]}


class Sizes:
    """The phrases about one analysis's estimates. Each is a clause that starts in lower case."""

    def __init__(self, plan: Plan, dataset: Dataset, estimates: EstimateResult | None) -> None:
        self._plan, self._dataset = plan, dataset
        self._tables: dict[str, Sequence[Row]] = {
            name: getattr(estimates, name).to_dict("records") if estimates else [] for name in TABLES
        }
        self._event = wording(plan).event
        self._binomial = plan.recipe.is_binomial
        self._response = wording(plan).linear

    def basis(self, averaging: str) -> Iterator[str]:
        """The sentences that say what kind of numbers the estimates are."""
        intervals = f"with {LEVEL:.0%} credible intervals (CrI), {averaging}"
        variables = self._plan.variables
        used = frozenset[str]().union(*self._plan.effects)
        yield f"Estimates are posterior means (medians for ratios and SDs) {intervals}."
        if self._binomial and (random := variables.ordered(variables.random_part(used))):
            yield f"They hold for a typical {series(random)}, whose random effects are 0."
        if len(used.intersection(variables.factors)) > 1:
            yield "They give equal weight to the levels of other factors."
        if variables.has_covariate(used) and len(variables.fixed_part(used)) > 1:
            yield "Covariates are held at their means."
        if any(model.order for model in self._plan.models):
            yield "A model with an order constraint contributes only values that obey it."

    def adjustment(self) -> Iterator[str]:
        """The reasons why an estimate may differ from the descriptives, even in its sign."""
        if not self._tables["effects"]:
            return
        variables = self._plan.variables
        used = frozenset[str]().union(*self._plan.effects)
        fixed, random = variables.fixed_part(used), variables.ordered(variables.random_part(used))
        if self._binomial and random and fixed.intersection(variables.factors):
            yield f"Estimated probabilities are for a typical {series(random)}, and so more extreme than averages."
        if len(fixed) > 1 and (variables.has_covariate(fixed) or self._is_unbalanced(variables.ordered(fixed))):
            observed = f"observed {wording(self._plan).mean}s"
            yield f"The estimates are adjusted for the other predictors, so they can differ from the {observed}."

    def _is_unbalanced(self, factors: Sequence[str]) -> bool:
        counts = cell_counts(self._dataset, factors)
        return len(counts) < possible_cells(self._dataset, factors) or counts.max() > UNEQUAL_CELLS * counts.min()

    def of_term(self, term: Term, *, supported: bool) -> str | None:
        """The size of a term, or None if the tables lack it."""
        variables = self._plan.variables
        if variables.is_random(term):
            return self._variation(term)
        if not (rows := self._rows("effects", term)) or rows[0]["unidentified"]:
            return None
        factors = variables.ordered(term.intersection(variables.factors))
        covariates = variables.ordered(term.difference(factors))
        if len(rows) > 1:
            return self._several(term, factors, rows, describe=supported and not covariates)
        (row,) = rows
        directed = supported and excludes_zero(row)
        if len(term) == 1:
            return self._slope(covariates[0], row, directed) if covariates else self._difference(term, row, directed)
        if len(factors) == len(covariates) == 1:
            return self._slope_difference(factors[0], covariates[0], row)
        if len(factors) == 2 and not covariates and supported and (simple := self._simple_effects(term, factors)):
            return f"{simple}; {self._interaction(row)}"
        return self._interaction(row)

    def of_contrast(self, name: str, level: str) -> Row | None:
        return self._contrasts.get((name, level))

    @cached_property
    def _contrasts(self) -> dict[tuple[str, str], Row]:
        return {(row["name"], row["level"]): row for row in self._tables["contrasts"]}

    def _rows(self, table: str, term: Term) -> Sequence[Row]:
        label = self._plan.variables.label(term)
        return [row for row in self._tables[table] if row["term"] == label and row.get("person", TYPICAL) == TYPICAL]

    def _cells(self, table: str, term: Term) -> dict[str, Row]:
        return {row["level"]: row for row in self._rows(table, term)}

    def _name(self, factor: str, level: str) -> str:
        return level_name(self._dataset, factor, level)

    def _pair(self, factor: str) -> tuple[str, str]:
        """The two levels of a factor, in the order in which the tables subtract them."""
        first, second = self._dataset.factors[factor].shown_levels
        return (first, second) if factor in reversed_factors(self._plan, self._dataset) else (second, first)

    def _difference(self, term: Term, row: Row, directed: bool) -> str:
        (factor,) = term
        high, low = self._pair(factor)
        if directed and row["upper"] < 0:
            high, low, row = low, high, _negated(row)
        high_name, low_name = self._name(factor, high), self._name(factor, low)
        if not directed and self._binomial:
            return f"the odds ratio of {high_name} to {low_name} was {ratio(row)}"
        if not directed:
            pair = f"{high_name} minus {low_name}"
            return f"the difference in {self._response} for {pair} was {amount(row)}{self._as_ratio(row)}"
        cells = self._cells("probabilities" if self._binomial else "means", term)
        if self._binomial:
            high_p, low_p = (in_words(probability(cells[level]["mean"])) for level in (high, low))
            return (
                f"the estimated probability of {self._event} was higher for {high_name} ({high_p}) than for {low_name} "
                f"({low_p}), with an odds ratio of {ratio(row)}"
            )
        high_mean, low_mean = (decimal(centre(cells[level]), decimals_for(row)) for level in (high, low))
        return (
            f"{self._response} was higher for {high_name} (estimated mean {high_mean}) than for {low_name} "
            f"({low_mean}), by {amount(row)}{self._as_ratio(row)}"
        )

    def _as_ratio(self, row: Row) -> str:
        """A difference of logs, back in the response's own terms."""
        recipe = self._plan.recipe
        return f", a ratio of geometric means of {ratio(row)}" if recipe.transform == "log" else ""

    def _slope(self, covariate: str, row: Row, directed: bool) -> str:
        per_unit = f"per unit of {covariate}"
        if not directed and self._binomial:
            return f"the odds ratio {per_unit} was {ratio(row)}"
        if not directed:
            return f"the slope of {self._response} {per_unit} was {amount(row)}{self._as_ratio(row)}"
        verb = "increased" if row["lower"] > 0 else "decreased"
        if self._binomial:
            return f"the odds of {self._event} {verb} with {covariate}, with an odds ratio per unit of {ratio(row)}"
        change = amount(row if row["lower"] > 0 else _negated(row))
        return f"{self._response} {verb} {per_unit} by {change}{self._as_ratio(row)}"

    def _slope_difference(self, factor: str, covariate: str, row: Row) -> str:
        high, low = self._pair(factor)
        pair = f"{self._name(factor, high)} minus that for {self._name(factor, low)}"
        return f"the slope of {self._response} per unit of {covariate} for {pair} was {amount(row)}"

    def _interaction(self, row: Row) -> str:
        name = typeset_difference(row["level"])
        if self._binomial:
            return f"the ratio of odds ratios, {name}, was {ratio(row)}"
        return f"the interaction contrast {name} was {amount(row)}{units(self._plan)}"

    def _simple_effects(self, term: Term, factors: Sequence[str]) -> str | None:
        """In a two-way interaction, the difference between one factor's two levels at each level of the other."""
        levels = {name: self._dataset.factors[name].shown_levels for name in factors}
        compared, other = sorted(factors, key=lambda name: len(levels[name]))
        cells = self._cells("means", term)
        complete = all(":".join(cell) in cells for cell in product(*levels.values()))
        if len(levels[compared]) > 2 or len(levels[other]) > MOST_LEVELS or not complete:
            return None
        high, low = self._pair(compared)
        decimals = decimals_for(self._rows("effects", term)[0])
        differences = []
        for level in levels[other]:
            keys = (":".join({compared: each, other: level}[name] for name in factors) for each in (high, low))
            minuend, subtrahend = (centre(cells[key]) for key in keys)
            value = number(minuend - subtrahend) if self._binomial else decimal(minuend - subtrahend, decimals)
            differences.append(f"{value} for {self._name(other, level)}")
        high, low = self._name(compared, high), self._name(compared, low)
        if self._binomial:
            return f"the odds ratio of {high} to {low} was about {series(differences)}"
        return f"the difference in {self._response} for {high} minus {low} was {series(differences)}"

    def _several(self, term: Term, factors: Sequence[str], rows: Sequence[Row], *, describe: bool) -> str:
        """A term with more than one degree of freedom, which has no single direction."""
        if len(term) == 1:
            return self._level_means(term, factors[0])
        largest = max(rows, key=lambda row: abs(centre(row)))
        name = typeset_difference(largest["level"])
        if " - mean" in largest["level"]:
            name += " with “mean” for the mean over a factor's levels"
        phrase = f"the largest of its {len(rows):,} effects on {self._response}, {name}, was {amount(largest)}"
        simple = self._simple_effects(term, factors) if describe and len(factors) == 2 else None
        return f"{simple}; {phrase}" if simple else phrase

    def _level_means(self, term: Term, factor: str) -> str:
        rows = self._rows("probabilities" if self._binomial else "means", term)
        subject = f"probability of {self._event}" if self._binomial else f"mean of {self._response}"
        subject += f" [{INTERVAL}]"
        if len(rows) <= MOST_LEVELS:
            means = (f"{amount(row, brief=True)} for {self._name(factor, row['level'])}" for row in rows)
            return f"the estimated {subject} was {series(means)}"
        lowest, highest = (
            f"{amount(row, brief=True)} for {self._name(factor, row['level'])}"
            for row in (min(rows, key=centre), max(rows, key=centre))
        )
        return f"the estimated {subject} ranged from {lowest} to {highest}"

    def _variation(self, term: Term) -> str | None:
        if not (rows := self._rows("variation", term)) or rows[0]["unidentified"]:
            return None
        variables = self._plan.variables
        subject = "individual effects" if variables.fixed_part(term) else "intercepts"
        covariates = variables.ordered(term.intersection(variables.covariates))
        return f"the SD of the {subject}{units(self._plan, covariates)} was {amount(rows[0], median=True)}"
