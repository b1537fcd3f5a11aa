# A target for each reader. With clang and -DCUMEMTRACE_SANITIZE=fuzzer-no-link,... they are
# libFuzzer programs (see scripts/fuzz). Otherwise each replays its corpus, as a unit test.
add_custom_target(fuzzers)
set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
add_library(fuzz_support STATIC support.c)
target_link_libraries(fuzz_support PUBLIC cmt_analysis cmt_render cmt_report cmt_settings m)

foreach(reader recording report suppressions baseline options)
  set(name fuzz_${reader})
  add_executable(${name} ${reader}.c)
  target_link_libraries(${name} PRIVATE fuzz_support)
  add_dependencies(fuzzers ${name})
  if(CUMEMTRACE_SANITIZE MATCHES fuzzer)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${name} PRIVATE replay.c)
    file(GLOB corpus CONFIGURE_DEPENDS corpus/${reader}/*)
    add_test(NAME unit_${name} COMMAND ${name} ${corpus})
  endif()
endforeach()

pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
get_target_property(command_sources cumemtrace_cli SOURCES)
get_target_property(command_libraries cumemtrace_cli LINK_LIBRARIES)
list(FILTER command_sources EXCLUDE REGEX "/main\\.c$")
target_sources(fuzz_options PRIVATE ${command_sources})
target_link_libraries(fuzz_options PRIVATE ${command_libraries})

# That target's folder comes after this one.
cmake_language(DEFER DIRECTORY .. CALL add_dependencies unit_tests fuzzers)
