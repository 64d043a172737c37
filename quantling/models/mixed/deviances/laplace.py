"""The Laplace deviance of a generalised mixed model, in the fixed effects, any extras and L:

    deviance(y, mean) + |u|² + log|A|, at the u that minimises the first two terms.

A has the likelihood's weights: as in lme4, the expected information for the usual families.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quantling.core.numbers import Floats
from quantling.models.families.likelihood import ExtraSlopes, Likelihood, Rows
from quantling.models.fitting.columns import Dense, FixedColumns
from quantling.models.fitting.newton import iterates, solve
from quantling.models.fitting.pirls import Evaluation, Penalised
from quantling.models.mixed.parameters import Gradient, Point
from quantling.models.mixed.random_effects import RandomEffects
from quantling.models.mixed.solver.columns import (
    FirstRandomColumns,
    RandomColumns,
    StackedRandomColumns,
    by_level,
    diagonal,
    outer_sum,
)
from quantling.models.mixed.solver.system import System


@dataclass(eq=False)
class Mode:
    """The conditional modes. All but `u` and `value` are from before the last, tiny Newton step."""

    point: Point
    value: float
    likelihood: Likelihood  # with the point's extras
    system: System
    newton_system: System  # A with the observed information
    u: Floats
    rows: Rows
    last_move: Floats  # of eta, in that step
    leverage: Floats
    dlogdet_deta: Floats

    @cached_property
    def extra(self) -> ExtraSlopes | None:
        return self.likelihood.extra_slopes(self.rows) if len(self.likelihood.extras) else None


class LaplaceDeviance:
    def __init__(
        self,
        effects: RandomEffects,
        scale: float,
        x: FixedColumns,
        offset: Floats,
        likelihood: Likelihood,
    ) -> None:
        """A point has the first predictor's fixed and random effects in units of `scale`."""
        self.pattern, self.z, self.x, self.offset = effects.pattern, effects.z, x, offset
        self.likelihood, self.count = likelihood, x.width
        owners = effects.predictor_of()
        if scale != 1:
            first, *others = x.matrices
            self.z = np.where(owners, 1, scale) * self.z
            self.x = type(x).of([scale * first, *others])
        self.masks = (owners == np.c_[: len(x.matrices)])[..., None]

    def level_scores(self, fixed: Floats) -> tuple[Floats, Floats]:
        rows = self.likelihood.at(self.x.times(fixed[: self.count]) + self.offset)
        columns = self.columns(np.eye(self.pattern.width))
        return columns.rmatvec(rows.score), diagonal(self.pattern, columns.weighted(rows.weight))

    def evaluate(self, point: Point, near: Mode | None, tolerance: float) -> Mode:
        """Find the modes by penalised IRLS."""
        likelihood = self.likelihood.with_extras(point.fixed[self.count :])
        columns = self.columns(point.factor)
        tolerance = max(tolerance, 1e-6 * point.layout.roughness)
        fixed = self.x.times(point.fixed[: self.count]) + self.offset
        problem = Penalised(likelihood, columns, fixed, 1.0)
        start = self._start(problem, point, near)
        for now in iterates(problem, start.coefficients, start):
            if not now.promise > tolerance or not math.isfinite(now.fit.deviance):
                break
        rows, move, u = now.fit.rows, columns.times(now.step), now.coefficients + now.step
        system = now.factor if likelihood.is_observed else columns.factorise(rows.weight)
        slope = likelihood.dlogdet_deta(rows, leverage := system.leverage())
        # The last step is not taken, but allowed for to first order.
        value = now.fit.deviance - now.promise + system.log_determinant + np.vdot(slope, move)
        value = value + likelihood.constant() if now.promise <= max(tolerance, 1e-8) else math.inf
        return Mode(point, value, likelihood, system, now.factor, u, rows, move, leverage, slope)

    def columns(self, factor: Floats) -> RandomColumns | StackedRandomColumns:
        if isinstance(self.x, Dense):
            return RandomColumns(self.pattern, self.z @ factor)
        if len(self.masks) > 1 and self.masks[0].all():
            return FirstRandomColumns(self.pattern, self.z @ factor, len(self.masks))
        return StackedRandomColumns(self.pattern, self.z @ (self.masks * factor))

    def _start(self, problem: Penalised, point: Point, near: Mode | None) -> Evaluation:
        """Take one step of weighted least squares, on the working response of a nearby state."""
        if near is not None:
            columns, old, u = problem.columns, near.rows, near.u
            # If L has hardly changed, the old factor of A is good enough for that step.
            is_close = point.is_close(near.point)
            system = near.system if is_close else columns.factorise(old.weight, 1.0)
            gap = old.eta - problem.offset - columns.times(u)
            score = old.score + old.weight * gap
            change = point.fixed[self.count :] - near.point.fixed[self.count :]
            if is_close and change.any() and (extra := near.extra) is not None:
                score += (change @ extra.score.reshape(len(change), -1)).reshape(gap.shape)
            step = system.solve(columns.rmatvec(score) - u)
            before = old.deviance + u @ u
            if (found := problem.evaluate(u + step)).rows.deviance < before + abs(before) + 100:
                return found
        return problem.given(np.zeros(self.pattern.size), problem.likelihood.at(problem.offset))

    def gradient(self, state: Mode) -> Gradient:
        v, moves = self._through_modes(state, state.dlogdet_deta, 0.0)
        moves -= 2 * state.last_move
        curved = state.likelihood.curvature(state.rows) * moves
        fixed = self.x.rmatvec(state.dlogdet_deta - 2 * state.rows.score - curved)
        if (extra := state.extra) is not None:
            own = extra.deviance.sum(axis=1)
            for slopes, change in ((extra.score, moves), (extra.weight, state.leverage)):
                own += slopes.reshape(len(own), -1) @ change.ravel()
            fixed = np.concatenate([fixed, own])
        effective_levels = state.system.effective_levels()
        crossed = outer_sum(self.pattern, v - state.u, state.u)
        return Gradient(fixed, effective_levels + (crossed + crossed.T) / 2, effective_levels)

    def _through_modes(
        self, state: Mode, in_eta: Floats, in_u: Floats | float
    ) -> tuple[Floats, Floats]:
        """Carry a function's gradients in eta and in u through the change of the modes.

        Return v, its gradient in Z̃' times the score, and Z̃v, that in the score itself.
        """
        columns = state.system.columns
        v = state.newton_system.solve(columns.rmatvec(in_eta) + in_u)
        return v, columns.times(v)

    def information(self, state: Mode, changes: Floats) -> Floats:
        """That of the linear mixed model for the working response."""
        moves = by_level(self.pattern, state.u, changes)
        own, crossed = self.fixed_products(state, state.system.columns)
        count, form = len(own), state.system.inverse_form(np.vstack([crossed, moves]))
        fixed, both = own - form[:count, :count], form[:count, count:]
        hessian = np.empty((count + len(moves),) * 2)
        hessian[:count, :count] = 2 * fixed
        hessian[:count, count:], hessian[count:, :count] = 2 * both, 2 * both.T
        hessian[count:, count:] = (
            moves @ moves.T - form[count:, count:] + both.T @ solve(fixed, both)
        )
        return hessian

    def fixed_information(self, state: Mode) -> Floats:
        """Return X'V⁻¹X. Extras count as columns."""
        own, crossed = self.fixed_products(state, state.system.columns)
        return own - state.system.inverse_form(crossed)

    def fixed_products(
        self, state: Mode, columns: RandomColumns | StackedRandomColumns
    ) -> tuple[Floats, Floats]:
        """Return X'WX, and X'W times some random columns."""
        weights = state.rows.weight
        own, crossed = self.x.information(weights), columns.cross_with(self.x, weights)
        if (extra := state.extra) is not None:
            both = -self.x.rmatvec(extra.score)
            own = np.concatenate([np.hstack([own, both.T]), np.hstack([both, extra.information])])
            crossed = np.concatenate([crossed, -columns.rmatvec(extra.score)])
        return own, crossed
