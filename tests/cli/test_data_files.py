"""Data files are read as they were meant: names by their case, gaps, and the order of axes."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import summary, table, tppinn

ROD = """\
domain = { x = [0, 1], t = [0, 1] }
unknowns.D = 0.5
pde = { fields = { T = "real" }, equations = ["T_t = D*T_xx"] }
initial.T = "sin(pi*x)"
boundary.x = { lower = ["T = 0"], upper = ["T = 0"] }
observations.file = "data.csv"
"""


def heat(x, t, k=0.1):
    return np.exp(-k * np.pi**2 * t) * np.sin(np.pi * x)


def write_grid(name, values, x, t, scales=()):
    with h5py.File("data.h5", "w") as file:
        file.update({"x": x, "t": t, name: values})
        for dimension, axis in enumerate(scales):
            file[axis].make_scale()
            file[name].dims[dimension].attach_scale(file[axis])


@pytest.fixture(autouse=True)
def rod(scratch):
    Path("rod.toml").write_text(ROD)


def test_a_field_named_as_the_time_is_learned_from_columns_with_gaps():
    rows = ["T,t,x,T_t"]
    for n, (x, t) in enumerate(np.random.default_rng(0).random((60, 2))):
        value = heat(x, t, 0.2)
        rows.append(f"{value},{t},{x}," if n % 2 else f"NaN,{t},{x},{-0.2 * np.pi**2 * value}")
    Path("data.csv").write_text("\n".join(rows))
    tppinn("rod.toml", "--output", "out")
    assert summary("out")["unknowns"]["D"] == pytest.approx(0.2, rel=1e-3)

    Path("points.csv").write_text("x,T,t\n0.5,7,1\n")
    printed = tppinn("eval", "out", "points.csv").stdout
    assert table(printed)["T"] == pytest.approx(heat(0.5, 1, 0.2), rel=1e-3)
    refused = tppinn("eval", "out", "points.csv", "diff(step(x - 0.5)*T, x)", status=2)
    assert "would drop a delta" in refused.stderr
    Path("points.csv").write_text("x,T\n0.5,1\n")
    assert "there is no column t" in tppinn("eval", "out", "points.csv", status=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,T\n0.5,0.3\n", "there is no column t"),
        ("x,t,T\n0.5,,0.3\n", "row 2: t is missing"),
        ("x,t,T\n0.5,0.1,\n", "no column of values"),
    ],
)
def test_observations_need_their_coordinates_and_some_value(text, message):
    Path("data.csv").write_text(text)
    assert message in tppinn("check", "rod.toml", status=2).stderr


def test_initial_data_named_as_the_time_are_not_taken_for_it():
    x = np.linspace(0, 1, 30)
    np.savetxt("state.csv", np.stack([x, heat(x, 0)], 1), header="x T")
    config = Path("heat.toml").read_text().replace('u = "sin(pi*x)"', 'file = "state.csv"')
    for old in ("u = ", "u_t", "u_xx"):
        config = config.replace(old, old.replace("u", "T"))
    Path("heat.toml").write_text(config)
    tppinn("heat.toml", "--output", "out")
    assert summary("out")["error"]["l2"] < 1e-4


@pytest.mark.parametrize(("times", "scales"), [(21, "xt"), (21, "x"), (17, "")])
def test_an_array_stored_with_time_last_is_turned(times, scales):
    x, t = np.linspace(0, 1, 21), np.linspace(0, 1, times)
    values = heat(x[:, None], t)
    write_grid("u", values, x, t, scales)
    tppinn("heat.toml", "--output", "forward", settings=["reference={kind='file', path='data.h5'}"])
    assert summary("forward")["error"]["l2"] < 1e-4

    values[::3, ::2] = np.nan
    write_grid("T", values, x, t, scales)
    tppinn("rod.toml", "--output", "inverse", settings=["observations.file=data.h5"])
    assert summary("inverse")["unknowns"]["D"] == pytest.approx(0.1, rel=1e-3)


@pytest.mark.parametrize(
    "setting",
    [
        "reference={kind='file', path='data.h5'}",
        "observations.file=data.h5",
        "initial.file=data.h5",
    ],
)
def test_a_square_array_without_scales_is_ambiguous(setting):
    x = np.linspace(0, 1, 5)
    write_grid("u", heat(x[:, None], x), x, x)
    assert "/u is ambiguous" in tppinn("heat.toml", status=2, settings=[setting]).stderr


def test_packed_netcdf_values_are_unpacked_and_its_fill_value_is_a_gap():
    x, t = np.linspace(0, 1, 9), np.linspace(0, 1, 7)
    packed = np.round((heat(x, t[:, None], 0.2) - 0.5) / 1e-8).astype("i4")
    packed[2, 3] = -9999
    write_grid("T", packed, x, t)
    with h5py.File("data.h5", "a") as file:
        file["T"].attrs.update(scale_factor=[1e-8], add_offset=0.5, _FillValue=np.int32(-9999))
    tppinn("rod.toml", "--output", "out", settings=["observations.file=data.h5"])
    assert summary("out")["unknowns"]["D"] == pytest.approx(0.2, rel=1e-3)


def test_a_snapshot_has_one_time_for_all_its_points():
    x = np.linspace(0, 1, 21)
    write_grid("T", heat(x, 0.5, 0.2)[None], x, [0.5])
    tppinn("rod.toml", "--output", "out", settings=["observations.file=data.h5"])
    assert summary("out")["unknowns"]["D"] == pytest.approx(0.2, rel=1e-3)


def test_a_constant_that_is_learned_cannot_be_set():
    Path("rod.toml").write_text(ROD + "constants.D = 1\n")
    refusal = tppinn("check", "rod.toml", status=2, settings=["constants.D=2"])
    assert "takes the place of the constant" in refusal.stderr
