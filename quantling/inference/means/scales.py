"""The way back from a linear predictor to the response: the link, and any transformation."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from quantling.core.errors import ArgumentError, check_choice
from quantling.core.numbers import Floats
from quantling.formula.syntax import (
    Call,
    Chain,
    Name,
    Node,
    Number,
    Prefix,
    parse_expression,
    unbracketed,
)
from quantling.formula.values import numbers
from quantling.models.families.links import FOR_PROBABILITIES, LINKS, Link
from quantling.models.protocols import LinearMap

_STRETCHES = {"log": 1.0, "log1p": 1.0, "log2": math.log(2), "log10": math.log(10), "sqrt": 1.0}
_QUANTILES = {"qlogis": "logit", "qnorm": "probit"}
_ARCSINE = Link(
    "asin.sqrt",
    lambda share: np.arcsin(np.sqrt(share)),
    lambda eta: np.sin(eta.clip(0, math.pi / 2)) ** 2,
    lambda eta: np.sin(2 * eta.clip(0, math.pi / 2)),
    lambda eta: 2 / np.tan(2 * eta),
    lambda eta: -4 / np.sin(2 * eta) ** 2,
)
_LINKS = LINKS | {_ARCSINE.name: _ARCSINE}


@dataclass(frozen=True)
class Scale:
    """The response is `link.inverse(stretch * eta + centre) - shift`.

    With a `variance`, that is the mean to second order where eta has so much noise.
    """

    link_name: str
    name: str = ""
    stretch: float = 1.0
    shift: float = 0.0
    response: str = ""
    is_odds: bool = False  # whether a ratio is one of odds
    centre: float = 0.0
    variance: float = 0.0
    is_share: bool = False  # whether values on an identity scale are probabilities

    @property
    def _link(self) -> Link:
        return _LINKS[self.link_name]

    @property
    def is_probability(self) -> bool:
        return self.link_name in (*FOR_PROBABILITIES, _ARCSINE.name)

    @property
    def spans_all_numbers(self) -> bool:
        return self._link.spans_all_numbers or self.link_name == "identity"

    def _derivative(self, eta: Floats, order: int) -> Floats:
        with np.errstate(all="ignore"):
            if (self.stretch, self.centre) != (1, 0):
                eta = self.stretch * eta + self.centre
            own = self._link.derivative(eta, order)
            if not self.variance:
                return own
            return own + self.variance * self.stretch**2 / 2 * self._link.derivative(eta, order + 2)

    def back(self, eta: Floats) -> Floats:
        response = self._derivative(eta, 0)
        return response - self.shift if self.shift else response

    def slope(self, eta: Floats) -> Floats:
        return self.stretch * self._derivative(eta, 1)

    def forth(self, response: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return (self._link.apply(response + self.shift) - self.centre) / self.stretch

    def limits(self, eta: Floats, half: Floats) -> Floats:
        if self.variance:
            return np.sort(self.back(eta + np.outer([-1, 1], half)), axis=0)
        with np.errstate(all="ignore"):
            eta = self.stretch * eta + self.centre
            return self._link.limits(eta, abs(self.stretch) * half) - self.shift

    def for_differences(self) -> Scale | None:
        """Return the scale on which a difference is a ratio, or is in the response's units."""
        if self.link_name == "identity" and self.stretch != 1:
            return replace(self, centre=0.0, shift=0.0)
        if self.link_name not in ("log", "logit") or self.shift:
            return None
        is_odds = self.is_odds or self.link_name == "logit"
        name = "log odds ratio" if is_odds else "log"
        return Scale("log", name, self.stretch, response=self.response, is_odds=is_odds)


def _bare(node: Node) -> Node:
    node = unbracketed(node)
    is_wrapped = isinstance(node, Call) and node.function == "I" and len(node.arguments) == 1
    return _bare(node.arguments[0][1]) if isinstance(node, Call) and is_wrapped else node


def _constant(node: Node) -> float | None:
    node = _bare(node)
    if isinstance(node, Prefix) and node.operator in "+-":
        value = _constant(node.operand)
        return value if value is None or node.operator == "+" else -value
    return node.value if isinstance(node, Number) else None


def plain_name(node: Node) -> str:
    """Write an expression, or a column's name without its backticks."""
    return node.name if isinstance(node, Name) else node.text


