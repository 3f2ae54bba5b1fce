"""What `cmake --install` gives works away from the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, summary

USER = """\
#include <tppinn/march/trained_run.hpp>

int main() {
  tppinn::march::TrainedRun run("out");
  const auto point = tppinn::compute::to_tensor({{0.5}, {0}, {0}});
  const auto u = run.evaluate(tppinn::compute::Device::cpu(1), run.translate("u").parts(), point);
  return std::abs(u.item<double>() - 1) < 1e-3 ? 0 : 1;
}
"""
PROJECT = """\
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES C CXX)
find_package(tppinn 0.1 REQUIRED)
add_executable(user user.cpp)
target_link_libraries(user PRIVATE tppinn::tppinn)
"""


def run(*words):
    finished = subprocess.run(words, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_the_installed_programs_and_library_work():
    prefix = Path("prefix").resolve()
    run("cmake", "--install", os.environ["TPPINN_BUILD"], "--prefix", prefix)
    assert (prefix / "share/tppinn/jobs/gpus.sbatch").exists()
    run(prefix / "bin/tppinn-mpi", "check", prefix / "share/tppinn/configs/inverse/density.toml")
    run(prefix / "bin/tppinn-mpi", "heat.toml", "--output", "out")
    assert summary("out")["status"] == "done"
    run(prefix / "bin/tppinn-plot", "out", "--figures", "losses")

    Path("user.cpp").write_text(USER)
    Path("CMakeLists.txt").write_text(PROJECT)
    run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "build")
    run("build/user")

    Path("old/boost").mkdir(parents=True)
    Path("old/boost/version.hpp").write_text("#define BOOST_VERSION 106600\n")
    old = f"-Dboost_INCLUDE_DIR={Path('old').resolve()}"
    refusal = subprocess.run(["cmake", "-B", "build", old], capture_output=True, text=True)
    assert refusal.returncode != 0
    assert "needs Boost 1.74 or later, and found 1.66" in refusal.stderr


def test_a_bundled_tree_trains_on_two_ranks_with_nothing_from_the_checkout():
    mpiexec = Path(shutil.which("mpiexec"))
    if not mpiexec.is_relative_to(ROOT / ".dev"):
        pytest.skip("only the environment of ./dev is bundled")
    prefix = Path("prefix").resolve()
    run("cmake", "--install", os.environ["TPPINN_BUILD"], "--prefix", prefix)
    run("cmake", f"-DPREFIX={prefix}", f"-DMPIEXEC={mpiexec}", "-P", ROOT / "cmake/Bundle.cmake")
    moved = prefix.rename(prefix.with_name("moved"))
    settings = {key: text for key, text in os.environ.items() if key.startswith(("OMPI", "PRTE"))}
    settings["HOME"] = str(Path.cwd())
    words = [moved / "bin/mpirun", "-n", "2", "tppinn-mpi", "heat.toml", "--output", "out"]
    loaded = subprocess.run(
        words, env={**settings, "PATH": os.defpath, "LD_DEBUG": "libs"}, capture_output=True
    ).stderr.decode()
    assert (summary("out")["status"], summary("out")["ranks"]) == ("done", 2)
    assert f"{moved}/bin/../lib/libtorch_cpu" in loaded
    assert f"calling init: {ROOT}" not in loaded
    assert "libtorch" in (moved / "share/tppinn/licences/index.txt").read_text()
    shutil.rmtree(moved)
