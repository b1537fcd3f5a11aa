cmt_sources(sources)
add_library(cmt_recording STATIC ${sources})
target_link_libraries(cmt_recording PUBLIC cmt_common Threads::Threads)
