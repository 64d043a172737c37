"""A table as a reader sees it, and the one way from numbers to its cells."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from quantling.core.printing import width
from quantling.reporting import digits
from quantling.reporting.markup import capitalised, italic, plain

R_SQUARED = italic("R") + "²"
R_HAT = italic("R") + "-hat"
CHI_SQUARED = "χ²"
NOTE = italic("Note.")

_HEADINGS = {
    "std_error": italic("SE"),
    "df": italic("df"),
    "den_df": f"Den. {italic('df')}",
    "df_residual": f"Residual {italic('df')}",
    "p_value": italic("p"),
    "p_adjusted": f"Adjusted {italic('p')}",
    "p_unadjusted": f"Unadjusted {italic('p')}",
    "p_chisq": f"Asymptotic {italic('p')}",
    "log_p": f"log {italic('p')}",
    "sum_sq": italic("SS"),
    "mean_sq": italic("MS"),
    "n": italic("n"),
    "sd": italic("SD"),
    "nobs": "Observations",
    "n_par": "Parameters",
    "log_lik": "Log-likelihood",
    "aic": "AIC",
    "aic_c": "AICc",
    "bic": "BIC",
    "r_squared": R_SQUARED,
    "adj_r_squared": f"Adjusted {R_SQUARED}",
    "estimate": "Estimate",
    "statistic": "Statistic",
    "term": "Term",
    "contrast": "Contrast",
    "model": "Model",
    "deviance": "Deviance",
    "pd": italic("pd"),
    "r_hat": R_HAT,
    "ess_bulk": "Bulk ESS",
    "ess_tail": "Tail ESS",
}
_LIKE_THE_ESTIMATE = ("estimate", "std_error", "conf_low", "conf_high")
_PROBABILITIES = {"p_value", "p_adjusted", "p_unadjusted", "p_chisq", "p_value_gg", "p_value_hf"}
_PROBABILITIES |= {"pd", "post_prob"}
_TWO_DECIMALS = ("statistic", "log_lik", "aic", "aic_c", "bic", "r_hat")


def _ems(text: str) -> float:
    letters = plain(text)
    narrow, wide = (sum(map(letters.count, some)) for some in (" .,:()[]ijlrtf", "-<>=%mwMW"))
    return 0.65 * width(letters) - 0.27 * narrow + 0.25 * wide


class TableColumn(NamedTuple):
    name: str
    heading: str
    cells: list[str]
    is_text: bool = False


class Section(NamedTuple):
    heading: str
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class TableLayout:
    """Every string may hold the marks of `markup`. Text stands left, and numbers right."""

    header: Sequence[str]
    is_text: Sequence[bool]
    sections: Sequence[Section]
    title: str = ""
    notes: Sequence[str] = ()  # paragraphs
    spanners: Sequence[tuple[str, int]] = ()  # headings above the header, with their widths

    @property
    def rows(self) -> list[Sequence[str]]:
        return [row for section in self.sections for row in section.rows]

    def widths(self) -> list[float]:
        """Estimate each column's width in ems, generously enough for a wide typeface."""
        widths = [max(map(_ems, cells)) for cells in zip(self.header, *self.rows, strict=True)]
        widths[0] += any(section.heading for section in self.sections)
        return widths

    def spans(self) -> Iterator[tuple[str, int, int]]:
        """Yield each spanner's heading, first column and width."""
        start = 0
        for heading, count in self.spanners:
            yield heading, start, count
            start += count


Document = Sequence[TableLayout | str]  # a string is a paragraph


def note_paragraphs(sentences: Sequence[str], doubts: Sequence[str] = ()) -> list[str]:
    general = [f"{NOTE} {' '.join(sentences)}"] if sentences else []
    return general + [f"{italic('Warning.')} {doubt}" for doubt in doubts]


def heading_of(name: object) -> str:
    """Name a column of `tidy()`. One that is not ours may be a user's variable, and stays."""
    return _HEADINGS.get(str(name), str(name))


def in_words(name: str) -> str:
    """Name one of our own measures."""
    return _HEADINGS.get(name) or capitalised(name.replace("_", " "))


def is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def as_floats(column: pd.Series) -> np.ndarray:
    return column.to_numpy(float, na_value=np.nan)


