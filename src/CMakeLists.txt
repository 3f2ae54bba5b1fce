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

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "^app/|^compute/cuda/|nccl[.]cpp$|spectral/kernels[.]cpp$")
add_library(tppinn STATIC ${sources})
if(TPPINN_CUDA)
  target_sources(tppinn PRIVATE compute/cuda/gpu.cpp compute/cuda/launch.cu comm/nccl.cpp)
else()
  target_sources(tppinn PRIVATE compute/cuda/no_gpu.cpp comm/no_nccl.cpp)
endif()
target_include_directories(tppinn PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_link_libraries(tppinn PUBLIC tppinn_dependencies PRIVATE $<BUILD_INTERFACE:tppinn_options> tppinn_kokkos)
target_compile_features(tppinn INTERFACE cxx_std_20)
# LibTorch's tensor is most of what the compiler has to read.
target_precompile_headers(tppinn PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/precompiled.hpp>")
set_source_files_properties(compute/cpu/simd_backend.cpp march/version.cpp problem/toml.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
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
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} app/*.cpp)
add_library(tppinn_app OBJECT ${sources})
target_include_directories(tppinn_app PRIVATE .)
target_link_libraries(tppinn_app PUBLIC tppinn PRIVATE tppinn_options)
target_precompile_headers(tppinn_app REUSE_FROM tppinn)

add_executable(tppinn-mpi)
target_link_libraries(tppinn-mpi PRIVATE tppinn_app)

# One file that Python runs, beside the program.
find_program(TPPINN_PYTHON python3)
if(TPPINN_PYTHON)
  set(plot ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tppinn-plot)
  set(modules __init__.py cli.py curves.py fields.py run.py)
  list(TRANSFORM modules PREPEND plot/tppinn_plot/)
  add_custom_command(OUTPUT ${plot} DEPENDS ${modules} VERBATIM
    COMMAND ${TPPINN_PYTHON} -m zipapp ${CMAKE_CURRENT_SOURCE_DIR}/plot --main tppinn_plot.cli:main
            --python "/usr/bin/env python3" --output ${plot})
  add_custom_target(tppinn_plot ALL DEPENDS ${plot})
  install(PROGRAMS ${plot} TYPE BIN)
endif()
