"""The model frame: a formula's variables, on the rows that a model uses."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from quantling.core.doubt import Doubt
from quantling.core.errors import ArgumentError, DataError, counted, listing
from quantling.core.factors import Factor
from quantling.core.frames import as_vector, by_label
from quantling.core.numbers import Flags, Floats, Integers
from quantling.formula.contrasts import CodedFactor
from quantling.formula.evaluation import Scope
from quantling.formula.syntax import (
    Call,
    Name,
    Node,
    Prefix,
    parse_expression,
    parse_sides,
    unbracketed,
    walk,
)
from quantling.formula.terms import Formula, read_formula
from quantling.formula.values import (
    Logical,
    Matrix,
    Value,
    from_column,
    is_missing,
    level_numbers,
    non_numbers,
    numbers,
    take,
)

_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?\b|\d{4}-\d\d-\d\dT|\d\d?([-/.])\d\d?\1\d{4}\b")


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """Every variable was evaluated on all of `data`; `rows` are the positions that remain."""

    formula: Formula
    data: pd.DataFrame
    rows: Integers
    values: dict[str, Value]
    memory: dict[str, Any]
    weights: Floats
    offset: Floats
    offset_terms: tuple[Node, ...] | None  # None if an offset came as numbers
    dropped_rows: tuple[str, ...] = ()
    dropped_levels: dict[str, list[str]] = field(default_factory=dict)
    doubts: tuple[Doubt, ...] = ()
    takes_smooths: bool = False  # set by a model that fits them
    weights_text: str | None = ""  # their expression; None if they came as numbers

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def index(self) -> pd.Index:
        return self.data.index[self.rows]

    @property
    def response_name(self) -> str:
        assert self.formula.response is not None
        return self.formula.response.text

    @property
    def response(self) -> Value:
        return self.values[self.response_name]

    def with_response(self, response: Value) -> ModelFrame:
        return replace(self, values=self.values | {self.response_name: response})

    def describe_rows(self, chosen: Flags) -> str:
        """Name some rows by their index, for an error message."""
        labels = self.index[chosen]
        return f"{'rows' if len(labels) > 1 else 'row'} {listing(labels, 5)}"

    def augmented(self, added: dict[str, Any]) -> pd.DataFrame:
        """Return the rows used with more columns, after renaming any that are in their way."""
        rows, renamed = self.data.iloc[self.rows], {}
        for name in added.keys() & set(rows.columns):
            renamed[name] = f"{name}_data"
            while renamed[name] in rows.columns:
                renamed[name] += "_"
        return rows.rename(columns=renamed).assign(**added)

    def scope(self, data: pd.DataFrame) -> Scope:
        """Return a scope that treats new data as the fitted data were treated."""
        return Scope(data, self.memory)

    def offset_in(self, scope: Scope) -> Floats:
        if self.offset_terms is None:
            raise ArgumentError(
                "The offset was given as numbers, so it is unknown for new data. "
                "Put offset(...) in the formula instead."
            )
        return _total(scope, self.offset_terms)


def model_frame(
    text: str,
    data: pd.DataFrame,
    *,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    rows: Integers | None = None,
    drop_unused: bool = True,
    memory: dict[str, Any] | None = None,
    parts: dict[str, Formula] | None = None,
) -> ModelFrame:
    """Evaluate a formula's variables, then choose rows, then drop the levels left unused.

    `rows` are positions to use in place of `subset`, and may repeat. `memory` is that of a frame
    of more rows, from which these were cut.
    """
    scope = Scope(data)
    scope.memory |= memory or {}
    formula = read_formula(text, scope.names)
    if parts:
        formula = replace(formula, parts=parts)
    nodes = {name: node for side in formula.sides for name, node in side.variables.items()}
    nodes |= {name: node for term in formula.all_random for name, node in term.group.items()}
    nodes |= {name: node for each in formula.all_smooths for name, node in each.inputs.items()}
    unsaved = _unsaved(formula, scope) if memory else set()
    nodes = {name: node for name, node in nodes.items() if name not in unsaved}
    values = {name: scope.variable(node) for name, node in nodes.items()}
    if not scope.size:
        raise DataError("The data have no rows.")

    extras: dict[str, Floats] = {}  # those that were given
    if formula.fixed.offsets or offset is not None:
        extras["offset"] = _total(scope, formula.fixed.offsets)
    offset_terms: tuple[Node, ...] | None = formula.fixed.offsets
    if weights is not None:
        extras["weights"] = _numbers(row_argument(scope, weights, "weights"), "weights")
    if offset is not None:
        extras["offset"] += _numbers(row_argument(scope, offset, "offset"), "offset")
        written = isinstance(offset, str)
        offset_terms = (*formula.fixed.offsets, parse_expression(offset)) if written else None

    dropped = []
    whole = rows is None and subset is None
    if rows is None:
        rows = np.arange(scope.size) if whole else subset_rows(scope, subset)
        if not whole and (left_out := scope.size - np.count_nonzero(np.bincount(rows))):
            dropped.append(f"{counted(int(left_out), 'row')} outside the subset")
    missing = {
        name: gaps[rows]
        for name, value in (values | extras).items()
        if np.count_nonzero(gaps := is_missing(value))
    }
    doubts = [*formula.doubts, *_lost_values(scope, nodes, missing, rows)]
    doubts += _weights_under_the_dot(formula, weights)
    if missing and (incomplete := np.any(list(missing.values()), axis=0)).any():
        counts = listing(f"{name}: {gaps.sum():,}" for name, gaps in missing.items() if gaps.any())
        if incomplete.all():
            raise DataError(f"No rows are left, as each has a missing value ({counts}).")
        dropped.append(f"{counted(int(incomplete.sum()), 'row')} with missing values ({counts})")
        rows, whole = rows[~incomplete], False
    if not whole:
        values = {name: take(value, rows) for name, value in values.items()}
        extras = {name: value[rows] for name, value in extras.items()}

    unused = {}
    for name, value in values.items():
        if isinstance(value, Factor) and (drop_unused or value.is_text):
            values[name] = kept = value.without_unused()
            if kept is not value:
                used = set(kept.levels)
                unused[name] = [level for level in value.levels if level not in used]
    frame = ModelFrame(
        formula,
        data,
        rows,
        values,
        scope.memory,
        extras["weights"] if "weights" in extras else np.ones(len(rows)),
        extras["offset"] if "offset" in extras else np.zeros(len(rows)),
        offset_terms,
        tuple(dropped),
        unused,
        (*doubts, *doubts_about_types(formula, values)),
        weights_text=weights if isinstance(weights, str) else "" if weights is None else None,
    )
    _check_finite(frame, values | extras)
    if subset is not None:
        frame = replace(frame, dropped_levels=anonymous_levels(frame, subset))
    if weights is not None:
        _check_weights(frame)
    return frame


def _check_weights(frame: ModelFrame) -> None:
    if (negative := frame.weights < 0).any():
        raise DataError(f"The weights are negative in {frame.describe_rows(negative)}.")
    if not frame.weights.any():
        raise DataError("All the weights are zero, so no rows are left.")


def _numbers(value: Value, name: str) -> Floats:
    try:
        return numbers(value)
    except DataError as error:
        raise DataError(f"Cannot use {name}. {error}") from None


def _total(scope: Scope, nodes: Iterable[Node]) -> Floats:
    parts = (_numbers(scope.variable(node), node.text) for node in nodes)
    return sum(parts, np.zeros(scope.size))


def anonymous_levels(frame: ModelFrame, subset: Any) -> dict[str, list[str]]:
    """Blank the dropped levels that the call does not spell out. They may be people's names."""
    written = f"{frame.formula.text} {subset if isinstance(subset, str) else ''}"
    return {
        name: [x if name == frame.response_name or x in written else "" for x in gone]
        for name, gone in frame.dropped_levels.items()
    }


