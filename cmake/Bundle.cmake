# Makes an installed tree stand alone: it gets every library but the system's own, and Open MPI's launcher.
#   cmake -DPREFIX=... -DMPIEXEC=... -P Bundle.cmake
cmake_minimum_required(VERSION 3.25)

cmake_path(GET MPIEXEC PARENT_PATH mpi_programs)
cmake_path(GET mpi_programs PARENT_PATH environment)
set(program ${PREFIX}/bin/tppinn-mpi)
set(launchers ${mpi_programs}/prterun ${mpi_programs}/prte ${mpi_programs}/prted)
file(GLOB plugins ${environment}/lib/pmix/*.so)

set(system "^(ld-linux.*|lib(c|m|dl|rt|util|pthread|resolv|mvec))[.]so")
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} ${mpi_programs}/mpirun ${launchers} MODULES ${plugins}
     PRE_EXCLUDE_REGEXES ${system} DIRECTORIES ${environment}/lib
     RESOLVED_DEPENDENCIES_VAR libraries CONFLICTING_DEPENDENCIES_PREFIX several)
foreach(name IN LISTS several_FILENAMES)
  list(APPEND libraries ${environment}/lib/${name})
endforeach()
file(COPY ${libraries} DESTINATION ${PREFIX}/lib FOLLOW_SYMLINK_CHAIN)
file(COPY ${plugins} DESTINATION ${PREFIX}/lib/pmix)
file(RPATH_SET FILE ${program} NEW_RPATH "$ORIGIN/../lib")

file(COPY ${launchers} DESTINATION ${PREFIX}/bin FOLLOW_SYMLINK_CHAIN)
file(COPY ${mpi_programs}/mpirun DESTINATION ${PREFIX}/libexec FOLLOW_SYMLINK_CHAIN)
file(COPY ${CMAKE_CURRENT_LIST_DIR}/mpirun DESTINATION ${PREFIX}/bin)
file(GLOB settings ${environment}/etc/openmpi* ${environment}/etc/pmix* ${environment}/etc/prte*)
file(COPY ${settings} DESTINATION ${PREFIX}/etc)
foreach(part IN ITEMS openmpi pmix prte)
  file(COPY ${environment}/share/${part} DESTINATION ${PREFIX}/share PATTERN rst EXCLUDE)
endforeach()

# Each library's licence goes with it. Conda's records say which package a file is from.
list(TRANSFORM libraries REPLACE "^.*/" "")
list(JOIN libraries "|" any)
string(REPLACE "+" "[+]" any "${any}")
set(licences ${PREFIX}/share/tppinn/licences)
file(GLOB records ${environment}/conda-meta/*.json)
foreach(path IN LISTS records)
  file(READ ${path} record)
  if(NOT record MATCHES "\"lib/(${any})\"")
    continue()
  endif()
  foreach(key IN ITEMS name version license extracted_package_dir)
    string(JSON ${key} ERROR_VARIABLE absent GET "${record}" ${key})
  endforeach()
  string(APPEND index "${name} ${version}: ${license}\n")
  file(GLOB texts ${extracted_package_dir}/info/licenses/*)
  file(COPY ${texts} DESTINATION ${licences}/${name})
endforeach()
file(WRITE ${licences}/index.txt "${index}Kokkos: BSD-3-Clause up to version 3, and then Apache-2.0 WITH LLVM-exception\n")
