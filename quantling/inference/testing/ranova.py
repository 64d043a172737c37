"""`ranova` and `simplify_random`: tests of random effects, and a choice by those tests."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from quantling.core.arguments import check_number
from quantling.core.errors import ArgumentError, listing, warn
from quantling.formula.terms import RandomTerm
from quantling.inference.protocols import (
    Mixed,
    ModelLike,
    all_formulas,
    check_mixed,
    glance,
    is_reml,
)
from quantling.inference.results import AnovaTable, ResultTable, inherited_doubts, lay_out
from quantling.models.mixed.structure import RandomColumn, RandomStructure, with_bars, write_bar

_NO_GAIN = 1e-4  # in deviance, for a variance that is zero


class _Likelihood(NamedTuple):
    npar: int
    log_lik: float
    model: Mixed | None  # None without random terms

    @classmethod
    def of(cls, model: Mixed) -> _Likelihood:
        fit = glance(model)
        return cls(int(fit["n_par"]), float(fit["log_lik"]), model)

    def row(self, other: _Likelihood | None = None) -> dict[str, float]:
        """Describe this fit, and test it against a larger or a smaller one."""
        own = {"npar": self.npar, "log_lik": self.log_lik, "aic": 2 * (self.npar - self.log_lik)}
        if other is None:
            return own
        small, large = sorted((self, other), key=lambda fit: fit.npar)
        statistic, df = max(2 * (large.log_lik - small.log_lik), 0), large.npar - small.npar
        p_value = float(special.chdtrc(df, statistic)) if df else math.nan
        return own | {"df": df, "statistic": statistic, "p_value": p_value}


def _refit(model: Mixed, formula: str) -> _Likelihood:
    if "|" in formula or any(
        part.random for part in model.linear_map().frame.formula.parts.values()
    ):
        return _Likelihood.of(model.refit(formula))
    variances = model.random_structure().parameter_count
    return _Likelihood(_Likelihood.of(model).npar - variances, model.log_lik_without_random(), None)


def _structure(model: Mixed, function: str) -> RandomStructure:
    if not (structure := model.random_structure()).columns:
        raise ArgumentError(f"{function} is for the random terms of the main formula. It has none.")
    return structure


def _reductions(structure: RandomStructure) -> Iterator[tuple[str, str]]:
    """Yield the name of each part that may go, and the formula without it."""
    bars = {term: structure.bar(term, (), term.correlated) for term in structure.terms}
    for owner, bar in bars.items():
        own = [column for column in structure.columns if column.owner is owner]
        terms = list(dict.fromkeys(column.term for column in own))
        if len(terms) == 1 and own[0].factors and len(own) > 1:  # a variance for each level
            simpler = bars | {owner: write_bar("1", owner, True)}
            yield (
                f"{':'.join(terms[0])} in {bar}",
                with_bars(structure.formula, [*simpler.values()]),
            )
            continue
        for term in terms:
            # An intercept is a margin only of the slopes that it is correlated with.
            is_margin = any(set(term) < set(other) for other in terms)
            if not is_margin or not (term or owner.correlated):
                name = f"{':'.join(term) or '(Intercept)'} in {bar}" if len(terms) > 1 else bar
                yield name, structure.text([column for column in own if column.term == term])


def ranova(model: ModelLike) -> AnovaTable:
    """Test each random slope that no other contains, and each lone intercept, by leaving it out.

    A REML fit is compared by REML, as in lmerTest.

    References
    ----------
    Kuznetsova, Brockhoff & Christensen (2017), Journal of Statistical Software 82(13), 1-26.

    Examples
    --------
    >>> import quantling as ql
    >>> m = ql.lmer("Reaction ~ Days + (Days | Subject)", ql.data("sleepstudy"))
    >>> ql.ranova(m).tidy()[["term", "df", "statistic"]].round(1).values.tolist()[1]
    ['Days in (1 + Days | Subject)', 2.0, 42.8]
    """
    model = check_mixed(model, "ranova")
    whole, reductions = _Likelihood.of(model), _reductions(_structure(model, "ranova"))
    fits = {name: _refit(model, formula) for name, formula in reductions}
    rows = [{"term": name} | fit.row(whole) for name, fit in fits.items()]
    notes = ("The likelihoods are REML's.",) * is_reml(model)
    return AnovaTable(
        f"Deletions of random effects\nModel: {all_formulas(model)}",
        pd.DataFrame([{"term": "<none>"} | whole.row(), *rows]),
        (*notes, "The tests are conservative, as a variance cannot be negative."),
        inherited_doubts(model, *(fit.model for fit in fits.values() if fit.model)),
        "random",
        "LR",
        formulas=(all_formulas(model),),
    ).warned()


@dataclass(frozen=True, eq=False, repr=False)
class RandomSimplification(ResultTable):
    """The result of `simplify_random`, with a row for each `step` that was tried.

    `model` is the one chosen, and `formula` is its formula. The result can stand for that model
    in `emmeans`, `anova`, `model_table` and the like.
    """

    model: Mixed = field(kw_only=True)

    @property
    def formula(self) -> str:
        return self.model.formula

    def _body(self) -> str:
        headings = {"step": "", "df": "Df", "log_lik": "logLik", "aic": "AIC"}
        headings |= {"statistic": "LR Chisq", "p_value": "Pr(>Chisq)"}
        return lay_out(self.frame, headings)


def simplify_random(model: ModelLike, alpha: float = 0.2) -> RandomSimplification:
    """Reduce a maximal random structure to what the data support, column by column.

    The steps are those of Bates and others. The correlations are removed. Each column of slopes
    is then tested, from the smallest variance up, and goes unless its likelihood-ratio test has a
    p-value below `alpha`. An intercept goes only if it has no variance. Last, each term gets its
    correlations back if they pass the same test and leave the fit regular.

    Parameters
    ----------
    model
        A mixed model with all the slopes that the design allows. It may be singular.
    alpha
        The default is that of Matuschek and others, which keeps the size of the fixed effects'
        tests close to that of the maximal model.

    References
    ----------
    Bates, Kliegl, Vasishth & Baayen (2015), Parsimonious mixed models, arXiv:1506.04967.
    Matuschek, Kliegl, Vasishth, Baayen & Bates (2017), Journal of Memory and Language 94, 305-315.

    Examples
    --------
    >>> import quantling as ql
    >>> m = ql.lmer("Reaction ~ Days + (Days | Subject)", ql.data("sleepstudy"))
    >>> ql.simplify_random(m).formula
    'Reaction ~ Days + (1 + Days || Subject)'
    """
    first = check_mixed(model, "simplify_random")
    alpha, current = check_number("alpha", alpha, above=0, below=1), _Likelihood.of(first)
    rows: list[dict[str, Any]] = [{"step": "Start", "taken": True} | current.row()]
    structure = _structure(first, "simplify_random")
    if (plain := structure.text(correlated=())) != structure.text():
        whole, current = current, _refit(first, plain)
        rows.append({"step": "Remove the correlations", "taken": True} | current.row(whole))
    assert current.model
    structure, sizes = current.model.random_structure(), current.model.column_variances()
    without, correlated, dropped = list[RandomColumn](), list[RandomTerm](), list[str]()
    for column in sorted(structure.columns, key=lambda c: (not c.term, sizes[c])):
        assert current.model
        is_last = len(without) + 1 == len(structure.columns)
        if is_last or not (column.term or current.model.is_singular):
            continue
        trial = _refit(first, structure.text([*without, column]))
        row = trial.row(current)
        name = f"{column.name} by {column.owner.group_name}"
        if taken := not row["p_value"] < alpha if column.term else row["statistic"] < _NO_GAIN:
            current, without, dropped = trial, [*without, column], [*dropped, name]
        rows.append({"step": f"Drop {name}", "taken": taken} | row)
    for owner in structure.terms:
        if _width(structure, owner, without) > 1:
            trial = _refit(first, structure.text(without, [*correlated, owner]))
            assert trial.model
            row, is_sound = (
                trial.row(current),
                trial.model.converged and not trial.model.is_singular,
            )
            if taken := row["p_value"] < alpha and is_sound:
                current, correlated = trial, [*correlated, owner]
            step = f"Add the correlations by {owner.group_name}"
            rows.append({"step": step + " (singular)" * (not is_sound), "taken": taken} | row)
    assert current.model
    kept = listing(owner.group_name for owner in correlated)
    remark = (
        f"The random effects were reduced from those of {first.formula} by the steps of Bates et "
        f"al. (2015), with likelihood-ratio tests at alpha = {alpha:g}. "
        + (
            f"The variances of {listing(dropped, 99)} were dropped"
            if dropped
            else "No variance was dropped"
        )
        + (
            f", and correlations were kept by {kept}."
            if kept
            else ", and no correlations were kept."
        )
    )
    chosen = current.model.with_remark(remark)
    for doubt in chosen.doubts:
        if doubt not in first.doubts:
            warn(doubt)
    return RandomSimplification(
        f"Simplification of the random effects\nModel: {all_formulas(first)}",
        pd.DataFrame(rows).assign(taken=np.array([bool(row["taken"]) for row in rows])),
        (remark, f"Chosen: {all_formulas(chosen)}"),
        inherited_doubts(chosen),
        model=chosen,
    )


def _width(structure: RandomStructure, owner: RandomTerm, without: list[RandomColumn]) -> int:
    kept = (c for c in structure.columns if c.owner is owner and c not in without)
    return sum(len(column.places) for column in kept)
