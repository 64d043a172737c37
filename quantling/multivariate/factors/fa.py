"""`fa`: factor analysis by least squares or principal axes, with the defaults of R's psych.

statsmodels has no minimum residuals, and stops its principal axes elsewhere than psych does.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.optimize import minimize

from quantling.core.arguments import match_choice
from quantling.core.errors import check_choice
from quantling.core.numbers import Floats
from quantling.core.runtime.threads import one_thread
from quantling.multivariate.factors.correlations import read_correlations
from quantling.multivariate.factors.factanal import maximum_likelihood
from quantling.multivariate.factors.principal import principal_axes
from quantling.multivariate.factors.result import FactorAnalysis
from quantling.multivariate.factors.rotations import ROTATIONS, unit_rows
from quantling.multivariate.factors.solution import (
    LEAST_UNIQUENESS,
    Extracted,
    check_factors,
    solution,
)


def _first_uniquenesses(correlation: Floats) -> Floats:
    """Return the share of each variable that all the others cannot predict."""
    return 1 / np.diag(np.linalg.inv(correlation))


def _extracted(method: str, correlation: Floats, loadings: Floats, converged: bool) -> Extracted:
    unique = 1 - (loadings**2).sum(axis=1)
    ratio = np.linalg.solve(loadings @ loadings.T + np.diag(unique), correlation)
    sign, log_size = np.linalg.slogdet(ratio)
    discrepancy = np.trace(ratio) - log_size - len(ratio) if sign > 0 else np.nan
    return Extracted(method, loadings, unique, float(discrepancy), converged)


def _minimum_residuals(correlation: Floats, count: int) -> Extracted:
    def squares(unique: Floats) -> tuple[float, Floats]:
        loadings = principal_axes(reduced := correlation - np.diag(unique), count)
        residuals = reduced - loadings @ loadings.T
        return float((residuals**2).sum()), -2 * residuals.diagonal()

    found = minimize(
        squares,
        np.maximum(_first_uniquenesses(correlation), LEAST_UNIQUENESS),
        jac=True,
        method="L-BFGS-B",
        bounds=[(LEAST_UNIQUENESS, 1)] * len(correlation),
        options={"ftol": 1e-15, "gtol": 1e-9, "maxiter": 5000},
    )
    loadings = principal_axes(correlation - np.diag(found.x), count)
    return _extracted("minres", correlation, loadings, found.status != 1)


def _iterated_axes(correlation: Floats, count: int) -> Extracted:
    unique = _first_uniquenesses(correlation)
    for _ in range(1000):
        loadings = principal_axes(correlation - np.diag(unique), count)
        last, unique = unique, 1 - (loadings**2).sum(axis=1)
        if has_converged := abs((unique - last).sum()) < 0.001:  # where psych stops
            break
    return _extracted("pa", correlation, loadings, has_converged)


_METHODS = {"minres": _minimum_residuals, "pa": _iterated_axes, "ml": maximum_likelihood}


def fa(
    x: Any = None,
    nfactors: int = 1,
    rotate: str = "oblimin",
    fm: str = "minres",
    scores: str = "regression",
    *,
    covmat: Any = None,
    n_obs: int | None = None,
) -> FactorAnalysis:
    """Explain correlations by common factors, without assuming that the variables are normal.

    Parameters
    ----------
    x, scores, covmat, n_obs
        As for `factanal`.
    nfactors
        How many factors to fit.
    rotate
        As `rotation` in `factanal`, but promax has Kaiser's normalisation, as in psych.
    fm
        "minres" for the least squared residuals, "pa" for iterated principal axes, as in Biber's
        multi-dimensional analysis, or "ml" for maximum likelihood.

    References
    ----------
    Harman & Jones (1966), Psychometrika 31, 351-368.

    Examples
    --------
    >>> import quantling as ql
    >>> fa(ql.data("necte"), 2, "promax", fm="pa").phi.shape
    (2, 2)
    """
    check_choice("rotate", rotate, ROTATIONS)
    extract = _METHODS[check_choice("fm", fm, _METHODS)]
    scores = match_choice("scores", scores, ("regression", "Bartlett"))
    given = read_correlations(x, covmat, n_obs)
    with one_thread(given.width):
        found = extract(given.matrix, check_factors("nfactors", nfactors, given.width))
    own = (lambda x: ROTATIONS["promax"](unit_rows(x))) if rotate == "promax" else None
    return solution(given, found, rotate, scores, own)
