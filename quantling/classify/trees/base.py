"""The base of the models that are made of trees."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from quantling.classify.base import Classifier
from quantling.classify.frames import predictor_names, read_frame
from quantling.classify.trees.growing import NO_LIMIT, Rules
from quantling.classify.trees.tables import Predictors, Sample
from quantling.core.arguments import check_count, check_number
from quantling.core.errors import DataError, check_choice
from quantling.core.factors import Factor
from quantling.core.numbers import Floats, Integers
from quantling.formula.frame import ModelFrame
from quantling.formula.values import (
    Logical,
    Matrix,
    Value,
    as_factor,
    is_missing,
    match_levels,
    numbers,
)
from quantling.models.specification import Specification

ROWS_FOR_THREADS = 10_000  # with fewer, threads only wait for each other


def check_size(argument: str, value: object, least: int = 1) -> int:
    """Read a limit on rows or depth. None and infinity are no limit."""
    if value is None or (isinstance(value, float) and value == math.inf):
        return NO_LIMIT
    return min(check_count(argument, value, least), NO_LIMIT)


def conditional_rules(options: dict[str, Any], mtry: int) -> Rules:
    return Rules(
        conditional=True,
        mtry=mtry,
        minsplit=check_size("minsplit", options["minsplit"]),
        minbucket=check_size("minbucket", options["minbucket"]),
        maxdepth=check_size("maxdepth", options["maxdepth"], 0),
        minprob=check_number("minprob", options["minprob"], 0, 1),
    )


class TreeModel(Classifier):
    """A model whose predictors keep their kinds: number, ordered factor or factor."""

    _least_known: ClassVar[int] = 0  # the predictors that a row needs
    _saved_properties: ClassVar[tuple[str, ...]] = ("class_values", "_levels")

    @classmethod
    def _read_frame(cls, specification: Specification) -> ModelFrame:
        action = check_choice("na_action", specification.options["na_action"], ("pass", "omit"))
        return read_frame(specification, cls._least_known if action == "pass" else None)

    @cached_property
    def _levels(self) -> dict[str, tuple[str, ...]]:
        frame, levels = self._frame, {}
        for name in self._names:
            value = frame.values[name]
            if isinstance(value, Factor) and value.ordered:  # a level without rows keeps its place
                whole = frame.scope(frame.data).variable(frame.formula.fixed.variables[name])
                levels[name] = as_factor(whole).levels
            elif isinstance(value, Factor | Logical):
                levels[name] = as_factor(value).without_unused().levels
        return levels

    def _prepare(self) -> None:
        frame = self._frame
        self._names = predictor_names(frame.formula)
        self._nominal = np.zeros(len(self._names), bool)
        for j, name in enumerate(self._names):
            value = frame.values[name]
            if isinstance(value, Matrix):
                raise DataError(
                    f"{name} has {len(value.names)} columns. A tree finds curves by itself, so "
                    "give it the plain variable."
                )
            self._nominal[j] = name in self._levels and not as_factor(value).ordered
        self._x = self._encode(frame.values, len(frame))

    def as_columns(self) -> tuple[list[str], list[Any], Any]:
        """Return the predictors' names, their values for each token, and the response's.

        :meta private:
        """
        pairs = zip(self._x.T, self._nominal, strict=True)
        columns = [pd.Categorical(x) if is_factor else x for x, is_factor in pairs]
        return list(self._names), columns, pd.Categorical(self._y) if self.classes else self._y

    @cached_property
    def _data(self) -> Predictors:
        return Predictors.of(self._x, self._nominal)

    def _encode(self, values: Mapping[str, Value], rows: int, lenient: bool = False) -> Floats:
        x = np.empty((len(self._names), rows))
        for column, name in zip(x, self._names, strict=True):
            value = values[name]
            if (levels := self._levels.get(name)) is None:
                column[:] = np.nan if is_missing(value).all() else numbers(value)
                continue
            factor = as_factor(value)
            factor = factor.with_levels(levels) if lenient else match_levels(factor, levels, name)
            column[:] = factor.by_level(range(len(levels)), np.nan)
        return np.ascontiguousarray(x.T)

    def _sample(self, rules: Rules, rows: Integers, trees: Integers, copies: Floats) -> Sample:
        """Return what trees grow from: each of `rows` is in one of them, perhaps several times."""
        response, y, width = self._frame.response, self._y.take(rows), self._width
        if rules.conditional and isinstance(response, Factor) and response.ordered:
            y, width = y.astype(float), 1  # ranked classes are tested by their ranks
        return Sample(rows, trees, copies, y, width, int(trees[-1]) + 1)

    def _whole(self, rules: Rules, rows: Integers) -> Sample:
        return self._sample(rules, rows, np.zeros_like(rows), np.ones(len(rows)))

    def _node_sums(self, count: int, rows: Integers, places: Integers, copies: Floats) -> Floats:
        """Return the class counts, or the sum, of the rows that stop at each of `count` nodes."""
        y, width = self._y.take(rows), self._width
        if not self.classes:
            return np.bincount(places, y * copies, count)[:, None]
        return np.bincount(places * width + y, copies, count * width).reshape(count, -1)