def _shifted(node: Node) -> tuple[float, str]:
    """Split y + c, c + y or y - c into the constant and the name of the rest."""
    node = _bare(node)
    if isinstance(node, Chain) and node.operators in (("+",), ("-",)):
        (left, right), is_sum = node.operands, node.operators == ("+",)
        if (shift := _constant(right)) is not None:
            return shift if is_sum else -shift, plain_name(_bare(left))
        if is_sum and (shift := _constant(left)) is not None:
            return shift, plain_name(_bare(right))
    return 0.0, plain_name(node)


def response_name(linear: LinearMap) -> str:
    assert linear.frame.formula.response is not None
    return plain_name(linear.frame.formula.response)


def named_scale(name: str, argument: str) -> Scale:
    """Read a transformation by its name, or written out as in "-1000/y"."""
    if isinstance(name, str) and set(name) & set("(/^") and name not in _LINKS:
        if not (found := _recognised(parse_expression(name))).name:
            raise ArgumentError(f"`{argument}` is {name}, a transformation that cannot be undone.")
        return found
    if check_choice(argument, name, _STRETCHES | _LINKS) in _STRETCHES:
        return _recognised(parse_expression(f"{name}(y)"))
    return Scale(name, name * (name != "identity"))


def scale_of(linear: LinearMap, tran: str | None = None) -> Scale:
    """Recognise a link, or a response such as log(RT), sqrt(n + 1), -1000/RT or scale(RT).

    `tran` names a transformation that the response had before it reached the formula.
    """
    link = linear.link.name if linear.link and not linear.outcomes else "logit"
    if link != "identity" and tran is not None:
        raise ArgumentError(f"`tran` is for models without a link, and this one has {link}.")
    if link != "identity":
        return Scale(link, link, response=response_name(linear))
    if tran is not None:
        found, name = named_scale(tran, "tran"), response_name(linear)
        return replace(found, response=f"{name} (back-transformed)" if found.name else name)
    assert linear.frame.formula.response is not None
    node, frame = _bare(linear.frame.formula.response), linear.frame
    if isinstance(node, Call) and node.function == "scale" and node.arguments:
        inner, scaled = node.arguments[0][1], numbers(frame.response).ravel()
        plain = numbers(frame.scope(frame.data.iloc[frame.rows]).variable(inner)).ravel()
        spread, found = float(plain.std() / scaled.std()), _recognised(inner)
        centre = found.stretch * float(plain.mean() - spread * scaled.mean())
        name = f"standardised {found.name}".strip()
        return replace(found, name=name, stretch=found.stretch * spread, centre=centre)
    found = _recognised(node)
    return found if found.name else Scale("identity", response=response_name(linear))


def _recognised(node: Node) -> Scale:
    match node := _bare(node):
        case Chain(operators=("/",)) if numerator := _constant(node.operands[0]):
            return Scale("inverse", node.text, 1 / numerator, *_shifted(node.operands[1]))
        case Chain(operators=("*",)) if times := _constant(node.operands[0]):
            if (found := _recognised(node.operands[1])).name:
                return replace(found, name=node.text, stretch=found.stretch / times)
        case Chain(operators=("^",)):
            powers = {-1.0: "inverse", 0.5: "sqrt"}
            if link := powers.get(_constant(node.operands[1]) or 0, ""):
                return Scale(link, node.text, 1, *_shifted(node.operands[0]))
        case Call(function="asin", arguments=[(_, Call(function="sqrt", arguments=[(_, inner)]))]):
            return Scale(_ARCSINE.name, "arcsine", 1, *_shifted(inner))
        case Call(arguments=[(_, inner)]) if link := _QUANTILES.get(node.function, ""):
            return Scale(link, link, 1, *_shifted(inner))
        case Call(function=function) if function in _STRETCHES and node.arguments:
            ordered = sorted(node.arguments, key=lambda a: a[0] not in (None, "x"))
            inner, *rest = (x for _, x in ordered)
            base, (shift, name) = _constant(rest[0]) if rest else None, _shifted(inner)
            if base or not rest:
                stretch = math.log(base) if base else _STRETCHES[function]
                link = "sqrt" if function == "sqrt" else "log"
                return Scale(link, function, stretch, shift + (function == "log1p"), name)
    return Scale("identity", response=plain_name(node))
