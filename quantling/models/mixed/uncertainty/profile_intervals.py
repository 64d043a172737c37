"""Profile-likelihood limits for any parameter of a mixed model.

The parameter is pulled toward a value by a quadratic penalty, and the usual optimiser does the
rest. Wherever that ends is an exact point of the profile, and the pull there is its slope. So
standard deviations and correlations need no coordinates of their own, and no bounds.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from quantling.core.numbers import Floats
from quantling.models.mixed.optimiser import Deviance, derivatives, minimise
from quantling.models.mixed.parameters import Gradient, Point
from quantling.models.mixed.random_effects import EffectBlock, RandomEffects

_STIFFNESS = 10.0  # of the pull, relative to the profile's own curvature


class _Local(NamedTuple):
    """A parameter's value, and its derivatives in the target's linear inputs."""

    value: float
    gradient: Floats
    hessian: Floats


@dataclass(frozen=True, eq=False)
class Target:
    """A parameter, as a function of `row @ fixed` and of the products v'Σw for some `pairs`."""

    name: str
    kind: str  # "fixed", "sd", "cor", or "positive" for the exponential of the row
    row: Floats
    pairs: tuple[tuple[Floats, Floats], ...] = ()
    unit: float = 1.0
    least: float = -1.0  # of a correlation

    @property
    def bounds(self) -> tuple[float, float]:
        own = {"fixed": (-math.inf, math.inf), "cor": (self.least, 1)}
        return own.get(self.kind, (0, math.inf))

    def forms(self, point: Point) -> Floats:
        """Return each product's gradient in Σ, as L' gradient L."""
        factor = point.factor
        outer = [np.outer(v @ factor, w @ factor) for v, w in self.pairs]
        stack = np.reshape(outer, (len(outer), *factor.shape))
        return (stack + stack.mT) / 2

    def at(self, point: Point) -> _Local:
        linear, products = float(self.row @ point.fixed), np.einsum("kaa->k", self.forms(point))
        if self.kind == "fixed":
            return _Local(linear, np.ones(1), np.zeros((1, 1)))
        if self.kind == "cor":
            a, b, both = products
            scale, logs = 1 / math.sqrt(a * b), np.array([0, -0.5 / a, -0.5 / b, 0])
            last = np.array([0, 0, 0, scale])
            mixed = np.outer(logs, last)
            own = both * scale * (np.outer(logs, logs) + np.diag(2 * logs**2))
            return _Local(both * scale, both * scale * logs + last, own + mixed + mixed.T)
        value, logs = self.unit * math.exp(linear) * np.sqrt(products).prod(), 0.5 / products
        gradient = np.r_[1, logs]
        return _Local(
            value,
            value * gradient,
            value * (np.outer(gradient, gradient) - np.diag(np.r_[0, 2 * logs**2])),
        )

    def jacobian(self, point: Point, changes: Floats) -> Floats:
        """Return the slopes of the inputs in the optimiser's coordinates."""
        slopes = np.zeros((1 + len(self.pairs), len(self.row) + len(changes)))
        slopes[0, : len(self.row)] = self.row
        slopes[1:, len(self.row) :] = np.einsum("kab,mab->km", self.forms(point), changes)
        return slopes


def variance_names(block: EffectBlock) -> list[str]:
    """Name a block's standard deviations and then its correlations, as lme4's confint does."""
    sds = [f"sd_{name}|{block.group}" for name in block.names]
    return sds + [f"cor_{b}.{a}|{block.group}" for a, b in combinations(block.names, 2)]


def variance_targets(effects: RandomEffects, scale: Floats, unit: float) -> list[Target]:
    """List the standard deviations and correlations. L is in `unit` * exp(`scale` @ fixed)."""
    found = []
    for block in effects.blocks:
        rows = np.zeros((len(block.names), effects.z.shape[1]))
        rows[:, block.span] = block.transform
        names = iter(variance_names(block))
        found += [Target(next(names), "sd", scale, ((v, v),), block.unit(unit)) for v in rows]
        least = -1 / (len(rows) - 1 if block.is_symmetric else 1)
        for v, w in combinations(rows, 2):
            found.append(Target(next(names), "cor", scale, ((v, v), (w, w), (v, w)), least=least))
    return found


class _Pulled(NamedTuple):
    point: Point
    value: float
    inner: Any
    local: _Local


