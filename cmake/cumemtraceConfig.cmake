# find_package(cumemtrace) gives:
#
#   cumemtrace::cumemtrace   the command
#   cumemtrace::headers      link to it for cumemtrace.h and cumemtrace_gtest.h
#
#   cumemtrace_add_test(NAME name COMMAND target-or-program [argument...]
#                       [SIMULATE]               on the simulator; CUMEMTRACE_SIMULATE does it for all
#                       [BASELINE file]          relative to the source folder
#                       [SUPPRESSIONS file...]   likewise
#                       [OPTIONS flag...]        any others of `cumemtrace check`
#                       [WORKING_DIRECTORY folder])
#   cumemtrace_add_test(name target-or-program [argument...])
#
# The test is add_test's, run under `cumemtrace check` and labelled cumemtrace.

cmake_policy(PUSH)
cmake_policy(VERSION 3.12...3.25)

option(CUMEMTRACE_SIMULATE "Run the tests of cumemtrace_add_test on the simulated device" OFF)

if(NOT TARGET cumemtrace::cumemtrace)
  get_filename_component(_cumemtrace_root "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(_cumemtrace_root "${_cumemtrace_root}/../../.." ABSOLUTE)
  add_executable(cumemtrace::cumemtrace IMPORTED GLOBAL)
  set_target_properties(cumemtrace::cumemtrace PROPERTIES
    IMPORTED_LOCATION "${_cumemtrace_root}/bin/cumemtrace")
  add_library(cumemtrace::headers INTERFACE IMPORTED GLOBAL)
  set_target_properties(cumemtrace::headers PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_cumemtrace_root}/include")
  unset(_cumemtrace_root)
endif()

function(cumemtrace_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "SIMULATE" "NAME;BASELINE;WORKING_DIRECTORY"
                        "COMMAND;SUPPRESSIONS;OPTIONS")
  foreach(part NAME COMMAND)
    if(NOT DEFINED arg_${part} AND arg_UNPARSED_ARGUMENTS)
      if(part STREQUAL "NAME")
        list(GET arg_UNPARSED_ARGUMENTS 0 arg_NAME)
        list(REMOVE_AT arg_UNPARSED_ARGUMENTS 0)
      else()
        set(arg_COMMAND "${arg_UNPARSED_ARGUMENTS}")
        set(arg_UNPARSED_ARGUMENTS "")
      endif()
    endif()
  endforeach()
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Usage: cumemtrace_add_test(NAME name COMMAND program [argument...] "
      "[SIMULATE] [BASELINE file] [SUPPRESSIONS file...] [OPTIONS flag...] [WORKING_DIRECTORY dir])")
  endif()

  set(flags "")
  if(arg_SIMULATE OR CUMEMTRACE_SIMULATE)
    list(APPEND flags --simulate)
  endif()
  foreach(kind BASELINE SUPPRESSIONS)
    string(TOLOWER ${kind} flag)
    foreach(file IN LISTS arg_${kind})
      get_filename_component(file "${file}" ABSOLUTE)
      list(APPEND flags "--${flag}=${file}")
    endforeach()
  endforeach()

  # As in add_test, the target may be defined later.
  list(GET arg_COMMAND 0 program)
  string(LENGTH "${program}" length)
  string(SUBSTRING "${arg_COMMAND}" ${length} -1 arguments)
  if(program MATCHES "^[A-Za-z0-9_.+:-]+$")
    set(is_target "$<TARGET_EXISTS:${program}>")
    set(program "$<${is_target}:$<TARGET_FILE:${program}>>$<$<NOT:${is_target}>:${program}>")
  endif()
  if(NOT DEFINED arg_WORKING_DIRECTORY)
    set(arg_WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
  add_test(NAME "${arg_NAME}" WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}"
    COMMAND cumemtrace::cumemtrace check ${flags} ${arg_OPTIONS} -- "${program}" ${arguments})
  set_property(TEST "${arg_NAME}" APPEND PROPERTY LABELS cumemtrace)
endfunction()

cmake_policy(POP)
