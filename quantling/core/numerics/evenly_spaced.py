"""Thin out draws, points or values by the same rule everywhere."""

from __future__ import annotations

import numpy as np

from quantling.core.numbers import Integers


def evenly_spaced(total: int, count: int) -> Integers:
    """Choose `count` of `total` positions, from the first to the last."""
    return np.linspace(0, total - 1, count).astype(np.intp)
