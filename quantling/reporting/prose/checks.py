"""The reports of measures of fit, the bootstrap and power."""

from __future__ import annotations

import math
from collections.abc import Iterator

from quantling.classify.boruta import Boruta
from quantling.inference.averages.factor_weights import FactorWeights
from quantling.inference.diagnostics.boxcox import BoxCox
from quantling.inference.imputation.pool import PooledEstimates
from quantling.inference.refits.analytic_power import AnalyticPower
from quantling.inference.refits.bootstrap import Bootstrap
from quantling.inference.refits.power import PowerAnalysis
from quantling.inference.results import FitMeasures
from quantling.reporting import digits
from quantling.reporting.layout import CHI_SQUARED, R_SQUARED
from quantling.reporting.markup import italic, series
from quantling.reporting.prose import phrases
from quantling.reporting.prose.phrases import Report, is_known
from quantling.reporting.tables.inference_tables import measure

_CRITERIA = ("aic", "aic_c", "bic")
_ON_THE_LINK = ("r2_marginal", "r2_conditional", "icc")


def _listed(values: dict[str, float]) -> str:
    pairs = (measure(name, value, 2) for name, value in values.items())
    return series(f"{name} = {text}" for name, text in pairs)


def _fit(values: dict[str, float]) -> Iterator[str]:
    alone = {n.removesuffix("_fixed"): x for n, x in values.items() if n.endswith("_fixed")}
    own = {n: x for n, x in values.items() if not n.endswith("_fixed") and n not in _CRITERIA}
    if shares := {name: own.pop(name) for name in _ON_THE_LINK if name in own}:
        yield f"The shares of the variance were {_listed(shares)}."
    if own:
        yield f"{'With the random effects, the' if alone else 'The'} model had {_listed(own)}."
    if alone:
        yield f"Without them, it had {_listed(alone)}."
    if criteria := {name: x for name, x in values.items() if name in _CRITERIA}:
        yield f"The information criteria were {_listed(criteria)}."


def report_analytic_power(result: AnalyticPower) -> Report:
    values = {str(name): x for name, x in result.tidy().iloc[0].items()}
    found, names = (
        values.pop(result.found),
        {"sig_level": "α", "n": italic("n"), "sd": italic("SD")},
    )
    given = series(f"{names.get(name, name)} = {x:g}" for name, x in values.items())
    methods = [f"The p{result.title[1:]} was computed analytically, where {result.notes[0]}"]
    sentence = {
        "power": f"the power was {digits.percent(round(found, 3))}",
        "n": f"{italic('n')} = {math.ceil(found - 1e-9):,} was needed",
    }.get(result.found, f"{names.get(result.found, result.found)} had to be {digits.number(found)}")
    return phrases.compose(methods, [f"With {given}, {sentence}."])


def report_factor_weights(result: FactorWeights) -> Report:
    methods = [
        f"Factor weights were computed from the logistic model {result.formula}.",
        *result.notes,
    ]
    sentences = []
    for term, spread, p, rows in result.groups():
        test = f"was {phrases.verdict(p)}, {phrases.p_is(p)}" if is_known(p) else "had no test"
        levels = series(
            f"{digits.bounded(row['weight'])} for {row['level']} "
            f"({row['percent']:.1f}% of {digits.count(row['n'])})"
            if is_known(row["weight"] + row["percent"])
            else f"{digits.fixed(row['estimate'])} in log-odds for {row['level']}"
            for row in rows.dropna(subset="estimate").to_dict("records")
        )
        sentences.append(f"{phrases.effect_of(term)} {test}.")
        if is_known(spread):
            sentences.append(f"Its weights were {levels}, a range of {spread:.0f}.")
        elif levels:
            sentences.append(f"It was {levels}.")
    is_void = phrases.lacks_optimum(result.doubts)
    return phrases.compose(methods, [phrases.NO_TESTS] if is_void else sentences, result.doubts)


