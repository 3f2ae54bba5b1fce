"""Problems as users bring them: `done` is right, and what cannot be done ends and says why."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT, arrays, summary, tppinn
from numpy import cos, exp, pi, sin, sqrt

RUN = ("heat.toml", "--output", "out")
BLIND = "reference.kind=none"
PERIODIC = "boundary.x={periodic=true, lower=[], upper=[]}"
WAVES = pi * np.arange(1, 600)[:, None, None]


def equation(text):
    return f"pde.equations='{text}'"


def assert_right(truth, name="u", within=1e-3, after=-1.0):
    """The error is relative to the field's variation, and the estimate knows it."""
    found = arrays("out/solution.h5")
    later = found["t"] > after
    values = found[name][later]
    wanted = np.broadcast_to(truth(found["x"], found["t"][later, None]), values.shape)
    error = np.linalg.norm(values - wanted) / np.linalg.norm(wanted - wanted.mean())
    assert error < within
    return error


ORDINARY = {
    "a wall that is hot from the start": (
        ["initial.u=0", "boundary.x.upper='u = 50'"],
        lambda x, t: (
            50 * (x + (2 * cos(WAVES) / WAVES * sin(WAVES * x) * exp(-0.1 * WAVES**2 * t)).sum(0))
        ),
    ),
    "a source that is steady for nearly all the time": (
        [equation("u_t = k*u_xx + 3*sin(2*pi*x)"), "initial.u=0", "domain.t=[0, 1e4]"],
        lambda x, t: 3 * sin(2 * pi * x) * (1 - exp(-0.4 * pi**2 * t)) / (0.4 * pi**2),
    ),
    "a flash of a ten-millionth of the horizon": (
        [equation("u_t = k*u_xx + 1e7*sin(pi*x)*exp(-((t - 0.6123)/1e-7)^2)")],
        lambda x, t: (
            sin(pi * x)
            * exp(-0.1 * pi**2 * t)
            * (1 + (t > 0.6123) * sqrt(pi) * exp(0.1 * pi**2 * 0.6123))
        ),
    ),
    "a square pulse with no breaks": (
        [equation("u_t = k*u_xx - 1e5*step(t - 0.3001)*step(0.30011 - t)*u")],
        lambda x, t: sin(pi * x) * exp(-0.1 * pi**2 * t - (t > 0.3001)),
    ),
    "a narrow peak in the initial data": (
        ["initial.u='exp(-((x - 0.4371)/1e-5)^2)'", "constants.k=1e-3"],
        lambda x, t: exp(-((x - 0.4371) ** 2) / (1e-10 + 4e-3 * t)) / sqrt(1 + 4e7 * t),
    ),
    "a signal on a large constant": (
        [PERIODIC, equation("u_t + u_x = 0"), "initial.u='3e6 + exp(5*cos(2*pi*x) - 5)'"],
        lambda x, t: 3e6 + exp(5 * cos(2 * pi * (x - t)) - 5),
    ),
    "a field that dies away and comes back": (
        [equation("u_t = k*u_xx + (k*pi^2 - 30*cos(pi*t)*pi/2)*u")],
        lambda x, t: sin(pi * x) * exp(-15 * sin(pi * t)),
    ),
    "a faint mode that takes over": (
        [
            equation("u_t = k*u_xx + 3*u"),
            "initial.u='sin(2*pi*x) + 1e-7*sin(pi*x)'",
            "domain.t=[0, 9]",
        ],
        lambda x, t: (
            exp(3 * t)
            * (sin(2 * pi * x) * exp(-0.4 * pi**2 * t) + 1e-7 * sin(pi * x) * exp(-0.1 * pi**2 * t))
        ),
    ),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_problem_is_done_and_right(name):
    settings, truth = ORDINARY[name]
    tppinn(*RUN, settings=[*settings, BLIND])
    assert_right(truth, after=0)


def test_a_small_field_beside_a_large_one_meets_the_tolerance_itself():
    settings = [
        "pde={fields={v='real'}, equations=['u_t = k*u_xx', 'v_t = k*v_xx + 1e-9*sin(9*pi*x)']}",
        "initial.v=0",
        "boundary.x={lower=['u = 0', 'v = 0'], upper=['u = 0', 'v = 0']}",
    ]
    tppinn(*RUN, settings=[*settings, BLIND])
    rate = 8.1 * pi**2
    error = assert_right(lambda x, t: 1e-9 * sin(9 * pi * x) * (1 - exp(-rate * t)) / rate, "v")
    assert summary("out")["error"]["fields"]["v"] == pytest.approx(error, rel=0.5)


def test_a_field_that_stays_zero_does_not_raise_an_alarm():
    settings = [
        "pde={fields={v='real'}, equations=['u_t = k*u_xx', 'v_t = k*v_xx + u_xx + pi^2*u']}",
        "initial.v=0",
        "boundary.x={lower=['u = 0', 'v = 0'], upper=['u = 0', 'v = 0']}",
    ]
    tppinn(*RUN, settings=[*settings, BLIND])
    assert abs(arrays("out/solution.h5")["v"]).max() < 1e-3


@pytest.mark.parametrize(
    "ansatz", ["network.kind=chebyshev", "network.hidden=[10, 10]", "training.points.initial=5000"]
)
def test_the_flux_is_continuous_between_layers(ansatz):
    # With k = 1 and 4, the wave is twice as long in the second layer, and half as steep in x.
    mode = "(step(1 - x)*sin(pi*x) + (1 - step(1 - x))*sin(pi*(x + 1)/2)/2)"
    settings = [
        "domain={x=[0, 3], t=[0, 0.1]}",
        equation("u_t = diff((1 + 3*step(x - 1))*u_x, x)"),
        f"initial.u='{mode}'",
    ]
    tppinn(*RUN, ranks=2, settings=[*settings, ansatz, BLIND])
    assert_right(
        lambda x, t: np.where(x < 1, sin(pi * x), sin(pi * (x + 1) / 2) / 2) * exp(-(pi**2) * t)
    )


def test_patches_measure_a_networks_error():
    tppinn(*RUN, ranks=2, settings=["network.kind=mlp", BLIND])
    error = assert_right(lambda x, t: sin(pi * x) * exp(-0.1 * pi**2 * t))
    assert summary("out")["error"]["estimate"] == pytest.approx(error, rel=0.3)


HOPELESS = {
    "shock": (
        [PERIODIC, equation("u_t + u*u_x = 0"), "initial.u='0.5 + sin(2*pi*x)'"],
        r"near x = 0\.5[78]\d*, t = 0\.1[56]",
    ),
    "blows up": (
        [equation("u_t = k*u_xx + u^2"), "initial.u='10*sin(pi*x)'"],
        r"near x = 0\.[45]\d*, t = 0\.10",
    ),
    "ill-posed": ([equation("u_t = -k*u_xx")], "no estimate can vouch"),
}


@pytest.mark.parametrize("cause", HOPELESS)
def test_what_cannot_be_done_ends_and_names_the_cause(cause):
    settings, detail = HOPELESS[cause]
    message = tppinn(*RUN, "--max-time", "100s", status=3, settings=[*settings, BLIND]).stderr
    assert cause in message and re.search(detail, message)
    assert np.isfinite(arrays("out/solution.h5")["u"]).all()
    stages = len(summary("out")["stages"])
    assert tppinn(*RUN, status=3, settings=[*settings, BLIND]).stderr == message
    assert len(summary("out")["stages"]) == stages


@pytest.mark.parametrize("command", [(), ("reference",)])
def test_integrals_do_not_hang_on_the_output_grid(command):
    settings = [
        PERIODIC,
        "initial.u='sin(2*pi*x)'",
        "output.points={x=4, t=3}",
        "observables.window='step(x - 0.1)*step(0.103 - x)*u'",
        "observables.probe='exp(-((x - t/3 - 0.1)/1e-4)^2)*u'",
        "observables.above='step(u - 0.01)'",
        "training.tolerance=1e-5",
    ]
    tppinn(*command, *RUN, settings=[*settings, BLIND])
    found = arrays("out/solution.h5")
    t = found["t"]
    height = exp(-0.4 * pi**2 * t)
    for name, wanted in {
        "window": height * (cos(0.2 * pi) - cos(0.206 * pi)) / (2 * pi),
        "probe": height * 1e-4 * sqrt(pi) * sin(2 * pi * (t / 3 + 0.1)),
        "above": 0.5 - np.arcsin(0.01 / height) / pi,
    }.items():
        assert np.linalg.norm(found[f"observables/{name}"] - wanted) < 2e-5 * np.linalg.norm(wanted)


@pytest.mark.parametrize(
    "term", ["1e7*u*sin(2*pi*x)*i*exp(-((t - 0.6123)/1e-7)^2)", "1e3*exp(-((x - 0.4371)/1e-3)^2)"]
)
def test_the_spectral_solver_sees_narrow_features_too(term):
    settings = [
        PERIODIC,
        "pde.fields.u='complex'",
        "initial.u=1",
        equation(f"u_t = k*u_xx + {term}"),
    ]
    tppinn(*RUN, settings=[*settings, "reference.kind=spectral"])
    assert abs(arrays("out/solution.h5")["reference/u"][-1] - 1).max() > 0.1


def test_a_sample_of_manufactured_problems():
    command = [sys.executable, ROOT / "perf/trust.py", "--jobs", "1", "20:28", "30:37", "39:46"]
    printed = subprocess.check_output(
        command, text=True, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    )
    assert "| all | 22 | 0 | 0 | 0 | 100% |" in printed
