"""The package `tppinn`, against `tppinn-mpi eval`."""

import numpy as np
import pytest
import tppinn as package
from conftest import CONFIGS, ROOT, arrays, table, tppinn

UNTRAINED = [
    "training.optimizers=[{name='adam', steps=2}]",
    "training.stages=2",
    "reference.kind=none",
]
DROPLETS = CONFIGS / "quickstart.toml"
RUNS = {
    "patches": (DROPLETS, ["domain.t=[0, 10]"]),
    "two fields": (CONFIGS / "droplet/mixture.toml", ["domain.t=[0, 1]", "reference.kind=none"]),
    "a volume": (
        "heat.toml",
        [
            "domain={y=[0, 1], z=[1, 2], t=[0, 0.01]}",
            "boundary={y.periodic=true, z.periodic=true}",
            "training.tolerance=0.05",
            "output.points={x=4, y=3, z=3, t=2}",
        ],
    ),
    "waves": (DROPLETS, [*UNTRAINED, "network={hidden=[7, 5], waves=4, activation='swish'}"]),
    "both": (
        DROPLETS,
        [*UNTRAINED, "network={hidden=[4], degree=3, patches=3, activation='sigmoid'}"],
    ),
    "a family": (
        DROPLETS,
        [*UNTRAINED, "network.activation=sin", "parameters={v=[0, 1], mu=[-0.2, -0.1]}"],
    ),
}


def trained(name):
    config, settings = RUNS[name]
    tppinn(config, "--output", "out", settings=settings)
    return package.open("out")


def assert_as_eval(run):
    chance = np.random.default_rng(0)
    places = {name: chance.uniform(*ends, 3000) for name, ends in run.ranges.items()}
    np.savetxt("points.csv", np.array([*places.values()]).T, delimiter=",", header=",".join(places))
    printed = table(tppinn("eval", run.folder, "points.csv").stdout)
    for name, kind in run.fields.items():
        wanted = (
            printed[name]
            if kind == "real"
            else printed[f"{name}_real"] + 1j * printed[f"{name}_imag"]
        )
        assert run.evaluate(name, **places) == pytest.approx(wanted, abs=1e-12)


@pytest.mark.parametrize("name", RUNS)
def test_it_gives_what_eval_gives(name):
    assert_as_eval(trained(name))


@pytest.mark.parametrize(
    "folder", sorted((ROOT / "tests/formats").iterdir()), ids=lambda path: path.name
)
def test_it_opens_each_released_format(folder):
    run = package.open(folder)
    assert_as_eval(run)
    data = run.to_xarray()
    assert run.evaluate("u", x=data.x.values, t=data.t.values[:, None]) == pytest.approx(
        data.u.values, abs=1e-12
    )


def test_xarray_has_the_reference_the_integrals_and_the_members():
    data, stored = trained("patches").to_xarray(), arrays("out/solution.h5")
    assert data.reference_psi.dims == ("t", "x") and data.attrs["status"] == "done"
    assert (data.reference_psi.values == stored["reference/psi"]).all()
    tppinn(
        DROPLETS,
        "--output",
        "family",
        settings=[*RUNS["a family"][1], "observables.n='abs(psi)^2'"],
    )
    family = package.open("family").to_xarray()
    assert family.members_observables_n.dims == ("member", "t")
    assert family.members_parameters_v.values[:5].tolist() == [0.5, 0, 0, 1, 1]


def test_autograd_gives_the_derivatives_that_eval_gives():
    torch = pytest.importorskip("torch")
    module = trained("patches").to_torch()
    x = torch.linspace(-39, 39, 50, dtype=torch.float64, requires_grad=True)
    (slope,) = torch.autograd.grad(module("psi", x=x, t=3.0).real.sum(), x, create_graph=True)
    (curve,) = torch.autograd.grad(slope.sum(), x)
    np.savetxt("points.csv", [[each, 3] for each in x.tolist()], delimiter=",", header="x,t")
    wanted = table(tppinn("eval", "out", "points.csv", "psi_xx").stdout)["psi_xx_real"]
    assert curve.numpy() == pytest.approx(wanted, abs=1e-10)


@pytest.mark.parametrize(
    ("field", "places", "cause"),
    [
        ("v", {"x": 0, "t": 0}, "no field 'v'"),
        ("u", {"x": 0}, "expected x, t"),
        ("u", {"x": [0, 9], "t": 0}, "x = 9.0 is outside"),
    ],
)
def test_a_mistake_is_named(field, places, cause):
    with pytest.raises(package.BadInput, match=cause):
        package.open(ROOT / "tests/formats/1").evaluate(field, **places)
