"""`kmo`: whether correlations are fit for a factor analysis."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from quantling.core.numbers import format_p_values
from quantling.core.result import Result
from quantling.multivariate.factors.correlations import read_correlations
from quantling.multivariate.printouts import paragraphs, show_vector, with_labels


@dataclass(frozen=True, eq=False, repr=False)
class SamplingAdequacy(Result):
    """The result of `kmo`.

    Attributes
    ----------
    msa, msa_i
        The measure of sampling adequacy, in all and for each variable.
    statistic, df, p_value
        Bartlett's test that no variables are correlated.
    """

    msa: float
    msa_i: pd.Series
    statistic: float
    df: int
    p_value: float

    def tidy(self) -> pd.DataFrame:
        """Return each `variable` with its `msa`."""
        return with_labels(self.msa_i.to_frame(), "variable")

    def __str__(self) -> str:
        test = "Bartlett's test of sphericity needs `n_obs`."
        if not np.isnan(self.statistic):
            p = format_p_values([self.p_value], 3)[0]
            test = (
                f"Bartlett's test of sphericity: X-squared = {self.statistic:.2f}, df = {self.df}, "
                f"p-value {p if p.startswith('<') else f'= {p}'}"
            )
        return paragraphs(
            [
                f"Kaiser-Meyer-Olkin factor adequacy\nOverall MSA = {self.msa:.2f}",
                f"MSA for each variable:\n{show_vector(self.msa_i, decimals=2)}",
                test,
            ]
        )


def kmo(x: Any = None, *, covmat: Any = None, n_obs: int | None = None) -> SamplingAdequacy:
    """Measure how much of the correlations is shared by more than a pair of variables.

    The Kaiser-Meyer-Olkin measure sets the squared correlations against the squared partial ones.
    A variable under 0.5 is usually left out of a factor analysis. The arguments are as for
    `factanal`.

    References
    ----------
    Kaiser & Rice (1974), Educational and Psychological Measurement 34, 111-117.

    Examples
    --------
    >>> import quantling as ql
    >>> kmo(ql.data("necte")).df
    66
    """
    given = read_correlations(x, covmat, n_obs)
    inverse, is_pair = np.linalg.inv(given.matrix), ~np.eye(given.width, dtype=bool)
    partial = (inverse**2 / np.outer(inverse.diagonal(), inverse.diagonal()) * is_pair).sum(axis=0)
    plain = (given.matrix**2 * is_pair).sum(axis=0)
    with np.errstate(invalid="ignore"):  # of a variable that is correlated with none
        each, whole = plain / (plain + partial), plain.sum() / (plain + partial).sum()
    statistic = float(-given.bartlett_factor(0) * np.linalg.slogdet(given.matrix)[1])
    df = given.width * (given.width - 1) // 2
    by_variable = pd.Series(each, given.columns, name="msa")
    return SamplingAdequacy(float(whole), by_variable, statistic, df, float(chdtrc(df, statistic)))
