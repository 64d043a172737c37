"""Averages of what a model predicts for some rows, on the scale of the response.

Every question in the response's units comes here, whichever model it is put to. The population's
average integrates over the random effects, and its errors allow for their estimated variances.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from quantling.core.errors import ArgumentError, QuantlingWarning, check_choice, listing
from quantling.core.factors import Factor
from quantling.core.numbers import Floats
from quantling.inference.averages.posterior import PosteriorAverages
from quantling.inference.averages.quadrature import check_bounded, normal_nodes
from quantling.inference.means.quantities import Quantities
from quantling.inference.means.scales import Scale, response_name, scale_of
from quantling.inference.protocols import (
    AddsRandomPart,
    HasDraws,
    HasPosterior,
    HasRandomDraws,
    HasSmooths,
    HasSpread,
    IsPart,
    check_parts,
    glance,
    grouping_variables,
    mean_map,
    parts,
    target,
)
from quantling.models.protocols import Fitted

RANDOM = ("typical", "sample", "population")
ON_LINK = ("latent", "linear.predictor")
MODES = ("prob", "cum.prob", "exc.prob", "mean.class", "mean", *ON_LINK)

# For each row and outcome: the mean, its slopes in the linear predictors, and any other slopes.
_Means = tuple[Floats, Floats, Floats]


class Averager:
    """What is asked of a model: which of its means, on which scale, and for whom.

    `component` and `mode` are those of `emmeans`, where None stands for the expected response.
    `noise` is a variance to integrate over along with any random effects.
    """

    def __init__(
        self,
        model: Fitted,
        component: str | None = "cond",
        random: str = "typical",
        mode: str | None = None,
        tran: str | None = None,
        noise: float = 0.0,
    ) -> None:
        if component is None:
            has_two_means = target(model) and not isinstance(model, IsPart)
            component = "response" if has_two_means else "cond"
        self.model, self.is_expected = _choose_component(model, component)
        self.linear = linear = mean_map(self.model)
        self.groups = sorted(grouping_variables(self.model))
        check_choice("random", random, RANDOM)
        self.random, self.noise = random if self.groups else "", noise
        if self.random == "sample" and not isinstance(self.model, AddsRandomPart):
            raise ArgumentError('This formula of a mixed model takes only random="typical".')
        self.mode = mode and check_choice("mode", mode.replace("_", "."), MODES)
        if mode and not linear.thresholds and not (linear.outcomes and mode in ("prob", "latent")):
            kind = "ordinal or multinomial" if mode in ("prob", "latent") else "ordinal"
            raise ArgumentError(f'mode="{mode}" is for {kind} models.')
        if linear.sides and self.mode in ON_LINK:
            raise ArgumentError(
                "With `nominal` or `scale`, rows have no one latent scale. Ask for the outcomes' "
                'probabilities, with mode="prob", or for mode="mean.class".'
            )
        self.scale = scale_of(linear, tran)
        if self.is_expected and not linear.outcomes:
            link = self.model.family.link.name
            self.scale = Scale(link, link * (link != "identity"), response=response_name(linear))
        elif own := target(self.model):
            self.scale = replace(self.scale, response=own)
        is_straight = self.scale.link_name == "identity" and not self.is_expected
        self.integrates = (self.random == "population" or noise > 0) and not is_straight
        if (
            self.integrates
            and self.random == "population"
            and not isinstance(self.model, HasSpread | HasRandomDraws)
        ):
            raise ArgumentError(
                'random="population" needs the variances of a mixed model\'s random terms. Use '
                'random="sample", the average over the groups in the data.'
            )
        self.covariance: Floats | None = None  # set by `average`, if the slopes need more
        self.posterior = PosteriorAverages(self) if isinstance(self.model, HasDraws) else None

    @property
    def needs_model(self) -> bool:
        """Whether only the model can predict, and its linear map is not enough."""
        linear = self.linear
        return bool(self.is_expected or linear.sides or (self.posterior and linear.outcomes))

    # What the averages are

    @cached_property
    def outcomes(self) -> tuple[str, tuple[str, ...], Floats]:
        """The name and the labels of what varies within a row, and its weights for the chances."""
        names, response = self.linear.outcomes, response_name(self.linear)
        below = np.tri(max(len(names) - 1, 0), len(names))
        match self.mode:
            case "mean.class":
                return "", (), np.arange(1.0, len(names) + 1)[None]
            case "mean":
                ratings = pd.to_numeric(pd.Series(names), errors="coerce").to_numpy(float)
                if np.isnan(ratings).any():
                    raise ArgumentError(
                        f'mode="mean" needs ratings that are numbers, not {listing(names)}. '
                        '"mean.class" counts them from 1.'
                    )
                return "", (), ratings[None]
            case "cum.prob" | "exc.prob" | "linear.predictor":
                cuts = tuple(map("|".join, pairwise(names)))
                return "cut", cuts, 1 - below if self.mode == "exc.prob" else below
        if self.mode == "latent" and self.linear.thresholds:
            return "", (), np.ones((1, 1))
        return response * bool(names), names, np.eye(len(names) or 1)

    @property
    def is_share(self) -> bool:
        """Whether the averages are probabilities."""
        if self.linear.outcomes:
            return self.mode in (None, "prob", "cum.prob", "exc.prob")
        return self.scale.is_probability

    @property
    def plain_scale(self) -> Scale:
        """The scale of the averages, which is the response's own."""
        return Scale("identity", response=self.scale.response, is_share=self.is_share)

    @property
    def measure(self) -> str:
        """Name the averages, for a title or an axis."""
        response, value = self.scale.response, self.model.response.value
        if self.linear.outcomes:
            return {
                "mean.class": f"Mean {response}",
                "mean": f"Mean {response}",
                "cum.prob": "Probability of falling below the cut",
                "exc.prob": "Probability of lying above the cut",
            }.get(self.mode or "", "Probability")
        if response.startswith("the "):
            return f"T{response[1:]}"
        if self.model.family.kind != "binary" or isinstance(self.model, IsPart):
            return response
        if isinstance(value, Factor) and value.levels != ("FALSE", "TRUE"):
            return f"Probability of {response} = {' or '.join(value.levels[1:])}"
        return f"Probability of {response}"

    def labelled(self, labels: pd.DataFrame) -> pd.DataFrame:
        """Repeat some labels for each outcome, which varies fastest."""
        name, levels, _ = self.outcomes
        if not levels:
            return labels
        labels = labels.iloc[np.arange(len(labels)).repeat(len(levels))].reset_index(drop=True)
        codes = np.arange(len(labels)) % len(levels)
        outcomes: Any = pd.Categorical.from_codes(codes, pd.Index(levels))
        return labels.assign(**{name: outcomes})[
            [name, *labels.columns.drop(name, errors="ignore")]
        ]

    def notes(self, on_response: bool = True) -> list[str]:
        """Say which mean is given, where a model has more than one."""
        notes, model = [], self.model
        if (own := target(model)) and not isinstance(model, IsPart):
            notes.append(
                f"The estimates are of the expected response, not of {own}."
                if self.is_expected
                else f'The estimates are of {own}; component="response" gives the expected one.'
            )
        if self.mode == "mean.class":
            notes.append(f"The categories count as 1 to {len(self.linear.outcomes)}.")
        if (
            on_response
            and self.posterior
            and (used := self.posterior.count) < len(self.posterior.all_draws)
        ):
            notes.append(f"{used:,} of the {len(self.posterior.all_draws):,} draws were used.")
        if self.random:
            how = {
                "typical": "Random effects were set to zero",
                "sample": "Each row kept its estimated random effects",
                "population": "The random effects were integrated out",
            }
            notes.append(
                f"{how[self.random]}: the estimates are {whose(self.random, self.groups)}."
            )
        is_curved = self.scale.link_name != "identity" and on_response
        if self.random == "typical" and is_curved and not isinstance(model, IsPart):
            mean, other = "", "sample" if isinstance(model, HasSmooths) else "population"
            if (
                self.linear.link
                and self.linear.link.name != "identity"
                and not self.linear.outcomes
            ):
                mean = f" ({np.average(model.response.y, weights=self.linear.case_weights):.3g})"
            notes.append(
                f"Where the groups differ much, that is far from the data's mean{mean}; "
                f'random="{other}" averages over them.'
            )
        return notes

    # The averages

    def on_link(self, rows: Floats, offset: Floats) -> Quantities:
        """Return the linear predictors of design rows, with any outcomes varying fastest."""
        linear, size = self.linear, len(self.linear.coefficients)
        if self.mode == "linear.predictor":
            cuts = linear.threshold_map @ np.eye(linear.thresholds, size)
            slopes = cuts - np.pad(rows[:, None, 1:], [(0, 0), (0, 0), (linear.thresholds, 0)])
            slopes, offset = slopes.reshape(-1, size), -offset.repeat(len(cuts))
        elif linear.outcomes and not linear.thresholds:  # each outcome less the mean of all
            centred = (np.eye(count := len(linear.outcomes)) - 1 / count)[:, 1:]
            slopes = np.einsum("ko,gc->gkoc", centred, rows).reshape(-1, size)
            offset = np.zeros(len(slopes))
        else:
            slopes = linear.lift(rows)
        draws = slopes @ self.posterior.all_draws.T + offset[:, None] if self.posterior else None
        return Quantities(slopes @ linear.coefficients + offset, slopes, draws)

    def average(
        self, data: pd.DataFrame, offset: Floats, shares: Any, rows: Floats | None = None
    ) -> Quantities:
        """Return the sums of the predictions under each row of sparse `shares`.

        `rows` take the place of the design's, where those have been averaged already.
        """
        linear, count = self.linear, shares.shape[0]
        if self.posterior:
            draws = self.outcomes[2] @ self.posterior.average(data, offset, shares)
            draws = draws.reshape(-1, draws.shape[-1])
            return Quantities(
                draws.mean(axis=1), np.zeros((len(draws), len(linear.coefficients))), draws
            )
        if self.needs_model:
            means = self._expected(data, offset)
        else:
            rows = linear.design.matrix_in(linear.frame.scope(data)) if rows is None else rows
            means = self._from_rows(data, offset, rows)
        mean, by_eta, others = self._integrated(means, data) if self.integrates else means(None)

        def summed(part: Floats) -> Floats:
            return (shares @ part.reshape(len(part), -1)).reshape(count, *part.shape[1:])

        slopes = summed(others)
        if rows is not None and by_eta.size:
            each = [(shares * own) @ rows for own in by_eta.reshape(len(rows), -1).T]
            own = linear.lift(np.stack(each, axis=1).reshape(*slopes.shape[:2], -1))
            own[..., : linear.thresholds] += slopes[..., : linear.thresholds]
            slopes = np.concatenate([own, slopes[..., linear.thresholds :]], axis=-1)
        weights = self.outcomes[2]
        return Quantities(
            (summed(mean) @ weights.T).ravel(), (weights @ slopes).reshape(-1, slopes.shape[-1])
        )

    def average_on_link(self, data: pd.DataFrame, offset: Floats, shares: Any) -> Quantities:
        """Return the sums of the linear predictors under each row of sparse `shares`."""
        rows = self.linear.design.matrix_in(self.linear.frame.scope(data))
        if self.random != "sample" or not isinstance(self.model, HasRandomDraws):
            return self.on_link(shares @ rows, shares @ (offset + self._added(data)[:, 0]))
        found = self.on_link(shares @ rows, shares @ offset)
        assert found.draws is not None
        matrix, table = self.model.random_draws(data, found.draws.shape[1])
        own = shares @ matrix @ table
        return Quantities(found.values + own.mean(axis=1), found.slopes, found.draws + own)

    def _added(self, data: pd.DataFrame) -> Floats:
        """Return what the rows' own random effects add, with a column for each predictor."""
        if self.random != "sample":
            return np.zeros((len(data), 1))
        assert isinstance(self.model, AddsRandomPart)
        return self.model.random_part(data).reshape(len(data), -1)

    def _from_rows(
        self, data: pd.DataFrame, offset: Floats, rows: Floats
    ) -> Callable[[Floats | None], _Means]:
        linear, scale = self.linear, self.scale
        centre = linear.linear(rows).reshape(len(rows), -1) + self._added(data) + offset[:, None]

        def means(shift: Floats | None) -> _Means:
            eta = centre if shift is None else centre + shift[:, : centre.shape[1]]
            if linear.outcomes:
                return linear.probabilities(eta[:, 0] if linear.thresholds else eta)
            return scale.back(eta), scale.slope(eta)[..., None], np.zeros((len(eta), 1, 0))

        return means

    def _expected(self, data: pd.DataFrame, offset: Floats) -> Callable[[Floats | None], _Means]:
        model, re_form = check_parts(self.model), None if self.random == "sample" else "~0"

        def means(shift: Floats | None) -> _Means:
            moved = offset
            if shift is not None:
                moved = shift.T.copy()
                moved[0] += offset
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", QuantlingWarning)  # an empty cell prints as nonEst
                mean, slopes, self.covariance = model.expected_response(data, moved, re_form)
            mean = mean.reshape(len(data), -1)
            return mean, np.zeros(0), slopes.reshape(*mean.shape, -1)

        return means

    def _integrated(self, means: Callable[[Floats | None], _Means], data: pd.DataFrame) -> _Means:
        """Integrate over normal effects. The slopes in their variances are by Stein's lemma."""
        spread, changes = np.zeros((len(data), 1, 1)), np.zeros((0, len(data), 1, 1))
        if is_random := self.random == "population":
            assert isinstance(self.model, HasSpread)
            spread, changes, shared = self.model.random_spread(data)
        size = spread.shape[1] if self.is_expected else self.linear.predictors
        spread, changes = spread[:, :size, :size].copy(), changes[..., :size, :size]
        spread[:, 0, 0] += self.noise
        sizes, axes = np.linalg.eigh(spread)
        kept = max(int((sizes.max(axis=0) > 1e-12 * sizes.max()).sum()), 1)
        sds, axes = np.sqrt(sizes[:, -kept:].clip(0)), axes[..., -kept:]
        start = means(None)
        total, curvature = [0 * part for part in start], np.zeros((*start[0].shape, kept, kept))
        for node, weight in zip(*normal_nodes(kept, sds.max(), self), strict=True):
            found = means((axes * sds[:, None]) @ node)
            check_bounded(self, found[0], start[0])
            for own, part in zip(total, found, strict=True):
                own += weight * part
            second = weight * (np.outer(node, node) - np.eye(kept)) / 2
            curvature += (found[0] - start[0])[..., None, None] * second
        if not is_random:
            return total[0], total[1], total[2]
        inverse = axes / np.where(sds > 1e-6 * sds.max(), sds, np.inf)[:, None]
        relative = np.einsum("nak,mnab,nbl->mnkl", inverse, changes, inverse, optimize=True)
        by_variance = np.einsum("nokl,mnkl->nom", curvature, relative)
        whole = self.covariance if self.needs_model else None
        self.covariance = _bordered(whole, self.linear.covariance, shared)
        return total[0], total[1], np.concatenate([total[2], by_variance], axis=-1)


