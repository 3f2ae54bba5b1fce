# What `cmake --install` and `cpack` give. The libraries that we build on stay where they are,
# unless TPPINN_BUNDLE is set.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(data ${CMAKE_INSTALL_DATADIR}/tppinn)
install(TARGETS tppinn-mpi)
install(DIRECTORY configs docs jobs DESTINATION ${data} PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md DESTINATION ${data})

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_NAME tppinn-mpi)
include(CPack)

if(TPPINN_BUNDLE)
  install(CODE "set(PREFIX \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")
                set(MPIEXEC \"${MPIEXEC_EXECUTABLE}\")
                include(\"${CMAKE_CURRENT_LIST_DIR}/Bundle.cmake\")")
endif()

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/tppinn)
install(TARGETS tppinn tppinn_kokkos EXPORT tppinn INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tppinn TYPE INCLUDE)
install(EXPORT tppinn NAMESPACE tppinn:: FILE tppinnTargets.cmake DESTINATION ${package})
configure_file(cmake/tppinnConfig.cmake.in tppinnConfig.cmake @ONLY)
write_basic_package_version_file(tppinnConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tppinnConfig.cmake ${PROJECT_BINARY_DIR}/tppinnConfigVersion.cmake
              cmake/Dependencies.cmake cmake/FindKokkos.cmake cmake/FindLibTorch.cmake cmake/Versions.cmake
        DESTINATION ${package})
