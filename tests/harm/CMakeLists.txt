# programs/TOPIC/NAME.c is the program harm-NAME, and libraries/NAME.c is libharm-NAME.so.

function(harm_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FROM" "OPTIONS")
  if(NOT arg_FROM)
    file(GLOB arg_FROM programs/*/${name}.c)
  endif()
  cmt_test_program(harm-${name} ${arg_UNPARSED_ARGUMENTS} SOURCES ${arg_FROM}
    OPTIONS -I${CMAKE_CURRENT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/tests/support ${arg_OPTIONS})
  add_dependencies(harm harm-${name})
endfunction()

add_custom_target(harm)

harm_program(first LIBRARY STATIC_TOO FROM libraries/plugin.c OPTIONS -DALLOCATE=first_allocate)
harm_program(other LIBRARY STATIC_TOO FROM libraries/plugin.c OPTIONS -DALLOCATE=other_allocate)
harm_program(upper LIBRARY NO_RUNTIME FROM libraries/layer.c OPTIONS -DDEPTH=1)
harm_program(lower LIBRARY NO_RUNTIME FROM libraries/layer.c OPTIONS -DDEPTH=2)
harm_program(early LIBRARY STATIC_TOO FROM libraries/early.c)
harm_program(counter LIBRARY NO_RUNTIME FROM libraries/counter.c)
harm_program(unwinding LIBRARY FROM libraries/unwinding.cpp)

harm_program(dlsym_scopes LINK -Wl,--no-as-needed harm-upper harm-lower)
harm_program(from_constructor STATIC_TOO LINK harm-early)
harm_program(exit_while_busy STATIC_TOO FROM programs/cuda/exit_while_busy.cu)
foreach(name plugin_host probe_for_cuda bystander)
  harm_program(${name} NO_RUNTIME)
endforeach()
foreach(name dlerror_and_errno no_context)
  harm_program(${name} DRIVER)
endforeach()
foreach(name plugin_beside_host last_error handoff capture exit_while_allocating
             exit_unannounced exit_while_capturing)
  harm_program(${name} STATIC_TOO)
endforeach()
foreach(name plugin_replaced fork_while_allocating fork_and_exit spawn ending closed_descriptors
             reaper own_handler signal_storm small_stack blocked_on_stdin cancelled broken_stderr
             many_blocks)
  harm_program(${name})
endforeach()
