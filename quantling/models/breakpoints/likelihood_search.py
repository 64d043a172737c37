"""Find the breakpoints of a binomial or Poisson model.

Near a fit, the likelihood is that of least squares on the working response, whose scan suggests
splits. Each is then fitted in full. The likelihood is concave, so Hudson's rule still gives the
best joint between two values of x. For one break in a short series, every split is fitted.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from quantling.core.numbers import Floats, Integers
from quantling.core.numerics.evenly_spaced import evenly_spaced
from quantling.models.basis import orthonormalise
from quantling.models.breakpoints.search import BreakProblem, break_columns, descend
from quantling.models.families.likelihood import Likelihood
from quantling.models.fitting.columns import Dense
from quantling.models.fitting.maximum_likelihood import maximum_likelihood
from quantling.models.fitting.newton import Maximum

MOST_SPLITS, MOST_CELLS = 300, 1_000_000  # splits times rows, up to which all are fitted
_ANCHORS = 8


@dataclass(frozen=True, eq=False)
class LikelihoodProblem(BreakProblem):
    """`likelihood` and `offset` have all the frame's rows, and the problem those in `order`."""

    likelihood: Likelihood
    offset: Floats
    order: Integers

    def fit(self, breaks: Floats, steps: int = 0) -> tuple[Maximum, Floats]:
        """Return the optimum, and the coefficients of the design's and the breaks' columns.

        So many of the last breaks get `steps`, though the lines are to join.
        """
        added = break_columns(self.x, breaks, True)
        if self.continuous:
            added = np.delete(added, slice(len(breaks), 2 * len(breaks) - steps), axis=1)
        matrix = np.zeros((len(self.offset), self.matrix.shape[1] + added.shape[1]), order="F")
        matrix[self.order] = np.hstack([self.matrix, added])
        basis = orthonormalise(matrix, self.likelihood.weights)
        found = maximum_likelihood(self.likelihood, Dense(basis.q), self.offset)
        return found, basis.transform @ found.coefficients

    def deviance(self, breaks: Floats) -> float:
        return self.fit(breaks)[0].fit.rows.deviance

    def linearised(self, breaks: Floats) -> BreakProblem:
        rows = self.fit(breaks)[0].fit.rows
        weights = rows.weight[self.order].clip(1e-12 * rows.weight.max())
        y = (rows.eta - self.offset)[self.order] + rows.score[self.order] / weights
        shares = weights / weights.sum()
        return BreakProblem(self.matrix, self.x, y, shares, self.continuous, self.min_size)

    def crossings(self, breaks: Floats) -> tuple[Floats, float]:
        slopes, steps = self.fit(breaks, len(breaks))[1][-2 * len(breaks) :].reshape(2, -1)
        return breaks - steps / slopes, self.deviance(breaks)

    def _at_split(self, others: Floats, split: int, is_last: bool) -> tuple[float, float]:
        """Return the least deviance of a break between two values of x, and its place."""
        low, high = self.values[split : split + 2]
        places = [low]
        if self.continuous:
            slope, step = self.fit(np.append(others, low), 1)[1][-2:]
            places += [crossing] if low < (crossing := low - step / slope) < high else []
            places += [np.nextafter(high, -np.inf)] if is_last else []
        return min((self.deviance(np.append(others, place)), place) for place in places)

    def best(self, others: Floats) -> tuple[float, float] | None:
        allowed = np.append(self.allowed(others), False)
        if not len(splits := np.flatnonzero(allowed)):
            return None

        @cache
        def tried(split: int) -> tuple[float, float]:
            return self._at_split(others, split, not allowed[split + 1])

        def suggested(*near: float) -> int:
            found = self.linearised(np.append(others, near)).best(others)
            assert found is not None
            return int(np.searchsorted(self.values, found[0], "right")) - 1

        if len(others) or len(splits) > min(MOST_SPLITS, MOST_CELLS // len(self.x)):
            anchors = splits[evenly_spaced(len(splits), _ANCHORS)]
            splits = np.array([suggested(), *map(suggested, self.values[anchors])])
        best, before = min(splits.tolist(), key=tried), None
        while best != before:
            near = [best, suggested(tried(best)[1]), best - 1, best + 1]
            before, best = best, min((split for split in near if allowed[split]), key=tried)
        return tried(best)[::-1]

    def search(self, count: int, start: Floats | None) -> Floats | None:
        if count == 1:
            return super().search(count, start)
        # The many starts of least squares are cheap. Only their results are fitted in full.
        breaks, starts = np.zeros(0), [] if start is None or not self.admits(start) else [start]
        for _ in range(3):
            if (found := self.linearised(breaks).search(count, start)) is None:
                return None
            starts.append(breaks := found)
        seen: set[bytes] = set()
        descents = [descend(self, np.sort(each), seen) for each in starts]
        return np.sort(min(descents, key=lambda pair: pair[1])[0])