def whose(random: str, groups: list[str]) -> str:
    """Say for whom the estimates of a mixed model hold."""
    names = " and ".join(groups)
    return {
        "typical": f"for a typical {names}",
        "sample": f"averages over the data's levels of {names}",
        "population": f"averages over the population of {names}",
    }.get(random, "")


def residual_sd(model: Fitted, purpose: str) -> float:
    if not model.family.is_linear:
        raise ArgumentError(
            f"{purpose} needs `sigma`, as this model has no residual standard deviation on its "
            'link\'s scale. To average over random effects, use random="population".'
        )
    return float(glance(model)["sigma"])


def _choose_component(model: Fitted, component: str) -> tuple[Fitted, bool]:
    """Return the formula that is asked about, and whether the expected response is instead."""
    if isinstance(model, HasPosterior) and component not in ("cond", "response"):
        return model.part(component), False
    check_choice("component", component, ("cond", "zi", "disp", "response"))
    if component == "response" and "df" in model.tidy() and not model.method.points:
        raise ArgumentError('This model has just one mean, with t tests. Use type="response".')
    if component in ("cond", "response"):
        return model, component == "response"
    if component not in (own := parts(model)):
        raise ArgumentError(f"This model has no {component}formula, so there is nothing to show.")
    return own[component], False


def _bordered(whole: Floats | None, coefficients: Floats, shared: Floats) -> Floats:
    """Add parameters of variance 1, given their covariance with the coefficients."""
    count = len(coefficients)
    if whole is not None:  # the other parameters share with them only through the coefficients
        shared = whole[:, :count] @ np.linalg.lstsq(coefficients, shared)[0]
    own = coefficients if whole is None else whole
    return np.block([[own, shared], [shared.T, np.eye(shared.shape[1])]])
