"""Benchmarks of sojourn beside its peers. Run ``python -m benchmarks --help``."""
