"""A formula of brms: bf(y | trials(n) ~ x + (x | p | g), sigma ~ x + (1 | p | g))."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from quantling.core.doubt import Doubt
from quantling.core.errors import FormulaError
from quantling.formula.syntax import Call, Chain, Node, parse_expression, parse_sides, walk
from quantling.formula.terms import read_formula, updated
from quantling.models.bayes.language.text import (
    arguments,
    function_of,
    number,
    split,
    without_comments,
    word,
)

MAX_FORMULAS = 30
_WRAPPED = re.compile(r"(?:brms::)?(?:bf|brmsformula|lf)\s*\((.*)\)", re.DOTALL)
_NOT_HERE = {
    **dict.fromkeys(("mvbind", "mvbf"), "several responses at once"),
    **dict.fromkeys(("me", "mi"), "predictors with errors or missing values"),
    **dict.fromkeys(("ar", "ma", "arma", "cosy", "unstr", "car", "sar"), "correlated errors"),
    "gp": "Gaussian processes",
    "cs": "effects for each category",
    "mm": "multiple membership",
}


@dataclass(frozen=True)
class Side:
    """The right side of one formula, less what lme4's formulas do not have."""

    terms: str
    ties: dict[str, str] = field(default_factory=dict)  # the p of (x | p | g), by "(x | g)"
    is_centred: bool = True  # whether the intercept's prior is for the predictors' means
    has_intercept: bool = True  # if not, factors are still coded as if there were one

    def __str__(self) -> str:
        text = self.terms
        for bar, tie in self.ties.items():
            left, _, right = bar.rpartition(" | ")
            text = text.replace(bar, f"{left} | {tie} | {right}")
        if not self.has_intercept:
            return f"0 + {text}"
        return text if self.is_centred else f"0 + Intercept + {text}".removesuffix(" + 1")


@dataclass(frozen=True)
class BrmsFormula:
    response: str
    sides: dict[str, Side]  # by the parameter that they model; the main one has no name
    additions: dict[str, str] = field(default_factory=dict)  # "trials" and "weights"
    held: dict[str, float] = field(default_factory=dict)  # as in bf(y ~ x, nu = 4)
    family: str | None = None

    def lines(self) -> list[str]:
        added = " + ".join(f"{name}({text})" for name, text in self.additions.items())
        left = f"{self.response} | {added}" if added else self.response
        own = [f"{name or left} ~ {side}" for name, side in self.sides.items()]
        return own + [f"{name} = {value!r}" for name, value in self.held.items()]

    def __str__(self) -> str:
        lines, has = self.lines(), [side.has_intercept for side in self.sides.values()]
        apart = {
            line: f" + lf({line}, cmc = FALSE)"
            for line, x in zip(lines, has, strict=False)
            if not x
        }
        inside = ", ".join(line for line in lines if line not in apart)
        return f"bf({inside}){''.join(apart.values())}" if len(lines) > 1 else lines[0]

    def updated(self, change: str) -> tuple[BrmsFormula, list[Doubt]]:
        """Put the old sides for the dots of a new formula. What it does not name carries over."""
        new, sides = read_brms_formula(change, is_change=True), dict(self.sides)
        response, doubts = self.response, list[Doubt]()
        for name, side in new.sides.items():
            old = self.sides.get(name, Side("1"))
            left = (".", "y") if name else (new.response, self.response)
            text, own = updated(
                read_formula(f"{left[1]} ~ {old.terms}"), f"{left[0]} ~ {side.terms}"
            )
            (found, terms), doubts = split(text, "~"), doubts + own
            has_dot = any(node.text == "." for node in walk(parse_sides(f"~ {side.terms}")[1]))
            is_centred = side.is_centred and (old.is_centred or not has_dot)
            has_intercept = side.has_intercept and (old.has_intercept or not has_dot)
            ties = (old.ties if has_dot else {}) | side.ties
            sides[name] = Side(terms, ties, is_centred, has_intercept)
            response = response if name else found
        additions = new.additions or (self.additions if new.response == "." else {})
        held = {name: x for name, x in self.held.items() if name not in new.sides} | new.held
        sides = {name: side for name, side in sides.items() if name not in held}
        return BrmsFormula(response, sides, additions, held, new.family), doubts


