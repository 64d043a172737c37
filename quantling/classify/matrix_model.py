"""Classifiers that work on a design matrix."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from quantling.classify.base import Classifier
from quantling.core.numbers import Floats
from quantling.formula.design import Design, design
from quantling.formula.values import Value


class MatrixModel(Classifier):
    """A classifier that works on the columns of a design matrix, less the intercept."""

    _codes_first_factor_fully: ClassVar[bool] = False

    def _prepare(self) -> None:
        terms = replace(self._frame.formula.fixed, intercept=not self._codes_first_factor_fully)
        self._design = design(terms, self._frame)
        self._columns = list(self._design.names[terms.intercept :])
        self._x = self._encode(self._frame.values, self.nobs)

    def _encode(self, values: Mapping[str, Value], rows: int, lenient: bool = False) -> Floats:
        return self._design.matrix(values, rows)[:, self._design.terms.intercept :]

    def _designs(self) -> list[Design]:
        return [self._design]
