"""`ncv_test`: whether a linear model's errors have a constant variance.

statsmodels' test gives the same number, but loading it takes a second.
"""

from __future__ import annotations

import numpy as np

from quantling.core.errors import ArgumentError, DataError
from quantling.core.numbers import Floats
from quantling.formula.syntax import check_text, parse_sides
from quantling.htest.result import HTest
from quantling.htest.tails import chisq_upper
from quantling.inference.protocols import ModelLike, Refittable, check_refittable
from quantling.models.basis import orthonormalise


def least_squares_errors(model: ModelLike, function: str) -> tuple[Refittable, Floats, Floats]:
    """Return the fit, its rows' weights, and the weighted residuals of the rows that have any."""
    fit = check_refittable(model, function)
    if fit.method.comparison != "squares":
        raise ArgumentError(
            f"{function} is for lm. For other models, see dispformula= and ql.residual_acf."
        )
    weights = fit.linear_map().frame.weights
    errors = fit.residuals("pearson").to_numpy()[weights > 0]
    if not np.ptp(errors) > 1e-12 * np.abs(np.sqrt(weights) * fit.response.y).max():
        raise DataError(
            "The model fits every row exactly, or misses all alike: nothing can be tested."
        )
    return fit, weights, errors


def ncv_test(model: ModelLike, var_formula: str | None = None) -> HTest:
    """Test whether the errors' variance changes with the fitted values, by a score test.

    `var_formula`, such as "~ Frequency + Class", names other things that it may change with. The
    test assumes normal errors, and rejects too often if their tails are heavy. The effect size is
    the share of the squared errors' variance that is explained.

    References
    ----------
    Breusch & Pagan (1979), Econometrica 47, 1287-1294. Cook & Weisberg (1983), Biometrika 70, 1-10.

    Examples
    --------
    >>> import quantling as ql
    >>> round(ncv_test(ql.lm("Reaction ~ Days", ql.data("sleepstudy"))).statistic, 1)
    20.3
    """
    fit, weights, errors = least_squares_errors(model, "ncv_test")
    if var_formula is None:
        against, columns = "the fitted values", fit.fitted().to_numpy()
    else:
        against = parse_sides(check_text(var_formula))[1].text
        if (other := fit.refit(f". ~ {against}")).nobs != fit.nobs:
            raise DataError(f"{against} is missing in some of the rows that were fitted.")
        columns = other.model_matrix().to_numpy()
    matrix = np.asfortranarray(np.column_stack([np.ones(len(weights)), columns])[weights > 0])
    basis = orthonormalise(matrix, np.ones(len(errors)))
    if (df := basis.rank - 1) < 1:
        raise DataError(f"Nothing varies in {against}, so the variance cannot change with that.")
    excess = errors**2 / np.mean(errors**2) - 1
    explained = float(((excess @ basis.q) ** 2).sum() / len(errors))
    return HTest(
        method="Breusch-Pagan test of constant variance",
        data_name=f"the errors of {fit.formula}, against {against}",
        statistic=explained / 2,
        statistic_name="chi-squared",
        df=df,
        log_p=chisq_upper(explained / 2, df),
        effect_size=explained / max(excess @ excess, 1e-300),
        effect_size_name="eta squared",
        n=len(errors),
    )
