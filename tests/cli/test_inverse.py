"""Observations and unknowns, on a diffusion with decay whose solution is known."""

import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import CONFIGS, arrays, assert_same_run, rows_in, stop_after, summary, tppinn

CONFIG = """\
[unknowns]
k = 0.3
decay = 0
[observations]
file = "data.csv"
[domain]
x = [0, 1]
t = [0, 1]
[pde]
fields = { u = "real" }
equations = ["u_t = k*u_xx - decay*u"]
[boundary.x]
lower = ["u = 0"]
upper = ["u = 0"]
"""
RUN = ("inverse.toml", "--output", "out")


def solution(x, t, decayed=None):
    modes = sum(np.sin(n * np.pi * x) * np.exp(-0.05 * (n * np.pi) ** 2 * t) for n in (1, 2))
    return modes * np.exp(-(0.5 * t if decayed is None else decayed(t)))


def observe(measure=solution, name="u", noise=0.0, seed=0, count=400):
    chance = np.random.default_rng(seed)
    x, t = chance.random((2, count))
    columns = np.stack([x, t, measure(x, t) + noise * chance.normal(size=count)], 1)
    np.savetxt("data.csv", columns, delimiter=",", header=f"x,t,{name}", comments="")
    return columns


@pytest.fixture(autouse=True)
def inputs(scratch):
    Path("inverse.toml").write_text(CONFIG)
    observe()


def assert_learned(within):
    assert summary("out")["unknowns"] == pytest.approx({"k": 0.05, "decay": 0.5}, rel=within)


@pytest.mark.parametrize("ranks", [1, 3])
def test_clean_data_give_the_unknowns_and_the_missing_initial_state(ranks):
    assert "decay = 0.5" in tppinn(*RUN, ranks=ranks).stdout.replace("0.4999", "0.5")
    assert_learned(1e-4)
    found = arrays("out/solution.h5")
    assert abs(found["u"] - solution(found["x"], found["t"][:, None])).max() < 1e-3


def test_standard_errors_match_the_scatter_over_many_data_sets():
    scores = []
    for seed in range(8):
        observe(noise=0.01, seed=seed)
        tppinn(*RUN, "--fresh")
        result = summary("out")
        scores.append((result["unknowns"]["k"] - 0.05) / result["standard_errors"]["k"])
    assert 0.4 < np.sqrt(np.mean(np.square(scores))) < 2


def test_the_data_of_a_late_stage_reach_the_early_ones():
    columns = observe()
    np.savetxt("data.csv", columns[columns[:, 1] > 0.75], delimiter=",", header="x,t,u")
    tppinn(*RUN, settings=["training.stages=4", "initial.u='sin(pi*x) + sin(2*pi*x)'"])
    assert_learned(1e-4)
    assert [stage["edges"][1] for stage in summary("out")["stages"]] == [0.25, 0.5, 0.75, 1]


def test_an_expression_can_be_observed_and_the_initial_data_can_hold_an_unknown():
    observe(lambda x, t: solution(x, t) ** 2, "U^2")
    settings = ["unknowns.size=0.7", "initial.u='size*(sin(pi*x) + sin(2*pi*x))'"]
    tppinn(*RUN, settings=settings)
    assert summary("out")["unknowns"] == pytest.approx({"k": 0.05, "decay": 0.5, "size": 1}, 1e-4)


def test_an_unknown_function_is_learned():
    observe(lambda x, t: solution(x, t, lambda t: 1 - np.cos(2 * t)))
    Path("inverse.toml").write_text(CONFIG.replace("decay = 0", '"decay(t)" = {guess=0, terms=8}'))
    tppinn(*RUN, settings=["training.tolerance=1e-5"])
    found = arrays("out/solution.h5")
    assert abs(found["unknowns/decay"] - 2 * np.sin(2 * found["t"])).max() < 1e-3
    assert found["standard_errors/decay"].shape == found["t"].shape


def test_an_unknown_function_of_two_coordinates_is_learned():
    observe(lambda x, t: np.sin(np.pi * x) * np.exp(-x * t))
    text = CONFIG.replace("decay = 0", '"decay(x, t)" = {guess=0, terms=3}').replace("k = 0.3", "")
    Path("inverse.toml").write_text(text.replace("k*u_xx - decay*u", "-decay(x, t)*u"))
    tppinn(*RUN, settings=["training.tolerance=1e-4"])
    found = arrays("out/solution.h5")
    assert found["unknowns/decay"].shape == found["u"].shape
    assert abs(found["unknowns/decay"] - found["x"]).max() < 1e-3
    assert summary("out")["unknown_axes"] == {"decay": "t, x"}
    subprocess.run(["tppinn-plot", "out", "--figures", "unknowns"], check=True)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_unknowns_that_the_data_cannot_tell_apart_are_named(noise):
    observe(lambda x, t: np.sin(np.pi * x) * np.exp(-t), noise=noise)
    message = tppinn(*RUN, status=3, settings=["initial.u='sin(pi*x)'"]).stderr
    assert "do not determine decay and k apart" in message and "1 : -0.101" in message


