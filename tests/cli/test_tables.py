"""Functions from data files, and data files whose columns the config has to name."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import summary, table, tppinn

ROD = """\
domain = { x = [0, 1], t = [0, 2] }
pde = { fields = { u = "real" }, equations = ["u_t = 0.1*u_xx"] }
functions."air(t)" = { file = "log.csv", column = "temperature" }
functions."wave(x, t)" = "exp(-sqrt(15)*x)*sin(3*t - sqrt(15)*x)"
initial.u = "wave(x, 0)"
boundary.x = { lower = ["u = air(t)"], upper = ["u = wave(1, t)"] }
reference = { kind = "exact", u = "wave(x, t)" }
"""

TANK = """\
domain.t = [0, 100]
pde = { fields = { u = "real" }, equations = ["u_t = inflow(t)"] }
functions."inflow(t)".file = "log.csv"
initial.u = 0
"""


def save(name, header, *columns):
    rows = np.stack([np.ravel(column) for column in columns], 1)
    np.savetxt(name, rows, header=header, delimiter=",", comments="")


def at(**places):
    save("points.csv", ",".join(places), *places.values())
    return table(tppinn("eval", "out", "points.csv").stdout)


def refusal(config="rod.toml", settings=()):
    return tppinn("check", config, status=2, settings=settings).stderr


@pytest.fixture(autouse=True)
def rod(scratch):
    Path("rod.toml").write_text(ROD)
    Path("tank.toml").write_text(TANK)
    t = np.linspace(0, 2, 81)
    save("log.csv", "t,humidity,temperature", t, 50 + t, np.sin(3 * t))


@pytest.mark.parametrize("kind", ["chebyshev", "mlp"])
def test_a_measured_boundary_value_drives_the_solution(kind):
    tppinn("rod.toml", "--output", "out", ranks=2, settings=[f"network.kind={kind}"])
    assert summary("out")["error"]["l2"] < 1e-3


def test_a_potential_in_two_arguments_is_the_formula_that_it_samples():
    Path("trap.toml").write_text("""\
