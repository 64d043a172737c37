"""Numbers as R prints them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]  # float64; NumPy's stubs lose that type in ordinary arithmetic
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]

EPSILON = float(np.finfo(float).eps)
ALPHA = 0.05  # where a verdict changes
LONGEST_WHOLE = 2**53  # beyond it, a float cannot tell whole numbers apart


def format_numbers(values: Iterable[float], digits: int = 7) -> list[str]:
    """Format numbers alike, so that each shows up to `digits` significant digits.

    As in R, the notation is fixed unless scientific is narrower.

    >>> format_numbers([251.4051, 0.0419], 4)
    ['251.4051', '0.0419']
    >>> format_numbers([100000.0, float("nan")])
    ['1e+05', 'NA']
    """
    numbers = [float(value) + 0.0 for value in values]
    finite = [number for number in numbers if math.isfinite(number)]
    decimals = mantissa_decimals = 0
    for number in finite:
        mantissa, exponent = f"{abs(number):.{digits - 1}e}".split("e")
        needed = len(mantissa[2:].rstrip("0"))
        mantissa_decimals = max(mantissa_decimals, needed)
        decimals = max(decimals, needed - int(exponent))
    style = min(
        (f".{decimals}f", f".{mantissa_decimals}e"),
        key=lambda style: max((len(format(number, style)) for number in finite), default=0),
    )
    special = {"nan": "NA", "inf": "Inf", "-inf": "-Inf"}
    return [special.get(text, text) for text in (format(number, style) for number in numbers)]


def format_number(value: float, digits: int = 7) -> str:
    """Format one number with up to `digits` significant digits."""
    return format_numbers([value], digits)[0]


def format_p_values(values: Iterable[float], digits: int = 3) -> list[str]:
    """Format p-values: the small ones together, the others together, and a bound for the tiny.

    >>> format_p_values([0.5, 0.00149, 4.31e-8, 1e-30])
    ['0.50000', '0.00149', '4.31e-08', '< 2e-16']
    """
    p = np.fromiter(values, float)
    text = np.full(len(p), "NA", dtype=object)
    for band in (p >= 1e-4, (p < 1e-4) & (p >= EPSILON)):
        text[band] = format_numbers(p[band], digits)
    text[p < EPSILON] = "< " + format_number(EPSILON, max(1, digits - 2))
    return text.tolist()
