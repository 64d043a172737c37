"""The tables of what is asked of a model: tests of terms, marginal means, measures of fit."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from quantling.inference import results as inferred
from quantling.inference.averages.factor_weights import FactorWeights
from quantling.inference.means.estimates import Estimates
from quantling.inference.means.smooth_difference import PredictedSurface
from quantling.inference.means.tukey_hsd import TukeyTable
from quantling.inference.posterior.pp_check import PredictiveCheck
from quantling.inference.posterior.results import PosteriorTable
from quantling.inference.protocols import all_formulas
from quantling.inference.refits.bootstrap import Bootstrap
from quantling.inference.refits.power import PowerAnalysis
from quantling.inference.testing.ranova import RandomSimplification
from quantling.reporting import digits, layout
from quantling.reporting.layout import CHI_SQUARED, R_SQUARED, TableColumn, TableLayout
from quantling.reporting.markup import capitalised, italic, subscript

PARTIAL_ETA = f"η{subscript('p')}²"
# Measures that cannot exceed 1, and so have no leading zero.
_BOUNDED = {
    "r2_marginal": f"marginal {R_SQUARED}",
    "r2_conditional": f"conditional {R_SQUARED}",
    "r_squared": R_SQUARED,
    "adj_r_squared": f"adjusted {R_SQUARED}",
    "r2_deviance": f"deviance {R_SQUARED}",
    "r2_nagelkerke": f"Nagelkerke's {R_SQUARED}",
    "r2_mcfadden": f"McFadden's {R_SQUARED}",
    "r2_tjur": f"Tjur's {R_SQUARED}",
    "icc": "ICC",
    "adjusted": "adjusted ICC",
    "unadjusted": "unadjusted ICC",
    "c_index": italic("C"),
    "dxy": f"Somers' {italic('D')}{subscript('xy')}",
    "accuracy": "accuracy",
    "baseline": "baseline accuracy",
    "brier": "Brier score",
}
_UNBOUNDED = {"rmse": "RMSE", "sigma": f"residual {italic('SD')}", "aic": "AIC", "bic": "BIC"}
_UNBOUNDED |= {"sig_level": "α", "n": italic("n"), "sd": italic("SD")}
_UNBOUNDED |= {"ratio": "dispersion ratio", "statistic": CHI_SQUARED, "df": italic("df")}
_UNBOUNDED |= {"log_bf": "log Bayes factor", "error": "Monte Carlo error"}
_UNBOUNDED |= {"log_ml": "log marginal likelihood", "aic_c": "AICc"}
_HEADINGS = {
    "npar": "Parameters",
    "rss": f"Residual {italic('SS')}",
    "residual_deviance": "Residual deviance",
    "partial_eta_sq": PARTIAL_ETA,
    "gvif": "GVIF",
    "cooks_d": f"Cook's {italic('D')}",
    "sdev": italic("SD"),
}
_POSTERIOR = {"hypothesis": "Hypothesis", "prior": "Prior", "log_bf": f"BF{subscript('10')}"}
_POSTERIOR |= {"evid_ratio": "Evidence ratio", "post_prob": "Probability"}
_POSTERIOR |= {"rope_low": "ROPE", "rope_share": "% in ROPE"}
_HEADINGS |= {"elpd_diff": "Δelpd", "se_diff": f"{italic('SE')} of Δ", "elpd_loo": "elpd"}
_HEADINGS |= {"se_elpd_loo": italic("SE"), "p_loo": "Effective parameters"}
_HEADINGS |= {"observed": "Observed", "share_above": "Share above"}
_WORDS = """adjusted unadjusted bias component condition_index corrected cumulative failed group hat
measure optimism original power proportion row step taken test training"""
_HEADINGS |= {name: layout.in_words(name) for name in _WORDS.split()}


def measure(name: str, value: float, decimals: int = 3) -> tuple[str, str]:
    """Return the name and the value of a measure of fit."""
    if name in _BOUNDED:
        return _BOUNDED[name], digits.bounded(value, decimals)
    if name == "bf":
        return "Bayes factor", digits.odds(np.log(value)) if value else "0"
    if name == "p_value":
        return italic("p"), digits.p_value(value)
    text = digits.degrees(value) if name == "df" else digits.number(value)
    return _UNBOUNDED.get(name, name.replace("_", " ")), text


def level_of(result: inferred.ResultTable) -> float | None:
    """Return the coverage of a result's intervals."""
    if isinstance(result, PowerAnalysis):
        return 0.95
    has_level = isinstance(result, TukeyTable | Bootstrap | PredictedSurface)
    return result.level if has_level else None


