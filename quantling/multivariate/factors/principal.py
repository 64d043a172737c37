"""`principal`: the components of a correlation matrix, as loadings that may be rotated."""

from __future__ import annotations

from typing import Any

import numpy as np

from quantling.core.arguments import check_count
from quantling.core.errors import ArgumentError, check_choice
from quantling.core.numbers import Floats
from quantling.core.runtime.threads import one_thread
from quantling.multivariate.factors.correlations import read_correlations
from quantling.multivariate.factors.result import FactorAnalysis
from quantling.multivariate.factors.rotations import ROTATIONS
from quantling.multivariate.factors.solution import (
    Extracted,
    solution,
)


def principal_axes(matrix: Floats, count: int) -> Floats:
    """Return the loadings whose products come closest to a symmetric matrix."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors[:, -count:] * np.sqrt(np.maximum(values[-count:], 0)))[:, ::-1]


def principal(
    x: Any = None, nfactors: int = 1, rotate: str = "varimax", *, covmat: Any = None
) -> FactorAnalysis:
    """Keep the first principal components of the correlations and rotate them, as psych does.

    The loadings have the scale of a factor analysis, and the scores have a variance of 1.

    Parameters
    ----------
    x, covmat
        A table of numbers or, in its place, its covariances or correlations.
    nfactors
        How many components to keep.
    rotate
        As `rotation` in `factanal`.

    Examples
    --------
    >>> import quantling as ql
    >>> list(principal(ql.data("necte"), 2).loadings)
    ['RC1', 'RC2']
    """
    check_choice("rotate", rotate, ROTATIONS)
    given = read_correlations(x, covmat, None, invertible=False)
    if (count := check_count("nfactors", nfactors)) > given.width:
        raise ArgumentError(f"{given.width} variables have no {count} components.")
    with one_thread(given.width):
        loadings = principal_axes(given.matrix, count)
    found = Extracted("pc", loadings, (1 - (loadings**2).sum(axis=1)).clip(0))
    return solution(given, found, rotate if count > 1 else "none", "regression")
