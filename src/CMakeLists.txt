# How all of our own code is compiled. There is no -march: the kernels choose their instruction set
# when the program runs.
add_library(tppinn_options INTERFACE)
target_compile_options(tppinn_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-fno-math-errno;$<$<BOOL:${TPPINN_WERROR}>:-Werror>>"
  "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${TPPINN_WERROR}>>:--Werror=all-warnings>")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.cu)
list(FILTER sources EXCLUDE REGEX ^app/)
if(TPPINN_CUDA)
  list(REMOVE_ITEM sources compute/cuda/no_card.cpp comm/no_nccl.cpp)
else()
  list(REMOVE_ITEM sources compute/cuda/card.cpp compute/cuda/launch.cu comm/nccl.cpp)
endif()

add_library(tppinn STATIC ${sources})
target_include_directories(tppinn PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
target_link_libraries(tppinn PUBLIC tppinn_dependencies PRIVATE tppinn_options Kokkos::kokkos)
set_target_properties(tppinn PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
set_source_files_properties(march/version.cpp PROPERTIES COMPILE_DEFINITIONS TPPINN_VERSION="${PROJECT_VERSION}")
if(Kokkos_ENABLE_CUDA)
  set_source_files_properties(reference/spectral/kernels.cpp PROPERTIES LANGUAGE CUDA)
endif()

file(GLOB app_sources CONFIGURE_DEPENDS app/*.cpp)
add_executable(tppinn-mpi ${app_sources})
target_include_directories(tppinn-mpi PRIVATE .)
target_link_libraries(tppinn-mpi PRIVATE tppinn tppinn_options)
install(TARGETS tppinn-mpi)
