"""Tests and intervals from estimates and their covariance."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from quantling.core.arguments import check_level
from quantling.core.errors import ArgumentError, check_choice, listing, warn
from quantling.core.numbers import Flags, Floats, Integers
from quantling.models.basis import orthonormalise, quadratic_forms
from quantling.models.protocols import ContrastTest


def critical_value(df: Floats, level: float) -> Floats:
    share = (1 + check_level(level)) / 2
    if np.size(df) > 1 and np.min(df) == np.max(df):  # the quantile is slow to find
        return np.full(np.shape(df), special.stdtrit(np.min(df), share))
    return special.stdtrit(df, share)


def t_columns(estimate: Floats, std_error: Floats, df: Any, level: float) -> dict[str, Floats]:
    """Return the columns of a tidy table, from `estimate` to `conf_high`."""
    with np.errstate(all="ignore"):
        statistic, half = estimate / std_error, critical_value(df, level) * std_error
    return {
        "estimate": estimate,
        "std_error": std_error,
        "df": np.broadcast_to(df, estimate.shape).copy(),
        "statistic": statistic,
        "p_value": 2 * special.stdtr(df, -np.abs(statistic)),
        "conf_low": estimate - half,
        "conf_high": estimate + half,
    }


def choose(parm: str | list[str] | None, names: list[str]) -> Integers:
    """Return the positions of the parameters named, or of all."""
    if parm is None:
        return np.arange(len(names))
    wanted = parm if pd.api.types.is_list_like(parm) else [parm]
    return np.array([names.index(check_choice("parm", name, names)) for name in wanted], np.intp)


def interval_table(
    limits: Floats, names: pd.Index, level: float, is_known: Flags | bool = False
) -> pd.DataFrame:
    """Lay out limits. Those of parameters that `is_known` marks must not be missing in silence."""
    if (is_lost := np.isnan(limits.reshape(-1, 2)).any(axis=1) & is_known).any():
        warn(
            f"A limit of {listing(names[np.flatnonzero(is_lost)])} was not found, as the profile "
            'could not be followed that far. method="wald" always gives one.'
        )
    columns = [f"{50 + side * 50 * level:.4g} %" for side in (-1, 1)]
    return pd.DataFrame(limits.reshape(-1, 2), index=names, columns=columns)


def satterthwaite_df(rows: Floats, covariance: Floats, slopes: Floats, residual: float) -> Floats:
    """Return 2v² / var(v) for each row's variance v, with the residual's share added.

    `slopes` are the covariance's, along uncorrelated variance parameters of variance 1.
    """
    variances, spread = quadratic_forms(rows, covariance), np.zeros(len(rows))
    for slope in slopes:
        spread += quadratic_forms(rows, slope) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        return 1 / (spread / (2 * variances**2) + 1 / residual)


def _pooled_df(each: Floats) -> float:
    """Match the mean of an F statistic made of independent t (Fai & Cornelius 1996)."""
    if (each == each[0]).all():
        return float(each[0])
    if (each <= 2).any():
        return 2.0
    mean = (1 / (1 - 2 / each)).sum()
    return float(2 * mean / (mean - len(each)))


def whitened(rows: Floats, covariance: Floats) -> Floats:
    """Return uncorrelated combinations of the rows, each of variance 1, that span them."""
    rank = orthonormalise(rows.T.copy(), np.ones(rows.shape[1])).rank
    if not rank:
        raise ArgumentError("The contrasts are all zero.")
    root = np.linalg.cholesky(covariance)
    if not np.isfinite(root).all():
        return np.full((rank, len(root)), np.nan)
    axes = np.linalg.svd(rows @ root, full_matrices=False)[2][:rank]
    return np.linalg.solve(root.T, axes.T).T


def f_test(statistic: float, df: int, den_df: float) -> ContrastTest:
    if math.isinf(den_df):
        return ContrastTest(statistic, df, den_df, float(special.chdtrc(df, df * statistic)))
    return ContrastTest(statistic, df, den_df, float(special.fdtrc(df, den_df, statistic)))


def delta_test(
    slopes: Floats, values: Floats, covariance: Floats, df_of: Callable[[Floats], Floats]
) -> ContrastTest:
    """Test that some functions of the parameters are all zero. The covariance may be singular."""
    among = slopes @ covariance @ slopes.T
    if not np.isfinite(among).all():
        return ContrastTest(math.nan, len(among), math.nan, math.nan)
    scale = 1 / np.sqrt(np.where(among.diagonal() > 0, among.diagonal(), np.inf))
    sizes, axes = np.linalg.eigh(among * scale * scale[:, None])
    if not (is_kept := sizes > 1e-10).any():
        return ContrastTest(math.nan, 0, math.nan, math.nan)
    parts = (axes[:, is_kept] / np.sqrt(sizes[is_kept])).T * scale
    statistic = float(np.mean((parts @ values) ** 2))
    return f_test(statistic, len(parts), _pooled_df(df_of(parts @ slopes)))


def joint_test(
    rows: Floats, estimates: Floats, covariance: Floats, df_of: Callable[[Floats], Floats]
) -> ContrastTest:
    """Test that the rows times the estimates are all zero."""
    parts = whitened(rows, covariance)
    return f_test(float(np.mean((parts @ estimates) ** 2)), len(parts), _pooled_df(df_of(parts)))
