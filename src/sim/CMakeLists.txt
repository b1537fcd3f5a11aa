# Drop-in replacements for NVIDIA's libraries, under their file names and symbol versions.
set(sim_dir ${CUMEMTRACE_LIB_DIR}/cumemtrace/sim)
file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.c)
file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.c)

# Each library binds its own symbols, as the real ones do, and finds the others beside itself.
function(sim_library target name version)
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE cmt_settings Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX .so.${version} LIBRARY_OUTPUT_DIRECTORY ${sim_dir}
    INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} LIBRARY DESTINATION lib/cumemtrace/sim)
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

sim_library(sim_cuda cuda 1 ${driver_sources})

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

add_custom_target(sim DEPENDS sim_cudart sim_cudart12 sim_cupti sim_cupti12 sim_nvml)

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