def read_brms_formula(text: str, is_change: bool = False) -> BrmsFormula:
    """Read a formula, or several in bf() and lf().

    >>> print(read_brms_formula("bf(k|trials(n)~x+(1|p|g)) + lf(phi~(1|p|g))"))
    bf(k | trials(n) ~ x + (1 | p | g), phi ~ (1 | p | g))
    """
    each = list(_pieces(without_comments(text)))
    pieces, apart = [piece for piece, _ in each], {piece for piece, is_apart in each if is_apart}
    if len(pieces) > MAX_FORMULAS:
        raise FormulaError(f"A model takes at most {MAX_FORMULAS} formulas.")
    left, right = parse_sides(pieces[0])
    if left is None and not is_change:
        raise FormulaError(f"The formula {pieces[0]!r} needs a response before the ~.")
    response, additions = _left_side(left) if left else (".", {})
    found = BrmsFormula(response, {"": _side(right)}, additions)
    owner = ""  # of the settings: the parameter in an lf(), and else the mean
    for piece in pieces[1:]:
        if len(split(piece, "~")) > 1:
            names, right = parse_sides(piece)
            for name in split(names.text if names else "", "+"):
                if not name or name in found.sides:
                    raise right.place.error("Each further formula is for its own parameter.")
                found.sides[name] = _side(right)
                owner = name if piece in apart else ""
        else:
            found = _with_setting(
                found, owner, *(part.strip() for part in piece.partition("=")[::2])
            )
    return found


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each formula or setting, with whether it stands in an lf()."""
    if not _WRAPPED.match(text) or len(split(text, "~")) > 1:
        yield text, False
        return
    for call in split(text, "+"):
        if not (inside := _WRAPPED.fullmatch(call)):
            yield f"family = {call}", False
            continue
        for piece in filter(None, split(inside[1], ",")):
            yield re.sub(r"^formula\s*=", "", piece), call.removeprefix("brms::").startswith("lf")


def _with_setting(found: BrmsFormula, owner: str, name: str, value: str) -> BrmsFormula:
    if name == "family":
        return replace(found, family=value)
    if name in ("center", "cmc") and value in ("TRUE", "FALSE", "T", "F"):
        side = found.sides[owner]
        if value[0] == "F" and name == "cmc":
            side = _without_cell_means(side, owner)
        elif value[0] == "F":
            side = replace(side, is_centred=False)
        return replace(found, sides=found.sides | {owner: side})
    if name == "nl":
        raise FormulaError(
            "brm has no non-linear formulas (nl = TRUE). One that is linear in its parameters is "
            "an ordinary formula: y ~ a + b * x, with a ~ 0 + f and b ~ 0 + f, is y ~ 0 + f + f:x."
        )
    if not name:
        raise FormulaError(f"A name is missing before = {value}.")
    if not value:
        raise FormulaError(f"In bf(), {name!r} is neither a formula nor a value such as nu = 4.")
    return replace(found, held=found.held | {name: number(parse_expression(value))})


def _without_cell_means(side: Side, owner: str) -> Side:
    """With cmc = FALSE, 0 + f leaves out the intercept but keeps the contrasts of f."""
    own = read_formula(f"~ {side.terms}")
    if not owner or not all(term.columns.intercept for term in own.random):
        raise FormulaError(
            "cmc = FALSE is for the fixed effects of another parameter, as in "
            "bf(y ~ f) + lf(disc ~ 0 + f, cmc = FALSE)."
        )
    if own.fixed.intercept:
        return side
    return Side(replace(own.fixed, intercept=True).written_out(), side.ties, False, False)


def _left_side(left: Node) -> tuple[str, dict[str, str]]:
    _check_functions(left)
    if not (isinstance(left, Chain) and left.operators[0] == "|"):
        return left.text, {}
    response, *others = left.operands
    additions = {}
    for other in others:
        for node in other.operands if isinstance(other, Chain) else [other]:
            name = function_of(node).removeprefix("resp_")
            if not isinstance(node, Call) or name not in ("trials", "weights"):
                raise node.place.error(
                    "After the response's bar, brm takes trials() and weights()."
                )
            if "x" not in (given := arguments(node, ["x"])) or name in additions:
                raise node.place.error(f"Write {name}() once, with a column in its brackets.")
            additions[name] = given["x"].text
    return response.text, additions


def _check_functions(side: Node) -> None:
    for node in walk(side):
        if isinstance(node, Call) and (name := function_of(node)) in _NOT_HERE:
            raise node.place.error(f"brm has no {name}(), for {_NOT_HERE[name]}.")


def _side(right: Node) -> Side:
    _check_functions(right)
    text, ties = right.text, dict[str, str]()
    for node in walk(right):
        is_bar = isinstance(node, Chain) and node.operators[0] in ("|", "||")
        # In I(a | b), the bar means "or".
        pattern = rf"(?<![\w.]){re.escape(f'({node.text})')}" if is_bar else ""
        if isinstance(node, Chain) and is_bar and re.search(pattern, text):
            bars, tie = _random_terms(node)
            ties |= dict.fromkeys(bars if tie else (), tie)
            text = re.sub(pattern, " + ".join(bars).replace("\\", "\\\\"), text)
    fixed = read_formula(f"~ {text}").fixed
    if fixed.intercept or ("Intercept",) not in fixed.terms:
        return Side(text, ties)
    others = tuple(term for term in fixed.terms if term != ("Intercept",))
    return Side(replace(fixed, terms=others, intercept=True).written_out(), ties, False)


def _random_terms(bar: Chain) -> tuple[list[str], str]:
    """Write a term for each grouping factor, the outer one first. Return any tie too."""
    (columns, *middle, group), sign = bar.operands, bar.operators[0]
    if len(middle) > 1 or (middle and "||" in bar.operators):
        raise bar.place.error("A random term is (x | g), (x || g) or (x | id | g).")
    tie = middle[0].text if middle else ""
    if isinstance(group, Call) and function_of(group) == "gr":
        given = arguments(group, ["group", "cor", "id"])
        sign = "||" if "cor" in given and word(given["cor"])[:1] == "F" else sign
        group, tie = given.get("group", group), word(given["id"]) if "id" in given else tie
    groups = read_formula(f"~ {group.text}").fixed.labels or [group.text]
    return [f"({columns.text} {sign} {name})" for name in groups], tie
