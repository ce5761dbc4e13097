"""The one way in which rtseg compiles pixel loops."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

_Arguments = ParamSpec("_Arguments")
_Returned = TypeVar("_Returned")


def kernel(function: Callable[_Arguments, _Returned]) -> Callable[_Arguments, _Returned]:
    """Cached on disk for a quick start, and free of the GIL so that the stages overlap."""
    compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")(function)
    return cast(Callable[_Arguments, _Returned], compiled)
