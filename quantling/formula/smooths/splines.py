"""Penalised splines. Each is learnt from the data once, then applied to any points.

Points are the rows of a matrix. A spline's `root` times its coefficients has the wiggliness as
its sum of squares. The bases are those of Wood (2017), Generalized Additive Models, chapter 5.
They are written here because no library gives mgcv's columns.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product, repeat

import numpy as np

from quantling.core.errors import DataError
from quantling.core.numbers import Floats, Integers
from quantling.core.runtime.parallel import parallel_map
from quantling.core.runtime.threads import one_thread

MAX_KNOTS = 2000
ON_A_SPHERE = 0  # mgcv's m for the second derivative there
_CHUNK_CELLS = 1 << 16


@dataclass(frozen=True, eq=False)
class CubicSpline:
    """Its coefficients are its values at the knots. It goes on straight, or else in a cycle."""

    knots: Floats
    bends: Floats  # from the coefficients to the second derivatives at the knots
    root: Floats
    is_cyclic: bool

    @classmethod
    def learn(cls, knots: Floats, is_cyclic: bool) -> CubicSpline:
        gaps, size = np.diff(knots) / (knots[-1] - knots[0]), len(knots)
        width = size - is_cyclic
        left, right = np.eye(width)[: size - 1], np.eye(width)[np.arange(1, size) % width]
        # Equal slopes on both sides of each knot tie the second derivatives to the values.
        jumps = (left - right).T / gaps @ (right - left)
        overlaps = ((left + right).T * gaps @ (left + right) + np.diag(gaps @ (left + right))) / 6
        free = slice(None) if is_cyclic else slice(1, -1)
        bends = np.zeros((width, width))
        bends[free] = np.linalg.solve(overlaps[free, free], jumps[free])
        root = np.linalg.cholesky(overlaps[free, free]).T @ bends[free]
        if is_cyclic:  # one row is redundant
            root = np.linalg.qr(root).R[:-1]
        return cls(knots, bends, root, is_cyclic)

    def __call__(self, points: Floats) -> Floats:
        knots, width = self.knots, len(self.bends)
        x, span = points[:, 0], knots[-1] - knots[0]
        if self.is_cyclic:
            x = knots[0] + (x - knots[0]) % span
        left = np.clip(np.searchsorted(knots, x) - 1, 0, len(knots) - 2)
        right, gap = (left + 1) % width, np.diff(knots)[left]
        share = (x - knots[left]) / gap
        near = share.clip(0, 1)
        basis, rows = np.zeros((width, len(x))), np.arange(len(x))
        for end, t, inside in ((left, 1 - share, 1 - near), (right, share, near)):
            cubic = (inside**2 - 1) * inside + (3 * inside**2 - 1) * (t - inside)
            basis += self.bends.T.take(end, axis=1) * (cubic * (gap / span) ** 2 / 6)
            basis.reshape(-1)[end * len(x) + rows] += t
        return basis.T


@dataclass(frozen=True, eq=False)
class PSpline:
    """B-splines, with a penalty on their coefficients' differences (Eilers & Marx 1996).

    Beyond the knots that have a full set of B-splines, it goes on straight.
    """

    knots: Floats
    degree: int
    root: Floats

    @classmethod
    def learn(cls, knots: Floats, degree: int, order: int) -> PSpline:
        return cls(knots, degree, np.diff(np.eye(len(knots) - degree - 1), order, axis=0))

    @staticmethod
    def even_knots(low: float, high: float, size: int, degree: int) -> Floats:
        margin = (high - low) / 1000
        step = (high - low + 2 * margin) / (size - degree)
        return low - margin + step * np.arange(-degree, size + 1)

    def __call__(self, points: Floats) -> Floats:
        from scipy.interpolate import BSpline

        each = BSpline(self.knots, np.eye(self.root.shape[1]), self.degree)
        inside = points.clip(self.knots[self.degree], self.knots[-self.degree - 1])
        columns = each(inside[:, 0])
        if (points != inside).any():
            columns += each(inside[:, 0], 1) * (points - inside)
        return columns


@dataclass(frozen=True, eq=False)
class Deviations:
    """A value for each level of a factor, with a sum of zero. Its points are the levels' codes."""

    root: Floats  # the contrasts, as the penalty is on the sum over all the levels

    @classmethod
    def learn(cls, levels: int) -> Deviations:
        return cls(np.vstack([np.eye(levels - 1), -np.ones(levels - 1)]))

    def __call__(self, points: Floats) -> Floats:
        return self.root[points[:, 0].astype(np.intp)]


