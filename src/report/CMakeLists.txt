pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson>=2.11)

cmt_sources(sources)
add_library(cmt_report STATIC ${sources})
target_link_libraries(cmt_report PUBLIC cmt_common PkgConfig::JANSSON m)

configure_file(report.schema.json ${PROJECT_BINARY_DIR}/share/cumemtrace/report.schema.json COPYONLY)
install(FILES report.schema.json DESTINATION share/cumemtrace)
