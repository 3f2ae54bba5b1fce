find_package(GTest CONFIG REQUIRED)

add_executable(tppinn-tests
  adapt/controller_test.cpp adapt/outlook_test.cpp
  app/forecast_test.cpp
  chebyshev/least_squares_test.cpp
  comm/ranks_test.cpp
  compute/backend_test.cpp
  expr/language_test.cpp expr/property_test.cpp expr/spline_test.cpp expr/table_test.cpp
  gpu/parity_test.cpp gpu/patches_test.cpp gpu/spectral_test.cpp
  io/archive_test.cpp io/csv_test.cpp
  loss/patches_test.cpp loss/ranks_test.cpp loss/sampling_test.cpp
  march/run_test.cpp
  network/jets_test.cpp
  optimize/damped_system_test.cpp optimize/optimizer_test.cpp
  problem/boundary_test.cpp problem/config_test.cpp problem/features_test.cpp problem/jumps_test.cpp
  reference/ground_state_test.cpp reference/ranks_test.cpp reference/spectral_test.cpp
  reference/transform_test.cpp
  stage/paper_loss_test.cpp
  support/fixtures.cpp support/main.cpp support/oracle.cpp)
target_include_directories(tppinn-tests PRIVATE . ../src)
target_link_libraries(tppinn-tests PRIVATE tppinn tppinn_options GTest::gmock)
# The work is in the library; optimising the tests would only make them slow to build.
target_compile_options(tppinn-tests PRIVATE -O0)
target_precompile_headers(tppinn-tests PRIVATE support/fixtures.hpp)
target_compile_definitions(tppinn-tests PRIVATE TPPINN_CONFIGS="${PROJECT_SOURCE_DIR}/configs")
tppinn_compile_by_folder(tppinn-tests)

# Without CUDA, the tests run on a stand-in for the GPU. The linker then has no use for the
# library's no_gpu.cpp, no_nccl.cpp and launch.cpp. It is also in a second program, which is never installed.
set(gpu_program tppinn-mpi)
if(NOT TPPINN_CUDA)
  add_library(tppinn_stand_in OBJECT
    gpu/stand_in/counts.cpp gpu/stand_in/gpu.cpp gpu/stand_in/kokkos.cpp gpu/stand_in/libtorch.cpp gpu/stand_in/memory.cpp
    gpu/stand_in/nccl.cpp)
  target_include_directories(tppinn_stand_in PRIVATE . ../src)
  target_link_libraries(tppinn_stand_in PRIVATE tppinn tppinn_options)
  tppinn_compile_by_folder(tppinn_stand_in)

  target_sources(tppinn-tests PRIVATE gpu/stand_in/stand_in_test.cpp)
  target_link_libraries(tppinn-tests PRIVATE tppinn_stand_in)

  set(gpu_program tppinn-mpi-stand-in)
  add_executable(${gpu_program})
  target_link_libraries(${gpu_program} PRIVATE tppinn_app tppinn_stand_in)
  set_target_properties(${gpu_program} PROPERTIES
    OUTPUT_NAME tppinn-mpi RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
endif()

# Only Clang can link these; `./dev fuzz` does.
foreach(name IN ITEMS config expression table)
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
set(gpu "Gpu*")
set(parallel "*/Ranks.*:Communicator.*:DividedGrid.*:*/DividedPatches.*")
add_gtests(jets 1 ${jets})
add_gtests(units 1 "-${jets}:${parallel}:${gpu}")
foreach(ranks IN ITEMS 1 2 3 4 16)
  add_gtests(ranks-${ranks} ${ranks} ${parallel})
endforeach()

# On a rank for each GPU, and on two ranks that share one. The stand-in's own tests are among the units.
set(gpu_count 2)
if(TPPINN_CUDA)
  execute_process(COMMAND nvidia-smi -L OUTPUT_VARIABLE listing ERROR_QUIET)
  string(REGEX MATCHALL "GPU [0-9]+:" listed "${listing}")
  list(LENGTH listed gpu_count)
endif()
if(gpu_count GREATER 0)
  add_gtests(gpu-one-rank 1 ${gpu})
  add_gtests(gpu-each ${gpu_count} ${gpu})
  add_gtests(gpu-shared 2 ${gpu})
  set_property(TEST gpu-shared APPEND PROPERTY ENVIRONMENT CUDA_VISIBLE_DEVICES=0 TPPINN_STAND_IN_GPUS=1)
endif()

# The program as users call it. These need pytest, h5py, matplotlib and xarray, which a cluster's Python may lack.
execute_process(COMMAND ${TPPINN_PYTHON} -c "import h5py, matplotlib, pytest, xarray" RESULT_VARIABLE lacks_modules ERROR_QUIET)
if(lacks_modules)
  message(WARNING "python3 lacks one of pytest, h5py, matplotlib and xarray, so the tests in tests/cli are left out")
  return()
endif()

# The rest of the arguments are pytest's, from the folder cli.
function(add_pytests name program device)
  add_test(NAME ${name} COMMAND ${TPPINN_PYTHON} -m pytest -q -p no:cacheprovider ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900
    ENVIRONMENT "${environment};TPPINN_BUILD=${PROJECT_BINARY_DIR};TPPINN_TEST_DEVICE=${device}"
    ENVIRONMENT_MODIFICATION
    "PATH=path_list_prepend:$<TARGET_FILE_DIR:tppinn-mpi>;PATH=path_list_prepend:$<TARGET_FILE_DIR:${program}>")
endfunction()

set(scripts control data_files dimensions docs eval family folder formats initial input inverse jobs memory networks package plot python reference restart site states status tables training trust)
foreach(name IN LISTS scripts)
  add_pytests(cli-${name} tppinn-mpi cpu test_${name}.py)
endforeach()

if(gpu_count GREATER 0)
  add_pytests(gpu-cli-choice ${gpu_program} auto test_gpu.py)
  # Some of each kind of work. All of them would take the stand-in too long.
  set(meets "test_training.py::test_the_default_tolerance_is_met")
  set(knows "test_dimensions.py::test_patches_meet_the_tolerance_and_know_it")
  add_pytests(gpu-cli-sampled ${gpu_program} cuda
    "${meets}[dirichlet]" "${meets}[system]" "${meets}[a plain network]" "${meets}[float32]"
    "test_inverse.py::test_clean_data_give_the_unknowns_and_the_missing_initial_state"
    "test_restart.py::test_an_interrupted_run_equals_an_uninterrupted_one[settings0-2-10]"
    "test_eval.py::test_derivatives_come_from_the_stage_files_alone"
    "test_tables.py::test_a_measured_boundary_value_drives_the_solution[mlp]"
    "test_networks.py::test_soap_restarts_bit_for_bit_with_its_layers_shared_out[float32]"
    "test_formats.py")
  add_pytests(gpu-cli-batched ${gpu_program} cuda
    "${knows}[cylinder]" "${knows}[heated plate]"
    "test_tables.py::test_a_potential_in_two_arguments_is_the_formula_that_it_samples"
    "test_dimensions.py::test_a_volume_is_written_evaluated_and_read_again"
    "test_dimensions.py::test_batched_patches_restart_bit_for_bit[auto]"
    "test_dimensions.py::test_more_ranks_than_patches_give_the_same_answer")
endif()
