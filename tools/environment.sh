# shellcheck shell=bash
# Installs the dependencies into .dev/ and puts them on the paths. Sourced by ./dev, which sets $root.

store=${root:?}/.dev
environment=$store/env
torch_wheel=torch==2.11.0

# Runs a command unless it has already succeeded with the same inputs.
once() {
  local stamp=$store/stamps/$1 inputs=$2
  shift 2
  [[ -f $stamp && $(<"$stamp") == "$inputs" ]] && return
  "$@"
  mkdir -p "$store/stamps"
  printf '%s' "$inputs" >"$stamp"
}

installer() {
  command -v micromamba || command -v mamba || command -v conda || {
    if [[ ! -x $store/micromamba ]]; then
      curl -fsSL -o "$store/micromamba.partial" \
        https://github.com/mamba-org/micromamba-releases/releases/download/2.3.3-0/micromamba-linux-64 ||
        return
      chmod +x "$store/micromamba.partial"
      mv "$store/micromamba.partial" "$store/micromamba"
    fi
    echo "$store/micromamba"
  }
}

install_environment() {
  echo "dev: installing the toolchain and libraries into .dev/env"
  local tool
  tool=$(installer)
  rm -rf "$environment" "$root"/build/{cpu,cuda,fuzz,package,sanitize} "$store/stamps"
  "$tool" env create --quiet --yes --prefix "$environment" --file "$root/environment.yml"
}

# Debian's package, unpacked with a private package list so that it needs no root.
unpack_debian_kokkos() (
  command -v apt-get >/dev/null || return
  mkdir -p "$store/apt/lists/partial" "$store/apt/cache" && cd "$store/apt" || return
  local apt=(apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/cache"
    -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update 2>/dev/null
  "${apt[@]}" download libtrilinos-kokkos-dev libtrilinos-kokkos-13.2 || return
  for package in *.deb; do dpkg-deb --extract "$package" "$store/kokkos" || return; done
  rm -rf "$store/apt"
)

install_kokkos() {
  echo "dev: installing Kokkos"
  # Where conda sees a driver it prefers a CUDA build, which would need nvcc and a GPU in every preset.
  unpack_debian_kokkos || CONDA_OVERRIDE_CUDA="" \
    "$(installer)" install --quiet --yes --prefix "$environment" --override-channels -c conda-forge kokkos
}

install_torch_wheel() {
  echo "dev: installing a CUDA LibTorch ($torch_wheel) into .dev/torch"
  "$environment/bin/python" -m venv --clear "$store/torch"
  "$store/torch/bin/pip" install --quiet --no-compile --no-cache-dir "$torch_wheel"
}

install_dependencies() {
  once environment "$root $(<"$root/environment.yml")" install_environment
  [[ -n ${Kokkos_ROOT:-} ]] || once kokkos 1 install_kokkos
}

# Sets $torch_root to a CUDA LibTorch.
install_cuda_torch() {
  once torch "$torch_wheel" install_torch_wheel
  # shellcheck disable=SC2034
  torch_root=$(echo "$store"/torch/lib/python3*/site-packages/torch)
}

# Conda's own activation is not used: it sets -march=nocona and other flags that we do not want.
use_environment() {
  export PATH=$environment/bin:$PATH
  export CC=$environment/bin/x86_64-conda-linux-gnu-gcc CXX=$environment/bin/x86_64-conda-linux-gnu-g++
  export CCACHE_DIR=${CCACHE_DIR:-$store/ccache} CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
  export CCACHE_SLOPPINESS=pch_defines,time_macros
  # shellcheck source=tools/one-node.sh
  source "$root/tools/one-node.sh"
}
