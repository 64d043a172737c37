"""Rotations to simple structure. Each returns the matrix that turns the loadings.

statsmodels has oblimin and quartimax. Its varimax and promax do not give R's numbers.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from quantling.core.errors import DataError
from quantling.core.numbers import Floats

Rotation = Callable[[Floats], Floats]
OBLIQUE = ("promax", "oblimin")


def unit_rows(loadings: Floats) -> Floats:
    """Kaiser's normalisation, which gives each variable the same say."""
    return loadings / np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-150)


def _varimax(loadings: Floats) -> Floats:
    """Return Kaiser's rotation, which spreads out the squares of the rows scaled to length 1."""
    rows = unit_rows(loadings)
    turn, last = np.eye(loadings.shape[1]), 0.0
    for _ in range(1000):
        turned = rows @ turn
        left, values, right = np.linalg.svd(rows.T @ (turned * (turned**2 - (turned**2).mean(0))))
        turn = left @ right
        if values.sum() <= last * (1 + 1e-5):  # R stops here, and so do the books' figures
            break
        last = values.sum()
    return turn


def _promax(loadings: Floats) -> Floats:
    """Return the oblique turn towards varimax's loadings to the power 4 (Hendrickson & White)."""
    square_turn = _varimax(loadings)
    simple = loadings @ square_turn
    turn = np.linalg.lstsq(simple, simple * np.abs(simple) ** 3)[0]
    return square_turn @ (turn * np.sqrt(np.diag(np.linalg.inv(turn.T @ turn))))


def _projected(kind: str, loadings: Floats) -> Floats:
    """Rotate by Jennrich's gradient projection: quartimax, or if oblique, direct oblimin."""
    from statsmodels.multivariate.factor_rotation import rotate_factors

    _, turn = rotate_factors(loadings, "oblimin", 0, kind, max_tries=20_000, tol=1e-7)
    if np.linalg.cond(turn) > 1e6:
        raise DataError("The rotation makes two factors the same. Ask for fewer.")
    return np.linalg.inv(turn).T


ROTATIONS: dict[str, Rotation] = {
    "varimax": _varimax,
    "promax": _promax,
    "oblimin": partial(_projected, "oblique"),
    "quartimax": partial(_projected, "orthogonal"),
    "none": lambda loadings: np.eye(loadings.shape[1]),
}