@dataclass(frozen=True, eq=False)
class ThinPlateSpline:
    """The leading eigenvectors of a radial basis, and then the polynomials (Wood 2003)."""

    centre: Floats
    unit: float
    order: int
    knots: Floats  # centred, and in units
    weights: Floats  # of the knots' radial functions, for each penalised column
    norms: Floats
    root: Floats

    @classmethod
    def learn(
        cls, points: Floats, distinct: Floats, size: int, order: int
    ) -> tuple[ThinPlateSpline, Floats]:
        """Return the spline, and its columns at the points."""
        centre, unit = cls._frame(points, distinct)
        knots = cls._placed((_thinned(distinct, centre) - centre) / unit)
        values, vectors = _leading_eigenvectors(knots, order, unit, size)
        # The radial part must be orthogonal to the polynomials at the knots.
        overlap = vectors.T @ _polynomials(knots, order)
        # The order of the columns and their scale bear on what mgcv means by sp, and on no fit.
        way = 1 if order == ON_A_SPHERE else -1
        free = np.linalg.qr(overlap[::way], mode="complete").Q[::way, overlap.shape[1] :][:, ::way]
        unscaled = cls(centre, unit, order, knots, vectors @ free, np.ones(size), free)
        columns = unscaled(points)
        norms = np.sqrt(np.einsum("ij,ij->j", columns, columns) / len(columns))
        if order == ON_A_SPHERE:
            norms[:-1] = columns[:, :-1].std(axis=0, ddof=1)
        columns /= norms
        sizes, axes = np.linalg.eigh(free.T * values @ free)
        root = np.sqrt(np.maximum(sizes, 1e-16 * sizes[-1]))[:, None] * axes.T
        root = np.pad(root, [(0, 0), (0, overlap.shape[1])]) / norms
        return replace(unscaled, norms=norms, root=root), columns

    @staticmethod
    def _frame(points: Floats, distinct: Floats) -> tuple[Floats, float]:
        centre = points.mean(axis=0)
        return centre, float(np.abs(distinct - centre).max())

    @staticmethod
    def _placed(points: Floats) -> Floats:
        return points

    def __call__(self, points: Floats) -> Floats:
        points = self._placed((points - self.centre) / self.unit)
        radial = _radial_sums(points, self.knots, self.weights, self.order, self.unit)
        columns = side_by_side([radial, _polynomials(points, self.order)])
        columns /= self.norms
        return columns


@dataclass(frozen=True, eq=False)
class SphericalSpline(ThinPlateSpline):
    """Its like on a globe, of latitude and longitude in degrees (Wendelberger 1981).

    Its `order` is ON_A_SPHERE, and only the constant goes unpenalised.
    """

    @classmethod
    def places(cls, points: Floats) -> int:
        """Count the different places. A pole is one, and so are 180° east and west."""
        return len(distinct_rows(cls._placed(np.radians(points)).round(9))[0])

    @staticmethod
    def _frame(points: Floats, distinct: Floats) -> tuple[Floats, float]:
        return np.zeros(2), 180 / math.pi

    @staticmethod
    def _placed(points: Floats) -> Floats:
        if (np.abs(points[:, 0]) > math.pi / 2 + 1e-12).any():
            raise DataError('With bs = "sos" the latitude comes first, and lies from -90 to 90.')
        (up, across), (outward, along) = np.sin(points.T), np.cos(points.T)
        return np.column_stack([outward * along, outward * across, up])


def side_by_side(blocks: Sequence[Floats]) -> Floats:
    """Join columns, each in one run of memory: a few long runs are faster than many short ones."""
    joined = np.empty((len(blocks[0]), sum(block.shape[1] for block in blocks)), order="F")
    return np.concatenate(blocks, axis=1, out=joined)


def polynomial_count(dimensions: int, order: int) -> int:
    return math.comb(order + dimensions - 1, dimensions)


def distinct_rows(points: Floats) -> tuple[Floats, Integers]:
    """Return the different rows in order, and which of them each row is."""
    order = np.lexsort(points.T[::-1]) if points.shape[1] > 1 else points[:, 0].argsort()
    ranked = points[order]
    is_new = np.r_[True, (ranked[1:] != ranked[:-1]).any(axis=1)][: len(points)]
    places = np.empty(len(points), np.intp)
    places[order] = is_new.cumsum() - 1
    return ranked[is_new], places


def _polynomials(points: Floats, order: int) -> Floats:
    order = max(order, 1)
    powers = (p[::-1] for p in product(range(order), repeat=points.shape[1]) if sum(p) < order)
    ones = np.ones(len(points))
    return np.array(
        [math.prod((x**n for x, n in zip(points.T, p, strict=True)), start=ones) for p in powers]
    ).T


def _radial(points: Floats, knots: Floats, order: int, unit: float) -> Floats:
    """Return the Green's function of the penalty, up to a positive factor."""
    dimensions = knots.shape[1]
    left = np.column_stack([-2 * points, np.ones(len(points)), (points**2).sum(axis=1)])
    squares = left @ np.vstack([knots.T, (knots**2).sum(axis=1), np.ones(len(knots))])
    np.maximum(squares, 1e-300, out=squares)
    if order == ON_A_SPHERE:
        from scipy.special import spence

        return spence(squares / 4) + (1 - math.pi**2 / 6)
    whole, is_odd = divmod(2 * order - dimensions, 2)
    values = np.sqrt(squares) if is_odd else np.log(squares)
    if not is_odd:  # of the distance in the data's own units, on which the eigenvectors depend
        values += 2 * math.log(unit)
    for _ in range(whole):
        values *= squares
    return values if whole % 2 else -values


