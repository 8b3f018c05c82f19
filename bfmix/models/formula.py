"""Wilkinson formulas with lme4's bars. formulaic supplies the syntax tree; nothing in it is ever evaluated."""

# mypy: disable-error-code="import-untyped"

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from formulaic.errors import FormulaSyntaxError
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.algos.tokens_to_ast import tokens_to_ast
from formulaic.parser.types import ASTNode, Operator, OperatorResolver, Token

from bfmix.errors import SpecError
from bfmix.models.terms import Term

MAX_TERMS = 255
MAX_CHARACTERS = 50_000
MAX_BRACKET_DEPTH = 20

_PRECEDENCE = {"~": 0, "|": 1, "||": 1, "+": 2, "-": 2, "*": 3, "/": 3, ":": 4, "^": 5, "**": 5}
_NAME_CHARACTER = re.compile(r"[\w.]|[^\x00-\x7f\s]")  # \w alone leaves out combining accents
_NOTHING: Term = frozenset()


class WrittenTerm(NamedTuple):
    term: Term
    grouping: Term = _NOTHING  # those of its variables that stood after a bar


@dataclass(frozen=True)
class Formula:
    text: str
    response: str | None
    written: tuple[WrittenTerm, ...]
    positions: Mapping[str, int]  # each predictor -> where it first appears in the text

    @property
    def terms(self) -> frozenset[Term]:
        return frozenset(written.term for written in self.written)

    def error(self, message: str, name: str) -> SpecError:
        return _error_at(self.text, self.positions[name], len(name), message)


def parse_formula(text: str) -> Formula:
    if len(text) > MAX_CHARACTERS:
        raise SpecError(f"the formula is longer than {MAX_CHARACTERS:,} characters. Shorten it with * or ^.")
    text = re.sub(r"\s", " ", text).strip().removeprefix("~").strip()
    tokens = list(_tokens(text))
    response = None
    if len(tokens) > 2 and tokens[0].kind is Token.Kind.NAME and tokens[1].token == "~":
        response, tokens = tokens[0].token, tokens[2:]
    if not tokens:
        raise SpecError("the formula is empty. Write 1 for the model with only an intercept.")
    _check_order(tokens)
    expansion = _expand(tokens_to_ast(tokens, _RESOLVER))
    if expansion.no_intercept:
        raise _error(expansion.no_intercept, "every model has an intercept. Leave out the 0 or -1.")
    positions: dict[str, int] = {}
    for token in tokens:
        if token.kind is Token.Kind.NAME:
            start = token.source_start or 0
            positions.setdefault(token.token, start + (text[start] == "`"))
    return Formula(text, response, expansion.terms, positions)


def quoted(name: str) -> str:
    """The name as a formula spells it."""
    plain = all(map(_NAME_CHARACTER.match, name)) and not re.fullmatch(r"[0-9.]+", name)
    return name if plain else f"`{name}`"


def term_text(names: Iterable[str]) -> str:
    return ":".join(map(quoted, names))


class _Resolver(OperatorResolver):
    @property
    def operators(self) -> list[Operator]:
        infix = [Operator(sign, arity=2, precedence=rank, associativity="left") for sign, rank in _PRECEDENCE.items()]
        return [*infix, Operator("-", arity=1, precedence=2, associativity="right", fixity="prefix")]


_RESOLVER = _Resolver()


def _error_at(text: str, start: int, width: int, message: str) -> SpecError:
    first, last = max(0, start - 40), start + min(width, 30) + 30
    lead = "..." if first else ""
    excerpt = lead + text[first:last] + ("..." if last < len(text) else "")
    return SpecError(f"{message}\n    {excerpt}\n    {' ' * (len(lead) + start - first)}{'^' * min(width, 30)}")


def _error(token: Token, message: str) -> SpecError:
    start = token.source_start or 0
    return _error_at(token.source or "", start, (token.source_end or start) - start + 1, message)


def _tokens(text: str) -> Iterator[Token]:
    try:
        tokens = list(tokenize(text, word_chars=_NAME_CHARACTER))
    except FormulaSyntaxError:
        marks = list(re.finditer(r"[`'\"%{]|(?<=[\w.])[(\[]", text))
        message = "a formula cannot use this mark here. Put an unusual name between two backticks: `my name`."
        raise _error_at(text, marks[-1].start() if marks else 0, 1, message) from None
    for token in tokens:
        start = token.source_start or 0
        if token.kind is Token.Kind.PYTHON:
            raise _error(
                token,
                "a formula cannot call a function. Use `transform` for the response, (1 | name) for a random "
                "factor, and a column of the data for anything else.",
            )
        if token.kind is not Token.Kind.OPERATOR:
            yield token
        elif text[start] == "%":
            raise _error(token, "% operators are not supported. Write a/b for b nested in a.")
        else:  # adjacent operators, as in `~ -1`, arrive as one token
            for sign in re.compile(r"\|\||\*\*|\S").finditer(text, start, (token.source_end or start) + 1):
                yield Token(sign[0], kind="operator", source=text, source_start=sign.start(), source_end=sign.end() - 1)


