"""Pictures of sorted values: quantile-quantile plots and cumulative distributions."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import ndtri

from quantling.core.errors import ArgumentError
from quantling.core.numbers import Floats, Integers
from quantling.core.numerics.evenly_spaced import evenly_spaced
from quantling.plot.layout.words import Renaming
from quantling.plot.raw.panels import GivenAxes, Groups, Panels, show_dates
from quantling.plot.raw.variables import read_variables
from quantling.plot.style import GREY, Size

MOST_POINTS = 4000


def plotting_positions(n: int) -> Floats:
    """The probabilities of R's `ppoints`, one for each of `n` sorted values."""
    margin = 3 / 8 if n <= 10 else 1 / 2
    return (np.arange(1, n + 1) - margin) / (n + 1 - 2 * margin)


def _visible(n: int) -> Integers:
    """Choose the ranks to draw: all in the tails, and enough between to leave no gaps."""
    if n <= MOST_POINTS:
        return np.arange(n)
    tail = np.geomspace(1, n, MOST_POINTS // 2).astype(np.intp) - 1
    middle = evenly_spaced(n, MOST_POINTS // 2)
    return np.unique(np.concatenate([tail, middle, n - 1 - tail]))


def _quantiles_of(distribution: Any, p: Floats) -> Floats:
    try:
        found = np.asarray(distribution.ppf(p), float)
    except (AttributeError, TypeError, ValueError):
        found = np.empty(0)
    if found.shape != p.shape or not np.isfinite(found).all():
        raise ArgumentError(
            "`distribution` must be one of SciPy's with valid parameters, such as "
            "scipy.stats.poisson(13.4)."
        )
    return found


def qq(
    formula: Any,
    data: Any = None,
    *,
    groups: str | None = None,
    distribution: Any = None,
    subset: Any = None,
    labels: Renaming = None,
    size: Size = None,
    ax: GivenAxes = None,
) -> Any:
    """Plot the sorted values against those that a distribution leads one to expect.

    Parameters
    ----------
    formula, data, groups, subset, labels, size, ax
        As in `histogram`.
    distribution
        One of SciPy's with its parameters, such as ``scipy.stats.poisson(13.4)``. The line is then
        y = x. The default is the normal, with a line through the quartiles.

    Returns
    -------
    Axes or array of Axes
        An array if there are several panels.

    Examples
    --------
    >>> import quantling as ql
    >>> ql.plot.qq("~ Reaction", ql.data("sleepstudy")).get_xlabel()
    'Normal quantile'
    """
    variables = read_variables(formula, data, groups, subset, renaming=labels)
    variable = variables.only("~ RT")
    x = variable.numbers()
    if distribution is not None:
        centre = _quantiles_of(distribution, np.array([0.5]))[0]
    panels, colours = Panels(variables.panels, size), Groups(variables.groups)
    for panel, rows in panels.open(ax, colours.key):
        for _, look, chosen in colours.within(rows):
            values = np.sort(x[chosen])
            ranks = _visible(len(values))
            p = plotting_positions(len(values))[ranks]
            expected = ndtri(p) if distribution is None else _quantiles_of(distribution, p)
            size = 3.5 if len(panels) <= 4 else 2.5
            panel.plot(expected, values[ranks], look.marker, c=look.colour, ms=size, mew=0)
            if distribution is None:
                ends = zip(ndtri([0.25, 0.75]), np.quantile(values, [0.25, 0.75]), strict=True)
                panel.axline(*ends, color=look.colour if colours.key else GREY, linewidth=0.8)
        if distribution is not None:
            panel.axline((centre, centre), slope=1, color=GREY, linewidth=0.8)
        show_dates(panel.yaxis, variable)
    across = "Normal quantile" if distribution is None else "Expected quantile"
    return panels.finish(across, variable.name, colours, colours.lines(True, strokes=False))


def ecdf(
    formula: Any,
    data: Any = None,
    *,
    groups: str | None = None,
    subset: Any = None,
    labels: Renaming = None,
    size: Size = None,
    ax: GivenAxes = None,
) -> Any:
    """Draw the share of the values that lie at or below each value.

    Parameters
    ----------
    formula, data, groups, subset, labels, size, ax
        As in `histogram`.

    Returns
    -------
    Axes or array of Axes
        An array if there are several panels.

    Examples
    --------
    >>> import quantling as ql
    >>> ql.plot.ecdf("~ rt", ql.data("fhch2010"), groups="task").get_ylabel()
    'Cumulative share'
    """
    variables = read_variables(formula, data, groups, subset, renaming=labels)
    variable = variables.only("~ RT")
    x = variable.numbers()
    panels, colours = Panels(variables.panels, size), Groups(variables.groups)
    for panel, rows in panels.open(ax, colours.key):
        for _, look, chosen in colours.within(rows):
            values = np.sort(x[chosen])
            shown = np.unique(values[_visible(len(values))])
            shares = values.searchsorted(shown, side="right") / len(values)
            steps = np.r_[shown[0], shown], np.r_[0, shares]
            panel.step(*steps, where="post", color=look.colour, linestyle=look.dashes)
        show_dates(panel.xaxis, variable)
    return panels.finish(variable.name, "Cumulative share", colours, colours.lines())
