"""The parts of a spec that refer to its models: the reference, comparisons and decisions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from bfmix.errors import SpecError, listing, nearest, suggestion
from bfmix.models.formula import parse_formula
from bfmix.models.terms import Model, Term, Variables, varying_terms
from bfmix.spec.document import SpecDocument
from bfmix.spec.formulas import check_response
from bfmix.spec.names import check_among, find_term
from bfmix.spec.plan import Across, Comparison, Decision, Selection, Side
from bfmix.spec.release import ACROSS_REQUIRED
from bfmix.spec.schema import ComparisonSection, DecisionSection, SelectionSection

_SELECTION = re.compile(r"(?:all )?(?:models )?(with(?:out)? .+)", re.IGNORECASE)
_MOST_TO_SEARCH = 2000  # for the nearest name, which is slow to find


class ModelFinder:
    """Finds models by name, formula or selection. A formula may leave out the `implied` terms of a space."""

    def __init__(self, models: Sequence[Model], implied: frozenset[Term], response: str, variables: Variables) -> None:
        self.models = {model.name: model for model in models}
        self.implied = implied
        self.response = response
        self.variables = variables

    @cached_property
    def varying(self) -> frozenset[Term]:
        return varying_terms([model.terms for model in self.models.values()])

    @cached_property
    def _by_terms(self) -> dict[frozenset[Term], str]:
        return {model.terms: name for name, model in self.models.items() if model.order is None}

    def varying_term(self, text: str) -> Term:
        return find_term(text, self.varying, self.variables, "that differs between the models")

    def one(self, text: str) -> str:
        """The name of the model that a name or a formula stands for."""
        if text in self.models:
            return text
        names = list(self.models)[:_MOST_TO_SEARCH]
        try:
            formula = parse_formula(text)
        except SpecError:
            if re.search(r"[+*:|~]", text) and not nearest(text, names):
                raise
            raise SpecError(f'no model "{text}". {suggestion(text, names)}') from None
        check_response(formula, self.response)
        if name := self._by_terms.get(formula.terms | self.implied):
            return name
        if all(name in self.variables.names for name in formula.positions):
            raise SpecError(f'no model has exactly the terms of "{text}". The models are {listing(self.models)}.')
        raise SpecError(f'no model "{text}". {suggestion(text, names)}')

    def parts(self, part: str | SelectionSection) -> Iterator[str | Selection]:
        """The model names and selections in one entry of a comparison's side."""
        if isinstance(part, SelectionSection):
            yield self._selection(part.present, part.absent)
        elif part in self.models:
            yield part
        elif match := _SELECTION.fullmatch(" ".join(part.split())):
            yield self._phrase(match[1])
        elif "," in part and "`" not in part:  # a list typed without its brackets
            yield from (self.one(text.strip()) for text in part.split(","))
        else:
            yield self.one(part)

    def names(self, side: Side) -> tuple[str, ...]:
        """The names of all the models on one side of a comparison."""
        chosen = {part for part in side if isinstance(part, str)}
        for part in side:
            if isinstance(part, Selection):
                present = frozenset(part.present)
                chosen.update(
                    name for name, m in self.models.items() if present <= m.terms and m.terms.isdisjoint(part.absent)
                )
        if not chosen:
            raise SpecError("no model fits this selection. Loosen it, or widen the space.")
        return tuple(name for name in self.models if name in chosen)

    def _phrase(self, phrase: str) -> Selection:
        """The selection in a phrase such as `with A and B but without A:B`."""
        terms: dict[str, list[str]] = {"with": [], "without": []}
        _, *pieces = re.split(r"(?:^|,? (?:and |but )?)(without|with) ", phrase, flags=re.IGNORECASE)
        for word, text in zip(pieces[::2], pieces[1::2], strict=True):
            terms[word.lower()] += re.split(r",? and |, ?", text)
        return self._selection(terms["with"], terms["without"])

    def _selection(self, present: Sequence[str], absent: Sequence[str]) -> Selection:
        if not present and not absent:
            raise SpecError("the selection is empty. Give `with`, `without` or both.")
        known = self.varying | next(iter(self.models.values())).terms

        def terms(texts: Sequence[str]) -> tuple[Term, ...]:
            return self.variables.sorted({find_term(text, known, self.variables) for text in texts})

        return Selection(terms(present), terms(absent))


