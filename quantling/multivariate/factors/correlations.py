"""The correlations that factors explain, from a table or from published covariances."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from quantling.core.arguments import check_count
from quantling.core.errors import ArgumentError, DataError, listing
from quantling.core.numbers import Floats
from quantling.core.runtime.threads import one_thread
from quantling.multivariate.inputs import as_table
from quantling.multivariate.memory import check_room


class Correlations(NamedTuple):
    matrix: Floats
    columns: pd.Index
    rows: float  # NaN if it is not known
    z: pd.DataFrame  # no rows for `covmat`
    means: Floats
    spreads: Floats

    @property
    def width(self) -> int:
        return len(self.columns)

    def bartlett_factor(self, factors: int) -> float:
        """Return what turns a discrepancy into a chi-squared statistic (Bartlett 1950)."""
        return self.rows - 1 - (2 * self.width + 5) / 6 - 2 * factors / 3


def _spreads(covariances: Floats) -> Floats:
    is_square = covariances.shape[0] == covariances.shape[1]
    if not (is_square and np.allclose(covariances, covariances.T)):
        raise DataError("`covmat` must be square and symmetric.")
    if np.linalg.eigvalsh(covariances)[0] <= 0:
        raise DataError(
            "`covmat` is not positive definite, so no full data have these covariances."
        )
    return np.sqrt(covariances.diagonal())


def read_correlations(
    x: Any, covmat: Any, n_obs: int | None, invertible: bool = True
) -> Correlations:
    if (x is None) == (covmat is None) or (covmat is None and n_obs is not None):
        raise ArgumentError("Give either a table `x`, or `covmat` with `n_obs`.")
    table = as_table(x) if covmat is None else as_table(covmat, argument="covmat")
    values, width = table.dense(copies=4), len(table.columns)
    if width < (least := 3 if invertible else 2):
        raise DataError(f"Factor analysis needs at least {least} variables, and `x` has {width}.")
    with one_thread(width):
        if covmat is not None:
            rows = np.nan if n_obs is None else check_count("n_obs", n_obs, width + 1)
            z, means, spreads = values[:0], np.zeros(width), _spreads(values)
            matrix = values / np.outer(spreads, spreads)
        else:
            rows = len(values)
            if rows == width and np.allclose(values, values.T):
                raise DataError("`x` is symmetric. Give correlations or covariances as `covmat=`.")
            if invertible and rows <= width:
                raise DataError(
                    f"Factor analysis needs more rows than variables, and `x` has {rows:,} rows "
                    f"for {width:,}. Choose columns with ql.keep_columns, or use prcomp."
                )
            check_room(6 * width**2, f"The correlations of {width:,} columns", "Use prcomp.")
            is_constant = ~table.varies(axis=0)
            table.refuse_columns(is_constant, "A column that does not vary must be dropped.")
            means, spreads = values.mean(axis=0), values.std(axis=0, ddof=1)
            z = (values - means) / spreads
            matrix = z.T @ z / (rows - 1)
        if invertible:
            sizes, directions = np.linalg.eigh(matrix)
            if sizes[0] < 1e-12 * sizes[-1]:
                involved = listing(table.columns[np.abs(directions[:, 0]) > 1e-4])
                raise DataError(
                    f"The columns {involved} determine each other exactly, as shares that sum to 1 "
                    "do. Drop one of them."
                )
    scores = pd.DataFrame(z, table.index[: len(z)])
    return Correlations(matrix, table.columns, rows, scores, means, spreads)
