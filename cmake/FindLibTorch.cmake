# LibTorch, as the target LibTorch::LibTorch; with TPPINN_CUDA, its CUDA half and
# NCCL too. It looks in LibTorch_ROOT, then in CMAKE_PREFIX_PATH, then in the torch package of the
# Python on PATH. PyTorch's own CMake package is not used: it takes over the CUDA flags, and asks
# for cuDNN and other libraries that we never call.

if(NOT LibTorch_ROOT)
  find_program(LibTorch_PYTHON python3)
  execute_process(
    COMMAND ${LibTorch_PYTHON} -c
            "import importlib.util as u; print(*u.find_spec('torch').submodule_search_locations)"
    OUTPUT_VARIABLE python_torch OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()

set(parts torch_cpu c10)
if(TPPINN_CUDA)
  list(APPEND parts torch_cuda c10_cuda)
endif()
list(GET parts -2 deciding_part)
find_library(LibTorch_${deciding_part}_LIBRARY ${deciding_part} HINTS ${python_torch}/lib)
cmake_path(GET LibTorch_${deciding_part}_LIBRARY PARENT_PATH library_folder)
cmake_path(GET library_folder PARENT_PATH root)

find_path(LibTorch_INCLUDE_DIR ATen/core/Tensor.h PATHS ${root}/include NO_DEFAULT_PATH)
foreach(part IN LISTS parts)
  find_library(LibTorch_${part}_LIBRARY ${part} PATHS ${library_folder} NO_DEFAULT_PATH)
  list(APPEND required LibTorch_${part}_LIBRARY)
endforeach()
if(TPPINN_CUDA)
  set(major ${CUDAToolkit_VERSION_MAJOR})
  if(LibTorch_c10_cuda_LIBRARY)
    file(STRINGS ${LibTorch_c10_cuda_LIBRARY} runtime REGEX "^libcudart[^.]*[.]so[.][0-9]+" LIMIT_COUNT 1)
    if(runtime MATCHES "[.]so[.]([0-9]+)" AND NOT CMAKE_MATCH_1 EQUAL major)
      message(FATAL_ERROR "The LibTorch in ${root} is built for CUDA ${CMAKE_MATCH_1}, and the toolkit in "
                          "${CUDAToolkit_BIN_DIR} is ${CUDAToolkit_VERSION}. Their major versions must agree.")
    endif()
  endif()

  # The libraries that LibTorch loads anyway, so that a process never holds two: we borrow its
  # streams and handles. They come before CMAKE_PREFIX_PATH, where a module may have put others.
  set(bundles nccl cu${major} cuda_runtime cublas)  # a wheel for CUDA 12 has the last two
  list(TRANSFORM bundles PREPEND ${root}/../nvidia/)
  find_path(LibTorch_NCCL_INCLUDE_DIR nccl.h PATHS ${bundles} PATH_SUFFIXES include NO_DEFAULT_PATH)
  find_path(LibTorch_NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  foreach(part IN ITEMS nccl cudart cublas cublasLt)
    set(names lib${part}.so.${major} ${part})
    if(part STREQUAL "nccl")
      set(names libnccl.so.2 nccl)
    endif()
    find_library(LibTorch_${part}_LIBRARY NAMES ${names} PATHS ${bundles} ${root} PATH_SUFFIXES lib NO_DEFAULT_PATH)
    find_library(LibTorch_${part}_LIBRARY NAMES ${names} HINTS ${CUDAToolkit_LIBRARY_DIR})
    list(APPEND required LibTorch_${part}_LIBRARY)
  endforeach()
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibTorch REQUIRED_VARS ${required} LibTorch_INCLUDE_DIR)

if(LibTorch_FOUND AND NOT TARGET LibTorch::LibTorch)
  add_library(LibTorch::LibTorch INTERFACE IMPORTED)
  target_include_directories(LibTorch::LibTorch INTERFACE ${LibTorch_INCLUDE_DIR})
  foreach(library IN LISTS required)
    target_link_libraries(LibTorch::LibTorch INTERFACE ${${library}})
  endforeach()
  # LibTorch finds its own dependencies when it is loaded.
  target_link_options(LibTorch::LibTorch INTERFACE $<HOST_LINK:LINKER:--allow-shlib-undefined>)
  # Ahead of MPI's run path, whose folder may hold another LibTorch.
  target_link_options(LibTorch::LibTorch INTERFACE $<HOST_LINK:LINKER:-rpath=${library_folder}>)
  if(TPPINN_CUDA)
    target_include_directories(LibTorch::LibTorch INTERFACE
                               ${LibTorch_NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
    # RPATH comes before LD_LIBRARY_PATH, where `module load cuda` puts another cuBLAS; RUNPATH does not.
    target_link_options(LibTorch::LibTorch INTERFACE $<HOST_LINK:LINKER:--disable-new-dtags>)
  endif()
endif()
