"""One model's share of a regression table: its numbers, and the cells that show them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import pandas as pd

from quantling.inference.diagnostics.performance import performance
from quantling.inference.posterior.protocols import Sampled
from quantling.inference.protocols import Refittable
from quantling.inference.tokens import tokens
from quantling.models.protocols import Fitted
from quantling.reporting import digits, facts, layout, posterior_facts
from quantling.reporting.markup import capitalised, italic

MEASURES = ("sigma", "dispersion", "r_squared", "adj_r_squared", "log_lik", "aic", "bic")
SIZES = ("nobs", "levels")
_LABELS = {
    "sigma": f"Residual {italic('SD')}",
    "r2_marginal": f"Marginal {layout.R_SQUARED}",
    "r2_conditional": f"Conditional {layout.R_SQUARED}",
    "r2_nagelkerke": f"Nagelkerke's {layout.R_SQUARED}",
    "r2_mcfadden": f"McFadden's {layout.R_SQUARED}",
    "r2_tjur": f"Tjur's {layout.R_SQUARED}",
    "r2_deviance": "Deviance explained",
    "c_index": italic("C"),
    "dxy": f"Somers's {italic('D')}",
    "icc": "ICC",
    "rmse": "RMSE",
    "edf": "Effective " + italic("df"),
}
_SHARES = ("r2_", "r_squared", "adj_r_squared", "c_index", "dxy", "icc", "accuracy", "baseline")
_SMOOTH = {"edf": "estimate", "ref_df": "df", "statistic": "statistic", "p_value": "p_value"}


class Key(NamedTuple):
    """A row's identity, which matches it across models. `rank` orders the rows of one part."""

    part: str  # "fixed", "zi", "disp", "smooth", "random" or "fit"
    rank: int
    response: str
    term: str


class Row(NamedTuple):
    label: str
    numbers: dict[str, Any]
    cells: list[str]
    names: tuple[str, ...] = ()  # of a random effect: its group, and its one or two effects


@dataclass(frozen=True, eq=False)
class ModelBlock:
    headings: list[str]
    rows: dict[tuple[Key, int], Row]  # numbered, as two coefficients can have one name
    smooth_headings: tuple[str, ...] = ()


def _single(key: Key, label: str, value: float, cell: str) -> tuple[Key, Row]:
    return key, Row(label, {"estimate": float(value)}, [cell])


def _spread(value: float, decimals: int | None) -> str:
    return digits.number(value) if decimals is None else digits.fixed(value, decimals)


def _random_label(
    group: str, first: str, second: str | None, words: Callable[[str], str]
) -> tuple[Key, str]:
    if second is None:
        label = f"{words(group)}: {italic('SD')} of {words(first)}"
        return Key("random", 0, "", f"sd_{first}|{group}"), label
    label = f"{words(group)}: {italic('r')} of {words(first)} and {words(second)}"
    return Key("random", 0, "", f"cor_{first}.{second}|{group}"), label


def _random_rows(
    model: Fitted, decimals: int | None, words: Callable[[str], str]
) -> Iterator[tuple[Key, Row]]:
    for group, first, second, value in facts.variances(model):
        if first is None:  # the residual is a measure of fit, beside that of a model without groups
            continue
        cell = _spread(value, decimals) if second is None else digits.bounded(value)
        key, label = _random_label(group, first, second, words)
        names = (group, first) if second is None else (group, first, second)
        yield key, Row(label, {"estimate": float(value)}, [cell], tuple(map(words, names)))


def _posterior_rows(
    model: Sampled,
    shown: list[str],
    level: float,
    decimals: int | None,
    words: Callable[[str], str],
) -> Iterator[tuple[Key, Row]]:
    """Give the parameters that are no coefficients their intervals too."""
    rows = posterior_facts.summaries(model, level)
    found = [
        (*_random_label(group, first, second, words), numbers)
        for group, first, second, numbers in posterior_facts.variances(model, rows)
    ]
    for name in rows:
        if name.startswith(("bs_", "sds_")):
            found.append((Key("spline", 0, "", name), words(name), rows[name]))
    for name in facts.family_parameters(model):
        key = Key("fit", 2 if name == "sigma" else 3, "", name)
        is_residual = name == "sigma" and model.family.is_linear
        found.append(
            (key, _LABELS[name] if is_residual else facts.GREEK.get(name, name), rows[name])
        )
    formatted = layout.columns_of(pd.DataFrame([own for *_, own in found]), None, level, decimals)
    cells = {column.name: column.cells for column in formatted}
    for k, (key, label, numbers) in enumerate(found):
        yield key, Row(label, numbers, [cells[name][k] if name in cells else "" for name in shown])


def available_measures(model: Fitted, asked: Sequence[str] | None) -> dict[str, Any]:
    """Return the measures of `glance`, and if others are asked for, those of `performance`."""
    fit = facts.measures(model) | facts.family_parameters(model)
    if set(asked or ()) - {*fit, *SIZES} and isinstance(model, Refittable):
        fit = dict(performance(model).tidy().iloc[0].dropna()) | fit
    return {name: value for name, value in fit.items() if isinstance(value, Real)}


