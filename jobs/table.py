"""Prints one row for each run's folder, with the constants that differ and the observables."""

import argparse
import csv
import json
import re
import sys
from pathlib import Path
from typing import Any

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def summary_of(folder: Path) -> dict[str, Any]:
    path = folder / "summary.json"
    summary: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {}
    return summary


def rows_of(folders: list[Path]) -> list[list[str]]:
    summaries = [summary_of(folder) for folder in folders]
    constants = [summary["constants"] for summary in summaries if summary]
    names = sorted({name for table in constants for name in table})
    varied = [name for name in names if len({str(table.get(name)) for table in constants}) > 1]
    errors = ["l2", "l2_modulus", "estimate"]
    observables = sorted({name for each in summaries for name in each.get("final_observables", {})})

    rows = [["run", *varied, "status", *errors, "stages", "seconds", *observables]]
    for folder, summary in zip(folders, summaries, strict=True):
        figures = [summary.get("error", {}).get(name) for name in errors]
        final = [summary.get("final_observables", {}).get(name) for name in observables]
        rows.append(
            [
                folder.name,
                *(str(summary.get("constants", {}).get(name, "")) for name in varied),
                summary.get("status", "not started"),
                *("" if figure is None else f"{figure:.3e}" for figure in figures),
                str(len(summary.get("stages", []))),
                f"{summary.get('wall_seconds', 0):.1f}",
                *("" if value is None else f"{value:.6g}" for value in final),
            ]
        )
    return rows


def as_text(cell: str) -> str:
    """Puts an apostrophe before what a spreadsheet would run as a formula."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(cell)
    return "'" + cell if is_formula else cell


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--csv", action="store_true", help="print CSV")
    arguments = parser.parse_args()

    rows = rows_of(arguments.folders)
    if arguments.csv:
        csv.writer(sys.stdout).writerows(map(as_text, row) for row in rows)
        return
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


if __name__ == "__main__":
    main()