def read_comparisons(
    sections: Mapping[str, ComparisonSection], finder: ModelFinder, document: SpecDocument
) -> tuple[Comparison, ...]:
    comparisons = []
    for name, section in sections.items():
        sides, names = [], []
        for key, parts in ("h1", section.h1), ("h0", section.h0):
            side: list[str | Selection] = []
            for index, part in enumerate(parts):
                with document.at("comparisons", name, key, index):
                    side += finder.parts(part)
            sides.append(tuple(dict.fromkeys(side)))
            with document.at("comparisons", name, key):
                names.append(finder.names(sides[-1]))
        h1, h0 = names
        if shared := sorted(set(h1).intersection(h0)):
            message = f'the comparison "{name}" has {listing(shared, 4)} on both sides. Keep each model on one.'
            raise SpecError(message, document.place("comparisons", name))
        comparisons.append(Comparison(name, h1, h0, (sides[0], sides[1])))
    return tuple(comparisons)


def read_decisions(
    sections: Mapping[str, DecisionSection],
    comparisons: Sequence[str],
    contrasts: Sequence[str],
    finder: ModelFinder,
    document: SpecDocument,
) -> tuple[Decision, ...]:
    decisions = []
    for name, section in sections.items():
        against = 1 / section.support if section.against is None else section.against
        with document.at("decisions", name):
            subjects = [key for key in ("inclusion", "comparison", "contrast") if getattr(section, key)]
            if len(subjects) != 1:
                message = f'the decision "{name}" needs either `inclusion: TERM` or `comparison: NAME`'
                raise SpecError(f"{message} or `contrast: NAME`.")
            if not against <= 1 <= section.support or against == section.support:
                raise SpecError(
                    f'the decision "{name}" has support {section.support:g} and against {against:g}. Both are bounds '
                    "on the same Bayes factor: put `support` above 1 and `against` below it, as in 10 and 1/10."
                )
        with document.at("decisions", name, subjects[0]):
            term = finder.varying_term(section.inclusion) if section.inclusion else None
            if section.comparison:
                check_among(section.comparison, comparisons, "comparison")
            if section.contrast:
                check_among(section.contrast, contrasts, "contrast")
        across = _read_across(name, section, term, finder, document)
        decisions.append(
            Decision(
                name, section.support, against, term, section.comparison, section.require, across, section.contrast
            )
        )
    return tuple(decisions)


def _read_across(
    name: str, section: DecisionSection, term: Term | None, finder: ModelFinder, document: SpecDocument
) -> Across | None:
    """Which inclusion Bayes factor a decision is on. It must be stated where an interaction could take the credit."""
    place = document.place("decisions", name, "across")
    if term is None:
        if section.across:
            subject = "contrast" if section.contrast else "comparison"
            raise SpecError(f'`across` goes with `inclusion`, but "{name}" is on a {subject}. Remove it.', place)
        return None
    variables = finder.variables
    higher = variables.higher_relatives(term, finder.varying)
    if higher and section.across is None and document.release >= ACROSS_REQUIRED:
        label, relatives = variables.label(term), listing(map(variables.label, higher), 3)
        raise SpecError(
            f'the decision "{name}" must say what counts as evidence for "{label}", since some models also have '
            f"{relatives}. Add one of these to it:\n"
            f'  `across: matched` tests "{label}" itself, among the models without its higher-order interactions.\n'
            f'  `across: all` tests whether "{label}" matters in any form, so an interaction alone can give support.\n'
            "bfmix 0.1.0 used `across: all`: that line restores a plan locked with it, and its digest.",
            place,
        )
    return section.across or "all"
