"""A first guess at Σ, from how much the levels' scores vary without any random effects.

For a level with information g, a score has the variance g + g²σ². Each grouping factor is taken
alone, which is exact for a balanced design with one factor, and costs no factorisation.
"""

from __future__ import annotations

from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from quantling.core.numbers import Floats
from quantling.models.mixed.optimiser import Deviance, S
from quantling.models.mixed.parameters import FactorLayout
from quantling.models.mixed.solver.columns import outer_sum
from quantling.models.mixed.solver.system import Layout

_LEAST = 0.2  # of a level's error variance; from zero, the deviance has no slope to follow


class HasScores(Deviance[S], Protocol[S]):
    pattern: Layout

    def level_scores(self, fixed: Floats) -> tuple[Floats, Floats]:
        """Return Z' times the rows' scores, and the diagonal of Z'WZ, where Σ is zero."""


def moment_start(deviance: HasScores[S], layout: FactorLayout, fixed: Floats) -> Floats:
    """Return a root of the guess."""
    pattern, (scores, information) = deviance.pattern, deviance.level_scores(fixed)
    roots = np.sqrt(np.abs(information) + 1e-300)
    excess = outer_sum(pattern, scores / roots, scores / roots) - pattern.levels
    guess, factor = excess / outer_sum(pattern, roots, roots), layout.identity.copy()
    for span in layout.blocks:
        if np.isfinite(guess[span, span]).all():
            sizes, axes, _ = lapack.dsyev(guess[span, span])
            factor[span, span] = axes * np.sqrt(np.maximum(sizes, _LEAST * layout.noise[span] ** 2))
    return factor
