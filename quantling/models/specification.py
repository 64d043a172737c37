"""The call that made a model, kept so that it can be made again with changes."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from quantling.core.doubt import Doubt
from quantling.core.errors import ArgumentError, FormulaError, check_choice, counted
from quantling.core.factors import Factor, cross, label
from quantling.core.frames import as_frame, as_vector
from quantling.core.numbers import Floats, Integers
from quantling.formula.contrasts import plain_contrasts
from quantling.formula.design import Contrasts
from quantling.formula.evaluation import column_names
from quantling.formula.frame import ModelFrame, model_frame
from quantling.formula.syntax import Name, check_text, parse_sides, quote_name, walk
from quantling.formula.terms import Formula, read_formula, updated
from quantling.formula.values import (
    Matrix,
    Value,
    as_factor,
    from_column,
    is_missing,
    match_levels,
    numbers,
)

# For some grouping variables, a number for each row. Rows of one level with different numbers
# count as different levels, as a speaker does who is drawn twice in a resample.
Copies = dict[str, Integers]

# The formulas of an ordinal model that are no linear predictors: their coefficients are extras.
SIDES = ("nominal", "scale")
ROWS_WITH_GAPS = "rows with gaps"  # in the memory of a saved call, how many it dropped
_SHARED = ("subset", "weights", "offset", "contrasts")


@dataclass(frozen=True, eq=False)
class Specification:
    function: str
    formula: str
    data: pd.DataFrame
    options: dict[str, Any] = field(default_factory=dict)  # those particular to the function
    subset: Any = None
    weights: Any = None
    offset: Any = None
    contrasts: Contrasts = None
    rows: Integers | None = None  # positions in the data, in place of the subset
    response: Any = None  # values for those rows, in place of the formula's
    copies: Copies | None = None
    remarks: tuple[str, ...] = ()  # on how the model was chosen
    row_weights: Floats | None = None  # for those rows, in place of `weights`
    memory: dict[str, Any] | None = None  # what the formula learnt from rows that are now gone
    centres_slopes: bool = True  # whether || codes a factor its own way; not in 0.2.0's pickles
    mixes_lines: bool = True  # whether xt = "cr" has mgcv's two variances; likewise

    @property
    def is_from_old_pickle(self) -> bool:
        return not self.mixes_lines

    def parts(self) -> dict[str, Formula]:
        """Read the formulas for the family's other parameters, less those that change nothing."""
        found = {part: read_formula(text) for part, text in self.options.get("parts", {}).items()}
        for part, idle in (("zi", "0"), ("disp", "1"), ("nominal", "1"), ("scale", "1")):
            if part in SIDES and "threshold" not in self.options:  # an svm has another `scale`
                continue
            if (text := self.options.get(argument := argument_of(part))) is None:
                continue
            check_text(text)
            if _has_dot(text):
                raise FormulaError(f"The dot in {argument} stands for nothing. Name the terms.")
            formula = read_formula(text)
            if formula.response is not None or formula.fixed.offsets:
                raise FormulaError(
                    f'{argument} takes no response and no offset. Write it as "~ Group".'
                )
            if part in SIDES and (
                formula.random or formula.fixed.smooths or not formula.fixed.intercept
            ):
                raise FormulaError(
                    f'{argument} takes fixed terms and an intercept, as in "~ Group".'
                )
            if (written := formula.fixed.written_out()) == "0" != idle:
                raise FormulaError('dispformula needs a term or an intercept, as in "~ 1".')
            if written != idle:
                found[part] = formula
        return found

    def frame(self) -> ModelFrame:
        frame = model_frame(
            self.formula,
            self.data,
            subset=self.subset,
            weights=self.weights,
            offset=self.offset,
            rows=self.rows,
            memory=self.memory,
            parts=self.parts(),
        )
        if frame.formula.response is None:
            raise FormulaError(f"The formula {self.formula!r} needs a response before the ~.")
        if self.rows is None:
            return frame
        kept = np.isin(self.rows, frame.rows)
        for name, each in (self.copies or {}).items():
            if name in frame.values:
                both = [as_factor(frame.values[name]), Factor.of(each[kept])]
                frame = replace(frame, values=frame.values | {name: cross(both, " #")})
        if self.row_weights is not None:
            frame = replace(frame, weights=self.row_weights[kept])
        if self.response is None:
            return frame
        return frame.with_response(new_response(self.response[kept], frame))

    def on_rows(self, frame: ModelFrame, chosen: Any) -> Specification:
        """Fix the rows, as a choice among those of this specification's own frame."""
        if self.rows is None:
            return replace(self, rows=frame.rows[chosen])
        places = np.flatnonzero(np.isin(self.rows, frame.rows))[chosen]
        return replace(
            self,
            rows=self.rows[places],
            memory=self.memory and self.memory | {ROWS_WITH_GAPS: 0},
            response=None if self.response is None else self.response[places],
            row_weights=None if self.row_weights is None else self.row_weights[places],
            copies=self.copies and {name: each[places] for name, each in self.copies.items()},
        )

    def updated(
        self, change: str | None, changes: dict[str, Any]
    ) -> tuple[Specification, list[Doubt]]:
        """Apply the arguments of `update`, and return any doubts about them too."""
        for name in changes:
            check_choice("argument", name, [*self.options, "data", *_SHARED])
        fields = {name: _own(changes[name]) for name in _SHARED if name in changes}
        if "data" in changes:
            fields |= {"data": as_frame(changes["data"]), "memory": None}
        if changes.keys() & {"data", "subset", "weights"}:
            fields["row_weights"] = None
        if "data" in changes or "subset" in changes:
            fields |= {"rows": None, "response": None, "copies": None}
        options = self.options | ({"link": None} if "family" in changes else {})
        fields["options"] = options | {
            n: copy.deepcopy(changes[n]) for n in options if n in changes
        }
        if "ar_start" in changes and self.memory and "data" not in changes:
            raise ArgumentError("A loaded model keeps its series. Give `data` with `ar_start`.")
        saved = {} if "data" in changes else self.memory or {}
        if "subset" in changes and saved and self.subset is not None:
            raise ArgumentError("A loaded model holds only its subset. Give `data` with `subset`.")
        doubts: list[Doubt] = []
        if change is not None:
            old = read_formula(self.formula, column_names(self.data))
            fields["formula"], doubts = updated(old, change)
            new = read_formula(fields["formula"])
            if gaps := saved.get(ROWS_WITH_GAPS):
                message = (
                    f"The model was saved without its {counted(gaps, 'row')} with missing values. "
                    "Give `data` to use those that the new formula does not need to drop."
                )
                doubts.append(Doubt("rows_not_saved", message, rows=gaps))
            if new.text.partition(" ~ ")[0] != old.text.partition(" ~ ")[0]:
                fields["response"] = None
            if isinstance(self.contrasts, Mapping) and "contrasts" not in changes:
                sides = replace(new, parts=self.parts()).sides
                left = {name for side in sides for term in side.terms for name in term}
                fields["contrasts"] = {
                    key: choice
                    for key, choice in self.contrasts.items()
                    if left & {label(key), quote_name(label(key))}
                }
        return replace(self, **fields, remarks=()), doubts


