# The toolchain and libraries that ./dev installs into .dev/env.
name: tppinn-mpi
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Building
  - gxx_linux-64=15
  - sysroot_linux-64=2.34
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  # Libraries
  - libtorch=2.13.0=cpu_generic*
  - libblas=*=*openblas
  - openblas=0.3.34=openmp*
  - openmpi=5.0
  - hdf5=2.2=nompi*
  - fftw=3.3=nompi*
  - highfive=3.3
  - cli11=2.7
  - tomlplusplus=3.3
  - nlohmann_json=3.12
  - fmt=12.1
  - libhwy=1.4
  - libboost-headers=1.91
  # Tests and benchmarks
  - gtest=1.17
  - compiler-rt=22
  - python=3.13
  - pytest=9.1
  - h5py=3.16
  - matplotlib-base=3.11
  - xarray=2026.9
  - h5netcdf=1.8
  # Linters
  - clang-tools=22
  - clang-22
  - shellcheck=0.11
  - ruff=0.16
  - mypy=1.20
