"""How much each row sways a fit, from its leverage and its residuals (Williams 1987)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from quantling.core.numbers import Floats
from quantling.models.estimate import Estimate
from quantling.models.families.likelihood import Likelihood


class RowInfluence(NamedTuple):
    hat: Floats
    rest: Floats  # 1 - hat, or NaN for a row that fits itself
    error_ratio: Floats  # the residual standard deviation without the row, over that with it
    standardized: Floats
    studentized: Floats
    cooks_d: Floats


def row_influence(
    likelihood: Likelihood, estimate: Estimate, hat: Floats, df_residual: float | None
) -> RowInfluence:
    """Without `df_residual` the dispersion is held, as lme4 holds it."""
    deviance, pearson = (likelihood.residuals(estimate.eta, k) for k in ("deviance", "pearson"))
    rest, dispersion = np.where(hat < 1 - 1e-12, 1 - hat, np.nan), estimate.dispersion
    without_row = np.full(len(hat), dispersion)
    if df_residual is not None:
        without_row = (deviance @ deviance - deviance**2 / rest) / (df_residual - 1)
    studentized = np.sign(deviance) * np.sqrt(deviance**2 + hat * pearson**2 / rest)
    if estimate.family.estimates_dispersion:
        studentized /= np.sqrt(without_row)
    return RowInfluence(
        np.minimum(hat, 1),
        rest,
        np.sqrt(without_row / dispersion),
        deviance / np.sqrt(dispersion * rest),
        studentized,
        (pearson / rest) ** 2 * hat / (dispersion * hat.sum()),
    )
