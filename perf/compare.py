"""Times us and the peers in turn on the same cores, and prints Markdown tables.

The peers are installed into .dev/peers on the first run. With --device cuda, the peers are the
JAX and PyTorch of --python, and `steps` is the part that compares them.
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
import wide
from common import PERF, Machine

PARTS = {"steps": steps, "answers": answers, "spectral": spectral, "wide": wide}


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
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")

    cores = sorted(os.sched_getaffinity(0))[: arguments.cores]
    os.sched_setaffinity(0, cores)
    with tempfile.TemporaryDirectory() as scratch:
        python = arguments.python or installed_peers()
        machine = Machine(cores, arguments.device, python, Path(scratch))
        for part in arguments.parts or PARTS:
            PARTS[part].measure(machine)


if __name__ == "__main__":
    main()
