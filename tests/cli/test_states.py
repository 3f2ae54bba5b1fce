"""Ground states, vortices, mixtures and noise, against radial shooting and closed forms."""

from pathlib import Path

import numpy as np
import pytest
from conftest import CONFIGS, arrays, summary, tppinn

BRIEFLY = ["domain.t=[0, 1e-9]", "output.points.t=2", "reference.tolerance=1e-2"]


def start_of(config, *settings):
    tppinn("reference", config, "--output", "out", "--fresh", settings=[*BRIEFLY, *settings])
    return arrays("out/solution.h5"), summary("out")["ground_states"][0]


def shoot(potential, mu, dimensions, charge, largest, step=0.005):
    """The radii, and the state with no node that decays. Runge-Kutta on many trials at once."""
    radii = np.arange(1e-4, 16, step)

    def slope(r, state):
        u, du = state
        curve = (charge / r) ** 2 * u - (dimensions - 1) / r * du + 2 * (potential(abs(u)) - mu) * u
        return np.array([du, curve])

    # Near the centre, u = a r^m (1 + c r^2).
    def march(a):
        r = radii[1]
        c = (potential(a * r**charge) - mu) / (dimensions + 2 * charge)
        state = a * r**charge * np.array([1 + c * r**2, charge / r + (charge + 2) * c * r])
        values = [a * radii[0] ** charge, state[0]]
        for r in radii[1:-1]:
            k1 = slope(r, state)
            k2 = slope(r + step / 2, state + step / 2 * k1)
            k3 = slope(r + step / 2, state + step / 2 * k2)
            k4 = slope(r + step, state + step * k3)
            state = (state + step / 6 * (k1 + 2 * k2 + 2 * k3 + k4)).clip(-2, 2)
            values.append(state[0])
        return np.array(values)

    lower, upper = 0.05, largest
    for _ in range(5):
        trials = np.linspace(lower, upper, 300)
        values = march(trials)
        first = (values < 0).any(0).argmax()
        lower, upper = trials[first - 1], trials[first]
    return radii, values[:, first].clip(0)


def test_a_3d_droplet_is_that_of_radial_shooting():
    mu = -0.3
    radii, state = shoot(lambda u: -3 * u**2 + 2.5 * u**3, mu, 3, 0, 1.1)
    norm = 4 * np.pi * np.trapezoid((radii * state) ** 2, radii)
    box = [f"domain.{axis}=[-14, 14]" for axis in "xyz"]
    points = "output.points={x=56, y=2, z=2, t=2}"
    settings = [*box, points, f"constants.N={norm}", "constants.s=1", "observables.spread=0"]
    settings.append("reference.tolerance=1e-6")
    found, report = start_of(CONFIGS / "droplet/breathing-3d.toml", *settings)
    assert report["chemical_potentials"] == pytest.approx([mu], abs=1e-6)
    slope = np.gradient(state, radii, edge_order=2)
    density = slope**2 / 2 - 1.5 * state**4 + state**5
    assert report["energy"] == pytest.approx(
        4 * np.pi * np.trapezoid(radii**2 * density, radii), rel=1e-5
    )
    # Further out, the periodic images show.
    wanted = np.interp(abs(found["x"]), radii, state)
    assert abs(found["psi"][0, 1, 1] - wanted)[abs(found["x"]) < 10].max() < 1e-6


def test_no_3d_droplet_is_bound_below_the_critical_norm():
    config = CONFIGS / "droplet/breathing-3d.toml"
    refusal = tppinn("check", config, status=2, settings=["constants.N=18.4"]).stderr
    assert "there is no bound state at this norm" in refusal
    tppinn("check", config, settings=["constants.N=19"])


def test_a_2d_vortex_is_that_of_radial_shooting():
    mu = -0.25
    radii, state = shoot(lambda u: u**2 * np.log(u**2 + 1e-300), mu, 2, 1, 0.4)
    norm = 2 * np.pi * np.trapezoid(radii * state**2, radii)
    settings = [f"initial.psi='vortex_state({norm}, -1)'", "output.points={x=64, y=64, t=2}"]
    found, report = start_of(CONFIGS / "droplet/vortex-2d.toml", *settings)
    assert report["chemical_potentials"] == pytest.approx([mu], abs=1e-5)
    place = found["x"] + 1j * found["y"][:, None]
    wanted = np.interp(abs(place), radii, state) * np.exp(-1j * np.angle(place))
    assert abs(found["psi"][0] - wanted).max() < 2e-3


def test_a_mixture_has_its_norms_and_stands_still():
    settings = ["initial={psi='ground_state(2.2)', phi='ground_state(1.8)'}", "domain.t=[0, 5]"]
    config = CONFIGS / "droplet/imbalanced.toml"
    found, report = start_of(config, *settings, "reference.tolerance=1e-7")
    for name, norm, mu in zip(
        ("phi", "psi"), (1.8, 2.2), report["chemical_potentials"], strict=True
    ):
        first, last = found[name]
        assert 60 * np.mean(abs(first) ** 2) == pytest.approx(norm, rel=1e-6)
        assert abs(last - first * np.exp(-5j * mu)).max() < 1e-6
    assert report["energy"] == pytest.approx(found["invariants/energy"][0], rel=1e-6)


def test_noise_is_smooth_of_unit_size_and_repeats_with_its_seed():
    def drawn(seed):
        periodic = "boundary.x={periodic=true, lower=[], upper=[]}"
        settings = [periodic, f"initial.u='noise(0.002, {seed})'", "output.points.x=4000"]
        settings += ["reference.kind=spectral", "constants.k=1e-9", *BRIEFLY]
        tppinn("reference", "heat.toml", "--output", "out", "--fresh", settings=settings)
        return arrays(Path("out/solution.h5"))["u"][0]

    first, other = drawn(1), drawn(2)
    assert (first == drawn(1)).all()
    assert (first.mean(), first.std()) == pytest.approx((0, 1), abs=1e-3)
    assert np.mean(first * np.roll(first, 8)) == pytest.approx(np.exp(-0.5), abs=0.1)
    assert abs(np.mean(first * other)) < 0.2
