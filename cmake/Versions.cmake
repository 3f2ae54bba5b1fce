# Refuses a dependency that is older than any that we have run. tools/site-check runs the oldest
# of each but CUDA and NCCL, and docs/clusters.md lists them.

function(tppinn_require name found oldest)
  if(found VERSION_LESS oldest)
    message(FATAL_ERROR "tppinn needs ${name} ${oldest} or later, and found ${found} ${ARGN}")
  endif()
endfunction()

# tppinn_require_header(NAME OLDEST HEADERS file... MACROS major minor [patch])
# tppinn_require_header(NAME OLDEST HEADERS file... MACROS all UNIT n),
#   where all = n major + 100 minor + patch.
# Few of the libraries are found through a CMake package, so their headers are asked.
function(tppinn_require_header name oldest)
  cmake_parse_arguments(PARSE_ARGV 2 given "" UNIT "HEADERS;MACROS")
  list(JOIN given_MACROS "|" macros)
  set(parts "")
  foreach(header IN LISTS given_HEADERS)
    if(EXISTS ${header})
      file(STRINGS ${header} parts REGEX "^# *define +(${macros}) +[0-9]+")
    endif()
    if(parts)
      list(TRANSFORM parts REPLACE "^# *define +[A-Za-z0-9_]+ +([0-9]+).*" "\\1")
      if(given_UNIT)
        math(EXPR major "${parts} / ${given_UNIT}")
        math(EXPR minor "${parts} % ${given_UNIT} / 100")
        set(parts ${major} ${minor})
      endif()
      list(JOIN parts . found)
      tppinn_require(${name} ${found} ${oldest} "in ${header}")
      return()
    endif()
  endforeach()
  message(FATAL_ERROR "tppinn needs ${name} ${oldest} or later, and found no version in ${given_HEADERS}")
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  tppinn_require(GCC ${CMAKE_CXX_COMPILER_VERSION} 12 "in ${CMAKE_CXX_COMPILER}")
endif()
tppinn_require(HDF5 "${HDF5_VERSION}" 1.10.8 "in ${HDF5_INCLUDE_DIRS}")
tppinn_require(Kokkos "${Kokkos_VERSION}" 3.4)
tppinn_require("the MPI standard" "${MPI_C_VERSION}" 3.1)
set(mpi_header ${MPI_C_HEADER_DIR}/mpi.h)
if(EXISTS ${mpi_header})
  file(STRINGS ${mpi_header} is_open_mpi REGEX "^#define OMPI_MAJOR_VERSION")
endif()
if(is_open_mpi)
  tppinn_require_header("Open MPI" 4.1 HEADERS ${mpi_header} MACROS OMPI_MAJOR_VERSION OMPI_MINOR_VERSION)
endif()

tppinn_require_header(LibTorch 2.11 MACROS TORCH_VERSION_MAJOR TORCH_VERSION_MINOR
  HEADERS ${LibTorch_INCLUDE_DIR}/torch/headeronly/version.h
          ${LibTorch_INCLUDE_DIR}/torch/csrc/api/include/torch/version.h)
tppinn_require_header(Boost 1.74 MACROS BOOST_VERSION UNIT 100000
  HEADERS ${boost_INCLUDE_DIR}/boost/version.hpp)
tppinn_require_header(CLI11 2.1 MACROS CLI11_VERSION_MAJOR CLI11_VERSION_MINOR
  HEADERS ${CLI_INCLUDE_DIR}/CLI/Version.hpp ${CLI_INCLUDE_DIR}/CLI/CLI.hpp)
tppinn_require_header(fmt 9.1 MACROS FMT_VERSION UNIT 10000
  HEADERS ${fmt_INCLUDE_DIR}/fmt/base.h ${fmt_INCLUDE_DIR}/fmt/core.h)
tppinn_require_header(HighFive 3.3 MACROS HIGHFIVE_VERSION_MAJOR HIGHFIVE_VERSION_MINOR
  HEADERS ${highfive_INCLUDE_DIR}/highfive/H5Version.hpp)
tppinn_require_header(Highway 1.4 MACROS HWY_MAJOR HWY_MINOR
  HEADERS ${hwy_INCLUDE_DIR}/hwy/base.h ${hwy_INCLUDE_DIR}/hwy/highway.h)
tppinn_require_header(nlohmann/json 3.11 MACROS NLOHMANN_JSON_VERSION_MAJOR NLOHMANN_JSON_VERSION_MINOR
  HEADERS ${nlohmann_INCLUDE_DIR}/nlohmann/detail/abi_macros.hpp ${nlohmann_INCLUDE_DIR}/nlohmann/json.hpp)
tppinn_require_header(toml++ 3.3 MACROS TOML_LIB_MAJOR TOML_LIB_MINOR
  HEADERS ${toml_INCLUDE_DIR}/toml++/impl/version.h ${toml_INCLUDE_DIR}/toml++/impl/version.hpp)

# Neither has been run, so these are the first with cublasDsyrk_64 and ncclInProgress.
if(TPPINN_CUDA)
  tppinn_require(CUDA ${CUDAToolkit_VERSION} 12.0 "in ${CUDAToolkit_BIN_DIR}")
  tppinn_require_header(NCCL 2.14 MACROS NCCL_MAJOR NCCL_MINOR HEADERS ${LibTorch_NCCL_INCLUDE_DIR}/nccl.h)
endif()
