cmt_sources(sources)
add_library(cmt_ledger STATIC ${sources})
target_link_libraries(cmt_ledger PUBLIC cmt_recording)
# Sums are written as pairs and read back as single words, or the reverse, which stalls the load.
target_compile_options(cmt_ledger PRIVATE -fno-tree-vectorize)
# As one unit, so that a booking is one function that calls nothing.
set_target_properties(cmt_ledger PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
