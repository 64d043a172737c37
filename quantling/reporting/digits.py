"""Numbers as the APA manual writes them, for tables and sentences alike."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from quantling.core.numbers import ALPHA, Floats
from quantling.reporting.markup import MINUS, superscript

MISSING = "—"
MOST_DECIMALS = 4
_FINEST = 9  # a precision beyond these decimals is rounding error, as in a perfect fit
_LARGEST_FIXED = 1e10


def fixed(value: float, decimals: int = 2, grouped: bool = False) -> str:
    """Write a number with so many decimals, and perhaps with commas between the thousands."""
    if math.isnan(value):
        return MISSING
    if math.isinf(value):
        return MINUS * int(value < 0) + "∞"
    if abs(value) >= _LARGEST_FIXED and (decimals or abs(value) > 2**53):
        return scientific(value)
    return format(float(value), f"z{',' if grouped else ''}.{decimals}f").replace("-", MINUS)


def scientific(value: float) -> str:
    if not value or not math.isfinite(value):
        return fixed(value, 0)
    mantissa, exponent = f"{value:.2e}".split("e")
    return f"{mantissa} × 10{superscript(str(int(exponent)))}".replace("-", MINUS)


def count(value: float) -> str:
    """Write a number of things, which weights can make fractional."""
    return fixed(value, 0 if float(value).is_integer() else 2, grouped=True)


def degrees(value: float) -> str:
    """Write degrees of freedom, whole if they are."""
    is_whole = math.isfinite(value) and abs(value - round(value)) < 1e-9
    return fixed(value, 0 if is_whole else 2)


def bounded(value: float, decimals: int = 2) -> str:
    """Write a number that cannot exceed 1, and so has no leading zero."""
    text = fixed(value, decimals)
    return text.replace("0.", ".", 1) if text.removeprefix(MINUS).startswith("0.") else text


def level(alpha: float) -> str:
    return f"{alpha:g}".removeprefix("0")


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def p_value(p: float) -> str:
    """Write a p-value, never rounded to 0 or 1, nor up to .05.

    >>> [p_value(p) for p in (0.0312, 0.0009996, 0.04996, 1)]
    ['.031', '< .001', '.04996', '> .999']
    """
    if p < 0.001:
        return "< .001"
    if p > 0.999:
        return "> .999"
    decimals = 3
    while p < ALPHA <= round(p, decimals) and decimals < 6:
        decimals += 1
    return bounded(p, decimals)


def decimals_for(size: float, significant: int = 2) -> int:
    """Return the decimals that show so many digits of `size`, and at least two."""
    if not size or not math.isfinite(size):
        return 2
    return max(2, significant - 1 - int(f"{size:.{significant - 1}e}".split("e")[1]))


def to_precision(value: float, precision: float, decimals: int | None = None) -> str:
    """Write a value with enough decimals to show `precision`, such as its standard error.

    `decimals` are those of the value's column. They are used unless they would hide it.
    """
    needed = decimals_for(precision)
    if decimals is not None and needed <= decimals + 1:
        return fixed(value, decimals)
    if needed > MOST_DECIMALS + 1 and abs(value) < 1e-3:
        return scientific(value)
    return fixed(value, needed if needed <= _FINEST else MOST_DECIMALS)


def number(value: float) -> str:
    """Write a number that stands alone."""
    return to_precision(value, value)


def ratio(value: float, spread: float) -> str:
    """Write a ratio with two digits, or more if its uncertainty would not show in them."""
    return to_precision(value, 10 * spread if 0 < 10 * spread < value else value)


def odds(log_odds: float) -> str:
    """Write a Bayes factor, which may be too large for a float, from its log.

    >>> from quantling.reporting.markup import plain
    >>> [plain(odds(x)) for x in (1, 5, 1000)]
    ['2.72', '148', '1.97 × 10^434']
    """
    if abs(power := log_odds / math.log(10)) < 4 or not math.isfinite(power):
        value = 10**power
        return fixed(value, int(value < 100), grouped=True) if value >= 10 else number(value)
    mantissa, carried = f"{10 ** (power % 1):.2e}".split("e")
    exponent = str(math.floor(power) + int(carried)).replace("-", MINUS)
    return f"{mantissa} × 10{superscript(exponent)}"


def column_decimals(precisions: Floats) -> int:
    """Return the decimals for a column of estimates with these standard errors."""
    needed = [decimals_for(precision) for precision in precisions]
    return max((n for n in needed if n <= MOST_DECIMALS), default=2)


def alike(values: Iterable[float]) -> list[str]:
    """Write a column of numbers about which nothing else is known.

    >>> alike([1990, 2001]), alike([0.031, 0.0042, 0.5]), alike([12.345, 100])
    (['1990', '2001'], ['0.0310', '0.0042', '0.5000'], ['12.35', '100.00'])
    """
    numbers = np.fromiter(values, float)
    sizes = np.abs(numbers[np.isfinite(numbers) & (numbers != 0)])
    grouped = bool(sizes.max(initial=0) >= 10_000)  # four digits may be a year
    if (sizes == sizes.round()).all():
        return [fixed(value, 0, grouped) for value in numbers.tolist()]
    sizes = sizes[sizes > 1e-12 * sizes.max()]  # the rest is rounding error
    typical = float(np.median(sizes))
    if decimals_for(typical) > MOST_DECIMALS:
        return [scientific(value) for value in numbers.tolist()]
    decimals = min(decimals_for(typical, 3), MOST_DECIMALS)
    return [fixed(value, decimals, grouped) for value in numbers.tolist()]
