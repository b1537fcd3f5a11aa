# The native stack code by itself, with a stand-in for the ledger.
file(GLOB stack_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/preload/stack/*.c)
foreach(name dynamic_section exports loader loader_error say settings)
  list(APPEND stack_sources ${PROJECT_SOURCE_DIR}/src/preload/system/${name}.c)
endforeach()
list(APPEND stack_sources ${PROJECT_SOURCE_DIR}/src/recording/binary_copies.c)
add_library(stack_probe SHARED probe.c ${stack_sources})
target_link_libraries(stack_probe PRIVATE cmt_common Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(stack_probe PRIVATE LINKER:--wrap=unwinder_walk,--wrap=dlopen,-z,now)
set_target_properties(stack_probe PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/shared)

function(stack_program name source)
  cmt_test_program(stack_${name} SOURCES ${source} NO_RUNTIME ${ARGN})
  target_link_libraries(stack_${name}.shared PRIVATE stack_probe)
  add_dependencies(stack_programs stack_${name})
endfunction()

add_custom_target(stack_programs)
foreach(level O0 O2)
  foreach(pointer omit no-omit)
    stack_program(shapes_${level}_${pointer} shapes.c OPTIONS -${level} -f${pointer}-frame-pointer)
  endforeach()
endforeach()
# Unwind tables as old compilers wrote them, in a program at a fixed address.
stack_program(shapes_old shapes.c LINK -no-pie
  OPTIONS -O2 -fno-pic $<$<C_COMPILER_ID:GNU>:-fno-dwarf2-cfi-asm>)
stack_program(hazards hazards.c LINK -Wl,-z,now)
stack_program(plugin_a plugin.c LIBRARY OPTIONS -O2 -DROOM=16 LINK -Wl,--build-id)
stack_program(plugin_b plugin.c LIBRARY OPTIONS -O2 -DROOM=96 LINK -Wl,--build-id=none)
