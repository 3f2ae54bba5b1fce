"""The tables of docs/networks.md. Finished runs are kept, so it can be run a row at a time."""

import argparse
from pathlib import Path

from common import CONFIGS, Record, print_header, print_row, train
from papers import PUBLISHED

DROPLETS = {Path(case).name: error for case, error in PUBLISHED.items() if "droplet" in case}
PAPERS_NETWORK = ["network.hidden=[200, 200, 200, 200, 200]", "training.metric=modulus"]


def describe(summary: Record) -> list[object]:
    stages = summary["stages"]
    widths = sorted({stage["hidden"][0] for stage in stages})
    return [
        f"{summary['tolerance']:.1e}",
        ", ".join(map(str, widths)),
        len(stages),
        sum(stage["steps"] for stage in stages),
        f"{summary['wall_seconds']:.0f}",
        summary["status"],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=("default", "large"), help="our network, or the paper's")
    parser.add_argument("only", nargs="*", default=[""], help="the ends of the cases' names")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--output", type=Path, default=Path("runs/neural"))
    arguments = parser.parse_args()
    columns = ("tolerance", "widths", "stages", "steps", "s", "status")
    print_header("case", "l2_modulus", "times below the paper's", *columns)
    for case, published in DROPLETS.items():
        if not case.endswith(tuple(arguments.only)):
            continue
        large = [*PAPERS_NETWORK, f"training.tolerance={published}"]
        summary = train(
            arguments.ranks,
            CONFIGS / f"mlp/{case}.toml",
            arguments.output / f"{case}-{arguments.table}",
            large if arguments.table == "large" else [],
        )
        error = summary["error"]["l2_modulus"]
        print_row(f"`{case}`", f"{error:.1e}", f"{published / error:.0f}", *describe(summary))


if __name__ == "__main__":
    main()
