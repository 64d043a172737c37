"""`glmer`: mixed models under any family, by Laplace's method or by quadrature."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np

from quantling.core.doubt import Doubt
from quantling.core.errors import ArgumentError, ModelError, check_choice
from quantling.core.numbers import Floats
from quantling.formula.design import Contrasts
from quantling.models import engines
from quantling.models.description import Description
from quantling.models.engines import fit_call, warned
from quantling.models.estimate import Estimate
from quantling.models.families import Family
from quantling.models.families.likelihood import Likelihood
from quantling.models.fitting.fixed_part import fit_fixed_part
from quantling.models.fitting.newton import Cholesky
from quantling.models.mixed import convergence
from quantling.models.mixed.deviances.laplace import LaplaceDeviance, Mode
from quantling.models.mixed.deviances.lmm import inverse_root
from quantling.models.mixed.deviances.quadrature import MAX_POINTS, QuadratureDeviance
from quantling.models.mixed.engine import effects_of, final_deviance, optimise, random_estimates
from quantling.models.mixed.model import MixedModel
from quantling.models.mixed.optimiser import Deviance, Optimum, minimise
from quantling.models.mixed.parameters import Point
from quantling.models.mixed.uncertainty.profile_intervals import Target
from quantling.models.mixed.uncertainty.satterthwaite import calibrate
from quantling.models.model import Model
from quantling.models.protocols import Fit, Method
from quantling.models.regression.nominal_effects import fit_nominal
from quantling.models.specification import specify

_DDF = ("satterthwaite", "asymptotic")
_HUGE_VARIANCE = 50.0  # on the scale of log odds or log counts


def glmer(
    formula: str,
    data: Any,
    family: str | None = None,
    *,
    link: str | None = None,
    n_agq: int = 1,
    ziformula: str | None = None,
    dispformula: str | None = None,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    contrasts: Contrasts = None,
) -> MixedModel:
    """Fit a generalised linear mixed model.

    Parameters
    ----------
    formula
        An R formula, with a response as for `glm` and random terms as for `lmer`.
    data
        A data frame, or a dict of columns.
    family
        Any that `glm` takes, except the quasi families.
    link
        As for `glm`.
    n_agq
        The points of adaptive quadrature. 1 is the Laplace approximation. More are closer to the
        true likelihood, and need a model with a single random effect.
    ziformula, dispformula
        As for `glm`. They may have random terms of their own.
    subset, weights, offset, contrasts
        As for `lm`.

    References
    ----------
    Pinheiro & Chao (2006), Journal of Computational and Graphical Statistics 15(1).

    Examples
    --------
    >>> import quantling as ql
    >>> formula = "cbind(incidence, size - incidence) ~ period + (1 | herd)"
    >>> ql.glmer(formula, ql.data("cbpp"), family="binomial").fixef().round(2).tolist()
    [-1.4, -0.99, -1.13, -1.58]
    """
    if family is None:
        raise ArgumentError(
            'glmer needs a family, such as "binomial". For a linear model, use lmer.'
        )
    options: dict[str, Any] = {"family": family, "link": link, "n_agq": n_agq}
    options |= {"ziformula": ziformula, "dispformula": dispformula}
    call = specify("glmer", formula, data, options, subset, weights, offset, contrasts)
    return warned(fit_call(call))


def fit_laplace(description: Description, near: Model | None = None) -> GeneralisedMixedModel:
    family, response, effects = description.family, description.response, effects_of(description)
    if family.is_quasi:
        raise ArgumentError(
            f"The {family.name} family has no likelihood for glmer to maximise. For "
            "overdispersion, use glmer_nb, or add a random intercept for each row."
        )
    # The fit without random effects is the start, and shows any separation.
    start, doubts, runaway = fit_fixed_part(
        description, is_start=not description.call.is_from_old_pickle
    )
    if family.has_dispersion and not start.fit.deviance > 0:
        raise ModelError(f"The fixed effects fit {description.frame.response_name} exactly.")
    likelihood = start.fit.likelihood.joint(start.fit.deviance / response.nobs)
    total, scale = abs(start.fit.rows.weight).sum() / likelihood.dispersion, 1.0
    if family.has_dispersion or not family.link.spans_all_numbers:
        # The optimiser works in units of one row's error, which may be milliseconds.
        scale = math.sqrt(response.nobs / total)
    width, units = description.columns.width, _units(description, scale)

    def fit(likelihood: Likelihood, beta: Floats, total: float) -> tuple[Any, Optimum[Mode]]:
        deviance, fixed = _deviance(description, likelihood, scale), np.r_[beta, likelihood.extras]
        return deviance, optimise(description, deviance, fixed, scale**2 * total, near)

    beta = start.coefficients[:width]
    if likelihood.has_limits and runaway is None and _is_near_limit(start.information, units):
        # Random effects may call for other values, and from a limit there is no slope back.
        plain = family.likelihood(response)
        likelihood, beta = plain.start(description.columns, description.offset)
    deviance, optimum = fit(likelihood, beta / units[:width], total)
    state = optimum.state

    def fits_better(other: Family) -> bool:
        joint = other.likelihood(response).joint()
        point = replace(state.point, fixed=np.r_[state.point.fixed[:width], joint.extras])
        value = _deviance(description, joint, scale).evaluate(point, state, 1e-14).value
        return joint.log_lik(value) > state.likelihood.log_lik(state.value)

    if freed := state.likelihood.family.beyond_limit(response, state.rows.eta, fits_better):
        likelihood = freed.likelihood(response).joint()
        total = abs(likelihood.at(state.rows.eta).weight).sum()
        deviance, optimum = fit(likelihood, state.point.fixed[:width], total)
        state = optimum.state

    doubts += tuple(convergence.doubts(optimum, description))
    if scale == 1 and (state.point.lower**2).sum() > _HUGE_VARIANCE:
        message = (
            "The random effects are huge: most groups have only one outcome, where Laplace's "
            "approximation is poor."
        )
        doubts += (Doubt("huge_variance", message),)
    value, error = final_deviance(state)
    estimate = Estimate(
        units * state.point.fixed[: len(units)],
        state.rows.eta + state.last_move,
        state.likelihood.family,
        value,
        state.likelihood.dispersion,
        optimum.converged and runaway is None,
        (*doubts, *state.likelihood.doubts(state.rows.eta)),
        runaway,
    )
    random = (*random_estimates(effects, state, scale, scale), scale, scale**2 * float(total))
    return GeneralisedMixedModel(description, estimate, *random, (deviance, state), error)


def _is_near_limit(information: Floats, units: Floats) -> bool:
    """Say whether the data hardly bound some parameter, on the scale of its link."""
    units = np.pad(units, (0, len(information) - len(units)), constant_values=1)
    return not (Cholesky(information).inverse().diagonal() < units**2).all()


def _units(description: Description, scale: float) -> Floats:
    """Return the size of each entry of the solution, for a 1 among a point's fixed effects."""
    return np.where(
        np.arange(description.transform.shape[1]) < description.main.basis.rank, scale, 1
    )


