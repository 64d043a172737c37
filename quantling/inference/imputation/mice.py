"""`mice`: multiple imputation by chained equations.

statsmodels' MICEData imputes neither factors nor clustered data, and evaluates its formulas. With
only factors as predictors it draws from the same few rows every time, and its intervals fail.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from quantling.core.arguments import check_count
from quantling.core.errors import (
    ArgumentError,
    DataError,
    FormulaError,
    QuantlingError,
    check_choice,
    quietly,
)
from quantling.core.frames import as_frame
from quantling.core.numbers import Floats, Integers
from quantling.core.result import Result
from quantling.core.runtime.parallel import Seed, generators, parallel_map
from quantling.formula.syntax import Name, check_text, parse_sides, quote_name, walk
from quantling.formula.terms import read_formula
from quantling.inference.results import lay_out

MAX_COPIES, MOST_LEVELS, _DONORS = 1000, 50, 5
Draw = Callable[[np.random.Generator], Any]


@dataclass(frozen=True, eq=False, repr=False)
class Imputations(Result):
    """The result of `mice`. Iterating over it gives the completed tables."""

    data: pd.DataFrame
    imp: dict[str, pd.DataFrame]  # for each column, a row for each gap and a column for each copy
    formulas: dict[str, str]
    m: int

    def complete(self, number: int = 0) -> pd.DataFrame:
        """Return one completed table."""
        if check_count("number", number, 0) >= self.m:
            raise ArgumentError(f"The copies are numbered from 0 to {self.m - 1}.")
        data = self.data.copy()
        for name, values in self.imp.items():
            data[name] = _filled(data[name], values[number].to_numpy())
        return data

    def __len__(self) -> int:
        return self.m

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return map(self.complete, range(self.m))

    def tidy(self) -> pd.DataFrame:
        """Return each imputed column, with its number of gaps and its formula."""
        rows = [(name, len(self.imp[name]), formula) for name, formula in self.formulas.items()]
        return pd.DataFrame(rows, columns=["column", "missing", "formula"])

    def __str__(self) -> str:
        title = f"{self.m} imputations of {len(self.data):,} rows, by chained equations"
        return f"{title}\n\n{lay_out(self.tidy(), {})}"


def _filled(column: pd.Series, values: Any) -> pd.Series:
    column = column.astype(float) if column.dtype.kind in "iu" else column.copy()
    column.iloc[np.flatnonzero(column.isna())] = values
    return column


def _is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "fiu"


def _nearest(wanted: Floats, offered: Floats, generator: np.random.Generator) -> Integers:
    """Pick one of the few offers nearest to each wanted value. Ties come in a random order."""
    order = generator.permutation(len(offered))
    ranked = offered[order := order[offered[order].argsort(kind="stable")]]
    low, high = (ranked.searchsorted(wanted, side) for side in ("left", "right"))
    width = min(2 * _DONORS, len(order))
    around = (generator.integers(low, high + 1) - _DONORS).clip(0, len(order) - width)
    window = around[:, None] + np.arange(width)
    nearest = np.abs(ranked[window] - wanted[:, None]).argsort(axis=1, kind="stable")
    picks = nearest[np.arange(len(wanted)), generator.integers(0, min(_DONORS, width), len(wanted))]
    return order[around + picks]


@dataclass(frozen=True)
class _Equation:
    column: str
    right: str
    uses: frozenset[str]
    gaps: Any
    method: str

    def drawer(self, data: pd.DataFrame, generator: np.random.Generator, count: int) -> Draw:
        """Return a function that draws the gaps' values, each time under new parameters."""
        own, formula = data[self.column][~self.gaps], f"`{self.column}` ~ {self.right}"
        if not _is_number(own):
            codes, levels = pd.factorize(own)
            data = data.assign(**{self.column: "0"})
            data.loc[~self.gaps, self.column] = [f"{code:03}" for code in codes]
        known, unknown = data[~self.gaps], data[self.gaps]
        if own.nunique() == 1:
            return lambda generator: own.iloc[0]
        if (parsed := read_formula(formula)).random:
            from quantling.models.bayes.brm import brm

            family, prior = None, None
            if not _is_number(own):
                family = "bernoulli" if len(levels) == 2 else "categorical"
                prior = "prior(normal(0, 2.5), class = b)" if parsed.fixed.terms else None
            steps = {"chains": 1, "warmup": 200, "iter": 200 + 10 * count, "cores": 1}
            fit = brm(formula, known, family, prior, seed=generator, **steps)  # type: ignore[arg-type]
            drawn = fit.posterior_predict(unknown, allow_new_levels=True, seed=generator)[9::10]
            draws = iter(drawn if _is_number(own) else np.asarray(levels)[drawn.astype(int)])
            return lambda generator: next(draws)

        def draw(generator: np.random.Generator) -> Any:
            from quantling.models.regression.lm import lm
            from quantling.models.regression.multinom import multinom

            # Rubin's Bayesian bootstrap draws the parameters, and leaves no level without rows.
            weights = len(known) * generator.dirichlet(np.ones(len(known)))
            if not _is_number(own):
                chances = multinom(formula, known, weights=weights).predict(unknown, "probs")
                below = chances.to_numpy().cumsum(axis=1)[:, :-1]
                return np.asarray(levels)[(generator.random((len(below), 1)) > below).sum(axis=1)]
            fit = lm(formula, known, weights=weights)
            means = fit.predict(unknown).to_numpy()
            if np.isnan(means).any():
                raise DataError("Some gaps have a combination of predictors that no full row has.")
            if self.method == "norm":
                return generator.normal(means, fit.glance()["sigma"].item())
            return own.to_numpy()[_nearest(means, fit.fitted().to_numpy(), generator)]

        return draw


