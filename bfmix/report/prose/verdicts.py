"""What a Bayes factor is said to show: evidence for a hypothesis, evidence against it, or neither."""

import math
from dataclasses import dataclass, replace

from bfmix.inference.tables.description import Record
from bfmix.report.kinds import NUMBER
from bfmix.report.prose.phrases import Row, bayes_factor, capitalised
from bfmix.spec.plan import Decision, Outcome

THRESHOLD = 3  # the usual one, for a hypothesis without a decision of its own
CONVENTION = (
    "BF₁₀ is the Bayes factor for a hypothesis, and BF₀₁ that against it. Where no decision rule applied, we called a "
    f"value between 1/{THRESHOLD} and {THRESHOLD} inconclusive."
)
OPENINGS = {
    "support": "there was evidence for",
    "against": "there was evidence against",
    "inconclusive": "the evidence was inconclusive about",
}


@dataclass(frozen=True)
class Verdict:
    """The reading of one Bayes factor."""

    outcome: Outcome
    value: str  # as in "BF₀₁ = 4.20"
    log_bf: float
    is_bound: bool
    rule: str = ""  # the words that open the sentence, if a decision gave the outcome
    is_mixed: bool = False  # whether it is inconclusive because another Bayes factor points the other way

    @property
    def supported(self) -> bool:
        return self.outcome == "support"

    @property
    def is_open(self) -> bool:
        """Whether a bound leaves the outcome unknown. The data may still be conclusive."""
        return self.is_bound and self.outcome == "inconclusive"

    def on(self, subject: str, *details: str) -> str:
        """A sentence without its full stop, as in "There was evidence for an effect of A (BF₁₀ = 12.0)"."""
        opening = OPENINGS[self.outcome]
        if self.is_mixed:
            opening = "the evidence was mixed on"
        elif self.is_open:
            opening = "the computation gave only a bound on the evidence for"
        return self.opened(f"{opening} {subject} ({'; '.join((self.value, *details))})")

    def opened(self, clause: str) -> str:
        return f"{self.rule}, {clause}" if self.rule else capitalised(clause)


def verdict(row: Row, table: Record, key: str = "log_bf") -> Verdict:
    """By the usual threshold. A bound counts only if all the values that it leaves open agree."""
    log_bf, bound = row[key], row[table[key].bound]
    is_bound = isinstance(bound, str)
    outcome: Outcome = "inconclusive"
    if log_bf >= math.log(THRESHOLD) and (not is_bound or bound == "lower"):
        outcome = "support"
    elif log_bf <= -math.log(THRESHOLD) and (not is_bound or bound == "upper"):
        outcome = "against"
    return Verdict(outcome, stated(row, table, key, inverted=outcome == "against"), log_bf, is_bound)


def decided(row: Row, table: Record, key: str, rule: Decision, decision: Row) -> Verdict:
    """By a decision's own thresholds. `decision` is its row in the table of decisions."""
    opening = f"By the decision rule “{rule.name}” ({thresholds(rule)})"
    if decision["undecidable"]:
        opening += ", which the precision of the computation could not settle"
    if not decision["held"] and not decision["undecidable"]:
        opening += f", whose required outcome ({rule.require}) was not met"
    value = stated(row, table, key, inverted=decision["outcome"] == "against")
    return replace(verdict(row, table, key), outcome=decision["outcome"], value=value, rule=opening)


def thresholds(rule: Decision) -> str:
    return f"support at BF₁₀ ≥ {NUMBER.text(rule.support)}, against at BF₀₁ ≥ {NUMBER.text(1 / rule.against)}"


def stated(row: Row, table: Record, key: str, *, inverted: bool = False) -> str:
    """A Bayes factor with its symbol, as in "BF₁₀ = 12.0" or "BF₀₁ above 400"."""
    symbol, value = "BF₀₁" if inverted else "BF₁₀", bayes_factor(row, table, key, inverted=inverted)
    return f"{symbol} {value}" if value[0].isalpha() else f"{symbol} = {value}"
