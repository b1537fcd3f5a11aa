cmake_minimum_required(VERSION 3.20)
project(cumemtrace VERSION 0.1.0 DESCRIPTION "CUDA memory leak tracer" LANGUAGES C ASM)

option(CUMEMTRACE_TESTS "Build the tests and samples" OFF)
set(CUMEMTRACE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# The build folder has the installed layout (bin, lib, include), so either works wherever it is.
set(CUMEMTRACE_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(CUMEMTRACE_LIB_DIR ${PROJECT_BINARY_DIR}/lib)
configure_file(include/cumemtrace.h ${PROJECT_BINARY_DIR}/include/cumemtrace.h COPYONLY)
install(FILES include/cumemtrace.h DESTINATION include)

# Compiler settings that every part of the product links to.
add_library(cmt_settings INTERFACE)
target_include_directories(cmt_settings INTERFACE src include)
target_compile_definitions(cmt_settings INTERFACE _GNU_SOURCE CMT_VERSION="${PROJECT_VERSION}")
target_compile_options(cmt_settings INTERFACE
  -fvisibility=hidden -ffunction-sections -fdata-sections
  $<$<COMPILE_LANGUAGE:C>:-Wall -Wextra -Wconversion -Wshadow>)
if(CUMEMTRACE_SANITIZE)
  target_compile_options(cmt_settings INTERFACE
    -fsanitize=${CUMEMTRACE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(cmt_settings INTERFACE -fsanitize=${CUMEMTRACE_SANITIZE})
endif()

# The C files of the calling folder and those below it, so that a new file needs no other edit.
function(cmt_sources variable)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS *.c *.S)
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

set(parts src/common src/recording src/ledger src/preload src/report src/analysis src/render
          src/cli src/sim)
if(CUMEMTRACE_TESTS)
  enable_language(CXX)
  enable_testing()
  list(APPEND parts tests samples)
endif()
foreach(part IN LISTS parts)
  add_subdirectory(${part})
endforeach()
include(cmake/packaging.cmake)
