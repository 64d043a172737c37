"""What every fitted model can do beyond its coefficients: predict, simulate and fit again."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from quantling.core import upward
from quantling.core.arguments import check_count, match_choice
from quantling.core.errors import ArgumentError, check_choice, counted
from quantling.core.factors import Factor
from quantling.core.frames import as_numbers, by_label
from quantling.core.numbers import Floats, Integers, format_number
from quantling.core.runtime.parallel import random_generator
from quantling.formula.design import INTERCEPT
from quantling.formula.evaluation import Scope, column_names
from quantling.models import prediction
from quantling.models.basis import quadratic_forms
from quantling.models.coefficients import Coefficients
from quantling.models.correlation import AR1
from quantling.models.engines import computing, fit, fit_call, warned
from quantling.models.families.likelihood import Likelihood
from quantling.models.families.univariate import UnivariateLikelihood
from quantling.models.fitting.columns import FixedColumns
from quantling.models.influence import RowInfluence, row_influence
from quantling.models.part import ModelPart, with_components
from quantling.models.protocols import CaseInfluence, Fit, Simulator
from quantling.models.specification import Copies, new_response

RESIDUALS = ("deviance", "pearson", "working", "response")


class Included(NamedTuple):
    """Which random terms and smooths a prediction has."""

    re_form: str | None = None
    allow_new_levels: bool = False
    exclude: str | Sequence[str] | None = None


class Model(Coefficients):
    """A fitted model. It never changes: `update` and `refit` return new ones.

    A parameter of its family is an attribute too, as `theta` is for the negative binomial.
    """

    _settled: ClassVar[tuple[str, ...]] = ("_measures",)
    _residual_type: ClassVar[str] = "deviance"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> float:
            if "estimate" in vars(self) and name in (known := self._family_parameters()):
                return known[name]
            return object.__getattribute__(self, name)

    def _family_parameters(self) -> dict[str, float]:
        return self.estimate.family.parameters

    def _computing(self) -> AbstractContextManager[None]:
        return computing(len(self._design.names))

    @cached_property
    def _likelihood(self) -> Likelihood:
        return self.estimate.family.likelihood(self.response)

    @property
    def link(self) -> str:
        """The name of the link."""
        return self.estimate.family.link.name

    # The family's other linear predictors

    @property
    def _part_names(self) -> tuple[str, ...]:
        return (*self.estimate.family.parts, *self.description.sides)

    def part(self, name: str) -> Coefficients:
        """Return the coefficients of "zi", "disp", "nominal" or "scale". "cond" is the model."""
        if check_choice("part", name, ("cond", *self._part_names)) == "cond":
            return self
        errors = self._solution_covariance, self._df_basis
        return ModelPart(self.description, self.estimate, name, *errors)

    def fixef(self, part: str = "cond") -> pd.Series:
        """Return the fixed effects of the formula, or those of "zi" or "disp"."""
        family = self.estimate.family
        if (name := family.part_parameter(part)) in family.parameters:  # a formula of ~ 1
            value = family.parameter_links()[name].apply(np.array([family.parameters[name]]))
            return pd.Series(value, index=[INTERCEPT])
        return super().fixef() if part == "cond" else self.part(part).fixef()

    def tidy(
        self, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
    ) -> pd.DataFrame:
        """Return a row for each fixed effect, with a `component` if there are other formulas.

        `exponentiate` turns the estimate and its limits into odds ratios or rate ratios.
        """
        given = conf_int, conf_level, exponentiate
        parts = {name: self.part(name).tidy(*given) for name in self._part_names}
        return with_components({"cond": super().tidy(*given)} | parts)

    def parameters(self) -> dict[str, float]:
        found = super().parameters()
        for part in self._part_names:
            found |= {f"{part}:{name}": x for name, x in self.part(part).parameters().items()}
        return found

    def is_like(self, other: Self) -> bool:
        own, theirs = (
            [(p.design.names, p.basis.rank) for p in fit.description.predictors.values()]
            + [(own.names, 0) for own in fit.description.sides.values()]
            for fit in (self, other)
        )
        return own == theirs and super().is_like(other)

    def _part_paragraphs(self, in_full: bool) -> list[str]:
        parts = map(self.part, self._part_names)
        return [part.paragraph(in_full) for part in parts if isinstance(part, ModelPart)]

    @property
    def _rank(self) -> int:
        """How many of the formula's coefficients are estimated."""
        return int(self._transform.any(axis=1).sum())

    @property
    def _joint_covariance(self) -> Floats:
        """That of the solution, and then of the family's parameters on their own scales."""
        return np.pad(self._solution_covariance, (0, len(self.estimate.family.parameters)))

    def expected_response(
        self, data: Any, offset: Floats | None = None, re_form: str | None = "~0"
    ) -> tuple[Floats, Floats, Floats]:
        """Return the expected response in some rows, for the delta method.

        Its slopes in all the parameters, and their covariance, follow. `offset` takes the place of
        the rows' own, and `re_form` is as for `predict`.
        """
        return prediction.expected_response(self, data, offset, Included(re_form, True))

    @property
    def rho(self) -> float:
        """The correlation of successive errors in a series, as given or as estimated."""
        return self.method.rho

    def series(self) -> list[Integers]:
        """Return the positions of the rows of each series, if the model has `rho` or `ar_start`."""
        return self.description.correlation.series() if self.description.correlation else []

    @cached_property
    def _whitened_eta(self) -> Floats:
        """The linear predictor given the row before, as far as the residuals go."""
        correlation, y, eta = self.description.correlation, self.response.y, self.estimate.eta
        return y - correlation.whiten(y - eta) if correlation and self.family.is_linear else eta

    # Measures of fit

    @property
    @abstractmethod
    def df_residual(self) -> float: ...

    @abstractmethod
    def _fit(self) -> Fit:
        """Return what a comparison with a restricted model needs."""

    def _criteria(self, log_lik: float, parameters: float) -> dict[str, float]:
        """`parameters` leaves out those of the family."""
        family = self.estimate.family
        parameters += family.has_dispersion + len(family.parameters) + self.method.estimates_rho
        return {
            "nobs": self.nobs,
            "n_par": parameters,
            "log_lik": log_lik,
            "aic": 2 * parameters - 2 * log_lik,
            "bic": math.log(self.response.tokens) * parameters - 2 * log_lik,
        }

    def _parameter_lines(self, errors: dict[str, float] | None = None) -> str:
        lines = []
        for name, value in self.estimate.family.parameters.items():
            lines.append(f"{name.capitalize()}: {format_number(value, 4)}")
            if errors and math.isfinite(errors[name]):
                lines[-1] += f"  Std. Err.: {format_number(errors[name], 3)}"
        return "\n".join(lines)

    # Rows

    def _by_row(self, values: Floats, index: pd.Index | None = None) -> Any:
        """Label a value for each row, or one for each outcome and row."""
        index = self._frame.index if index is None else index
        if values.ndim == 1:
            return pd.Series(values, index=index, copy=True)
        return pd.DataFrame(values.T, index=index, columns=list(self.response.outcomes))

    def fitted(self) -> Any:
        """Return the fitted means or, for several outcomes, the probability of each."""
        return self._by_row(self._likelihood.mean(self.estimate.eta))

    def _residuals(self, kind: str) -> Floats:
        return self._likelihood.residuals(self.estimate.eta, kind)

    def residuals(self, type: str | None = None) -> Any:
        """Return residuals, given any random effects.

        Parameters
        ----------
        type : str
            "response", the default of `lm` and `lmer`, or "deviance", that of the others. There
            are also "pearson", "working", "partial", and R's rstandard and rstudent as
            "standardized" and "studentized". "normalized" are Pearson's over the residual standard
            deviation, with any correlation of `rho` taken out. Several outcomes have only
            "response" and "pearson", which compare the observed and fitted shares.
        """
        if self.estimate.family.is_categorical:
            return self._by_row(self._residuals(type or "response"))
        kinds = (*RESIDUALS, "partial", "standardized", "studentized", "normalized")
        match kind := match_choice("type", type or self._residual_type, kinds):
            case "partial":
                return self.predict(type="terms").add(self._residuals("working"), axis=0)
            case "normalized":
                pearson = self._likelihood.residuals(self.estimate.eta, "pearson")
                if correlation := self.description.correlation:
                    pearson = replace(correlation, weights=np.ones(len(pearson))).whiten(pearson)
                return self._by_row(pearson / math.sqrt(self.estimate.dispersion))
            case "standardized":
                return self._by_row(self._influence.standardized)
            case "studentized":
                return self._by_row(self._influence.studentized)
        return self._by_row(self._residuals(kind))

    def simulated_residuals(self, seed: Any = None) -> pd.Series:
        """Return residuals that are standard normal if the model is right (Dunn & Smyth 1996).

        Each is the response's exact rank among all that the model could simulate, given any random
        effects. Ties are broken at random.
        """
        likelihood, estimate = self._likelihood, self.estimate
        if not isinstance(likelihood, UnivariateLikelihood):
            raise ArgumentError("Quantile residuals need a response that is one number a row.")
        generator = random_generator(seed)
        return self._by_row(
            likelihood.quantile_residuals(generator, self._whitened_eta, estimate.dispersion)
        )

    @abstractmethod
    def _hat(self) -> Floats:
        """Return each row's leverage."""

    @abstractmethod
    def case_influence(self) -> CaseInfluence: ...

    @property
    def _df_of_residuals(self) -> float | None:
        return self.df_residual

    @cached_property
    def _influence(self) -> RowInfluence:
        with self._computing():
            estimate = replace(self.estimate, eta=self._whitened_eta)
            return row_influence(self._likelihood, estimate, self._hat(), self._df_of_residuals)

    def _diagnostics(self) -> dict[str, Any]:
        found = self._influence
        return {"std_resid": found.standardized, "hat": found.hat, "cooks_d": found.cooks_d}

    def _augment(self) -> dict[str, Any]:
        fitted = self.fitted()
        if self.estimate.family.is_categorical:
            shares = {f"prob_{name}": column.to_numpy() for name, column in fitted.items()}
            return {"fitted": self.predict().array} | shares
        own = {"fitted": fitted.to_numpy(), "resid": self.residuals().to_numpy()}
        return own | self._diagnostics()

    def augment(self) -> pd.DataFrame:
        """Return the rows used, with their fitted values, residuals and diagnostics.

        A column of the data that has the name of a new one gets the suffix "_data".
        """
        return self._frame.augmented(self._augment())

    def plot(self, ax: Any = None, which: str | None = None, **options: Any) -> Any:
        """Draw the "residuals" against the fitted values, their normal "qq" plot, the
        "coefficients" with their intervals, a "calibration" plot, "binned" residuals, or the
        random effects ("ranef").

        All take `size`, and "coefficients" and "ranef" take the arguments of `Estimates.plot`.
        "ranef" takes a `group` to show, and "binned" a column `x` and a number of `bins`.
        For `clm`, "score" and "means" check that each effect is the same at every threshold.
        """
        return upward.plot.regression.models.draw(self, ax, which, **options)

    # Predictions

    def predict(
        self,
        newdata: Any = None,
        type: str | None = None,
        *,
        re_form: str | None = None,
        allow_new_levels: bool = False,
        exclude: str | Sequence[str] | None = None,
        interval: str | None = None,
        level: float = 0.95,
        weights: Any = None,
    ) -> Any:
        """Predict for new data, or for the rows that were fitted.

        Parameters
        ----------
        newdata : data frame
            A row with a missing value gives NaN.
        type : str
            "link" (the default), "response", or "terms" for each term's centred share of the link.
            With other formulas, also "conditional" for the mean without the extra zeros, "zprob"
            for their chance, and "disp". For several outcomes: the likeliest "class" (the
            default), their "probs", or "link"; if ordered, also "cum.prob". A `gam` has "lpmatrix",
            the matrix that multiplies its `coef()`.
        re_form : str
            The random terms to use: None for all, "~0" for none, or some, as "~(1 | Subject)".
        allow_new_levels : bool
            Whether an unseen or missing level of a random term gets an effect of zero.
        exclude : str or list of str
            Smooths to leave out, such as "s(Subject)". `newdata` need not have their columns.
        interval : str
            "confidence" for the mean or, in a linear model, "prediction" for a new observation.
            That of a mixed model allows for the errors of the random effects that it uses.
        level : float
            The coverage of the interval.
        weights : vector
            For a prediction interval, the weights of the new observations.

        Returns
        -------
        Series or DataFrame
            With an interval, the columns are estimate, std_error, conf_low and conf_high. Ordered
            outcomes then have a row each, with its `outcome`.
        """
        included = Included(re_form, allow_new_levels, exclude)
        return prediction.predict(self, newdata, type, included, interval, level, weights)

    def _beyond_fixed(self, scope: Scope | None, included: Included) -> Floats | float:
        """Return what random terms and smooths add to the linear predictors of some rows."""
        if included.exclude is not None:
            raise ArgumentError("`exclude` names smooths, which only a gam has.")
        return 0.0

    def _smooth_shares(self, scope: Scope | None, included: Included) -> dict[str, Floats]:
        return {}

    def _variances(self, rows: Floats, scope: Scope | None, included: Included) -> Floats:
        """Return the variance of the linear predictor, for rows in the basis."""
        rank = rows.shape[1]
        return quadratic_forms(rows, self._solution_covariance[:rank, :rank])

    def _delta_variances(
        self,
        columns: FixedColumns,
        slopes: prediction.Slopes,
        scope: Scope | None,
        included: Included,
    ) -> Floats:
        """Return the variance of a function of the linear predictors and the extras."""
        return quadratic_forms(slopes.in_solution(columns), self._joint_covariance)

    def _prediction_matrix(self, scope: Scope | None, included: Included) -> pd.DataFrame:
        raise ArgumentError('type="lpmatrix" is for a gam. Other models have model_matrix().')

    def _smooth_slopes(self, by_eta: Floats, scope: Scope) -> Floats:
        """Return a function's slopes in any coefficients that end the `_joint_covariance`."""
        return np.zeros((by_eta.shape[1], 0))

    # Simulations

    def simulate(
        self, nsim: int = 1, seed: Any = None, *, re_form: str | None = "~0"
    ) -> pd.DataFrame:
        """Draw `nsim` new responses from the fitted model, a column each.

        Each draw has new random effects, except for the terms in `re_form`. None keeps them all.
        """
        draw, generator = self._simulator(self, None, re_form), random_generator(seed)
        columns = {f"sim_{k + 1}": draw(generator) for k in range(check_count("nsim", nsim))}
        return pd.DataFrame(columns, index=self._frame.index, copy=False)

    def simulator(
        self, layout: Self | None = None, coefficients: Floats | None = None
    ) -> Simulator:
        return self._simulator(layout or self, coefficients, "~0")

    def _simulator(self, rows: Self, coefficients: Floats | None, re_form: str | None) -> Simulator:
        family, description = self.estimate.family, rows.description
        if self.rho and not family.is_linear:
            raise ArgumentError(
                f"With `rho`, a {family.name} model has no distribution to simulate from. To "
                'resample its series, use bootstrap with method="case", or with by=.'
            )
        truth = self._transform @ self.estimate.solution if coefficients is None else coefficients
        if count := description.thresholds:
            cuts, extras = description.threshold_map @ truth[:count], family.extras
            steps = description.threshold_map[1:] @ self._transform[:count, self._basis.rank :]
            gaps = cuts[1:] - cuts[0]
            family = family.with_extras(extras + np.linalg.lstsq(steps, gaps - steps @ extras)[0])
            truth = np.r_[-cuts[0], truth[count:]]
        names = description.names or [""]
        solution = (
            description.predictors[name].basis.coordinates @ own
            for name, own in zip(names, truth.reshape(len(names), -1), strict=True)
        )
        parts = (
            description.predictors[part].basis.coordinates
            @ (self.description.transform_of(part) @ self.estimate.solution)
            for part in family.parts
        )
        eta = description.columns.times(np.r_[*solution, *parts]) + description.offset
        likelihood, random = family.likelihood(rows.response), self._random_draws(rows, re_form)
        correlation = description.correlation and replace(description.correlation, rho=self.rho)
        return partial(_draw, likelihood, eta, random, self.estimate.dispersion, correlation)

    def _random_draws(self, rows: Self, re_form: str | None) -> Simulator:
        """Return a function that draws what random terms and smooths add for some rows."""
        return _no_effects

    def robust(self, type: str | None = None, cluster: Any = None) -> Coefficients:
        """Return the fit with sandwich standard errors, if it has no random terms or smooths."""
        raise ArgumentError(
            "Robust errors are for models without random terms or smooths. Here, "
            'bootstrap(model, by="Subject") resamples whole groups.'
        )

    # New fits

    def update(self, formula: str | None = None, **changes: Any) -> Self:
        """Fit again with another formula, in which a dot is the old side, or other arguments.

        `m.update(". ~ . - Frequency:Sex")` drops a term, and `m.update(subset="RT < 7")` drops
        rows. Whatever is not named carries over.
        """
        return warned(fit_call(*self.description.call.updated(formula, changes)))

    def fit_scaled(self, term: str) -> Fit:
        """:meta private:"""
        call = self.description.call.on_rows(self._frame, slice(None))
        old = self._frame.formula.parts.get("scale")
        wider = fit_call(*call.updated(None, {"scale": f"{old.text if old else '~ 1'} + {term}"}))
        own, other = self.glance().iloc[0], wider.glance().iloc[0]
        rank = int(self.fixef().count() + other["n_par"] - own["n_par"])
        return Fit(other["log_lik"], other["deviance"], rank, wider.converged)

    def refit(
        self,
        formula: str | None = None,
        *,
        response: Any = None,
        rows: Any = None,
        weights: Any = None,
        copies: Copies | None = None,
        ml: bool = False,
    ) -> Self:
        """Fit again to the same rows. Doubts stand in `doubts`, and give no warning.

        Parameters
        ----------
        formula : str
            A change, as for `update`. Rows that were dropped stay dropped.
        response, weights : vector
            New values, such as a column of `simulate()`, for each row of the new fit.
        rows : vector
            Positions among this model's rows, which may repeat.
        copies : dict
            With `rows`, numbers that tell apart the repeats of a grouping variable's levels.
        ml : bool
            Whether to fit by maximum likelihood, where the model was fitted by REML.
        """
        frame = self._frame
        same = self.description.call.on_rows(frame, slice(None))
        if rows is not None:
            same = replace(same.on_rows(frame, _positions(rows, len(frame))), copies=copies)
        assert same.rows is not None
        count = len(same.rows)
        index = frame.data.index[same.rows] if _is_labelled(response, weights) else None
        if weights is not None:
            given = as_numbers(_for_rows(weights, index, count, "weights"), "weights")
            if not (given >= 0).all() or not 0 < given.sum() < math.inf:
                raise ArgumentError("`weights` must be finite numbers from 0 up, and not all 0.")
            same, frame = replace(same, row_weights=given), replace(frame, weights=given)
        if response is not None:
            values = np.array(_for_rows(response, index, count, "response"))
            same = replace(same, response=values)
            if rows is None:
                frame = frame.with_response(new_response(values, frame))
        call, doubts = same.updated(formula, {"reml": False} if ml and self.reml else {})
        if formula is None and rows is None:
            return fit_call(call, doubts, frame, self)
        return fit_call(call, doubts)

    def fit_within(self, span: Floats) -> Fit:
        with self._computing():
            restricted = self.description.within(span)
        return fit(restricted, self)._fit()

    def with_remark(self, remark: str) -> Self:
        """Return this model with a line added to its printout."""
        return self._with_call(remarks=(*self.remarks, remark))

    def with_coded_text(self) -> Self:
        """Return this model with its columns of text as factors, which refits read faster."""
        call, frame = self.description.call, self._frame
        data, names = call.data.copy(deep=False), column_names(call.data)
        # Within an expression such as as.numeric(x), text and a factor mean different things.
        parts = [*frame.values.keys() - names, *(node.text for node in frame.formula.fixed.offsets)]
        parts += [given for given in (call.weights, call.offset) if isinstance(given, str)]
        for position, name in enumerate(names):
            value = frame.values.get(name)
            if isinstance(value, Factor) and value.is_text and not any(name in p for p in parts):
                data.isetitem(position, Factor.of(data.iloc[:, position].array).to_pandas())
        return self._with_call(data=data)

    def _with_call(self, **changes: Any) -> Self:
        """Return the same fit, with a change to its call that does not bear on the estimates."""
        call, twin = replace(self.description.call, **changes), self.__copy__()
        vars(twin)["description"] = replace(self.description, call=call)
        return twin


def _no_effects(generator: np.random.Generator) -> float:
    return 0.0


def _draw(
    likelihood: Likelihood,
    eta: Floats,
    random: Simulator,
    dispersion: float,
    correlation: AR1 | None,
    generator: np.random.Generator,
) -> Any:
    drawn = likelihood.draw(generator, eta := eta + random(generator), dispersion)
    return eta + correlation.colour(drawn - eta) if correlation else drawn


def _is_labelled(*vectors: Any) -> bool:
    return any(isinstance(vector, pd.Series | pd.DataFrame) for vector in vectors)


def _for_rows(values: Any, index: pd.Index | None, count: int, argument: str) -> Any:
    """Match a Series by label, and anything else by position."""
    if index is not None and _is_labelled(values):
        return by_label(values, index, argument)
    if len(values) != count:
        raise ArgumentError(
            f"`{argument}` has {counted(len(values), 'value')}, "
            f"but the model has {counted(count, 'row')}."
        )
    return values


def _positions(rows: Any, count: int) -> Integers:
    try:
        return np.arange(count)[np.atleast_1d(rows)]
    except IndexError:
        raise ArgumentError(f"`rows` must be positions from 0 to {count - 1}.") from None
