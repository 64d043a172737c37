"""Maximise a likelihood in its fixed effects, together with any extras."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from quantling.core.numbers import Floats
from quantling.models.families.likelihood import Likelihood
from quantling.models.fitting.columns import Dense, FixedColumns
from quantling.models.fitting.newton import Cholesky, Maximum, maximise
from quantling.models.fitting.pirls import Evaluation, Penalised


@dataclass(frozen=True, eq=False)
class JointProblem:
    """The coefficients are those of the columns, and then the extras."""

    likelihood: Likelihood
    columns: FixedColumns
    offset: Floats

    def evaluate(self, coefficients: Floats) -> Evaluation:
        width = self.columns.width
        likelihood = self.likelihood.with_extras(coefficients[width:])
        rows = likelihood.at(self.columns.times(coefficients[:width]) + self.offset)
        return Evaluation(coefficients, likelihood, rows, rows.deviance + likelihood.constant())

    def derivatives(self, fit: Evaluation) -> tuple[Floats, Cholesky]:
        extra = fit.likelihood.extra_totals(fit.rows, self.columns)
        gradient = np.concatenate([self.columns.rmatvec(fit.rows.score), extra.gradient])
        information, p = np.empty((len(gradient), len(gradient))), self.columns.width
        information[:p, :p] = self.columns.information(fit.rows.weight)
        information[p:, :p], information[:p, p:] = extra.shared, extra.shared.T
        information[p:, p:] = extra.information
        return gradient, Cholesky(information)

    def separated_rows(self, direction: Floats) -> int:
        return self.likelihood.separated_rows(self.columns.times(direction[: self.columns.width]))


def problem_of(
    likelihood: Likelihood, columns: FixedColumns, offset: Floats
) -> JointProblem | Penalised:
    return (JointProblem if len(likelihood.extras) else Penalised)(likelihood, columns, offset)


def maximum_likelihood(
    likelihood: Likelihood,
    columns: FixedColumns,
    offset: Floats,
    start: Floats | None = None,
    enough: float = 1e-14,
) -> Maximum:
    """Return the optimum, with the likelihood's own kind of information there.

    A `start` goes with the extras that the likelihood has. One that is impossible is ignored.
    """
    with np.errstate(all="ignore"):
        problem, fit = problem_of(likelihood, columns, offset), None
        if start is not None:
            fit = problem.evaluate(np.concatenate([start, likelihood.extras]))
        if fit is None or not math.isfinite(fit.deviance):
            likelihood, start = likelihood.start(columns, offset)
            problem = problem_of(likelihood, columns, offset)
            fit = problem.evaluate(np.concatenate([start, likelihood.extras]))
        found = maximise(problem, fit.coefficients, fit, likelihood.has_limits, enough)
        if likelihood.is_observed or isinstance(problem, JointProblem):
            return found
        # Newton's method came first, as Fisher's scoring crawls where the model fits badly.
        if found.converged:
            found = replace(found, information=columns.information(found.fit.rows.weight))
        else:
            found = maximise(replace(problem, is_scoring=True), fit.coefficients, fit)
        # Steps shrink to nothing at the edge of the possible means too, which is no optimum.
        is_inside = likelihood.is_inside(
            found.fit.rows.eta, columns.matrices[0], found.coefficients
        )
        return replace(found, converged=found.converged and is_inside)


def null_deviance(likelihood: Likelihood, offset: Floats, has_intercept: bool) -> float:
    """Return the residual deviance without any predictors, and with the extras held."""
    with np.errstate(all="ignore"):
        if not has_intercept:
            deviance = likelihood.residual_deviance(offset)
            return deviance if math.isfinite(deviance) else math.nan
        if (known := likelihood.null_deviance(offset)) is not None:
            return known
        ones = Dense(np.ones((len(offset), 1)))
        problem, start = Penalised(likelihood, ones, offset), likelihood.start(ones, offset)[1]
        found = maximise(problem, start, problem.evaluate(start))
        return likelihood.residual_deviance(found.fit.rows.eta)
