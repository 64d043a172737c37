"""The Bayes factor against a single value: the prior's density there, over the posterior's.

The posterior's is estimated by a local parabola in its log (Loader 1996, Annals of Statistics 24,
1602-1618), which is exact for a normal distribution. Beyond the draws no such estimate holds, so
there the same ratio is found by bridge sampling, against a fit with the parameter held.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import special

from quantling.core.arguments import check_number
from quantling.core.doubt import Doubt
from quantling.core.errors import ModelError, quietly
from quantling.core.numbers import Floats
from quantling.inference.posterior.bridge_sampling import as_ratio, imprecision, log_marginal
from quantling.inference.posterior.protocols import Names, Sampled, check_sampled, chosen_draws
from quantling.inference.posterior.results import PosteriorTable, table_of
from quantling.inference.protocols import ModelLike
from quantling.inference.results import inherited_doubts

_PRIOR_DRAWS = 200_000
_LEAST_BEYOND, _AMPLY_BEYOND = 40, 160  # draws on the far side of the value
BRIDGED = "Where too few draws reached the value tested, the ratio was found by bridge sampling."
# A model's own marginal likelihood serves all of its parameters.
_own_marginals = WeakKeyDictionary[Sampled, tuple[float, float]]()


class Marginal(NamedTuple):
    """One parameter's prior. `name` is the one to give another prior by, if it can be held."""

    name: str
    text: str
    log_density: Callable[[Floats], Floats]
    lower: float
    upper: float
    location: float = 0.0
    scale: float = 1.0

    def draw(self, generator: np.random.Generator) -> Floats:
        """Invert the distribution function, on a grid that is fine in the centre."""
        ends = (np.array([self.lower, self.upper]) - self.location) / self.scale
        grid = self.location + self.scale * np.sinh(
            np.interp(range(8001), [0, 8000], np.arcsinh(ends).clip(-14, 14))
        )
        with np.errstate(all="ignore"):
            masses = np.exp(self.log_density((grid[1:] + grid[:-1]) / 2)) * np.diff(grid)
        return np.interp(
            generator.random(_PRIOR_DRAWS), np.r_[0, masses.cumsum() / masses.sum()], grid
        )


class Evidence(NamedTuple):
    log_bf: float  # against the value
    is_bridged: bool = False
    doubts: tuple[Doubt, ...] = ()


def marginal_prior(model: Sampled, name: str) -> Marginal:
    """Return a parameter's prior, or say why it has none that could be tested."""
    priors, means = model.priors, model.parameters()
    if name.startswith("cor_") and name in means:
        group, first, _ = name.split("__", 2)
        others = sum(x.startswith(f"{group}__") and first in x.split("__")[1:] for x in means)
        # One of LKJ's correlations has a beta distribution, stretched from -1 to 1.
        shape = priors[group].arguments[0] + (others - 1) / 2

        def log_density(x: Floats) -> Floats:
            return special.xlog1py(shape - 1, -x * x) - special.betaln(0.5, shape)

        return Marginal("", str(priors[group]), log_density, -1.0, 1.0)
    if name == "b_Intercept" and means.get(name) == means.get("Intercept"):  # nothing to centre
        name = "Intercept"
    if (own := priors.get(name)) is None or name.startswith("Intercept["):
        hint = ' Write "0 + Intercept" in the formula to give it one.' * name.endswith("_Intercept")
        raise ModelError(f"{name} has no prior of its own, so it has no Bayes factor.{hint}")
    if not own.is_proper:
        raise ModelError(
            f"{name} has a flat prior, so it has no Bayes factor. Give the sizes that you expect, "
            f'as in prior={{"{name}": "normal(0, 1)"}}.'
        )
    if own.name == "constant":
        raise ModelError(f"{name} is held constant, so it has no Bayes factor.")
    place = own.standard if own.name else (own.lower, own.upper - own.lower)
    return Marginal(name, str(own) or "flat", own.log_density, own.lower, own.upper, *place)


def log_density_at_zero(draws: Floats, width: float, log_weights: Floats | float = 0.0) -> float:
    """`width` is the kernel's, in robust standard deviations."""
    width *= float(np.ptp(np.quantile(draws, [0.25, 0.75]))) / 1.349
    # A kernel that reaches too few draws has no spread to go on.
    width = max(width, float(np.sort(np.abs(draws))[: 2 * _LEAST_BEYOND][-1]) / 2)
    kernel = log_weights - (draws / width) ** 2 / 2
    shares = special.softmax(kernel)
    mean = shares @ draws
    variance = shares @ (draws - mean) ** 2
    total = special.logsumexp(kernel) - math.log(len(draws))
    return float(total - (math.log(2 * math.pi * variance) + mean**2 / variance) / 2)


