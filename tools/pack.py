"""Packs the source, and the libraries that a GPU node may lack, into one archive.

The node needs only its own compiler, CMake, Ninja, CUDA and PyTorch. There, unpack the archive and
run tools/gpu-check. Call this through `./dev pack`, which installs the libraries first.
"""

import argparse
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".dev/env"
KOKKOS = ROOT / ".dev/kokkos/usr"
LIMIT_MIB = 55

PROGRAMS = ["bin/mpirun", "bin/mpiexec", "bin/prterun", "bin/prte", "bin/prted"]
LIBRARIES = [f"lib/lib{name}.so*" for name in ("mpi", "hdf5", "hdf5_hl", "hwy", "fmt")]
LIBRARIES += ["lib/libgtest*.so*", "lib/libgmock*.so*"]
PLUGINS = ["lib/pmix/*.so", "lib/prte/*.so"]
HEADERS = ["mpi*.h", "H5*.h", "hdf5*.h", "CLI", "fmt", "gmock", "gtest", "highfive", "hwy"]
HEADERS += ["nlohmann", "toml++"]
HEADERS += ["boost/mpl", "boost/preprocessor"]  # macros make up these files' names
HEADERS += ["boost/version.hpp"]  # for cmake/Versions.cmake
DATA = ["lib/cmake/GTest", "share/openmpi", "share/pmix", "share/prte"]
DATA += ["etc/openmpi*", "etc/pmix*", "etc/prte*"]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def matches(patterns: list[str]) -> list[Path]:
    return [path for pattern in patterns for path in ENVIRONMENT.glob(pattern)]


def needed_by(binary: Path) -> set[Path]:
    """The environment's libraries that a binary loads, under the names it asks for."""
    loaded = (Path(name) for name in re.findall(r"=> (/.*) \(", output_of("ldd", binary)))
    return {
        ENVIRONMENT / "lib" / path.name
        for path in loaded
        if path.resolve().is_relative_to(ENVIRONMENT)
    }


def copy(source: Path, target: Path) -> None:
    """Copies a file or a folder; a link comes with what it points to."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, dirs_exist_ok=True)
    elif not target.exists():
        shutil.copy2(source, target, follow_symlinks=False)
        if source.is_symlink():
            copy(source.parent / source.readlink(), target.parent / source.readlink())


def boost_headers() -> list[Path]:
    """The few that we use, and all that they may include with any compiler."""
    found: set[Path] = set()
    waiting = list((ROOT / "src").rglob("*.cpp"))
    while waiting:
        names = re.findall(
            r'["<](boost/[\w/]+\.hpp)[">]', waiting.pop().read_text(errors="replace")
        )
        new = {path for name in names if (path := ENVIRONMENT / "include" / name).exists()} - found
        found |= new
        waiting += new
    return sorted(found)


def copy_dependencies(target: Path) -> None:
    binaries = matches(PROGRAMS + LIBRARIES + PLUGINS)
    binaries += {library for binary in binaries for library in needed_by(binary)}
    headers = matches([f"include/{header}" for header in HEADERS]) + boost_headers()
    for path in binaries + headers + matches(DATA):
        copy(path, target / path.relative_to(ENVIRONMENT))
    copy(KOKKOS / "include/trilinos", target / "include/trilinos")
    for library in KOKKOS.glob("lib/*/libtrilinos_kokkoscore.so*"):
        copy(library, target / "lib" / library.name)
    # Debugging symbols are most of the C++ runtime's size.
    for library in (target / "lib").glob("libstdc++.so.*.*"):
        output_of(next(ENVIRONMENT.glob("bin/*-strip")), "--strip-debug", library)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", nargs="?", type=Path, default=ROOT / "build/tppinn-gpu.tar.xz")
    archive = parser.parse_args().archive.resolve()

    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch, "tppinn-gpu")
        listing = output_of("git", "-C", ROOT, "ls-files", "-z", "-co", "--exclude-standard")
        for name in filter(None, listing.split("\0")):
            if (ROOT / name).exists():
                copy(ROOT / name, top / name)
        copy_dependencies(top / "deps")
        output_of("tar", "-C", scratch, "--use-compress-program=xz -T0", "-cf", archive, top.name)

    size = archive.stat().st_size / 2**20
    print(f"{archive}: {size:.1f} MiB")
    print(f"On the node: tar xf {archive.name} && {top.name}/tools/gpu-check")
    if size > LIMIT_MIB:
        raise SystemExit(f"the archive is over its limit of {LIMIT_MIB} MiB")


if __name__ == "__main__":
    main()
