# Drop-in replacements for NVIDIA's libraries, under their file names and symbol versions.
set(sim_dir ${CUMEMTRACE_LIB_DIR}/cumemtrace/sim)
file(GLOB_RECURSE driver_sources CONFIGURE_DEPENDS driver/*.c)
file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.c)

# Each library binds its own symbols, as the real ones do, and finds the others beside itself.
function(sim_library target name version)
  string(JOIN / folder cumemtrace/sim ${subfolder})
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE cmt_settings Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX .so.${version} LIBRARY_OUTPUT_DIRECTORY ${CUMEMTRACE_LIB_DIR}/${folder}
    INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} LIBRARY DESTINATION lib/${folder})
endfunction()

function(sim_versioned_library target name version)
  sim_library(${target} ${name} ${version} ${ARGN})
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "lib${name}.so.${version} { global: *; };\n")
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
endfunction()

# NVIDIA's runtime has no debug information, so a stack shows no source line inside it.
function(sim_runtime target version)
  target_compile_definitions(${target} PRIVATE CUDASIM_RUNTIME=${version})
  target_compile_options(${target} PRIVATE -g0)
  add_dependencies(${target} sim_cuda)
endfunction()

sim_library(sim_cuda cuda 1 ${driver_sources} image.c)

sim_versioned_library(sim_cudart cudart 13 ${runtime_sources})
sim_versioned_library(sim_cudart12 cudart 12 ${runtime_sources})
sim_runtime(sim_cudart 13)
sim_runtime(sim_cudart12 12)

sim_versioned_library(sim_cupti cupti 13 cupti.c)
sim_versioned_library(sim_cupti12 cupti 12 cupti.c)
sim_library(sim_nvml nvidia-ml 1 nvml.c)
foreach(target sim_cupti sim_cupti12 sim_nvml)
  target_link_libraries(${target} PRIVATE sim_cuda)
endforeach()

# Each stand-in holds a runtime whose names stay inside it, as NVIDIA's libraries do. They are not
# optimised, since a tail call would take the name of the program's call off the stack.
add_library(sim_stand_in_base OBJECT ${runtime_sources} libraries/library.c)
target_link_libraries(sim_stand_in_base PRIVATE cmt_settings)
target_compile_definitions(sim_stand_in_base PRIVATE CUDASIM_STATIC)
target_compile_options(sim_stand_in_base PRIVATE -O0)
sim_runtime(sim_stand_in_base 13)

# sim_stand_in(NAME VERSION CUDA_VERSION SOURCE...)
function(sim_stand_in name version cuda)
  set(target sim_${name}${version})
  set(subfolder libraries)
  list(TRANSFORM ARGN PREPEND libraries/)
  sim_versioned_library(${target} ${name} ${version} ${ARGN} $<TARGET_OBJECTS:sim_stand_in_base>)
  target_compile_options(${target} PRIVATE -O0)
  target_link_options(${target} PRIVATE LINKER:--gc-sections)
  sim_runtime(${target} ${cuda})
endfunction()

sim_stand_in(cublas 12 12 cublas.c)
sim_stand_in(cublas 13 13 cublas.c)
sim_stand_in(cublasLt 12 12 cublas_lt.c)
sim_stand_in(cublasLt 13 13 cublas_lt.c)
sim_stand_in(cufft 11 12 cufft.c)
sim_stand_in(cufft 12 13 cufft.c)
sim_stand_in(cudnn 9 13 cudnn.c cudnn_rnn.c cudnn_shapes.c)
sim_stand_in(nccl 2 13 nccl.c)
sim_stand_in(curand 10 13 curand.c)

file(GLOB loader_sources CONFIGURE_DEPENDS loader/*.c loader/*.S)
sim_library(sim_loader cudasim_loader 1 ${loader_sources})

get_directory_property(libraries BUILDSYSTEM_TARGETS)
add_custom_target(sim DEPENDS ${libraries})

if(CUMEMTRACE_TESTS)
  # One object whose only global names are the API's, so that the rest cannot clash with a program's.
  add_library(sim_cudart_objects OBJECT ${runtime_sources})
  target_link_libraries(sim_cudart_objects PRIVATE cmt_settings)
  target_compile_definitions(sim_cudart_objects PRIVATE CUDASIM_STATIC)
  # The test programs are compiled with the toolkit's headers, so it has the toolkit's version.
  find_package(CUDAToolkit REQUIRED)
  sim_runtime(sim_cudart_objects ${CUDAToolkit_VERSION_MAJOR})
  add_custom_command(OUTPUT cudart_static.o
    COMMAND ${CMAKE_LINKER} -r -o cudart_static.o $<TARGET_OBJECTS:sim_cudart_objects>
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=cuda* --keep-global-symbol=__cuda*
            cudart_static.o
    DEPENDS sim_cudart_objects $<TARGET_OBJECTS:sim_cudart_objects>
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(sim_cudart_static STATIC cudart_static.o)
  target_link_libraries(sim_cudart_static INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(sim_cudart_static PROPERTIES
    LINKER_LANGUAGE C OUTPUT_NAME cudart_static ARCHIVE_OUTPUT_DIRECTORY ${sim_dir})
endif()
