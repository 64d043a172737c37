"""Newton's method with step halving, which every likelihood is maximised by."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from quantling.core.numbers import Floats

MAX_ITERATIONS = 200
_R_ITERATIONS, _R_TOLERANCE = 25, 1e-8  # where R's glm stops


class Cholesky:
    """The factor of a dense information matrix plus a diagonal penalty."""

    def __init__(self, information: Floats, penalty: Floats | float = 0.0) -> None:
        self.information, self.penalty = information, penalty
        self.root, failed = self.matrix.T, 0
        if len(information):
            self.root, failed = lapack.dpotrf(self.root, lower=True, overwrite_a=True)
        self.is_definite = not failed and math.isfinite(self.root.trace())

    @property
    def matrix(self) -> Floats:
        total = self.information.copy()
        total.flat[:: len(total) + 1] += self.penalty
        return total

    @property
    def pivots(self) -> Floats:
        return self.root.diagonal()

    @cached_property
    def _eigenpairs(self) -> tuple[Floats, Floats]:
        sizes, axes = np.linalg.eigh(np.nan_to_num(self.matrix))
        return np.maximum(np.abs(sizes), max(np.abs(sizes).max() * 1e-15, 1e-300)), axes

    def solve(self, right: Floats) -> Floats:
        """If the matrix is not positive definite, take the sizes of its eigenvalues."""
        if not len(self.root):
            return right
        if self.is_definite:
            return lapack.dpotrs(self.root, right, lower=True)[0]
        sizes, axes = self._eigenpairs
        return axes / sizes @ (axes.T @ right)

    def inverse(self) -> Floats:
        if not (self.is_definite and len(self.root)):
            return self.solve(np.eye(len(self.root)))
        half = lapack.dpotri(self.root, lower=True)[0]
        half.flat[:: len(half) + 1] /= 2
        return half + half.T


def solve(information: Floats, right: Floats) -> Floats:
    return Cholesky(information).solve(right)


class Problem(Protocol):
    """A deviance as a function of coefficients in an orthonormal basis."""

    def evaluate(self, coefficients: Floats) -> Any:
        """Return the fit, which has a `deviance`."""

    def derivatives(self, fit: Any) -> tuple[Floats, Any]:
        """Return the log-likelihood's gradient, and its information as a factor that can solve."""

    def separated_rows(self, direction: Floats) -> int:
        """Count the rows that gain from going this way for ever, or 0 if any row loses."""


class Iterate(NamedTuple):
    coefficients: Floats
    fit: Any
    factor: Any
    step: Floats
    promise: float  # the fall in the deviance that the step is expected to bring


def descend(problem: Problem, start: Floats, step: Floats, ceiling: float) -> tuple[Floats, Any]:
    """Halve a step until the deviance is no higher than `ceiling`, or else stay at the start."""
    for _ in range(60):
        fit = problem.evaluate(moved := start + step)
        if fit.deviance <= ceiling + 1e-11 * abs(ceiling) + 1e-13:
            return moved, fit
        step = step / 2
    return start, problem.evaluate(start)


def iterates(problem: Problem, coefficients: Floats, fit: Any) -> Iterator[Iterate]:
    """Yield each point with the step from it, until the caller is content or no step helps."""
    for _ in range(MAX_ITERATIONS):
        gradient, factor = problem.derivatives(fit)
        step = factor.solve(gradient)
        yield Iterate(coefficients, fit, factor, step, float(gradient @ step))
        moved, fit = descend(problem, coefficients, step, fit.deviance)
        if not (moved != coefficients).any():
            return
        coefficients = moved


@dataclass(frozen=True, eq=False)
class Maximum:
    coefficients: Floats
    fit: Any
    information: Floats
    iterations: int
    converged: bool
    escape: Floats | None = None  # a direction in which the likelihood rises for ever


def maximise(
    problem: Problem, start: Floats, fit: Any, has_limits: bool = False, enough: float = 1e-14
) -> Maximum:
    """Iterate to the optimum of a dense problem, or until no step is over `enough`.

    Under separation there is none. The estimates are then those at which R's rule stops, so that
    a textbook's output can be recognised. With `has_limits`, any other run without end is a result.
    """
    as_in_r: Maximum | None = None
    before, earlier = math.inf, np.zeros(0)
    for count, now in enumerate(iterates(problem, start, fit), start=1):
        coefficients, fit, information = now.coefficients, now.fit, now.factor.matrix
        if np.abs(now.step).max(initial=0) <= 1e-9 * np.abs(coefficients).max(initial=0) + enough:
            return Maximum(coefficients, fit, information, count, True)
        change = abs(before - fit.deviance) / (abs(fit.deviance) + 0.1)
        if as_in_r is None and (change < _R_TOLERANCE or count == _R_ITERATIONS):
            as_in_r = Maximum(coefficients, fit, earlier, count, False)
        is_at_limit = has_limits and now.promise < 1e-5 and np.abs(now.step).max() > 0.3
        if is_at_limit and not problem.separated_rows(now.step):
            return Maximum(coefficients, fit, information, count, True)
        if as_in_r is not None:
            for direction in (now.step, coefficients):
                if problem.separated_rows(direction):
                    return replace(as_in_r, escape=direction)
        before, earlier = fit.deviance, information
    converged = now.promise < 1e-10 * (abs(fit.deviance) + 0.1)
    return Maximum(coefficients, fit, information, count, converged)
