"""Fit a description's fixed effects alone. That is all of a `glm`, and the start of the others."""

from __future__ import annotations

import math

import numpy as np

from quantling.core.doubt import Doubt
from quantling.core.numbers import Floats
from quantling.models.description import Description
from quantling.models.families import Family
from quantling.models.families.likelihood import Likelihood
from quantling.models.fitting.maximum_likelihood import maximum_likelihood, problem_of
from quantling.models.fitting.newton import Maximum
from quantling.models.fitting.separation import describe_separation


def fit_fixed_part(
    description: Description, start: Floats | None = None, is_start: bool = False
) -> tuple[Maximum, tuple[Doubt, ...], Floats | None]:
    """Return the maximum and, under separation, a doubt and the way that each coefficient runs."""
    main, columns, offset = description.main, description.columns, description.offset
    likelihood = description.family.likelihood(description.response)
    enough = 1e-14
    if is_start and likelihood.family.link.name in ("logit", "log"):
        # Under separation, each step moves some row's linear predictor by about 1. This is less.
        weights = description.response.weights
        enough = 0.3 * math.sqrt(weights[weights > 0].min() / weights.sum() / max(columns.width, 1))
    found = maximum_likelihood(likelihood, columns, offset, start, enough)
    if found.escape is None:
        return found, (), None
    if description.span is not None:  # nobody reads the doubts of a restricted model
        return found, (), np.zeros(len(description.transform))
    problem, escape = problem_of(likelihood, columns, offset), found.escape[: columns.width]
    if count := description.thresholds:  # they take up any shift that all rows share
        escape = np.r_[0, escape[1:]]
    others = columns.width - main.basis.rank if description.family.parts else 0

    def separated_rows(direction: Floats) -> int:
        return problem.separated_rows(np.r_[direction, np.zeros(others)])

    escape = escape[: len(escape) - others]
    doubt, signs = describe_separation(separated_rows, escape, main.basis, main.design)
    return found, (doubt,), np.r_[np.zeros(count), signs[1:]] if count else signs


def fits_better(family: Family, held: Likelihood, eta: Floats) -> bool:
    """Say whether another family gives the same linear predictor a higher likelihood."""
    other = family.likelihood(held.response)
    return other.log_lik(other.at(eta).deviance) > held.log_lik(held.at(eta).deviance)
