"""Walk an expression's tree against the columns of a table."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from quantling.core.errors import DataError, FormulaError, QuantlingError, suggest
from quantling.core.factors import Factor, label
from quantling.formula import python_names
from quantling.formula.contrasts import is_named
from quantling.formula.functions.site import Site
from quantling.formula.functions.table import FUNCTIONS, SUMMARIES
from quantling.formula.operators import apply_infix, apply_prefix
from quantling.formula.smooths.spec import is_smooth
from quantling.formula.syntax import Brackets, Call, Chain, Name, Node, Number, Prefix, String
from quantling.formula.values import (
    FALSE,
    TRUE,
    Dates,
    Logical,
    Value,
    as_dates,
    as_factor,
    from_column,
    is_missing,
    non_numbers,
    repeated,
    text,
)

_CONSTANTS: dict[str, Value] = {
    "TRUE": TRUE,
    "FALSE": FALSE,
    "T": TRUE,
    "F": FALSE,
    "NA": Logical(np.array([np.nan])),
    "NaN": np.array([np.nan]),
    "Inf": np.array([np.inf]),
    "pi": np.array([math.pi]),
    "True": TRUE,
    "False": FALSE,
    **{name: np.array([value]) for name, value in python_names.CONSTANTS.items()},
}
_signature = cache(inspect.signature)


def column_names(data: pd.DataFrame) -> list[str]:
    """Return the names by which a formula knows the columns."""
    return [label(column) for column in data.columns.tolist()]


class Scope:
    """A table to evaluate expressions in, and the memory of what they learn from it.

    Given the memory of an earlier scope, it treats new data as that one treated the old.
    """

    def __init__(self, data: pd.DataFrame, memory: dict[str, Any] | None = None) -> None:
        self.data, self.size = data, len(data)
        keys = data.columns.tolist()
        self.names = list(map(label, keys))
        self._keys = dict(zip(self.names, keys, strict=True))
        self.is_new = memory is not None
        self.memory = dict(memory or {})
        self._columns: dict[str, Value] = {}

    def evaluate(self, node: Node) -> Value:
        with np.errstate(all="ignore"):
            return self._evaluate(node)

    def variable(self, node: Node) -> Value:
        """Evaluate an expression that must have a value for each row."""
        if len(value := self.evaluate(node)) not in (1, self.size):
            raise node.place.error(
                f"{node.text} has {len(value)} values, but the data have {self.size} rows."
            )
        return repeated(value, self.size)

    def _evaluate(self, node: Node) -> Value:
        match node:
            case Name():
                return self._name(node)
            case Number():
                return np.array([node.value])
            case String():
                return text([node.value])
            case Brackets():
                return self._evaluate(node.inner)
            case Prefix():
                return _at(node, apply_prefix, node.operator, self._evaluate(node.operand))
            case Chain():
                value = self._evaluate(node.operands[0])
                for operator, operand in zip(node.operators, node.operands[1:], strict=True):
                    value = _at(node, apply_infix, operator, value, self._evaluate(operand))
                return value
        assert isinstance(node, Call)
        return self._call(node)

    def _name(self, node: Name) -> Value:
        name, key = node.name, f"column {node.name}"
        if name in self._columns:
            return self._columns[name]
        # A name keeps the meaning, constant or column, that it had in the fit.
        if node.text in _CONSTANTS and key not in self.memory:
            reserved = node.text in ("TRUE", "FALSE", "NA", "NaN", "Inf")
            if reserved or self.is_new or name not in self._keys:
                return _CONSTANTS[name]
        if name not in self._keys:
            where = "The new data have" if self.is_new else "There is"
            raise node.place.error(f"{where} no column {name!r}. {suggest(name, self.names)}")
        if len(self._keys) < len(self.names) and self.names.count(name) > 1:
            raise DataError(f"The data have {self.names.count(name)} columns called {name!r}.")
        value = from_column(self.data[self._keys[name]])
        if key not in self.memory and isinstance(value, Dates):
            self.memory[f"dates {name}"] = True
        if f"dates {name}" in self.memory:
            value = _at(node, as_dates, value)
        if key in self.memory:
            value = _conform(value, self.memory[key], name)
        else:
            self.memory[key] = value.take(slice(0)) if isinstance(value, Factor) else None
        self._columns[name] = value
        return value

    def _call(self, node: Call) -> Value:
        if is_smooth(node):
            raise node.place.error(f"{node.text} is a smooth, and must be a whole term of a gam.")
        if node.function == "Error":
            raise node.place.error(
                "Error() is for aov. Use aov, or else lmer with a random term: (1 | Subject)."
            )
        if node.function not in FUNCTIONS:
            raise node.place.error(
                f"There is no function {node.function}() in formulas. "
                f"{suggest(node.function, FUNCTIONS)}"
            )
        if node.function in SUMMARIES and node.text in self.memory:
            return self.memory[node.text]
        function = FUNCTIONS[node.function]
        positional, named = [], {}
        for position, (keyword, argument) in enumerate(node.arguments):
            is_contrast = keyword in ("contr", "contrast") if keyword else position == 1
            is_word = node.function == "C" and is_contrast and is_named(argument)
            value = text([argument.text]) if is_word else self._evaluate(argument)
            if keyword is None or node.function in ("c", "cbind", "rbind"):
                positional.append(value)
            else:
                named[_parameter(function, keyword, node)] = value
        # As in R, unnamed arguments fill the parameters that the named ones leave.
        for position, parameter in enumerate(_parameters(function) if named else ()):
            in_line = parameter.kind is parameter.POSITIONAL_OR_KEYWORD
            if in_line and parameter.name in named and position < len(positional):
                positional.insert(position, named.pop(parameter.name))
        try:
            _signature(function).bind(None, *positional, **named)
        except TypeError as error:
            why = str(error).replace("_'", "'")  # which keeps a name apart from Python's own
            raise node.place.error(f"Wrong arguments for {node.function}(): {why}.") from None
        return _at(node, function, Site(node, self.memory), *positional, **named)


def _parameters(function: Callable[..., Value]) -> list[inspect.Parameter]:
    """Return the parameters that a formula can give, which follow the `Site`."""
    return list(_signature(function).parameters.values())[1:]


def _parameter(function: Callable[..., Value], keyword: str, node: Call) -> str:
    """Find the parameter that a keyword names, in full or by its beginning."""
    names = [p.name for p in _parameters(function) if p.kind is not p.VAR_POSITIONAL]
    wanted = python_names.KEYWORDS.get((node.function, keyword), keyword).lower().replace(".", "_")
    matches = [wanted] if wanted in names else [name for name in names if name.startswith(wanted)]
    if len(matches) != 1:
        spelt = [name.rstrip("_").replace("_", ".") for name in names]
        raise node.place.error(
            f"{node.function}() has no argument {keyword!r}. {suggest(keyword, spelt)}"
        )
    return matches[0]


def _at(
    node: Node, function: Callable[..., Value], /, *values: Value | Site | str, **named: Value
) -> Value:
    """Apply a function, and point any error at its place in the formula."""
    try:
        return function(*values, **named)
    except QuantlingError as error:
        raise FormulaError(node.place.pointed(f"Cannot compute {node.text}. {error}")) from None


def _conform(value: Value, fitted: Factor | None, name: str) -> Value:
    """Give a new column the type and the level order that it had in the fit."""
    if fitted is not None:
        new = as_factor(value).spelled_like(fitted.levels)
        levels = dict.fromkeys([*fitted.levels, *new.used_levels()])
        return replace(fitted, codes=new.with_levels(levels).codes, levels=tuple(levels))
    if not isinstance(value, Factor):
        return value
    if is_missing(value).all():
        return np.full(len(value), np.nan)
    example = (non_numbers(value) or value.levels)[0]
    raise DataError(f"{name} was numeric or logical in the fit, but now holds text: {example!r}.")
