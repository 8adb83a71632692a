"""Dask arrays and frames as data, and Dask's schedulers as workers. It needs the extra `dask`."""

from sojourn.distributed.partitions import Partitions

__all__ = ["Partitions"]