def _with_test_letter(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    if "df" not in frame:  # a posterior's summary
        return frame, {"estimate": "Median", "post_prob": "Probability"}
    if np.isinf(frame["df"]).any():
        return frame.drop(columns="df"), {"statistic": italic("z")}
    return frame, {"statistic": italic("t")}


def _titled(
    result: inferred.ResultTable, columns: list[TableColumn], notes: tuple[str, ...]
) -> TableLayout:
    title, *lines = result.title.split("\n")
    sentences = [*(f"{line}." for line in lines), *notes]
    return layout.table_of(columns, title, layout.note_paragraphs(sentences, result.doubts))


def plain_table(result: inferred.ResultTable) -> TableLayout:
    frame, headings = result.tidy(), dict(_HEADINGS)
    if isinstance(result, inferred.AnovaTable):
        headings["statistic"] = italic("F") if result.test == "F" else CHI_SQUARED
    elif isinstance(result, RandomSimplification):
        headings["statistic"] = CHI_SQUARED
        frame["taken"] = np.where(frame["taken"], "yes", "no")
    elif isinstance(result, TukeyTable):
        frame, letter = _with_test_letter(frame)
        headings |= letter | {"estimate": "Difference"}
    columns = layout.columns_of(frame, headings, level_of(result))
    if isinstance(result, PredictiveCheck):
        names = {"term": "Statistic", "estimate": "Predicted", "conf_int": "Central 95%"}
        names |= {"group": str(result.group)}
        columns = [own._replace(heading=names.get(own.name, own.heading)) for own in columns]
    if isinstance(result, inferred.AnovaTable | RandomSimplification):
        columns = layout.blanked(columns)
    return _titled(result, columns, result.all_notes())


def posterior_table(result: PosteriorTable) -> TableLayout:
    frame = result.tidy().drop(columns=["star", "level", "scale", "bf"], errors="ignore")
    if "rope_share" in frame:
        limits = zip(frame["rope_low"], frame.pop("rope_high"), strict=True)
        frame["rope_low"] = [f"[{digits.number(a)}, {digits.number(b)}]" for a, b in limits]
        frame["rope_share"] *= 100
    with np.errstate(divide="ignore"):
        logs: dict[str, Any] = {
            "evid_ratio": np.log(frame.get("evid_ratio", 1)),
            "log_bf": frame.get("log_bf"),
        }
    columns = [
        column._replace(cells=list(map(digits.odds, logs[column.name])))
        if column.name in logs
        else column
        for column in layout.columns_of(frame, _POSTERIOR, result.level)
    ]
    return _titled(result, layout.credible(columns), (f"Model: {result.formula}.", *result.notes))


def measures_table(result: inferred.FitMeasures) -> TableLayout:
    values = {str(name): value for name, value in result.tidy().iloc[0].items()}
    own = {name: measure(name, x) for name, x in values.items() if not name.endswith("_fixed")}
    columns = [
        TableColumn("measure", "Measure", [capitalised(name) for name, _ in own.values()], True),
        TableColumn("value", "Value", [text for _, text in own.values()]),
    ]
    if len(own) < len(values):
        alone = [measure(n, values[f"{n}_fixed"])[1] if f"{n}_fixed" in values else "" for n in own]
        columns.append(TableColumn("fixed", "Without random effects", alone))
    return _titled(result, columns, result.notes)


def factor_weights_table(result: FactorWeights) -> TableLayout:
    sections = []
    for term, spread, p, rows in result.groups():
        lines = [
            [
                row["level"],
                digits.fixed(row["estimate"]),
                *(
                    [
                        digits.bounded(row["weight"]),
                        digits.count(row["n"]),
                        digits.fixed(row["percent"], 1),
                    ]
                    if row["n"] >= 0
                    else [""] * 3
                ),
            ]
            for row in rows.to_dict("records")
        ]
        lines += [[italic("Range"), "", f"{spread:.0f}", "", ""]] * bool(spread >= 0)
        text = digits.p_value(p)
        test = f" ({italic('p')} {'' if text[0] in '<>' else '= '}{text})" if p >= 0 else ""
        sections.append(layout.Section(term + test, lines))
    header = ["Factor", "Log-odds", "Weight", italic("N"), "%"]
    titled = _titled(result, [], result.notes)
    return TableLayout(header, [True, *[False] * 4], sections, titled.title, titled.notes)


def estimates_table(result: Estimates) -> TableLayout:
    frame, headings = _with_test_letter(result.tidy())
    headings |= {str(name): str(name) for name in result.labels if name not in ("contrast", "term")}
    if ratio := result.ratio_name:
        headings["estimate"] = capitalised(ratio)
    columns = layout.columns_of(frame, headings, result.level, are_ratios=bool(ratio))
    columns = columns if result.draws is None else layout.credible(columns)
    notes = [f"Model: {all_formulas(result.model)}.", *result.all_notes()]
    if frame["estimate"].isna().any():
        notes.append("A dash marks what cannot be estimated.")
    return layout.table_of(columns, result.title, layout.note_paragraphs(notes, result.doubts))
