"""`durbin_watson_test`: whether a linear model's neighbouring errors are correlated.

statsmodels has the statistic, but no p-value.
"""

from __future__ import annotations

import math

import numpy as np

from quantling.core.arguments import match_choice
from quantling.core.errors import DataError
from quantling.htest.result import HTest
from quantling.htest.tails import f_tails
from quantling.inference.diagnostics.ncv_test import least_squares_errors
from quantling.inference.protocols import ModelLike
from quantling.models.basis import orthonormalise

_SIDES = {x: x for x in ("two.sided", "greater", "less")} | {
    "positive": "greater",
    "negative": "less",
}


def durbin_watson_test(model: ModelLike, alternative: str = "two.sided") -> HTest:
    """Test whether each row's error resembles that of the row before, in the order of the data.

    The `statistic` is near 2 if it does not, and lower if the correlation is positive. Its p-value
    is from the beta distribution that has its exact mean and variance. `alternative` may also be
    "positive" or "negative".

    References
    ----------
    Durbin & Watson (1971), Biometrika 58, 1-19.

    Examples
    --------
    >>> import quantling as ql
    >>> round(durbin_watson_test(ql.lm("Reaction ~ Days", ql.data("sleepstudy"))).statistic, 2)
    0.7
    """
    side = _SIDES[match_choice("alternative", alternative, _SIDES)]
    fit, weights, errors = least_squares_errors(model, "durbin_watson_test")
    matrix = (fit.model_matrix().to_numpy() * np.sqrt(weights)[:, None])[weights > 0]
    n = len(errors)
    q = orthonormalise(np.asfortranarray(matrix), np.ones(n)).q / math.sqrt(n)
    if (df := n - q.shape[1]) < 2:
        raise DataError("durbin_watson_test needs at least 2 residual degrees of freedom.")
    # The statistic is e'Ae / e'e. These are the traces of MA and of its square, where e = My.
    steps = np.diff(q, axis=0)
    inner, bends = steps.T @ steps, np.diff(steps, axis=0, prepend=0, append=0)
    first, second = 2 * n - 2 - inner.trace(), 6 * n - 8 - 2 * (bends**2).sum() + (inner**2).sum()
    mean, variance = first / df / 4, (second - first**2 / df) / (8 * df * (df + 2))
    size = 2 * (mean * (1 - mean) / variance - 1)
    statistic, r = np.array([(np.diff(errors) ** 2).sum(), errors[1:] @ errors[:-1]]) / (
        errors @ errors
    )
    # The odds of a beta variable are a multiple of an F variable.
    tails = f_tails((4 / statistic - 1) * mean / (1 - mean), (1 - mean) * size, mean * size)
    return HTest(
        method="Durbin-Watson test",
        data_name=f"the errors of {fit.formula}",
        statistic=statistic,
        statistic_name="DW",
        log_p=tails.log_p(side),
        null_value=0,
        null_name="autocorrelation",
        alternative=side,
        effect_size=r,
        effect_size_name="r",
        n=n,
    )
