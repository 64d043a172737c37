"""The functions that a formula may call. Nothing outside `FUNCTIONS` can be reached.

Each takes the `Site` of its call, then R's arguments, lower-cased and with _ for the dot.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from quantling.core.errors import DataError, check_choice
from quantling.core.factors import Factor
from quantling.core.numbers import Floats
from quantling.formula.functions.columns import BASIS_FUNCTIONS
from quantling.formula.functions.factors import FACTOR_FUNCTIONS
from quantling.formula.functions.site import Site, whole_number
from quantling.formula.operators import sequence, truth
from quantling.formula.values import (
    FALSE,
    Dates,
    Logical,
    Matrix,
    Value,
    as_dates,
    as_factor,
    common_length,
    flag,
    has_long_ids,
    is_missing,
    level_numbers,
    match_levels,
    numbers,
    repeated,
    scalar,
    strings,
    text,
)


def _identity(site: Site, x: Value) -> Value:
    return x


def _elementwise(function: Callable[[Floats], Floats]) -> Callable[..., Value]:
    return lambda site, x: function(numbers(x))


def _special(name: str) -> Callable[..., Value]:
    def call(site: Site, x: Value) -> Value:
        import scipy.special

        return getattr(scipy.special, name)(numbers(x))

    return call


def _log(site: Site, x: Value, base: Value | None = None) -> Value:
    if base is None:
        return np.log(numbers(x))
    # log(1000) / log(10) is not quite 3.
    exact = {2.0: np.log2, 10.0: np.log10}.get(scalar(base, "base"))
    return exact(numbers(x)) if exact else np.log(numbers(x)) / np.log(numbers(base))


def _box_cox(site: Site, x: Value, lambda_: Value) -> Value:
    from scipy.special import boxcox

    if (numbers(x) <= 0).any():
        raise DataError("The values must be above 0.")
    return boxcox(numbers(x), scalar(lambda_, "lambda"))


def _round(site: Site, x: Value, digits: Value = FALSE) -> Value:
    return np.round(numbers(x), int(np.clip(scalar(digits, "digits"), -300, 300)))


def _parallel(extreme: np.ufunc) -> Callable[..., Value]:
    def call(site: Site, x: Value, *others: Value) -> Value:
        common_length(x, *others)
        return extreme.reduce(np.broadcast_arrays(*map(numbers, (x, *others))))

    return call


def _combine(site: Site, first: Value, *others: Value) -> Value:
    items = (first, *others)
    if any(isinstance(item, Factor) for item in items):
        labels = [as_factor(item) for item in items]
        return text(np.concatenate([item.by_level(item.levels, None) for item in labels]))
    if any(map(has_long_ids, items)):
        exact = [item if isinstance(item, np.ndarray) else numbers(item) for item in items]
        return np.concatenate(exact, dtype=object)
    joined = np.concatenate([numbers(item) for item in items])
    return Logical(joined) if all(isinstance(item, Logical) for item in items) else joined


def _seq(
    site: Site, from_: Value, to: Value, by: Value | None = None, length_out: Value | None = None
) -> Value:
    start, end = scalar(from_, "from"), scalar(to, "to")
    if length_out is not None:
        return np.linspace(start, end, whole_number(length_out, "length.out"))
    return sequence(start, end, math.copysign(1, end - start) if by is None else scalar(by, "by"))


def _cbind(site: Site, first: Value, *others: Value) -> Value:
    length = common_length(first, *others)
    columns = [numbers(repeated(value, length)) for value in (first, *others)]
    return Matrix(
        np.column_stack(columns), tuple(key or node.text for key, node in site.call.arguments)
    )


def _rbind(site: Site, first: Value, *others: Value) -> Value:
    length = common_length(first, *others)
    return Matrix.numbered(np.array([numbers(repeated(row, length)) for row in (first, *others)]))


def _clip(site: Site, x: Value, a_min: Value, a_max: Value) -> Value:
    common_length(x, a_min, a_max)
    return np.clip(numbers(x), numbers(a_min), numbers(a_max))


def _ifelse(site: Site, test: Value, yes: Value, no: Value) -> Value:
    length = common_length(test, yes, no)
    condition = truth(repeated(test, length))
    if isinstance(yes, Factor) or isinstance(no, Factor):
        a, b = (side.by_level(side.levels, None) for side in map(as_factor, (yes, no)))
        return text(np.where(condition == 1, a, np.where(condition == 0, b, np.array(None))))
    chosen = np.where(condition == 1, numbers(yes), np.where(condition == 0, numbers(no), np.nan))
    return Logical(chosen) if isinstance(yes, Logical) and isinstance(no, Logical) else chosen


def _as_numeric(site: Site, x: Value) -> Value:
    if not isinstance(x, Factor):
        return numbers(x)
    if x.is_text and not np.isnan(written := level_numbers(x)).all():
        return x.by_level(written, np.nan)
    levels = site.learn(lambda: x.levels)
    return match_levels(x, levels, site.subject).by_level(range(1, len(levels) + 1), np.nan)


def _rank(site: Site, x: Value, *, ties_method: Value | None = None) -> Value:
    """Rank among the fitted values, so that a new value means what it would have meant."""
    ties = "average" if ties_method is None else strings(ties_method)[0]
    share = _TIES[check_choice("ties.method", ties, _TIES)]
    values = numbers(x)
    fitted = site.learn(lambda: np.sort(values[~np.isnan(values)]))
    distinct, places = np.unique(values, return_inverse=True)
    first, last = fitted.searchsorted(distinct) + 1, fitted.searchsorted(distinct, "right")
    return np.where(np.isnan(values), np.nan, (first + share * (last - first))[places])


def _summarised(x: Value, na_rm: Value) -> Floats:
    values = numbers(x)
    missing = np.isnan(values)
    if missing.any() and not flag(na_rm, "na.rm"):
        raise DataError("Some values are missing, so the result would be too. Add na.rm = TRUE.")
    if missing.all():
        raise DataError("All values are missing.")
    return values[~missing]


def _summary(statistic: Callable[[Floats], ArrayLike]) -> Callable[..., Value]:
    def call(site: Site, x: Value, *, na_rm: Value = FALSE) -> Value:
        return site.learn(lambda: np.atleast_1d(statistic(_summarised(x, na_rm))))

    return call


def _variance(x: Floats) -> float:
    return np.divide(((x - x.mean()) ** 2).sum(), len(x) - 1)


def _quantile(site: Site, x: Value, probs: Value | None = None, na_rm: Value = FALSE) -> Value:
    at = np.linspace(0, 1, 5) if probs is None else numbers(probs)
    if not ((at >= 0) & (at <= 1)).all():
        raise DataError("`probs` must lie between 0 and 1.")
    return site.learn(lambda: np.quantile(_summarised(x, na_rm), at))


_TIES = {"average": 0.5, "min": 0.0, "max": 1.0}
_MATHS = {
    **{name: getattr(np, name) for name in ("abs", "sqrt", "exp", "expm1", "log2", "log10")},
    **{name: getattr(np, name) for name in ("log1p", "sin", "cos", "tan", "asin", "acos", "atan")},
    **{name: getattr(np, name) for name in ("tanh", "asinh", "atanh", "floor", "trunc", "sign")},
    "ceiling": np.ceil,
}
_SPECIAL = {"plogis": "expit", "qlogis": "logit", "pnorm": "ndtr", "qnorm": "ndtri"}
_STATISTICS: dict[str, Callable[[Floats], ArrayLike]] = {
    "mean": np.mean,
    "median": np.median,
    "sum": np.sum,
    "min": np.min,
    "max": np.max,
    "range": lambda x: [x.min(), x.max()],
    "var": _variance,
    "sd": lambda x: np.sqrt(_variance(x)),
    "np.var": np.var,
    "np.std": np.std,
}
# These give a constant, which new data need not have the columns for.
SUMMARIES = {*_STATISTICS, "quantile"}

FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: _elementwise(function) for name, function in _MATHS.items()},
    **{name: _special(function) for name, function in _SPECIAL.items()},
    **{name: _summary(statistic) for name, statistic in _STATISTICS.items()},
    "I": _identity,
    "offset": _identity,
    "log": _log,
    "bcPower": _box_cox,
    "atan2": lambda site, y, x: np.arctan2(numbers(y), numbers(x)),
    "round": _round,
    "pmin": _parallel(np.minimum),
    "pmax": _parallel(np.maximum),
    "quantile": _quantile,
    "c": _combine,
    "seq": _seq,
    "cbind": _cbind,
    "rbind": _rbind,
    "np.clip": _clip,
    "ifelse": _ifelse,
    "as.Date": lambda site, x: np.floor(numbers(as_dates(x))).view(Dates),
    "is.na": lambda site, x: Logical(is_missing(x).astype(float)),
    "as.numeric": _as_numeric,
    "as.integer": lambda site, x: np.trunc(numbers(_as_numeric(site, x))),
    "rank": _rank,
    "which": lambda site, x: np.flatnonzero(truth(x) == 1) + 1.0,
    **FACTOR_FUNCTIONS,
    **BASIS_FUNCTIONS,
}
