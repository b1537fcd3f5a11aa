pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(cumemtrace_cli ${sources})
target_link_libraries(cumemtrace_cli PRIVATE
  cmt_analysis cmt_render cmt_report cmt_recording cmt_common PkgConfig::LIBELF ${CMAKE_DL_LIBS} m)
target_link_options(cumemtrace_cli PRIVATE LINKER:--gc-sections)
set_target_properties(cumemtrace_cli PROPERTIES
  OUTPUT_NAME cumemtrace RUNTIME_OUTPUT_DIRECTORY ${CUMEMTRACE_BIN_DIR}
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../lib/cumemtrace)
install(TARGETS cumemtrace_cli DESTINATION bin)
