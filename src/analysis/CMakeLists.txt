pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)
find_library(LIBIBERTY NAMES iberty REQUIRED)
find_path(LIBIBERTY_INCLUDE demangle.h PATH_SUFFIXES libiberty REQUIRED)

cmt_sources(sources)
if(NOT sources)
  return()
endif()
add_library(cmt_analysis STATIC ${sources})
target_include_directories(cmt_analysis SYSTEM PRIVATE ${LIBIBERTY_INCLUDE})
target_link_libraries(cmt_analysis
  PUBLIC cmt_common $<TARGET_NAME_IF_EXISTS:cmt_recording> $<TARGET_NAME_IF_EXISTS:cmt_report>
  PRIVATE PkgConfig::LIBDW ${LIBIBERTY} m)
