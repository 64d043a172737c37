"""Pictures of classifiers: importance, partial dependence, discriminants and validation."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from quantling.classify.base import Classifier
from quantling.classify.cross_validate import CrossValidation
from quantling.classify.partial_dependence import PartialDependence, predictor_columns
from quantling.core.errors import ArgumentError
from quantling.core.factors import label
from quantling.core.numerics.evenly_spaced import evenly_spaced
from quantling.plot.layout.labels import shortened
from quantling.plot.layout.ticks import name_levels
from quantling.plot.maps import scatter, side_legend
from quantling.plot.style import (
    GREY,
    MARKERS,
    PLAIN,
    axes,
    colour,
    legend,
    panels,
    points,
)

MOST_BARS = 40
MOST_LINES = 16
_MOST_COUNTED = 15  # classes whose confusion table has room for numbers


def importance(values: pd.Series, title: str, ax: Axes | None, size: Any = None) -> Axes:
    """Draw a dot chart, with the first value on top."""
    if len(values) > MOST_BARS:
        values, title = (
            values.iloc[:MOST_BARS],
            f"{title}: the first {MOST_BARS} of {len(values):,}",
        )
    ax, places = axes(ax, 6, 1.3 + 0.26 * len(values), size), np.arange(len(values))
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.hlines(places, 0, values.to_numpy(), color="0.8", linewidth=1.2)
    ax.plot(values.to_numpy(), places, "o", color=colour(0))
    ax.set_yticks(places, [shortened(name) for name in values.index], **PLAIN)
    ax.set_ylim(len(values) - 0.4, -0.6)
    ax.set_xlabel(title, **PLAIN)
    return ax


def _curves(
    ax: Axes, result: PartialDependence, table: pd.DataFrame, by: str | None
) -> tuple[list[Any], list[str]]:
    name = result.columns[0]
    groups = [("", table)] if by is None else list(table.groupby(by, sort=False))
    if len(groups) > MOST_LINES:
        raise ArgumentError(
            f"This picture would have {len(groups)} lines, one for each value of {by}; the limit "
            f"is {MOST_LINES}. Choose fewer with `grid`, or plot tidy() yourself."
        )
    handles = []
    for place, (_, rows) in enumerate(groups):
        y, ink = rows["estimate"].to_numpy(), colour(place)
        if name in result.factors:
            x = np.arange(len(y)) + 0.3 * ((place + 0.5) / len(groups) - 0.5)
            handles += ax.plot(x, y, MARKERS[place % len(MARKERS)], color=ink)
        else:
            dashes = "-" if place < 8 else "--"
            handles += ax.plot(rows[name].to_numpy(), y, marker=".", linestyle=dashes, color=ink)
    if name in result.factors:
        name_levels(ax.xaxis, [shortened(label(level)) for level in groups[0][1][name]])
    ax.set_xlabel(name, **PLAIN)
    return handles, [shortened(label(value)) for value, _ in groups]


def dependence(
    result: PartialDependence, ax: Any, with_legend: bool = True, size: Any = None
) -> Any:
    """Of two classes, draw the second. With more, and two predictors, each class has a panel."""
    table, second = result.tidy(), (*result.columns, None)[1]
    if second is not None and second not in result.factors:  # five lines are enough to read
        values = table[second].unique()
        table = table[table[second].isin(values[evenly_spaced(len(values), 5)])]
    outcomes = list(table["outcome"].unique()) if "outcome" in table else []
    if not outcomes:
        parts, by = [(result.response, table)], second
    elif len(outcomes) > 2 and second is None:
        parts, by = [(f"Probability of {result.response}", table)], "outcome"
    else:
        shown, by = outcomes[len(outcomes) == 2 :], second
        parts = [(f"P({result.response} = {x})", table[table["outcome"] == x]) for x in shown]
    grid = panels(ax, len(parts), True, size)
    for each, (title, rows) in zip(grid, parts, strict=True):
        handles, names = _curves(each, result, rows, by)
        each.set_ylabel(title, **PLAIN)
    if by is not None and with_legend:
        legend(grid[-1], handles, names, second, loc="upper left", bbox_to_anchor=(1, 1))
    return grid[0] if len(grid) == 1 else grid


def dependences(model: Classifier, ax: Any) -> Any:
    names = list(predictor_columns(model.frame))
    grid = panels(ax, len(names), share_y=True)
    for place, (each, name) in enumerate(zip(grid, names, strict=True)):
        dependence(
            model.partial_dependence(name), each, place == min(len(grid) - 1, 2 - (len(grid) == 4))
        )
    return grid[0] if len(grid) == 1 else grid


def discriminants(scores: pd.DataFrame, groups: Any, labels: bool | None, ax: Axes | None) -> Axes:
    if scores.shape[1] > 1:
        return scatter(scores.iloc[:, :2], ax, groups, labels)
    ax, (codes, names), x = axes(ax), groups, scores.iloc[:, 0].to_numpy()
    edges = np.histogram_bin_edges(x, int(np.clip(np.sqrt(len(x)), 8, 40)))
    handles = [
        ax.stairs(
            np.histogram(x[codes == code], edges)[0],
            edges,
            fill=True,
            alpha=0.55,
            color=colour(code),
        )
        for code in range(len(names))
    ]
    ax.set(xlabel="LD1", ylabel="Rows")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    side_legend(ax, handles, [shortened(name) for name in names])
    return ax


def complexity(table: pd.DataFrame, ax: Axes | None) -> Axes:
    """The dashed line is one standard error above the least cross-validated error."""
    ax, leaves = axes(ax), table["nsplit"].to_numpy() + 1
    handles: list[Any] = ax.plot(leaves, table["rel_error"].to_numpy(), ".-", color=colour(1))
    if table["xerror"].notna().all():
        xerror, xstd = table["xerror"].to_numpy(), table["xstd"].to_numpy()
        handles.append(ax.errorbar(leaves, xerror, xstd, marker="o", ms=4, color=colour(0)))
        ax.axhline((xerror + xstd)[xerror.argmin()], color=GREY, linestyle="--", linewidth=0.8)
    legend(ax, handles, ["training", "cross-validated"][: len(handles)])
    ax.set(xlabel="Leaves", ylabel="Error, as a share of the root's")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def validation(result: CrossValidation, ax: Axes | None) -> Axes:
    ax = axes(ax, 5, 4.4)
    ax.set(xlabel="Predicted", ylabel="Observed")
    if result.confusion is None:
        assert result.predictions is not None
        rows = result.predictions
        points(ax, rows["predicted"].to_numpy(), rows["observed"].to_numpy())
        ax.axline((rows["observed"].mean(),) * 2, slope=1, color=GREY, linewidth=0.8)
        return ax
    counts, names = result.confusion.to_numpy(), [shortened(x) for x in result.confusion.index]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(names) <= _MOST_COUNTED:
        for (row, column), count in np.ndenumerate(counts):
            ink = "white" if shares[row, column] > 0.6 else "black"
            ax.text(column, row, f"{count:,.0f}", ha="center", va="center", color=ink, fontsize=9)
    name_levels(ax.xaxis, names)
    ax.set_yticks(range(len(names)), names, **PLAIN)
    ax.set_xlim(-0.5, len(names) - 0.5)
    ax.spines[["left", "bottom"]].set_visible(False)
    return ax