def _fit_rows(
    model: Fitted, decimals: int | None, words: Callable[[str], str], asked: Sequence[str] | None
) -> Iterator[tuple[Key, Row]]:
    own = facts.family_parameters(model)
    fit = {} if facts.is_bayesian(model) else available_measures(model, asked)
    ranks = {
        name: rank for rank, name in enumerate((*SIZES, *MEASURES) if asked is None else asked)
    }
    if asked is None:
        ranks |= dict.fromkeys(own, ranks["dispersion"])
    for name, rank in ranks.items():
        if name == "nobs":
            counts = tokens(model)
            total, rows = counts.sum(), int((counts > 0).sum())
            yield _single(Key("fit", rank, "", name), "Observations", total, digits.count(total))
            if counts.max() > 1:
                yield _single(Key("fit", rank, "", "rows"), "Rows", rows, digits.count(rows))
        elif name == "levels":
            for group, size in facts.group_sizes(model).items():
                key = Key("fit", rank, "", f"levels|{group}")
                yield _single(key, f"Levels of {words(group)}", size, digits.count(size))
        elif name in fit:
            if name.startswith(_SHARES):
                cell = digits.bounded(fit[name], 3)
            elif name in ("log_lik", "aic", "aic_c", "bic", "deviance", "null_deviance"):
                cell = digits.fixed(fit[name], 1, grouped=True)
            elif name in ("n_par", "df_residual"):
                cell = digits.degrees(fit[name])
            else:
                cell = _spread(fit[name], decimals)
            label = facts.GREEK.get(name, name) if name in own else _LABELS.get(name)
            yield _single(
                Key("fit", rank, "", name), label or layout.in_words(name), fit[name], cell
            )


def _smooth_places(columns: Sequence[str]) -> list[str]:
    """Give a smooth's numbers the table's columns: each its like, or else the first one free."""
    kept = ["edf", "p_value", "statistic", "ref_df"][: len(columns)]
    wanted = [name for name in _SMOOTH if name in kept]
    if len(columns) <= len(wanted):
        return wanted
    # Spare columns stay empty, starting with the interval's.
    spare = sorted(columns, key=lambda name: (name != "conf_int", name != "df"))[: len(columns) - 4]
    names = iter(wanted)
    return ["" if column in spare else next(names) for column in columns]


def _smooth_rows(
    model: Fitted, places: Sequence[str], words: Callable[[str], str]
) -> Iterator[tuple[Key, Row]]:
    for test in facts.smooth_tests(model):
        numbers = {ours: test[name] for name, ours in _SMOOTH.items()}
        cells = {name: digits.fixed(test[name]) for name in _SMOOTH}
        cells["p_value"] = digits.p_value(test["p_value"])
        row = Row(words(test["term"]), numbers, [cells.get(name, "") for name in places])
        yield Key("smooth", 0, "", test["term"]), row


def block(
    model: Fitted,
    columns: Sequence[str],
    ratio: str | None,
    level: float,
    decimals: int | None,
    words: Callable[[str], str],
    measures: Sequence[str] | None,
    is_shown: Callable[[Key], bool],
) -> ModelBlock:
    """`ratio` names the exponentiated estimates, if they are wanted. `words` labels a name."""
    frame = model.tidy("conf_int" in columns, level, exponentiate=bool(ratio))
    ratio = "ratio" if ratio and model.family.parts else ratio  # the notes say of what
    headings = {
        "estimate": capitalised(ratio) if ratio else italic("b"),
        "statistic": italic("t" if "df" in frame else "z"),
    }
    formatted = layout.columns_of(frame, headings, level, decimals, are_ratios=bool(ratio))
    formatted = layout.credible(formatted) if facts.is_bayesian(model) else formatted
    shown = [column for name in columns for column in formatted if column.name == name]
    found = []
    for position, record in enumerate(frame.to_dict("records")):
        numbers = {str(name): value for name, value in record.items()}
        part = numbers.pop("component", "cond").replace("cond", "fixed")
        key = Key(part, 0, numbers.pop("response", ""), numbers.pop("term"))
        found.append(
            (key, Row(words(key.term), numbers, [column.cells[position] for column in shown]))
        )
    places = _smooth_places([column.name for column in shown])
    statistic = italic("F") if model.family.estimates_dispersion else layout.CHI_SQUARED
    titles = {
        "edf": "edf",
        "ref_df": f"Ref. {italic('df')}",
        "statistic": statistic,
        "p_value": italic("p"),
    }
    found += _smooth_rows(model, places, words)
    rows: dict[tuple[Key, int], Row] = {}
    if isinstance(model, Sampled):
        found += _posterior_rows(model, [column.name for column in shown], level, decimals, words)
    else:
        found += _random_rows(model, decimals, words)
    found += _fit_rows(model, decimals, words, measures)
    for key, row in found:
        if is_shown(key):
            rows[key, next(n for n in range(len(rows) + 1) if (key, n) not in rows)] = row
    own = (
        tuple(titles.get(name, "") for name in places)
        if any(key.part == "smooth" for key, _ in rows)
        else ()
    )
    return ModelBlock([column.heading for column in shown], rows, own)
