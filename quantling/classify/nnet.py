"""`nnet`: a network with hidden layers of logistic units.

The criterion is that of R's nnet, whose decay also applies to the biases. scikit-learn's does not,
so the network is written here, and SciPy minimises it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from quantling.classify.matrix_model import MatrixModel
from quantling.core.arguments import check_count, check_number
from quantling.core.doubt import Doubt
from quantling.core.errors import ArgumentError
from quantling.core.numbers import Floats, format_number
from quantling.core.runtime.parallel import random_generator
from quantling.core.runtime.threads import one_thread

MAX_WEIGHTS, MAX_LAYERS = 100_000, 10
_START = 0.7  # the starting weights are uniform within this of zero


def _forward(layers: Sequence[Floats], inputs: Floats) -> list[Floats]:
    """Return what each layer takes in, a unit a row under a row of ones, and then the outputs."""
    values = [inputs]
    for weights in layers[:-1]:
        units = np.ones((len(weights) + 1, inputs.shape[1]))
        units[1:] += np.tanh(weights / 2 @ values[-1])
        units[1:] /= 2
        values.append(units)
    return [*values, layers[-1] @ values[-1]]


def _log_shares(outputs: Floats) -> Floats:
    """One output is the second class's log odds against the first."""
    if len(outputs) == 1:
        outputs = np.vstack([np.zeros_like(outputs), outputs])
    shifted = outputs - outputs.max(axis=0)
    return shifted - np.log(np.exp(shifted).sum(axis=0))


def _with_bias(x: Floats) -> Floats:
    return np.vstack([np.ones(len(x)), x.T])


