# The tarball, and what makes it and the wheel self-contained. scripts/package drives both.

set(CUMEMTRACE_BUNDLE_FROM "" CACHE PATH
    "A conda environment whose libraries are copied into the installed tree")
if(CUMEMTRACE_BUNDLE_FROM)
  install(CODE "set(CONDA_PREFIX \"${CUMEMTRACE_BUNDLE_FROM}\")")
  install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/bundle_libraries.cmake)
endif()

install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/cumemtrace)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/cumemtrace)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME cumemtrace-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
