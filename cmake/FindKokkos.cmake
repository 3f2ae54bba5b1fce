# Kokkos, as the target Kokkos::kokkos: the site's own package, or else Debian's.
# Debian's comes out of Trilinos, with a CMake package that is tied to /usr and that puts
# /usr/include ahead of the compiler's headers, so its two files are found directly.

find_library(Kokkos_DEBIAN_LIBRARY trilinos_kokkoscore PATH_SUFFIXES ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
find_package(Kokkos CONFIG QUIET NO_CMAKE_SYSTEM_PATH NO_SYSTEM_ENVIRONMENT_PATH)
if(NOT TARGET Kokkos::kokkos AND NOT Kokkos_DEBIAN_LIBRARY)
  find_package(Kokkos CONFIG QUIET)
endif()

include(FindPackageHandleStandardArgs)
if(TARGET Kokkos::kokkos)
  find_package_handle_standard_args(Kokkos CONFIG_MODE)
  return()
endif()

find_path(Kokkos_DEBIAN_INCLUDE_DIR Kokkos_Core.hpp PATH_SUFFIXES trilinos)
find_package_handle_standard_args(Kokkos REQUIRED_VARS Kokkos_DEBIAN_LIBRARY Kokkos_DEBIAN_INCLUDE_DIR)
file(STRINGS ${Kokkos_DEBIAN_INCLUDE_DIR}/KokkosCore_config.h Kokkos_VERSION REGEX "^#define KOKKOS_VERSION ")
string(REGEX REPLACE ".* ([0-9]+)([0-9][0-9])([0-9][0-9])$" "\\1.\\2.\\3" Kokkos_VERSION "${Kokkos_VERSION}")
add_library(Kokkos::kokkos INTERFACE IMPORTED)
target_include_directories(Kokkos::kokkos INTERFACE ${Kokkos_DEBIAN_INCLUDE_DIR})
target_link_libraries(Kokkos::kokkos INTERFACE ${Kokkos_DEBIAN_LIBRARY} ${CMAKE_DL_LIBS})
