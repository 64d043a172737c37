"""From unrotated loadings to a result: rotate, order and score the factors."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from quantling.core.arguments import check_count
from quantling.core.doubt import Doubt
from quantling.core.errors import ArgumentError, DataError, counted, listing
from quantling.core.numbers import Floats
from quantling.multivariate.factors.correlations import Correlations
from quantling.multivariate.factors.result import FactorAnalysis
from quantling.multivariate.factors.rotations import ROTATIONS, Rotation
from quantling.multivariate.printouts import (
    axis_names,
    warned,
)

LEAST_UNIQUENESS = 0.005


class Extracted(NamedTuple):
    """Unrotated loadings. `discrepancy` is that of maximum likelihood, whatever the method."""

    method: str
    loadings: Floats
    unique: Floats
    discrepancy: float = np.nan
    converged: bool = True


def _degrees_of_freedom(variables: int, factors: int) -> int:
    return ((variables - factors) ** 2 - variables - factors) // 2


def check_factors(argument: str, count: object, width: int) -> int:
    most = max(k for k in range(width) if _degrees_of_freedom(width, k) >= 0)
    if (factors := check_count(argument, count)) > most:
        raise ArgumentError(f"{count} factors are too many for {width} variables: at most {most}.")
    return factors


def solution(
    given: Correlations,
    found: Extracted,
    rotation: str,
    scores: str,
    rotate: Rotation | None = None,
) -> FactorAnalysis:
    """`rotate` takes the place of the usual function for `rotation`."""
    method, loadings, unique, discrepancy, has_converged = found
    count, columns = loadings.shape[1], given.columns
    if (real := int(((loadings**2).sum(axis=0) > 1e-8).sum())) < count:
        raise DataError(f"The correlations hold only {counted(real, 'factor')}, not {count}.")
    turn = (rotate or ROTATIONS[rotation])(loadings) if count > 1 else np.eye(1)
    turned = loadings @ turn
    structure = turned if method == "factanal" else loadings @ np.linalg.inv(turn).T
    turn = turn[:, np.argsort(-(turned * structure).sum(axis=0), kind="stable")]
    turn = turn * np.where((loadings @ turn).sum(axis=0) < 0, -1, 1)
    loadings, phi = loadings @ turn, np.linalg.inv(turn.T @ turn)
    if method == "pc":  # components are known exactly, however many columns there are
        weights = np.linalg.pinv(loadings).T
    elif scores == "regression":
        weights = np.linalg.solve(given.matrix, loadings @ phi)
    else:
        weighted = loadings / np.maximum(unique, LEAST_UNIQUENESS)[:, None]
        weights = weighted @ np.linalg.inv(loadings.T @ weighted)

    message = "The fit did not converge. Try fewer factors."
    doubts = () if has_converged else warned(Doubt("not_converged", message))
    if method != "pc" and (is_least := unique < LEAST_UNIQUENESS * 1.001).any():
        message = f"At the lowest uniqueness allowed: {listing(columns[is_least])}."
        doubts += (Doubt("heywood", message, columns=list(map(str, columns[is_least]))),)
    dof = 0 if method == "pc" else _degrees_of_freedom(given.width, count)
    statistic = given.bartlett_factor(count) * discrepancy if dof else np.nan
    prefix = "Factor" if method != "pc" else "PC" if rotation == "none" else "RC"
    names = axis_names(prefix, count)
    return FactorAnalysis(
        loadings=pd.DataFrame(loadings, columns, names),
        uniquenesses=pd.Series(unique, columns, name="uniqueness"),
        phi=pd.DataFrame(phi, names, names),
        scores=pd.DataFrame(given.z.to_numpy() @ weights, given.z.index, names),
        weights=pd.DataFrame(weights, columns, names),
        correlation=pd.DataFrame(given.matrix, columns, columns),
        center=pd.Series(given.means, columns),
        scale=pd.Series(given.spreads, columns),
        statistic=statistic,
        dof=dof,
        p_value=float(chdtrc(dof, statistic)),
        rotation=rotation,
        doubts=doubts,
        method=method,
    )
