"""The decorator that turns the renderers' inner loops into machine code, with Numba.

The code is compiled on first use and kept on disk. Numba notices a change only in a function's own file, so
compiled functions that call each other must share one.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile a function that releases the GIL, and that divides by zero as numpy does."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(function, cache=True, **options))
    except RuntimeError:  # neither the package's folder nor the user's home is writable
        return cast(Function, numba.njit(function, **options))


def inlined(function: Function) -> Function:
    """Compile a helper into the body of each compiled function that calls it."""
    return cast(Function, numba.njit(function, error_model="numpy", forceinline=True))