domain = { x = ["-pi", "pi"], t = [0, 1] }
pde = { fields = { psi = "complex" }, equations = ["i*psi_t + psi_xx/2 = V(x, t)*psi"] }
functions."V(x, t)" = "cos(x + t)"
initial.psi = 1
boundary.x.periodic = true
training.tolerance = 1e-5
""")
    tppinn("reference", "trap.toml", "--output", "formula")
    x, t = np.linspace(-np.pi, np.pi, 128, endpoint=False), np.linspace(0, 1, 21)
    with h5py.File("trap.h5", "w") as file:
        file.update({"x": x, "time": t, "V": np.cos(x[:, None] + t)})
    measured = 'functions."V(x, t)"={file="trap.h5", columns={time="t"}}'
    truth = "reference={kind='file', path='formula/solution.h5'}"
    for command in (["reference"], []):
        tppinn(*command, "trap.toml", "--output", "out", "--fresh", settings=[measured, truth])
        assert summary("out")["error"]["l2"] < 1e-5


def test_a_conductivity_follows_the_field_until_that_leaves_the_table():
    u = np.linspace(-1, 1.5, 26)
    save("k.csv", "u,k", u, 0.1 * np.exp(u))
    formula = ["pde.equations=['u_t = diff(D(u)*u_x, x)']", 'functions."D(u)"="0.1*exp(u)"']
    tppinn("heat.toml", "--output", "formula", settings=[*formula, "reference.kind=none"])
    measured = [formula[0], 'functions."D(u)".file="k.csv"']
    truth = "reference={kind='file', path='formula/solution.h5'}"
    tppinn("heat.toml", "--output", "out", settings=[*measured, truth])
    assert summary("out")["error"]["l2"] < 1e-3

    heated = ["pde.equations=['u_t = diff(D(u)*u_x, x) + 9']", measured[1], "reference.kind=none"]
    tppinn("heat.toml", "--output", "hot", settings=heated, status=1)
    assert "k.csv has u from -1 to 1.5" in summary("hot")["message"]


def test_a_short_pulse_in_a_long_log_is_not_missed():
    t = np.linspace(0, 100, 20001)
    save("log.csv", "t,litres", t, np.exp(-(((t - 61.3) / 0.02) ** 2)))
    tppinn("tank.toml", "--output", "out")
    assert at(t=[61, 100])["u"] == pytest.approx([0, 0.02 * np.sqrt(np.pi)], abs=4e-5)


def test_a_schedule_of_ramps_and_holds_is_straight_lines():
    Path("log.csv").write_text("t,inflow\n90,6\n0,0\n10,6\n50,\n100,0\n")
    tppinn("tank.toml", "--output", "out")
    assert at(t=[5, 50, 100])["u"] == pytest.approx([7.5, 270, 540], abs=0.1)
    bend = "pde.equations=['u_t = diff(inflow(t), t, 2)']"
    assert "straight lines" in refusal("tank.toml", [bend])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("domain.t=[0, 3]", "'air' is used at t = 3, and log.csv has t from 0 to 2"),
        ("initial.u=air(x - 1)", "used at t = -1"),
        ("initial.u=air(5)", "used at t = 5"),
        ("initial.u=air(t + 5)", "used at t = 5"),
        ("initial.u=air(i)", "must be real"),
        ("initial.u=air(1, 2)", "takes 1 argument"),
        ('functions."air(t)".column="heat"', "there is no column heat"),
        ('functions."air(t)".colum="t"', "did you mean 'column'"),
        ('functions."f(t)".file="log.csv"', 'add such as column = "humidity"'),
        ('functions."f(t)".file="absent.csv"', "absent.csv"),
        ('functions."f(t, humidity)".file="log.csv"', "whole grid"),
        ('functions."f(a, b, c, d)".file="log.csv"', "one to three arguments"),
        ('functions."f(t)".file="log.mat"', "writetable"),
        ('functions."f(t)".file="log.npz"', "numpy.load"),
        ("domain.t=[2, 0]", "write 2 - t for t"),
    ],
)
def test_a_fault_is_named(setting, message):
    assert message in refusal(settings=[setting])


def test_a_table_may_move_but_not_change_and_the_run_opens_without_it():
    tppinn("rod.toml", "--output", "out")
    save("points.csv", "x,t", [0.5], [1])
    printed = table(tppinn("eval", "out", "points.csv", "diff(air(t), t)").stdout)
    assert printed["diff(air(t), t)"] == pytest.approx(3 * np.cos(3), rel=1e-4)

    Path("log.csv").rename("moved.csv")
    assert at(x=[0], t=[1])["u"] == pytest.approx(np.sin(3), abs=1e-3)
    Path("log.csv").write_text("t,temperature\n0,0\n2,1\n")
    assert "checksum" in tppinn("rod.toml", "--output", "out", status=2).stderr
    assert "has changed" in tppinn("eval", "out", "points.csv", "air(t)", status=2).stderr
    tppinn("rod.toml", "--output", "out", settings=['functions."air(t)".file="moved.csv"'])


INVERSE = ["unknowns.k=0.5", "observations.file=data.csv", "reference.kind=none"]


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("Time (s),x (m),u\n", "{t},{x},{u}"),
        ("time [s]\tposition\tu\n", "{t}\t{x}\t{u}"),
        (",time,x,u\n", "{n},{t},{x},{u}"),
        ("Unnamed: 0,x_m,t,u\n", "{n},{x},{t},{u}"),
        ("", "{x} {t} {u}"),
        ("Run 7\n", "{x};{t};{u}"),
        ("% Version: COMSOL 6.1\n% x (m)   t (s)   u (K)\n", "{x}   {t}   {u}"),
    ],
)
def test_the_line_that_the_message_shows_makes_the_file_work(head, row):
    rows = [
        row.format(n=n, x=x, t=t, u=np.exp(-0.2 * np.pi**2 * t) * np.sin(np.pi * x))
        for n, (x, t) in enumerate(np.random.default_rng(0).random((40, 2)))
    ]
    Path("data.csv").write_text(head + "\n".join(rows))
    line = re.search(r"observations\.columns = .*", refusal("heat.toml", INVERSE))[0]
    tppinn("heat.toml", "--output", "out", settings=[*INVERSE, line])
    assert summary("out")["unknowns"]["k"] == pytest.approx(0.2, rel=1e-3)


def test_initial_data_and_points_need_no_header():
    x = np.linspace(0, 1, 30)
    np.savetxt("state.txt", np.stack([x, np.sin(np.pi * x)], 1))
    settings = ["initial.u=0", "initial.file=state.txt"]
    line = re.search(r"initial\.columns = .*", refusal("heat.toml", settings))[0]
    tppinn("heat.toml", "--output", "out", settings=[*settings, line])
    assert summary("out")["error"]["l2"] < 1e-3

    Path("points.csv").write_text("time,x\n0,0.5\n")
    assert "--column 'time=t'" in tppinn("eval", "out", "points.csv", status=2).stderr
    printed = tppinn("eval", "out", "points.csv", "--column", "time=t").stdout
    assert table(printed)["u"] == pytest.approx(1, rel=1e-3)


def test_a_faulty_first_row_is_not_taken_for_a_header():
    Path("log.csv").write_text("-1,#DIV/0!\n0,1\n100,1\n")
    numbered = 'functions."inflow(t)".columns={1="t", 2="inflow"}'
    assert "row 1: inflow is '#DIV/0!'" in refusal("tank.toml", [numbered])


def test_an_export_with_a_column_for_each_time_is_told_how_to_convert():
    Path("data.csv").write_text("% Version,COMSOL 6.1\n% x,u (K) @ t=0,u (K) @ t=1\n0,1,2\n1,1,2\n")
    assert "COMSOL export" in refusal("heat.toml", INVERSE)
