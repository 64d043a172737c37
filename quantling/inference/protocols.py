"""What some questions need of a model beyond `models.protocols`, and how to ask any model.

Nothing in inference, reporting or the plots knows a model's class.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar, cast, runtime_checkable

import numpy as np
import pandas as pd

from quantling.core.errors import ArgumentError
from quantling.core.numbers import Floats, Integers
from quantling.core.runtime.parallel import Seed
from quantling.inference.adapters.statsmodels_fit import from_statsmodels, is_statsmodels
from quantling.models.protocols import Fit, Fitted, HasRandomEffects, LinearMap, Refits
from quantling.models.specification import argument_of

if TYPE_CHECKING:
    from quantling.models.additive.layout import Piece
    from quantling.models.fitting.newton import Problem
    from quantling.models.mixed.structure import RandomColumn, RandomStructure

_Model = TypeVar("_Model", bound=Fitted)


@runtime_checkable
class Refittable(Fitted, Refits, Protocol):
    """A model that can predict, simulate and be fitted again, as all of quantling's own can."""

    @property
    def is_separated(self) -> bool: ...

    def series(self) -> list[Integers]:
        """Return the positions of the rows of each series, if errors may be correlated in them."""

    def fitted(self) -> Any:
        """Return a Series or, for several outcomes, a frame."""

    def residuals(self, type: str | None = None) -> Any: ...

    def simulated_residuals(self, seed: Seed = None) -> pd.Series: ...

    def predict(
        self,
        newdata: pd.DataFrame | None = None,
        type: str | None = None,
        *,
        re_form: str | None = None,
    ) -> Any: ...

    def augment(self) -> pd.DataFrame: ...

    def parameters(self) -> dict[str, float]: ...

    def is_like(self, other: Self) -> bool:
        """Say whether another fit estimates the same coefficients."""

    def with_remark(self, remark: str) -> Self: ...

    def with_coded_text(self) -> Self: ...


@runtime_checkable
class AddsRandomPart(Protocol):
    def random_part(self, data: pd.DataFrame) -> Floats:
        """Return what the estimated random effects add to the linear predictors of some rows."""


@runtime_checkable
class HasSpread(Protocol):
    def random_spread(self, data: pd.DataFrame) -> tuple[Floats, Floats, Floats]:
        """Return the covariance that new random effects give each row's linear predictors.

        Its slopes follow, along uncorrelated parameters of variance 1, and then the covariance of
        the coefficients with those parameters.
        """


@runtime_checkable
class HasDraws(Protocol):
    """A Bayesian fit or one of its parts, whose estimates are all summarised from draws."""

    def mean_map(self) -> LinearMap: ...

    def coefficient_draws(self) -> Floats:
        """Return the coefficients of `mean_map`, with a row for each draw."""


@runtime_checkable
class HasPosterior(HasDraws, Protocol):
    def part(self, name: str) -> Fitted: ...

    def expectation(
        self, data: pd.DataFrame, offset: Floats, re_form: str | None, ndraws: int
    ) -> Callable[[slice, Iterable[Floats]], Iterable[Floats]]:
        """Return a function that gives the mean response of one trial, by outcome, row and draw.

        It takes a span of the rows, and what to add to each linear predictor, by row and draw.
        """


@runtime_checkable
class HasRandomDraws(Protocol):
    """Both methods return two factors of a product, whose last axis runs through the draws."""

    def random_draws(self, data: pd.DataFrame, ndraws: int) -> tuple[Any, Floats]:
        """What the levels' own effects add to the first linear predictor, by row."""

    def spread_draws(self, data: pd.DataFrame) -> tuple[Floats, Floats]:
        """The covariance that new levels give, by two linear predictors and row."""


@runtime_checkable
class HasTarget(Protocol):
    @property
    def target(self) -> str:
        """What the inverse link gives, in words, unless it is the expected response."""


@runtime_checkable
class GivesParts(Protocol):
    """A model whose family may have other formulas, which `family.parts` names."""

    def part(self, name: str) -> Fitted: ...


@runtime_checkable
class HasParts(GivesParts, Protocol):
    def expected_response(
        self, data: pd.DataFrame, offset: Floats | None = None, re_form: str | None = "~0"
    ) -> tuple[Floats, Floats, Floats]:
        """Return the mean response, its slopes in all the parameters, and their covariance.

        The coefficients come first. `offset` may have a row for each linear predictor.
        """


