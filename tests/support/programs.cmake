# Builds the CUDA programs that the end-to-end tests run.
#
#   cmt_test_program(NAME SOURCES file...   .c and .cpp go to the host compiler, .cu to nvcc
#                    [STATIC_TOO]           also link it with the static runtimes
#                    [NO_RUNTIME]           do not link the CUDA runtime
#                    [DRIVER]               link with -lcuda
#                    [LIBRARY]              make libNAME.so instead of a program
#                    [GPU_ONLY]             leave it out of the default build
#                    [OPTIONS flag...]      for the compiler, after the default -g -O0
#                    [LINK item...])        for the linker; may name another LIBRARY
#
# The target NAME builds tests/shared/NAME, which runs on a GPU or on the simulator, and with
# STATIC_TOO tests/sim-static/NAME. The target gpu_test_programs adds tests/static/NAME, linked
# with NVIDIA's static runtime.

find_package(CUDAToolkit REQUIRED)
add_custom_target(gpu_test_programs)

# Global, so that samples/ and bench/ can use what was found here.
set_property(GLOBAL PROPERTY CMT_NVCC ${CUDAToolkit_NVCC_EXECUTABLE})
set_property(GLOBAL PROPERTY CMT_CUDA_INCLUDE ${CUDAToolkit_INCLUDE_DIRS})

add_library(cmt_runtime_shared INTERFACE)
add_library(cmt_runtime_static INTERFACE)
add_library(cmt_runtime_sim-static INTERFACE)
add_library(cmt_driver INTERFACE)
if(CMAKE_CROSSCOMPILING)
  # The toolkit's headers serve any processor; its libraries do not.
  target_link_libraries(cmt_runtime_shared INTERFACE sim_cudart)
  target_link_libraries(cmt_driver INTERFACE sim_cuda)
else()
  get_filename_component(toolkit_libraries ${CUDA_cudart_LIBRARY} DIRECTORY)
  target_link_libraries(cmt_runtime_shared INTERFACE
    ${CUDA_cudart_LIBRARY} -Wl,-rpath,${toolkit_libraries})
  target_link_libraries(cmt_driver INTERFACE ${CUDA_cuda_driver_LIBRARY})
endif()
target_link_libraries(cmt_runtime_static INTERFACE ${CUDA_cudart_static_LIBRARY} rt)
target_link_libraries(cmt_runtime_sim-static INTERFACE sim_cudart_static)

function(cmt_compile_cuda name source options result)
  get_property(nvcc GLOBAL PROPERTY CMT_NVCC)
  get_filename_component(path ${source} ABSOLUTE)
  get_filename_component(stem ${source} NAME_WE)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.${stem}.o)
  if(CMAKE_CROSSCOMPILING)
    get_property(cuda_include GLOBAL PROPERTY CMT_CUDA_INCLUDE)
    list(TRANSFORM cuda_include PREPEND -I)
    list(APPEND options -ccbin ${CMAKE_CXX_COMPILER} ${cuda_include})
  endif()
  add_custom_command(OUTPUT ${object} DEPENDS ${path} DEPFILE ${object}.d
    COMMAND ${nvcc} -g -Xcompiler -fPIC -I${PROJECT_SOURCE_DIR}/include ${options}
            -MMD -MF ${object}.d -c ${path} -o ${object}
    VERBATIM)
  set(${result} ${object} PARENT_SCOPE)
endfunction()

# Links one variant. It reads the arg_* and objects of cmt_test_program, its only caller.
function(cmt_link_variant name variant)
  set(target ${name}.${variant})
  if(arg_LIBRARY)
    add_library(${target} SHARED EXCLUDE_FROM_ALL ${objects})
  else()
    add_executable(${target} EXCLUDE_FROM_ALL ${objects})
  endif()
  add_dependencies(${target} ${name}.objects)
  # RUNPATH yields to LD_LIBRARY_PATH, which selects the simulator. CMake's own search path is
  # left out, since it would lead to the driver's stub.
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} LINKER_LANGUAGE ${language}
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/${variant}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/${variant})
  target_link_options(${target} PRIVATE LINKER:--enable-new-dtags,--as-needed)
  foreach(item IN LISTS arg_LINK)
    if(TARGET ${item}.${variant})
      set(item ${item}.${variant})
    endif()
    target_link_libraries(${target} PRIVATE ${item})
  endforeach()
  if(NOT arg_NO_RUNTIME)
    target_link_libraries(${target} PRIVATE cmt_runtime_${variant})
  endif()
  if(arg_DRIVER)
    target_link_libraries(${target} PRIVATE cmt_driver)
  endif()
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

function(cmt_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC_TOO;NO_RUNTIME;DRIVER;LIBRARY;GPU_ONLY" ""
                        "SOURCES;OPTIONS;LINK")
  set(language C)
  if(arg_SOURCES MATCHES "\\.(cpp|cu)(;|$)")
    set(language CXX)
  endif()

  set(objects)
  set(host_sources)
  foreach(source IN LISTS arg_SOURCES)
    if(source MATCHES "\\.cu$")
      cmt_compile_cuda(${name} ${source} "${arg_OPTIONS}" object)
      list(APPEND objects ${object})
    else()
      list(APPEND host_sources ${source})
    endif()
  endforeach()
  if(host_sources)
    get_property(cuda_include GLOBAL PROPERTY CMT_CUDA_INCLUDE)
    add_library(${name}.objects OBJECT EXCLUDE_FROM_ALL ${host_sources} ${objects})
    target_include_directories(${name}.objects PRIVATE ${PROJECT_SOURCE_DIR}/include)
    target_include_directories(${name}.objects SYSTEM PRIVATE ${cuda_include})
    target_compile_definitions(${name}.objects PRIVATE _GNU_SOURCE)
    set_target_properties(${name}.objects PROPERTIES CXX_STANDARD 17)
    target_compile_options(${name}.objects PRIVATE -g -O0 -Wall ${arg_OPTIONS})
    list(APPEND objects $<TARGET_OBJECTS:${name}.objects>)
  else()
    add_custom_target(${name}.objects DEPENDS ${objects})
  endif()

  if(arg_GPU_ONLY)
    add_custom_target(${name})
  else()
    add_custom_target(${name} ALL)
  endif()
  cmt_link_variant(${name} shared)
  add_dependencies(${name} ${name}.shared)
  add_dependencies(gpu_test_programs ${name})
  if(arg_STATIC_TOO AND NOT arg_GPU_ONLY AND TARGET sim_cudart_static)
    cmt_link_variant(${name} sim-static)
    add_dependencies(${name} ${name}.sim-static)
  endif()
  if(arg_STATIC_TOO)
    cmt_link_variant(${name} static)
    add_dependencies(gpu_test_programs ${name}.static)
  endif()
endfunction()
