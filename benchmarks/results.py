"""Results as JSON: the suite's records, its settings and the machine."""

import json
from argparse import Namespace
from pathlib import Path

from benchmarks import machine


def settings(options: Namespace) -> dict:
    """What two runs must share for their timings to be comparable."""
    return {
        "threads": machine.threads(),
        "scale": options.scale,
        "seed": getattr(options, "seed", None),
    }


def save(options: Namespace, suite: str, records: list[dict]) -> None:
    document = {
        "suite": suite,
        "settings": settings(options),
        "machine": machine.describe(),
        "records": records,
    }
    options.save.write_text(json.dumps(document, indent=1) + "\n")


def load(path: Path) -> dict:
    return json.loads(path.read_text())