@dataclass(frozen=True, eq=False)
class _Penalised:
    deviance: Deviance[Any]
    target: Target
    centre: float
    stiffness: float

    def wrap(self, inner: Any) -> _Pulled:
        local = self.target.at(inner.point)
        penalty = self.stiffness * (local.value - self.centre) ** 2
        return _Pulled(inner.point, inner.value + penalty, inner, local)

    def pull(self, state: _Pulled) -> float:
        return 2 * self.stiffness * (state.local.value - self.centre)

    def evaluate(self, point: Point, near: _Pulled | None, tolerance: float) -> _Pulled:
        return self.wrap(self.deviance.evaluate(point, near and near.inner, tolerance))

    def gradient(self, state: _Pulled) -> Gradient:
        own, gradient = self.deviance.gradient(state.inner), self.pull(state) * state.local.gradient
        spherical = own.spherical + np.tensordot(gradient[1:], self.target.forms(state.point), 1)
        return Gradient(own.fixed + gradient[0] * self.target.row, spherical, own.effective_levels)

    def information(self, state: _Pulled, changes: Floats) -> Floats:
        local, jacobian = state.local, self.target.jacobian(state.point, changes)
        inner = 2 * self.stiffness * np.outer(local.gradient, local.gradient)
        inner += self.pull(state) * local.hessian
        return self.deviance.information(state.inner, changes) + jacobian.T @ inner @ jacobian


def profile_limits(
    deviance: Deviance[Any], point: Point, target: Target, rise: float
) -> tuple[float, float]:
    """Find the two values at which the deviance, minimised over all else, is up by `rise`."""
    if target.kind == "fixed" and not target.row.any():
        return math.nan, math.nan
    optimum = deviance.evaluate(point, None, 1e-14)
    if target.kind == "cor":
        # Where a standard deviation may be zero, the correlation may be anything.
        for pair in target.pairs[:2]:
            if not _limit(deviance, optimum, Target("", "sd", target.row, (pair,)), rise, -1):
                return target.bounds
    return _limit(deviance, optimum, target, rise, -1), _limit(deviance, optimum, target, rise, 1)


def _standard_error(deviance: Deviance[Any], optimum: Any, target: Target) -> float:
    """Make a rough guess, which only sets the first step and the stiffness."""
    point, local = optimum.point, target.at(optimum.point)
    changes = point.derivatives(deviance.gradient(optimum))[2]
    gradient = local.gradient @ target.jacobian(point, changes)
    hessian, spread = derivatives(deviance, optimum)[1], point.scales()[len(point.fixed) :]
    hessian += np.diag(np.r_[0 * point.fixed, 2 / spread**2])  # for a flat direction
    error = math.sqrt(abs(2 * gradient @ np.linalg.pinv(hessian, hermitian=True) @ gradient))
    if target.kind == "sd" and point.shapes:  # there, one of zero has no slope
        error = max(error, target.at(replace(point, lower=np.diag(point.layout.noise))).value / 10)
    return (
        min(max(error, 0.05 * (1 - local.value**2), 0.02), 0.4) if target.kind == "cor" else error
    )


def _limit(deviance: Deviance[Any], optimum: Any, target: Target, rise: float, side: int) -> float:
    """Run Newton's method on the root of the rise, inside a bracket."""
    estimate, error = target.at(optimum.point).value, _standard_error(deviance, optimum, target)
    bound, goal = target.bounds[side > 0], math.sqrt(rise)
    room = abs(bound - estimate)
    if room < 1e-4 * error:
        return bound
    # Distances are measured outward from the estimate.
    inside, outside, distance, state = 0.0, math.inf, goal * error, optimum
    stiffness, slope = _STIFFNESS / error**2, 2 * goal / error
    for _ in range(60):
        centre = min(distance, room) + slope / (2 * stiffness)
        if target.kind != "cor":
            centre = min(centre, room)
        problem = _Penalised(deviance, target, estimate + side * centre, stiffness)
        found = minimise(problem, state.point, problem.wrap(state)).state
        if not math.isfinite(found.value):
            return math.nan
        reached, slope = side * (found.local.value - estimate), -side * problem.pull(found)
        root = math.sqrt(max(found.inner.value - optimum.value, 0))
        if root < goal:  # from further out, a search may not find its way back to this optimum
            state = found.inner
        if root < goal and reached > room - 1e-3 * error:
            return bound
        if root < goal and reached > 1e5 * error:
            return side * math.inf
        width = outside - inside
        inside, outside = (
            (max(reached, inside), outside) if root < goal else (inside, min(reached, outside))
        )
        step = (goal - root) * 2 * root / slope if slope > 0 and root > 0.01 else math.inf
        if abs(root - goal) < 2e-3 * goal and math.isfinite(step):
            return estimate + side * min(reached + step, room)
        if outside - inside < 1e-4 * error:  # the profile jumps here, between two optima
            return estimate + side * inside
        # A soft pull cannot reach the bound, and may swing between the ends of the bracket.
        if (root < goal and centre >= room) or math.inf > outside - inside > 0.9 * width:
            stiffness *= 4
        distance = min(reached + step, 4 * max(reached, error))
        if not inside < distance < outside:
            distance = (inside + min(outside, room, 4 * max(reached, error))) / 2
        slope *= min(goal / max(root, 0.01), 4)
    return math.nan
