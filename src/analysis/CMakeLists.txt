pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)
find_package(ZLIB REQUIRED)
find_library(LIBIBERTY NAMES iberty REQUIRED)
find_path(LIBIBERTY_INCLUDE demangle.h PATH_SUFFIXES libiberty REQUIRED)

cmt_sources(sources)
add_library(cmt_analysis STATIC ${sources})
target_include_directories(cmt_analysis SYSTEM PRIVATE ${LIBIBERTY_INCLUDE})
target_link_libraries(cmt_analysis
  PUBLIC cmt_common cmt_recording cmt_report
  PRIVATE PkgConfig::LIBDW ${LIBIBERTY} ZLIB::ZLIB ${CMAKE_DL_LIBS} m)

set(rules ${CMAKE_CURRENT_SOURCE_DIR}/blame/rules.txt)
set_source_files_properties(blame/rules.c PROPERTIES
  OBJECT_DEPENDS ${rules} COMPILE_DEFINITIONS CMT_RULES_FILE="${rules}")
