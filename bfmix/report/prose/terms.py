"""The evidence on each tested term, with its direction and size."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from bfmix.inference.summary import Summary
from bfmix.inference.tables.evidence import INCLUSION
from bfmix.models.terms import Term
from bfmix.report.prose.phrases import Row, capitalised, number, series
from bfmix.report.prose.sizes import Sizes
from bfmix.report.prose.term_phrases import effect_name, term_caveats, term_phrases
from bfmix.report.prose.verdicts import OPENINGS, Verdict, decided, stated, verdict
from bfmix.spec.plan import Decision

MOST_SENTENCES = 8  # with more tested terms, only this many supported ones get a sentence each
MOST_LISTED = 6  # of the others that share an outcome; more are counted
SAME_LOG_BF = 1e-6  # an inclusion Bayes factor this close to the matched one is not repeated


class TermResults:
    """The sentences on the terms of one analysis. A set of tied terms goes by the label of one member."""

    def __init__(self, result: Summary, sizes: Sizes, cautions: Sequence[str]) -> None:
        self._plan, self._sizes, self._cautions = result.plan, sizes, cautions
        self._inclusion = result.full["inclusion"]
        self._phrases = term_phrases(self._plan, self._inclusion)
        self._terms = {self._plan.variables.label(term): term for term in self._plan.effects}
        self._rows = {row["term"]: row for row in self._inclusion.to_dict("records")}
        self._tested = [
            label for label in self._phrases if not math.isnan(self._rows[label]["log_bf"]) and self._identified(label)
        ]
        self._verdicts = {label: self._reading(label) for label in self._tested}
        self._decided: dict[str, str] = {}  # a decision's name -> its sentence
        self._reported: set[str] = set()
        on_terms = zip(self._plan.decisions, result.full["decisions"].to_dict("records"), strict=True)
        self._decide([(rule, row) for rule, row in on_terms if rule.inclusion])

    def decision(self, rule: Decision) -> str:
        return self._decided[rule.name]

    def others(self) -> Iterator[str]:
        """The sentences on the terms that no decision has covered, and those that explain the wording."""
        sentences = list(self._undecided())
        yield from sentences
        yield from term_caveats(self._inclusion, [*self._decided.values(), *sentences])

    def _undecided(self) -> Iterator[str]:
        labels = [label for label in self._tested if label not in self._reported]
        labels.sort(key=lambda label: self._plan.variables.is_random(self._terms[label]))
        in_full = labels
        if len(labels) > MOST_SENTENCES:
            supported = [label for label in labels if self._verdicts[label].supported or self._verdicts[label].is_mixed]
            strongest = sorted(supported, key=lambda label: -self._verdicts[label].log_bf)[:MOST_SENTENCES]
            in_full = [label for label in labels if label in strongest or self._verdicts[label].is_bound]
        for label in in_full:
            yield self._sentence(label, self._verdicts[label], self._key(label))
        rest = [label for label in labels if label not in in_full]
        mixed = [label for label in rest if self._verdicts[label].is_mixed]
        for outcome in OPENINGS:
            if alike := [label for label in rest if self._verdicts[label].outcome == outcome and label not in mixed]:
                yield self._in_brief(alike)
        if mixed:
            named = [self._subject(label, self._key(label)) for label in mixed]
            subjects = series(named) if len(mixed) <= MOST_LISTED else f"{len(mixed):,} further terms"
            yield f"The evidence was mixed on {subjects}: the matched models and all the models pointed opposite ways."
        if any(self._qualification(label, self._verdicts[label]) for label in labels if label not in in_full):
            yield "Where a term is part of a supported interaction, its evidence concerns only its average effect."

    @property
    def has_matched(self) -> bool:
        """Whether any matched Bayes factor differs from the one across all models."""
        return any(map(self._differs, self._tested))

    def _decide(self, decisions: Sequence[tuple[Decision, Row]]) -> None:
        readings = {}
        for rule, outcome in decisions:
            own = self._plan.variables.label(rule.inclusion or frozenset())
            label = next(name for name in self._phrases if name == own or own in self._rows[name]["tied_with"])
            key = "log_bf_matched" if rule.across == "matched" else "log_bf"
            reading = decided(self._rows[own], INCLUSION, key, rule, outcome)
            readings[rule.name] = label, reading, key
            # A rule on a term in any form leaves the term itself to be reported.
            if key == self._key(label) or not self._phrases[label].has_higher:
                self._verdicts[label] = reading
                self._reported.add(label)
        self._decided = {name: self._sentence(*reading) for name, reading in readings.items()}

    def _members(self, label: str) -> list[str]:
        return [label, *self._rows[label]["tied_with"]]

    def _identified(self, label: str) -> bool:
        return not all(self._rows[member]["unidentified"] for member in self._members(label))

    def _key(self, label: str) -> str:
        """The Bayes factor that speaks of the term itself."""
        return "log_bf" if math.isnan(self._rows[label]["log_bf_matched"]) else "log_bf_matched"

    def _reading(self, label: str) -> Verdict:
        """In a large space the matched models may all be improbable, and all the models may say the opposite.

        There is no conflict if a term is absent itself, and matters only through its interactions.
        """
        row = self._rows[label]
        itself, overall = verdict(row, INCLUSION, self._key(label)), verdict(row, INCLUSION)
        unconfirmed = itself.supported and overall.log_bf < 0
        contradicted = itself.outcome == "against" and overall.supported and not self._phrases[label].has_higher
        if unconfirmed or contradicted:
            return replace(itself, outcome="inconclusive", is_mixed=True)
        return itself

    def _differs(self, label: str) -> bool:
        return bool(abs(self._rows[label]["log_bf_matched"] - self._rows[label]["log_bf"]) > SAME_LOG_BF)

    def _subject(self, label: str, key: str) -> str:
        phrases = self._phrases[label]
        return phrases.matched if key == "log_bf_matched" else phrases.inclusion

    def _sentence(self, label: str, reading: Verdict, key: str) -> str:
        phrases, row = self._phrases[label], self._rows[label]
        details = []
        if self._differs(label) and key == "log_bf_matched":
            across = "in any form" if phrases.any_form and phrases.has_higher else "across all models"
            inverted = row["log_bf"] < 0 and (reading.outcome == "against" or reading.is_mixed)
            details.append(f"{across}, {stated(row, INCLUSION, 'log_bf', inverted=inverted)}")
        elif self._differs(label):
            details.append("across all models")
        if any(f'"{member}"' in caution for member in self._members(label) for caution in self._cautions):
            details.append("see the caution below")
        sentence = reading.on(self._subject(label, key), *details)
        if label not in self._reported and reading.rule:
            return f"{sentence}."
        of_itself = phrases.alone and (key == "log_bf_matched" or not phrases.has_higher)
        return f"{sentence}{self._size(label, reading, of_itself)}.{self._qualification(label, reading)}"

    def _size(self, label: str, reading: Verdict, of_itself: bool) -> str:
        """Evidence for a set of terms, or for a term in any form, gives none of them a direction."""
        variables = self._plan.variables
        members = [self._terms[member] for member in self._members(label)]
        if len(members) > 1:
            members = [term for term in members if len(term) == 1 and not variables.is_random(term)]
        elif variables.is_random(members[0]) and not reading.supported:
            return ""  # the interval of an SD excludes 0 whatever the data say
        supported = reading.supported and of_itself
        sizes = [size for term in members if (size := self._sizes.of_term(term, supported=supported))]
        if not sizes:
            return ""
        return f"{': ' if supported else '; if present, ' if of_itself else '; '}{series(sizes, '; ')}"

    def _qualification(self, label: str, reading: Verdict) -> str:
        """The warning that a term is an average over an interaction that the data support."""
        term, variables = self._terms[label], self._plan.variables
        supported = [self._terms[other] for other, each in self._verdicts.items() if each.supported]
        higher = [other for other in supported if term < other and not variables.is_random(other)]
        if not higher:
            return ""
        others = series(variables.ordered(_union(higher) - term))
        lowest = [other for other in higher if not any(each < other for each in higher)]
        names = series(effect_name(self._plan, other) for other in lowest[:MOST_LISTED])
        if reading.supported:
            return f" This is an average over {others}, and is qualified by {names}."
        return f" This concerns only the average over {others}, since the data supported {names}."

    def _in_brief(self, labels: Sequence[str]) -> str:
        """One sentence for terms that share an outcome. Of many, it names only the main effects."""
        outcome = self._verdicts[labels[0]].outcome
        opening = "there was also evidence for" if outcome == "support" else OPENINGS[outcome]
        named = labels
        if len(labels) > MOST_LISTED:
            named = [label for label in labels if len(self._terms[label]) == 1][: MOST_LISTED - 1]
        items = [f"{self._subject(label, self._key(label))} ({self._verdicts[label].value})" for label in named]
        symbol, sign = ("BF₀₁", -1) if outcome == "against" else ("BF₁₀", 1)
        if values := [sign * self._verdicts[label].log_bf for label in labels if label not in named]:
            items.append(
                f"{len(values):,} further terms ({symbol} from {number(min(values))} to {number(max(values))})"
            )
        return capitalised(f"{opening} {series(items)}.")


def _union(terms: Collection[Term]) -> Term:
    return frozenset[str]().union(*terms)
