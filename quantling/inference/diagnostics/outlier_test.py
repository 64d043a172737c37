"""`outlier_test`: whether the largest residuals are larger than so many rows would give."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import special

from quantling.core.arguments import check_number
from quantling.core.errors import ArgumentError
from quantling.inference.protocols import ModelLike, all_formulas, check_refittable, glance
from quantling.inference.results import ResultTable, inherited_doubts
from quantling.inference.tokens import frequencies, single_out


def outlier_test(model: ModelLike, cutoff: float = 0.05) -> ResultTable:
    """Test each row's studentized residual, with Bonferroni's correction for the number of rows.

    It lists the rows whose corrected `p_value` is under `cutoff`, or else the most extreme one. The
    test is exact for `lm`, and approximate for other models.

    References
    ----------
    Cook & Weisberg (1982), Residuals and Influence in Regression.

    Examples
    --------
    >>> import quantling as ql
    >>> m = ql.lmer("Reaction ~ Days + (Days | Subject)", ql.data("sleepstudy"))
    >>> outlier_test(m).row.tolist()
    [56, 59, 7]
    """
    model, cutoff = check_refittable(model, "outlier_test"), check_number("cutoff", cutoff, 0, 1)
    if model.family.is_categorical:
        raise ArgumentError("outlier_test needs one residual a row, which several outcomes lack.")
    counts, index, fit = frequencies(model), model.linear_map().frame.index, model
    if counts.max() > 1:  # each observation is tested, not a row's sum of them
        fit = single_out(model, np.arange(len(index)))
    found = fit.residuals("studentized").to_numpy()[: len(index)]
    if not (is_known := np.isfinite(found) & (counts > 0)).any():
        raise ArgumentError("The model fits every row exactly, so none can be an outlier.")
    df = glance(fit).get("df_residual", np.inf) - 1 if model.family.is_linear else np.inf
    plain = 2 * special.stdtr(df, -np.abs(found))
    frame = pd.DataFrame({"row": index.to_flat_index(), "statistic": found, "p_unadjusted": plain})
    frame["p_value"] = np.minimum(plain * counts[is_known].sum(), 1)
    frame = frame[is_known].sort_values("statistic", key=np.abs, ascending=False, ignore_index=True)
    count = int((frame["p_value"] < cutoff).sum())
    title = f"Bonferroni outlier test\nModel: {all_formulas(model)}"
    notes = () if count else (f"No row has a corrected p under {cutoff:g}. This is the nearest.",)
    return ResultTable(title, frame[: max(count, 1)], notes, inherited_doubts(model)).warned()
