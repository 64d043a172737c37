"""Pictures of an additive model: its smooths, maps of its predictions, and differences."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm
from matplotlib.markers import TICKUP
from matplotlib.ticker import MaxNLocator
from scipy import special

from quantling.core.errors import ArgumentError, check_choice, check_keywords
from quantling.core.numbers import Flags
from quantling.core.numerics.evenly_spaced import evenly_spaced
from quantling.formula.smooths.splines import distinct_rows
from quantling.inference.diagnostics.residual_acf import ResidualAcf
from quantling.inference.means.smooth_difference import (
    PredictedSurface,
    SmoothDifference,
    smooth_difference,
    surface,
)
from quantling.inference.protocols import (
    HasSmooths,
    own_smooths,
)
from quantling.plot import style
from quantling.plot.layout.words import Words
from quantling.plot.regression import models
from quantling.plot.style import GREY, PLAIN

_MOST_MARKS, _MOST_NAMED = 3000, 8
_FEW_VALUES = 20
_WIDEST_TITLE = 28  # characters, beside which the edf still fits a panel


def draw(model: HasSmooths, ax: Any, which: str | None, **options: Any) -> Any:
    own: dict[str, Any] = {"smooths": _smooths, "contour": _contour, "difference": _difference}
    which = which or ("smooths" if model.smooths else "residuals")
    others = ["residuals", "qq", "coefficients", "calibration", "binned"]
    if check_choice("which", which, [*own, *others]) in others:
        return models.draw(model, ax, which, **options)
    return _reworded(own[which], model, ax, _mentions(model), f"The {which} plot", options)


def _mentions(model: HasSmooths) -> list[str]:
    linear = model.linear_map()
    levels = [level for own in linear.design.factors().values() for level in own.levels]
    return [*map(str, linear.frame.data.columns), *model.smooths, *levels]


def _reworded(
    picture: Any, subject: Any, ax: Any, mentions: list[str], name: str, options: dict[str, Any]
) -> Any:
    """Draw a picture, and put the user's words on its axes, its colour bars and its legends."""
    words = Words(options.pop("labels", None))
    titles = options.pop("xlabel", None), options.pop("ylabel", None)
    check_keywords(picture, options, name)
    for panel in np.ravel(drawn := picture(subject, ax, **options)):
        bars = [own.colorbar.ax.yaxis.label for own in panel.collections if own.colorbar]
        keys = key.get_texts() if (key := panel.get_legend()) else ()
        for text in panel.title, panel.xaxis.label, panel.yaxis.label, *bars, *keys:
            text.set_text(words.phrase(text.get_text(), mentions))
        for axis, title in zip((panel.xaxis, panel.yaxis), titles, strict=True):
            if title is not None:
                axis.set_label_text(title, **PLAIN)
    words.check_all_used()
    return drawn


