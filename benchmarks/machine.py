"""The machine that runs the benchmarks: its threads and its description."""

import os
import platform
from importlib import metadata

PACKAGES = {"sojourn", "numpy", "numba", "hmmlearn", "dynamax", "jax", "pomegranate", "torch"}
THREAD_VARIABLES = (
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "POLARS_MAX_THREADS",
)
CODE_VARIABLES = ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "OPENBLAS_CORETYPE", "XLA_FLAGS")

_limit: int | None = None


def limit_threads(count: int) -> None:
    """Hold every library imported after this call to `count` threads."""
    global _limit
    _limit = count
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(count)))
    if hasattr(os, "sched_setaffinity"):  # JAX sizes its pool by affinity alone
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])


def threads() -> int:
    """The number of threads that each library may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _limit or cores


def describe() -> dict:
    """What a reader needs in order to compare saved results with their own."""
    from llvmlite.binding import get_host_cpu_name

    installed = {package.name: package.version for package in metadata.distributions()}
    return {
        "processor": get_host_cpu_name(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "packages": {name: installed[name] for name in sorted(PACKAGES & installed.keys())},
        "environment": {name: os.environ[name] for name in CODE_VARIABLES if name in os.environ},
    }