def _deviance(description: Description, likelihood: Likelihood, scale: float) -> LaplaceDeviance:
    points, effects = description.call.options.get("n_agq", 1), effects_of(description)
    if isinstance(points, Integral) and points == 0:
        raise ArgumentError(
            "Leave out n_agq=0. In lme4 it saves time by a cruder fit, which is not needed here."
        )
    if not isinstance(points, Integral) or not 1 <= int(points) <= MAX_POINTS:
        raise ArgumentError(f"`n_agq` must be a whole number from 1 to {MAX_POINTS}.")
    parts = effects, scale, description.columns, description.offset, likelihood
    if points == 1:
        return LaplaceDeviance(*parts)
    if effects.z.shape[1] > 1 or description.is_stacked:
        raise ArgumentError("`n_agq` above 1 needs a single random effect, such as (1 | Verb).")
    return QuadratureDeviance(int(points), *parts)


class GeneralisedMixedModel(MixedModel):
    """The result of `glmer`, `glmer_nb`, `clmm`, and `multinom` with random terms."""

    # A point's `fixed` is the solution, divided by the scale, and then any other extras.

    _settled = ("_measures", "_joint_covariance")

    @property
    def method(self) -> Method:
        options = self.description.call.options
        ddf = "satterthwaite" if options.get("ddf") == "satterthwaite" else None
        return self._method("likelihood", points=options.get("n_agq", 1), ddf=ddf)

    def using(self, ddf: str | None) -> Self:
        """Return this model with "satterthwaite" t tests, or with R's "asymptotic" z tests.

        Satterthwaite's tests keep the estimates. They widen the standard errors as REML would, and
        keep their size where there are few subjects or items.
        """
        if (ddf := ddf if ddf is None else str(ddf).lower()) == "kenward-roger":
            raise ArgumentError('Kenward and Roger\'s method is for lmer. Use "satterthwaite".')
        call = self.description.call
        if ddf is None or call.options.get("ddf") == check_choice("ddf", ddf, _DDF):
            return self
        call = replace(call, options=call.options | {"ddf": ddf})
        twin = replace(self, description=replace(self.description, call=call))
        vars(twin)["_wald_covariance"] = self._wald_covariance
        if twin.method.ddf:  # a summary, its tests and its report share the work
            vars(twin)["_calibration"] = self._calibration
        return twin

    def calibrated(self) -> Self:
        """Return this model with Satterthwaite's tests, unless z tests were chosen by name."""
        return self if "ddf" in self.description.call.options else self.using("satterthwaite")

    @cached_property
    def _joint(self) -> Likelihood:
        return self._likelihood.joint(self.estimate.dispersion)

    @property
    def _units(self) -> Floats:
        return _units(self.description, self.scale)

    def _deviance_and_fixed(self) -> tuple[LaplaceDeviance, Floats]:
        beta = (self.estimate.solution / self._units)[: self.description.columns.width]
        return _deviance(self.description, self._joint, self.scale), np.r_[beta, self._joint.extras]

    def _joint_deviance(self) -> tuple[Deviance[Any], Point]:
        return self._deviance, self._state.point

    def _coordinates(self) -> tuple[Floats, Floats, float]:
        size = len(self._state.point.fixed)
        rows = self._transform * self._units @ np.eye(len(self.estimate.solution), size)
        return rows, np.zeros(size), self.scale

    def _extra_targets(self) -> dict[Target, float]:
        family, width, count = (
            self.estimate.family,
            len(self.estimate.solution),
            len(self._joint.extras),
        )
        if family.is_categorical or not count:
            return {}
        rows = np.eye(count, width + count, width)
        if family.has_dispersion:
            return {Target("sigma", "positive", -rows[0] / 2): math.sqrt(self.estimate.dispersion)}
        return {
            Target(name, "positive" if link.name == "log" else "fixed", row): family.parameters[
                name
            ]
            for row, (name, link) in zip(rows, family.parameter_links().items(), strict=True)
            if link.name in ("log", "identity")
        }

    def _working(self) -> tuple[Floats, Floats]:
        return self._state.rows.weight, self._state.rows.score

    @cached_property
    def _wald_covariance(self) -> Floats:
        """From the Hessian in all the parameters or, if it is not definite, in the fixed ones."""
        if "_joint_covariance" in vars(self) and not self.method.ddf:  # it was loaded
            return self._joint_covariance
        deviance, state = self._deviance, self._state
        with self._computing():
            root = inverse_root(self._hessian[0] / 2)[:, : len(state.point.fixed)]
            inverse = root.T @ root
            if not np.isfinite(inverse).all():
                inverse = Cholesky(deviance.fixed_information(state)).inverse()
        return self._in_units(inverse)

    def _in_units(self, covariance: Floats) -> Floats:
        count = len(self.estimate.solution) + len(self.estimate.family.parameters)
        units = np.pad(self._units, (0, count - len(self._units)), constant_values=1)
        # A dispersion is left out, and a parameter that is held at its limit has no variance.
        return np.pad(covariance, (0, 1))[:count, :count] * units * units[:, None]

    @cached_property
    def _calibration(self) -> tuple[Floats, Floats]:
        with self._computing():
            gain, slopes = calibrate(self._deviance, self._state)
        count = len(self.estimate.solution)
        own = [self._in_units(slope)[:count, :count] for slope in slopes]
        return self._in_units(gain), np.reshape(own, (len(own), count, count))

    @cached_property
    def _joint_covariance(self) -> Floats:
        return self._wald_covariance + (self._calibration[0] if self.method.ddf else 0)

    @property
    def _df_basis(self) -> tuple[Floats, float] | None:
        if not self.method.ddf:
            return None
        is_choice = self.family.kind in ("binary", "ordinal", "nominal")
        count = max(self.nobs, is_choice * self.response.weights.sum())
        return self._calibration[1], max(count - len(self.estimate.solution), 1)

    def log_lik_without_random(self) -> float:
        return engines.fit(self.description.without_random()).glance()["log_lik"].item()

    @property
    def _solution_covariance(self) -> Floats:
        count = len(self.estimate.solution)
        return self._joint_covariance[:count, :count]

    def fit_nominal(self, term: str) -> Fit:
        """Fit an ordinal model again, with a term free to have an effect at each threshold."""

        def minimum(likelihood: Likelihood, beta: Floats) -> tuple[float, bool, Floats]:
            start = replace(self._state.point, fixed=np.r_[beta, likelihood.extras])
            found = minimise(_deviance(self.description, likelihood, 1.0), start)
            return final_deviance(found.state)[0], found.converged, found.state.point.fixed

        return fit_nominal(self, term, minimum)

    @cached_property
    def _measures(self) -> dict[str, float]:
        estimate, family = self.estimate, self.estimate.family
        measures = self._mixed_criteria(self._joint.log_lik(estimate.deviance))
        if family.is_categorical:
            return measures | {"deviance": estimate.deviance}
        measures["deviance"] = self._likelihood.residual_deviance(estimate.eta)
        if family.has_dispersion:
            measures["sigma"] = math.sqrt(estimate.dispersion)
        return measures | family.parameters

    def _describe(self, in_full: bool) -> list[str]:
        family, points = self.estimate.family, self.method.points
        approximation = f"quadrature, {points} points" if points > 1 else "Laplace approximation"
        method = f"mixed model fit by maximum likelihood ({approximation})"
        lines = {
            "ordinal": [f"Cumulative link {method}", f" Link: {self.link}"],
            "nominal": [f"Multinomial {method}"],
        }.get(
            family.kind, [f"Generalized linear {method}", f" Family: {family.name} ( {self.link} )"]
        )
        lines += self._parameter_lines().splitlines()
        if in_full and self.method.ddf:
            lines.append("t-tests use Satterthwaite's method, with REML's standard errors")
        return self._paragraphs("\n".join(lines), None, in_full)
