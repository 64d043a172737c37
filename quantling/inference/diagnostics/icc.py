"""`icc`: the share of the variance that lies between groups."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from quantling.core.errors import ArgumentError
from quantling.core.numbers import Floats
from quantling.inference.protocols import (
    Mixed,
    ModelLike,
    Refittable,
    all_formulas,
    check_mixed,
    dispersion,
    is_mean_alone,
)
from quantling.inference.results import FitMeasures, ResultTable, inherited_doubts
from quantling.inference.tokens import tokens, variance
from quantling.models.families.univariate import UnivariateFamily
from quantling.models.protocols import Fitted

_LATENT_VARIANCES = {"logit": math.pi**2 / 3, "probit": 1.0, "cloglog": math.pi**2 / 6}
_LATENT_VARIANCES["loglog"] = _LATENT_VARIANCES["cloglog"]


def measures_of(title: str, model: Fitted, values: dict[str, float], *notes: str) -> FitMeasures:
    frame = pd.DataFrame([values])
    return FitMeasures(
        f"{title} of {all_formulas(model)}",
        frame,
        notes,
        inherited_doubts(model),
        all_formulas(model),
    ).warned()


def _added_variances(model: Mixed, counts: Floats) -> dict[str, float]:
    """Return the variance that each grouping factor adds to the mean observation."""
    found: dict[str, float] = {}
    for block in model.random_blocks():
        added = float(np.average(block.variances, weights=counts))
        found[block.group] = found.get(block.group, 0) + added
    return found


def _residual_variance(model: Mixed, counts: Floats) -> float:
    family, response = model.family, model.response
    if response.is_choice:  # for a multinomial, this holds for each comparison
        return _LATENT_VARIANCES.get(family.link.name, math.nan)
    assert isinstance(family, UnivariateFamily)
    if family.kind == "count" and family.link.name == "log":
        terms = model.linear_map().frame.formula.fixed
        kept = [f"({bar.text})" for bar in terms.bars] + [node.text for node in terms.offsets]
        null = model.refit(f". ~ 1 + {' + '.join(kept)}")
        centre = np.average(null.predict(re_form="~0"), weights=counts)
        mean = np.exp([centre + sum(_added_variances(null, counts).values()) / 2])
    else:
        mean = np.array([np.average(response.y, weights=response.weights)])
    slope = family.link.slope(family.link.apply(mean))  # the delta method
    rest = dispersion(model) * (family.variance(mean) / slope**2).item()
    return math.log1p(rest) if family.link.name == "log" else rest


def has_one_residual(model: Fitted) -> bool:
    """Say whether what the linear predictor leaves has a known variance on the link's scale."""
    family = model.family
    return (
        is_mean_alone(model)
        and family.link.name != "cauchit"
        and not (family.kind == "binary" and family.parameters)
    )


def check_one_residual(model: ModelLike, function: str) -> Mixed:
    if not has_one_residual(fit := check_mixed(model, function)):
        raise ArgumentError(
            f"{function} needs one residual variance on the scale of the link, which a model of "
            "this family, or with other formulas, does not have. var_corr() gives the groups' "
            "variances."
        )
    return fit


def fixed_variance(model: Refittable) -> float:
    eta = model.linear_map().linear(model.model_matrix().to_numpy())
    return float(variance(eta, tokens(model)).mean())


def variance_parts(model: Mixed) -> tuple[float, dict[str, float], float]:
    """Return the variance of the fixed part, of each grouping factor and of the rest.

    They are on the scale of the link (Nakagawa, Johnson & Schielzeth 2017).
    """
    counts = tokens(model)
    return fixed_variance(model), _added_variances(model, counts), _residual_variance(model, counts)


def icc(model: ModelLike, by_group: bool = False) -> ResultTable:
    """Return the share of the variance that lies between groups.

    `adjusted` leaves the fixed effects' variance out of the total, and `unadjusted` counts it.
    `by_group` gives a row for each grouping factor.

    References
    ----------
    Nakagawa, Johnson & Schielzeth (2017), Journal of the Royal Society Interface 14(134).

    Examples
    --------
    >>> import quantling as ql
    >>> m = ql.lmer("Reaction ~ Days + (Days | Subject)", ql.data("sleepstudy"))
    >>> round(ql.icc(m).adjusted, 2)
    0.72
    """
    model = check_one_residual(model, "icc")
    fixed, groups, rest = variance_parts(model)
    total = sum(groups.values()) + rest
    if by_group:
        shares = np.array(list(groups.values()))
        frame = pd.DataFrame(
            {
                "group": list(groups),
                "adjusted": shares / total,
                "unadjusted": shares / (total + fixed),
            }
        )
        return ResultTable(
            f"Intraclass correlations of {all_formulas(model)}", frame, (), inherited_doubts(model)
        ).warned()
    values = {"adjusted": (total - rest) / total, "unadjusted": (total - rest) / (total + fixed)}
    return measures_of("Intraclass correlation", model, values)
