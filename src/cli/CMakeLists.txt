pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf libdw)

cmt_sources(sources)
list(FILTER sources EXCLUDE REGEX "self_test/[^/]*$")
add_executable(cumemtrace_cli ${sources})
target_link_libraries(cumemtrace_cli PRIVATE
  cmt_analysis cmt_render cmt_report cmt_recording cmt_common PkgConfig::LIBELF ${CMAKE_DL_LIBS} m)
target_link_options(cumemtrace_cli PRIVATE LINKER:--gc-sections)
set_target_properties(cumemtrace_cli PROPERTIES
  OUTPUT_NAME cumemtrace RUNTIME_OUTPUT_DIRECTORY ${CUMEMTRACE_BIN_DIR}
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../lib/cumemtrace)
install(TARGETS cumemtrace_cli DESTINATION bin)

# What `doctor` traces. Its debug information is part of the test.
add_executable(cumemtrace_self_test doctor/self_test/self_test.c)
target_link_libraries(cumemtrace_self_test PRIVATE cmt_settings ${CMAKE_DL_LIBS})
target_compile_options(cumemtrace_self_test PRIVATE -g -O0)
set_target_properties(cumemtrace_self_test PROPERTIES
  OUTPUT_NAME self-test RUNTIME_OUTPUT_DIRECTORY ${CUMEMTRACE_LIB_DIR}/cumemtrace)
install(TARGETS cumemtrace_self_test DESTINATION lib/cumemtrace)

if(NOT CMAKE_CROSSCOMPILING)
  set(manual ${CMAKE_CURRENT_BINARY_DIR}/cumemtrace.1)
  add_custom_command(OUTPUT ${manual} DEPENDS cumemtrace_cli
    COMMAND cumemtrace_cli reference man > ${manual})
  add_custom_target(cumemtrace_manual ALL DEPENDS ${manual})
  install(FILES ${manual} DESTINATION share/man/man1)
endif()

# For users' tests: find_package(cumemtrace) and the GoogleTest listener.
include(CMakePackageConfigHelpers)
set(package ${CUMEMTRACE_LIB_DIR}/cmake/cumemtrace)
configure_file(${PROJECT_SOURCE_DIR}/cmake/cumemtraceConfig.cmake ${package}/cumemtraceConfig.cmake
  COPYONLY)
write_basic_package_version_file(${package}/cumemtraceConfigVersion.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(DIRECTORY ${package} DESTINATION lib/cmake)
configure_file(${PROJECT_SOURCE_DIR}/include/cumemtrace_gtest.h
  ${PROJECT_BINARY_DIR}/include/cumemtrace_gtest.h COPYONLY)
install(FILES ${PROJECT_SOURCE_DIR}/include/cumemtrace_gtest.h DESTINATION include)
