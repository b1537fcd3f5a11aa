cmt_sources(sources)
add_library(cmt_ledger STATIC ${sources})
target_link_libraries(cmt_ledger PUBLIC cmt_recording)
