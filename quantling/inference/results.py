"""The tables that most questions to a model return, with their titles and notes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from quantling.core import printing
from quantling.core.doubt import Doubt
from quantling.core.errors import listing, suggest, warn
from quantling.core.numbers import ALPHA, format_number, format_numbers, format_p_values
from quantling.core.result import Result

if TYPE_CHECKING:
    from quantling.models.protocols import Fitted

_HEADINGS = {
    "term": "",
    "model": "",
    "df": "Df",
    "den_df": "DenDF",
    "sum_sq": "Sum Sq",
    "mean_sq": "Mean Sq",
    "df_residual": "Resid. Df",
    "residual_deviance": "Resid. Dev",
    "deviance": "Deviance",
    "log_lik": "logLik",
    "aic": "AIC",
    "bic": "BIC",
    "aic_c": "AICc",
    "conf_low": "lower",
    "conf_high": "upper",
    "p_value": "p.value",
    "p_chisq": "Pr(>Chisq)",
    "rss": "RSS",
    "std_error": "SE",
    "partial_eta_sq": "Part. eta2",
}
_TEST_HEADINGS = {
    "F": ("F value", "Pr(>F)"),
    "LR": ("LR Chisq", "Pr(>Chisq)"),
    "PB": ("LR Chisq", "Pr(boot)"),
    "Rao": ("Rao Chisq", "Pr(>Chisq)"),
    "Wald": ("Wald Chisq", "Pr(>Chisq)"),
}
_DECIMALS = {"aic": 2, "aic_c": 2, "bic": 2, "log_lik": 2, "deviance": 3, "residual_deviance": 3}


def inherited_doubts(*models: Fitted) -> tuple[Doubt, ...]:
    """Return the reasons why no test of these models can be trusted."""
    found = []
    for model in (model for model in models if not model.converged):
        message = f"The fit of {model.formula} has no finite optimum or did not reach it."
        if model.method.estimation == "Bayes":
            message = f"The draws of {model.formula} cannot be trusted. Its summary says why."
        found.append(Doubt("no_optimum", message, formula=model.formula))
    return tuple(found)


def other_verdicts(names: Iterable[str], own: pd.DataFrame, calibrated: pd.DataFrame) -> list[str]:
    """Give the calibrated p-values of the tests that are significant only without them."""
    rows = zip(names, own["p_value"], calibrated["p_value"], strict=True)
    found = [f"{name}, p = {p:.3f}" for name, before, p in rows if before < ALPHA <= p]
    note = (
        'Not significant by the calibrated test (ddf="satterthwaite"), which allows for the number '
        f"of groups: {'; '.join(found)}."
    )
    return [note] if found else []


def lay_out(
    frame: pd.DataFrame, headings: dict[str, str], blank: str = "", decimals: int | None = None
) -> str:
    """Write labels to the left and numbers to the right, with stars for any p-values."""
    columns = []
    for name, column in sorted(frame.items(), key=lambda item: item[0] == "p_value"):
        heading = headings.get(str(name), str(name))
        if column.dtype.kind not in "fiu":
            columns.append(printing.align([heading, *map(str, column.tolist())], left=True))
            continue
        values = column.to_numpy(float, na_value=np.nan)
        known = values[~(gaps := np.isnan(values))]
        if name in ("p_value", "p_chisq"):
            cells = format_p_values(known, 4)
        elif (places := _DECIMALS.get(str(name), decimals)) is not None:
            cells = [f"{value:.{places}f}" for value in known]
        else:
            largest = np.abs(known[np.isfinite(known)]).max(initial=0)
            cells = format_numbers(np.where(np.abs(known) > 1e-9 * largest, known, 0), 4)
        filling = iter(cells)
        cells = [blank if gap else next(filling) for gap in gaps.tolist()]
        columns.append(printing.align([heading, *cells]))
    if "p_value" in frame:
        columns.append(["", *printing.stars(frame["p_value"])])
    return printing.side_by_side(columns)


def closing(notes: tuple[str, ...], doubts: tuple[str, ...]) -> list[str]:
    lines = [*notes, *(f"Warning: {doubt}" for doubt in doubts)]
    return ["\n".join(map(printing.wrapped, lines))] if lines else []


@dataclass(frozen=True, eq=False, repr=False)
class ResultTable(Result):
    """The columns of `tidy()` are also attributes."""

    title: str
    frame: pd.DataFrame
    notes: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()

    def tidy(self) -> pd.DataFrame:
        return self.frame.copy()

    def __getattr__(self, name: str) -> Any:
        if name == "frame" or name not in self.frame:
            hint = "" if name.startswith(("_", "frame")) else f" {suggest(name, self.frame)}"
            raise AttributeError(f"This result has no {name!r}.{hint}")
        return self.frame[name].copy()

    def _body(self) -> str:
        return lay_out(self.frame, _HEADINGS)

    def all_notes(self) -> tuple[str, ...]:
        """Return the notes that stand under the table.

        :meta private:
        """
        return self.notes

    def __str__(self) -> str:
        title = "\n".join(map(printing.wrapped, self.title.splitlines()))
        return "\n\n".join([title, self._body(), *closing(self.all_notes(), self.doubts)])

    def warned(self) -> Self:
        """Give each doubt as a warning, and return this table.

        :meta private:
        """
        for doubt in self.doubts:
            warn(doubt)
        return self


class AtZero(NamedTuple):
    """A term that was tested where the numeric `variables` that it interacts with are zero."""

    term: str
    variables: tuple[str, ...]
    outside: dict[str, tuple[float, float]]  # the ranges of those that are never near zero
    at_means: dict[str, float] | None  # the same test at their means, unless those are near zero

    @property
    def where(self) -> str:
        place = " and ".join(f"{name} = 0" for name in self.variables)
        ranges = listing(
            f"{name} runs from {format_number(low, 3)} to {format_number(high, 3)}"
            for name, (low, high) in self.outside.items()
        )
        return f"at {place} (outside the data, where {ranges})" if self.outside else f"at {place}"

    @property
    def instead(self) -> str:
        return f"At the mean of {' and of '.join(self.variables)}"

    def __str__(self) -> str:
        text = f"{self.term} was tested {self.where}."
        if self.at_means is None:
            return text
        statistic, p = self.at_means["statistic"], format_p_values([self.at_means["p_value"]], 3)[0]
        p = p if p.startswith("<") else f"= {p}"
        return f"{text} {self.instead}, its statistic was {format_number(statistic, 4)}, p {p}."


@dataclass(frozen=True, eq=False, repr=False)
class AnovaTable(ResultTable):
    """The result of `anova`, `drop1`, `ranova`, `joint_tests` or `linear_hypothesis`."""

    purpose: str = "terms"  # or "comparison", "deletions", "random", "joint", "hypotheses"...
    test: str = "F"  # "F", "LR", "Wald", "Rao", or "PB" for a parametric bootstrap
    type: int | None = None
    ddf: str | None = None  # for the F tests of a mixed model
    formulas: tuple[str, ...] = field(default=())
    refitted_by_ml: bool = False
    at_zero: tuple[AtZero, ...] = ()
    calibrated: AnovaTable | None = None  # Satterthwaite's tests, where the default is Wald's

    def all_notes(self) -> tuple[str, ...]:
        """:meta private:"""
        notes = (*self.notes, *map(str, self.at_zero))
        if not self.calibrated:
            return notes
        names = self.frame.loc[:, :"term"].astype(str).agg(" ".join, axis=1)
        return (*notes, *other_verdicts(names, self.frame, self.calibrated.frame))

    def _body(self) -> str:
        names = dict(zip(("statistic", "p_value"), _TEST_HEADINGS[self.test], strict=True))
        return lay_out(self.frame, _HEADINGS | names)


@dataclass(frozen=True, eq=False, repr=False)
class FitMeasures(ResultTable):
    """Single numbers, which are attributes. `tidy()` has them in one row."""

    formula: str = ""

    def __getattr__(self, name: str) -> Any:
        return super().__getattr__(name).item()

    def all_notes(self) -> tuple[str, ...]:
        """:meta private:"""
        if not any(str(name).endswith("_fixed") for name in self.frame):
            return self.notes
        return (
            *self.notes,
            "A name that ends in _fixed is for predictions without the random effects.",
        )

    def _body(self) -> str:
        names = printing.align(map(str, self.frame), left=True)
        row = self.frame.iloc[0].items()
        cells = [
            format_p_values([x], 4)[0] if k == "p_value" else format_number(x, 4) for k, x in row
        ]
        return printing.side_by_side([names, cells])
