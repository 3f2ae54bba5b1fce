find_package(GTest CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} support/*.cpp */*_test.cpp)
add_executable(tppinn-tests ${sources})
target_include_directories(tppinn-tests PRIVATE . ../src)
target_link_libraries(tppinn-tests PRIVATE tppinn tppinn_options GTest::gmock)
# The work is in the library; optimising the tests would only make them slow to build.
target_compile_options(tppinn-tests PRIVATE -O0)
target_precompile_headers(tppinn-tests PRIVATE support/fixtures.hpp)
set_source_files_properties(support/fixtures.cpp problem/config_test.cpp PROPERTIES
  COMPILE_DEFINITIONS TPPINN_CONFIGS="${PROJECT_SOURCE_DIR}/configs")

# Only Clang can link these; `./dev fuzz` does.
foreach(name IN ITEMS config expression)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL fuzz/${name}.cpp)
  target_link_libraries(fuzz-${name} PRIVATE tppinn tppinn_options -fsanitize=fuzzer)
endforeach()

set(environment
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_rmaps_base_oversubscribe=1
  OMPI_MCA_mpi_yield_when_idle=1)

function(add_gtests name ranks filter)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
           $<TARGET_FILE:tppinn-tests> --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600 PROCESSORS ${ranks})
endfunction()

set(jets "*/Jets.*")
set(parallel "*/Ranks.*:Communicator.*:DividedGrid.*:*/DividedPatches.*")
add_gtests(jets 1 ${jets})
add_gtests(units 1 "-${jets}:${parallel}:Cuda*")
foreach(ranks IN ITEMS 1 2 3 4 16)
  add_gtests(ranks-${ranks} ${ranks} ${parallel})
endforeach()
add_gtests(emulated-gpu-ranks-2 2 "Emulated/*")

if(TPPINN_CUDA)
  execute_process(COMMAND nvidia-smi -L OUTPUT_VARIABLE listing ERROR_QUIET)
  string(REGEX MATCHALL "GPU [0-9]+:" cards "${listing}")
  list(LENGTH cards card_count)
  if(card_count GREATER 0)
    add_gtests(cuda-every-card ${card_count} "Cuda*")
    add_gtests(cuda-shared-card 2 "Cuda*")
    set_property(TEST cuda-shared-card APPEND PROPERTY ENVIRONMENT CUDA_VISIBLE_DEVICES=0)
  endif()
endif()

# The program as users call it. These need pytest, h5py, matplotlib and xarray, which a cluster's Python may lack.
execute_process(COMMAND ${TPPINN_PYTHON} -c "import h5py, matplotlib, pytest, xarray" RESULT_VARIABLE lacks_modules ERROR_QUIET)
if(lacks_modules)
  message(WARNING "python3 lacks one of pytest, h5py, matplotlib and xarray, so the tests in tests/cli are left out")
  return()
endif()
file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
list(TRANSFORM scripts REPLACE ".*/test_(.*)[.]py" "\\1")
foreach(name IN LISTS scripts)
  add_test(NAME cli-${name} COMMAND ${TPPINN_PYTHON} -m pytest -q -p no:cacheprovider
           ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_${name}.py)
  set_tests_properties(cli-${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "${environment};TPPINN_BUILD=${PROJECT_BINARY_DIR}"
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:$<TARGET_FILE_DIR:tppinn-mpi>)
endforeach()
