"""How a loop is compiled by numba, and kept for the next process."""

from __future__ import annotations

import gc
import pickle
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any, TypeVar, cast

from quantling.core.writing import few_temporary_names

Function = TypeVar("Function", bound=Callable[..., Any])


@contextmanager
def _without_collection() -> Iterator[None]:
    """The compiler makes so many objects that looking for garbage takes a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Compile a loop that releases the GIL, with numba's `options`, and keep it on disk if we can.

    numba's own cache=True fails on import if neither the package nor the home folder is writable.
    """
    from numba import njit

    options["no_cfunc_wrapper"] = True  # no loop is called from C

    def decorate(function: Function) -> Function:
        loop: Any = njit(nogil=True, **options)(function)
        # Nowhere to write is a RuntimeError, and NUMBA_DISABLE_JIT gives an AttributeError.
        with suppress(RuntimeError, AttributeError), few_temporary_names():
            loop.compile = _without_collection()(loop.compile)
            loop.enable_caching()
            _forgive_faults(loop._cache)

        @wraps(function)
        def call(*arguments: Any, **named: Any) -> Any:
            try:
                return loop(*arguments, **named)
            except SystemError as error:  # what numba makes of Ctrl-C while it returns arrays
                cause: BaseException | None = error
                while isinstance(cause, SystemError):
                    cause = cause.__cause__
                raise (cause or error) from None

        # With its type, one compiled loop can call another.
        vars(call)["_numba_type_"] = getattr(loop, "_numba_type_", None)
        return cast("Function", call)

    return decorate


def _forgive_faults(cache: Any) -> None:
    """Make a damaged entry of numba's cache a miss, and a failure to write one no error.

    numba has no public way to do so. It would also run damaged machine code, or that of another
    signature if two processes saved at once, so each entry gets a checksum and its own key.
    """
    from numba.core.serialize import dumps

    files = cache._cache_file
    read, write, load, save = files.load, files.save, cache.load_overload, cache.save_overload

    def write_checked(key: object, code: object) -> None:
        entry = dumps((key, code))
        write(key, (zlib.crc32(entry), entry))

    def read_checked(key: object) -> object:
        checksum, entry = read(key) or (None, b"")
        if checksum != zlib.crc32(entry):
            return None
        own_key, code = pickle.loads(entry)
        return code if own_key == key else None

    def forgiving(action: Callable[..., object]) -> Callable[..., object]:
        def attempt(*arguments: object) -> object:
            try:
                return action(*arguments)
            except Exception:  # unpickling damaged bytes can raise any error
                with suppress(OSError):
                    cache.flush()  # the index may be what is damaged
                return None

        return attempt

    files.load, files.save = read_checked, write_checked
    cache.load_overload, cache.save_overload = forgiving(load), forgiving(save)
