"""Points at which to average a prediction over normal random effects."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from quantling.core.errors import ArgumentError
from quantling.core.numbers import Floats

if TYPE_CHECKING:
    from quantling.inference.averages.averager import Averager

_SOBOL_POINTS = 256


def is_bounded(averager: Averager) -> bool:
    return not (averager.linear.outcomes or averager.scale.spans_all_numbers)


def normal_nodes(
    dimensions: int, sd: float, averager: Averager, is_rough: bool = False
) -> tuple[Floats, Floats]:
    """Return points and weights for a standard normal, which `sd` multiplies.

    The trapezoid rule keeps six digits for a steep curve, where Gauss-Hermite's is poor. Rough
    points keep three, which is more than a posterior's draws have.
    """
    if dimensions > 2:
        from scipy.stats import qmc

        half = special.ndtri(qmc.Sobol(dimensions, seed=0).random(_SOBOL_POINTS // 4**is_rough))
        half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
        return np.vstack([half, -half]), np.full(2 * len(half), 0.5 / len(half))
    link, has_pole = averager.scale.link_name, is_bounded(averager)
    sd *= abs(averager.scale.stretch)
    steepness = 0 if link == "log" or has_pole else sd * (1 if link == "logit" else 2)
    density = max(steepness * 0.5, 0.75) if is_rough else max(steepness * 0.8, 1.25)
    step = 4 / min(math.ceil(density * 4), 160 / dimensions**3)
    reach = math.ceil((4 if has_pole else 5.5 - 1.5 * is_rough + (link == "log") * sd) / step)
    points = np.array(
        list(itertools.product(step * np.arange(-reach, reach + 1), repeat=dimensions))
    )
    points = points[np.linalg.norm(points, axis=1) <= step * reach + 1e-9]
    weights = np.exp(-(points**2).sum(axis=1) / 2)
    return points, weights / weights.sum()


def nodes_by_row(dimensions: int, rows: int) -> tuple[Floats, Floats]:
    """Give each row two opposite points, so that all rows together cover a standard normal.

    The points are multiples of irrational steps (Kronecker's sequence), so any regular choice of
    rows has an even spread of them. The axes are for the two, the dimensions and the rows.
    """
    primes = (n for n in itertools.count(2) if all(n % k for k in range(2, n)))
    steps = np.sqrt(list(itertools.islice(primes, dimensions)))
    points = special.ndtri(np.outer(steps, np.arange(rows) + 0.5) % 1)
    return np.array([points, -points]), np.full(2, 0.5)


def check_bounded(averager: Averager, found: Floats, start: Floats) -> None:
    """Refuse a mean over effects that reach the pole of a link such as the inverse."""
    if is_bounded(averager) and (~(found * start > 0) & np.isfinite(start)).any():
        raise ArgumentError(
            f"On the {averager.scale.name} scale, the spread reaches values that no response has, "
            'so there is no mean over it. Use random="sample", without bias_adjust.'
        )