def _smooths(
    model: HasSmooths,
    ax: Any,
    /,
    select: str | Sequence[str] | None = None,
    at: Mapping[str, float] | None = None,
    level: float = 0.95,
    too_far: float = 0.1,
    simultaneous: bool = False,
    size: style.Size = None,
) -> Any:
    pieces = (
        list(model.smooths.values()) if select is None else model.find_smooths(select, "select")
    )
    if not pieces:
        raise ArgumentError(f"There is no smooth to draw. The model is {model.formula}.")
    if not isinstance(at := {} if at is None else at, Mapping):
        raise ArgumentError('`at` is a dict, such as {"Frequency": 4}.')
    for name, value in at.items():
        check_choice("at", name, {name for piece in pieces for name in piece.term.numeric})
        if not isinstance(value, Real):
            raise ArgumentError(f"In a picture, `at` holds {name} at one number.")
    has_map = any(len(piece.term.numeric) > 1 for piece in pieces)
    edf, panels = (
        model.tidy(smooths=True).set_index("term")["edf"],
        style.panels(ax, len(pieces), False, size, 2.4 if has_map else 1.5),
    )
    for piece, axes in zip(pieces, panels, strict=True):
        term, name = piece.term, piece.label
        if term.by_levels and term.smooth.by:  # mgcv runs the factor and its level together
            name = name.replace(f":{term.smooth.by.text}", f", {term.smooth.by.text}: ", 1)
        gap = "\n" if len(name) > _WIDEST_TITLE or style.is_column(axes) else ", "
        title = f"{name}{gap}edf {edf[piece.label]:.2f}"
        held = {name: at[name] for name in term.numeric if name in at}
        if len(held) == len(term.numeric):
            held = {}
        table = model.partial_effect(piece.label, held, level, simultaneous and not piece.is_random)
        if term.basis is None:
            _effects_against_normal(axes, table["estimate"].to_numpy())
            axes.set_title(title, fontsize="medium", **PLAIN)
            continue
        table.columns = [*term.numeric, *table.columns[len(term.numeric) :]]
        shown = [name for name in term.numeric if name not in held][:2]
        slices = [f"{n} = {table[n].iloc[0]:.4g}" for n in term.numeric if n not in shown]
        title += f"\nat {', '.join(slices)}" if slices else ""
        observed = model.smooth_data(piece.label)[shown]
        if term.factors or term.deviating:
            if len(shown) > 1:
                table = table[table[shown[1]] == np.sort(table[shown[1]])[len(table) // 2]]
                title += f"\nat {shown[1]} = {table[shown[1]].iloc[0]:.4g}"
            if term.deviating:
                _deviations(axes, table, shown[0], list(term.deviating))
            else:
                _curves(axes, table, shown[0], len(term.groups))
        elif len(shown) == 1:
            _curve(axes, table[shown[0]], table, observed, "Partial effect", zero=True)
        else:
            if term.smooth.margins[0].basis == "sos":  # north is up
                table, shown = table.sort_values(shown, ignore_index=True), shown[::-1]
            _map(axes, table[shown], table["estimate"], observed[shown], too_far, "", centred=True)
        axes.set_title(title, fontsize="medium", y=1, **PLAIN)
    return panels[0] if len(panels) == 1 else panels


def _effects_against_normal(ax: Axes, effects: np.ndarray) -> None:
    normal = special.ndtri((np.arange(len(effects)) + 0.5) / len(effects))
    ax.axline((0, effects.mean()), slope=effects.std(), color=GREY, linewidth=0.8)
    style.points(ax, normal, np.sort(effects))
    ax.set(xlabel="Normal quantile", ylabel="Random effect")


def _curves(ax: Axes, table: pd.DataFrame, name: str, count: int) -> None:
    lines = np.column_stack([table[name], table["estimate"]]).reshape(count, -1, 2)
    colours = [style.colour(k) for k in range(count)]
    ax.add_collection(LineCollection(list(lines), colors=colours, linewidths=0.9, alpha=0.8))
    ax.autoscale_view()
    ax.set_xlabel(name, **PLAIN)
    ax.set_ylabel("Partial effect")


def _deviations(ax: Axes, table: pd.DataFrame, name: str, factors: list[str]) -> None:
    ax.axhline(0, color=GREY, linewidth=0.8)
    lines = {}
    for k, (levels, own) in enumerate(table.groupby(factors, sort=False)):
        x, colour = own[name], style.colour(k)
        ax.fill_between(x, own["conf_low"], own["conf_high"], color=colour, alpha=0.15, linewidth=0)
        _band(ax, x, own, colour)
        lines[":".join(map(str, levels))] = ax.plot(
            x, own["estimate"], color=colour, ls=style.DASHES[k % 4]
        )[0]
    if len(lines) <= _MOST_NAMED:
        style.legend(ax, list(lines.values()), list(lines))
    ax.set_xlabel(name, **PLAIN)
    ax.set_ylabel("Partial effect")


def _band(ax: Axes, x: pd.Series, table: pd.DataFrame, colour: Any) -> None:
    for edge in ("band_low", "band_high") if "band_low" in table else ():
        ax.plot(x, table[edge], color=colour, linewidth=0.8, linestyle="--")


def _marks(observed: pd.DataFrame) -> np.ndarray:
    """Return the distinct places of the data, or an even choice of them."""
    points = distinct_rows(observed.dropna().to_numpy())[0]
    return points[evenly_spaced(len(points), min(len(points), _MOST_MARKS))]


def _curve(
    ax: Axes, x: pd.Series, table: pd.DataFrame, observed: pd.DataFrame, title: str, zero: bool
) -> None:
    if zero:
        ax.axhline(0, color=GREY, linewidth=0.8)
    ax.fill_between(
        x, table["conf_low"], table["conf_high"], color=style.colour(0), alpha=0.2, linewidth=0
    )
    _band(ax, x, table, style.colour(0))
    rug = _marks(observed)[:, 0]
    rug = rug[(rug >= x.min()) & (rug <= x.max())]
    marks: dict[str, Any] = {
        "marker": TICKUP,
        "ms": 6,
        "mew": 0.5,
        "color": style.ink(),
        "alpha": 0.5,
    }
    ax.plot(rug, 0 * rug, linestyle="", transform=ax.get_xaxis_transform(), **marks)
    ax.plot(x, table["estimate"], color=style.colour(0))
    ax.set_xlabel(str(observed.columns[0]), **PLAIN)
    ax.set_ylabel(title, **PLAIN)


def _map(
    ax: Axes,
    places: pd.DataFrame,
    values: pd.Series,
    observed: pd.DataFrame,
    too_far: float,
    title: str,
    centred: bool,
    is_faint: Flags | None = None,
) -> None:
    """Draw filled contours, blank where no data are near."""
    from scipy.spatial import KDTree

    if not isinstance(too_far, Real) or not too_far >= 0:
        raise ArgumentError("`too_far` is a share of the picture's side, or 0 to draw it all.")
    grid, data = places.to_numpy(float), observed.dropna().to_numpy()
    across, sides = len(np.unique(grid[:, 0])), np.ptp(grid, axis=0)
    if not sides.all():
        raise ArgumentError("A map needs at least two values along each side.")
    near = grid.copy()
    for side, axis in enumerate((ax.xaxis, ax.yaxis)):
        # The room between the values of a count or a short scale is no gap in the data.
        if 1 < len(seen := np.unique(data[:, side])) <= _FEW_VALUES:
            near[:, side] = seen[np.searchsorted((seen[1:] + seen[:-1]) / 2, grid[:, side])]
            axis.set_major_locator(
                MaxNLocator("auto", steps=[1, 2, 5, 10], integer=not (seen % 1).any())
            )
    distances = KDTree(data / sides).query(near / sides)[0]
    is_blank = (distances > (too_far or np.inf)) | ~np.isfinite(values.to_numpy())
    x, y = (each.reshape(-1, across) for each in grid.T)
    z = np.ma.array(values.to_numpy(), mask=is_blank).reshape(-1, across)
    if not z.count():
        raise ArgumentError("No point of the map is near the data. Raise `too_far`.")
    levels = MaxNLocator(14, steps=[1, 2, 2.5, 5, 10]).tick_values(z.min(), z.max())
    norm = CenteredNorm(halfrange=np.abs(levels).max()) if centred else None
    filled = ax.contourf(x, y, z, levels, cmap="RdBu_r" if centred else None, norm=norm)
    if np.ptp(z) > 0:
        lines = ax.contour(x, y, z, levels[::2], colors="0.15", linewidths=0.5)
        ax.clabel(lines, fontsize=7, fmt="%g")
    if is_faint is not None and is_faint.any():
        faint = np.ma.array(1.0 * is_faint, mask=is_blank).reshape(-1, across)
        ax.contourf(x, y, faint, [0.5, 1.5], colors="white", alpha=0.65)
    marks = _marks(observed)
    ax.plot(*marks.T, ".", ms=2, mew=0, color="black", alpha=0.6 if len(marks) < 1000 else 0.2)
    ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
    ax.figure.colorbar(filled, ax=ax).set_label(title, **PLAIN)
    ax.set_xlabel(str(observed.columns[0]), **PLAIN)
    ax.set_ylabel(str(observed.columns[1]), **PLAIN)


def draw_surface(found: PredictedSurface, ax: Axes | None, **options: Any) -> Any:
    given = [str(name) for name in Words(options.get("labels")).given]
    mentions = [*map(str, found.observed), *(name for name in given if name in found.quantity)]
    return _reworded(_surface, found, ax, mentions, "plot", options)


def _surface(found: PredictedSurface, ax: Any, /, too_far: float, size: style.Size = None) -> Axes:
    ax = style.axes(ax, size=size)
    table, is_difference = found.tidy(), isinstance(found, SmoothDifference)
    limits = "simultaneous band" if "band_low" in table else "interval"
    if found.observed.shape[1] == 2:
        faint = found.signs() == 0 if isinstance(found, SmoothDifference) else None
        if faint is not None and faint.any():
            ax.set_title(f"Pale where the {limits} includes zero", fontsize="medium")
        own = (too_far, found.quantity, is_difference, faint)
        _map(ax, table.iloc[:, :2], table["estimate"], found.observed, *own)
        return ax
    _curve(ax, table.iloc[:, 0], table, found.observed, found.quantity, is_difference)
    if isinstance(found, SmoothDifference) and len(windows := found.windows()):
        for start, end, _ in windows.itertuples(index=False):
            span = ax.axvspan(start, end, color=style.colour(1), alpha=0.1, linewidth=0, zorder=0)
        name = f"The {found.level:.0%} {limits} excludes zero"
        style.legend(ax, [span], [name], **style.ABOVE)
    return ax


def draw_acf(found: ResidualAcf, ax: Axes | None) -> Axes:
    ax, table = style.axes(ax), found.tidy()
    lags, bound = table["lag"], table["bound"]
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.fill_between(lags, -bound, bound, color=GREY, alpha=0.25, linewidth=0)
    ax.vlines(lags, 0, table["acf"], color=style.colour(0))
    ax.plot(lags, table["acf"], "o", ms=4, color=style.colour(0))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Lag, in rows", ylabel="Autocorrelation of the residuals")
    return ax


def _usual_view(model: HasSmooths, count: int | None, by: str | None = None) -> list[str]:
    """Return the variables of the first smooth that suits, as columns of the data."""
    fixed = [piece.term for piece in own_smooths(model) if not piece.is_random]
    fixed.sort(key=lambda term: (by not in term.smooth.inputs, len(term.numeric) < (count or 0)))
    names = list(dict.fromkeys(name for term in fixed for name in term.smooth.columns))
    names = [name for name in names if not any(name in term.deviating for term in fixed)]
    if len(names) < (count or 1):
        raise ArgumentError("Name the numeric predictors to draw, with view=.")
    return names[: count or min(len(fixed[0].numeric), 2)]


def _contour(
    model: HasSmooths,
    ax: Axes | None,
    /,
    view: str | Sequence[str] | None = None,
    at: Mapping[str, Any] | None = None,
    too_far: float = 0.1,
    level: float = 0.95,
    size: style.Size = None,
) -> Axes:
    view = _usual_view(model, 2) if view is None else view
    return _surface(surface(model, view, at, level), ax, too_far, size)


def _difference(
    model: HasSmooths,
    ax: Axes | None,
    /,
    view: str | Sequence[str] | None = None,
    by: str | None = None,
    levels: Sequence[object] | None = None,
    at: Mapping[str, Any] | None = None,
    too_far: float = 0.1,
    level: float = 0.95,
    simultaneous: bool = True,
    size: style.Size = None,
) -> Axes:
    if by is None:
        terms = [piece.term for piece in own_smooths(model)]
        factors = {term.smooth.by.text for term in terms if term.by_levels and term.smooth.by}
        factors.update(*(term.deviating for term in terms))
        if len(factors) != 1:
            raise ArgumentError("Name the factor whose levels are compared, with by=.")
        by = factors.pop()
    view = _usual_view(model, None, by) if view is None else view
    found = smooth_difference(
        model, view, by, levels, at=at, level=level, simultaneous=simultaneous
    )
    return _surface(found, ax, too_far, size)
