"""`boruta`: find all the predictors that matter to a forest more than chance would."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from quantling.classify.trees.random_forest import random_forest
from quantling.core import upward
from quantling.core.arguments import check_count, check_number
from quantling.core.errors import quietly
from quantling.core.runtime.parallel import Seed, progress, random_generator
from quantling.formula.terms import as_operand
from quantling.inference.results import ResultTable

_LEAST_SHADOWS, _SHADOW = 5, "(best shadow)"


@dataclass(frozen=True, eq=False, repr=False)
class Boruta(ResultTable):
    """The result of `boruta`. `formula` has the confirmed predictors.

    `history` has each run's importances, with that of the best shadow in its last column.
    """

    formula: str = ""
    history: Any = None

    def plot(self, ax: Any = None, *, size: Any = None) -> Any:
        """Draw a box of each predictor's importances, in the colour of its decision."""
        decisions = dict(zip(self.frame["variable"], self.frame["decision"], strict=True))
        runs = self.history.melt(var_name="Predictor", value_name="Importance").dropna()
        runs["Decision"] = runs["Predictor"].map(decisions).fillna("Shadow")
        order = self.history.median().sort_values(ascending=False).index
        runs["Predictor"] = pd.Categorical(runs["Predictor"], order)
        draw = upward.plot.raw.boxes.box
        return draw("Predictor ~ Importance", runs, groups="Decision", ax=ax, size=size)


def boruta(
    formula: str,
    data: Any,
    *,
    subset: Any = None,
    weights: Any = None,
    p_value: float = 0.01,
    max_runs: int = 100,
    ntree: int = 500,
    seed: Seed = None,
    workers: int | None = None,
) -> Boruta:
    """Confirm or reject each predictor, by comparing it with shuffled copies, or shadows.

    Each run grows a `random_forest` with new shadows. A predictor scores a hit if its scaled
    importance beats the best shadow's. It is confirmed once it has significantly more hits than
    half of the runs, and rejected and removed once it has fewer.

    Parameters
    ----------
    formula, data, subset, weights, ntree, seed, workers
        As for `random_forest`.
    p_value
        For the binomial tests, after Bonferroni's correction for the number of predictors.
    max_runs
        What is undecided after so many runs stays "Tentative".

    References
    ----------
    Kursa & Rudnicki (2010), Journal of Statistical Software 36(11).

    Examples
    --------
    >>> data = {"length": range(80), "mode": ["a", "b"] * 40, "order": ["NP"] * 50 + ["PP"] * 30}
    >>> boruta("order ~ mode + length", data, ntree=50, seed=1).formula
    'order ~ length'
    """
    alpha, generator = check_number("p_value", p_value, above=0, below=0.5), random_generator(seed)
    first = random_forest(formula, data, subset=subset, weights=weights, ntree=1)
    names, columns, response = first.as_columns()
    hits, decisions, history = np.zeros(len(names)), np.zeros(len(names)), []
    for run in progress(range(1, check_count("max_runs", max_runs, 10) + 1), "Boruta"):
        kept = np.flatnonzero(decisions >= 0)
        table = {f"x{k}": columns[k] for k in kept}
        for number, k in enumerate(np.resize(kept, max(len(kept), _LEAST_SHADOWS))):
            table[f"shadow{number}"] = columns[k].take(generator.permutation(len(response)))
        with quietly():
            forest = random_forest("y ~ .", table | {"y": response}, ntree=1, workers=workers)
        scores = forest.regrown_importance(ntree, generator)
        own, best = (
            scores.reindex([f"x{k}" for k in range(len(names))]),
            scores.filter(like="s").max(),
        )
        history.append([*own, best])
        hits += own.to_numpy() > best
        is_open, limit = decisions == 0, alpha / len(names)
        decisions[is_open & (bdtr(run - hits, run, 0.5) < limit)] = 1
        decisions[is_open & (bdtr(hits, run, 0.5) < limit)] = -1
        if decisions.all():
            break
    runs = pd.DataFrame(history, columns=[*names, _SHADOW])
    frame = runs.iloc[:, :-1].agg(["mean", "median", "min", "max"]).T.assign(hits=hits / len(runs))
    frame["decision"] = np.array(["Tentative", "Confirmed", "Rejected"])[decisions.astype(int)]
    variables = first.frame.formula.fixed.variables
    confirmed = " + ".join(as_operand(variables[names[k]]) for k in np.flatnonzero(decisions > 0))
    return Boruta(
        f"Boruta, after {len(runs)} runs\nModel: {first.formula}",
        frame.sort_values("median", ascending=False).reset_index(names="variable"),
        ("The numbers are scaled importances, and the share of the runs that beat every shadow.",),
        first.doubts,
        f"{first.frame.response_name} ~ {confirmed or 1}",
        runs,
    )
