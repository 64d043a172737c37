"""What both mixed engines do: minimise a deviance, and read the random effects off its optimum."""

from __future__ import annotations

from typing import Any

from quantling.core.numbers import Floats
from quantling.io.migration import mackay_start
from quantling.models.description import Description
from quantling.models.mixed.model import MixedModel
from quantling.models.mixed.moment_start import HasScores, moment_start
from quantling.models.mixed.optimiser import Optimum, S
from quantling.models.mixed.parameters import FactorLayout
from quantling.models.mixed.random_effects import RandomEffects
from quantling.models.mixed.restarts import best_optimum
from quantling.models.model import Model


def effects_of(description: Description) -> RandomEffects:
    assert description.main.random is not None
    return description.main.random


def optimise(
    description: Description,
    deviance: HasScores[S],
    fixed: Floats,
    information: float,
    near: Model | None,
) -> Optimum[S]:
    """A refit to another response or to other columns starts from the variances of `near`."""
    effects, factor = effects_of(description), None
    if isinstance(near, MixedModel) and near._effects is effects and not near.is_singular:
        is_other = description.span is not None or description.frame is not near._frame
        factor = near._factor if is_other else None
    layout = FactorLayout(effects, information)
    if factor is None and description.call.is_from_old_pickle:
        start, state = mackay_start(deviance, layout, fixed)
    else:
        factor = moment_start(deviance, layout, fixed) if factor is None else factor
        start, state = layout.point(fixed, factor), None
    return best_optimum(deviance, start, state, len(description.frame))


def final_deviance(state: Any) -> tuple[float, float]:
    """Return an optimum's deviance as it is reported, and the error of its log-likelihood."""
    system = state.system.refined()
    change = system.log_determinant - state.system.log_determinant if system.error else 0.0
    return float(state.value + change), system.error / 2


def random_estimates(
    effects: RandomEffects, state: Any, scale: float, unit_of_u: float
) -> tuple[tuple[Floats, ...], tuple[Floats, ...], bool]:
    """Return each block's root and modes in the data's units, and whether the fit is singular."""
    factor, roots, modes = state.point.without_null().factor, [], []
    shapes = state.point.symmetric
    for block in effects.blocks:
        group = effects.pattern.groups[block.group]
        u = state.u[group.columns].reshape(group.shape)[group.order, effects.within(block)]
        root = block.transform @ factor[block.span, block.span]
        if block.is_symmetric:  # what has no variance gets none from the rounding of the others
            own, at = next(shapes)
            root *= own.varies(at)[:-1, None]
        roots.append(block.unit(scale) * root)
        modes.append(block.unit(unit_of_u) * u @ root.T)
    return tuple(roots), tuple(modes), bool(state.point.is_null().any())
