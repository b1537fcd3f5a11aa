cmt_sources(sources)
add_library(cumemtrace SHARED ${sources})
target_link_libraries(cumemtrace PRIVATE cmt_ledger Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(cumemtrace PRIVATE CUMEMTRACE_IMPLEMENTATION)
# As in the ledger, vector moves of a call's facts would stall the loads that follow.
target_compile_options(cumemtrace PRIVATE -ftls-model=initial-exec -fno-tree-vectorize -fno-plt)
# Binding at load keeps the loader out of signal handlers and off small stacks.
target_link_options(cumemtrace PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:-z,now,-z,nodelete,-z,defs,-z,noexecstack,--as-needed,--gc-sections,-Bsymbolic-functions)
set_target_properties(cumemtrace PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CUMEMTRACE_LIB_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# The keeper may outlive the thread whose storage holds the stack protector's canary.
set_source_files_properties(process/subprocess.c PROPERTIES COMPILE_OPTIONS -fno-stack-protector)
set(script ${CMAKE_CURRENT_SOURCE_DIR}/late_join/earlier_blocks.py)
set_source_files_properties(late_join/earlier.c PROPERTIES
  OBJECT_DEPENDS ${script} COMPILE_DEFINITIONS CMT_EARLIER_BLOCKS_FILE="${script}")
install(TARGETS cumemtrace LIBRARY DESTINATION lib)
