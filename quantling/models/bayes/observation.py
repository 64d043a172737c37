"""A family's density, mean and draws, with brms's parameters. The family itself does the work.

Each linear predictor or parameter may be traced, or have a row for each draw of the posterior.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from quantling.core.numbers import Floats
from quantling.formula.values import Matrix
from quantling.models.bayes.language.families import BrmsFamily
from quantling.models.description import Description
from quantling.models.families import Family
from quantling.models.families.links import LINKS
from quantling.models.families.outcomes.cumulative import FAR, LATENTS
from quantling.models.families.response import Response


class Predicted(NamedTuple):
    """What some rows' distributions depend on."""

    mains: list[Any]  # the linear predictor, or one for each outcome but the first
    linear: Mapping[str, Any]  # those of the family's other parameters that have formulas
    constants: Mapping[str, Any]  # the others
    thresholds: Any = None  # with a last axis that runs through them


def inverse_link(link: str, eta: Any) -> Any:
    return 1 + np.exp(eta) if link == "logm1" else LINKS[link].inverse(eta)


@dataclass(frozen=True, eq=False)
class Observation:
    """A weight counts its row that often, whatever the family."""

    family: BrmsFamily
    y: Floats
    trials: Floats
    weights: Floats

    @classmethod
    def of(cls, description: Description, family: BrmsFamily) -> Observation:
        response, weights = description.response, description.frame.weights
        trials = response.trials if isinstance(response.value, Matrix) else np.ones(len(weights))
        return cls(family, response.y, trials, weights)

    def take(self, rows: Any) -> Observation:
        return Observation(self.family, self.y[..., rows], self.trials[rows], self.weights[rows])

    @cached_property
    def _whole(self) -> Family:
        """The family in which every parameter has a linear predictor."""
        return self.family.own.with_parts(tuple(map(self.family.part_of, self.family.fields)))

    def _likelihood(self) -> Any:
        weights = self.weights * self.trials
        return self._whole.likelihood(Response(self.y, self.y, weights, self.trials, "", ""))

    def parameter(self, name: str, given: Predicted) -> Any:
        if name not in given.linear:
            return given.constants[name]
        return inverse_link(self.family.auxiliaries[name].link, given.linear[name])

    def _etas(self, given: Predicted) -> list[Any]:
        found = list(given.mains)
        for name, (_, link) in zip(
            self.family.fields, self._whole.part_links().values(), strict=True
        ):
            if name in given.linear and self.family.auxiliaries[name].link == link.name:
                found.append(given.linear[name])
            else:
                value: Any = self.parameter(name, given)
                value = np.float64(value) if isinstance(value, float) else value
                found.append(link.apply(value))
        return found

    def _stacked(self, etas: Any) -> Any:
        return etas if len(etas) > 1 or self._whole.is_categorical else etas[0]

    def _between(self, low: Any, high: Any, given: Predicted) -> Any:
        (eta,), sharpness = given.mains, self.parameter("disc", given)
        return LATENTS[self.family.link].between((low - eta) * sharpness, (high - eta) * sharpness)

    def log_likelihood(self, given: Predicted, ends: Any = None) -> Any:
        """Return each row's. `ends` are its two thresholds, if those are traced."""
        if self.family.own.kind != "ordinal":
            return -0.5 * self._likelihood().row_deviances(self._stacked(self._etas(given)))
        if ends is None:
            table, codes = _with_ends(given.thresholds), self.y.astype(np.intp)
            ends = table[:, codes], table[:, codes + 1]
        return self.weights * np.log(self._between(ends[0], ends[1], given))

    def _flattened(self, given: Predicted) -> tuple[Any, Floats]:
        """Return the likelihood and the linear predictors, with the draws' rows end to end."""
        etas = np.array(np.broadcast_arrays(*self._etas(given)))
        trials = np.tile(self.trials, etas.shape[1])
        flat = replace(self, y=0 * trials, trials=trials, weights=np.ones(len(trials)))

        return flat._likelihood(), self._stacked(etas.reshape(len(etas), -1))

    def expected(self, given: Predicted) -> Floats:
        """Return the mean of each row or, along a last axis, the chance of each outcome."""
        found = list(self.means(given))
        return np.stack(found).transpose(1, 2, 0) if self._whole.is_categorical else found[0]

    def means(self, given: Predicted) -> Iterator[Floats]:
        """Yield the mean, or each outcome's chance in turn."""
        eta = given.mains[0]
        if self.family.own.kind == "ordinal":
            before = None
            for below in self._cumulative(given):
                yield below if before is None else below - before
                before = below
            yield 1 - below
        elif self._whole.is_categorical:
            likelihood, etas = self._flattened(given)
            yield from likelihood.mean(etas).reshape(-1, *eta.shape)
        else:
            yield self._likelihood().mean(self._stacked(self._etas(given))) * self.trials

    def _cumulative(self, given: Predicted) -> Iterator[Floats]:
        """Yield the chance of falling below each threshold."""
        (eta,), cuts = given.mains, given.thresholds.T[..., None]
        sharpness = self.parameter("disc", given)
        if self.family.link == "logit" and np.all(sharpness == 1) and np.abs(cuts).max() < 300:
            odds = np.exp(eta)  # one exponential serves all thresholds
            return (own / (own + odds) for own in np.exp(cuts))
        return (LATENTS[self.family.link].below((cut - eta) * sharpness) for cut in cuts)

    def draw(self, generator: np.random.Generator, given: Predicted) -> Floats:
        """Draw responses: numbers of successes, or the places of outcomes counted from 0."""
        shape = given.mains[0].shape
        if self.family.own.is_categorical:
            bounds = self.expected(given).cumsum(axis=-1)[..., :-1]
            return (generator.random((*shape, 1)) > bounds).sum(axis=-1) + 0 * bounds[..., 0]
        likelihood, eta = replace(self, trials=np.maximum(self.trials, 1))._flattened(given)
        is_known = np.isfinite(likelihood.mean(eta))
        drawn = likelihood.draw(generator, np.where(is_known, eta, 0.5), 1.0)
        drawn = np.where(is_known, drawn, np.nan).reshape(shape)
        return (drawn * self.trials).round() if self.family.own.kind == "binary" else drawn


def _with_ends(thresholds: Floats) -> Floats:
    return np.pad(thresholds, [(0, 0), (1, 1)], constant_values=(-FAR, FAR))
