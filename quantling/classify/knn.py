"""`knn`: the vote, or the mean, of the nearest rows.

scikit-learn finds the neighbours. Its own vote cuts ties at the k-th distance short, and coded data
are mostly ties. Here all of them count, as in R's class.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from quantling.classify.base import Classifier
from quantling.classify.frames import kinds_of_rows
from quantling.core.arguments import check_count
from quantling.core.errors import ArgumentError, counted
from quantling.core.numbers import Floats, Integers
from quantling.formula.design import Design, design
from quantling.formula.values import Value

_TIED = math.sqrt(1 + 1e-4)  # R's margin, which is for squared distances
_CELLS_AT_ONCE = 1_000_000
_DISTANCES_AT_ONCE = 2_000_000_000  # at worst; Ctrl-C waits for them


def _means(sums: Floats) -> Floats:
    """Divide by the last column, which counts the rows."""
    return sums[:, :-1] / sums[:, -1:]


class NearestNeighbours(Classifier):
    """The result of `knn`."""

    def _prepare(self) -> None:
        self.k = check_count("k", self._options["k"])
        if self.k >= self.nobs:
            raise ArgumentError(f"`k` is {self.k:,}, but each row has {self.nobs - 1:,} others.")
        # Alone and with no intercept, a factor has a column for each level, all equally far apart.
        terms = self._frame.formula.fixed
        alone = (replace(terms, terms=(term,), intercept=False) for term in terms.terms)
        self._parts = [design(own, self._frame) for own in alone]
        self._x = self._encode(self._frame.values, self.nobs)
        # Squares of distances must neither vanish, nor drown in those of the values.
        self._centre, self._unit = np.median(self._x, axis=0), np.ptp(self._x, axis=0).max() or 1.0

    def _encode(self, values: Mapping[str, Value], rows: int, lenient: bool = False) -> Floats:
        parts = [x.matrix(values, rows) / math.sqrt(1 + bool(x.factors())) for x in self._parts]
        return np.hstack(parts)

    def _designs(self) -> list[Design]:
        return self._parts

    @cached_property
    def _own(self) -> Floats:
        """Each row's vote, or its number, and then a 1 that counts it."""
        votes = np.eye(self._width)[self._y.astype(int)] if self.classes else self._y
        return np.column_stack([votes, np.ones(self.nobs)])

    @cached_property
    def _places(self) -> tuple[Any, Floats]:
        """The index of the distinct rows, and the sums of `_own` at each."""
        from sklearn.neighbors import NearestNeighbors

        firsts, kinds = kinds_of_rows(self._x)
        index = NearestNeighbors(n_jobs=-1 if len(firsts) > 20_000 else None)
        index.fit((self._x[firsts] - self._centre) / self._unit)
        return index, np.array([np.bincount(kinds, x) for x in self._own.T]).T

    def _sums(self, x: Floats, k: int) -> Floats:
        """Add up `_own` over the `k` rows nearest to each of `x`, and those tied with the last."""
        (index, amounts), (firsts, kinds) = self._places, kinds_of_rows(x)
        points, n = (x[firsts] - self._centre) / self._unit, len(amounts)
        found, waiting, count = np.empty((len(firsts), self._width + 1)), np.arange(len(firsts)), 0
        while len(waiting):
            count, unsure = min(8 * count or 2 * k, n), []
            step = min(_CELLS_AT_ONCE // (count * len(amounts.T)), _DISTANCES_AT_ONCE // n) + 1
            for some in np.split(waiting, range(step, len(waiting), step)):
                distances, near = index.kneighbors(points[some], count)
                last = (amounts[near, -1].cumsum(axis=1) >= k).argmax(axis=1)
                is_near = distances <= _TIED * distances[np.arange(len(some)), last, None]
                found[some] = np.einsum("rn,rnk->rk", is_near, amounts[near])
                unsure.append(some[is_near[:, -1] & (count < n)])
            waiting = np.concatenate(unsure)
        return found[kinds]

    def _support(self, x: Floats) -> Floats:
        return _means(self._sums(x, self.k))

    def choices(self, support: Floats) -> Integers:
        """A tied vote goes to the commoner class.

        :meta private:
        """
        return (support + 1e-12 * self._own[:, :-1].mean(axis=0)).argmax(axis=1)

    def _assessed(self) -> tuple[Floats, str]:
        others = self._sums(self._x, self.k + 1) - self._own
        return _means(others), "Each row is predicted by its neighbours, without itself."

    def tidy(self) -> pd.DataFrame:
        """Return each `term` and its `spread`, its mean squared distance between rows."""
        ends = np.cumsum([len(part.names) for part in self._parts])
        spreads = [2 * x.sum() for x in np.split(self._x.var(axis=0, ddof=1), ends[:-1])]
        return pd.DataFrame({"term": self._frame.formula.fixed.labels, "spread": spreads})

    def _describe(self) -> list[str]:
        spreads = self.tidy().set_index("term")["spread"]
        title = f"The {counted(self.k, 'nearest neighbour')}, and any that are as near"
        if len(spreads) > 1 and spreads.max() > 0.9 * spreads.sum():
            title += f"\n{spreads.idxmax()} makes up most of the distances. Consider scale()."
        return [title, *self._performance(self._assessed()[0], "leaving one out")]


def knn(
    formula: str, data: Any, *, subset: Any = None, weights: Any = None, k: int = 1
) -> NearestNeighbours:
    """Predict a class by the vote of the `k` nearest rows, or a number by their mean.

    Distances are Euclidean, in the predictors' own units, so write `scale(x)` where those differ.
    Two levels of a factor are 1 apart. All rows that are as near as the k-th count too.

    Parameters
    ----------
    formula, data, subset, weights
        As for `ctree`. Rows with a missing value are dropped, and counted in the printout.
    k
        The number of neighbours.

    References
    ----------
    Cover & Hart (1967), IEEE Transactions on Information Theory 13(1), 21-27.

    Examples
    --------
    >>> data = {"vot": [5, 12, 18, 9, 55, 70, 62, 48], "stop": list("bbbbpppp")}
    >>> knn("stop ~ vot", data, k=3).predict({"vot": [20, 50]}).tolist()
    ['b', 'p']
    """
    return NearestNeighbours.fit("knn", formula, data, {"k": k}, subset, weights)
