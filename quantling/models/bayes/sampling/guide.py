"""Find the mode, and the normal approximation there that sets the posterior's coordinates.

The likelihood's curvature comes from differences of its gradient, so it serves any family. No
two levels share a row, so one step of all of a vector's effects gives the curvature in each.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from quantling.core.errors import ArgumentError, ModelError
from quantling.core.numbers import Floats
from quantling.core.runtime.parallel import parallel_map
from quantling.models.bayes.sampling.constraints import from_lomax, unbounded
from quantling.models.bayes.sampling.likelihood import TracedLikelihood
from quantling.models.bayes.sampling.posterior import Layout, Posterior
from quantling.models.bayes.sampling.start import Start
from quantling.models.bayes.structure import Structure
from quantling.models.bayes.tape.gradient import gradient
from quantling.models.bayes.tape.graph import Graph, join
from quantling.models.bayes.tape.program import program_for

Settings = dict[str, Any]  # the arguments of a posterior's program, by name
_STEP = 1e-5  # of a parameter's usual size
_ROUNDS = 8
_USUAL = 4.0  # a standard deviation's mode, over the scale of its map


class Guide:
    """`point` holds the coefficients, the family's own parameters, and the effects."""

    def __init__(self, structure: Structure) -> None:
        self.structure, self.layout = structure, Layout(structure)
        self.likelihood = TracedLikelihood(structure)
        self.start = start = Start(self.layout, self.likelihood)
        self.values, self.spread = start.values, start.spread
        count, first = len(start.coefficients), len(start.coefficients) + len(start.others)
        self.spans = [slice(first + x.start, first + x.stop) for _, x in structure.vectors]
        self.point = np.zeros(self.spans[-1].stop if self.spans else first)
        self.point[:first] = [*start.coefficients, *start.others]
        places = np.arange(len(self.point))
        self.given = np.r_[np.delete(places[:count], self.layout.free), places[first:]]
        self.scorer = None
        if self.layout.has_data and (self.spans or self.layout.free):
            point = (graph := Graph()).argument("point", len(self.point))
            effects = [point[span] for span in self.spans]
            total = self.likelihood(point[:count], effects, point[count:first], graph)
            self.scorer = program_for(join(gradient(total, [point]), graph))
        self.ranks: list[int] = []

    def score(self, move: Floats | float = 0.0) -> Floats:
        if self.scorer is None:
            return np.zeros(len(self.point))
        self.scorer.set("point", self.point + move)
        return np.nan_to_num(self.scorer.run(), posinf=0, neginf=0)

    def settings(self, is_first: bool = False) -> Settings:
        """Approximate the likelihood at `point`."""
        found: Settings = {"sigma": self.values.get("sigma", 1.0)}
        score = self.score()
        slopes = self._coefficients(found)
        first = 0
        for own in self.structure.effects:
            vectors = range(first, first := first + len(own.dpars))
            information = self._information(vectors, score)
            effects = np.array([self.point[self.spans[k]] for k in vectors]).T
            pulls = np.einsum("jab,jb->ja", information, effects)
            for i, (k, precision) in enumerate(
                zip(vectors, own.precisions(self.values), strict=True)
            ):
                found |= {f"information {k} {j}": information[:, i, j] for j in range(i + 1)}
                found[f"pull {k}"] = pulls[:, i] + (not is_first) * score[self.spans[k]]
                found |= self._directions(
                    k, slopes[:, self.spans[k]], information[:, i, i], precision
                )
        return found

    def _coefficients(self, found: Settings) -> Floats:
        """Whiten the free coefficients. Return the slopes of the whole score in the new ones."""
        free, moves = self.layout.free, np.zeros((len(self.spread), len(self.point)))
        if not free:
            return moves
        moves[:, free] = 1e-3 * self.spread
        slopes = np.array([self.score(move) - self.score(-move) for move in moves]) / 2e-3
        information = -slopes[:, free] @ self.spread.T
        sizes, axes = np.linalg.eigh((information + information.T) / 2)
        prior = self.spread * self.start.prior_precisions @ self.spread.T
        sizes, axes = np.linalg.eigh(axes * np.abs(sizes) @ axes.T + prior)
        whitener = axes / np.sqrt(np.maximum(sizes, 1e-8)) @ axes.T
        self.spread, slopes = whitener @ self.spread, whitener @ slopes
        coupling = slopes[:, self.given]
        origin = self.point[free] - coupling @ self.point[self.given] @ self.spread
        found |= {"spread": self.spread, "coupling": coupling, "origin": origin}
        found["log spread"] = np.linalg.slogdet(self.spread)[1]
        return slopes

    def _information(self, vectors: range, score: Floats) -> Floats:
        """Return a matrix for each level, with any negative curvature turned positive."""
        spans = [self.spans[k] for k in vectors]
        found = np.zeros((spans[0].stop - spans[0].start, len(spans), len(spans)))
        for i, k in enumerate(vectors):
            for (_, index), unit in zip(
                self.likelihood.rows.entries[k], self.start.units[k], strict=True
            ):
                move = np.zeros(len(self.point))
                move[spans[i]][index] = _STEP * unit
                change, is_moved = (score - self.score(move)) / (_STEP * unit), move[spans[i]] > 0
                found[is_moved, i] = np.array([change[span][is_moved] for span in spans]).T
        if len(spans) == 1:
            return np.abs(found)
        own = [self.start.units[k][0] for k in vectors]
        units = np.outer(own, own)
        sizes, axes = np.linalg.eigh((found + found.mT) / 2 * units)
        return axes * np.abs(sizes)[:, None] @ axes.mT / units

    def _directions(
        self, vector: int, slopes: Floats, information: Floats, precision: Any
    ) -> Settings:
        """Find where coefficients take over most of the information on a vector of effects."""
        floor = 1e-9 * information.max() + 1e-300
        shares = np.linalg.svd(slopes / np.sqrt(information + floor), compute_uv=False) ** 2
        if len(self.ranks) == vector:
            self.ranks.append(int((shares > 0.5).sum()))
        if not (rank := self.ranks[vector]):
            return {}
        _, sizes, axes = np.linalg.svd(
            slopes / np.sqrt(information + precision), full_matrices=False
        )
        taken, shares, axes = sizes[:rank] ** 2, shares[:rank], axes[:rank]
        alone = (axes**2 * precision).sum(axis=1) * taken / np.maximum(shares - taken, 1e-10)
        own = {"directions": axes, "alone": alone, "jointly": alone * (1 - shares).clip(0)}
        return {f"{name} {vector}": x for name, x in own.items()}

    def move_to(self, posterior: Posterior, kept: Floats) -> None:
        """Take `point` from what the program keeps of a position."""
        names = self.structure.population_names
        self.values = dict(zip(names, kept.tolist(), strict=False))
        self.point = np.r_[kept[posterior.width :], kept[len(names) : posterior.width]]