def report_measures(result: FitMeasures) -> Report:
    values = {str(name): x for name, x in result.tidy().iloc[0].items() if is_known(x)}
    formula = result.formula
    if "statistic" in values:
        methods = [
            f"The model {formula} was tested for overdispersion, by comparing Pearson's "
            f"{CHI_SQUARED} with the residual degrees of freedom.",
            *result.notes,
        ]
        if "p_value" not in values:
            return phrases.compose(methods, ["No degrees of freedom were left."], result.doubts)
        test = phrases.statistic(CHI_SQUARED, values["statistic"], values["df"])
        sentence = (
            f"The overdispersion was {phrases.verdict(values['p_value'])}, ratio = "
            f"{digits.number(values['ratio'])}, {test}, {phrases.p_is(values['p_value'])}."
        )
        return phrases.compose(methods, [sentence], result.doubts)
    methods = [f"The model {formula} was assessed on the rows to which it was fitted."]
    if "r2_marginal" in values:
        methods.append(
            f"Marginal and conditional {R_SQUARED} and the intraclass correlation (ICC) follow "
            "Nakagawa, Johnson, and Schielzeth (2017)."
        )
    return phrases.compose(methods, _fit(values), result.doubts)


def report_bootstrap(result: Bootstrap) -> Report:
    how = {
        "parametric": "a parametric bootstrap, with responses simulated from the fitted model",
        "case": "a bootstrap that resampled observations",
        "group": f"a cluster bootstrap that resampled the levels of {result.by}",
    }
    refits = len(result.replicates)
    methods = [
        f"Standard errors and {digits.percent(result.level)} percentile intervals for the model "
        f"{result.formula} came from {how[result.method]}.",
        f"Of the {refits:,} refits, {result.failed:,} failed and were left out."
        if result.failed
        else f"All {refits:,} refits succeeded.",
    ]
    results = (
        f"The estimate of {row['term']} was {phrases.estimate('', row, result.level)}."
        if is_known(row["estimate"])
        else f"There was no estimate of {row['term']}."
        for row in result.frame.to_dict("records")
    )
    return phrases.compose(methods, results, result.doubts)


def report_power(result: PowerAnalysis) -> Report:
    which = "of each size " if len(result.frame) > 1 else ""
    failed = int(result.frame["failed"].sum())
    methods = [
        f"The power to detect the effect of {result.term} at α = "
        f"{digits.level(result.alpha)} was estimated from {result.nsim:,} studies "
        f"{which}simulated from the model {result.formula}.",
        f"The true effect was taken to be {result.assumed}.",
        "Intervals are exact binomial (Clopper–Pearson) intervals.",
        result.meaning,
        f"The {failed:,} fits that failed counted as not significant." if failed else "",
    ]
    results = []
    for row in result.frame.to_dict("records"):
        sizes = [f"{row[name]:,} levels of {name}" for name in result.sizes if name != "rows"]
        size = series([*sizes, f"{digits.count(row['nobs'])} observations"])
        power, low, high = (f"{row[name]:.1%}" for name in ("power", "conf_low", "conf_high"))
        results.append(f"With {size}, the power was {power}, {phrases.interval(low, high, 0.95)}.")
    return phrases.compose(methods, results, result.doubts)


def report_pooled(result: PooledEstimates) -> Report:
    methods = [
        f"The model {result.formula} was fitted to {result.m} imputations, and its estimates were "
        "pooled by Rubin's (1987) rules, with the degrees of freedom of Barnard and Rubin (1999)."
    ]
    results = []
    for row in result.frame.dropna().to_dict("records"):
        b, error, low, high = (
            digits.number(row[name]) for name in ("estimate", "std_error", "conf_low", "conf_high")
        )
        name = ": ".join(str(row[key]) for key in result.frame.loc[:, :"term"])
        results.append(
            f"The coefficient {name} was {phrases.verdict(row['p_value'])}, {italic('b')} = {b}, "
            f"{italic('SE')} = {error}, {phrases.interval(low, high, result.conf_level)}, "
            f"{phrases.statistic('t', row['statistic'], row['df'])}, "
            f"{phrases.p_is(row['p_value'])}."
        )
    return phrases.compose(methods, results, result.doubts)


def report_boxcox(result: BoxCox) -> Report:
    best, low, high = (digits.fixed(x) for x in (result.estimate, *result.conf_int))
    methods = ["A power of the response was chosen by its likelihood (Box & Cox, 1964)."]
    limits = phrases.interval(low, high, result.conf_level)
    return phrases.compose(methods, [f"The best was λ = {best}, {limits}."], result.doubts)


def report_boruta(result: Boruta) -> Report:
    methods = [
        f"Predictors were compared with shuffled copies in {len(result.history)} random forests, "
        "by the Boruta algorithm (Kursa & Rudnicki, 2010)."
    ]
    groups = result.frame.groupby("decision")["variable"]
    results = [f"{decision}: {series(names)}." for decision, names in groups]
    return phrases.compose(methods, results, result.doubts)