def beyond_the_draws(subject: str) -> Doubt:
    message = (
        f"Few draws come near the value tested for {subject}, so its Bayes factor is only a rough "
        "guess. For a better one, compare two models by bayes_factor."
    )
    return Doubt("extrapolated", message, term=subject)


def _beyond(draws: Floats) -> int:
    return int(min((draws > 0).sum(), (draws < 0).sum()))


def is_reached(draws: Floats) -> bool:
    return _beyond(draws) >= _LEAST_BEYOND


def evidence(model: Sampled, name: str, null: float) -> Evidence:
    prior, draws = marginal_prior(model, name), model.draws(name)[name].to_numpy()
    with np.errstate(all="ignore"):
        is_inside = prior.lower <= null <= prior.upper
        if not is_inside or not np.isfinite(prior.log_density(np.array(null))):
            raise ModelError(
                f"The prior of {name}, {prior.text}, has no finite density at {null:g}."
            )
    # Dividing by the prior leaves the likelihood, which is smooth whatever the prior's shape.
    weights, offsets = -prior.log_density(draws), draws - null
    if null in (prior.lower, prior.upper):  # the draws are mirrored at the limit
        own = log_density_at_zero(np.r_[offsets, -offsets], 0.2, np.tile(weights, 2))
        is_near = (np.abs(offsets) < offsets.std() / 2).sum() >= _LEAST_BEYOND
        return Evidence(-own - math.log(2), False, (beyond_the_draws(name),) * (not is_near))
    room = min(null - prior.lower, prior.upper - null) / offsets.std()
    own = log_density_at_zero(offsets, min(0.5, room / 3), weights)
    direct = Evidence(-own, False, (beyond_the_draws(name),) * (not is_reached(offsets)))
    if (count := _beyond(offsets)) >= _AMPLY_BEYOND or not prior.name:
        return direct
    if model not in _own_marginals:
        _own_marginals[model] = log_marginal(model, np.random.default_rng(0))
    free, first = _own_marginals[model]
    if is_reached(offsets) and first**2 > 1 / (4 * count):  # the bridge would be the less precise
        return direct
    with quietly():
        held = model.update(prior={prior.name: f"constant({null!r})"})
    fixed, second = log_marginal(held, np.random.default_rng(1))
    doubts = imprecision(math.hypot(first, second), f"the Bayes factor of {name}")
    return Evidence(free - fixed, True, (*doubts, *inherited_doubts(held)))


def bayesfactor_parameters(
    model: ModelLike, parameters: Names = None, null: float = 0
) -> PosteriorTable:
    """Give each parameter's Bayes factor against a single value, by the Savage-Dickey ratio.

    `bf` is above 1 if the data favour the parameter's prior over `null`. That prior must be
    proper. Where few draws lie beyond `null`, the model is fitted once more with the parameter
    held there, and the ratio is found by bridge sampling.

    Parameters
    ----------
    model
        A model by `brm`.
    parameters : str or list of str
        Names of draws, with or without their `b_`. By default, the coefficients but the intercepts.
    null : float

    References
    ----------
    Wagenmakers, Lodewyckx, Kuriyal & Grasman (2010), Cognitive Psychology 60(3), 158-189.

    Examples
    --------
    >>> import quantling as ql
    >>> fit = ql.brm("Reaction ~ Days", ql.data("sleepstudy"), prior={"b": "normal(0, 9)"}, seed=1)
    >>> int(ql.bayesfactor_parameters(fit).log_bf.item())
    27
    """
    fit = check_sampled(model, "bayesfactor_parameters", needs_data=True)
    draws, null = chosen_draws(fit, parameters, intercepts=False), check_number("null", null)
    names = list(map(str, draws))
    priors = [marginal_prior(fit, name).text for name in names]
    found = [evidence(fit, name, null) for name in names]
    columns = {"term": names, "prior": priors, "bf": [as_ratio(own.log_bf) for own in found]}
    notes = [
        f"Bayes factors are Savage–Dickey ratios, in favour of each prior over the value {null:g}.",
        *(BRIDGED for own in found if own.is_bridged),
    ]
    doubts = tuple(dict.fromkeys(doubt for own in found for doubt in own.doubts))
    logs = {"log_bf": [own.log_bf for own in found]}
    return table_of("Bayes factors", fit, columns | logs, draws, notes, doubts=doubts)