class NeuralNetwork(MatrixModel):
    """The result of `nnet`."""

    def _prepare(self) -> None:
        super()._prepare()
        size = self._options["size"]
        sizes = [
            check_count("size", x) for x in (size if isinstance(size, list | tuple) else [size])
        ]
        if not 1 <= len(sizes) <= MAX_LAYERS:
            raise ArgumentError(f"`size` is a number, or a list of up to {MAX_LAYERS}.")
        self._outputs = self._width if self._width > 2 else 1
        self._sizes = [len(self._columns), *sizes, self._outputs]
        self._shapes = [(above, below + 1) for below, above in pairwise(self._sizes)]
        self._count = sum(map(math.prod, self._shapes))
        if self._count > MAX_WEIGHTS:
            raise ArgumentError(
                f"The network would have {self._count:,} weights; the limit is {MAX_WEIGHTS:,}."
            )

    def _learn(self) -> tuple[Any, ...]:
        """Return each layer's weights, the criterion, and whether it converged."""
        from scipy.optimize import minimize

        decay = check_number("decay", self._options["decay"], 0)
        maxit, size = check_count("maxit", self._options["maxit"]), max(self._sizes[1:-1])
        # The search runs on standardised data, where it is quicker and units do not start
        # saturated. The weights that decay, and that are reported, are those for the raw data.
        centre = self._x.mean(axis=0)
        spread = np.where(np.ptp(self._x, axis=0) > 0, self._x.std(axis=0), 1)
        spread = np.maximum(spread, np.sqrt(decay / self.nobs))
        level, unit = (0, 1) if self.classes else (self._y.mean(), self._y.std())
        inputs, y = _with_bias(self._x), self._y
        counts: Floats = np.ones(self.nobs)
        if self.classes:  # identical rows need only be passed through once
            table = pd.DataFrame(self._x).assign(y=y).value_counts(sort=False)
            cases, counts = table.index.to_frame().to_numpy(), table.to_numpy(float)
            inputs, y = _with_bias(cases[:, :-1]), cases[:, -1]
        inputs = np.ascontiguousarray(inputs)
        targets = (y == np.arange(self._width)[:, None]) * counts

        ends = np.cumsum([*map(math.prod, self._shapes)])[:-1]

        def layers(point: Floats) -> list[Floats]:
            parts = zip(np.split(point, ends), self._shapes, strict=True)
            first, *between, last = (part.reshape(shape) for part, shape in parts)
            first, last = first / np.append(1, spread), last * unit
            first[:, 0] -= first[:, 1:] @ centre
            last[:, 0] += level
            return [first, *between, last]

        def criterion(point: Floats) -> tuple[float, Floats]:
            *values, outputs = _forward(weights := layers(point), inputs)
            if self.classes:
                logs = _log_shares(outputs)
                loss = -np.vdot(targets, logs)
                errors = np.exp(logs[-self._outputs :]) * counts - targets[-self._outputs :]
            else:
                errors = 2 * (outputs - y)
                loss = np.vdot(errors, errors) / 4
            loss += decay * sum(np.vdot(own, own) for own in weights)
            slopes: list[Floats] = []
            for own, units in zip(weights[::-1], values[::-1], strict=True):
                slopes.insert(0, errors @ units.T + 2 * decay * own)
                if units is not inputs:
                    errors = np.dot(own[:, 1:].T, errors) * units[1:] * (1 - units[1:])
            slopes[0][:, 1:] = (slopes[0][:, 1:] - slopes[0][:, :1] * centre) / spread
            slopes[-1] *= unit
            return loss / unit**2, np.concatenate(slopes, axis=None) / unit**2

        start = random_generator(self._options["seed"]).uniform(-_START, _START, self._count)
        limits = {"maxiter": maxit, "maxfun": 25 * maxit, "ftol": 1e-8, "maxcor": 20}
        with one_thread(size), np.errstate(all="ignore"):
            found = minimize(criterion, start, jac=True, method="L-BFGS-B", options=limits)
        return *layers(found.x), float(found.fun * unit**2), bool(found.status != 1)

    def _doubts(self) -> tuple[Doubt, ...]:
        if self.converged:
            return ()
        message = (
            f"Training stopped after {self._options['maxit']} iterations, before it converged. "
            "Raise `maxit` or `decay`."
        )
        return (Doubt("not_converged", message),)

    @property
    def value(self) -> float:
        """The criterion: the negative log-likelihood or the squared error, plus the decay term."""
        return self._learned[-2]

    @property
    def converged(self) -> bool:
        return self._learned[-1]

    def _support(self, x: Floats) -> Floats:
        outputs = _forward(self._learned[:-2], _with_bias(x))[-1]
        return (np.exp(_log_shares(outputs)) if self.classes else outputs).T

    def tidy(self) -> pd.DataFrame:
        """Return the `weight` from each `source` to each `target`. Hidden units are h1, h2, ..."""
        numbers = pairwise(np.cumsum([1, *self._sizes[1:-1]]))
        hidden = [[f"h{unit}" for unit in range(*own)] for own in numbers]
        outputs = self.classes[-self._outputs :] or [self._frame.response_name]
        links = [
            (source, target)
            for below, above in pairwise([self._columns, *hidden, outputs])
            for target in above
            for source in ("(Bias)", *below)
        ]
        weights = np.concatenate(self._learned[:-2], axis=None)
        return pd.DataFrame(links, columns=["source", "target"]).assign(weight=weights)

    def _describe(self) -> list[str]:
        lines = [
            f"A {'-'.join(map(str, self._sizes))} network with {self._count} "
            f"weights, and decay {format_number(self._options['decay'])}",
            f"Final value: {format_number(self.value)}",
        ]
        return [
            "\n".join(lines),
            *self._performance(self._support(self._x), "on the training rows"),
        ]


def nnet(
    formula: str,
    data: Any,
    *,
    subset: Any = None,
    weights: Any = None,
    size: int | Sequence[int] = 4,
    decay: float = 0,
    maxit: int = 100,
    seed: Any = None,
) -> NeuralNetwork:
    """Train a feed-forward network, for classes or, with a linear output, for a number.

    Rows with a missing value are dropped, and counted in the printout.

    Parameters
    ----------
    formula, data, subset, weights
        As for `ctree`. Factors among the predictors are coded as in `lm`.
    size
        The number of hidden units, or a list with the number in each hidden layer.
    decay
        The penalty on the sum of squared weights. Try 0.01 to 1: with none, a network overfits.
    maxit
        The most iterations.
    seed
        For the starting weights. Different starts may end in different optima.

    References
    ----------
    Ripley (1996), Pattern Recognition and Neural Networks.

    Examples
    --------
    >>> data = {"vot": [5, 12, 18, 9, 55, 70, 62, 48], "stop": list("bbbbpppp")}
    >>> nnet("stop ~ vot", data, size=2, decay=0.01, seed=1).predict({"vot": [10, 60]}).tolist()
    ['b', 'p']
    """
    options = {"size": size, "decay": decay, "maxit": maxit, "seed": seed}
    return NeuralNetwork.fit("nnet", formula, data, options, subset, weights)
