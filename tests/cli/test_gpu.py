"""Which device a run takes on a node with a GPU. Without CUDA, the GPU is the stand-in."""

import json

import tomllib
from conftest import CONFIGS, ROOT, summary, tppinn


def test_a_small_run_stays_on_the_cpu_and_says_why():
    assert "device: CPU, since" in tppinn("heat.toml", "--output", "out", ranks=2).stdout
    assert [name[:3] for name in summary("out")["devices"]] == ["CPU", "CPU"]


def test_large_work_goes_to_the_gpu():
    for config in (ROOT / "perf/adam.toml", CONFIGS / "droplet/collision-3d.toml"):
        printed = tppinn("check", config).stdout
        assert printed.startswith("# device: GPU, since")
        assert "1 x CPU" not in printed
        assert "pde" in tomllib.loads(printed)


def test_the_chosen_gpu_does_the_work():
    settings = ["network.hidden=[16]", "training.optimizers=[{name='adam', steps=1e6}]"]
    settings += ["training.points.interior=1e6"]
    finished = tppinn("bench", "heat.toml", "--steps", 1, "--json", settings=settings)
    assert "device: GPU, since" in finished.stderr
    assert "CPU" not in json.loads(finished.stdout)[0]["device"]


def test_the_user_overrules_the_choice():
    for device, config in (("cpu", ROOT / "perf/adam.toml"), ("cuda", "heat.toml")):
        printed = tppinn("check", config, "--device", device).stdout
        assert "# device:" not in printed
        assert ("1 x CPU" in printed) == (device == "cpu")
