"""The random effects' columns as a linear map, and sums over the levels of each grouping factor."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from quantling.core.numbers import Floats
from quantling.models.families.likelihood import WeightBlocks
from quantling.models.fitting.columns import FixedColumns
from quantling.models.mixed.solver import kernels
from quantling.models.mixed.solver.cholesky import SparseCholesky
from quantling.models.mixed.solver.iterative import CrossedPattern, IterativeSystem
from quantling.models.mixed.solver.system import Layout, Parts, System


def _system(columns: RandomColumns | StackedRandomColumns, parts: Parts) -> System:
    way: Any = IterativeSystem if isinstance(columns.pattern, CrossedPattern) else SparseCholesky
    system = way(columns.pattern, parts)
    system.columns = columns
    return system


class RandomColumns:
    """Random-effect columns, such as Z̃, as a linear map. Vectors are stacked as rows."""

    def __init__(self, pattern: Layout, z: Floats) -> None:
        self.pattern, self.z = pattern, z

    def information(self, weights: Floats) -> Floats:
        """Z̃'WZ̃ is assembled where it is factorised, so the weights stand for it."""
        return weights

    def weighted(self, weights: Floats) -> Parts:
        return [(self.z, weights)]

    def factorise(self, weights: Floats, penalty: float = 1) -> System:
        return _system(self, self.weighted(weights))

    def cross_with(self, x: FixedColumns, weights: Floats) -> Floats:
        """Return X'WZ̃."""
        return self.rmatvec(x.matrices[0].T * weights)

    def by_term(self, leverages: Floats) -> Floats:
        """Lay out the leverages of a system's parts as the likelihood takes them."""
        return leverages[0]

    def times(self, vectors: Floats) -> Floats:
        stack = vectors if vectors.ndim == 2 else vectors[None]
        out = np.empty((len(stack), len(self.z)))
        kernels.times(out, self.z, self.pattern.where, stack)
        return out if vectors.ndim == 2 else out[0]

    def rmatvec(self, vectors: Floats) -> Floats:
        """Multiply by the transpose."""
        stack = np.ascontiguousarray(vectors if vectors.ndim == 2 else vectors[None])
        out = np.zeros((len(stack), self.pattern.size))
        kernels.rmatvec(out, self.z, self.pattern.where, stack)
        return out if vectors.ndim == 2 else out[0]


class FirstRandomColumns(RandomColumns):
    """Z̃ where only the first of `count` linear predictors has random effects."""

    def __init__(self, pattern: Layout, z: Floats, count: int) -> None:
        self.pattern, self.z, self.count = pattern, z, count

    def weighted(self, weights: Any) -> Parts:
        return super().weighted(weights.entry(0, 0))

    def cross_with(self, x: FixedColumns, weights: Any) -> Floats:
        rows = [matrix.T * weights.entry(0, k) for k, matrix in enumerate(x.matrices)]
        return super().rmatvec(np.concatenate(rows))

    def times(self, vector: Floats) -> Floats:
        out = np.zeros((self.count, len(self.z)))
        out[0] = super().times(vector)
        return out

    def rmatvec(self, vectors: Floats) -> Floats:
        return super().rmatvec(vectors[..., 0, :])

    def by_term(self, leverages: Floats) -> Floats:
        """Of the weights' terms of rank one, the first `count` have the first predictor in them."""
        out = np.zeros((math.comb(self.count + 1, 2), len(self.z)))
        out[: self.count] = leverages
        return out


class StackedRandomColumns:
    """Z̃ for each of several linear predictors, whose values run along the last axis but one."""

    def __init__(self, pattern: Layout, z: Floats) -> None:
        self.pattern, self.z = pattern, z
        self.parts = [RandomColumns(pattern, each) for each in z]

    def times(self, vector: Floats) -> Floats:
        return np.array([part.times(vector) for part in self.parts])

    def rmatvec(self, vectors: Floats) -> Floats:
        each = [part.rmatvec(vectors[..., k, :]) for k, part in enumerate(self.parts)]
        return np.add.reduce(each)

    def information(self, weights: WeightBlocks) -> WeightBlocks:
        return weights

    def weighted(self, weights: WeightBlocks) -> Parts:
        return weights.rank_one_terms(self.z)

    def factorise(self, weights: WeightBlocks, penalty: float = 1) -> System:
        return _system(self, self.weighted(weights))

    def by_term(self, leverages: Floats) -> Floats:
        return leverages

    def cross_with(self, x: FixedColumns, weights: WeightBlocks) -> Floats:
        weighted = np.moveaxis(weights * np.moveaxis(self.z, 2, 0), 0, 2)
        own = (RandomColumns(self.pattern, np.ascontiguousarray(z)) for z in weighted)
        return np.vstack([z.rmatvec(q.T) for z, q in zip(own, x.matrices, strict=True)])


def diagonal(pattern: Layout, parts: Parts) -> Floats:
    """Return that of Z'WZ."""
    return np.add.reduce([RandomColumns(pattern, z * z).rmatvec(weights) for z, weights in parts])


def outer_sum(pattern: Layout, left: Floats, right: Floats) -> Floats:
    """Sum the outer products of two vectors' parts for each level, and over a stack of them."""
    total = np.zeros((pattern.width, pattern.width))
    for group in pattern.groups.values():
        span, width = group.columns, group.shape[1]
        a, b = left[..., span].reshape(-1, width), right[..., span].reshape(-1, width)
        total[group.effects, group.effects] = a.T @ b
    return total


def by_level(pattern: Layout, vectors: Floats, matrices: Floats) -> Floats:
    """Multiply each level's part of a vector by its factor's block. Either may be a stack."""
    parts = []
    for group in pattern.groups.values():
        levels = vectors[..., group.columns].reshape(*vectors.shape[:-1], *group.shape)
        product = levels @ matrices[..., group.effects, group.effects]
        parts.append(product.reshape(len(product), math.prod(group.shape)))
    return np.concatenate(parts, axis=1)