def test_a_collapsed_fit_is_not_done():
    observe(noise=0.01)
    settings = ["unknowns.c=2", "pde.equations='c*u_t = k*u_xx - decay*u'"]
    message = tppinn(*RUN, status=3, settings=settings).stderr
    assert "collapsed" in message or "do not determine" in message


def test_noise_is_told_from_a_model_that_does_not_fit():
    observe(noise=0.01)
    assert "scattered as noise is" in tppinn(*RUN).stdout
    assert summary("out")["misfit"] == pytest.approx({"total": 0.027, "systematic": 0}, abs=0.005)
    observe(lambda x, t: solution(x, t, lambda t: np.sin(6 * t) / 4), noise=0.01)
    assert "does not fit the data" in tppinn(*RUN, "--fresh", status=3).stderr


def test_terms_that_are_not_there_become_zero():
    observe(noise=1e-3)
    library = "pde.equations='u_t = k*u_xx - decay*u + a*u_x + b*u^3'"
    tppinn(*RUN, settings=[library, "unknowns={a=0, b=0}", "training.sparse=true"])
    learned = summary("out")["unknowns"]
    assert learned["a"] == learned["b"] == 0
    assert learned["k"] == pytest.approx(0.05, rel=1e-2)


@pytest.mark.parametrize(
    "optimizers", ["{name='adam', steps=1500, learning_rate=0.02}", "{name='lbfgs', steps=600}"]
)
def test_every_optimizer_learns(optimizers):
    settings = ["network.hidden=[12, 12]", "training.stages=2"]
    tppinn(*RUN, ranks=2, settings=[*settings, f"training.optimizers={optimizers}"])
    assert_learned(0.2)


def test_an_interrupted_run_equals_an_uninterrupted_one(start):
    observe(noise=0.01)
    settings = ["training.tolerance=1e-5", "checkpoint.every=0"]
    tppinn("inverse.toml", "--output", "whole", settings=settings)
    for rows in (2, rows_in("whole") // 2):
        stop_after(start, rows, settings, signal.SIGKILL, config="inverse.toml")
    tppinn(*RUN, settings=settings)
    assert_same_run("whole", "out")
    assert summary("out")["standard_errors"] == summary("whole")["standard_errors"]

    observe(seed=1)
    assert "checksum of its contents" in tppinn(*RUN, status=2, settings=settings).stderr


def test_hdf5_gives_what_csv_gives():
    x, t, u = observe().T
    with h5py.File("data.h5", "w") as file:
        file.update(x=x, t=t, u=u)
    tppinn("inverse.toml", "--output", "csv")
    tppinn(*RUN, settings=["observations.file=data.h5"])
    assert summary("out")["unknowns"] == summary("csv")["unknowns"]


def test_a_column_of_notes_changes_nothing():
    tppinn("inverse.toml", "--output", "plain")
    Path("data.csv").write_text(Path("data.csv").read_text().replace("\n", ",note\n"))
    tppinn(*RUN)
    assert summary("out")["unknowns"] == summary("plain")["unknowns"]


def test_the_droplet_equations_coefficients_are_learned():
    tppinn(CONFIGS / "inverse/coefficients.toml", "--output", "out", ranks=2)
    assert summary("out")["unknowns"] == pytest.approx({"repulsion": 1, "attraction": 1}, rel=1e-4)


@pytest.mark.parametrize(
    ("text", "setting", "message"),
    [
        ("x,t,u\n0.5,0.5,1\n0.5,2,1\n", "", "data.csv: row 3: t = 2 is outside the domain"),
        ("x,t,v\n0.5,0.5,1\n", "", "the column 'v'"),
        ("x,t\n0.5,0.5\n", "", "no column of values"),
        ("x,t,u\n0.5,0.5,1\n", "unknowns.spare=1", "'spare' cannot be learned: nothing"),
        ("x,t,u\n0.5,0.5,1\n", "training.stage=[{}]", "trained together"),
    ],
)
def test_bad_input_is_refused(text, setting, message):
    Path("data.csv").write_text(text)
    assert message in tppinn(*RUN, status=2, settings=[setting] if setting else []).stderr
    assert not Path("out").exists()
