"""The covariance of `cs(...)`: each effect has its own variance, and all pairs one correlation.

The coordinates are the square roots of the standard deviations, and an angle that takes the
correlation from 1 to its least value, -1 / (k - 1). So no bound needs to be watched.
"""

from __future__ import annotations

import math

import numpy as np

from quantling.core.numbers import Flags, Floats

_NEGLIGIBLE = 3e-3  # of a level's standard error; a smaller deviation changes no deviance
_FLOOR = 5e-5  # likewise; at zero itself, nothing could pull a deviation up
_EDGE = 1e-4  # an angle this near a right one stands for a correlation at its bound


class CompoundSymmetry:
    def __init__(self, span: slice, transform: Floats, noise: float) -> None:
        """`transform` takes the effects of the whitened columns to those of the design."""
        into = np.linalg.inv(transform)
        self.span, self.noise, self.size = span, noise, len(into)
        self.into = into / np.linalg.norm(into, axis=0)
        self.others, self.least = 1 - np.eye(self.size), -1 / (self.size - 1)

    def nearest(self, factor: Floats) -> Floats:
        """Return the coordinates with a root's own variances, and its mean correlation."""
        root = np.linalg.solve(self.into, factor)
        sds = np.linalg.norm(root, axis=1)
        mean = np.vdot(self.others, root @ root.T) / (sds @ self.others @ sds + 1e-300)
        share = np.clip((mean - self.least) / (1 - self.least), 0, 1)
        sds = np.where(sds > _NEGLIGIBLE * self.noise, sds, _FLOOR * self.noise)
        return np.r_[np.sqrt(sds), math.acos(math.sqrt(share))]

    def root(self, at: Floats) -> Floats:
        k = self.size
        shared, own = math.sqrt(k) * math.cos(at[-1]), math.sqrt(k / (k - 1)) * math.sin(at[-1])
        return self.into * at[:-1] ** 2 @ (own * np.eye(k) + (shared - own) / k)

    def scales(self, at: Floats) -> Floats:
        """Return the size of a long step in each coordinate."""
        return np.r_[np.sqrt(at[:-1] ** 2 + self.noise) / 2, 0.3]

    def varies(self, at: Floats) -> Flags:
        """Mark the coordinates that are not at a bound."""
        is_used = at[:-1] ** 2 > _NEGLIGIBLE * self.noise
        return np.r_[is_used, is_used.sum() > 1 and abs(math.sin(2 * at[-1])) > 2 * _EDGE]

    def derivatives(self, at: Floats, factor: Floats, spherical: Floats) -> tuple[Floats, Floats]:
        """Return each coordinate's L⁻¹ dΣ L⁻ᵀ, and the curvature of Σ itself."""
        roots, sds, angle, reach = at[:-1], at[:-1] ** 2, at[-1], 1 - self.least
        correlations = 1 - self.others * reach * math.sin(angle) ** 2
        slope, bend = -reach * math.sin(2 * angle), -2 * reach * math.cos(2 * angle)
        halves = np.eye(self.size)[:, :, None] * (2 * roots[:, None] * sds * correlations)
        changes = np.concatenate([halves + halves.mT, [slope * self.others * np.outer(sds, sds)]])
        whitened = np.linalg.solve(factor, self.into)
        gradient = whitened.T @ spherical @ whitened
        whole, across = gradient * correlations, gradient * self.others @ sds
        curvature = np.empty((self.size + 1,) * 2)
        curvature[:-1, :-1] = 8 * np.outer(roots, roots) * whole + np.diag(4 * whole @ sds)
        curvature[-1, :-1] = curvature[:-1, -1] = 4 * slope * roots * across
        curvature[-1, -1] = bend * across @ sds
        return whitened @ changes @ whitened.T, curvature
