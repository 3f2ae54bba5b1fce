# How all of our own code is compiled. There is no -march: the kernels choose their instruction set
# when the program runs.
add_library(tppinn_options INTERFACE)
target_compile_options(tppinn_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-fno-math-errno;$<$<BOOL:${TPPINN_WERROR}>:-Werror>>"
  "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${TPPINN_WERROR}>>:--Werror=all-warnings>")

if(TPPINN_CUDA AND TPPINN_WERROR AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # The optimiser's guesses about inlined library code change with PyTorch's wheel. They are errors
  # in the CPU build, which compiles the same files.
  foreach(guess IN ITEMS array-bounds free-nonheap-object maybe-uninitialized nonnull restrict
                         stringop-overflow stringop-overread use-after-free)
    target_compile_options(tppinn_options INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wno-error=${guess}>)
  endforeach()
endif()

if(TPPINN_SANITIZE)
  target_compile_options(tppinn_options INTERFACE -D_GLIBCXX_ASSERTIONS
    -fsanitize=${TPPINN_SANITIZE},float-cast-overflow -fno-sanitize-recover=all)
endif()

# Compiles the target's files in each folder as one, since most of a file's time goes to the headers
# and templates that they share. So two files of one folder cannot use one private name.
function(tppinn_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "[.]cpp$")
  list(REMOVE_ITEM sources ${ARGN} "")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# A target of its own: a CUDA Kokkos sends every file that links it through nvcc.
add_library(tppinn_kokkos STATIC reference/spectral/kernels.cpp)
target_include_directories(tppinn_kokkos PRIVATE ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(tppinn_kokkos PRIVATE $<BUILD_INTERFACE:tppinn_options> Kokkos::kokkos)
if(CUDA IN_LIST Kokkos_DEVICES)
  # Kokkos' own launcher, which swaps in nvcc, passes over a command that starts with ccache.
  set_target_properties(tppinn_kokkos PROPERTIES CXX_COMPILER_LAUNCHER "")
endif()
if(Kokkos_COMPILE_LANGUAGE STREQUAL CUDA)
  set_source_files_properties(reference/spectral/kernels.cpp PROPERTIES LANGUAGE CUDA)
  set_target_properties(tppinn_kokkos PROPERTIES CUDA_STANDARD 20)
endif()

add_library(tppinn STATIC
  adapt/budget.cpp adapt/controller.cpp adapt/ledger.cpp adapt/network_controller.cpp adapt/patch_controller.cpp
  adapt/outlook.cpp adapt/planning.cpp adapt/refinement.cpp adapt/stopping.cpp
  chebyshev/basis.cpp chebyshev/block_jacobi.cpp chebyshev/coarse_space.cpp
  chebyshev/gauss_newton.cpp chebyshev/interfaces.cpp
  chebyshev/least_squares.cpp chebyshev/mesh.cpp chebyshev/norms.cpp chebyshev/preconditioner.cpp
  chebyshev/projection.cpp
  chebyshev/quadrature.cpp chebyshev/residual_batch.cpp chebyshev/residual_blocks.cpp
  chebyshev/schur_solver.cpp chebyshev/series_map.cpp chebyshev/shared_matrix.cpp chebyshev/splitting.cpp
  chebyshev/summation.cpp
  comm/communicator.cpp comm/placement.cpp
  compute/batched.cpp compute/cpu/simd_backend.cpp compute/device.cpp compute/program.cpp compute/tensor.cpp
  expr/calculus.cpp expr/calls.cpp expr/enclosure.cpp expr/graph.cpp expr/jumps.cpp expr/scope.cpp expr/spelling.cpp
  expr/spline.cpp expr/syntax.cpp expr/table.cpp expr/tape.cpp expr/value.cpp
  inverse/inference.cpp inverse/misfit.cpp
  io/advice.cpp io/archive.cpp io/csv.cpp io/csv_text.cpp io/data_file.cpp io/files.cpp io/layout.cpp io/outline.cpp
  loss/gram_builder.cpp loss/loss.cpp loss/sampler.cpp loss/sweep.cpp
  march/batched_trainer.cpp march/bench.cpp march/companion.cpp march/consensus.cpp march/grids.cpp march/integrals.cpp
  march/marcher.cpp march/memory.cpp
  march/reference_solution.cpp march/run.cpp march/sampled_trainer.cpp march/solution.cpp
  march/solution_writer.cpp march/summary.cpp march/table_ranges.cpp march/trained_run.cpp march/verdict.cpp march/version.cpp
  network/encoding.cpp network/evaluate.cpp network/formula.cpp network/initialization.cpp network/jet_layout.cpp network/model.cpp
  network/partition.cpp network/polynomials.cpp network/series.cpp network/slopes.cpp network/storage.cpp
  network/tile.cpp
  optimize/adam.cpp optimize/cholesky.cpp optimize/damped_system.cpp optimize/lbfgs.cpp
  optimize/levenberg_marquardt.cpp optimize/line_search.cpp optimize/optimizer.cpp optimize/soap.cpp
  problem/check_boundary.cpp problem/config.cpp problem/face.cpp problem/features.cpp problem/grid.cpp
  problem/gridded_rows.cpp problem/initial_states.cpp problem/layers.cpp problem/lopatinskii.cpp
  problem/principal_part.cpp problem/problem.cpp problem/read_boundary.cpp problem/read_family.cpp problem/read_initial.cpp
  problem/read_inverse.cpp problem/read_names.cpp problem/read_problem.cpp problem/read_table.cpp problem/read_training.cpp
  problem/scales.cpp problem/section.cpp problem/toml.cpp
  reference/exact.cpp reference/file.cpp reference/spectral/combination.cpp reference/spectral/descent.cpp
  reference/spectral/dispersion.cpp reference/spectral/grid.cpp reference/spectral/hamiltonian.cpp
  reference/spectral/launch.cpp reference/spectral/resampler.cpp reference/spectral/solution.cpp
  reference/spectral/vault.cpp reference/spectral/drive.cpp reference/spectral/fourier.cpp reference/spectral/ground_state.cpp
  reference/spectral/phi.cpp reference/spectral/refinement.cpp reference/spectral/run.cpp
  reference/spectral/schedule.cpp reference/spectral/stepper.cpp reference/spectral/system.cpp
  reference/spectral/transform.cpp reference/spectral/walls.cpp
  stage/ansatz.cpp stage/blocks.cpp stage/design.cpp stage/footprint.cpp stage/growth.cpp stage/handoff.cpp
  stage/interfaces.cpp stage/measurement.cpp stage/records.cpp stage/scaling.cpp stage/slab.cpp
  stage/stage.cpp stage/waves.cpp
  store/checkpoint.cpp store/folder.cpp store/history.cpp store/identity.cpp store/inventory.cpp
  store/recovery.cpp)
if(TPPINN_CUDA)
  target_sources(tppinn PRIVATE compute/cuda/gpu.cpp compute/cuda/launch.cu comm/nccl.cpp)
else()
  target_sources(tppinn PRIVATE compute/cuda/no_gpu.cpp comm/no_nccl.cpp)
endif()
target_sources(tppinn PRIVATE reference/spectral/$<IF:$<BOOL:${TPPINN_FFTW}>,fftw,no_fftw>.cpp)
target_include_directories(tppinn PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_link_libraries(tppinn PUBLIC tppinn_dependencies PRIVATE $<BUILD_INTERFACE:tppinn_options> tppinn_kokkos)
target_compile_features(tppinn INTERFACE cxx_std_20)
# LibTorch's tensor is most of what the compiler has to read.
target_precompile_headers(tppinn PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/precompiled.hpp>")
set(alone compute/cpu/simd_backend.cpp march/version.cpp problem/toml.cpp)
set_source_files_properties(${alone} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
# The linker leaves out these three where the tests' stand-in for a GPU defines the same.
tppinn_compile_by_folder(tppinn ${alone} compute/cuda/no_gpu.cpp comm/no_nccl.cpp reference/spectral/launch.cpp)
if(TPPINN_SANITIZE)
  target_link_options(tppinn INTERFACE -fsanitize=${TPPINN_SANITIZE})
  # With every check, the unrolled kernels take many minutes to compile. No fuzzer reaches them.
  set_property(SOURCE compute/cpu/simd_backend.cpp PROPERTY COMPILE_OPTIONS -fno-sanitize=all
    "$<$<CXX_COMPILER_ID:GNU>:-fsanitize=address;-fno-sanitize-address-use-after-scope;-g0>")
  # toml++ casts a small number's logarithm to a width, which only decides where a line breaks.
  set_property(SOURCE problem/toml.cpp PROPERTY COMPILE_OPTIONS -fno-sanitize=float-cast-overflow)
endif()
set_source_files_properties(march/version.cpp PROPERTIES COMPILE_DEFINITIONS TPPINN_VERSION="${PROJECT_VERSION}")

# The tests link these objects too.
add_library(tppinn_app OBJECT
  app/device_choice.cpp app/display.cpp app/eval.cpp app/main.cpp app/options.cpp app/reports.cpp
  app/signals.cpp)
target_include_directories(tppinn_app PRIVATE .)
target_link_libraries(tppinn_app PUBLIC tppinn PRIVATE tppinn_options)
target_precompile_headers(tppinn_app REUSE_FROM tppinn)
tppinn_compile_by_folder(tppinn_app)

add_executable(tppinn-mpi)
target_link_libraries(tppinn-mpi PRIVATE tppinn_app)

# One file that Python runs, beside the program.
find_program(TPPINN_PYTHON python3)
if(TPPINN_PYTHON)
  set(plot ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tppinn-plot)
  file(GLOB_RECURSE modules python/*.py)
  add_custom_command(OUTPUT ${plot} DEPENDS ${modules} VERBATIM
    COMMAND ${TPPINN_PYTHON} -m zipapp ${CMAKE_CURRENT_SOURCE_DIR}/python --main tppinn.plot.cli:main
            --python "/usr/bin/env python3" --output ${plot})
  add_custom_target(tppinn_plot ALL DEPENDS ${plot})
  install(PROGRAMS ${plot} TYPE BIN)
endif()
