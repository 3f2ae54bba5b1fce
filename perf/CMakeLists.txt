add_executable(tppinn-gemm gemm.cpp)
target_link_libraries(tppinn-gemm PRIVATE tppinn tppinn_options)
