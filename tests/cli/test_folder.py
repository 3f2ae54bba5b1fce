"""A run's folder: the user's own files in it, its lock, and damaged stages."""

import fcntl
import json
import shutil
import signal
from pathlib import Path

import h5py
import pytest
from conftest import ROOT, assert_same_run, contents, rows_in, summary, tppinn, wait_for

RUN = ("heat.toml", "--output", "out")
QUICK = ["training.stages=4", "training.optimizers=[{name='lm', steps=2}]", "network.hidden=[6]"]
PERIODIC = [
    "boundary.x={periodic=true, lower=[], upper=[]}",
    "initial.u='sin(2*pi*x)'",
    "reference.kind=spectral",
]
NAMES = ["config.toml", "summary.json", "history.csv", "solution.h5", "reference.h5"]
NAMES += ["checkpoint.h5", "checkpoint.previous.h5", "stages/0005.h5"]


def write_own(path: Path) -> None:
    """What a user might well have under that name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.update(t=[0.0, 1.0], u=[1.0, 2.0])
    else:
        path.write_text(json.dumps({"status": "running"}, indent=2))


def files_of(folder: str) -> dict[Path, bytes]:
    return {path: data for path, data in contents(folder).items() if path.name != ".lock"}


def assert_refused(name: str, *options: str, settings: list[str] = QUICK) -> None:
    before = files_of(".")
    printed = tppinn(*RUN, *options, status=2, settings=settings).stderr
    assert f"out/{name} is in the way" in printed
    assert files_of(".") == before


def damage(path: str, how: str = "flipped") -> None:
    data = bytearray(Path(path).read_bytes())
    with h5py.File(path) as file:
        data[file["network/layer1"].id.get_chunk_info(0).byte_offset + 9] ^= 1
    Path(path).write_bytes({"flipped": data, "truncated": data[:999], "zeroed": bytes(999)}[how])


@pytest.mark.parametrize("name", [*NAMES, "stages"])
def test_a_users_file_under_one_of_our_names_is_left_alone(name: str) -> None:
    write_own(Path("out", name))
    assert_refused(name, settings=[*QUICK, *PERIODIC])


def test_so_is_one_that_has_taken_the_place_of_a_runs() -> None:
    tppinn("heat.toml", "--output", "whole", settings=[*QUICK, *PERIODIC])
    for name in NAMES:
        shutil.copytree("whole", "out")
        write_own(Path("out", name))
        assert_refused(name, "--fresh", settings=[*QUICK, *PERIODIC])
        shutil.rmtree("out")


def test_an_unreadable_checkpoint_does_not_make_the_files_beside_it_ours() -> None:
    for name in NAMES[:3]:
        write_own(Path("out", name))
    Path("out/checkpoint.h5").write_text("weights")
    assert_refused("checkpoint.h5")


def test_nothing_is_written_through_a_link() -> None:
    Path("out").mkdir()
    Path("out/history.csv").symlink_to("../elsewhere.csv")
    assert_refused("history.csv")


def test_a_file_that_arrives_during_the_run_is_kept(start) -> None:
    process = start(
        *RUN, settings=[*QUICK, "training.stage=[{}, {optimizers={name='adam', steps=1e9}}]"]
    )
    wait_for(lambda: rows_in("out") > 5)
    Path("out/solution.h5").write_text("mine")
    process.send_signal(signal.SIGUSR1)
    assert process.wait() == 1
    assert Path("out/solution.h5").read_text() == "mine"


def test_fresh_moves_the_run_and_nothing_else() -> None:
    tppinn(*RUN, settings=QUICK)
    shutil.copytree("out/stages", "out/abandoned/pass-1")
    run = files_of("out")
    shutil.copy("out/solution.h5", "out/reference.h5")
    for name in ("stages/notes.txt", "abandoned/pass-1/0009.h5"):
        write_own(Path("out", name))
    own = files_of("out").items() - run.items()

    tppinn(*RUN, "--fresh", settings=[*QUICK, "reference={kind='file', path='out/reference.h5'}"])
    assert files_of("out").items() >= own
    assert files_of("out.old-1") == {Path("out.old-1", *p.parts[1:]): run[p] for p in run}


def test_an_edited_config_continues_the_run_and_keeps_its_comments() -> None:
    tppinn(*RUN, settings=QUICK)
    config = Path("out/config.toml")
    edited = "# twice as long\n" + config.read_text().replace("t = [ 0, 1 ]", "t = [0, 2]")
    config.write_text(edited)
    tppinn(config, "--output", "out")
    assert summary("out")["stages"][-1]["edges"][1] == 2
    assert config.read_text() == edited


def test_a_folder_of_the_first_format_is_known_as_a_runs() -> None:
    shutil.copytree(ROOT / "tests/formats/1", "out")
    count = len(files_of("out"))
    tppinn(*RUN, "--fresh", settings=QUICK)
    assert len(files_of("out.old-1")) == count


def test_the_lock_is_the_kind_that_holds_across_nodes() -> None:
    Path("out").mkdir()
    with Path("out/.lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert "in use by another job" in tppinn(*RUN, status=2, settings=QUICK).stderr


@pytest.mark.parametrize(
    ("number", "how", "ranks"), [(1, "truncated", None), (3, "flipped", 2), (4, "zeroed", None)]
)
def test_a_run_goes_on_from_the_stage_before_a_damaged_one(number: int, how: str, ranks) -> None:
    tppinn("heat.toml", "--output", "whole", ranks=ranks, settings=QUICK)
    shutil.copytree("whole", "out")
    damage(f"out/stages/000{number}.h5", how)
    before = files_of("out")
    assert "different run" in tppinn(*RUN, status=2, settings=[*QUICK, "constants.k=1"]).stderr
    assert files_of("out") == before

    printed = tppinn(*RUN, ranks=ranks, settings=QUICK).stdout
    assert printed.index(f"000{number}.h5 is damaged") < printed.index("finished")
    assert printed.count("finished") == 5 - number
    assert_same_run("whole", "out")
    for name in (f"stages/000{n}.h5" for n in range(number, 5)):
        assert Path("out/abandoned/damaged-1", name).read_bytes() == before[Path("out", name)]


def test_stages_that_were_trained_together_are_made_again_together() -> None:
    tppinn("heat.toml", "--output", "data", settings=["output.points={x=9, t=9}"])
    settings = ["observations={file='data/solution.h5', columns={u='u'}}", "training.stages=3"]
    tppinn("heat.toml", "--output", "whole", settings=settings)
    shutil.copytree("whole", "out")
    damage("out/stages/0002.h5")
    Path("out/checkpoint.previous.h5").unlink()
    tppinn(*RUN, settings=settings)
    assert_same_run("whole", "out")
