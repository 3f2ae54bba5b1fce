# Finds every library and gathers them in the target tppinn_dependencies.

if(TPPINN_CUDA)
  find_package(CUDAToolkit REQUIRED)
endif()
find_package(LibTorch REQUIRED)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(HDF5 REQUIRED COMPONENTS C HL)
find_package(Kokkos REQUIRED)
find_library(HWY_LIBRARY hwy REQUIRED)
find_library(FMT_LIBRARY fmt REQUIRED)
find_path(fmt_INCLUDE_DIR fmt/format.h REQUIRED)

add_library(tppinn_dependencies INTERFACE IMPORTED GLOBAL)
target_compile_definitions(tppinn_dependencies INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(tppinn_dependencies INTERFACE
  LibTorch::LibTorch MPI::MPI_C HDF5::HDF5 hdf5::hdf5_hl ${HWY_LIBRARY}
  ${FMT_LIBRARY})

# PyTorch's wheel holds the headers of another fmt. Ours must come first, and without the folder
# that it is in. That may hold another LibTorch's, so the chosen one's come next.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/first)
file(CREATE_LINK ${fmt_INCLUDE_DIR}/fmt ${PROJECT_BINARY_DIR}/first/fmt SYMBOLIC)
target_include_directories(tppinn_dependencies SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR}/first ${LibTorch_INCLUDE_DIR})

# By its flag and not by its library's path, so that the runtime is the one that LibTorch loads.
target_compile_options(tppinn_dependencies INTERFACE $<$<COMPILE_LANGUAGE:CXX>:${OpenMP_CXX_FLAGS}>)
target_link_options(tppinn_dependencies INTERFACE $<HOST_LINK:${OpenMP_CXX_FLAGS}>)

foreach(header IN ITEMS boost/tokenizer.hpp CLI/CLI.hpp highfive/highfive.hpp
                        hwy/highway.h nlohmann/json.hpp toml++/toml.h)
  string(REGEX REPLACE "[^a-zA-Z].*" "" library ${header})
  find_path(${library}_INCLUDE_DIR ${header} REQUIRED)
  target_include_directories(tppinn_dependencies SYSTEM INTERFACE ${${library}_INCLUDE_DIR})
endforeach()

find_library(FFTW_LIBRARY fftw3)
find_path(fftw_INCLUDE_DIR fftw3.h)
include(CMakeDependentOption)
cmake_dependent_option(TPPINN_FFTW "Transform by FFTW, which is under the GPL, and not by LibTorch" ON
  "FFTW_LIBRARY;fftw_INCLUDE_DIR" OFF)
if(TPPINN_FFTW)
  target_include_directories(tppinn_dependencies SYSTEM INTERFACE ${fftw_INCLUDE_DIR})
  target_link_libraries(tppinn_dependencies INTERFACE ${FFTW_LIBRARY})
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Versions.cmake)

# The spectral solver hands LibTorch's memory to Kokkos, so Kokkos must run where LibTorch can.
foreach(device IN LISTS Kokkos_DEVICES)
  if(device MATCHES "^(HIP|SYCL|OPENMPTARGET|OPENACC)$" OR (device STREQUAL "CUDA" AND NOT TPPINN_CUDA))
    message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} is built for ${device}, and this build is not. "
                        "Set Kokkos_ROOT to one that is built for the host.")
  endif()
endforeach()
