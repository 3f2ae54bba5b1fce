"""A run's HDF5 files."""

from pathlib import Path

import h5py

FORMAT_VERSION = 1
# Holds a few of solution.h5's chunks, each of which may span many times.
CHUNK_CACHE_BYTES = 16 << 20


class BadInput(ValueError):
    """What was asked for is not in the run; the message says why."""


def open_file(path: Path) -> h5py.File:
    try:
        file = h5py.File(path, locking=False, rdcc_nbytes=CHUNK_CACHE_BYTES)
    except OSError as error:
        raise BadInput(f"{path}: it is damaged, or is not an HDF5 file") from error
    if (version := file.attrs.get("format_version", 0)) > FORMAT_VERSION:
        raise BadInput(f"{path} has format version {version}; this reads up to {FORMAT_VERSION}")
    return file


def stage_files(folder: Path) -> list[Path]:
    """From the first on, without a gap."""
    paths: list[Path] = []
    while (path := folder / f"stages/{len(paths) + 1:04}.h5").exists():
        paths.append(path)
    return paths
