"""The deviance of a linear mixed model, with the fixed effects and the residual variance profiled.

With V = W⁻¹ + Z̃Z̃', the penalised residual sum of squares r², and ν = n for ML or n - p for REML:

    deviance = log|A| - log|W| + ν (1 + log(2π r² / ν))      and, for REML, + log|X'V⁻¹X|
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from quantling.core.numbers import Floats
from quantling.models.mixed.parameters import Gradient, Point
from quantling.models.mixed.solver.columns import (
    RandomColumns,
    by_level,
    diagonal,
    outer_sum,
)
from quantling.models.mixed.solver.system import Layout, System


class LinearFit(NamedTuple):
    point: Point
    value: float
    system: System
    u: Floats
    beta: Floats
    residuals: Floats
    penalised: float  # r²
    root: Floats  # its cross-product is the inverse of X'V⁻¹X
    projected_x: Floats  # root X'WZ̃A⁻¹: the fixed effects' columns, as the random effects fit them


class ProfiledDeviance:
    """`x` is orthogonal under `weights`, and `y` has its least-squares fit taken out."""

    def __init__(
        self, pattern: Layout, z: Floats, x: Floats, y: Floats, weights: Floats, reml: bool
    ) -> None:
        self.pattern, self.z, self.x, self.y = pattern, z, x, y
        self.weights, self.reml = weights, reml
        positive = weights[weights > 0]
        self.df = len(positive) - reml * x.shape[1]
        self.constant = self.df * (1 + math.log(2 * math.pi / self.df)) - np.log(positive).sum()
        self.crossed = RandomColumns(pattern, z).rmatvec(np.vstack([x.T, y]) * weights)
        self.x_squared = weights.sum() * np.eye(x.shape[1])

    def level_scores(self, fixed: Floats) -> tuple[Floats, Floats]:
        """The unit is what the levels leave of the variance, as far as it can be told cheaply."""
        scores, total = self.crossed[-1], self.weights @ self.y**2
        information = diagonal(self.pattern, [(self.z, self.weights)])
        left = max(total - scores**2 @ (1 / (information + 1e-300)), total / 20)
        return scores / math.sqrt(left / max(self.df - len(scores), self.df / 4)), information

    def evaluate(self, point: Point, near: LinearFit | None, tolerance: float) -> LinearFit:
        if near is not None and near.point is point:  # there is no inner fit to refine
            return near
        factor = point.factor
        columns = RandomColumns(self.pattern, self.z @ factor)
        system = columns.factorise(self.weights)
        crossed = by_level(self.pattern, self.crossed, factor)
        solved = system.solve(crossed)
        taken = solved[:-1] @ crossed.T
        root = inverse_root(self.x_squared - taken[:, :-1])
        beta = -(root @ taken[:, -1]) @ root
        u = solved[-1] - beta @ solved[:-1]
        # From the residuals, as a difference of sums of squares would lose a small variance.
        residuals = self.y - self.x @ beta - columns.times(u)
        penalised = self.weights @ residuals**2 + u @ u
        value = system.log_determinant + self.df * np.log(penalised) + self.constant
        if self.reml:
            value -= 2 * np.log(root.diagonal()).sum()
        return LinearFit(
            point, value, system, u, beta, residuals, penalised, root, root @ solved[:-1]
        )

    def gradient(self, state: LinearFit) -> Gradient:
        effective_levels = state.system.effective_levels()
        if self.reml:
            effective_levels -= outer_sum(self.pattern, state.projected_x, state.projected_x)
        spread = self.df / state.penalised * outer_sum(self.pattern, state.u, state.u)
        return Gradient(state.point.fixed, effective_levels - spread, effective_levels)

    def information(self, state: LinearFit, changes: Floats) -> Floats:
        moves = by_level(self.pattern, state.u, changes)
        fixed, along = moves @ state.projected_x.T, moves @ state.u
        left = moves @ moves.T - state.system.inverse_form(moves) - fixed @ fixed.T
        return self.df / state.penalised * (left - along[:, None] * (along / state.penalised))


def inverse_root(matrix: Floats) -> Floats:
    """Return the inverse of the lower Cholesky factor, or NaN if there is none."""
    if not len(matrix):
        return matrix
    factor, failed = lapack.dpotrf(matrix, lower=True)
    return matrix * np.nan if failed else lapack.dtrtri(factor, lower=True)[0]
