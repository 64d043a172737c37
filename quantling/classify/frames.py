"""The model frame of a classifier, in which a tree's predictors may have gaps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from quantling.core.arguments import LARGEST
from quantling.core.doubt import Doubt
from quantling.core.errors import DataError, FormulaError, counted, listing
from quantling.core.factors import Factor, label
from quantling.core.numbers import Flags, Floats, Integers
from quantling.formula.evaluation import Scope, column_names
from quantling.formula.frame import (
    ModelFrame,
    anonymous_levels,
    doubts_about_types,
    subtracted_variables,
)
from quantling.formula.syntax import Chain, Name, parse_sides, walk
from quantling.formula.terms import Formula, read_formula
from quantling.formula.values import (
    Matrix,
    Value,
    as_factor,
    is_missing,
    level_numbers,
    take,
)
from quantling.models.specification import Specification

MAX_TOKENS = 20_000_000


def check_magnitude(name: str, value: Value, index: pd.Index) -> None:
    cells = value.values if isinstance(value, Matrix) else value
    if isinstance(cells, np.ndarray) and cells.size:
        ends = np.fmin.reduce(cells, axis=None), np.fmax.reduce(cells, axis=None)
        if ends[0] < -LARGEST or ends[1] > LARGEST:
            row = index[np.argwhere(np.abs(cells) > LARGEST)[0, 0]]
            raise DataError(f"{name} is infinite, or beyond {LARGEST:g}, in row {row}.")


def predictor_names(formula: Formula) -> list[str]:
    return list(dict.fromkeys(name for term in formula.fixed.terms for name in term))


def read_frame(specification: Specification, least_known: int | None = None) -> ModelFrame:
    """Keep the rows with a response and `least_known` predictors, which by default is all."""
    columns = column_names(specification.data)
    formula = read_formula(specification.formula, columns)
    if isinstance(counts := specification.weights, str):  # a dot does not stand for the counts
        others = read_formula(formula.text, [x for x in columns if x != counts.strip("`")])
        if others.fixed.terms != formula.fixed.terms and others.response is not None:
            text = f"{others.response.text} ~ {others.fixed.written_out()}"
            return read_frame(replace(specification, formula=text), least_known)
    terms, function = formula.fixed, specification.function
    if formula.response is None:
        raise FormulaError(f"The formula {formula.text!r} needs a response before the ~.")
    if terms.bars:
        raise terms.bars[0].place.error(
            f"{function} takes no random terms. Make the grouping factor a predictor."
        )
    if terms.offsets:
        raise terms.offsets[0].place.error(f"{function} takes no offset.")
    if not terms.terms:
        raise FormulaError(f"The formula {formula.text!r} needs a predictor after the ~.")
    subtracted = subtracted_variables(formula)
    # A misspelling must not pass. A call with a memory was checked, and saved without such columns.
    for name in () if specification.memory else subtracted:
        Scope(specification.data).variable(terms.variables[name])
    if least_known is not None:
        frame = replace(specification, formula=f"{formula.response.text} ~ 1").frame()
        frame = _with_predictors(frame, formula, least_known)
        if specification.subset is not None:
            frame = replace(frame, dropped_levels=anonymous_levels(frame, specification.subset))
    elif subtracted:  # gaps in such a column must not cost any rows
        text = f"{formula.response.text} ~ {terms.written_out()}"
        frame = replace(specification, formula=text).frame()
        frame = replace(frame, doubts=(*formula.doubts, *frame.doubts))
    else:
        frame = specification.frame()
    index = frame.index
    for name, value in frame.values.items():
        check_magnitude(name, value, index)
    return frame


def check_one_response(specification: Specification) -> None:
    """To partykit, a + b before the ~ is two responses, and to most of R it is their sum."""
    response, function = parse_sides(specification.formula)[0], specification.function
    if isinstance(response, Chain) and "+" in response.operators:
        parts = [x.text for x in response.operands if any(isinstance(n, Name) for n in walk(x))]
        if len(parts) > 1:
            raise response.place.error(
                f"{function} takes one response, and this may be {len(parts)}: {listing(parts)}. "
                f"Fit each on its own or, for their sum, write I({response.text})."
            )


def doubts_about_response(frame: ModelFrame, classes: Sequence[str]) -> Iterator[Doubt]:
    """Say if a bare column may be classes that were taken as numbers, or the reverse."""
    name, value = frame.response_name, frame.response
    if not isinstance(frame.formula.response, Name):
        return
    if isinstance(value, np.ndarray):
        distinct = pd.unique(value)
        are_whole = bool((distinct % 1 == 0).all())
        if not classes and are_whole and len(distinct) <= min(5, frame.weights.sum() / 4):
            yield Doubt(
                "numbers_as_classes",
                f"{name} has only the values {listing(map(label, np.sort(distinct)))}, and the "
                f"model predicts their mean. Write factor({name}) if they are classes, and "
                f"I({name}) if they are amounts.",
                response=name,
            )
        if len(classes) > 5 and not are_whole:
            yield Doubt(
                "amounts_as_classes",
                f"{name} is a measurement, and each of its {len(classes):,} values is taken as a "
                f"class. Write factor({name}) if that is meant, or cut({name}, 3).",
                response=name,
            )
    elif isinstance(value, Factor) and value.is_text and len(value.levels) > 5:
        is_number = ~np.isnan(level_numbers(value))
        if np.average(is_number[value.codes], weights=frame.weights) >= 0.8:
            odd = [repr(value.levels[code]) for code in np.flatnonzero(~is_number)]
            cause = f", because of {listing(odd, 3)}" if odd else ""
            yield Doubt(
                "text_as_classes",
                f"{name} looks like numbers but is text{cause}. Each of its {len(classes):,} "
                f"values is taken as a class. Write factor({name}) if that is meant.",
                response=name,
            )


def places_among(levels: Sequence[str], wanted: Sequence[str]) -> Integers:
    """Return each wanted level's place, or -1. True and 1 are the same level."""
    sought = Factor(np.arange(len(wanted)), tuple(wanted))
    return sought.spelled_like(tuple(levels)).with_levels(levels).codes


