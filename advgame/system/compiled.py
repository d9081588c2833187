"""How loops are compiled: once for each installation, and so that threads can run them at once."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile a function with Numba when it is first called."""
    try:
        return cast(F, njit(cache=True, nogil=True)(function))
    except RuntimeError:  # no folder can be written to, as in a read-only container
        return cast(F, njit(nogil=True)(function))
