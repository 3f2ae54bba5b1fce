"""solution.h5 as an xarray Dataset."""

import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray

from .files import BadInput, open_file


def variables_of(group: h5py.Group, prefix: str = "") -> dict[str, xarray.Variable]:
    variables = {}
    for name, item in group.items():
        if isinstance(item, h5py.Group) and name == "members":
            members = [variables_of(item[str(n + 1)]) for n in range(len(item))]
            for key in set.intersection(*map(set, members)):
                stacked = np.stack([member[key].values for member in members])
                dimensions = ["member", *members[0][key].dims]
                variables[f"members_{key}"] = xarray.Variable(dimensions, stacked)
        elif isinstance(item, h5py.Group):
            variables |= variables_of(item, f"{prefix}{name}_")
        elif item.is_scale:
            variables[name] = xarray.Variable(name, item[()])
        else:
            axes = [each[0].name.removeprefix("/") for each in item.dims if len(each)]
            variables[prefix + name] = xarray.Variable(axes, item[()] if axes else item[0])
    return variables


def read_dataset(folder: Path) -> xarray.Dataset:
    if not (folder / "solution.h5").exists():
        raise BadInput(f"{folder} has no solution.h5 until its job stops")
    with open_file(folder / "solution.h5") as file:
        variables = variables_of(file)
    summary: dict[str, Any] = json.loads((folder / "summary.json").read_bytes())
    for group in ("unknowns", "standard_errors"):
        for name, value in summary.get(group, {}).items():
            if not isinstance(value, list):
                number = float("nan") if value is None else value
                variables[f"{group}_{name}"] = xarray.Variable((), number)
    return xarray.Dataset(variables, attrs={key: summary[key] for key in ("title", "status")})