def are_counts(weights: Floats) -> bool:
    return bool((np.abs(weights - weights.round()) < 1e-7).all())


def without_empty_rows(frame: ModelFrame) -> ModelFrame:
    """Drop the rows that occur zero times, and any levels that only they have."""
    if not (empty := int((frame.weights == 0).sum())):
        return frame
    dropped = (*frame.dropped_rows, f"{counted(empty, 'row')} of weight zero")
    return on_rows(frame, frame.weights > 0, dropped)


def tokens_of(table: ModelFrame, function: str) -> tuple[ModelFrame, Integers]:
    """Repeat each row as often as it occurs. Return also each token's row of the table."""
    counts, rows = table.weights, np.arange(len(table))
    if (counts == 1).all():
        return table, rows
    if not are_counts(counts):
        raise DataError(
            f"The weights of {function} say how many times each row occurs, and are not whole "
            f"numbers in {table.describe_rows(counts != counts.round())}."
        )
    if counts.sum() > MAX_TOKENS:
        raise DataError(f"The weights add up to {counts.sum():,.0f}; the limit is {MAX_TOKENS:,}.")
    rows = rows.repeat(counts.round().astype(np.intp))
    return replace(on_rows(table, rows), weights=np.ones(len(rows))), rows


def _with_predictors(frame: ModelFrame, formula: Formula, least_known: int) -> ModelFrame:
    """Add the predictors, with their gaps, to a frame of the response alone."""
    scope, nodes = Scope(frame.data), formula.fixed.variables
    scope.memory |= frame.memory
    values = {name: scope.variable(nodes[name]) for name in predictor_names(formula)}
    known = np.sum([~is_missing(value) for value in values.values()], axis=0)[frame.rows]
    if not known.any():
        raise DataError("Every predictor is missing in every row.")
    kept = np.flatnonzero(known >= least_known)
    dropped = frame.dropped_rows
    if lost := len(frame) - len(kept):
        dropped += (f"{counted(lost, 'row')} with every predictor missing",)
    values = frame.values | {name: take(value, frame.rows) for name, value in values.items()}
    frame = replace(frame, formula=formula, values=values, memory=frame.memory | scope.memory)
    frame = on_rows(frame, kept if lost else slice(None), dropped)
    doubts = (*formula.doubts, *frame.doubts, *doubts_about_types(formula, frame.values))
    return replace(frame, doubts=doubts)


def on_rows(frame: ModelFrame, chosen: Any, dropped: tuple[str, ...] = ()) -> ModelFrame:
    """Keep some of a frame's rows, and the levels that they have, evaluating nothing anew."""
    values = {name: take(value, chosen) for name, value in frame.values.items()}
    unused = dict(frame.dropped_levels)
    for name, value in values.items():
        if isinstance(value, Factor) and (kept := value.without_unused()) is not value:
            values[name], used = kept, set(kept.levels)
            unused[name] = [*unused.get(name, ()), *(x for x in value.levels if x not in used)]
    if not frame.weights[chosen].any():
        raise DataError("All the weights are zero, so no rows are left.")
    rows, weights, offset = frame.rows[chosen], frame.weights[chosen], frame.offset[chosen]
    changes: dict[str, Any] = {"dropped_rows": dropped, "dropped_levels": unused}
    return replace(frame, rows=rows, values=values, weights=weights, offset=offset, **changes)


def known_levels(
    values: Mapping[str, Value], levels: Mapping[str, Sequence[str]], rows: int
) -> Flags:
    """Say which rows have only the given levels of the given factors."""
    known = np.ones(rows, bool)
    for name, seen in levels.items():
        known &= as_factor(values[name]).with_levels(seen).codes >= 0
    return known


def kinds_of_rows(x: Floats) -> tuple[Integers, Integers]:
    """Return the first row of each kind, and each row's kind. Coded data have few kinds."""
    cells = np.ascontiguousarray(x).view(f"V{x.itemsize * x.shape[1]}").ravel()
    return np.unique(cells, return_index=True, return_inverse=True)[1:]
