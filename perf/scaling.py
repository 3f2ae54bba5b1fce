"""A strong or a weak scaling study: a table, a CSV file and a plot.

A strong study shares the config's points among the ranks. A weak one gives each rank as many as
the smallest rank count has each. With --patches the same goes for Chebyshev patches.
"""

import argparse
import csv
from pathlib import Path

from common import Record, best_bench, print_header, print_row
from matplotlib.figure import Figure

PARTS = ("compute", "reduce", "solve")


def measure(arguments: argparse.Namespace) -> list[Record]:
    options = ["--threads", arguments.threads, "--steps", arguments.steps]
    options += ["--device", arguments.device]
    timings: list[Record] = []
    for ranks in sorted(arguments.ranks):
        settings = list(arguments.set)
        growth = ranks / min(arguments.ranks) if arguments.kind == "weak" else 1
        if arguments.patches:
            *others, (last, count) = (word.split("=") for word in arguments.patches)
            counts = [*map("=".join, others), f"{last}={round(growth * int(count))}"]
            settings.append(f"network.patches={{{', '.join(counts)}}}")
        elif growth > 1:
            points = round(growth * timings[0]["points"])
            settings.append(f"training.points.interior={points}")
        timing = best_bench(arguments.repeats, ranks, arguments.config, *options, settings=settings)
        timings.append(timing)
        speedup = timing["points_per_second"] / timings[0]["points_per_second"]
        timing["efficiency"] = speedup * timings[0]["ranks"] / ranks
    return timings


def plot(timings: list[Record], title: str, path: Path) -> None:
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    times, efficiency = figure.subplots(1, 2)
    labels = [str(timing["ranks"]) for timing in timings]
    below = [0.0] * len(timings)
    for part in PARTS:
        heights = [1e3 * timing[f"{part}_seconds"] for timing in timings]
        times.bar(labels, heights, bottom=below, label=part)
        below = [a + b for a, b in zip(below, heights, strict=True)]
    times.set(xlabel="ranks", ylabel="milliseconds a step")
    times.legend()
    efficiency.plot(labels, [100 * timing["efficiency"] for timing in timings], "o-")
    efficiency.set(xlabel="ranks", ylabel="efficiency (%)", ylim=(0, 110))
    efficiency.grid()
    figure.suptitle(title, parse_math=False)
    figure.savefig(path, dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("strong", "weak"))
    parser.add_argument("config", type=Path)
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--threads", type=int, default=1, help="for each rank")
    # Not "auto", which could change with the number of ranks.
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument(
        "--patches", nargs="+", metavar="AXIS=COUNT", help="a weak study grows the last count"
    )
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3, help="of which the quickest counts")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--output", type=Path, default=Path("runs/scaling"))
    arguments = parser.parse_args()

    timings = measure(arguments)
    print_header("ranks", "points", "ms a step", *PARTS, "efficiency")
    for timing in timings:
        times = (f"{1e3 * timing[f'{part}_seconds']:.1f}" for part in ("step", *PARTS))
        print_row(timing["ranks"], timing["points"], *times, f"{timing['efficiency']:.1%}")

    name = f"{arguments.config.stem}-{arguments.kind}"
    arguments.output.mkdir(parents=True, exist_ok=True)
    with (arguments.output / f"{name}.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, timings[0])
        writer.writeheader()
        writer.writerows(timings)
    title = f"{arguments.config.name}: {arguments.kind} scaling on {timings[0]['device']}"
    plot(timings, title, arguments.output / f"{name}.png")
    print(f"\nWrote {arguments.output / name}.csv and .png")


if __name__ == "__main__":
    main()
