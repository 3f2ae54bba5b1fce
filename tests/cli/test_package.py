"""What `cmake --install` gives works away from the checkout."""

import os
import subprocess
from pathlib import Path

from conftest import summary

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
