"""Averages of a Bayesian fit's predictions, draw by draw."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from quantling.core.numbers import Floats, Integers
from quantling.core.numerics.evenly_spaced import evenly_spaced
from quantling.core.runtime.threads import one_thread
from quantling.formula.syntax import Name, walk
from quantling.inference.averages.quadrature import (
    check_bounded,
    is_bounded,
    nodes_by_row,
    normal_nodes,
)
from quantling.inference.protocols import HasDraws, HasPosterior, HasRandomDraws, all_formulas

if TYPE_CHECKING:
    from quantling.inference.averages.averager import Averager

FEWEST_DRAWS = 500  # where all of them would take long
BUDGET = 10_000_000  # draws times distinct rows times outcomes
_MANY_ROWS = 500  # in every average, from which the rows share the work of integrating
_TRIAL_DRAWS, NEGLIGIBLE = 12, 0.05  # to try that on; its error, in standard deviations
_CELLS = 1 << 16  # draws times rows at a time, which stay in the processor's cache

_Means = Callable[[slice, Iterable[Floats]], Iterable[Floats]]


class PosteriorAverages:
    def __init__(self, averager: Averager) -> None:
        assert isinstance(averager.model, HasDraws)
        self.averager, self.all_draws = averager, averager.model.coefficient_draws()
        self.count, self.is_settled = len(self.all_draws), False  # how many draws are used
        self.may_share: bool | None = None  # whether rows may share an integral, once tried

    def use(self, count: int) -> None:
        self.count, self.is_settled = min(count, len(self.all_draws)), True

    def average(self, data: pd.DataFrame, offset: Floats, shares: Any) -> Floats:
        """Return the sums under each row of `shares`, by that row, outcome and draw."""
        from scipy.sparse import csr_array

        averager = self.averager
        if not averager.needs_model and averager.scale.link_name == "identity":
            draws = averager.average_on_link(data, offset, shares).draws
            assert draws is not None
            draws = draws[:, evenly_spaced(len(self.all_draws), self.count)]
            origin = averager.scale.back(np.zeros(1))  # the shares of a slope do not add up to 1
            return (averager.scale.stretch * draws + origin * shares.sum(axis=1)[:, None])[:, None]
        first = np.unique(codes := self._distinct(data, offset), return_index=True)[1]
        merged = shares @ csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
        sums = partial(self._sums, data.iloc[first], offset[first], merged.tocsc())
        has_many = (merged.sum(axis=1) ** 2 > _MANY_ROWS * merged.power(2).sum(axis=1)).all()
        if averager.integrates and has_many and self.may_share is None:
            # A few rows may outweigh all others, and then need the whole integral.
            shared, whole = (sums(min(_TRIAL_DRAWS, self.count), way) for way in (True, False))
            errors = np.abs(shared - whole).mean(axis=-1)
            self.may_share = bool((errors <= NEGLIGIBLE * whole.std(axis=-1)).all())
        is_shared = bool(has_many and self.may_share)
        if not self.is_settled:  # the first average decides, as all must have the same draws
            work = 1 if not averager.integrates else 2 if is_shared else 10
            work *= len(first) * (len(averager.linear.outcomes) or 1)
            self.use(max(BUDGET // work, FEWEST_DRAWS))
        return sums(self.count, is_shared)

    def _sums(
        self, data: pd.DataFrame, offset: Floats, shares: Any, count: int, is_shared: bool
    ) -> Floats:
        points = self._points(self._means(data, offset, count), data, count, is_shared)
        total = np.zeros((shares.shape[0], len(self.averager.linear.outcomes) or 1, count))
        with one_thread(), np.errstate(all="ignore"):
            for start in range(0, len(data), size := max(_CELLS // max(count, 100), 1)):
                groups, weights = _dense_columns(shares, span := slice(start, start + size))
                for weight, means in points(span):
                    for k, own in enumerate(means):
                        total[groups, k] += weight * _product(weights, own)
        return total

    def _distinct(self, data: pd.DataFrame, offset: Floats) -> Integers:
        """Number the rows that may differ in their predictions."""
        averager = self.averager
        text = all_formulas(averager.model).partition("~")[2]
        inputs = (node for own in averager.model.designs() for node in own.inputs().values())
        fixed = {n.name for node in inputs for n in walk(node) if isinstance(n, Name)}
        idle = set(averager.groups) - fixed if averager.random != "sample" else set()
        is_idle = {
            n
            for n in idle
            if len(re.findall(rf"(?<!\w){re.escape(n)}(?!\w)", text)) <= text.count(f"| {n})")
        }
        codes = pd.factorize(offset, use_na_sentinel=False)[0]
        for name, column in data.items():
            if name not in is_idle and re.search(rf"(?<!\w){re.escape(str(name))}(?!\w)", text):
                own, levels = pd.factorize(column, use_na_sentinel=False)
                codes = pd.factorize(codes * len(levels) + own)[0]
        return codes

    def _points(
        self, means: _Means, data: pd.DataFrame, count: int, is_shared: bool
    ) -> Callable[[slice], Iterable[tuple[float, Iterable[Floats]]]]:
        """Return a function that gives the weight and the means at each point of the integral.

        If it `is_shared`, each row stands for just two points.
        """
        averager = self.averager
        products, covariances = np.zeros((1, 1, len(data), 0)), np.zeros((0, 1))
        if averager.integrates and averager.random == "population":
            assert isinstance(averager.model, HasRandomDraws)
            products, covariances = averager.model.spread_draws(data)
            covariances = covariances[:, evenly_spaced(len(self.all_draws), count)]
        noise = np.zeros((*products.shape[:3], 1))
        noise[0, 0] = averager.noise * averager.integrates
        products = np.concatenate([products, noise], axis=-1)
        covariances = np.vstack([covariances, np.ones(covariances.shape[1])])
        is_random = [own.any() for own in products.diagonal().T]
        if not len(varies := np.flatnonzero(is_random if averager.needs_model else is_random[:1])):
            return lambda span: [(1.0, means(span, ()))]
        products = products[np.ix_(varies, varies)]
        largest = np.nanmax(products @ np.quantile(covariances, 0.9, axis=1), initial=0)
        if is_shared:
            nodes, weights = nodes_by_row(len(varies), len(data))
        else:
            nodes, weights = normal_nodes(len(varies), math.sqrt(largest), averager, True)
            nodes = np.broadcast_to(nodes[..., None], (*nodes.shape, len(data)))

        def points(span: slice) -> Iterator[tuple[float, Iterable[Floats]]]:
            lower = _roots(products[:, :, span] @ covariances)
            start = np.array(list(means(span, ()))) if is_bounded(averager) else None
            for node, weight in zip(nodes[..., span, None], weights, strict=True):
                shift = [np.zeros(1)] * (varies[-1] + 1)
                for place, row in zip(varies, lower, strict=True):
                    shift[place] = reduce(np.add, map(np.multiply, row, node))
                found = means(span, shift)
                if start is not None:
                    check_bounded(averager, found := np.array(list(found)), start)
                yield weight, found

        return points

    def _means(self, data: pd.DataFrame, offset: Floats, count: int) -> _Means:
        """Return a function like the model's `expectation`."""
        averager = self.averager
        model, linear, has_own = averager.model, averager.linear, averager.random == "sample"
        if averager.needs_model:
            assert isinstance(model, HasPosterior)
            return model.expectation(data, offset, None if has_own else "~0", count)
        rows = np.c_[linear.design.matrix_in(linear.frame.scope(data)), offset]
        draws = np.vstack(
            [self.all_draws[evenly_spaced(len(self.all_draws), count)].T, np.ones(count)]
        )
        if has_own:
            assert isinstance(model, HasRandomDraws)
            matrix, table = model.random_draws(data, count)

        def from_link(span: slice, shift: Iterable[Floats]) -> Floats:
            eta = rows[span] @ draws
            for added in [*shift, matrix[span] @ table] if has_own else shift:
                eta += added
            return averager.scale.back(eta)[None]

        return from_link


def _roots(covariance: Floats) -> Floats:
    """Return the lower Cholesky factors of matrices that run along the first two axes."""
    if len(covariance) == 1:
        return np.sqrt(covariance)
    own = np.moveaxis(covariance, (0, 1), (2, 3))
    lower = np.linalg.cholesky(own + 1e-12 * np.eye(len(covariance)) * (1 + own))
    return np.moveaxis(lower, (2, 3), (0, 1))


def _dense_columns(matrix: Any, span: slice) -> tuple[Integers, Floats]:
    """Return the rows of a sparse matrix that have entries in some columns, and those entries."""
    ends = matrix.indptr[span.start : span.stop + 1]
    own, columns = slice(ends[0], ends[-1]), np.arange(len(ends) - 1)
    rows, places = np.unique(matrix.indices[own], return_inverse=True)
    dense = np.zeros((len(rows), len(columns)))
    dense[places, columns.repeat(np.diff(ends))] = matrix.data[own]
    return rows, dense


def _product(weights: Floats, predictions: Floats) -> Floats:
    """A row that has no prediction spoils only the averages that it is in."""
    if np.isfinite(sums := weights @ predictions).all():
        return sums
    return np.array([own[own != 0] @ predictions[own != 0] for own in weights])
