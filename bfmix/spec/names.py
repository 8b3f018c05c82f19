"""Looks up the variables and terms that a spec mentions, and suggests the nearest when there is none."""

from collections.abc import Collection, Iterable

from bfmix.errors import SpecError, nearest, suggestion
from bfmix.models.formula import Formula, parse_formula
from bfmix.models.terms import Term, Variables


def undeclared(name: str, variables: Variables) -> str:
    """The message for a variable that the spec uses and does not declare."""
    hint = f'Did you mean "{match}"? Otherwise declare' if (match := nearest(name, variables.names)) else "Declare"
    return f'the variable "{name}" is not declared. {hint} it under `factors`, `random` or `covariates`.'


def check_declared(formula: Formula, variables: Variables) -> None:
    for name in formula.positions:
        if name not in variables.names:
            raise formula.error(undeclared(name, variables), name)


def check_among(name: str, known: Collection[str], kind: str) -> str:
    """Return the name if it is known, and otherwise refuse it as no such `kind`."""
    if name not in known:
        raise SpecError(f'no {kind} "{name}". {suggestion(name, known)}')
    return name


def term_names(text: str, variables: Variables) -> tuple[str, ...]:
    """The variables of one term, as ordered in `text`. An unusual name needs no backticks unless it holds a colon."""
    if text in variables.names:
        return (text,)
    if "`" not in text:
        return tuple(name.strip() for name in text.split(":"))
    formula = parse_formula(text)
    if len(formula.written) != 1:
        raise SpecError(f'"{text}" is not one term. Name a single term, such as A or A:B.')
    return tuple(formula.positions)


def find_term(text: str, known: Collection[Term], variables: Variables, where: str = "in any model") -> Term:
    """The known term that `text` names. `where` says in the error which terms were searched."""
    term = frozenset(term_names(text, variables))
    if term in known:
        return term
    if any(sign in text for sign in "*+|"):
        raise SpecError(f'"{text}" is not one term. Name each term by itself, and write an interaction as A:B.')
    raise SpecError(f'no term "{text}" {where}. {_term_suggestion(text, variables.sorted(known), variables)}')


def _term_suggestion(text: str, known: Iterable[Term], variables: Variables) -> str:
    labels = [variables.label(term) for term in known]
    # The right letters in another order, as in SR for R:S, are nearer than any misspelling.
    letters = sorted(filter(str.isalnum, text.casefold()))
    reordered = [label for label in labels if sorted(filter(str.isalnum, label.casefold())) == letters]
    return f'Did you mean "{reordered[0]}"?' if reordered else suggestion(text, labels)


def check_new_term(term: Term, given: Collection[object], variables: Variables) -> Term:
    """Return the term, unless it was given before."""
    if term in given:
        raise SpecError(f'the term "{variables.label(term)}" is given twice; A:B and B:A are one term. Keep one.')
    return term
