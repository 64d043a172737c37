"""`prior_sensitivity`: the same model under narrower and wider priors."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from quantling.core import upward
from quantling.core.arguments import check_level, check_number
from quantling.core.doubt import Doubt
from quantling.core.errors import ArgumentError, quietly
from quantling.core.numbers import Floats
from quantling.core.runtime.parallel import progress
from quantling.inference.posterior import savage_dickey
from quantling.inference.posterior.bridge_sampling import as_ratio
from quantling.inference.posterior.protocols import Names, Sampled, check_sampled, chosen_draws
from quantling.inference.posterior.results import PosteriorTable
from quantling.inference.posterior.savage_dickey import Evidence
from quantling.inference.protocols import ModelLike
from quantling.inference.results import inherited_doubts
from quantling.models.bayes.language.distributions import Distribution, read_distribution
from quantling.models.bayes.language.prior import prior
from quantling.models.bayes.result.draws import direction, summarised

_SCALED = ("normal", "student_t", "cauchy", "logistic", "double_exponential")
_LEAST_SHARE = 0.8  # of the draws, as the effective number under the weights
_TIMES = (0.25, 0.5, 1, 2, 4)


@dataclass(frozen=True, eq=False, repr=False)
class PriorSensitivity(PosteriorTable):
    """The result of `prior_sensitivity`, with a row for each parameter and width.

    Examples
    --------
    >>> import quantling as ql
    >>> fit = ql.brm("Reaction ~ Days", ql.data("sleepstudy"), seed=1)
    >>> ql.prior_sensitivity(fit, "Days", [20]).prior.item()
    'normal(0, 20)'
    """

    def _body(self) -> str:
        return PosteriorTable("", self.frame.drop(columns=["scale", "log_bf"]))._body()

    def plot(self, ax: Any = None, *, size: Any = None) -> Any:
        """Draw the estimates and the Bayes factors against the prior's width."""
        return upward.plot.bayes.checks.draw_sensitivity(self, ax, size)


def _priors(model: Sampled, name: str, scales: list[float] | None) -> dict[float, str]:
    if (own := model.priors.get(name)) is None or not name.startswith(("b_", "bs_", "bsp_")):
        raise ArgumentError(f"{name} is not a coefficient with a prior of its own.")
    if own.name not in _SCALED and (own.name or scales is None):
        raise ArgumentError(
            f"The prior of {name} is {str(own) or 'flat'}, which has no width to vary. "
            + ("Use a normal one." if own.name else "Give some, as in scales=[0.1, 0.5, 1].")
        )
    start = "".join(f"{x:.15g}, " for x in own.arguments[:-1] or (0,))
    widths = scales or [times * own.arguments[-1] for times in _TIMES]
    return {width: f"{own.name or 'normal'}({start}{width:.15g})" for width in widths}


class _Posterior(NamedTuple):
    """One coefficient's, under some prior."""

    prior: Distribution
    draws: Floats
    evidence: Evidence

    def under(self, other: Distribution) -> _Posterior | None:
        """Weight the draws for another prior, unless that would leave too few that count."""
        draws = np.sort(self.draws)
        logs = other.log_density(draws) - self.prior.log_density(draws)
        weights = special.softmax(logs)
        if len(draws) * weights @ weights > 1 / _LEAST_SHARE:
            return None
        # The model without the coefficient is the same, so the mean weight is all that BF gains.
        gain = special.logsumexp(logs) - math.log(len(draws))
        evidence = self.evidence._replace(log_bf=self.evidence.log_bf + gain)
        chosen = weights.cumsum().searchsorted(np.arange(0.5, len(draws)) / len(draws))
        return _Posterior(other, draws[chosen], evidence)


def _posteriors(
    fit: Sampled, name: str, texts: Iterable[str], null: float
) -> dict[str, _Posterior]:
    """Go from the widest prior down, since draws can be weighted only for what they cover."""
    own, fitted, found = fit.priors[name], list[_Posterior](), {}

    def of(model: Sampled) -> _Posterior:
        evidence = savage_dickey.evidence(model, name, null)
        evidence = evidence._replace(doubts=(*inherited_doubts(model), *evidence.doubts))
        fitted.append(_Posterior(model.priors[name], model.draws(name)[name].to_numpy(), evidence))
        return fitted[-1]

    if own.name:
        of(fit)
    for text in progress(list(texts)[::-1], f"Priors of {name}"):
        wanted = read_distribution(text).within(own.lower, own.upper)
        if not (known := next(filter(None, (each.under(wanted) for each in fitted)), None)):
            with quietly():
                refit = fit.update(prior=prior(text, name, lb=own.lower, ub=own.upper))
            known = of(refit)
        found[text] = known
    return found


def prior_sensitivity(
    model: ModelLike,
    parameters: Names = None,
    scales: Sequence[float] | None = None,
    *,
    null: float = 0,
    level: float = 0.95,
) -> PriorSensitivity:
    """Show how a coefficient's estimate, direction and Bayes factor move with its prior's width.

    The other priors stay as they were. The draws are weighted for a width that changes the
    posterior little, and otherwise the model is fitted again.

    Parameters
    ----------
    model
        A model by `brm`.
    parameters : str or list of str
        As for `bayesfactor_parameters`.
    scales : list of float
        The widths, such as a normal prior's standard deviation. By default they run from a quarter
        of the model's own to four times it. A flat prior becomes a normal one around 0.
    null : float
    level : float

    References
    ----------
    Schad, Nicenboim, Bürkner, Betancourt & Vasishth (2023), Psychological Methods 28(6), 1404-1426.

    Examples
    --------
    >>> import quantling as ql
    >>> fit = ql.brm("Reaction ~ Days", ql.data("sleepstudy"), seed=1)
    >>> ql.prior_sensitivity(fit, "Days", [1, 20]).estimate.round().tolist()
    [4.0, 10.0]
    """
    fit = check_sampled(model, "prior_sensitivity", needs_data=True)
    null, level, widths = check_number("null", null), check_level(level), None
    if scales is not None:
        if np.ndim(scales) != 1 or not len(scales):
            raise ArgumentError(f"`scales` is a list of widths, as in [0.1, 1], not {scales!r}.")
        widths = sorted(check_number("scales", x, above=0) for x in scales)
    names = list(map(str, chosen_draws(fit, parameters, intercepts=False)))
    priors = {name: _priors(fit, name, widths) for name in names}
    rows, doubts = [], list[Doubt]()
    notes = [
        f"Estimates are posterior means, with {100 * level:g}% credible intervals.",
        f"The probability of direction (pd) and the Bayes factor are against the value {null:g}.",
    ]
    for name, texts in priors.items():
        posteriors = _posteriors(fit, name, texts.values(), null)
        for scale, text in texts.items():
            _, draws, found = posteriors[text]
            row = {"term": name, "prior": text, "scale": scale} | summarised(draws, level)
            row |= {"pd": direction(draws, null), "bf": as_ratio(found.log_bf)}
            rows.append(row | {"log_bf": found.log_bf})
            notes += [savage_dickey.BRIDGED] * found.is_bridged
            doubts += found.doubts
    table = pd.DataFrame(rows).drop(columns="std_error")
    said, doubted = tuple(dict.fromkeys(notes)), tuple(dict.fromkeys(doubts))
    title = "Sensitivity to the prior"
    return PriorSensitivity(title, table, said, doubted, fit.formula, level).warned()
