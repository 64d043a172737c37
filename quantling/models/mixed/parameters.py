"""The parameters of a mixed model, and the coordinates in which the optimiser moves them.

Each block's factor is L = UT, with U orthogonal and T lower triangular. Steps change T. When an
entry of T outgrows the diagonal above it, U is turned to the block's principal axes. A direction
with no variance thus always comes last, where a Cholesky factor is well behaved. Gradients are
found by dividing by T, so its diagonal is kept just off zero. A block with compound symmetry has
coordinates of its own, from which its T follows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, lapack

from quantling.core.numbers import Flags, Floats
from quantling.models.mixed.compound_symmetry import CompoundSymmetry
from quantling.models.mixed.random_effects import RandomEffects

SINGULAR = 1e-4  # lme4's bound for a relative standard deviation that counts as zero


class Gradient(NamedTuple):
    """A deviance's first derivatives."""

    fixed: Floats
    spherical: Floats  # N = L'ML
    effective_levels: Floats  # the determinants' part of N: how many levels' effects the data fix


class FactorLayout:
    """Which entries of T are free."""

    def __init__(self, effects: RandomEffects, information: float) -> None:
        self.slack = 1.0  # in deviance, of an inner fit that is far from the optimum
        self.blocks = [block.span for block in effects.blocks]
        self.roughness = effects.roughness
        self.identity = np.eye(effects.z.shape[1])
        entries = [
            (row, column)
            for span in (block.span for block in effects.blocks if not block.is_symmetric)
            for column in range(span.start, span.stop)
            for row in range(column, span.stop)
        ]
        self.rows, self.columns = np.array(entries, np.intp).reshape(-1, 2).T
        self.same_column = 2.0 * (self.columns == self.columns[:, None])
        self.levels = np.empty(len(self.identity))
        for name, span in effects.spans.items():
            self.levels[span] = len(effects.groups[name].levels)
        # The standard error of one level's effect. A variance 1e-10 of its square changes no
        # deviance that anyone reads, and still leaves six digits in I - A⁻¹.
        self.noise = np.sqrt(self.levels / information)
        self.floor = 1e-5 * self.noise
        self.symmetric = [
            CompoundSymmetry(block.span, block.transform, self.noise[block.span.start])
            for block in effects.blocks
            if block.is_symmetric
        ]

    def point(self, fixed: Floats, factor: Floats) -> Point:
        """Put any block-diagonal factor on its principal axes."""
        shapes = tuple(own.nearest(factor[own.span, own.span]) for own in self.symmetric)
        factor = factor.copy()
        for own, at in zip(self.symmetric, shapes, strict=True):
            factor[own.span, own.span] = own.root(at)
        axes, sizes = self.identity.copy(), np.abs(factor.diagonal())
        for span in self.blocks:
            if span.stop - span.start > 1:
                axes[span, span], sizes[span] = lapack.dgesvd(factor[span, span])[:2]
        if self.roughness:  # models share their random probes only if their axes point alike
            axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
        return Point(self, fixed, axes, self.identity * np.maximum(sizes, self.floor), shapes)


@dataclass(frozen=True, eq=False)
class Point:
    """Coordinates are `fixed`, then the free entries of `lower`, then `shapes`."""

    layout: FactorLayout
    fixed: Floats  # empty where the fixed effects are profiled out
    axes: Floats
    lower: Floats
    shapes: tuple[Floats, ...]  # for each block with compound symmetry

    @property
    def symmetric(self) -> Iterator[tuple[CompoundSymmetry, Floats]]:
        return zip(self.layout.symmetric, self.shapes, strict=True)

    @property
    def factor(self) -> Floats:
        return self.axes @ self.lower

    def moved(self, step: Floats, may_turn: bool = True) -> Point:
        """Take a step. The result has the same `axes` unless they had to be turned."""
        layout, count = self.layout, len(self.fixed)
        lower = self.lower.copy()
        lower[layout.rows, layout.columns] += step[count : (used := count + len(layout.rows))]
        shapes = []
        for own, at in self.symmetric:
            shapes.append(at + step[used : (used := used + len(at))])
            root = self.axes[own.span, own.span].T @ own.root(shapes[-1])
            upper = np.linalg.qr(np.vstack([root.T, np.diag(layout.floor[own.span])])).R
            lower[own.span, own.span] = upper.T * np.sign(upper.diagonal())
        point = Point(layout, self.fixed + step[:count], self.axes, lower, tuple(shapes))
        diagonal = np.maximum(np.abs(lower.diagonal()), layout.floor)
        if may_turn and (np.abs(lower) > 3 * diagonal).any():
            return layout.point(point.fixed, point.factor)
        lower.flat[:: len(lower) + 1] = np.copysign(diagonal, lower.diagonal())
        return point

    def is_close(self, other: Point) -> bool:
        """Whether no entry of L differs by a tenth of its column's size."""
        margin = 0.1 * np.abs(self.lower.diagonal())
        return bool((np.abs(self.factor - other.factor) < margin).all())

    def principal(self) -> Point:
        return self.layout.point(self.fixed, self.factor)

    def is_null(self) -> Flags:
        """Mark the principal axes that have no variance."""
        return np.abs(self.lower.diagonal()) < np.maximum(SINGULAR, 2 * self.layout.floor)

    def varies(self) -> Flags:
        """Mark the coordinates that have not come to rest where a variance is zero."""
        own = np.ones(len(self.fixed), bool), ~self.is_null()[self.layout.columns]
        return np.concatenate([*own, *(block.varies(at) for block, at in self.symmetric)])

    def scales(self) -> Floats:
        """Return the size of a long step in each coordinate."""
        layout, variances = self.layout, (self.lower**2).sum(axis=1)
        # The effects of a nested factor can be far more noise to a level than the rows are.
        spread = np.sqrt(variances + layout.noise**2 + variances.max() / 400)
        own = np.ones(len(self.fixed)), spread[layout.rows]
        return np.concatenate([*own, *(block.scales(at) for block, at in self.symmetric)])

    def without_null(self) -> Point:
        return replace(self, lower=self.lower * ~self.is_null())

    def derivatives(self, slopes: Gradient) -> tuple[Floats, Floats, Floats]:
        """Return the gradient, the curvature of Σ = LL' itself, and each step's L⁻¹ dΣ L⁻ᵀ."""
        layout = self.layout
        inverse = lapack.dtrtri(self.lower, lower=True)[0].T[layout.rows]
        half = inverse @ slopes.spherical
        picked = layout.identity[layout.columns]
        gradient = [slopes.fixed, 2 * (half * picked).sum(axis=1)]
        curvature = half @ inverse.T * layout.same_column
        changes = inverse[:, :, None] * picked[:, None, :]
        changes = changes + changes.mT
        for own, at in self.symmetric:
            block, more = (own.span, own.span), np.zeros((len(at), *self.lower.shape))
            more[:, *block], bent = own.derivatives(at, self.factor[block], slopes.spherical[block])
            gradient.append(np.tensordot(more, slopes.spherical))
            curvature, changes = block_diag(curvature, bent), np.concatenate([changes, more])
        return np.concatenate(gradient), curvature, changes
