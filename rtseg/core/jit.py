"""The one way in which rtseg compiles pixel loops."""

import hashlib
import inspect
import logging
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import EnumMeta
from functools import cache
from types import CodeType, ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def _frozen_into(value: Any, names: list[str], seen: set[int]) -> Iterator[object]:
    """What numba turns into machine code when a kernel refers to `value`. `names` are all that the kernel uses."""
    if is_jitted(value):
        if id(value) not in seen:  # a kernel may call itself
            function, codes = value.py_func, list(_code_objects(value.py_func.__code__))
            own_names = [name for code in codes for name in code.co_names]
            yield own_names, function.__defaults__, [code.co_code for code in codes]
            yield [constant for code in codes for constant in code.co_consts if not isinstance(constant, CodeType)]
            yield from _frozen_into(inspect.getmodule(function), own_names, seen | {id(value)})
    elif isinstance(value, ModuleType):
        for name in names:
            member = vars(value).get(name)
            is_module = isinstance(member, ModuleType)
            if member is not None and not (is_module and id(member) in seen):
                yield from _frozen_into(member, names, seen | {id(member)} if is_module else seen)
    elif isinstance(value, EnumMeta):
        yield dict(value.__members__)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, tuple):
        yield getattr(value, "_fields", len(value))
        for item in value:
            yield from _frozen_into(item, names, seen)
    else:
        yield getattr(value, "_fields", None) if callable(value) else value


class _KernelCache(FunctionCache):
    """numba's own notices changes only in the kernel's file, and fails the call if its folder is full or damaged."""

    def __init__(self, compiled: Any) -> None:
        super().__init__(compiled.py_func)
        self._compiled = compiled

    def _index_key(self, sig: object, codegen: object) -> object:
        frozen = repr([_OPTIONS, *_frozen_into(self._compiled, [], set())])
        return super()._index_key(sig, codegen), hashlib.sha256(frozen.encode()).hexdigest()

    def load_overload(self, sig: object, target_context: object) -> object:
        try:
            return super().load_overload(sig, target_context)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._forget()
            return None

    def save_overload(self, sig: object, data: object) -> None:
        try:
            super().save_overload(sig, data)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._forget()  # the index is written first, and may now point at an older kernel's file
            _say_that_nothing_is_kept()

    def _forget(self) -> None:
        with suppress(OSError):
            self.flush()


@cache
def _say_that_nothing_is_kept() -> None:
    logging.getLogger("rtseg").info(
        "compiled code cannot be kept, so each start is slow; set NUMBA_CACHE_DIR to a folder that can be written"
    )


def kernel[**Arguments, Returned](function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Cached on disk for a quick start, and free of the GIL so that the stages overlap."""
    compiled = numba.njit(**_OPTIONS)(function)
    try:
        compiled._cache = _KernelCache(compiled)
    except RuntimeError:  # no folder that numba tries can be written
        _say_that_nothing_is_kept()
    return cast(Callable[Arguments, Returned], compiled)