def _radial_rows(
    points: Floats, knots: Floats, order: int, unit: float, weights: Floats | None = None
) -> Floats:
    """Return the radial functions at the points, perhaps times some weights."""
    found = np.empty((len(points), len(knots) if weights is None else weights.shape[1]))
    step = _CHUNK_CELLS // len(knots)  # pieces stay in the processor's cache

    def fill(start: int) -> None:
        for first in range(start, min(start + 16 * step, len(points)), step):
            values = _radial(points[first : first + step], knots, order, unit)
            found[first : first + step] = values if weights is None else values @ weights

    starts = range(0, len(points), 16 * step)
    with one_thread():
        list(parallel_map(fill, starts, "Smooth", threads=True, cluster=False))
    return found


def _radial_sums(points: Floats, knots: Floats, weights: Floats, order: int, unit: float) -> Floats:
    """Return the radial functions at the points, times the weights."""
    if knots.shape[1] > 1:
        distinct, places = distinct_rows(points)
        return _radial_rows(distinct, knots, order, unit, weights)[places]
    below = np.searchsorted(knots[:, 0], points[:, 0])
    return _sums_on_a_line(points[:, 0], below, knots[:, 0], order, weights)


def _sums_on_a_line(
    x: Floats, below: Integers, knots: Floats, order: int, weights: Floats
) -> Floats:
    """`below` counts the knots to the left of each point.

    The function is one polynomial to the left of its knot and its negative to the right, so
    running sums over the knots give the coefficients between each two.
    """
    degree, running = 2 * order - 1, weights.T * (-1) ** order
    sums = np.zeros((degree + 1, len(running), len(knots) + 1))
    for power, own in enumerate(sums):
        np.cumsum(running, axis=1, out=own[:, 1:])
        own[:] = math.comb(degree, power) * (2 * own - own[:, -1:])
        running = running * -knots
    total = np.zeros((len(running), len(x)))
    for column, own in zip(total, sums.transpose(1, 0, 2), strict=True):
        for coefficients in own:
            column *= x
            column += coefficients.take(below)
    return total.T


def _leading_eigenvectors(
    knots: Floats, order: int, unit: float, count: int
) -> tuple[Floats, Floats]:
    """Return those of the radial functions at the knots with the largest absolute eigenvalues."""
    size = len(knots)
    if size <= max(120, 6 * count):
        values, vectors = np.linalg.eigh(_radial(knots, knots, order, unit))
    else:
        from scipy.linalg import blas
        from scipy.sparse.linalg import LinearOperator, eigsh

        if knots.shape[1] == 1:
            times = partial(_sums_on_a_line, knots[:, 0], np.arange(size), knots[:, 0], order)
        else:
            matrix = _radial_rows(knots, knots, order, unit)
            times = partial(blas.dsymv, 1.0, matrix.T)
        operator = LinearOperator((size, size), lambda x: times(x.reshape(-1, 1)), dtype=float)
        start = np.random.default_rng(0).normal(size=size)
        values, vectors = eigsh(operator, count, v0=start, tol=1e-11)
    chosen = np.argsort(-np.abs(values))[:count]
    chosen = chosen[np.argsort(-values[chosen])]
    return values[chosen], vectors[:, chosen]


def _thinned(distinct: Floats, centre: Floats) -> Floats:
    """Choose knots among many points as mgcv does, so that the two have the same basis."""
    if len(distinct) <= MAX_KNOTS:
        return distinct
    order = np.arange(len(distinct))
    if distinct.shape[1] > 1:  # mgcv sorts these as text
        lines = (b"*".join([b"%.15g"] * len(centre)) + b" ") * len(distinct)
        order = np.argsort((lines % tuple((distinct - centre).ravel().tolist())).split())
    return distinct[np.sort(order[_sample_as_in_r(len(distinct), MAX_KNOTS)])]


def _sample_as_in_r(total: int, count: int) -> list[int]:
    """Return the positions that set.seed(1); sample(total, count) gives."""
    words = [1]
    for _ in range(675):
        words.append((69069 * words[-1] + 1) % 2**32)
    twister = np.random.MT19937(0)
    state = {"key": np.array(words[-624:], np.uint32), "pos": 624}
    twister.state = {"bit_generator": "MT19937", "state": state}  # type: ignore[typeddict-item]
    halves = chain.from_iterable((twister.random_raw(n) >> 16).tolist() for n in repeat(count))
    moved: dict[int, int] = {}
    chosen = []
    for left in range(total, total - count, -1):
        bits, place = (left - 1).bit_length(), left
        while place >= left:
            place = (next(halves) if bits < 16 else next(halves) << 16 | next(halves)) % (1 << bits)
        chosen.append(moved.get(place, place))
        moved[place] = moved.get(left - 1, left - 1)
    return chosen
