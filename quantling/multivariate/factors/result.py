"""The result of a factor analysis: its loadings, scores, plots and printout."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from quantling.core import upward
from quantling.core.doubt import Doubt
from quantling.core.errors import ArgumentError, check_choice, counted
from quantling.core.numbers import format_number
from quantling.core.printing import table as lay_out
from quantling.core.result import Result
from quantling.multivariate.factors.rotations import OBLIQUE
from quantling.multivariate.inputs import as_table, with_columns
from quantling.multivariate.ordination.axes import chosen_axes, marks
from quantling.multivariate.printouts import (
    paragraphs,
    show_frame,
    show_vector,
    with_labels,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class FactorAnalysis(Result):
    """The result of `factanal`, `fa` or `principal`.

    Attributes
    ----------
    loadings, uniquenesses
        Each variable's weights on the factors, and the variance left over.
    phi
        The factors' correlations, which only promax and oblimin allow.
    scores
        The rows' scores. `weights` turns z-scores into them.
    statistic, dof, p_value
        The test that so many factors are enough. Components have none.
    """

    loadings: pd.DataFrame
    uniquenesses: pd.Series
    phi: pd.DataFrame
    scores: pd.DataFrame
    weights: pd.DataFrame
    correlation: pd.DataFrame
    center: pd.Series
    scale: pd.Series
    statistic: float
    dof: int
    p_value: float
    rotation: str
    doubts: tuple[Doubt, ...]
    method: str = "factanal"  # or "pc", or an `fm` of `fa`

    @property
    def communality(self) -> pd.Series:
        """The share of each variable's variance that the factors explain."""
        return (self.loadings * self.structure).sum(axis=1).rename("communality")

    @property
    def structure(self) -> pd.DataFrame:
        """The variables' correlations with the factors."""
        return self.loadings @ self.phi

    def predict(self, rows: Any = None) -> pd.DataFrame:
        """Return the scores of new rows, whose columns are found by name."""
        if rows is None:
            return self.scores.copy()
        table = as_table(with_columns(rows, self.loadings.index), argument="rows")
        z = (table.dense() - self.center.to_numpy()) / self.scale.to_numpy()
        return pd.DataFrame(z @ self.weights.to_numpy(), table.index, self.loadings.columns)

    def tidy(self) -> pd.DataFrame:
        """Return a row for each variable, with its uniqueness and loadings."""
        return with_labels(pd.concat([self.uniquenesses, self.loadings], axis=1), "variable")

    def plot(
        self,
        ax: Axes | None = None,
        which: str = "loadings",
        *,
        groups: Any = None,
        labels: bool | Sequence[str] | None = None,
        dims: Any = None,
        size: float | tuple[float, float] | None = None,
    ) -> Axes:
        """Draw the variables' "loadings", the "map" of scores, a "biplot" or the "scree" plot.

        The other arguments are as for the plot of `cmdscale`.
        """
        if check_choice("which", which, ("loadings", "map", "biplot", "scree")) == "scree":
            shares = np.linalg.eigvalsh(self.correlation.to_numpy())[::-1] / len(self.loadings)
            return upward.plot.maps.scree(shares, "Component", ax, size)
        if which != "loadings" and self.scores.empty:
            raise ArgumentError("A fit to `covmat` has no scores to draw.")
        axes = chosen_axes(dims, self.loadings.shape[1])
        loadings = self.loadings.iloc[:, axes]
        points = loadings if which == "loadings" else self.scores.iloc[:, axes]
        classes = marks(groups, points.index)
        if which == "biplot":
            return upward.plot.maps.biplot(points, loadings, 12, ax, classes, labels, size)
        return upward.plot.maps.scatter(points, ax, classes, labels, size)

    def __str__(self) -> str:
        variables, count = self.loadings.shape
        cells = [
            (str(name), [f"{value:.3f}" if abs(value) >= 0.1 else "" for value in column])
            for name, column in self.loadings.items()
        ]
        # psych shares out what correlated factors have in common, and factanal does not.
        own = self.loadings if self.method == "factanal" else self.structure
        squares = (self.loadings * own).sum()
        shares = {
            "Proportion Var": squares / variables,
            "Cumulative Var": squares.cumsum() / variables,
        }
        test = "The model has 0 degrees of freedom, so it cannot be tested."
        if self.method == "pc":
            test = ""
        elif self.dof and np.isnan(self.statistic):
            test = f"The model has {self.dof} degrees of freedom. Its test needs `n_obs`."
        elif self.dof:
            test = (
                f"Test of the hypothesis that {counted(count, 'factor')} "
                f"{'is' if count == 1 else 'are'} sufficient.\nThe chi square statistic is "
                f"{self.statistic:.2f} on {counted(self.dof, 'degree')} of freedom.\n"
                f"The p-value is {format_number(self.p_value, 3)}"
            )
        correlations = f"Factor Correlations:\n{show_frame(self.phi, decimals=3)}"
        return paragraphs(
            [
                f"Uniquenesses:\n{show_vector(self.uniquenesses, decimals=3)}",
                f"Loadings:\n{lay_out(list(map(str, self.loadings.index)), cells)}",
                show_frame(pd.DataFrame({"SS loadings": squares} | shares).T, decimals=3),
                correlations if self.rotation in OBLIQUE and count > 1 else "",
                test,
                *self.doubts,
            ]
        )
