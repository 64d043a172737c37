"""`factanal`: factor analysis by maximum likelihood (Lawley & Maxwell 1971)."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.optimize import minimize

from quantling.core.arguments import match_choice
from quantling.core.errors import check_choice
from quantling.core.numbers import Floats
from quantling.core.runtime.threads import one_thread
from quantling.multivariate.factors.correlations import read_correlations
from quantling.multivariate.factors.result import FactorAnalysis
from quantling.multivariate.factors.rotations import ROTATIONS
from quantling.multivariate.factors.solution import (
    LEAST_UNIQUENESS,
    Extracted,
    check_factors,
    solution,
)

_STEP = 0.01  # the optimiser's unit; in steps of R's size it finds the same of several optima


def _extract(correlation: Floats, unique: Floats, count: int) -> tuple[Floats, float]:
    """Return the best loadings for these uniquenesses, and the discrepancy that they leave."""
    roots = np.sqrt(unique)
    values, vectors = np.linalg.eigh(correlation / np.outer(roots, roots))
    loadings = roots[:, None] * vectors[:, -count:] * np.sqrt(np.maximum(values[-count:] - 1, 0))
    rest = np.append(values[:-count], np.minimum(values[-count:], 1))
    return loadings[:, ::-1], float((rest - np.log(rest) - 1).sum())


def maximum_likelihood(correlation: Floats, count: int) -> Extracted:
    def discrepancy(steps: Floats) -> tuple[float, Floats]:
        unique = steps * _STEP
        loadings, value = _extract(correlation, unique, count)
        return value, _STEP * ((loadings**2).sum(axis=1) + unique - 1) / unique**2

    start = (1 - count / len(correlation) / 2) / np.diag(np.linalg.inv(correlation))
    found = minimize(
        discrepancy,
        np.maximum(start, LEAST_UNIQUENESS) / _STEP,
        jac=True,
        method="L-BFGS-B",
        bounds=[(LEAST_UNIQUENESS / _STEP, 1 / _STEP)] * len(start),
        options={"maxcor": 5, "ftol": 1e-14, "gtol": 1e-9, "maxiter": 5000},
    )
    loadings, value = _extract(correlation, unique := found.x * _STEP, count)
    return Extracted("ml", loadings, unique, value, found.status != 1)


def factanal(
    x: Any = None,
    factors: int | None = None,
    rotation: str = "varimax",
    scores: str = "regression",
    *,
    covmat: Any = None,
    n_obs: int | None = None,
) -> FactorAnalysis:
    """Explain the correlations of variables by a few common factors, as in Biber's dimensions.

    Parameters
    ----------
    x
        A table of numbers, with more rows than columns.
    factors
        How many to fit.
    rotation
        "varimax" and "quartimax" keep the factors uncorrelated, "promax" and "oblimin" do not, and
        "none" is unrotated.
    scores
        Thomson's "regression" scores, or "Bartlett"'s.
    covmat, n_obs
        In place of `x`, its covariances or correlations, and for the test its number of rows.

    References
    ----------
    Lawley & Maxwell (1971), Factor Analysis as a Statistical Method, 2nd edition.

    Examples
    --------
    >>> import quantling as ql
    >>> fit = factanal(ql.data("necte"), 2)
    >>> fit.loadings.shape, fit.dof
    ((12, 2), 43)
    """
    check_choice("rotation", rotation, ROTATIONS)
    scores = match_choice("scores", scores, ("regression", "Bartlett"))
    given = read_correlations(x, covmat, n_obs)
    with one_thread(given.width):
        found = maximum_likelihood(given.matrix, check_factors("factors", factors, given.width))
    return solution(given, found._replace(method="factanal"), rotation, scores)