def argument_of(part: str) -> str:
    """Name the argument that gives one of a model's other formulas."""
    return part if part in SIDES else f"{part}formula"


def specify(
    function: str, formula: str, data: Any, options: dict[str, Any], *shared: Any
) -> Specification:
    """Record a call. `shared` are its subset, weights, offset and contrasts."""
    check_text(formula)  # first, in case the arguments are the wrong way round
    options = copy.deepcopy(options)
    for name in options.keys() & {"ziformula", "dispformula"}:  # as in glmmTMB, "~ ." has them all
        if isinstance(text := options[name], str) and _has_dot(text) and not _has_dot(formula):
            whole = updated(read_formula(formula), text)[0]
            options[name] = f"~ {parse_sides(whole)[1].text}"
    return Specification(function, formula, as_frame(data), options, *map(_own, shared))


def _has_dot(formula: str) -> bool:
    return any(isinstance(x, Name) and x.text == "." for x in walk(parse_sides(formula)[1]))


def _own(argument: Any) -> Any:
    """Copy an argument, so that the caller's later changes do not reach the model."""
    return copy.deepcopy(plain_contrasts(argument))


def new_response(given: np.ndarray, frame: ModelFrame) -> Value:
    """Read values in the way that the frame's own response was read."""
    old = frame.response
    if len(given) != len(frame):
        raise ArgumentError(
            f"`response` has {counted(len(given), 'value')}, "
            f"but the model has {counted(len(frame), 'row')}."
        )
    new: Value
    if isinstance(old, Matrix) and given.shape == old.values.shape:
        new = Matrix(given.astype(float), old.names)
    else:
        is_plain = given.ndim == 1 and given.dtype == np.float64
        new = given if is_plain else from_column(as_vector(given))
    if is_missing(new).any():
        raise ArgumentError(f"`response` is missing in {frame.describe_rows(is_missing(new))}.")
    if isinstance(old, Factor) and isinstance(new, Factor):
        return match_levels(new, old.levels, frame.response_name)
    if isinstance(old, Matrix) and len(old.names) == 2 and not isinstance(new, Matrix):
        successes = numbers(new)
        return Matrix(np.column_stack([successes, old.values.sum(axis=1) - successes]), old.names)
    return new