def _check_order(tokens: list[Token]) -> None:
    """Operands and operators must alternate. formulaic's own messages for this are written for programmers."""
    brackets: list[Token] = []
    previous = "("  # the last operator or bracket; empty after a name or number
    for token in tokens:
        sign = token.token if token.kind in (Token.Kind.OPERATOR, Token.Kind.CONTEXT) else ""
        after_operand = previous in ("", ")")
        if sign == "~":
            raise _error(token, "~ belongs between the response's name and the terms, as in y ~ A + B.")
        if sign and sign not in (*_PRECEDENCE, "(", ")"):
            raise _error(token, f'"{sign}" is not one of + - * : / ^ |. Put an unusual name in backticks: `my name`.')
        if sign in ("", "(") and after_operand:
            raise _error(token, "an operator such as + is missing here. Put a name with spaces in backticks.")
        if sign not in ("", "(") and not after_operand and (sign, previous) != ("-", "("):
            raise _error(token, f'a term is missing before "{sign}". Add one, or remove the operator.')
        if sign in ("|", "||") and not brackets:
            raise _error(token, "a bar needs brackets, as in (1 + A | S).")
        if sign == "(":
            brackets.append(token)
            if len(brackets) > MAX_BRACKET_DEPTH:
                raise _error(token, f"brackets are nested more than {MAX_BRACKET_DEPTH} deep. Remove some.")
        elif sign == ")":
            if not brackets:
                raise _error(token, "this bracket was never opened. Remove it, or add (.")
            brackets.pop()
        previous = sign
    if previous not in ("", ")"):
        raise _error(tokens[-1], f'a term is missing after "{previous}". Add one, or remove the operator.')
    if brackets:
        raise _error(brackets[-1], "this bracket is never closed. Add ).")


class _Expansion(NamedTuple):
    start: Token  # for messages
    terms: tuple[WrittenTerm, ...] = ()
    number: Token | None = None  # a 0 or 1 in the sum
    no_intercept: Token | None = None  # the 0, or the 1 of -1


def _expand(node: Token | ASTNode | None) -> _Expansion:
    # Long sums lean left, so walking that side in a loop keeps the recursion as shallow as the brackets.
    steps = []
    while isinstance(node, ASTNode):
        *left, right = node.args
        steps.append((node.operator.symbol, right))
        node = left[0] if left else None
    result = _Expansion(_expand(steps[-1][1]).start) if node is None else _leaf(node)
    for sign, right in reversed(steps):
        result = _power(result, right) if sign in ("^", "**") else _combine(sign, result, _expand(right))
    return result


def _leaf(token: Token) -> _Expansion:
    if token.kind is Token.Kind.NAME:
        return _Expansion(token, (WrittenTerm(frozenset([token.token])),))
    if token.token not in ("0", "1"):
        raise _error(token, f"{token.token} is not a term. Put an unusual name in backticks: `my name`.")
    return _Expansion(token, number=token, no_intercept=token if token.token == "0" else None)


def _combine(sign: str, left: _Expansion, right: _Expansion) -> _Expansion:
    number = left.number or right.number
    if sign == "+":
        terms = _distinct(left.terms + right.terms, right.start)
        return _Expansion(left.start, terms, number, left.no_intercept or right.no_intercept)
    if sign == "-":
        removed = {written.term for written in right.terms}
        if not removed <= {written.term for written in left.terms} or right.no_intercept:
            raise _error(right.start, "this subtracts a term that is not there. Subtract only terms to its left.")
        terms = tuple(written for written in left.terms if written.term not in removed)
        return _Expansion(left.start, terms, number, left.no_intercept or right.number)
    if sign in ("|", "||"):
        _check_no_bars(left)
        intercept = [] if left.no_intercept else [_NOTHING]
        slopes = intercept + [written.term for written in left.terms]
        terms = _distinct((WrittenTerm(s | group, group) for group in _factors(right) for s in slopes), right.start)
        if not terms:
            raise _error(left.start, "this bar gives no term. Write (1 | S) for a random intercept.")
        return _Expansion(left.start, terms)
    # As in R, (A + B)/C is A + B + A:B:C.
    outer = [_NOTHING.union(*_factors(left))] if sign == "/" else _factors(left)
    products = tuple(WrittenTerm(a | b) for b in _factors(right) for a in outer)
    kept = {":": (), "/": left.terms, "*": left.terms + right.terms}[sign]
    return _Expansion(left.start, _distinct(kept + products, right.start))


def _power(base: _Expansion, exponent: Token | ASTNode) -> _Expansion:
    if not isinstance(exponent, Token) or not re.fullmatch(r"[1-9][0-9]{0,5}", exponent.token):
        token = exponent if isinstance(exponent, Token) else base.start
        raise _error(token, "^ takes a whole number of at least 1, as in (A + B + C)^2.")
    if len(_factors(base)) == 1 and exponent.token != "1":
        raise _error(exponent, "^ crosses the terms of a sum; it does not square. Add the square as a column.")
    result = base
    for _ in range(int(exponent.token) - 1):
        before, result = result, _combine("*", result, base)
        if len(result.terms) == len(before.terms):
            break
    return result


def _factors(expansion: _Expansion) -> list[Term]:
    """The terms of one side of a product."""
    if expansion.number:
        raise _error(expansion.number, "a number cannot be part of an interaction or a grouping. Remove it.")
    _check_no_bars(expansion)
    return [written.term for written in expansion.terms]


def _check_no_bars(expansion: _Expansion) -> None:
    if any(written.grouping for written in expansion.terms):
        raise _error(expansion.start, "a term with a bar can only be added to the others, as in A + (1 | S).")


def _distinct(terms: Iterable[WrittenTerm], token: Token) -> tuple[WrittenTerm, ...]:
    distinct = tuple(dict.fromkeys(terms))
    if len(distinct) > MAX_TERMS:
        raise _error(token, f"the formula has more than {MAX_TERMS} terms. Limit their order, as in (A + B + C)^2.")
    return distinct
