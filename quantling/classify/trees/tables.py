"""Cross predictors with the response in many nodes at once, and test their independence.

A predictor is coded as positions among its distinct values. A *pair* is a node and a predictor
that is tried there. Each pair has an *entry* for each value that occurs in the node, with the
centred sums of the response: one for each class, or one for a number. All else is a weighted sum
of squares of those sums. With weights of 1 it is the fall in Gini impurity or in squared error.
With the reciprocals of the class counts, or of the sum of squares, it is the quadratic permutation
statistic over n - 1.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from quantling.classify.trees.costs import Costs
from quantling.core.errors import DataError
from quantling.core.numbers import Flags, Floats, Integers

MAX_TABLE_CELLS = 200_000_000  # a predictor's distinct values, times the classes
MARGIN = 1 + 1e-11  # a rival must win by more than rounding error
NO_GAIN = 1e-13  # rounding error, as a share of a node's error
_CELLS_AT_ONCE = 250_000  # rows times predictors


class Predictors(NamedTuple):
    """`x` has a column for each predictor, and `codes` a row of positions among its values."""

    x: Floats
    codes: np.ndarray
    values: Floats  # the distinct values of one predictor after another, with any NaN last
    starts: Integers
    nominal: Flags

    @classmethod
    def of(cls, x: Floats, nominal: Flags) -> Predictors:
        codes, distinct = np.empty(x.shape[::-1], np.int32), []
        for j, column in enumerate(x.T):
            places, values = pd.factorize(column, sort=True)
            codes[j] = np.where(gaps := places < 0, len(values), places)
            distinct.append(np.append(values, np.nan) if gaps.any() else values)
        starts = np.cumsum([0, *map(len, distinct)])
        return cls(x, codes, np.concatenate(distinct), starts, nominal)

    @property
    def has_gaps(self) -> Flags:
        return np.isnan(self.values[self.starts[1:] - 1])

    def associated(self, threshold: float) -> Flags:
        """Say for each predictor which others are associated with it, by 1 - p > `threshold`."""
        sizes = np.diff(self.starts)
        found = np.zeros((len(sizes), len(sizes)), bool)
        # The test is symmetric, so the one with fewer classes plays the response.
        varying = np.flatnonzero(sizes > 1)
        varying = varying[np.argsort(np.where(self.nominal, sizes, 1)[varying], kind="stable")]
        for place, first in enumerate(varying[:-1]):
            rows, others = np.flatnonzero(~np.isnan(self.x[:, first])), varying[place + 1 :]
            y, width = self.x[rows, first], int(sizes[first]) if self.nominal[first] else 1
            sample = Sample(rows, np.zeros_like(rows), np.ones(len(rows)), y, width, 1)
            sample = sample._replace(y=y.astype(np.intp)) if width > 1 else sample.standardised()[0]
            parts = tables(self, sample, others[None], conditional=True)
            p_values = np.concatenate([table.independence()[1] for table in parts])
            found[first, others] = found[others, first] = 1 - p_values > threshold
        return found


class Sample(NamedTuple):
    """The training rows that are in each of some nodes."""

    rows: Integers
    nodes: Integers
    copies: Floats  # how many times each of them was drawn
    y: np.ndarray  # class codes, or numbers if `width` is 1
    width: int
    n_nodes: int

    def sums(self, amounts: Floats | float = 1.0) -> Floats:
        return np.bincount(self.nodes, self.copies * amounts, self.n_nodes)

    def within(self, kept: Flags) -> tuple[Sample, Integers]:
        """Keep some nodes, numbered anew. Return also the positions of their rows."""
        at = np.flatnonzero(kept.take(self.nodes))
        nodes = (kept.cumsum() - 1).take(self.nodes.take(at))
        rows, copies, y = self.rows.take(at), self.copies.take(at), self.y.take(at)
        return Sample(rows, nodes, copies, y, self.width, int(kept.sum())), at

    def standardised(self) -> tuple[Sample, Floats]:
        """Give a numeric response mean 0 and sum of squares 1 in each node. Return the old sums."""
        origins = np.zeros(self.n_nodes)
        origins[self.nodes] = self.y  # so that a constant becomes exactly 0
        y = self.y - origins.take(self.nodes)
        y -= (self.sums(y) / np.maximum(self.sums(), 1)).take(self.nodes)
        with np.errstate(under="ignore"):
            squares = self.sums(y * y)
        squares[squares < 1e-300] = 0  # such a sum has no reciprocal to speak of
        return self._replace(y=y / np.sqrt(np.where(squares, squares, 1)).take(self.nodes)), squares


def sorted_positions(keys: Integers) -> Integers:
    """Return the stable order of keys that leave room for a position in their 63 bits.

    Sorting keys and positions as one number is several times as quick as a stable argsort.
    """
    bits = len(keys).bit_length()
    return np.sort(keys << bits | np.arange(len(keys))) & ((1 << bits) - 1)


def _distinct(keys: Integers, bound: int) -> tuple[Integers, Integers]:
    """Do as `np.unique` with `return_inverse`, for keys from 0 to below `bound`."""
    if bound <= 16 * len(keys):
        occurs = np.zeros(bound, bool)
        occurs[keys] = True
        present, places = np.flatnonzero(occurs), np.empty(bound, np.intp)
        places[present] = np.arange(len(present))
        return present, places.take(keys)
    fits = bound.bit_length() + len(keys).bit_length() < 64
    order = sorted_positions(keys) if fits else keys.argsort()
    ordered, places = keys.take(order), np.empty(len(keys), np.intp)
    is_new = np.diff(ordered, prepend=-1) > 0
    places[order] = is_new.cumsum() - 1
    return ordered.compress(is_new), places


def check_cells(values: int, classes: int) -> None:
    if values * classes > MAX_TABLE_CELLS:
        raise DataError(
            f"A predictor has {values:,} values, to be set against {classes:,} classes or levels. "
            f"The limit is {MAX_TABLE_CELLS:,} pairs."
        )


class Table:
    """The entries of some pairs, pair by pair and in the order of their values.

    Attributes
    ----------
    variable, nominal, first, count, n
        For each pair: its predictor, whether that is a factor, its first entry, the number of its
        entries, and that of the rows in which the predictor is known.
    pair, code, value, size, totals
        For each entry: its pair, its value as a code and as a number, the number of its rows, and
        their class counts or sum, in a column.
    entries
        The entry of each row of the sample under each predictor. A missing value gets the number
        after the last.
    """

    def __init__(self, data: Predictors, sample: Sample, tried: Integers) -> None:
        """`tried` has a row of predictors for each node. Pairs are numbered column by column."""
        self.variable, self.sample = tried.T.ravel(), sample
        self.nominal = data.nominal[self.variable]
        spans = np.diff(data.starts)[self.variable]
        offsets, shape = spans.cumsum() - spans, tried.shape[::-1]
        cells = (self.variable * data.codes.shape[1]).reshape(shape).take(sample.nodes, axis=1)
        cells += sample.rows
        keys = offsets.reshape(shape).take(sample.nodes, axis=1)
        keys += data.codes.take(cells)
        present, entries = _distinct(keys.ravel(), int(spans.sum()))
        pair = np.arange(len(spans)).repeat(
            np.diff(present.searchsorted(offsets), append=len(present))
        )
        code = present - offsets.take(pair)
        value = data.values.take(data.starts.take(self.variable).take(pair) + code)
        if not (is_known := ~np.isnan(value)).all():
            pair, code, value = pair[is_known], code[is_known], value[is_known]
            entries = np.where(is_known, is_known.cumsum() - 1, len(pair)).take(entries)
        self.pair, self.code, self.value = pair, code, value
        self.entries = entries.reshape(keys.shape)
        self.count = np.bincount(pair, minlength=len(spans))
        self.first = self.count.cumsum() - self.count
        if sample.width == 1:
            self.size = self.by_entry(sample.copies)
            self.totals = self.by_entry(sample.copies * sample.y)[None]
        else:
            room = len(pair) + 1
            check_cells(int(self.count.max()), sample.width)
            cells, copies = self.entries + sample.y * room, np.tile(sample.copies, len(keys))
            counts = np.bincount(cells.ravel(), copies, room * sample.width)
            self.totals = counts.reshape(-1, room)[:, :-1]
            self.size = self.totals.sum(axis=0)
        self.n = self.by_pair(self.size)

    def by_entry(self, amounts: Floats) -> Floats:
        """Add up an amount for each row of the sample."""
        repeated = np.tile(amounts, len(self.entries))
        return np.bincount(self.entries.ravel(), repeated, len(self.pair) + 1)[:-1]

    def by_pair(self, amounts: Floats) -> Floats:
        """Add up an amount for each entry, or several rows of them."""
        sums, is_filled = np.zeros((*amounts.shape[:-1], len(self.count))), self.count > 0
        sums[..., is_filled] = np.add.reduceat(amounts, self.first[is_filled], axis=-1)
        return sums


class CentredTable(Table):
    """A table of the response about its mean in each pair.

    Attributes
    ----------
    sums
        The centred `totals`. Of two classes only the first is kept, as the second mirrors it.
    means, weights, df
        For each pair: the response's mean or shares, the weight of each row of `sums`, and the
        response's degrees of freedom.
    mass, whole_mass
        `size` and `n` under the class weights of `costs`, which `totals` then have too.
    """

    def __init__(
        self,
        data: Predictors,
        sample: Sample,
        tried: Integers,
        conditional: bool,
        costs: Costs | None = None,
    ) -> None:
        super().__init__(data, sample, tried)
        self.mass, self.whole_mass = self.size, self.n
        self.by_information = costs is not None and costs.information
        if costs is not None:  # the lightest row weighs 1, so that any less is no row at all
            self.totals = self.totals * (costs.altered / costs.altered.min())[:, None]
            self.mass = self.totals.sum(axis=0)
            self.whole_mass = self.by_pair(self.mass)
        totals = self.by_pair(self.totals)
        self.means = totals / np.maximum(self.whole_mass, 1)
        if sample.width == 1:
            squares = np.tile(sample.sums(sample.y**2), tried.shape[1])
            if data.has_gaps[self.variable].any():
                squares = self.by_pair(self.by_entry(sample.copies * sample.y**2))
            spread = squares - totals * self.means
            spread[spread <= 1e-12 * squares] = 0
            self.df = (spread[0] > 0).astype(np.intp)
        else:
            spread, self.df = totals, np.maximum((totals > 0).sum(axis=0) - 1, 0)
        self.weights = 1 / np.where(spread, spread, 1) if conditional else np.ones_like(spread)
        if sample.width == 2:
            self.weights = self.weights.sum(axis=0, keepdims=True)
        kept = len(self.weights)
        self.sums = self.means[:kept].repeat(self.count, axis=1)
        self.sums *= -self.mass
        self.sums += self.totals[:kept]

    @property
    def varies(self) -> Flags:
        """Whether both the predictor and the response vary in each pair."""
        return (self.df > 0) & (self.count > 1)

    def independence(self) -> tuple[Floats, Floats]:
        """Return the quadratic statistic of Hothorn, Hornik & Zeileis (2006), and its p-value."""
        from scipy.special import chdtrc

        varies, count = self.varies, self.count
        # Values are put between 0 and 1, as the squares of sentences' probabilities would vanish.
        lowest, span = np.zeros(len(count)), np.ones(len(count))
        lowest[varies] = self.value[self.first[varies]]
        span[varies] = self.value[(self.first + count - 1)[varies]] - lowest[varies]
        with np.errstate(all="ignore"):
            x = (self.value - lowest.repeat(count)) / span.repeat(count)
            x -= (self.by_pair(self.size * x) / self.n).repeat(count)
            linear = self.by_pair(self.sums * x) ** 2 / self.by_pair(self.size * x * x)
            parts = np.where(self.nominal, self.by_pair(self.sums**2 / self.size), linear)
            statistic = np.where(varies, (self.n - 1) * (self.weights * parts).sum(axis=0), 0)
        df = self.df * np.where(self.nominal, count - 1, 1)
        p_values = np.ones(len(count))
        p_values[varies] = chdtrc(df[varies], statistic[varies])
        return statistic, p_values


def in_parts(sample: Sample, tried: Integers) -> list[Integers]:
    """Divide the columns of `tried`, so that the table of each part stays small."""
    step = max(1, _CELLS_AT_ONCE // (len(sample.rows) * max(1, sample.width // 2)))
    return [tried[:, start : start + step] for start in range(0, tried.shape[1], step)]


def tables(
    data: Predictors, sample: Sample, tried: Integers, conditional: bool, costs: Costs | None = None
) -> Iterator[CentredTable]:
    return (
        CentredTable(data, sample, part, conditional, costs) for part in in_parts(sample, tried)
    )


def first_best(gains: Floats, groups: Integers, count: int) -> tuple[Floats, Integers]:
    """Return each group's largest gain, or 0, and where it first comes within rounding error."""
    best, places = np.zeros(count), np.full(count, len(gains))
    np.maximum.at(best, groups, gains)
    close = np.flatnonzero(gains * MARGIN >= best.take(groups))
    np.minimum.at(places, groups.take(close), close)
    return best, places


def running_sums(amounts: Floats, counts: Integers) -> Floats:
    """Add up along the last axis, starting anew for each run of `counts` places."""
    sums, counts = amounts.cumsum(axis=-1), counts[counts > 0]
    if len(counts):
        sums[..., counts[0] :] -= sums.take(counts[:-1].cumsum() - 1, axis=-1).repeat(
            counts[1:], axis=-1
        )
    return sums