def row_argument(scope: Scope, given: Any, name: str) -> Value:
    """Evaluate an argument that is an expression, or else a vector with a value for each row."""
    if isinstance(given, str):
        return scope.variable(parse_expression(given))
    vector, index = as_vector(given), scope.data.index
    if isinstance(given, pd.Series | Mapping):
        try:
            vector = by_label(vector, index, f"`{name}`")
        except DataError as error:
            raise ArgumentError(str(error)) from None
    if len(vector) != len(index):
        raise ArgumentError(
            f"`{name}` has {counted(len(vector), 'value')}, "
            f"but the data have {counted(len(index), 'row')}."
        )
    return from_column(vector.rename(name))


def subset_rows(scope: Scope, subset: Any) -> Integers:
    given = None if isinstance(subset, str) else as_vector(subset)
    if given is not None and given.dtype.kind == "f" and given.hasnans:
        raise ArgumentError("The positions in `subset` include a missing value. Drop it first.")
    if given is not None and given.dtype.kind in "iu":
        rows = given.to_numpy(np.intp)
        if ((rows < 0) | (rows >= len(scope.data))).any():
            raise ArgumentError(
                f"Positions in `subset` run from 0 to {len(scope.data) - 1}. To leave rows out as "
                'R does, counting from 1, write it as text: subset="-c(1, 5)".'
            )
        if len(rows) == len(scope.data) > 2 and rows.max() <= 1:
            raise ArgumentError("`subset` holds only 0 and 1. Give it True and False instead.")
    elif given is None and _numbers_rows(node := parse_expression(subset)):
        rows = _numbered_rows(_numbers(scope.evaluate(node), subset), scope.size)
    else:
        chosen = row_argument(scope, subset, "subset")
        if not isinstance(chosen, Logical):
            raise ArgumentError('`subset` must be true or false for each row, as in "RT < 7".')
        rows = np.flatnonzero(chosen.values == 1)
    if not len(rows):
        shown = f" {subset!r}" if isinstance(subset, str) else ""
        raise DataError(f"The subset{shown} leaves no rows.")
    return rows


