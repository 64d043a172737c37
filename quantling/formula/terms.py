"""Expand a formula's operators into terms, by the rules of Wilkinson & Rogers as R applies them.

Variables are the leaves, such as `x` or `poly(x, 2)`, numbered by first mention. A term is a
set of variables, kept as the bits of an integer while the operators work on it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_

from quantling.core.doubt import Doubt
from quantling.core.errors import suggest
from quantling.formula.smooths.spec import Smooth, is_smooth, read_smooth
from quantling.formula.syntax import (
    Brackets,
    Call,
    Chain,
    Name,
    Node,
    Number,
    Prefix,
    String,
    parse_sides,
    quote_name,
    unbracketed,
    walk,
)

MAX_TERMS = 10_000

Term = tuple[str, ...]
_STRUCTURES = ("us", "diag", "cs", "homcs", "homdiag", "ar1")
_NO_STRUCTURE = (
    "For one variance and one correlation among a factor's levels, write (1 | g) + (1 | g:f), and "
    "for one variance alone (1 | g:f). For AR(1) errors, pass rho=."
)
_OPERATORS = {"+", "-", "*", "/", ":", "^", "%in%"}


@dataclass(frozen=True, eq=False)
class Terms:
    """One expanded right-hand side."""

    variables: dict[str, Node]  # all that are mentioned, even if they are subtracted again
    terms: tuple[Term, ...]
    intercept: bool
    offsets: tuple[Node, ...] = ()
    bars: tuple[Chain | Call, ...] = ()
    powers: tuple[str, ...] = ()  # variables raised to a power that had no effect
    idle: tuple[str, ...] = ()  # terms subtracted without having been there
    smooths: tuple[Smooth, ...] = ()

    @property
    def labels(self) -> list[str]:
        return [":".join(term) for term in self.terms]

    def other_parts(self) -> list[str]:
        """Write the smooths, the random terms and the offsets."""
        calls = (smooth.call for smooth in self.smooths)
        return [as_operand(node) for node in (*calls, *self.bars, *self.offsets)]

    def written_out(self) -> str:
        parts = [":".join(as_operand(self.variables[name]) for name in t) for t in self.terms]
        parts += self.other_parts()
        if not parts:
            return "1" if self.intercept else "0"
        return " + ".join(parts) + ("" if self.intercept else " - 1")


@dataclass(frozen=True, eq=False)
class RandomTerm:
    """`(columns | group)`. With `||`, no two columns are correlated."""

    columns: Terms
    group: dict[str, Node]
    correlated: bool
    structure: str = ""  # "diag", "us" or "cs", if the term was written in one of those

    @property
    def group_name(self) -> str:
        return ":".join(self.group)


@dataclass(frozen=True, eq=False)
class Formula:
    text: str
    response: Node | None
    fixed: Terms
    random: tuple[RandomTerm, ...]
    doubts: tuple[Doubt, ...]
    parts: dict[str, Formula] = field(default_factory=dict)  # for a family's other parameters

    @property
    def all_random(self) -> list[RandomTerm]:
        return [term for each in (self, *self.parts.values()) for term in each.random]

    @property
    def all_smooths(self) -> list[Smooth]:
        return [smooth for each in (self, *self.parts.values()) for smooth in each.fixed.smooths]

    @property
    def sides(self) -> list[Terms]:
        """The fixed terms of each part, and the columns of each random term."""
        fixed = [each.fixed for each in (self, *self.parts.values())]
        return [*fixed, *(term.columns for term in self.all_random)]


def as_operand(node: Node) -> str:
    return f"({node.text})" if isinstance(node, Chain | Prefix) else node.text


def _is_bar(node: Node) -> bool:
    return isinstance(node, Chain) and node.operators[0] in ("|", "||")


def _is_random(node: Node) -> bool:
    return _is_bar(node) or (isinstance(node, Call) and node.function in _STRUCTURES)


def _is_offset(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "offset"


def _is_special(node: Node) -> bool:
    return _is_random(node) or _is_offset(node) or is_smooth(node)


class _Expansion:
    def __init__(self, dot: Sequence[str] = ()) -> None:
        self.dot = dot
        self.nodes: list[Node] = []
        self.bits: dict[str, int] = {}
        self.intercept = True
        self.powers: list[str] = []
        self.idle: list[int] = []

    def variable(self, node: Node) -> int:
        if node.text not in self.bits:
            if len(self.nodes) == MAX_TERMS:
                raise node.place.error(f"The formula has more than {MAX_TERMS:,} terms.")
            self.bits[node.text] = 1 << len(self.nodes)
            self.nodes.append(node)
        return self.bits[node.text]

    def members(self, term: int) -> list[Node]:
        found = []
        while term:
            found.append(self.nodes[(term & -term).bit_length() - 1])
            term &= term - 1
        return found

    def expand(self, node: Node, positive: bool = True) -> list[int]:
        match node:
            case Brackets():
                return self.expand(node.inner, positive)
            case Number(value=0 | 1):
                self.intercept = bool(node.value) == positive
                return []
            case Number() | String():
                raise node.place.error(
                    f"{node.text} cannot be a term. Put arithmetic inside I(), and a name with "
                    "spaces or a leading digit in `backticks`."
                )
            case Name(text="."):
                return [self.variable(Name(quote_name(c), node.place, c)) for c in self.dot]
            case Prefix(operator="+"):
                return self.expand(node.operand, positive)
            case Prefix(operator="-"):
                self.expand(node.operand, not positive)
                return []
            case Chain(operators=("^",)):
                return self.power(node, positive)
            case Chain() if _OPERATORS.issuperset(node.operators):
                return self.chain(node, positive)
        return [self.variable(node)]

    def chain(self, node: Chain, positive: bool) -> list[int]:
        terms = dict.fromkeys(self.expand(node.operands[0], positive))
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            right = self.expand(operand, positive != (operator == "-"))
            if operator == "-":
                if not any(term in terms for term in right):
                    self.idle += right
                for term in right:
                    terms.pop(term, None)
            elif operator == ":":
                terms = _unions(terms, right, node)
            elif operator == "%in%":
                terms = _unions(terms, [reduce(or_, right, 0)], node)
            elif operator == "+":
                terms.update(dict.fromkeys(right))
            elif terms and operator == "*":
                terms = terms | dict.fromkeys(right) | _unions(terms, right, node)
            elif terms:
                terms.update(_unions([reduce(or_, terms)], right, node))
            _check_size(terms, node)
        return list(terms)

    def power(self, node: Chain, positive: bool) -> list[int]:
        base, exponent = node.operands
        if not (isinstance(exponent, Number) and exponent.value >= 1 and exponent.value % 1 == 0):
            raise exponent.place.error(
                "Outside I(), ^ crosses terms and needs a whole number. "
                f"For arithmetic, write I({node.text})."
            )
        terms = product = self.expand(base, positive)
        if len(terms) == 1 and terms[0].bit_count() == 1 and exponent.value > 1:
            self.powers.append(self.members(terms[0])[0].text)
        for _ in range(int(min(exponent.value, len(terms) + 1)) - 1):
            product = list(_unions(terms, product, node))
        return product


def _unions(left: Iterable[int], right: Sequence[int], node: Node) -> dict[int, None]:
    terms: dict[int, None] = {}
    for one in left:
        terms.update(dict.fromkeys(one | other for other in right))
        _check_size(terms, node)
    return terms


def _check_size(terms: dict[int, None], node: Node) -> None:
    if len(terms) > MAX_TERMS:
        raise node.place.error(f"This expands to more than {MAX_TERMS:,} terms.")


def _expand(right: Node, response: Node | None = None, dot: Sequence[str] = ()) -> Terms:
    expansion = _Expansion(dot)
    if response is not None:
        expansion.variable(response)
    terms, bars, offsets, smooths = [], [], [], []
    for term in sorted(expansion.expand(right), key=int.bit_count):
        members = expansion.members(term)
        special = [node for node in members if _is_special(node)]
        if special and len(members) > 1:
            hint = " Use by = for a factor, and te() for numbers." if is_smooth(special[0]) else ""
            raise special[0].place.error(
                f"{special[0].text} cannot be part of an interaction.{hint}"
            )
        if not special:
            terms.append(tuple(node.text for node in members))
        bars += [node for node in special if isinstance(node, Chain | Call) and _is_random(node)]
        offsets += [node for node in special if _is_offset(node)]
        smooths += [read_smooth(n) for n in special if isinstance(n, Call) and is_smooth(n)]
    return Terms(
        variables={n.text: n for n in expansion.nodes if not _is_special(n)},
        terms=tuple(terms),
        intercept=expansion.intercept,
        offsets=tuple(offsets),
        bars=tuple(bars),
        powers=tuple(expansion.powers),
        idle=tuple(":".join(map(as_operand, expansion.members(t))) for t in expansion.idle),
        smooths=tuple(smooths),
    )


def _structured_terms(call: Call) -> list[RandomTerm]:
    """Read the covariance structures of lme4 and glmmTMB."""
    match call.arguments:
        case [(None, Chain() as bar)] if _is_bar(bar) and call.function in _STRUCTURES[:3]:
            return [
                replace(
                    t, correlated=t.correlated and call.function != "diag", structure=call.function
                )
                for t in _random_terms(bar)
            ]
    raise call.place.error(
        f"Only us(), diag() and cs() are fitted, each around one term: diag(x | g). {_NO_STRUCTURE}"
    )


def _random_terms(bar: Chain | Call) -> list[RandomTerm]:
    if isinstance(bar, Call):
        return _structured_terms(bar)
    if len(bar.operands) > 2:
        raise bar.place.error("A random term has one bar, and its own brackets: (1 | a) + (1 | b).")
    left, right = bar.operands
    columns, groups = _expand(left), _expand(right)
    if columns.bars or columns.offsets or groups.bars or groups.offsets:
        raise bar.place.error("A random term cannot hold another one, or an offset.")
    if smooths := columns.smooths + groups.smooths:
        raise smooths[0].call.place.error(
            'A random term cannot hold a smooth. In gam, write s(Time, Subject, bs = "fs").'
        )
    if not groups.terms or not (columns.terms or columns.intercept):
        raise bar.place.error("A random term needs effects and a grouping factor: (1 | Subject).")
    # lme4 names the inner factor first, and lists the innermost term first.
    inner = unbracketed(right)
    order = -1 if isinstance(inner, Chain) and "/" in inner.operators else 1
    correlated = bar.operators[0] == "|"
    return [
        RandomTerm(columns, {name: groups.variables[name] for name in group[::order]}, correlated)
        for group in groups.terms[::order]
    ]


def read_formula(text: str, columns: Iterable[str] = ()) -> Formula:
    """Read a formula. `columns` are what a dot stands for.

    >>> read_formula("y ~ (a + b + c)^2 - a:b").fixed.labels
    ['a', 'b', 'c', 'a:c', 'b:c']
    """
    response, right = parse_sides(text)
    if _is_bar(right):
        raise right.place.error("Put each random term in brackets: y ~ x + (1 | Subject).")
    mentioned = {n.name for n in walk(response) if isinstance(n, Name)} if response else set()
    fixed = _expand(right, response, [name for name in columns if name not in mentioned])
    doubts = []
    if response is not None and (response.text,) in fixed.terms:
        message = f"The response {response.text} is also a predictor, and was dropped there."
        doubts.append(Doubt("response_as_predictor", message, variable=response.text))
        fixed = replace(fixed, terms=tuple(t for t in fixed.terms if t != (response.text,)))
    random = tuple(term for bar in fixed.bars for term in _random_terms(bar))
    left = f"{response.text} ~ " if response else "~"
    return Formula(left + right.text, response, fixed, random, tuple(doubts))


def updated(old: Formula, change: str) -> tuple[str, list[Doubt]]:
    """Put the sides of `old` for the dots of `change`. Return the new text, and any doubts.

    >>> updated(read_formula("y ~ a * b + (1 | g)"), "log(.) ~ . - a:b")
    ('log(y) ~ a + b + (1 | g)', [])
    """
    left, right = parse_sides(change)
    response = old.response.text if old.response else ""
    if left is not None and old.response is not None and left.text != ".":
        response = _fill_dots(left, as_operand(old.response))
    new = read_formula(f"{response} ~ {_fill_dots(right, f'({old.fixed.written_out()})')}")
    present = [*old.fixed.labels, *old.fixed.other_parts()]
    doubts = [
        Doubt(
            "not_a_term",
            f"{term} is not a term of the model, so it was not removed. {suggest(term, present)}",
            term=term,
        )
        for term in new.fixed.idle
    ]
    return f"{response} ~ {new.fixed.written_out()}", doubts


def _fill_dots(side: Node, filling: str) -> str:
    source, position, end = side.place
    parts = []
    for node in walk(side):
        if isinstance(node, Name) and node.text == ".":
            parts += [source[position : node.place.start], filling]
            position = node.place.end
    return "".join(parts) + source[position:end]
