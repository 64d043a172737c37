"""Draws of the linear predictors of some rows, and of all that follows from those."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from quantling.core.arguments import check_count, check_flag
from quantling.core.errors import DataError
from quantling.core.factors import cross
from quantling.core.frames import as_frame
from quantling.core.numbers import Floats, Integers
from quantling.core.numerics.evenly_spaced import evenly_spaced
from quantling.core.runtime.parallel import Seed, random_generator
from quantling.core.runtime.threads import one_thread
from quantling.formula.syntax import parse_expression
from quantling.formula.values import as_factor, numbers
from quantling.models.bayes.effects import Entry, Group
from quantling.models.bayes.observation import Observation, Predicted
from quantling.models.mixed.prediction import chosen_blocks, level_codes

if TYPE_CHECKING:
    from quantling.models.bayes.result.draws import Draws

_CELLS = 1 << 18  # draws times rows, at a time


class Prediction:
    """A new level's effects are drawn from the distribution of the levels."""

    def __init__(
        self,
        model: Draws,
        newdata: Any = None,
        re_form: str | None = None,
        allow_new_levels: bool = False,
        ndraws: int | None = None,
        seed: Seed = None,
    ) -> None:
        self.structure = structure = model.structure
        frame, draws = structure.description.frame, model.sample.values
        draws = draws.reshape(-1, draws.shape[2])
        if ndraws is not None and check_count("ndraws", ndraws) < len(draws):
            draws = draws[evenly_spaced(len(draws), ndraws)]
        names = structure.population_names
        self.values = dict(zip(names, draws.T, strict=False))
        self.effects = [draws[:, len(names) :][:, span] for _, span in structure.vectors]
        self.generator, self.count = random_generator(seed), len(draws)
        self.scope = (
            None if newdata is None else frame.scope(as_frame(newdata, "newdata", copy=False))
        )
        self.index: pd.Index = frame.index if self.scope is None else self.scope.data.index
        random, entries = structure.description.main.random, list[list[Entry]]()
        self.blocks = chosen_blocks(random, re_form) if random else []
        for group in structure.groups:
            entries += self._entries(
                group, len(entries), check_flag("allow_new_levels", allow_new_levels)
            )
        self.rows = structure.rows(self.scope, entries)

    @cached_property
    def offset(self) -> Floats:
        frame = self.structure.description.frame
        return frame.offset if self.scope is None else frame.offset_in(self.scope)

    def _entries(self, group: Group, first: int, allow_new_levels: bool) -> list[list[Entry]]:
        if not (used := [own.block for own in group.columns if own.block in self.blocks]):
            return [[] for _ in group.columns]
        codes = level_codes(used[0], group.factor, self.scope, allow_new_levels)
        if self.scope is not None and (is_new := codes == -1).any():
            variables = (self.scope.variable(node) for node in used[0].term.group.values())
            labels = cross([as_factor(x) for x in variables], ":").codes[is_new]
            distinct, places = np.unique(labels, return_inverse=True)
            codes[is_new] = group.size + places
            for k, new in enumerate(self._new_effects(group, len(distinct)), start=first):
                self.effects[k] = np.hstack([self.effects[k], new])
        frame = self.structure.description.frame
        return [
            x.entries(codes, frame, self.scope) if x.block in used else [] for x in group.columns
        ]

    def _new_effects(self, group: Group, count: int) -> Floats:
        """Return them by column, draw and level."""
        covariance = group.covariance(self.values) * (1 + 1e-10 * np.eye(len(group.columns)))
        normal = self.generator.standard_normal((self.count, len(group.columns), count))
        return (np.linalg.cholesky(covariance) @ normal).swapaxes(0, 1)

    @cached_property
    def observed(self) -> Observation:
        """New rows have no response, but they may have trials."""
        structure, count = self.structure, len(self.index)
        if self.scope is None:
            return Observation.of(structure.description, structure.family)
        trials = np.ones(count)
        if text := structure.formula.additions.get("trials"):
            trials = numbers(self.scope.variable(parse_expression(text)))
            if ((trials < 0) | (trials % 1 > 0)).any():
                raise DataError(f"The trials, {text}, must be whole numbers from 0 up.")
        return Observation(structure.family, np.zeros(count), trials, np.ones(count))

    def choose(self, rows: Any) -> None:
        """Keep some of the rows, by their positions."""
        self.rows, self.index = self.rows.take(rows), self.index[rows]
        self.observed, self.offset = self.observed.take(rows), self.offset[rows]

    def adjust(self, offset: Floats) -> None:
        """Give each row one trial, and another offset."""
        ones = np.ones(len(self.index))
        self.observed = Observation(self.structure.family, 0 * ones, ones, ones)
        self.offset = np.asarray(offset, float)

    def _effect_maps(self, count: int) -> Iterator[tuple[int, Any, Floats]]:
        """Yield each linear predictor, and the first `count` vectors of effects that add to it.

        They add a sparse matrix times a table, which has a column for each draw.
        """
        from scipy.sparse import csr_array

        parts: dict[int, list[tuple[Floats, Integers, Floats]]] = {}
        each = zip(self.effects[:count], self.structure.vectors, self.rows.entries, strict=False)
        for k, (effects, (owner, _), own) in enumerate(each):
            steps = self.structure.steps(k, self.values)
            for (times, index), step in zip(own, steps, strict=False):
                used, places = np.unique(index, return_inverse=True)
                parts.setdefault(owner, []).append((times, places, effects.T[used] * step))
        for owner in list(parts):
            weights, codes, tables = zip(*parts.pop(owner), strict=True)
            columns = np.transpose(codes) + np.cumsum([0, *map(len, tables[:-1])])
            table, starts = np.vstack(tables), np.arange(len(columns) + 1) * len(tables)
            entries = np.transpose(weights).ravel(), columns.ravel(), starts
            yield owner, csr_array(entries, (len(columns), len(table))), table

    def random_maps(self) -> dict[int, tuple[Any, Floats]]:
        """Return those of the groups' effects alone, for each linear predictor that has any."""
        count = sum(len(group.columns) for group in self.structure.groups)
        return {owner: (matrix, table) for owner, matrix, table in self._effect_maps(count)}

    def predictor(self) -> Callable[..., Predicted]:
        """Return a function of a span of rows, and of a shift by predictor, row and draw."""
        structure, maps = self.structure, list(self._effect_maps(len(self.effects)))
        coefficients = [
            structure.coefficient_draws(k, self.values) for k in range(len(structure.columns))
        ]
        constants = structure.held | {x: self.values[x][:, None] for x in structure.constants}
        names = structure.intercept_names(structure.predictors[0]) if structure.is_ordinal else []
        thresholds = np.array([self.values[name] for name in names]).T
        dpars = [own.dpar for own in structure.predictors]

        def predicted(span: slice, shift: Iterable[Floats] = ()) -> Predicted:
            each = zip(coefficients, self.rows.matrices, strict=True)
            etas = [(x[span] @ b.T).T for b, x in each]  # a row's draws lie together
            if self.offset[span].any():
                etas[0] += self.offset[span]
            for owner, matrix, table in maps:
                etas[owner] += (matrix[span] @ table).T
            for eta, own in zip(etas, shift, strict=False):
                eta += own.T
            linear = dict(list(zip(dpars, etas, strict=True))[structure.mains :])
            return Predicted(etas[: structure.mains], linear, constants, thresholds)

        return predicted

    def pieces(self) -> Iterator[tuple[slice, Predicted]]:
        predicted, size = self.predictor(), max(1, _CELLS // self.count)
        for start in range(0, max(len(self.index), 1), size):
            yield (span := slice(start, start + size)), predicted(span)

    def of(self, quantity: Callable[[slice, Predicted], Floats]) -> Floats:
        """Work something out for all rows, which run along its second axis."""
        found = None
        with one_thread(), np.errstate(all="ignore"):
            for span, given in self.pieces():
                own = quantity(span, given)
                if found is None:
                    found = np.empty_like(own, shape=(len(own), len(self.index), *own.shape[2:]))
                found[:, span] = own
        assert found is not None
        return found

    def linear(self, dpar: str | None, span: slice, given: Predicted) -> Floats:
        if dpar in self.structure.family.auxiliaries:
            return given.linear[dpar]
        if dpar in (None, "mu") and self.structure.description.names:
            return np.stack(given.mains, axis=-1)
        dpars = [own.dpar for own in self.structure.predictors]
        return given.mains[dpars.index(dpar) if dpar in dpars else 0]

    def parameter(self, dpar: str, span: slice, given: Predicted) -> Floats:
        own = Observation(self.structure.family, *np.zeros((3, 0))).parameter(dpar, given)
        return np.broadcast_to(own, given.mains[0].shape)

    def expected(self, span: slice, given: Predicted) -> Floats:
        return self.observed.take(span).expected(given)

    def response(self, span: slice, given: Predicted) -> Floats:
        return self.observed.take(span).draw(self.generator, given)

    def log_likelihood(self, span: slice, given: Predicted) -> Floats:
        return self.observed.take(span).log_likelihood(given)