def set_all(posterior: Posterior, settings: Settings) -> None:
    for name, values in settings.items():
        posterior.program.set(name, values)


def set_metric(posterior: Posterior, centre: Floats, root: Floats, scales: Floats) -> None:
    set_all(posterior, {"centre": centre, "root": root, "scales": scales})


def log_posterior(
    structure: Structure, ranks: list[int], settings: Settings, coordinates: Floats
) -> Floats:
    posterior = Posterior(Layout(structure), TracedLikelihood(structure), ranks)
    program, size, dense = posterior.program, posterior.size, posterior.dense
    if np.shape(coordinates)[-1:] != (size,):
        raise ArgumentError(f"Each row of `coordinates` needs {size:,} numbers.")
    set_all(posterior, settings)
    set_metric(posterior, np.zeros(size), np.eye(dense), np.ones(size - dense))

    def heights(positions: Floats) -> Floats:
        own, found = program.copy(), np.empty(len(positions))
        for k, position in enumerate(positions):
            own.set("position", position)
            found[k] = own.run()[2 * size]
        return found

    # Short runs would only make threads wait for Python.
    parts = np.array_split(
        np.reshape(coordinates, (-1, size)), 16 if program.nanoseconds > 3e4 else 1
    )
    found = np.concatenate([*parallel_map(heights, parts, "", threads=True, cluster=False)])
    return np.nan_to_num(found, nan=-np.inf, neginf=-np.inf).reshape(np.shape(coordinates)[:-1])