def _equations(data: pd.DataFrame, formulas: Any, method: str) -> list[_Equation]:
    incomplete = [name for name in data if data[name].isna().any()]
    if formulas is None:
        # An identifier predicts nothing, and would need a column for each of its values.
        most = min(MOST_LEVELS, len(data) // 4)
        usable = [
            n for n, x in data.items() if 1 < x.nunique() <= (np.inf if _is_number(x) else most)
        ]
        others = {
            n: " + ".join(quote_name(str(x)) for x in usable if x != n) or "1" for n in incomplete
        }
        formulas = [f"{quote_name(str(name))} ~ {right}" for name, right in others.items()]
    found: list[_Equation] = []
    for text in [formulas] if isinstance(formulas, str) else formulas:
        left, right = parse_sides(check_text(text))
        if not isinstance(left, Name) or left.name in (own.column for own in found):
            raise FormulaError(
                f"Each formula has a column of its own before the ~, unlike {text!r}."
            )
        column = data[check_choice("formulas", left.name, data.columns)]
        if column.isna().all() or (not _is_number(column) and column.nunique() > MOST_LEVELS):
            raise DataError(
                f"{left.name} has {column.nunique():,} different values, so it cannot be imputed. "
                "Leave it out of the data, or name the columns to impute in `formulas`."
            )
        uses = frozenset(node.name for node in walk(right) if isinstance(node, Name))
        uses = frozenset(data.columns) - {left.name} if "." in uses else uses
        if left.name in incomplete:
            found.append(_Equation(left.name, right.text, uses, column.isna().to_numpy(), method))
    if not found:
        raise DataError("These columns have no missing values to impute.")
    for own in found:
        for name in sorted(own.uses & set(incomplete) - {each.column for each in found}):
            raise DataError(
                f"{name} predicts {own.column}, but has gaps itself. Give it a formula."
            )
    return found


def _drawn(own: _Equation, data: pd.DataFrame, streams: Sequence[np.random.Generator]) -> list[Any]:
    try:
        with quietly():
            draw = own.drawer(data, streams[0], len(streams))
            return [np.broadcast_to(draw(each), own.gaps.sum()) for each in streams]
    except QuantlingError as error:
        raise type(error)(f"Cannot impute {own.column}. {error}") from None


def _chain(
    data: pd.DataFrame, equations: list[_Equation], rounds: int, generator: np.random.Generator
) -> list[Any]:
    current = data.copy()
    values = [generator.choice(data[x.column].dropna().to_numpy(), x.gaps.sum()) for x in equations]
    for turn in range(rounds + 1):
        for k, own in enumerate(equations):
            values[k] = _drawn(own, current, [generator])[0] if turn else values[k]
            current[own.column] = _filled(data[own.column], values[k])
    return values


def mice(
    data: Any,
    m: int = 5,
    formulas: str | Sequence[str] | None = None,
    *,
    method: str = "pmm",
    maxit: int = 5,
    seed: Seed = None,
    workers: int | None = None,
) -> Imputations:
    """Fill the missing values `m` times. Fit a model to each copy, and give the fits to `pool`.

    Parameters
    ----------
    formulas
        One for each column to impute, such as "age ~ rt + (1 | Family)". They should hold all that
        the later model will, its response too. By default every column with gaps is predicted from
        all the others, apart from text with over 50 values.
    method
        For numbers: "pmm" takes the value of one of the five rows with the nearest prediction, and
        "norm" draws from a normal distribution. A factor is drawn by multinomial regression. With
        random terms, either is drawn from the posterior of `brm`.
    maxit
        The rounds through the columns, if those with gaps predict each other.
    seed
        The same seed gives the same result on any number of workers.

    References
    ----------
    van Buuren & Groothuis-Oudshoorn (2011), Journal of Statistical Software 45(3).

    Examples
    --------
    >>> import quantling as ql
    >>> sleep = ql.data("sleepstudy")
    >>> sleep.loc[::7, "Reaction"] = None
    >>> [int(copy["Reaction"].count()) for copy in mice(sleep, 2, seed=1)]
    [180, 180]
    """
    data, rounds = as_frame(data), check_count("maxit", maxit)
    if (m := check_count("m", m, 2)) > MAX_COPIES:
        raise ArgumentError(f"`m` is {m:,}; the limit is {MAX_COPIES:,}.")
    equations = _equations(data, formulas, check_choice("method", method, ("pmm", "norm")))
    streams, names = generators(seed, m), [own.column for own in equations]
    if any(own.uses & set(names) for own in equations):
        task = partial(_chain, data, equations, rounds)
        copies = list(zip(*parallel_map(task, streams, "Imputing", workers=workers), strict=True))
    else:  # complete predictors need no chain
        copies = [tuple(_drawn(own, data, streams)) for own in equations]
    imp = {
        own.column: pd.DataFrame(dict(enumerate(values)), data.index[own.gaps])
        for own, values in zip(equations, copies, strict=True)
    }
    return Imputations(data, imp, {x.column: f"{x.column} ~ {x.right}" for x in equations}, m)
