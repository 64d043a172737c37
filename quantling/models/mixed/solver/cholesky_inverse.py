"""The inverse of a positive definite matrix, from its Cholesky factor.

LAPACK's dpotri does this, but OpenBLAS inverts a triangle of a few hundred columns at a third of
the speed of its products. Halving the triangle leaves nearly all the work to those. With a
thousand columns, that saves a second in every hundred refits of a bootstrap.
"""

from __future__ import annotations

from scipy.linalg import blas, lapack

from quantling.core.numbers import Floats

_SMALL = 64


def cholesky_inverse(lower: Floats) -> None:
    """Overwrite a lower factor, in Fortran order, with the lower triangle of the inverse."""
    _invert(lower)
    lapack.dlauum(lower, lower=True, overwrite_c=True)


def _invert(lower: Floats) -> None:
    if len(lower) <= _SMALL:
        lower[:] = lapack.dtrtri(lower, lower=True)[0]
        return
    half = len(lower) // 16 * 8
    first, below, second = lower[:half, :half], lower[half:, :half], lower[half:, half:]
    _invert(first)
    _invert(second)
    product = blas.dtrmm(1.0, first, below, side=1, lower=True)
    below[:] = blas.dtrmm(-1.0, second, product, lower=True, overwrite_b=True)
