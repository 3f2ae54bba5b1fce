"""Reads the runs of tppinn-mpi: as xarray, at any points, or as a PyTorch module."""

import os
from pathlib import Path

from .files import BadInput
from .trained import TrainedRun

__all__ = ["BadInput", "TrainedRun", "open"]


def open(folder: str | os.PathLike[str]) -> TrainedRun:
    """The run in a folder, as far as its stages are finished."""
    return TrainedRun(Path(folder))
