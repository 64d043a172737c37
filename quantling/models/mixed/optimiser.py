"""Minimise a mixed model's deviance by Newton's method.

The Hessian is the average information (Gilmour, Thompson & Cullis 1995), plus the curvature of
Σ = LL', which keeps convergence quick at a singular fit, plus what secants show to be missing.
With few levels, or few binary responses in each, it can be far off. Differences of the gradient
then take over.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
from scipy.linalg import lapack

from quantling.core.numbers import Flags, Floats
from quantling.models.mixed.parameters import Gradient, Point

MAX_ITERATIONS = 200
_PATIENCE = 20  # iterations, after which the Hessian is found by differences
_TOLERANCE = 1e-6  # twice the fall in deviance that a further step promises
_EXACT = 1e-18  # for an inner fit whose gradient is to be differenced


class State(Protocol):
    @property
    def point(self) -> Point: ...

    @property
    def value(self) -> float: ...


S = TypeVar("S", bound=State)


class Deviance(Protocol[S]):
    def evaluate(self, point: Point, near: S | None, tolerance: float) -> S:
        """Find the deviance to within `tolerance`, perhaps starting from a state nearby."""

    def gradient(self, state: S) -> Gradient: ...

    def information(self, state: S, changes: Floats) -> Floats:
        """Approximate the Hessian, for the fixed effects and these changes of Σ."""


@dataclass(frozen=True, eq=False)
class Optimum(Generic[S]):
    state: S
    converged: bool


def minimise(deviance: Deviance[S], start: Point, near: S | None = None) -> Optimum[S]:
    slack = loosest = start.layout.slack
    state = near if near and near.point is start else deviance.evaluate(start, near, slack)
    if not math.isfinite(state.value):
        return Optimum(state, False)
    last, before, setbacks = None, 0.0, 0
    roughness = start.layout.roughness
    goal = max(_TOLERANCE, roughness)
    for iteration in range(MAX_ITERATIONS):
        point = state.point
        gradient, hessian = derivatives(deviance, state)
        if iteration >= _PATIENCE or setbacks >= 2:
            exact, _, is_free = exact_hessian(deviance, deviance.evaluate(point, state, _EXACT))
            hessian[np.ix_(is_free, is_free)], last = exact, None
        if last is not None and last.axes is point.axes:
            correction = _secant(last, gradient, hessian)
        else:
            correction = np.zeros_like(hessian)
        if not np.isfinite(hessian).all():
            break
        step, escape = _newton_step(point, gradient, hessian + correction)
        promise = -float(gradient @ step)
        if promise < goal and slack > goal:  # the inner fit was too rough to tell
            state, slack, last = deviance.evaluate(point, state, 1e-10), 1e-10, None
            continue
        # If the steps shrink fast enough, the next one lands on the optimum.
        is_quick = promise**2 < 1e-8 * before < 1e-7 and not setbacks and escape is None
        is_flat = promise < goal or is_quick
        # A promise that grows shows a poor Hessian, unless a variance is on its way up from zero.
        setbacks += 0 < before < min(promise, 1) and escape is None
        before = promise
        if is_flat and escape is None:  # secants may hide that a variance should leave zero
            escape = _newton_step(point, gradient, hessian)[1]
        if is_flat and escape is None:
            return _finish(deviance, state, step)
        tolerance = max(loosest * min(promise / 1000, 1), 1e-10)
        if is_flat:
            assert escape is not None
            step, margin = escape, -goal
        else:
            margin = slack + 1e-13 * abs(state.value) + 10 * roughness * math.sqrt(promise)
        for step in _shortened(point, step):  # noqa: B020
            trial = deviance.evaluate(point.moved(step), state, tolerance)
            if trial.value <= state.value + margin + 1e-4 * (gradient @ step):
                break
        else:
            if is_flat:
                return _finish(deviance, state, 0 * step)
            if last is None:
                return _finish(deviance, state, 0 * step, promise < 1e-3)
            last = None
            continue
        last = _Last(point.axes, step, gradient, hessian, correction) if promise < 10 else None
        state, slack = trial, tolerance
    return _finish(deviance, state, np.zeros_like(gradient), False)


@dataclass(frozen=True, eq=False)
class _Last:
    axes: Floats
    step: Floats
    gradient: Floats
    hessian: Floats
    correction: Floats


def derivatives(deviance: Deviance[S], state: S) -> tuple[Floats, Floats]:
    gradient, curvature, changes = state.point.derivatives(deviance.gradient(state))
    hessian = deviance.information(state, changes)
    hessian[-len(curvature) :, -len(curvature) :] += curvature
    return gradient, hessian


def _secant(last: _Last, gradient: Floats, hessian: Floats) -> Floats:
    """Update, by BFGS, the estimate of what the approximate Hessian leaves out."""
    step = last.step
    seen = gradient - last.gradient + (hessian - last.hessian) @ step / 2
    expected = (hessian + last.correction) @ step
    along_seen, along_expected = seen @ step, expected @ step
    if not 0 < 0.02 * along_expected < along_seen < 50 * along_expected:
        return np.zeros_like(hessian)
    gained, lost = (
        seen[:, None] * (seen / along_seen),
        expected[:, None] * (expected / along_expected),
    )
    return last.correction + gained - lost


def _newton_step(point: Point, gradient: Floats, hessian: Floats) -> tuple[Floats, Floats | None]:
    """Return the step, and a direction of negative curvature if there is one.

    A column of zeros in L has no gradient, so only the curvature can show that it should grow.
    """
    _, step, failed = lapack.dposv(hessian, -gradient)
    if not failed:
        return step, None
    scale = point.scales()
    sizes, axes = np.linalg.eigh(hessian * scale * scale[:, None])
    axes = axes * scale[:, None]
    step = -axes @ (gradient @ axes / np.maximum(np.abs(sizes), 1e-6))
    return step, axes[:, 0] if sizes[0] < -1e-4 else None


def _shortened(point: Point, step: Floats) -> Iterator[Floats]:
    step = step / max(1, np.abs(step / point.scales()).max())
    for _ in range(12):
        yield step
        step = step / 2.5


def _finish(deviance: Deviance[S], state: S, step: Floats, converged: bool = True) -> Optimum[S]:
    """Take the last small step, and end on the principal axes."""
    final = deviance.evaluate(state.point.moved(step).principal(), state, _EXACT)
    if not final.value <= state.value + 1e-5 + 5 * state.point.layout.roughness:
        final = deviance.evaluate(state.point.principal(), state, _EXACT)
    return Optimum(final, converged)


def exact_hessian(
    deviance: Deviance[S], state: S, watch: Callable[[S], Floats] = lambda state: np.zeros(0)
) -> tuple[Floats, Floats, Flags]:
    """Difference the gradient at an optimum, and with it any other function of the state.

    The state's inner fit must be exact, as an optimum's is. Directions with no variance are left
    out: there they are independent of all the others. The last result marks those that remain.
    """
    point = state.point
    gradient, approximate = derivatives(deviance, state)
    is_free, longest, columns = point.varies(), point.scales(), point.layout.columns
    longest[len(point.fixed) :][: len(columns)] = np.abs(point.lower.diagonal())[columns] * 20
    errors = np.minimum(1 / np.sqrt(np.abs(approximate.diagonal()) + 1e-300), longest)

    def probe(step: Floats) -> tuple[Floats, Floats]:
        moved = deviance.evaluate(point.moved(step, may_turn=False), state, _EXACT)
        return moved.point.derivatives(deviance.gradient(moved))[0], watch(moved)

    # Huge variances cost the gradient digits. They need long steps, and so central differences.
    is_central = (np.abs(point.lower.diagonal()) > 300 * point.layout.noise).any()
    sizes = (1e-2 if is_central or point.layout.roughness else 2e-5) * errors[is_free]
    watched, rows, slopes = watch(state), [], []
    for step, size in zip(np.eye(len(errors))[is_free], sizes, strict=True):
        after = probe(size * step)
        before = probe(-size * step) if is_central else (gradient, watched)
        rows.append((after[0] - before[0])[is_free] / (size * (1 + is_central)))
        slopes.append((after[1] - before[1]) / (size * (1 + is_central)))
    hessian = np.reshape(rows, (len(rows), len(rows)))
    return (hessian + hessian.T) / 2, np.reshape(slopes, (len(rows), *watched.shape)), is_free
