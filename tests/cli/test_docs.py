"""The manual's configs run, and it leaves out no key, option or page."""

import re
import subprocess
from pathlib import Path

import pytest
import tomllib
from conftest import CONFIGS, ROOT, summary, tppinn

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    text
    for page in PAGES
    if page.stem not in ("tutorial", "droplets")
    for text in re.findall(r"```toml\n(.*?)```", page.read_text(), re.S)
]


def keys_of(table, prefix=""):
    for name, value in table.items():
        if isinstance(value, dict):
            yield from keys_of(value, f"{prefix}{name}.")
        else:
            yield prefix + name


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_is_a_valid_config(example):
    Path("configs").symlink_to(CONFIGS)
    Path("example.toml").write_text(example)
    assert "The config is valid" in tppinn("check", "example.toml").stdout


def test_every_key_is_documented():
    optimizers = "training.optimizers=[{name='adam'}, {name='lbfgs'}]"
    config = tomllib.loads(
        tppinn("check", CONFIGS / "classic/kdv.toml", settings=[optimizers]).stdout
    )
    for users_own in ("constants", "initial"):
        del config[users_own]
    keys = {key.replace(".fields.u", ".fields") for key in keys_of(config)}
    keys |= {key for optimizer in config["training"]["optimizers"] for key in optimizer}
    manual = (ROOT / "docs/config.md").read_text()
    assert [key for key in keys if f"`{key}`" not in manual] == []


@pytest.mark.parametrize("command", ["check", "reference", "eval", "bench"])
def test_every_option_is_documented(command):
    manual = (ROOT / "docs/commands.md").read_text()
    printed = tppinn(command, "--help").stdout
    assert f"tppinn-mpi {command} " in printed.split("Example:")[1]
    options = re.findall(r"--[a-z-]+", printed)
    assert [option for option in options if f"`{option}" not in manual] == []


def follow(tutorial):
    page = (ROOT / "docs" / tutorial).read_text()
    for name, text in re.findall(r"```toml\n# (\S+)\n(.*?)```", page, re.S):
        Path(name).write_text(text)
    commands = "".join(re.findall(r"```sh\n(.*?)```", page, re.S))
    subprocess.run(["bash", "-ec", commands], check=True, timeout=600)


def test_the_tutorial_runs_as_it_is_written():
    follow("tutorial.md")
    assert Path("runs/fisher/figures/overview.png").exists()
    assert summary("runs/learn")["unknowns"]["rate"] == pytest.approx(1, rel=1e-3)


def test_the_droplet_study_runs_as_it_is_written():
    Path("jobs").symlink_to(ROOT / "jobs")
    follow("droplets.md")
    assert summary("runs/collision-N=2-v=0.1")["final_observables"]["merged"] > 0.7
    assert summary("runs/collision-N=0.5-v=0.8")["final_observables"]["merged"] < 0.2


def test_every_link_leads_somewhere():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\(([^)#]+)", page.read_text())
    ]
    assert [link for page, link in links if not (page.parent / link).exists()] == []
