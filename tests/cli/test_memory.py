"""The memory that `check` foretells, against what a step takes."""

import json
import re

from conftest import tppinn

PLATE = [
    "domain.y=[0, 1]",
    "pde.equations='u_t = k*(u_xx + u_yy)'",
    "boundary.y.periodic=true",
    "network.hidden=[4]",
]


def foretold_and_taken(patches: int) -> tuple[float, float]:
    settings = [*PLATE, f"network.patches={patches}"]
    plan = tppinn("check", "heat.toml", settings=settings).stdout
    timings = tppinn("bench", "heat.toml", "--steps", "1", "--json", settings=settings).stdout
    return float(re.search(r"memory: (\d+) MB", plan)[1]), json.loads(timings)[0]["peak_megabytes"]


def test_the_matrix_on_the_interfaces_is_counted() -> None:
    _, program = foretold_and_taken(1)
    foretold, taken = foretold_and_taken(4)
    assert 0.7 < foretold / (taken - program) < 1.5
