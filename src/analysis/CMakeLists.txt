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

# libiberty's Rust demangler is under the LGPL, so it is a library of its own and is not linked in.
set(empty_source ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
file(CONFIGURE OUTPUT ${empty_source} CONTENT "")
add_library(rust_demangle MODULE ${empty_source})
target_link_libraries(rust_demangle PRIVATE ${LIBIBERTY})
target_link_options(rust_demangle PRIVATE LINKER:--undefined=rust_demangle,-z,defs)
set_target_properties(rust_demangle PROPERTIES
  OUTPUT_NAME iberty-rust LIBRARY_OUTPUT_DIRECTORY ${CUMEMTRACE_LIB_DIR}/cumemtrace)
install(TARGETS rust_demangle DESTINATION lib/cumemtrace)
add_dependencies(cmt_analysis rust_demangle)

set(known_code ${CMAKE_CURRENT_SOURCE_DIR}/blame/known_code.txt)
set_source_files_properties(blame/known_code.c PROPERTIES
  OBJECT_DEPENDS ${known_code} COMPILE_DEFINITIONS CMT_KNOWN_CODE_FILE="${known_code}")
