"""Times us and the peers in turn on the same cores, and prints Markdown tables.

The peers are installed into .dev/peers on the first run. With --device cuda, the peers are the
JAX and PyTorch of --python, and `steps` is the part that compares them. Dedalus, for `walls`,
comes from conda-forge: `micromamba create -p DIR -c conda-forge dedalus`, then --dedalus
DIR/bin/python.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import answers
import spectral
import steps
import walls
import wide
from common import PERF, Machine

PARTS = {"steps": steps, "answers": answers, "spectral": spectral, "wide": wide, "walls": walls}


def installed_peers() -> Path:
    home = PERF.parent / ".dev/peers"
    if not home.exists():
        subprocess.check_call([sys.executable, "-m", "venv", home])
    wanted = PERF / "peers/requirements.txt"
    subprocess.check_call([home / "bin/pip", "install", "--quiet", "--requirement", wanted])
    return home / "bin/python"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--python", type=Path, help="one that has the peers")
    parser.add_argument("--dedalus", type=Path, metavar="PYTHON", help="one that has Dedalus")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if "walls" in arguments.parts and not arguments.dedalus:
        parser.error("walls needs --dedalus")
    parts = arguments.parts or [part for part in PARTS if part != "walls" or arguments.dedalus]

    cores = sorted(os.sched_getaffinity(0))[: arguments.cores]
    os.sched_setaffinity(0, cores)
    with tempfile.TemporaryDirectory() as scratch:
        for part in parts:
            python = arguments.dedalus if part == "walls" else arguments.python or installed_peers()
            PARTS[part].measure(Machine(cores, arguments.device, python, Path(scratch)))


if __name__ == "__main__":
    main()
