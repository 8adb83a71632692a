"""Data that is read in blocks: a simulated Gaussian signal with four states, in a mapped file.

Memory is the peak of a fresh process's private pages, so it leaves out the file's. The file has
just been written, and is read from the page cache as far as that holds it. On a cluster, the
time of a whole fit includes reading the file and placing the data.
"""

import multiprocessing
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

import sojourn as sj
from benchmarks.tables import print_table, progress, text
from benchmarks.timing import in_turns, time_once
from sojourn import engine
from sojourn.fitting.preparation import prepared

VERBS = ("score", "em", "viterbi", "smooth")
SECTIONS = ("memory", "speed", "cluster")
STEPS, CLUSTER_STEPS, PARTITIONS, SEQUENCE_ROWS = 5, 10, 16, 10
SIMULATED = 2_000_000  # rows, which are repeated to fill a file
COMPARED = 100_000_000  # the most rows that are also loaded, or put on a cluster
MODEL = sj.HMM(
    initial=np.full(4, 0.25),
    transitions=0.9 * np.eye(4) + 0.025,
    emissions=sj.Gaussian([-3.0, -1.0, 1.0, 3.0], 1.0),
)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--rows", type=float, nargs="+", default=[1e7, 1e8, 1e9])
    parser.add_argument("--verbs", nargs="+", choices=VERBS, default=VERBS)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--folder", type=Path, help="for the files (default: a temporary one)")


def write_signal(path: Path, rows: int) -> None:
    block = MODEL.sample(min(rows, SIMULATED), seed=0).observations
    signal = np.lib.format.open_memmap(path, "w+", np.float64, (rows,))
    for start in range(0, rows, len(block)):
        signal[start : start + len(block)] = block[: rows - start]
    signal.flush()


def em(data: object, steps: int = STEPS) -> float:
    return sj.fit(MODEL, data, "em", max_iter=steps, tol=0, progress=False).log_likelihood


def call(verb: str, data: object, out: Path | None = None) -> Callable[[], object]:
    if verb in ("score", "em"):
        return partial(MODEL.log_likelihood if verb == "score" else em, data)
    return partial(getattr(MODEL, verb), data, out=out)


def seconds_alone(verb: str, path: Path, many: bool) -> float:
    """Run in a process of its own. The first call, on a few rows, loads the kernels."""
    out, signal = path.with_name("result.npy"), np.load(path, mmap_mode="r")
    lengths = np.broadcast_to(SEQUENCE_ROWS, len(signal) // SEQUENCE_ROWS) if many else None
    call(verb, np.array(signal[:100_000]))()
    seconds, _ = time_once(call(verb, sj.Sequences(signal, lengths), out))
    out.unlink(missing_ok=True)
    return seconds


def private_bytes(process: psutil.Process) -> int:
    info = process.memory_info()
    return info.rss - getattr(info, "shared", 0)


def memory(path: Path, rows: int, verbs: list[str]) -> Iterator[dict]:
    for many, verb in product((False, True), verbs):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            process, peak = psutil.Process(pool.submit(own_id).result()), 0
            timed = pool.submit(seconds_alone, verb, path, many)
            while not wait([timed], 0.005).done:
                peak = max(peak, private_bytes(process))
        yield {
            "rows": rows,
            "sequences": rows // SEQUENCE_ROWS if many else 1,
            "verb": verb,
            "seconds": timed.result() / (STEPS if verb == "em" else 1),
            "peak, MB": peak / 1e6,
        }


def own_id() -> int:
    return psutil.Process().pid


def speed(path: Path, rows: int, verbs: list[str]) -> Iterator[dict]:
    """Both return their results in memory. They take turns, as the first use of a page is slow."""

    def timed(verb: str, data: np.ndarray) -> tuple[float, float]:
        seconds, result = time_once(call(verb, data))
        return seconds, digest(result)

    both = np.load(path, mmap_mode="r"), np.load(path)
    for verb in verbs:
        (mapped, found), (loaded, expected) = in_turns(*(partial(timed, verb, x) for x in both))
        yield {
            "rows": rows,
            "verb": verb,
            "in memory, s": loaded,
            "mapped, s": mapped,
            "ratio": mapped / loaded,
        } | verdict(found, expected, f"{verb} on {rows} mapped rows")


def digest(result: object) -> float:
    if isinstance(result, np.ndarray):
        return float(result[:, 0].sum())
    return getattr(result, "log_probability", result)


def verdict(found: float, expected: float, what: str) -> dict:
    agrees = abs(found - expected) <= 1e-10 * abs(expected)
    return {} if agrees else {"wrong": [f"{what} gives {found}, not {expected}"]}


def read_rows(path: Path, block_info: dict) -> np.ndarray:
    return np.array(np.load(path, mmap_mode="r")[slice(*block_info[None]["array-location"][0])])


def loopback_bytes() -> int:
    counters = psutil.net_io_counters(pernic=True)
    return sum(each.bytes_sent for name, each in counters.items() if name.startswith("lo"))


def cluster(path: Path, rows: int, _: list[str]) -> Iterator[dict]:
    """Bytes are all that cross the loopback interface, heartbeats and other programs' included."""
    import dask.array as da
    from distributed import Client, LocalCluster

    expected, alone = em(np.load(path, mmap_mode="r"), CLUSTER_STEPS), None
    chunks = da.core.normalize_chunks(-(-rows // PARTITIONS), (rows,))
    signal = da.map_blocks(partial(read_rows, path), chunks=chunks, meta=np.empty(0))
    for workers in (1, 2):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=workers, **options) as local, Client(local):
            step, sent = typical_step(signal)
            whole, found = time_once(partial(em, signal, CLUSTER_STEPS))
        alone = alone or (step, whole)
        yield {
            "rows": rows,
            "workers": workers,
            "E-step, s": step,
            "speed-up": alone[0] / step,
            "kB a step": sent / 1e3,
            f"fit of {CLUSTER_STEPS} steps, s": whole,
            "its speed-up": alone[1] / whole,
        } | verdict(found, expected, f"a fit to {rows} rows on {workers} workers")


def typical_step(data: object) -> list[float]:
    """The median seconds and bytes of an E-step, once the data is in place."""
    model, evidence = prepared(MODEL, data)

    def measured() -> tuple[float, int]:
        before = loopback_bytes()
        seconds, _ = time_once(partial(evidence.ask, engine.expect, *model.parts))
        return seconds, loopback_bytes() - before

    return np.median([measured() for _ in range(9)], axis=0).tolist()


MEASURES = {
    "memory": (memory, "A mapped file, with results written into another; `em` is one step"),
    "speed": (speed, f"Mapped against in-memory input; `em` is a fit of {STEPS} steps"),
    "cluster": (cluster, f"One sequence in {PARTITIONS} partitions, on workers with one thread"),
}


def run(options: Namespace) -> list[dict]:
    tables: dict[str, list[dict]] = {section: [] for section in options.sections}
    for wanted in options.rows:
        rows = int(wanted * options.scale) // SEQUENCE_ROWS * SEQUENCE_ROWS
        with TemporaryDirectory(dir=options.folder) as folder:
            write_signal(path := Path(folder) / "signal.npy", rows)
            for section in tables if wanted <= COMPARED else tables.keys() & {"memory"}:
                for record in MEASURES[section][0](path, rows, options.verbs):
                    progress(", ".join(f"{key} {text(value)}" for key, value in record.items()))
                    tables[section].append(record)
    for section, records in tables.items():
        print_table(MEASURES[section][1], records)
    return [record for records in tables.values() for record in records]
