"""Kenward & Roger (1997), Biometrics 53, 983-997: tests that allow for estimated variances.

The responses' covariance V is linear in the entries of Σ and in V itself, which stands for the
overall scale. The method is invariant to that choice of parameters. The fixed effects are taken
in coordinates in which their usual covariance is I, and nothing has a row for each observation.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from quantling.core.errors import ArgumentError
from quantling.core.numbers import Floats
from quantling.models.basis import quadratic_forms
from quantling.models.mixed.deviances.lmm import LinearFit, ProfiledDeviance
from quantling.models.mixed.solver.columns import by_level
from quantling.models.protocols import ContrastTest
from quantling.models.wald import f_test, whitened

_STEP = 3e-5


@dataclass(frozen=True, eq=False)
class KenwardRoger:
    covariance: Floats
    root: Floats  # its cross-product is the usual covariance
    slopes: Floats  # of the whitened covariance, along uncorrelated parameters of variance 1

    def df(self, rows: Floats) -> Floats:
        """For a single row, the method's degrees of freedom reduce to Satterthwaite's."""
        rows = rows @ self.root.T
        spread = sum(quadratic_forms(rows, slope) ** 2 for slope in self.slopes)
        with np.errstate(divide="ignore", invalid="ignore"):
            return 2 * (rows**2).sum(axis=1) ** 2 / spread

    def test(self, rows: Floats, estimates: Floats) -> ContrastTest:
        parts = whitened(rows, self.covariance)
        wald, q = float(np.mean((parts @ estimates) ** 2)), len(parts)
        axes = np.linalg.qr(self.root @ parts.T)[0]
        seen = axes.T @ self.slopes @ axes
        a1, a2 = float((np.einsum("kaa->k", seen) ** 2).sum()), float((seen**2).sum())
        if abs(a1 - q * a2) < 1e-6 * a1:  # one error stratum, where the test is exact
            return f_test(wald, q, 2 * q / a2)
        b, g = (a1 + 6 * a2) / (2 * q), ((q + 1) * a1 - (q + 4) * a2) / ((q + 2) * a2)
        c1, c2, c3 = (part / (3 * q + 2 * (1 - g)) for part in (g, q - g, q + 2 - g))
        rho = ((1 - a2 / q) / (1 - c2 * b)) ** 2 * (1 + c1 * b) / (1 - c3 * b) / q
        den_df = 4 + (q + 2) / (q * rho - 1)
        return f_test(wald * den_df * (1 - a2 / q) / (den_df - 2), q, den_df)


def kenward_roger(deviance: ProfiledDeviance, optimum: LinearFit) -> KenwardRoger:
    if (layout := optimum.point.layout).symmetric:
        raise ArgumentError("Kenward and Roger's method is not for cs(). Use Satterthwaite's.")
    # A variance of zero is lifted a little, so that differences can be taken on both sides.
    sizes = np.maximum(np.abs(optimum.point.lower.diagonal()), 1e-2 * layout.noise)
    point = replace(optimum.point, lower=np.diag(sizes))
    state = deviance.evaluate(point, None, 0)
    reach = np.hypot(sizes, layout.noise)
    changes = (reach / sizes)[:, None] * layout.identity
    changes = changes[layout.rows][:, :, None] * changes[layout.columns][:, None, :]
    changes = (changes + changes.mT) / 2

    def traces(change: Floats) -> Floats:
        """Return tr(P dV) for each parameter, at a Σ that is changed."""
        factor = np.linalg.cholesky(layout.identity + change)
        moved = deviance.evaluate(replace(point, lower=point.lower @ factor), None, 0)
        inverse = np.linalg.inv(factor)
        return np.tensordot(
            changes, inverse.T @ deviance.gradient(moved).effective_levels @ inverse
        )

    # The slope of tr(P dV) along another parameter is -tr(P dV P dV'), the information.
    step = max(_STEP, layout.roughness / 10)
    pairs = np.array([[traces(sign * step * change) for sign in (1, -1)] for change in changes])
    information = np.empty((len(changes) + 1,) * 2)
    information[0, 0] = deviance.df
    information[0, 1:] = information[1:, 0] = pairs.mean(axis=(0, 1))
    information[1:, 1:] = (pairs[:, 1] - pairs[:, 0]) / (2 * step)
    values, axes = np.linalg.eigh((information + information.T) / 4)
    is_known = values > 1e-7 * deviance.df**0.5  # the data may leave some combinations open
    whitening = (axes[:, is_known] / np.sqrt(values[is_known])).T

    projected_x, identity = state.projected_x, np.eye(len(state.projected_x))
    slopes, extra = [], 0 * identity
    for scale, *shares in whitening:
        moves = by_level(deviance.pattern, projected_x, np.tensordot(shares, changes, 1))
        slope = moves @ projected_x.T
        extra += moves @ moves.T - state.system.inverse_form(moves) - slope @ slope
        slopes.append(slope + scale * identity)
    root = optimum.root * np.sqrt(optimum.penalised / deviance.df)
    return KenwardRoger(root.T @ (identity + 2 * extra) @ root, root, np.array(slopes))
