"""Zero to three space coordinates of any name, on both kinds of ansatz."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import arrays, assert_same_run, stop_after, summary, table, tppinn


def config(domain, equations, solutions, boundary="{}", rates=""):
    """A problem whose exact solution gives its initial data and its reference."""
    fields = ", ".join(f'{name} = "real"' for name, _ in solutions)
    values = ", ".join(f'"{name}" = "{formula}"' for name, formula in solutions)
    return f"""
        domain = {domain}
        pde = {{ fields = {{ {fields} }}, equations = {equations} }}
        initial = {{ {values}{rates} }}
        reference = {{ kind = "exact", {values} }}
        boundary = {boundary}
    """


def walls(axes, lower="u = 0", upper=None):
    ends = (f'"{a}" = {{ lower = "{lower}", upper = "{upper or lower}" }}' for a in axes)
    return "{ " + ", ".join(ends) + " }"


PROBLEMS = {
    "oscillator": config(
        "{ t = [0, 20] }", ["x_t = y", "y_t = -x"], [("x", "sin(t)"), ("y", "cos(t)")]
    ),
    "ring": config(
        '{ "θ" = [0, "2*pi"], t = [0, 2] }',
        ["u_t + u_θ = u_θθ/10"],
        [("u", "exp(-t/10)*sin(θ - t)")],
        '{ "θ".periodic = true }',
    ),
    "cylinder": config(
        "{ r = [1, 2], z = [0, 1], t = [0, 1] }",
        ["u_t = (diff(r*u_r, r)/r + u_zz)/10"],
        [("u", "log(r)*exp(-pi^2*t/10)*sin(pi*z)")],
        '{ r = { lower = "u = 0", upper = "r*log(r)*u_r = u" }, '
        'z = { lower = "u = 0", upper = "u = 0" } }',
    ),
    "membrane in SI units": config(
        "{ x = [0, 2e-3], y = [0, 1e-3], t = [0, 2e-5] }",
        ["u_tt = 200^2*laplacian(u)"],
        [("u", "1e-7*sin(500*pi*x)*sin(1000*pi*y)*cos(1e5*sqrt(5)*pi*t)")],
        walls("xy"),
        ", u_t = 0",
    ),
    "heated plate": config(
        "{ x = [0, 1], y = [0, 1], t = [0, 1] }",
        ["u_t = laplacian(u) + sin(pi*x)*sin(pi*y)"],
        [("u", "(1 - exp(-2*pi^2*t))/(2*pi^2)*sin(pi*x)*sin(pi*y)")],
        walls("xy"),
    ),
    "cube": config(
        "{ x = [0, 1], y = [0, 2], z = [0, 3], t = [0, 1] }",
        ["u_t = laplacian(u)/10"],
        [("u", "exp(-(1 + 1/4 + 1/9)*pi^2*t/10)*sin(pi*x)*sin(pi*y/2)*sin(pi*z/3)")],
        walls("xyz"),
    )
    + "output.points = { x = 9, y = 11, z = 13, t = 5 }",
}


def run(name, *settings, ranks=None, folder="out"):
    Path("case.toml").write_text(PROBLEMS[name])
    return tppinn("case.toml", "--output", folder, settings=settings, ranks=ranks)


@pytest.mark.parametrize("name", PROBLEMS)
def test_patches_meet_the_tolerance_and_know_it(name):
    assert "ansatz: Chebyshev patches" in run(name, ranks=2).stdout
    result = summary("out")
    assert result["error"]["l2"] < 1.4 * result["error"]["estimate"] < 1e-3
    assert result["ansatz"]["kind"] == "chebyshev"
    assert {(stage["kind"], *stage["hidden"]) for stage in result["stages"]} == {("chebyshev",)}


@pytest.mark.parametrize("name", ["oscillator", "cube"])
def test_so_do_networks(name):
    printed = run(name, "network.kind=mlp", "training.tolerance=3e-2", "domain.t=[0, 1]").stdout
    assert "ansatz: neural networks, since network.kind is set" in printed
    assert summary("out")["error"]["l2"] < 3e-2
    assert {stage["kind"] for stage in summary("out")["stages"]} == {"mlp"}


def test_a_volume_is_written_evaluated_and_read_again():
    run("cube", "observables.heat='u'")
    with h5py.File("out/solution.h5") as file:
        assert [axis[0].name for axis in file["u"].dims] == ["/t", "/z", "/y", "/x"]
        assert file["u"].shape == (5, 13, 11, 9)
        assert file["observables/heat"][0] == pytest.approx(48 / np.pi**3, rel=1e-3)
    printed = table(tppinn("eval", "out", "out/solution.h5", "u", "laplacian(u)/10 - u_t").stdout)
    assert list(printed)[:4] == ["x", "y", "z", "t"]
    assert np.allclose(printed["u"], arrays("out/solution.h5")["u"].ravel(), rtol=0, atol=1e-12)
    assert abs(printed["laplacian(u)/10 - u_t"]).mean() < 1e-2

    later = ["domain.t=[1, 1.2]", "initial.file=out/solution.h5", "training.tolerance=1e-2"]
    run("cube", *later, folder="next")
    assert summary("next")["error"]["l2"] < 2e-3


def test_an_unknown_is_learned_without_space():
    times = np.linspace(0, 3, 30)
    np.savetxt("data.csv", np.c_[times, np.sin(times)], delimiter=",", header="t,x")
    equations = "pde.equations=['x_t = y', 'y_t = -k*x']"
    run("oscillator", equations, "unknowns.k=2", "observations.file=data.csv", "domain.t=[0, 3]")
    assert summary("out")["unknowns"]["k"] == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("stages", ["auto", 1])
def test_batched_patches_restart_bit_for_bit(start, stages):
    settings = [f"training.stages={stages}"]
    run("membrane in SI units", *settings, ranks=2, folder="whole")
    assert stop_after(start, 6, settings, ranks=2, config="case.toml") == 75
    run("membrane in SI units", *settings, ranks=2)
    assert_same_run("whole", "out")


def test_more_ranks_than_patches_give_the_same_answer():
    run("cylinder", "network.patches={r=1, z=2}", ranks=3)
    run("cylinder", "network.patches={r=1, z=2}", folder="alone")
    assert np.allclose(arrays("out/solution.h5")["u"], arrays("alone/solution.h5")["u"], atol=1e-4)


def test_a_users_own_laplacian_wins():
    own = ["functions={'laplacian(u)'='2*u_xx'}", "pde.equations='u_t = k*laplacian(u)/2'"]
    tppinn("heat.toml", "--output", "out", settings=own)
    assert summary("out")["error"]["l2"] < 1e-3


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["domain={p=[0, 1], q=[0, 1], r=[0, 1]}"], "three space coordinates"),
        (["domain.depth=[0, 1]"], "one letter"),
        (["domain.k=[0, 1]"], "'k' is already in use"),
        (["network={kind='mlp', degree=4}"], "has no polynomials"),
        (["network={kind='chebyshev', hidden=[4]}"], "have no neurons"),
    ],
)
def test_contradictions_are_refused(settings, cause):
    assert cause in tppinn("check", "heat.toml", status=2, settings=settings).stderr


def test_patches_reach_a_tight_tolerance_in_a_plane():
    run("cylinder", "training.tolerance=1e-8", "domain.t=[0, 0.1]")
    assert summary("out")["error"]["l2"] < 1.4 * summary("out")["error"]["estimate"] < 1e-8
    assert max(stage["patches"] for stage in summary("out")["stages"]) < 50


def test_a_pressure_is_judged_without_its_mean():
    Path("vortex.toml").write_text("""
        domain = { x = [0, "pi"], y = [0, "pi"], t = [0, 1] }
        pde.fields = { u = "real", v = "real", p = "real" }
        pde.equations = [
            "u_t + u*u_x + v*u_y + p_x = laplacian(u)/20",
            "v_t + u*v_x + v*v_y + p_y = laplacian(v)/20",
            "u_x + v_y = 0",
        ]
        initial = { u = "sin(x)*cos(y)", v = "-cos(x)*sin(y)" }
        boundary.x = { lower = ["u = 0", "v_x = 0"], upper = ["u = 0", "v_x = 0"] }
        boundary.y = { lower = ["v = 0", "u_y = 0"], upper = ["v = 0", "u_y = 0"] }
        reference.kind = "exact"
        reference.u = "sin(x)*cos(y)*exp(-t/10)"
        reference.v = "-cos(x)*sin(y)*exp(-t/10)"
        reference.p = "7*t + (cos(2*x) + cos(2*y))*exp(-t/5)/4"
    """)
    assert "Chebyshev patches" in tppinn("vortex.toml", "--output", "out", ranks=2).stdout
    error = summary("out")["error"]
    assert error["field_estimates"] == pytest.approx(error["fields"], rel=0.7)