def guided(structure: Structure) -> tuple[Posterior, Settings, Floats, Floats]:
    """Return the posterior with its settings, its mode, and each coordinate's rough spread."""
    guide = Guide(structure)
    settings = guide.settings(is_first=True)
    posterior = Posterior(guide.layout, guide.likelihood, guide.ranks)
    program, size, dense, curved = (
        posterior.program,
        posterior.size,
        posterior.dense,
        guide.layout.curved,
    )
    set_metric(posterior, np.zeros(size), np.eye(dense), np.ones(size - dense))

    def evaluate(x: Floats) -> tuple[float, Floats, Floats]:
        program.set("position", x)
        output = program.run()
        is_finite = math.isfinite(output[: 2 * size + 1].sum())
        return (
            output[2 * size] if is_finite else -math.inf,
            output[size : 2 * size],
            output[2 * size + 1 :],
        )

    x, scales, priors, layout = np.zeros(size), np.ones(size), structure.priors, guide.layout
    shapes, count = np.array([*layout.deviations.values()]), len(layout.deviations)
    limited = [unbounded(guide.values[n], priors[n].lower, priors[n].upper) for n in layout.limited]
    x[count : count + len(limited) + len(guide.start.gaps)] = [*limited, *guide.start.gaps]
    last, best = None, -math.inf
    probes = np.random.default_rng(0).standard_normal((3, size)) * (np.arange(size) >= curved)
    for attempt in range(_ROUNDS):
        settings["usual"] = np.array([guide.values[name] for name in layout.deviations]) / _USUAL
        x[:count] = from_lomax(_USUAL, shapes)
        set_all(posterior, settings)
        height, slopes, _ = evaluate(x)
        if height == -math.inf:
            break
        for k in range(curved):
            step = 1e-4 * scales[k]
            bend = abs(evaluate(x + step * np.eye(1, size, k)[0])[1][k] - slopes[k]) / step
            scales[k] = max(bend, 0.7) ** -0.5 if math.isfinite(bend) else 0.01
        x, gain, kept = _climb(evaluate, x, scales)
        # Where the likelihood is not concave, a round can overshoot. The variational bound tells.
        bound = np.median([evaluate(x + probe)[0] for probe in probes])
        if bound < best - 3 * math.sqrt(size):
            break
        last, best = (settings, x, scales.copy()), max(best, float(bound))
        if attempt and gain < 1 + math.sqrt(size) / 10:
            break
        guide.move_to(posterior, kept)
        settings, x = guide.settings(), np.pad(x[:curved], (0, size - curved))
    if last is None:
        raise ModelError(
            "No starting values were found under which the data are possible. Check the priors' "
            "limits, or try another link."
        )
    set_all(posterior, last[0])
    return posterior, *last


def _climb(
    evaluate: Callable[[Floats], tuple[float, Floats, Floats]], x: Floats, scales: Floats
) -> tuple[Floats, float, Floats]:
    """Take some steps of L-BFGS. SciPy's gives up at the first point that is impossible."""
    height, slopes, kept = evaluate(x)
    first, pairs = height, list[tuple[Floats, Floats, float]]()
    for _ in range(30):
        move, shares = scales * slopes, []
        for step, change, product in reversed(pairs[-6:]):
            shares.append(step @ move / product)
            move = move - shares[-1] * change
        if pairs:
            move *= pairs[-1][2] / (pairs[-1][1] @ pairs[-1][1])
        for step, change, product in pairs[-6:]:
            move += (shares.pop() - change @ move / product) * step
        if (promise := move @ (scales * slopes)) < 0.1:
            break
        for length in 0.3 ** np.arange(25):
            trial = evaluate(x + length * scales * move)
            # Far out, rounding can give a density any height. A true gain is near the promise.
            if 1e-4 * length * promise < trial[0] - height < 10 * (1 + length * promise):
                break
        else:
            break
        step, change = length * move, scales * (slopes - trial[1])
        x, (height, slopes, kept) = x + scales * step, trial
        if (product := step @ change) > 1e-10:
            pairs.append((step, change, product))
    return x, height - first, kept
