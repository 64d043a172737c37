"""The exact way: the sparse Cholesky factor of A, and the entries of A⁻¹ that it gives."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from quantling.core.numbers import Floats
from quantling.core.runtime.threads import threads_for
from quantling.models.mixed.solver import kernels
from quantling.models.mixed.solver.cholesky_inverse import cholesky_inverse
from quantling.models.mixed.solver.sparsity import Pattern
from quantling.models.mixed.solver.system import Parts, System


class SparseCholesky(System):
    pattern: Pattern

    def __init__(self, pattern: Pattern, parts: Parts) -> None:
        self.pattern, self.parts = pattern, parts
        self.values = values = np.zeros(pattern.stored)
        values[pattern.diagonal] = 1
        for z, own in self.parts:
            kernels.assemble(values, z, own, pattern.storage.shift, *pattern.observations)
        kernels.eliminate(values, pattern.head, *pattern.storage)
        self.panel, self.tail = self._dense_parts(values)
        failed = False
        if len(self.tail):
            with threads_for(len(self.tail)):
                if pattern.panel:
                    self.panel = np.asfortranarray(self.panel)
                    blas.dsyrk(-1.0, self.panel, 1.0, self.tail, lower=True, overwrite_c=True)
                failed = lapack.dpotrf(self.tail, lower=True, clean=False, overwrite_a=True)[1]
        self._log_determinant = (
            math.nan if failed else 2 * np.add.reduce(np.log(values[pattern.diagonal]))
        )

    @property
    def log_determinant(self) -> float:
        return self._log_determinant

    @property
    def is_definite(self) -> bool:
        return math.isfinite(self._log_determinant)

    def _dense_parts(self, values: Floats) -> tuple[Floats, Floats]:
        """Return views of the tail's rows of the padded columns, and of the tail."""
        pattern = self.pattern
        tail = pattern.size - pattern.head
        stride = tail + next(iter(pattern.groups.values())).shape[1]
        panel = values[: pattern.panel * stride].reshape(-1, stride)[:, stride - tail :]
        return panel.T, values[len(values) - tail * tail :].reshape(tail, tail).T

    def _substitute(self, vectors: Floats, forward: bool) -> None:
        lists, _, _, first, reach, _, shift = self.pattern.storage
        head = self.pattern.head
        kernels.substitute(vectors, self.values, head, forward, lists, first, reach, shift)

    def half_solve(self, vectors: Floats) -> Floats:
        """Solve with the factor alone, so that v'A⁻¹v is the result's sum of squares."""
        out, head = np.array(vectors, order="C", ndmin=2), self.pattern.head
        self._substitute(out, True)
        if len(self.tail) and len(out):
            right = out[:, head:].T - self.panel @ out[:, : self.pattern.panel].T
            out[:, head:] = lapack.dtrtrs(self.tail, right, lower=True)[0].T
        return out

    def back_solve(self, out: Floats) -> Floats:
        """Solve with the factor's transpose, in place."""
        head = self.pattern.head
        if len(self.tail) and len(out):
            solved = lapack.dtrtrs(self.tail, out[:, head:].T, lower=True, trans=1)[0].T
            out[:, head:] = solved
            out[:, : self.pattern.panel] -= solved @ self.panel
        self._substitute(out, False)
        return out

    def solve(self, vectors: Floats) -> Floats:
        return self.back_solve(self.half_solve(vectors)).reshape(vectors.shape)

    def inverse_form(self, vectors: Floats) -> Floats:
        half = self.half_solve(vectors)
        return half @ half.T

    @cached_property
    def inverse(self) -> Floats:
        """The entries of A⁻¹ at the stored positions."""
        pattern, inverse = self.pattern, np.zeros(self.pattern.stored)
        if len(self.tail):
            panel, tail = self._dense_parts(inverse)
            tail[:] = self.tail
            with threads_for(len(tail)):
                cholesky_inverse(tail)
                if pattern.panel:
                    panel[:] = blas.dsymm(1.0, tail, self.panel, lower=True)
        kernels.invert(inverse, self.values, pattern.head, *pattern.storage)
        return inverse

    def leverages(self) -> Floats:
        pattern, out = self.pattern, np.empty((len(self.parts), len(self.parts[0][0])))
        for own, (z, _) in zip(out, self.parts, strict=True):
            kernels.leverage(own, self.inverse, z, pattern.storage.shift, *pattern.observations)
        return out

    def level_blocks(self, name: str) -> Floats:
        return self.inverse[self.pattern.blocks[name]]