@runtime_checkable
class IsPart(Protocol):
    @property
    def component(self) -> str:
        """Which of a model's other formulas this is."""


@runtime_checkable
class Mixed(Refittable, HasRandomEffects, Protocol):
    """A model with terms such as (1 | Subject)."""

    def random_structure(self) -> RandomStructure: ...

    def column_variances(self) -> dict[RandomColumn, float]: ...

    def log_lik_without_random(self) -> float: ...


@runtime_checkable
class Calibrates(Protocol):
    def calibrated(self) -> Self:
        """Return the same fit with the tests that keep their size best."""


@runtime_checkable
class HasSmoothTerms(Fitted, Protocol):
    """A gam, or one of its other formulas. Its `linear_map` is of the parametric terms alone."""

    @property
    def smooths(self) -> Mapping[str, Piece]: ...

    @property
    def mean_df(self) -> float:
        """The degrees of freedom of any estimate."""

    def mean_map(self) -> LinearMap:
        """Return the linear map with the smooths in it, apart from the random ones."""

    def test_smooths(self, den_df: float) -> pd.DataFrame:
        """Test that each smooth is zero: by F or, if `den_df` is infinite, by chi-squared."""


@runtime_checkable
class HasSmooths(Refittable, HasSmoothTerms, Protocol):
    """A whole gam."""

    @property
    def omitted(self) -> dict[str, list[str]]:
        """The terms of the formula that each outcome lacks."""

    def tidy(
        self,
        conf_int: bool = False,
        conf_level: float = 0.95,
        exponentiate: bool = False,
        *,
        smooths: bool = False,
    ) -> pd.DataFrame: ...

    def marginal_fit(self) -> Fit:
        """Return the likelihood that was maximised, and the number of its parameters."""

    def find_smooths(self, wanted: str | Sequence[str], argument: str) -> list[Piece]: ...

    def partial_effect(
        self, label: str, at: Mapping[str, float], level: float, simultaneous: bool
    ) -> pd.DataFrame: ...

    def smooth_data(self, label: str) -> pd.DataFrame: ...


@runtime_checkable
class FitsNominal(Fitted, Protocol):
    def fit_nominal(self, term: str) -> Fit:
        """Fit an ordinal model in which one term has its own effect at each threshold."""

    def fit_scaled(self, term: str) -> Fit:
        """Fit an ordinal model in which one more term changes the latent variable's spread."""


@runtime_checkable
class HasNewtonProblem(Fitted, Protocol):
    def newton_problem(self) -> tuple[Problem, Floats, Floats]:
        """Return what was maximised, its solution, and the map from that to the coefficients."""


@runtime_checkable
class HoldsModel(Protocol):
    """A result that stands for a model, such as its summary."""

    @property
    def model(self) -> object: ...


ModelLike = Fitted | HoldsModel  # a statsmodels fit holds its model too


def as_fitted(given: object) -> Fitted | None:
    """Return a model as it is, from its summary, or from statsmodels."""
    if is_statsmodels(given):
        return from_statsmodels(given)
    if isinstance(given, Fitted):
        return given
    return as_fitted(given.model) if isinstance(given, HoldsModel) else None


def check_model(given: object, function: str) -> Fitted:
    if (model := as_fitted(given)) is None:
        raise ArgumentError(
            f"{function} takes a fitted model, such as one from lm or glmer, "
            f"not {type(given).__name__}."
        )
    return model


def check_not_sampled(model: Fitted, function: str) -> None:
    if model.method.estimation == "Bayes":
        raise ArgumentError(
            f"{function} is not for a model by brm. Test its effects by hypothesis or emmeans, "
            "check it by pp_check and bayes_r2, and compare models by loo_compare or bayes_factor."
        )


def check_refittable(given: object, function: str) -> Refittable:
    check_not_sampled(model := check_whole(check_model(given, function), function), function)
    if not isinstance(model, Refittable):
        raise ArgumentError(
            f"{function} needs a model that quantling can fit again, and this one from "
            f"{model.function} is not. Fit it with lm, glm or lmer."
        )
    return model


