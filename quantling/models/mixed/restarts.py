"""Look for the best of a deviance's optima.

With few levels or few rows a level, the likelihood can have several. That happens where a variance
is poorly determined, and in small data, where it costs little to start again from elsewhere.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from quantling.models.mixed.optimiser import Deviance, Optimum, S, minimise
from quantling.models.mixed.parameters import Point

SMALL_DATA = 1_000
# In designs like those of tests/benchmarks/optima.py, a second start only gains below 2 rows.
_ROWS_AN_EFFECT, _LEVELS = 2.5, 8


def best_optimum(deviance: Deviance[S], start: Point, near: S | None, rows: int) -> Optimum[S]:
    layout, best = start.layout, minimise(deviance, start, near)
    if not np.isfinite(best.state.value):
        return best
    if layout.symmetric and not best.state.point.varies().all():
        best = _best_of(deviance, best, _other_correlations(best.state.point))
    is_ample = rows >= _ROWS_AN_EFFECT * layout.levels.sum() and layout.levels.min() >= _LEVELS
    if best.converged and (rows > SMALL_DATA or is_ample or _is_well_determined(deviance, best)):
        return best
    return _best_of(deviance, best, _other_starts(best.state.point))


def _best_of(deviance: Deviance[S], best: Optimum[S], starts: Iterator[Point]) -> Optimum[S]:
    for start in starts:
        other = minimise(deviance, start, best.state)
        # A run that does not converge is chasing huge variances, where Laplace's method fails.
        gain = best.state.value - other.state.value
        if other.converged and gain > (1e-5 if best.converged else -1e-3):
            best = other
    return best


def _is_well_determined(deviance: Deviance[S], optimum: Optimum[S]) -> bool:
    effective_levels = deviance.gradient(optimum.state).effective_levels
    return bool(np.linalg.eigvalsh(effective_levels)[0] > 8)


def _other_correlations(point: Point) -> Iterator[Point]:
    """Under compound symmetry, each sign of the correlation may silence other effects."""
    layout = point.layout
    for angle in (0.3, 0.9, 1.4):
        factor = point.factor
        for own, at in point.symmetric:
            even = np.full(own.size, np.sqrt(np.mean(at[:-1] ** 2) + own.noise / 4))
            factor[own.span, own.span] = own.root(np.r_[even, angle])
        yield layout.point(point.fixed, factor)


def _other_starts(point: Point) -> Iterator[Point]:
    layout = point.layout
    yield layout.point(point.fixed, layout.identity * 0.1 * layout.noise)
    yield layout.point(point.fixed, layout.identity * 3)
