"""The coefficients of a family's other linear predictors: for extra zeros, or for the spread."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from quantling.core.errors import ArgumentError
from quantling.core.numbers import Floats
from quantling.models.coefficients import Coefficients
from quantling.models.description import LinearPredictor
from quantling.models.families.links import Link
from quantling.models.protocols import LinearMap, Method

TITLES = {
    "zi": "Zero-inflation model",
    "disp": "Dispersion model",
    "nominal": "Nominal effects on the thresholds",
    "scale": "Log of the scale",
}


def with_components(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Join the tables of a model's formulas, and name them if there are several."""
    if len(tables) == 1:
        return tables["cond"]
    whole = pd.concat(tables.values(), ignore_index=True)
    whole.insert(0, "component", [name for name, own in tables.items() for _ in range(len(own))])
    return whole


@dataclass(frozen=True, eq=False, repr=False)
class ModelPart(Coefficients):
    """The result of `model.part`. It serves `emmeans`, `effects` and Wald tests by `anova`."""

    name: str
    covariance: Floats  # of the whole model's solution
    df_basis: tuple[Floats, float] | None = None

    @property
    def method(self) -> Method:
        is_mixed = self.df_basis and self.description.main.random
        return self._method("likelihood", ddf="satterthwaite" if is_mixed else None)

    @property
    def _df_basis(self) -> tuple[Floats, float] | None:
        return self.df_basis

    @property
    def _solution_covariance(self) -> Floats:
        return self.covariance

    @property
    def _predictor(self) -> LinearPredictor:
        return self.description.predictors[self.name]

    @property
    def _link(self) -> Link:
        return self.estimate.family.part_links()[self.name][1]

    @cached_property
    def _transform(self) -> Floats:
        return self.description.transform_of(self.name)

    @cached_property
    def _names(self) -> pd.Index:
        return pd.Index(self.description.names_of(self.name))

    @property
    def outcome(self) -> str:
        if self.name in self.description.sides:
            return super().outcome
        parameter = self.estimate.family.part_links()[self.name][0]
        response = self._frame.response_name
        if self.name == "disp":
            return f"{parameter} of {response}"
        return f"the chance of {self.estimate.family.inflated} in {response}"

    @property
    def target(self) -> str:
        return self.outcome

    @property
    def component(self) -> str:
        return self.name

    def linear_map(self) -> LinearMap:
        """The offset belongs to the main formula alone."""
        if self.name in self.description.sides:
            raise ArgumentError(f"To test the terms of `{self.name}`, compare two models by anova.")
        frame = replace(self._frame, offset=np.zeros(len(self._frame)), offset_terms=())
        return replace(super().linear_map(), frame=frame)

    def parameters(self) -> dict[str, float]:
        return dict(zip(self._names, np.asarray(self.fixef()).tolist(), strict=True))

    def paragraph(self, in_full: bool) -> str:
        return f"{TITLES[self.name]}:\n{self._coefficient_table(in_full)}"

    def _describe(self, in_full: bool) -> list[str]:
        return [self._call(), self.paragraph(in_full)]
