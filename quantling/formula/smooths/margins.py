"""Choose a margin's knots, or check those that were given, and learn its spline."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from quantling.core.errors import ArgumentError, DataError
from quantling.core.frames import as_numbers
from quantling.core.numbers import Floats
from quantling.formula.smooths.spec import Margin
from quantling.formula.smooths.splines import (
    ON_A_SPHERE,
    CubicSpline,
    Deviations,
    PSpline,
    SphericalSpline,
    ThinPlateSpline,
    distinct_rows,
    polynomial_count,
)
from quantling.formula.syntax import parse_expression

Spline = CubicSpline | Deviations | PSpline | ThinPlateSpline
Knots = Mapping[str, Floats]


def read_knots(given: Any) -> dict[str, Floats]:
    """Return the knots of each variable, under the name that a formula gives it."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise ArgumentError('`knots` is a dict, such as {"Time": [0, 100, 250, 500]}.')
    found = {}
    for name, values in given.items():
        found[parse_expression(name).text] = knots = as_numbers(np.atleast_1d(values), name)
        if len(knots) < 2 or not np.isfinite(knots).all():
            raise ArgumentError(f"`knots` needs two or more finite numbers for {name}.")
    return found


def learn_spline(margin: Margin, points: Floats, label: str, knots: Knots) -> tuple[Spline, Floats]:
    """Return a spline, and its columns at the points."""
    dimensions = points.shape[1]
    distinct = distinct_rows(points)[0] if dimensions > 1 else np.unique(points)[:, None]
    given = [knots[name] for name in margin.variables if name in knots]
    order, count = margin.order or (dimensions + 1) // 2 + 1, len(distinct)
    if margin.basis in ("cr", "cs", "cc"):
        least, usual = 3 + (margin.basis == "cc"), 10
    elif margin.basis == "ad":
        least, usual = (margin.order or 5) + 3, 40
    elif margin.basis == "ps":
        least, usual = max(margin.degree, margin.order or 0) + 1, 10
    elif margin.basis == "sos":
        least, usual = 3, 50
        count = SphericalSpline.places(distinct)
    elif 2 * order <= dimensions:
        raise DataError(f"In {label}, m must be at least {dimensions // 2 + 1}.")
    else:
        least = polynomial_count(dimensions, order) + 1
        usual = least - 1 + {1: 8, 2: 27}.get(dimensions, 100)
    _check_size(margin, size := margin.size or usual, least, count, label)
    if margin.basis not in ("tp", "ts", "sos"):
        spline = _on_a_line(margin, size, distinct[:, 0], given[0] if given else None, label)
        return spline, spline(points)
    if given:
        if len(given) < dimensions or len(set(map(len, given))) > 1:
            raise ArgumentError(f"{label} needs equally many `knots` for each of its variables.")
        if len(distinct := distinct_rows(np.column_stack(given))[0]) < size:
            raise ArgumentError(f"{label} has k = {size}, and so needs at least {size} `knots`.")
    if margin.basis == "sos":
        return SphericalSpline.learn(points, distinct, size, ON_A_SPHERE)
    centred = distinct - distinct.mean(axis=0)
    if np.linalg.matrix_rank(centred / (np.abs(centred).max(axis=0) + 1e-300), 1e-8) < dimensions:
        raise DataError(f"In {label}, one variable is constant or repeats the others.")
    return ThinPlateSpline.learn(points, distinct, size, order)


def _check_size(margin: Margin, size: int, least: int, distinct: int, label: str) -> None:
    is_one = len(margin.variables) == 1
    what = f"{' and '.join(margin.variables)} {'has' if is_one else 'have'}"
    what += f" only {distinct:,} distinct {'value' if is_one else 'combination'}"
    what += "s" if distinct > 1 else ""
    if distinct < least:
        raise DataError(f"In {label}, {what}, too few for any k. Make it an ordinary term.")
    if size < least:
        raise DataError(f"In {label}, k = {size} is too small. Use k = {least} or more.")
    if size > distinct:
        raise DataError(
            f"In {label}, {what}, too few for a basis of size {size}. "
            f"Use k = {distinct}{' or less' if distinct > least else ''}."
        )


def _on_a_line(
    margin: Margin, size: int, x: Floats, given: Floats | None, label: str
) -> CubicSpline | PSpline:
    """`x` has the distinct values, in order."""
    is_cubic, takes_ends = margin.basis in ("cr", "cs", "cc"), margin.basis not in ("cr", "cs")
    count, knots = size if is_cubic else size + margin.degree + 1, None
    ends: Floats | None = None
    if given is not None:
        if (np.diff(given) <= 0).any():
            raise ArgumentError(f"The `knots` of {label} must increase.")
        if takes_ends and len(given) == 2:
            ends = given
        elif len(given) == count:
            knots, ends = given, x[[0, -1]] if is_cubic else given[[margin.degree, size]]
        else:
            raise ArgumentError(
                f"{label} has k = {size}, and so needs {count} `knots`"
                f"{', or the two ends' if takes_ends else ''}, not {len(given)}."
            )
        if not ends[0] <= x[0] <= x[-1] <= ends[1]:
            raise ArgumentError(
                f"The `knots` of {label} cover {ends[0]:g} to {ends[1]:g}, but "
                f"{margin.variables[0]} runs from {x[0]:g} to {x[-1]:g}."
            )
        x = np.union1d(x, given)
    if is_cubic:
        knots = np.quantile(x, np.linspace(0, 1, size)) if knots is None else knots
        return CubicSpline.learn(knots, margin.basis == "cc")
    knots = PSpline.even_knots(x[0], x[-1], size, margin.degree) if knots is None else knots
    return PSpline.learn(knots, margin.degree, 2 if margin.basis == "ad" else margin.order or 0)