def _numbers_rows(node: Node) -> bool:
    """Say whether a subset gives rows by number, as in 1:100, -c(1, 5) or -which(x > 2)."""
    if isinstance(node, Prefix) and node.operator == "-":
        return _numbers_rows(unbracketed(node.operand))
    is_constant = not any(isinstance(part, Name) for part in walk(node))
    return is_constant or (isinstance(node, Call) and node.function == "which")


def _numbered_rows(given: Floats, count: int) -> Integers:
    """R's code counts rows from 1, and leaves out those with a minus."""
    if not np.isin(np.abs(given), np.arange(1, count + 1)).all() or len(set(np.sign(given))) > 1:
        raise ArgumentError(
            f"In text, `subset` counts rows as R does: from 1 to {count} to keep them, or from -1 "
            f"to -{count} to leave them out."
        )
    rows = np.abs(given).astype(np.intp) - 1
    return np.delete(np.arange(count), rows) if (given < 0).any() else rows


def _lost_values(
    scope: Scope, nodes: dict[str, Node], missing: dict[str, Flags], rows: Integers
) -> Iterator[Doubt]:
    """Say where an expression, such as the log of a negative number, made values missing."""
    for name in filter(nodes.__contains__, missing):
        inputs = [n for n in walk(nodes[name]) if isinstance(n, Name)]
        if any(n.text == "NA" for n in inputs):
            continue
        columns = [is_missing(scope.variable(n))[rows] for n in inputs if n.name in scope.names]
        if lost := int((missing[name] & ~np.any(columns, axis=0)).sum()):
            message = f"{name} is undefined for {counted(lost, 'row')}, which the model leaves out."
            yield Doubt("undefined_values", message, variable=name, rows=lost)


def _weights_under_the_dot(formula: Formula, weights: Any) -> Iterator[Doubt]:
    if (
        not isinstance(weights, str)
        or (name := parse_expression(weights).text,) not in formula.fixed.terms
    ):
        return
    if all(node.text != name for node in walk(parse_sides(formula.text)[1])):
        message = (
            f"The dot makes a predictor of {name}, which holds the weights, as it does in R. "
            f"Write . - {name} to leave it out."
        )
        yield Doubt("weights_as_predictor", message, variable=name)


def doubts_about_types(formula: Formula, values: dict[str, Value]) -> Iterator[Doubt]:
    for name in dict.fromkeys(name for side in formula.sides for name in side.powers):
        if isinstance(values.get(name), np.ndarray):
            message = (
                f"In a formula, a power of {name} is just {name}. Write I({name}^2) to square it."
            )
            yield Doubt("idle_power", message, variable=name)
    for name in dict.fromkeys(n for side in formula.sides for term in side.terms for n in term):
        value = values[name]
        # Few levels, such as 1, 2 and "other", are likely to be meant as a factor.
        if not (isinstance(value, Factor) and value.is_text and len(value.levels) > 4):
            continue
        if isinstance(value, CodedFactor):  # C() says that a factor is meant
            continue
        fitted = (
            f"It is fitted as a factor with {len(value.levels)} levels. "
            f"Write factor({name}) if that is meant."
        )
        if np.mean(~np.isnan(value.by_level(level_numbers(value), np.nan))) >= 0.8:
            odd = non_numbers(value)
            cause = f", because of {listing(map(repr, odd), 3)}" if odd else ""
            message = f"{name} looks like numbers but is text{cause}. {fitted}"
            yield Doubt("numbers_as_text", message, variable=name)
        elif all(map(_DATE.match, value.levels)):
            message = (
                f"{name} looks like dates but is text. {fitted} For a trend, convert it with "
                "pandas.to_datetime."
            )
            yield Doubt("dates_as_text", message, variable=name)


def subtracted_variables(formula: Formula) -> dict[str, Node]:
    """Return those that the formula mentions only to take them out, as in `y ~ . - name`."""
    used = {name for side in formula.sides for term in side.terms for name in term}
    used |= {name for term in formula.all_random for name in term.group}
    used |= {name for each in formula.all_smooths for name in each.inputs}
    used |= {node.text for node in (formula.response, *formula.fixed.offsets) if node}
    return {name: node for name, node in formula.fixed.variables.items() if name not in used}


def _unsaved(formula: Formula, scope: Scope) -> set[str]:
    """A saved model has no columns for what it only subtracts."""
    return {
        name
        for name, node in subtracted_variables(formula).items()
        if any(isinstance(own, Name) and own.name not in scope.names for own in walk(node))
    }


def _check_finite(frame: ModelFrame, values: dict[str, Value]) -> None:
    for name, value in values.items():
        if isinstance(value, Matrix | np.ndarray):
            cells = value.values if isinstance(value, Matrix) else numbers(value)[:, None]
            if np.count_nonzero(np.isinf(cells)):
                infinite = np.isinf(cells).sum(axis=1) > 0
                if name == "offset" and frame.offset_terms:
                    name = " + ".join(node.text for node in frame.offset_terms)
                message = f"{name} is infinite in {frame.describe_rows(infinite)}."
                if "log" in name:
                    message += " The log of 0 is -Inf: add 1 first, or leave such rows out."
                raise DataError(message)
