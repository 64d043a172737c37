"""`part_r2`: the share of the variance that some terms of a mixed model explain, and no others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from quantling.core.errors import ArgumentError, ModelError, check_choice
from quantling.core.runtime.parallel import Seed
from quantling.formula.terms import as_operand
from quantling.inference.diagnostics.icc import check_one_residual, fixed_variance, variance_parts
from quantling.inference.protocols import Mixed, ModelLike, all_formulas
from quantling.inference.refits.bootstrap import bootstrap
from quantling.inference.results import ResultTable, inherited_doubts


def _changes(model: Mixed, parts: Any) -> dict[str, str]:
    """Return the change of formula that takes out each part."""
    terms = model.linear_map().frame.formula.fixed
    variables = {name for term in terms.terms for name in term}
    if parts is None:
        parts = [name for name in terms.variables if name in variables]
    if not isinstance(parts, Mapping):
        listed = [parts] if isinstance(parts, str) else parts if isinstance(parts, Sequence) else []
        parts = {" + ".join(map(str, np.atleast_1d(x))): x for x in listed}
    if not parts or not all(parts.values()):
        raise ArgumentError('`parts` lists fixed effects of the model, as in ["a", ["b", "c"]].')
    changes = {}
    for name, own in parts.items():
        sets = [set(str(x).split(":")) for x in np.atleast_1d(own)]
        for names in sets:
            if not any(names <= set(term) for term in terms.terms):
                check_choice("parts", ":".join(sorted(names)), terms.labels)
        gone = [term for term in terms.terms if any(names <= set(term) for names in sets)]
        written = (":".join(as_operand(terms.variables[x]) for x in term) for term in gone)
        changes[str(name)] = " - ".join([". ~ .", *written])
    return changes


def _shares(changes: dict[str, str], is_conditional: bool, model: Any) -> pd.Series:
    fixed, groups, rest = variance_parts(model)
    random, found = sum(groups.values()), {"(all)": fixed}
    for name, change in changes.items():
        if not (reduced := model.refit(change)).converged:
            raise ModelError(f"The model without {name} has no finite optimum or did not reach it.")
        found[name] = max(fixed - fixed_variance(reduced), 0)
    return (pd.Series(found) + is_conditional * random) / (fixed + random + rest)


def part_r2(
    model: ModelLike,
    parts: Any = None,
    type: str = "marginal",
    *,
    nboot: int | None = None,
    level: float = 0.95,
    seed: Seed = None,
    workers: int | None = None,
) -> ResultTable:
    """Refit a mixed model without each part, and see how much less its fixed effects explain.

    The fall is a share of the full model's variance, and at least 0. The first row has the R² of
    `performance`.

    Parameters
    ----------
    parts
        A list of terms, or of lists of terms that go together; or a dict that names such lists.
        A term takes the interactions that contain it along. By default each predictor is a part.
    type
        "marginal", or "conditional", which adds the random effects' share to each row.
    nboot, level, seed, workers
        For intervals, from so many samples of a parametric `bootstrap`.

    References
    ----------
    Stoffel, Nakagawa & Schielzeth (2021), PeerJ 9, e11414.

    Examples
    --------
    >>> import quantling as ql
    >>> m = ql.lmer("Reaction ~ Days + (Days | Subject)", ql.data("sleepstudy"))
    >>> part_r2(m).estimate.round(3).tolist()
    [0.279, 0.279]
    """
    fit = check_one_residual(model, "part_r2")
    is_conditional = check_choice("type", type, ("marginal", "conditional")) == "conditional"
    shares = partial(_shares, _changes(fit, parts), is_conditional)
    title = f"Part R² ({type})\nModel: {all_formulas(fit)}"
    if nboot is None:
        frame = shares(fit).rename("estimate").rename_axis("term").reset_index()
        return ResultTable(title, frame, (), inherited_doubts(fit)).warned()
    found = bootstrap(fit, nboot, statistic=shares, level=level, seed=seed, workers=workers)
    return ResultTable(title, found.frame.drop(columns="bias"), found.notes, found.doubts)
