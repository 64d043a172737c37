"""Satterthwaite's (1946) degrees of freedom, and what makes them hold for any family.

Maximum likelihood makes variances too small where there are few levels, which no degrees of
freedom repair. So the variances are found again from the deviance plus log|X'V⁻¹X| (Cox & Reid
1987), with V at the fit's working weights. For the Gaussian family, that is REML.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from quantling.core.numbers import Floats
from quantling.models.mixed.deviances.laplace import LaplaceDeviance, Mode
from quantling.models.mixed.deviances.lmm import inverse_root
from quantling.models.mixed.optimiser import derivatives, minimise
from quantling.models.mixed.parameters import Gradient, Point
from quantling.models.mixed.solver.columns import by_level, outer_sum


def standard_steps(hessian: Floats) -> Floats:
    """Return, as rows, uncorrelated steps of one standard error, given a deviance's Hessian."""
    scale = 1 / np.sqrt(np.abs(hessian.diagonal()) + 1e-300)
    sizes, axes = np.linalg.eigh(hessian * scale * scale[:, None])
    is_known = sizes > 1e-4  # the data may leave some combinations open
    return (axes[:, is_known] * scale[:, None] * np.sqrt(2 / sizes[is_known])).T


class _Restricted(NamedTuple):
    point: Point
    value: float
    mode: Mode
    root: Floats  # its cross-product is the inverse of X'V⁻¹X
    projected_x: Floats  # root X'WZ̃A⁻¹


class _RestrictedDeviance:
    def __init__(self, laplace: LaplaceDeviance, optimum: Mode) -> None:
        self.laplace, self.weights = laplace, optimum.rows.weight
        plain = laplace.columns(optimum.point.layout.identity)
        self.own, self.crossed = laplace.fixed_products(optimum, plain)

    def at(self, mode: Mode) -> _Restricted:
        system = mode.system.columns.factorise(self.weights)
        crossed = by_level(self.laplace.pattern, self.crossed, mode.point.factor)
        solved = system.solve(crossed)
        root = inverse_root(self.own - solved @ crossed.T)
        value = mode.value - 2 * np.log(root.diagonal()).sum()
        return _Restricted(mode.point, value, mode, root, root @ solved)

    def evaluate(self, point: Point, near: _Restricted | None, tolerance: float) -> _Restricted:
        return self.at(self.laplace.evaluate(point, near.mode if near else None, tolerance))

    def gradient(self, state: _Restricted) -> Gradient:
        fixed, spherical, levels = self.laplace.gradient(state.mode)
        taken = outer_sum(self.laplace.pattern, state.projected_x, state.projected_x)
        return Gradient(fixed, spherical - taken, levels - taken)

    def information(self, state: _Restricted, changes: Floats) -> Floats:
        return self.laplace.information(state.mode, changes)


def calibrate(laplace: LaplaceDeviance, optimum: Mode) -> tuple[Floats, Floats]:
    """Return what the covariance of a point's `fixed` gains, and the slopes of that covariance."""
    deviance, count = _RestrictedDeviance(laplace, optimum), len(optimum.point.fixed)
    start = deviance.at(optimum)
    state = minimise(deviance, start.point, start).state
    if not np.isfinite(state.value):  # as under separation, which has its own warning
        return np.zeros((count, count)), np.zeros((0, count, count))
    ratio = np.linalg.solve(start.root.T, state.root.T)
    sizes, axes = np.linalg.eigh(ratio @ ratio.T)
    gain = start.root.T @ (axes * np.sqrt((sizes - 1).clip(0)))  # no error may become smaller

    point = state.point
    varies = (is_free := point.varies())[count:]
    steps = standard_steps(derivatives(deviance, state)[1][np.ix_(is_free, is_free)])[:, count:]
    steps = np.linalg.qr(steps)[1]  # the same covariance, from no more steps than needed
    changes = np.tensordot(steps, point.derivatives(deviance.gradient(state))[2][varies], 1)
    moved = (by_level(laplace.pattern, state.projected_x, change) for change in changes)
    slopes = [state.root.T @ own @ state.projected_x.T @ state.root for own in moved]
    return gain @ gain.T, np.reshape(slopes, (len(changes), count, count))
