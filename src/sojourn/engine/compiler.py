"""Compile kernels on first use, and keep them in a disk cache that is never stale.

Numba watches only the file that defines a cached function, and its cache index is not safe when
two processes add to it at once. So every compiled variant is cached under a name of its own, made
from all the engine's source, its argument types and the processor.
"""

import hashlib
import os
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite.binding
import numba
from numba.core import config, event
from numba.core.codegen import get_host_cpu_features
from numba.extending import overload

# Numba inherits unset options from whichever caller compiles first, so all are always given.
_OPTIONS = {"error_model": "numpy", "fastmath": False}
_INTERNAL = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
#: Whether kernels are made for AVX-512, which has four times the room in its registers.
WIDE = "+avx512f" in _FEATURES
#: Whether they are made for AVX2. It may have two units that add or compare, and two that multiply.
AVX2 = "+avx2" in _FEATURES and "+fma" in _FEATURES and not WIDE

#: Set while a kernel compiles whose loops are short or cold. Unrolling them would gain nothing.
keep_small = ContextVar("keep_small", default=False)

#: For a step of a kernel, which is compiled into its caller.
inlined: Callable[[Any], Any] = numba.njit(forceinline=True, **_INTERNAL)
#: For a long part with one caller. It is merged in early, so that it is optimised only once.
merged: Callable[[Any], Any] = numba.njit(inline="always", **_INTERNAL)
#: For a part of a kernel that is called from several places.
subroutine: Callable[[Any], Any] = numba.njit(**_INTERNAL)


def chosen_by_type(choose: Callable[..., Callable[..., Any]]) -> Any:
    """Make a step of a kernel from `choose`, which picks its code from its arguments' types."""
    options = {"forceinline": True, **_OPTIONS}
    overload(choose, jit_options=options, strict=False, prefer_literal=True)(choose)
    return choose


@cache
def entry_point(function: FunctionType, *arguments: Any) -> Any:
    """Compile `function` to be called from Python. It releases the GIL and returns an integer."""
    return _compile(numba.njit, function, arguments, True, nogil=True, no_cfunc_wrapper=True)


@cache
def routine(function: FunctionType, *arguments: Any, small: bool = False) -> Any:
    """Compile `function` to be called by other kernels through its `address`."""
    return _compile(numba.cfunc, function, arguments, small)


# Concurrent first callers must share one copy, which lives as long as the process.
_compiled: dict[str, Any] = {}
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def _compile(
    decorator: Any, function: FunctionType, arguments: tuple, small: bool, **options: bool
) -> Any:
    identity = f"{_fingerprint()} {function.__module__} {arguments}".encode()
    name = f"{function.__name__}_{hashlib.sha256(identity).hexdigest()[:16]}"
    variant = FunctionType(function.__code__, function.__globals__, name)
    variant.__qualname__ = name
    signature = numba.int64(*arguments)
    with _lock, keep_small.set(small), event.install_listener("numba:compile", _NOTICE):
        if name not in _compiled:
            try:
                _compiled[name] = decorator(signature, cache=True, **_OPTIONS, **options)(variant)
            except RuntimeError, OSError:  # No folder can be written: compile in every process.
                _compiled[name] = decorator(signature, **_OPTIONS, **options)(variant)
        return _compiled[name]


@cache
def _fingerprint() -> str:
    """Everything besides argument types that decides a kernel's machine code."""
    source = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source.update(path.read_bytes())
    processor = config.CPU_NAME or llvmlite.binding.get_host_cpu_name()
    return f"{source.hexdigest()} {numba.__version__} {processor} {_FEATURES}"


class _Notice(event.Listener):
    """Tells a person at a terminal, once, why the first call is slow."""

    shown = False

    def on_start(self, _: Any) -> None:
        if not self.shown and sys.stderr is not None and sys.stderr.isatty():
            print("sojourn: compiling for this processor (first use only)...", file=sys.stderr)
        self.shown = True

    def on_end(self, _: Any) -> None:
        pass


_NOTICE = _Notice()
