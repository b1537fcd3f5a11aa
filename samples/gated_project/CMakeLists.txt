# A project whose test fails on a new leak, with or without a GPU:
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/cumemtrace/is -DCUMEMTRACE_SIMULATE=ON
#   cmake --build build && ctest --test-dir build --output-on-failure
cmake_minimum_required(VERSION 3.20)
project(gated_project LANGUAGES CUDA)

find_package(cumemtrace REQUIRED)
enable_testing()

add_executable(scale scale.cu)
target_compile_options(scale PRIVATE -g)
# The simulator needs what `nvcc -cudart shared` gives. On a GPU either runtime will do.
set_target_properties(scale PROPERTIES CUDA_RUNTIME_LIBRARY Shared)

cumemtrace_add_test(NAME scale COMMAND scale 50 BASELINE leaks.baseline)
