"""Errors that are correlated from row to row within each series, by an AR(1) process.

Taking rho times the row before from each row leaves independent errors, so an engine fits these
whitened rows as it would any others.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from quantling.core.errors import ArgumentError, DataError
from quantling.core.numbers import Flags, Floats, Integers
from quantling.formula.evaluation import Scope
from quantling.formula.frame import ModelFrame, row_argument
from quantling.formula.values import Logical, as_factor, is_missing
from quantling.models.specification import Specification

if TYPE_CHECKING:
    from quantling.models.families import Family

MAX_RHO = 0.9999
SERIES = "series of ar_start"  # in the memory of a call whose other rows are gone


@dataclass(frozen=True, eq=False)
class AR1:
    """`order` has the rows with weight, series by series, and `starts` marks the first of each."""

    rho: float
    is_estimated: bool
    order: Integers
    starts: Flags
    weights: Floats

    @cached_property
    def before(self) -> Integers:
        """The row before each in its series, or the row itself if it is the first."""
        before = np.arange(len(self.weights))
        before[self.order[~self.starts]] = np.roll(self.order, 1)[~self.starts]
        return before

    @cached_property
    def factors(self) -> tuple[Floats, Floats]:
        """What a whitened row takes of itself, and of the row before. It keeps its weight."""
        follows = self.before != np.arange(len(self.before))
        own = np.where(follows, (1 - self.rho**2) ** -0.5, 1)
        ratio = self.weights[self.before] / np.where(follows, self.weights, 1)
        return own, -self.rho * own * follows * np.sqrt(ratio)

    @property
    def log_determinant(self) -> float:
        """Of the correlation matrix."""
        return np.count_nonzero(~self.starts) * math.log1p(-(self.rho**2))

    def series(self) -> list[Integers]:
        """Return the rows of each series."""
        return np.split(self.order, np.flatnonzero(self.starts)[1:])

    def whiten(self, values: Floats) -> Floats:
        own, earlier = self.factors
        return (values.T * own + values[self.before].T * earlier).T

    def colour(self, values: Floats) -> Floats:
        """Undo `whiten`, for a vector."""
        from scipy.linalg import solve_banded

        own, earlier = (factor[self.order] for factor in self.factors)
        found, bands = values.copy(), np.array([own, np.roll(earlier, -1)])
        found[self.order] = solve_banded((1, 0), bands, values[self.order])
        return found

    def __str__(self) -> str:
        return (
            f"AR(1) errors in {np.count_nonzero(self.starts):,} series: "
            f"rho = {self.rho:.4g} ({'estimated' if self.is_estimated else 'given'})"
        )


def takes_rho(family: Family) -> bool:
    return family.has_fisher_weights and not family.parts


def read_correlation(
    call: Specification, frame: ModelFrame, family: Family, weights: Floats
) -> AR1 | None:
    rho, given = call.options.get("rho", 0), call.options.get("ar_start")
    is_estimated = isinstance(rho, str) and rho == "estimate"
    if not (is_estimated or (isinstance(rho, Real) and -1 < float(rho) < 1)):
        raise ArgumentError(f'`rho` is a number between -1 and 1, or "estimate", not {rho!r}.')
    if rho and not takes_rho(family):
        what = f"a {family.parts[0]}formula" if family.parts else f"the {family.name} family"
        raise ArgumentError(
            f"`rho` does not go with {what}. Give each series a random curve instead, as in "
            's(Time, Series, bs = "fs", m = 1).'
        )
    if not rho and (given is None or not family.is_linear):
        return None
    used = np.flatnonzero(weights > 0)
    rows = frame.rows[used]
    # A resample repeats whole series, and each repeat is a series of its own.
    repeat = pd.Series(rows).groupby(rows).cumcount().to_numpy()
    order = np.lexsort([rows, repeat])
    numbers = series_numbers(given, frame)[rows[order]]
    starts = np.r_[True, (np.diff(numbers) != 0) | (np.diff(repeat[order]) != 0)]
    if rho and starts.all():
        raise DataError("By `ar_start`, each row is a series of its own, so none is correlated.")
    return AR1(0.0 if is_estimated else float(rho), is_estimated, used[order], starts, weights)


def series_numbers(given: Any, frame: ModelFrame) -> Integers:
    """Number the series in all the data, so that dropping a row cannot join two of them."""
    if SERIES in frame.memory:
        return frame.memory[SERIES]
    if given is None:
        return np.zeros(len(frame.data), np.intp)
    value = row_argument(Scope(frame.data), given, "ar_start")
    if (missing := is_missing(value)[frame.rows]).any():
        raise DataError(f"`ar_start` is missing in {frame.describe_rows(missing)}.")
    rows = np.unique(frame.rows)
    marks: Any = value.values if isinstance(value, Logical) else value
    is_flags = isinstance(marks, np.ndarray) and np.isin(marks[rows], (0, 1)).all()
    # A run of 0 and then one of 1 are the numbers of two series.
    if is_flags and (isinstance(value, Logical) or np.count_nonzero(np.diff(marks[rows])) > 1):
        numbers = np.cumsum(marks != 0)
        sizes = np.bincount(numbers[rows], minlength=numbers[-1] + 1)
        alone = sizes[numbers] == 1
        if 2 * sizes.max() >= len(rows) and 2 < alone[rows].sum() > np.count_nonzero(sizes) / 2:
            raise DataError(
                f"`ar_start` starts a series in each of {frame.describe_rows(alone[frame.rows])}, "
                "so the rows of a series are not together. Sort the data by series, then by time."
            )
        return numbers
    numbers = as_factor(value).codes
    heads = rows[np.r_[True, np.diff(numbers[rows]) != 0]]
    if len(resumed := heads[pd.Index(numbers[heads]).duplicated()]):
        raise DataError(
            "The rows of each series of `ar_start` must be together, but one that had ended "
            f"goes on in {frame.describe_rows(np.isin(frame.rows, resumed))}. Sort the data by "
            'series, then by time. If names recur, combine columns: "interaction(Subject, Trial)".'
        )
    return numbers


def with_best_rho(
    correlation: AR1, fit: Callable[[AR1], Any], log_lik: Callable[[Any], float]
) -> Any:
    """Return the fit whose rho maximises the likelihood, by Brent's method on Fisher's z."""
    from scipy.optimize import minimize_scalar

    best: list[Any] = []

    def loss(z: float) -> float:
        model = fit(replace(correlation, rho=math.tanh(z)))
        value = -log_lik(model)
        if not best or value < best[0]:
            best[:] = value, model
        return value

    end = math.atanh(MAX_RHO)
    minimize_scalar(loss, bounds=(-end / 2, end), method="bounded", options={"xatol": 1e-4})
    return best[1]