def label_text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(label_text, value))
    return "" if pd.isna(value) else str(value)


def _estimates(frame: pd.DataFrame, decimals: int | None, are_ratios: bool) -> dict[str, list[str]]:
    """Write estimates, standard errors and limits alike, as finely as their uncertainty asks."""
    values = {
        name: as_floats(frame[name])
        for name in _LIKE_THE_ESTIMATE
        if list(frame.columns).count(name) == 1 and is_number(frame[name])
    }
    if decimals is not None:
        return {name: [digits.fixed(x, decimals) for x in xs] for name, xs in values.items()}
    if "std_error" in values:
        precisions = values["std_error"]
    elif "conf_low" in values and "conf_high" in values:
        with np.errstate(invalid="ignore"):
            precisions = (values["conf_high"] - values["conf_low"]) / 2
    else:
        return {name: digits.alike(xs) for name, xs in values.items()}
    if are_ratios:  # they differ by orders of magnitude, so each has its own decimals
        return {name: list(map(digits.ratio, xs, precisions)) for name, xs in values.items()}
    shared = digits.column_decimals(precisions)
    return {
        name: [digits.to_precision(x, p, shared) for x, p in zip(xs, precisions, strict=True)]
        for name, xs in values.items()
    }


def _numbers(name: str, values: np.ndarray) -> list[str]:
    if name in _PROBABILITIES:
        return [digits.p_value(p) for p in values.tolist()]
    if name in ("ess_bulk", "ess_tail"):
        return [digits.fixed(value, 0, grouped=True) for value in values]
    if name in ("df", "den_df", "df_residual"):
        cells = [digits.degrees(df) for df in values]
        return [digits.fixed(df) for df in values] if any("." in c for c in cells) else cells
    if name == "partial_eta_sq":
        return [digits.bounded(value) for value in values]
    if name in _TWO_DECIMALS:
        return [digits.fixed(value) for value in values.tolist()]
    return digits.alike(values)


def columns_of(
    frame: pd.DataFrame,
    headings: Mapping[str, str] | None = None,
    level: float | None = None,
    decimals: int | None = None,
    are_ratios: bool = False,
) -> list[TableColumn]:
    """Format a tidy frame. The two limits become one column, an interval of this `level`."""
    estimates, columns = _estimates(frame, decimals, are_ratios), []
    has_interval = "conf_low" in estimates and "conf_high" in estimates
    for key, column in frame.items():
        name = str(key)
        heading = (headings or {}).get(name, heading_of(name))
        if not is_number(column):
            columns.append(TableColumn(name, heading, list(map(label_text, column)), is_text=True))
        elif has_interval and name == "conf_low":
            limits = zip(estimates["conf_low"], estimates["conf_high"], strict=True)
            cells = [
                digits.MISSING if a == b == digits.MISSING else f"[{a}, {b}]" for a, b in limits
            ]
            columns.append(
                TableColumn("conf_int", f"{digits.percent(level)} CI" if level else "CI", cells)
            )
        elif not (has_interval and name == "conf_high"):
            columns.append(
                TableColumn(name, heading, estimates.get(name) or _numbers(name, as_floats(column)))
            )
    return columns


def credible(columns: Sequence[TableColumn]) -> list[TableColumn]:
    """Head the columns as those of a posterior."""
    return [
        column._replace(heading=italic("SD"))
        if column.name == "std_error"
        else column._replace(heading=column.heading.replace("CI", "CrI"))
        if column.name == "conf_int"
        else column
        for column in columns
    ]


def blanked(columns: Sequence[TableColumn]) -> list[TableColumn]:
    """Leave out the dashes, for a table in which a row without a test lacks nothing."""
    return [
        column
        if column.is_text
        else column._replace(cells=["" if c == digits.MISSING else c for c in column.cells])
        for column in columns
    ]


def table_of(
    columns: Sequence[TableColumn], title: str = "", notes: Sequence[str] = ()
) -> TableLayout:
    rows = list(zip(*(column.cells for column in columns), strict=True))
    header, is_text = [c.heading for c in columns], [c.is_text for c in columns]
    return TableLayout(header, is_text, [Section("", rows)], title, notes)
