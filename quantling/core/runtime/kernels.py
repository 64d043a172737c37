"""Loops that run as plain Python until there is enough work to repay compiling them.

Loading numba and compiling one loop takes seconds, and a textbook's table takes milliseconds. So
the same source serves both ways. It rounds alike in both, unless it asks for `any_order`.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import numpy as np

from quantling.core.runtime.compiling import Function, compiled

WORTH_COMPILING = 1_000_000  # microseconds of plain Python, over all calls of one loop

_lock = threading.Lock()
_unregistered: list[Callable[..., Any]] = []


def subroutine(function: Function) -> Function:
    """Let kernels of the same file call this function. To Python it stays as it is."""
    _unregistered.append(function)
    return function


def kernel(
    microseconds: Callable[..., float], any_order: bool = False, allocates: bool = True
) -> Callable[[Function], Function]:
    """Make a kernel. `microseconds` gets its arguments, and guesses the time in plain Python.

    `any_order` lets sums use vector instructions. No answer may then hang on their rounding.
    A loop that makes no arrays compiles sooner if it says so, with `allocates`.
    """

    def decorate(function: Function) -> Function:
        spent, loop = 0.0, None

        @wraps(function)
        def call(*arguments: Any) -> Any:
            nonlocal spent, loop
            with _lock:
                if spent < WORTH_COMPILING:
                    spent += microseconds(*arguments)
                if (is_worth := spent >= WORTH_COMPILING) and loop is None:
                    loop = _compile(function, any_order, allocates)
            if is_worth and loop is not None:
                return loop(*arguments)
            with np.errstate(all="ignore"):
                return function(*arguments)

        return cast("Function", call)

    return decorate


def _compile(function: Function, any_order: bool, allocates: bool) -> Function:
    from numba.extending import register_jitable

    while _unregistered:
        register_jitable(error_model="numpy", forceinline=True)(_unregistered.pop())
    fastmath = any_order and {"reassoc", "contract"}
    return compiled(error_model="numpy", fastmath=fastmath, _nrt=allocates)(function)