def check_mixed(given: object, function: str) -> Mixed:
    if not isinstance(model := check_refittable(given, function), Mixed):
        raise ArgumentError(f"{function} is for mixed models, with terms such as (1 | Subject).")
    return model


def check_whole(model: Fitted, purpose: str) -> Fitted:
    if isinstance(model, IsPart):
        raise ArgumentError(f"{purpose} needs the whole model, not one of its parts.")
    return model


def check_parts(model: Fitted) -> HasParts:
    if not isinstance(model, HasParts):
        raise ArgumentError(f"This fit by {model.function} has no components to choose from.")
    return model


def parts(model: Fitted) -> dict[str, Fitted]:
    """Return the coefficients of the model's other formulas."""
    return {n: model.part(n) for n in model.family.parts} if isinstance(model, GivesParts) else {}


def target(model: Fitted) -> str:
    return model.target if isinstance(model, HasTarget) else ""


def is_mean_alone(model: Fitted) -> bool:
    """Say whether the link is of the expected response, and nothing else varies by row."""
    return not (model.family.parts or target(model) or model.linear_map().sides)


def spacing_of(model: Fitted) -> str:
    """Say how an ordinal model's thresholds are constrained."""
    return getattr(model.family, "spacing", "flexible")


def all_formulas(model: Fitted) -> str:
    """Write the formula with any others, to tell a model from those that share it."""
    if model.method.estimation == "Bayes":  # bf() holds them all
        return model.formula
    others = model.linear_map().frame.formula.parts
    written = {name: f"{argument_of(name)} = {own.text}" for name, own in others.items()}
    if (spacing := spacing_of(model)) != "flexible":
        written["threshold"] = f"threshold = {spacing}"
    omitted = model.omitted if isinstance(model, HasSmooths) else {}
    written |= {f"~{n}": f"{n} without {' + '.join(own)}" for n, own in omitted.items() if own}
    if isinstance(model, IsPart):
        return f"{written[model.component]}, for {model.formula}"
    return ", ".join([model.formula, *written.values()])


def is_mixed(model: Fitted) -> bool:
    return isinstance(model, HasRandomEffects)


def calibrated(model: _Model) -> _Model:
    return cast(_Model, model.calibrated()) if isinstance(model, Calibrates) else model


def is_reml(model: Fitted) -> bool:
    return model.method.estimation in ("REML", "GCV")  # neither compares across fixed effects


def by_ml(model: _Model) -> _Model:
    """Return the model, refitted by maximum likelihood if it was fitted by REML."""
    if not is_reml(model):
        return model
    return cast(_Model, check_refittable(model, "A refit by ML").refit(ml=True))


def glance(model: Fitted) -> pd.Series:
    return model.glance().iloc[0]


def own_fit(model: Fitted) -> Fit:
    """Return the model's fit, to compare with those of `fit_within`."""
    fit = glance(model)
    return Fit(fit["log_lik"], fit["deviance"], int(model.fixef().count()), model.converged)


def dispersion(model: Fitted) -> float:
    if model.family.repeats_rows:  # any spread is one of its parameters
        return 1.0
    fit = glance(model)
    return float(fit["sigma"] ** 2 if "sigma" in fit else fit.get("dispersion", 1))


def mean_map(model: Fitted) -> LinearMap:
    """Return the map from data to all of the linear predictor that is not random."""
    return model.mean_map() if isinstance(model, HasSmoothTerms | HasDraws) else model.linear_map()


def mean_df(model: Fitted, contrasts: Floats) -> Floats:
    """Return the degrees of freedom of combinations of the coefficients of `mean_map`."""
    if isinstance(model, HasSmoothTerms):
        return np.full(len(contrasts), model.mean_df)
    return model.contrast_df(contrasts)


def own_smooths(model: Fitted) -> list[Piece]:
    """Return the smooths of a model's formula, without those of any other formulas."""
    pieces = model.smooths.values() if isinstance(model, HasSmoothTerms) else ()
    others = () if isinstance(model, IsPart) else model.family.parts
    return [piece for piece in pieces if piece.predictor not in others]


def grouping_variables(model: Fitted) -> set[str]:
    """Return the factors that have random effects."""
    found = {name for term in model.linear_map().frame.formula.all_random for name in term.group}
    pieces = model.smooths.values() if isinstance(model, HasSmoothTerms) else ()
    return found.union(*(piece.term.factors for piece in pieces))
