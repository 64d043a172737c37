"""`performance`: how much a model explains."""

from __future__ import annotations

from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from quantling.core.errors import counted
from quantling.formula.values import numbers
from quantling.inference.diagnostics.icc import has_one_residual, measures_of, variance_parts
from quantling.inference.held_out import Classifies, held_out
from quantling.inference.protocols import (
    HasSmooths,
    Mixed,
    ModelLike,
    Refittable,
    check_refittable,
    grouping_variables,
)
from quantling.inference.results import FitMeasures
from quantling.inference.scoring import choice_scores, number_scores, scores
from quantling.inference.tokens import bic_notes, measures, tokens, variance

_ALSO_FIXED = ("c_index", "dxy", "accuracy", "brier", "r_squared", "r2_deviance", "rmse")


@runtime_checkable
class ScoresItself(Protocol):
    """A classifier."""

    def measures(self) -> FitMeasures: ...


def _adjusted_r_squared(model: HasSmooths, fit: pd.Series) -> float:
    """Return mgcv's measure, as it would be with a row for each observation."""
    counts, y = tokens(model), model.response.y
    if counts.max() == 1 or model.family.is_categorical:
        return float(fit.adj_r_squared)
    n = counts.sum()
    within = 0 if model.response.counts is None else counts @ (y * (1 - y)) / (n - 1)
    left, whole = (variance(x, counts) + within for x in (y - model.fitted().to_numpy(), y))
    return float(1 - left / whole * (n - 1) / (n - fit.edf))


def _small_sample_penalty(model: Refittable, fit: pd.Series) -> float:
    """Return what Hurvich & Tsai (1989) add to the AIC."""
    count = (fit.aic + 2 * fit.log_lik) / 2
    return (
        2 * count * (count + 1) / left if (left := tokens(model).sum() - count - 1) > 0 else np.inf
    )


def _on_new_data(model: Any, newdata: Any) -> FitMeasures:
    new = held_out(model, newdata)
    notes = (f"These describe {counted(len(new.frame), 'new row')}.", *new.notes)
    with np.errstate(all="ignore"):
        if isinstance(model, Classifies):
            if new.counts is None:
                values = number_scores(
                    numbers(new.frame.response), new.predicted, new.frame.weights
                )
            else:
                found = choice_scores(new.counts, new.predicted)
                values = {name: x for name, x in found.items() if not name.startswith("r2")}
            title = f"Performance of {model.formula}"
            return FitMeasures(title, pd.DataFrame([values]), notes, (), model.formula)
        values = scores(model, new.predicted.T, new)
        if grouping_variables(model):
            new = held_out(model, newdata, "~0")
            values |= _as_fixed(scores(model, new.predicted.T, new))
    # The mean that r2_deviance starts from would know nothing of an offset.
    unwanted = ("mse", "r2_deviance") if model.linear_map().frame.offset.any() else "mse"
    values = {name: value for name, value in values.items() if not name.startswith(unwanted)}
    return measures_of("Performance", model, values, *notes)


def _as_fixed(values: dict[str, float]) -> dict[str, float]:
    return {f"{name}_fixed": value for name, value in values.items() if name in _ALSO_FIXED}


def performance(model: ModelLike, newdata: Any = None) -> FitMeasures:
    """Measure how much a model explains. Each measure is an attribute of the result.

    Numbers get `r_squared` or `r2_deviance`, and `rmse`. Choices get `c_index`, `dxy`, `accuracy`
    and its `baseline`, `brier`, `r2_nagelkerke`, `r2_mcfadden` and `r2_tjur`. A mixed model adds
    `r2_marginal`, `r2_conditional` and `icc`, and the measures of prediction again without the
    random effects, with the suffix `_fixed`. `aic_c` is the AIC for small samples. A classifier is
    scored on its fitted rows, a forest out of bag, and `knn` leaving one out.

    With `newdata`, the measures of prediction are for those rows, and a new level of a random
    effect has an effect of zero. The baseline and each R² start from the new rows' own mean, so an
    R² can be negative.

    References
    ----------
    Nakagawa, Johnson & Schielzeth (2017), Journal of the Royal Society Interface 14(134).

    Examples
    --------
    >>> import quantling as ql
    >>> m = ql.lmer("Reaction ~ Days + (Days | Subject)", ql.data("sleepstudy"))
    >>> round(ql.performance(m).r2_conditional, 3)
    0.799
    """
    if isinstance(model, ScoresItself):
        return model.measures() if newdata is None else _on_new_data(model, newdata)
    model = check_refittable(model, "performance")
    if newdata is not None:
        return _on_new_data(model, newdata)
    fit, values = measures(model), scores(model, model.fitted().to_numpy())
    notes = ["These describe the rows that were fitted; validate estimates them for new ones."]
    if model.method.comparison == "squares":
        values |= {name: fit[name] for name in ("r_squared", "adj_r_squared", "sigma")}
    elif "r2_deviance" in values and "null_deviance" in fit:  # which allows for an offset
        values["r2_deviance"] = 1 - fit.deviance / fit.null_deviance
        if not model.family.estimates_dispersion:
            gain, most = np.expm1(
                np.array([fit.deviance - fit.null_deviance, -fit.null_deviance])
                / tokens(model).sum()
            )
            values["r2_nagelkerke"] = gain / most
    if isinstance(model, HasSmooths):
        values |= {"adj_r_squared": _adjusted_r_squared(model, fit), "edf": fit.edf}
    if isinstance(model, Mixed) and has_one_residual(model):
        fixed, groups, rest = variance_parts(model)
        random = sum(groups.values())
        values = {
            "r2_marginal": fixed / (fixed + random + rest),
            "r2_conditional": (fixed + random) / (fixed + random + rest),
            "icc": random / (random + rest),
            **values,
        }
    if grouping_variables(model):
        alone = scores(model, model.predict(type="response", re_form="~0").to_numpy())
        values |= _as_fixed(alone)
    values = {name: value for name, value in values.items() if not name.startswith("mse")}
    values |= {"aic": fit.aic, "aic_c": fit.aic + _small_sample_penalty(model, fit), "bic": fit.bic}
    return measures_of("Performance", model, values, *notes, *bic_notes(model))
